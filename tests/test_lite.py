"""The light install: its package, and that prediction imports nothing beyond its dependencies."""

import importlib.metadata
import shutil
import subprocess
import sys
import tomllib
import zipfile
from dataclasses import replace
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from maxcosine.export.graph import build_graph
from maxcosine.prediction.folder import Export

ROOT = Path(__file__).parents[1]
LIGHT_INSTALL = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[1].split()))  # importing any of these now fails
from maxcosine.cli import main
for command in sys.argv[2:]:
    sys.argv[1:] = command.split()
    try:
        main()
    except SystemExit as ending:
        print("ended:", ending.code)
"""


def requirements(folder):
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    return set(project["dependencies"])


def installed_with(lines):
    """The names of these requirements, and of all that they require in turn."""
    names = set()
    for requirement in map(Requirement, lines):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            names |= {canonicalize_name(requirement.name)}
            names |= installed_with(importlib.metadata.requires(requirement.name) or [])
    return names


def test_the_wheel_holds_the_whole_source_and_a_part_of_the_requirements(tmp_path):
    [wheel] = WheelBuilder(str(ROOT / "lite")).build(directory=str(tmp_path), versions=["standard"])
    source = {file.relative_to(ROOT / "src").as_posix() for file in (ROOT / "src").rglob("*.py")}
    assert source <= set(zipfile.ZipFile(wheel).namelist())
    assert requirements(ROOT / "lite") < requirements(ROOT)


def test_its_requirements_suffice_to_predict_and_evaluate_and_the_rest_says_what_it_needs(tmp_path):
    export = Export.load(shutil.copytree(ROOT / "tests/export/format1/model", tmp_path / "old"))
    graph = build_graph(export.manifest, export.weights, export.lexicon.width)
    replace(export, graph=graph).save(tmp_path / "new", "card")
    (tmp_path / "in.csv").write_text("premise,hypothesis,label\na dog,a xyzzy,contradiction\n")

    present = installed_with(requirements(ROOT / "lite"))
    absent = [
        module
        for module, owners in importlib.metadata.packages_distributions().items()
        if module not in ("maxcosine", *sys.stdlib_module_names)
        and present.isdisjoint(map(canonicalize_name, owners))
    ]
    assert {"torch", "scipy", "pandas", "onnx"} <= set(absent)
    shutil.copytree(ROOT / "tests/export/format5", tmp_path / "reads")
    (tmp_path / "long.csv").write_text(f"premise,hypothesis\n{'A *dog* runs. ' * 9},A dog runs.\n")
    light = ["predict new --premise dog --hypothesis cat", "predict new in.csv", "evaluate new in.csv"]
    light += ["predict reads long.csv"]
    full = ["predict old in.csv", "init project", "bench", "finetune new in.csv -o tuned"]
    command = [sys.executable, "-c", LIGHT_INSTALL, " ".join(absent), *light, *full]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    endings = [line for line in done.stdout.splitlines() if line.startswith("ended:")]
    assert endings[:4] == ["ended: 0"] * 4
    assert ["That takes the full install" in ending for ending in endings[4:]] == [True] * len(full)
