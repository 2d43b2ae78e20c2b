import importlib.metadata
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from mlflow.models import Model
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from serving import server

from maxcosine import Predictor

PAIRS = [("A dog runs.", "An animal runs."), ("Café owners don't sleep.", "A man sleeps.")]
LOAD_BUNDLED = """
import sys
sys.path.insert(0, sys.argv[1])
import maxcosine.export.predictor
print(maxcosine.__file__)
library = [module for name, module in sys.modules.items() if name.startswith("maxcosine")]
values = [value for module in library for value in vars(module).values()]
names = [value.__name__ if type(value) is type(sys) else getattr(value, "__module__", "") for value in values]
print(*{str(name).partition(".")[0] for name in names})
"""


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


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"premise": "A dog runs.", "hypothesis": " "}, "empty"),
        ({"premise": "dog " * 5000, "hypothesis": "A dog."}, "1,000"),
        ({"premise": "A dog runs."}, "missing inputs ['hypothesis']"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(ask, record, cause):
    response = ask([record])
    assert response.status_code == 400
    assert cause in response.json()["message"]


def test_the_logged_model_has_a_signature_and_no_pickle(logged):
    model = Model.load(str(logged / "MLmodel"))
    assert model.signature.inputs.input_names() == ["premise", "hypothesis"]
    assert model.signature.outputs.input_names() == ["label", "probabilities", "alignment"]
    assert model.flavors["python_function"]["loader_module"].endswith("code_model")
    assert not list(logged.rglob("*.pkl"))


def test_the_logged_model_holds_the_package_and_requires_what_that_imports(logged):
    done = subprocess.run(
        [sys.executable, "-B", "-c", LOAD_BUNDLED, logged / "code"],
        capture_output=True,
        text=True,
        check=True,
    )
    source, imported = done.stdout.splitlines()
    assert Path(source).is_relative_to(logged)
    owners = importlib.metadata.packages_distributions()
    needed = {canonicalize_name(owners[name][0]) for name in imported.split() if name in owners}
    requirements = [Requirement(line) for line in (logged / "requirements.txt").read_text().splitlines()]
    required = {canonicalize_name(requirement.name) for requirement in requirements}
    assert {"torch"} <= needed - {"maxcosine"} <= required
    assert "maxcosine" not in required
    assert not any("+" in str(requirement) for requirement in requirements)
