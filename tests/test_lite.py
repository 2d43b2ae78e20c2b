"""The light install: its package, and that prediction imports nothing beyond its dependencies."""

import importlib.metadata
import json
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from dataclasses import replace
from pathlib import Path

import requests
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from serving import server

from maxcosine import Predictor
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


def absent_modules():
    present = installed_with(requirements(ROOT / "lite"))
    return [
        module
        for module, owners in importlib.metadata.packages_distributions().items()
        if module not in ("maxcosine", *sys.stdlib_module_names)
        and present.isdisjoint(map(canonicalize_name, owners))
    ]


def test_the_manuals_server_answers_from_the_light_install(tmp_path):
    blocks = re.findall(r"```\w+\n(.+?)```", (ROOT / "docs/predict.md").read_text("utf-8"), re.DOTALL)
    recipe, call = (block for block in blocks if "8000" in block)
    light = f"import sys\nsys.modules.update(dict.fromkeys({absent_modules()}))\n"
    (tmp_path / "serve.py").write_text(light + recipe.replace("8000", "int(sys.argv[-1])"))
    model = shutil.copytree(ROOT / "tests/export/format5", tmp_path / "english")  # which needs no encoder
    pairs = [*json.loads(call.split("'")[1]), {"premise": "A dog runs.", "hypothesis": None}]
    with server([sys.executable, "serve.py"], tmp_path) as (address, _):
        good, *bad = (
            requests.post(address, body, timeout=60) for body in (json.dumps(pairs), "{", "3", "[{}]")
        )
    assert good.json() == [each.to_dict() for each in Predictor.load(model).predict(pairs)]
    assert good.json()[0]["label"] and good.json()[1]["error"]
    assert [(each.status_code, list(each.json())) for each in bad] == [(400, ["error"])] * 3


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

    absent = absent_modules()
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
