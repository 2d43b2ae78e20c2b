"""Exports of a project's own models: with a graph they need no code, and without one they check it."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from maxcosine import Predictor, storage
from maxcosine.config import catalog
from maxcosine.errors import InputError
from maxcosine.export.gathering import gather
from maxcosine.prediction.folder import Export
from maxcosine.records.results import Results
from maxcosine.vectors.runtime import runtime

ROOT = Path(__file__).parents[2]
[FROM_THE_DOCS] = re.findall(
    r'```python\n("""Pooled.*?)```', (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), re.DOTALL
)
RECURRENT = """
import torch
from maxcosine.models.layers import LSTM, BiLSTM, Linear, Model


class Recurrent(Model):
    def __init__(self, size):
        super().__init__()
        self.context = BiLSTM(size, size.width, size.hidden)
        self.lstm = LSTM(size, 2 * size.hidden, size.hidden)
        self.gain = torch.nn.Parameter(torch.ones(size.members, 1, 1))
        self.decide = Linear(size, size.hidden + size.width, size.classes)

    def forward(self, batch):
        side = batch.hypothesis
        last = self.lstm.last(self.lstm.input(self.context(batch.vectors(side.matched), side)), side)
        widest = batch.vectors(batch.premise.words).amax(1)  # padding repeats the last word
        return self.gain * self.decide(torch.cat([last, widest], -1))
"""
LOOP = """
from maxcosine.models.layers import Linear, Model


class Loop(Model):
    def __init__(self, size):
        super().__init__()
        self.decide = Linear(size, size.width, size.classes)

    def forward(self, batch):
        side = batch.hypothesis
        words = (batch.vectors(side.words) * side.real[..., None]).unbind(1)
        return self.decide(sum(word / (1 + place) for place, word in enumerate(words)))
"""
BRANCH = LOOP.replace(
    "side = batch.hypothesis",
    "side = batch.premise if batch.premise.words.shape[1] > 50 else batch.hypothesis",
).replace(".unbind(1)", ".sum(1)[None]")
SOURCES = {"pooled": FROM_THE_DOCS, "recurrent": RECURRENT, "loop": LOOP, "branch": BRANCH}
PREDICT = """
import json, sys
sys.modules.update(dict.fromkeys(sys.argv[2:]))  # importing any of these now fails
from maxcosine import Predictor
print(json.dumps(Predictor.load(sys.argv[1]).predict([("the old dog runs", "a cat sings")])[0].probabilities))
"""


def predict_elsewhere(export, source, *absent):
    """In a new process, in the export's folder, with `source` as the installed library."""
    command = [sys.executable, "-B", "-c", PREDICT, export, *absent]
    environment = os.environ | {"PYTHONPATH": str(source)}
    return subprocess.run(command, cwd=export, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, run_experiment):
    """A project with its own copy of the library, and each model's export and answer in torch."""
    project = tmp_path_factory.mktemp("own-models")
    shutil.copytree(ROOT / "src", project / "src")
    (project / "dvc.yaml").touch()
    (project / "models").mkdir()
    for name, source in SOURCES.items():
        (project / f"models/{name}.py").write_text(source)
    answers = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "path", sys.path.copy())
        paths = run_experiment(project, until="ensemble", grid={"variants": list(SOURCES)})
        for name in SOURCES:
            export, card = gather(paths, Results.load(paths.ensemble).choose(name))
            export.save(project / name, card)
            [found] = Predictor(replace(export, graph=None)).predict([("the old dog runs", "a cat sings")])
            answers[name] = found.probabilities
    catalog.use_project(ROOT)
    for module in [name for name in sys.modules if name.partition(".")[0] == "models"]:
        del sys.modules[module]
    return project, answers


@pytest.mark.parametrize("name", ["pooled", "recurrent"])
def test_an_export_with_a_graph_runs_without_its_project_and_without_torch(trained, name, tmp_path):
    project, answers = trained
    export = shutil.copytree(project / name, tmp_path / "export")
    done = predict_elsewhere(export, ROOT / "src", "torch", "onnx", "onnxscript", "models")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == pytest.approx(answers[name], abs=1e-6)
    assert "PYTHONPATH" not in (export / "README.md").read_text()


def test_the_graph_pads_as_a_side_promises(trained):
    session = runtime().InferenceSession(Export.load(trained[0] / "recurrent").graph)
    given = {"vectors": np.diag(np.float32([1, 2, 3, 4])), "hypothesis": np.array([[1]])}
    given |= {"premise_lengths": np.array([1]), "hypothesis_lengths": np.array([1])}
    bare, padded = (session.run(None, given | {"premise": np.array([rows])})[0] for rows in ([0], [0, 3]))
    np.testing.assert_allclose(padded, bare, atol=1e-6)


@pytest.mark.parametrize("name", ["loop", "branch"])
def test_code_that_depends_on_a_sentences_length_gets_no_graph_and_asks_for_its_project(trained, name):
    export = trained[0] / name
    assert not (export / "model.onnx").exists()
    assert "PYTHONPATH" in (export / "README.md").read_text()
    with pytest.raises(InputError, match=f"models/{name}.py of a project, set PYTHONPATH"):
        Predictor.load(export)


def test_an_export_without_a_graph_runs_only_in_code_that_gives_its_answers(trained, tmp_path):
    project = shutil.copytree(trained[0], tmp_path / "project")
    (project / "models/loop.py").write_text(LOOP.replace("words =", "words = vectors ="))
    done = predict_elsewhere(project / "loop", project / "src")
    assert json.loads(done.stdout) == pytest.approx(trained[1]["loop"], abs=1e-6)

    (project / "models/loop.py").write_text(LOOP.replace("1 + place", "1.05 + place"))
    assert "gives other answers" in predict_elsewhere(project / "loop", project / "src").stderr


def test_an_export_of_format_2_still_runs_with_its_projects_source(trained, tmp_path):
    project, answers = trained
    export = shutil.copytree(project / "pooled", tmp_path / "old", ignore=shutil.ignore_patterns("*.onnx"))
    content, _, seal = storage.load_sealed(export / "model.json", 5, first_sealed=2, files=False)
    del content["reading"], content["traits"], content["samples"], content["tokenised"], seal["model.onnx"]
    storage.save_sealed(export / "model.json", content, 2, [export / name for name in seal])
    done = predict_elsewhere(export, project / "src")
    assert json.loads(done.stdout) == pytest.approx(answers["pooled"], abs=1e-6)
