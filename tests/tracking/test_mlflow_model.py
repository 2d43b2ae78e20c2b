import importlib.metadata
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import requests
from mlflow.models import Model
from mlflow.pyfunc import load_model
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from serving import server

from maxcosine import Predictor
from maxcosine.config import catalog
from maxcosine.prediction.folder import Export
from maxcosine.tracking.mlflow_model import package

PAIRS = [("The dog runs.", "The animal runs."), ("The café owners don't sleep.", "The man sleeps.")]
FORMAT1 = Path(__file__).parents[1] / "export" / "format1" / "model"
LOAD = """
import json, sys, mlflow, pandas
pairs = pandas.DataFrame(json.loads(sys.argv[2]), columns=["premise", "hypothesis"])
answers = mlflow.pyfunc.load_model(sys.argv[1]).predict(pairs)
library = [module for name, module in sys.modules.items() if name.startswith("maxcosine")]
values = [value for module in library for value in vars(module).values()]
names = [value.__name__ if type(value) is type(sys) else getattr(value, "__module__", "") for value in values]
imported = {str(name).partition(".")[0] for name in names} | {"onnxruntime", "torch"} & set(sys.modules)
print(json.dumps([sys.modules["maxcosine"].__file__, list(imported), list(answers.probabilities)]))
"""


def check_stands_alone(logged, export, runtime):
    """In a new process, the model runs its own copy of the package, and requires all that this imports."""
    command = [sys.executable, "-IB", "-c", LOAD, logged, json.dumps(PAIRS)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    source, imported, probabilities = json.loads(done.stdout)
    assert Path(source).is_relative_to(logged)
    expected = Predictor.load(export).predict(PAIRS)
    assert probabilities == [pytest.approx(each.probabilities, abs=1e-6) for each in expected]
    owners = importlib.metadata.packages_distributions()
    needed = {canonicalize_name(owners[name][0]) for name in imported if name in owners}
    requirements = [Requirement(line) for line in (logged / "requirements.txt").read_text().splitlines()]
    required = {canonicalize_name(requirement.name) for requirement in requirements}
    assert needed - {"maxcosine"} <= required
    assert required & {"onnxruntime", "torch", "maxcosine"} == {runtime}
    assert not any("+" in str(requirement) for requirement in requirements)


@pytest.fixture(scope="module")
def logged(tiny_project):
    [description] = tiny_project.glob("mlruns/**/MLmodel")
    return description.parent


@pytest.fixture(scope="module")
def ask(tiny_project):
    command = ["mlflow", "models", "serve", "-m", "models:/tiny@best", "--env-manager", "local"]
    with server(command, tiny_project) as (address, _):
        yield lambda records: requests.post(f"{address}/invocations", json={"inputs": records}, timeout=120)


def test_the_served_model_answers_as_the_predictor_does(ask, tiny_project):
    answers = ask([{"premise": premise, "hypothesis": hypothesis} for premise, hypothesis in PAIRS]).json()
    expected = Predictor.load(tiny_project / "data/tiny/model").predict(PAIRS)
    for answer, prediction in zip(answers["predictions"], expected, strict=True):
        assert answer["label"] == prediction.label
        assert answer["probabilities"] == pytest.approx(prediction.probabilities, abs=1e-6)
        assert answer["alignment"] == [match._asdict() for match in prediction.alignment]
        assert answer["unknown_words"] == prediction.unknown_words


def test_a_pair_with_no_known_word_is_served_no_label_and_the_others_theirs(ask):
    pairs = [
        {"premise": "狗在跑", "hypothesis": PAIRS[0][1]},
        {"premise": PAIRS[0][0], "hypothesis": PAIRS[0][1]},
    ]
    blind, seeing = ask(pairs).json()["predictions"]
    assert (blind["label"], blind["error"]) == (None, "the model knows no word in the premise")
    assert seeing["label"] and seeing["error"] is None


def test_an_unusable_sentence_is_served_an_error_and_the_others_their_labels(ask):
    premises = [" ", None, "dog " * 5000, PAIRS[0][0]]
    pairs = [{"premise": text, "hypothesis": PAIRS[0][1]} for text in premises]
    *bad, good = ask(pairs).json()["predictions"]
    causes = ["is empty", "is empty", "has more than 1,000 tokens"]
    assert [each["error"] for each in bad] == [f"the premise {cause}" for cause in causes]
    assert good["label"] and good["evidence"] == []


def test_a_request_without_a_column_is_refused_with_its_cause(ask):
    response = ask([{"premise": "A dog runs."}])
    assert response.status_code == 400
    assert "missing inputs ['hypothesis']" in response.json()["message"]


def test_an_exports_settings_hold_in_its_mlflow_model_which_requires_their_libraries(tmp_path):
    package(FORMAT1.parents[1] / "format5", tmp_path)
    pairs = [("Der Laden ist heute geöffnet.", "A dog runs."), ("A cat **sleeps**. " * 9, "A cat sleeps.")]
    found = load_model(str(tmp_path)).predict(pd.DataFrame(pairs, columns=["premise", "hypothesis"]))
    assert "English" in found.error[0] and found.evidence[1] == ["A cat sleeps."]
    required = {Requirement(line).name for line in (tmp_path / "requirements.txt").read_text().splitlines()}
    assert {"py3langid", "markdown-it-py", "syntok"} <= required


def test_the_logged_model_has_a_signature_and_no_pickle(logged):
    model = Model.load(str(logged / "MLmodel"))
    assert model.signature.inputs.input_names() == ["premise", "hypothesis"]
    outputs = ["label", "probabilities", "alignment", "unknown_words", "error", "evidence"]
    assert model.signature.outputs.input_names() == outputs
    assert model.flavors["python_function"]["loader_module"].endswith("code_model")
    assert not list(logged.rglob("*.pkl"))


def test_the_logged_model_stands_alone_without_torch(logged, tiny_project):
    check_stands_alone(logged, tiny_project / "data/tiny/model", "onnxruntime")


def test_a_users_own_model_is_served_without_their_project(tmp_path, monkeypatch):
    manifest = json.loads((FORMAT1 / "model.json").read_bytes())
    entry, project = catalog.MODELS[manifest["model"]], tmp_path / "project"
    export = shutil.copytree(FORMAT1, project / "export")
    (export / "model.json").write_text(json.dumps(manifest | {"model": "served"}))
    (project / "models").mkdir()
    (project / "models/_shared.py").write_text(f"from {entry.module} import *")
    (project / "models/served.py").write_text(
        f"from models._shared import {entry.location.rpartition('.')[2]} as MODEL\n"
        f"OPTIONS = {entry.options}\nSPACE = {entry.space!r}"
    )
    monkeypatch.setitem(catalog.MODELS, "served", catalog.own_models(project)["served"])
    monkeypatch.syspath_prepend(project)
    package(export, tmp_path / "logged")
    shutil.rmtree(project)
    check_stands_alone(tmp_path / "logged", FORMAT1, "torch")


def test_a_users_own_model_with_a_graph_is_served_without_its_code(tmp_path):
    export = Export.load(FORMAT1.parents[1] / "format3")
    replace(export, manifest=replace(export.manifest, model="unheard-of")).save(tmp_path / "export", "card")
    package(tmp_path / "export", tmp_path / "logged")
    check_stands_alone(tmp_path / "logged", FORMAT1, "onnxruntime")
