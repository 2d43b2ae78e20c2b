"""dvc.yaml and the package's layers, held to what the code really imports and reads."""

import ast
import importlib
import inspect
import subprocess
import sys
import textwrap
from collections import Counter
from pathlib import Path

import pytest
import yaml

from maxcosine.members.code import code_files, imported_names

ROOT = Path(__file__).parents[2]
LIBRARY = ROOT / "src/maxcosine"
LAYERS = """paths errors storage edits config sources corpus vectors prediction models training hardware
members records evaluation export tuning report teaching tracking benchmark project sweeps cli""".split()  # noqa: SIM905
HEAVY = {"dvc", "snakemake", "mlflow", "gensim", "nltk", "pydantic", "scipy", "pandas", "psutil"}
HEAVY |= {"transformers", "tokenizers", "huggingface_hub"}
DEFINED = yaml.safe_load((ROOT / "dvc.yaml").read_bytes())["stages"]
STAGES = {name: stage.get("do", stage) for name, stage in DEFINED.items()}


def sections_read(function):
    """What this function reads of its `params`, itself or in the functions that it hands them to."""
    tree, found = ast.parse(textwrap.dedent(inspect.getsource(function))), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "params":
            found.add(node.attr)
        elif isinstance(node, ast.Call) and "params" in map(ast.unparse, node.args):
            found |= sections_read(eval(ast.unparse(node.func), function.__globals__))
    return {{"evaluation_set": "evaluation_sets"}.get(name, name) for name in found}


@pytest.mark.parametrize("name", ["prepare", "embed", "match", "ensemble", "export", "track"])
def test_a_stage_lists_the_params_sections_that_it_reads_and_no_other(name):
    listed = {key.partition(".")[0] for key in STAGES[name].get("params", [])}
    assert sections_read(importlib.import_module(f"stages.{name}").main) == listed - {"name"} | {"paths"}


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
    # An export with no graph needs the full install, and `Predictor` reaches for that only then.
    runner = "predictor.py imports maxcosine.export.torch_network"
    assert upward == [runner, f"{runner}.TorchNetwork"]


def test_no_two_modules_have_one_name():
    names = Counter(file.name for file in LIBRARY.rglob("[!_]*.py"))
    assert [name for name, count in names.items() if count > 1] == []


def test_prediction_loads_nothing_of_the_rooms_above_it():
    modules = ", ".join(f"maxcosine.prediction.{file.stem}" for file in LIBRARY.glob("prediction/[!_]*.py"))
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"torch", *(f"maxcosine.{name}" for name in LAYERS[LAYERS.index("models") :])} & set(loaded)


def test_training_loads_no_heavy_package():
    code = "import sys, stages.train, stages.predict, maxcosine.members.train; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not HEAVY & set(loaded)
