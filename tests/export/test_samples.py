"""An export gives its report's answers or refuses, whichever code was edited where it was trained."""

import json
import re
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from maxcosine import Predictor
from maxcosine.corpus import preparation, tokens
from maxcosine.corpus.pairs import read_files
from maxcosine.errors import InputError
from maxcosine.prediction.folder import Export
from maxcosine.prediction.onnx_network import OnnxNetwork
from maxcosine.prediction.samples import with_edits, with_samples
from maxcosine.records.results import Results
from maxcosine.vectors import lookup, matching, windows
from maxcosine.vectors.fusion import Fusion

BEST, FILL, APPLY, NORMALISE = matching._best, windows.fill, Fusion.apply, tokens.normalise


def never_itself(scores, ties):
    return BEST(np.where(scores > 0.9999 * matching.GRID**2, -np.inf, scores), ties)


def respelling(old, new):
    return "maxcosine.corpus.tokens.normalise", lambda text: re.sub(old, new, NORMALISE(text))


def test_an_export_trained_with_other_matching_runs_only_with_that_matching(experiment, monkeypatch):
    monkeypatch.setattr(matching, "_best", never_itself)
    paths = experiment(grid={"variants": ["base"]})
    pairs = [(row.premise, row.hypothesis) for row in read_files([(paths.root / "test.csv", None)]).rows]
    found = [list(each.probabilities.values()) for each in Predictor.load(paths.export).answers(pairs)]
    np.testing.assert_allclose(found, Results.load(paths.ensemble).best.probabilities("test"), atol=2e-6)
    monkeypatch.undo()
    with pytest.raises(InputError, match=r"other answers .* Set PYTHONPATH"):
        Predictor.load(paths.export)


@pytest.mark.parametrize(
    ("module", "graph", "refused"),
    [
        ("vectors/matching.py", False, True),
        ("vectors/matching.py", True, False),
        ("corpus/tokens.py", True, True),
        ("corpus/delimited.py", False, False),
    ],
)
def test_an_edit_that_no_sample_shows_is_refused_if_predicting_runs_it(stored, edit, module, graph, refused):
    edit(module, "EDITED = True")
    export = with_edits(stored if graph else replace(stored, graph=None))
    Predictor(export)
    edit(module, "")
    with pytest.raises(InputError, match=f"an edit of {module}") if refused else nullcontext():
        Predictor(export)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (respelling("-", " - "), "tokens"),
        (respelling(r"\d", "0"), "tokens"),
        (respelling("n't", " not"), "tokens"),
        (respelling("é", "e"), "tokens"),
        (respelling(r"(?s)(.{400}).*", r"\1"), "tokens"),
        (respelling("colour", "color"), "tokens"),
        (respelling(r"\bund\b", ""), "tokens"),
        (("maxcosine.vectors.windows.fill", lambda *given: FILL(*given[:3], 1)), "answers"),
        (("maxcosine.vectors.windows.fill", lambda corpus, matrix, *_: matrix), "answers"),
        (("maxcosine.vectors.fusion.Fusion.apply", lambda *given: APPLY(*given).clip(-1, 1)), "answers"),
    ],
)
def test_an_export_with_a_graph_refuses_code_that_reads_text_otherwise(edit, cause, stored, monkeypatch):
    monkeypatch.setattr(*edit)
    export = with_samples(stored, OnnxNetwork(stored), ["Katz und Maus, in colour."])
    Predictor(export)
    monkeypatch.undo()
    with pytest.raises(InputError, match=f"other {cause}"):
        Predictor(export)


def test_an_export_without_a_graph_refuses_another_average(stored, monkeypatch):
    monkeypatch.setattr("maxcosine.export.torch_network.combine", lambda members, _: members[0])
    with pytest.raises(InputError, match="other answers"):
        Predictor(replace(stored, graph=None))


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ((preparation, "tokenise", lambda text, lowercase: tokens.tokenise(text)[:7]), "tokens"),
        ((lookup, "windows", type("Zeros", (), {"fill": lambda corpus, matrix, *_: matrix})), "vectors"),
        ((matching, "match", lambda *given, own=matching.match: own(*given[:2], "last")), "matches"),
    ],
)
def test_an_edit_that_prediction_does_not_share_is_not_exported(experiment, edit, cause, monkeypatch):
    monkeypatch.setattr(*edit)
    with pytest.raises(InputError, match=f"other {cause} than the stages"):
        experiment(grid={"variants": ["base"], "seeds": [1]})


def test_an_export_gives_no_sentence_of_its_corpus_away(experiment):
    secret = "patient smith has measles"
    edit = "train.csv", lambda text: text.replace("\n", f"\n{secret},{secret},neutral\n", 1)
    folder = experiment(grid={"variants": ["base"], "seeds": [1]}, edit=edit).export
    words = json.loads((folder / "vocabulary.json").read_bytes())["words"]["glove"]
    assert set(secret.split()) <= set(words) and secret not in " ".join(words)
    assert secret not in (folder / "model.json").read_text("utf-8")


@pytest.fixture(scope="module")
def stored(request):
    return Export.load(request.path.parent / "format4")
