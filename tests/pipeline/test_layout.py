"""dvc.yaml and the package's layers, held to what the code really imports and reads."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from maxcosine.members.code import code_files, imported_names

ROOT = Path(__file__).parents[2]
LIBRARY = ROOT / "src/maxcosine"
LAYERS = """paths errors storage config sources corpus vectors models training members records evaluation
export report teaching tracking benchmark project cli""".split()  # noqa: SIM905
HEAVY = {"dvc", "snakemake", "mlflow", "gensim", "nltk", "pydantic", "scipy", "pandas", "psutil"}
HEAVY |= {"transformers", "tokenizers", "huggingface_hub"}
DEFINED = yaml.safe_load((ROOT / "dvc.yaml").read_bytes())["stages"]
STAGES = {name: stage.get("do", stage) for name, stage in DEFINED.items()}


@pytest.mark.parametrize("name", ["prepare", "embed", "match", "ensemble", "export", "track"])
def test_a_stage_lists_the_params_sections_that_its_script_reads(name):
    nodes = ast.walk(ast.parse((ROOT / f"stages/{name}.py").read_bytes()))
    read = {n.attr for n in nodes if isinstance(n, ast.Attribute) and ast.unparse(n.value) == "params"}
    assert read - {"paths"} <= {key.partition(".")[0] for key in STAGES[name].get("params", [])}


def test_the_train_stage_depends_on_all_the_code_in_a_members_key():
    deps = {ROOT / dep for dep in STAGES["train"]["deps"]}
    assert all(deps & {file, *file.parents} for file in code_files("esim").values())


def test_imports_point_only_down_the_layers():
    upward = []
    for file in set(LIBRARY.rglob("*.py")) - {LIBRARY / "__init__.py"}:
        parts = file.relative_to(LIBRARY.parent).with_suffix("").parts
        above = [f"maxcosine.{name}." for name in LAYERS[LAYERS.index(parts[1]) + 1 :]]
        names = imported_names(ast.parse(file.read_bytes()), ".".join(parts))
        upward += [f"{file.name} imports {name}" for name in names if f"{name}.".startswith(tuple(above))]
    assert upward == []


def test_training_loads_no_heavy_package():
    code = "import sys, stages.train, stages.predict, maxcosine.members.train; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not HEAVY & set(loaded)
