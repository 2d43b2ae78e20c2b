"""The ONNX graph against the torch models, on random weights, sentences and ties."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest

from maxcosine import Predictor
from maxcosine.config.catalog import Traits
from maxcosine.config.params import Columns
from maxcosine.corpus.vocabulary import encode
from maxcosine.export.graph import build_graph
from maxcosine.export.torch_network import TorchNetwork
from maxcosine.models.build import build
from maxcosine.models.layers import Size
from maxcosine.prediction import onnx_network
from maxcosine.prediction.folder import Export, Manifest
from maxcosine.prediction.lexicon import Lexicon, WordTable
from maxcosine.vectors.fusion import Fusion
from maxcosine.vectors.runtime import runtime

LIGHT = ["biWay", "hypothesis-only", "soft-match", "separate", "attention", "esim", "plus", "plus-learned"]
LIGHT += ["plus-learned-no-context"]  # its equal vectors tie in the learned match too


@pytest.mark.parametrize("name", LIGHT)
def test_the_graph_gives_the_probabilities_and_matches_that_torch_gives(name, monkeypatch):
    monkeypatch.setattr(onnx_network, "TIGHT", onnx_network.Batching(60, 2))
    random = np.random.default_rng(LIGHT.index(name))
    size = Size(1 if name == "separate" else 3, *random.integers([3, 2, 2], [9, 8, 5]).tolist())
    stacked = {key: random.normal(0, 0.6, value.shape) for key, value in build(name, size).named_parameters()}
    weights = [{key: array[i].astype("f4") for key, array in stacked.items()} for i in range(size.members)]
    manifest = Manifest(
        name,
        size.hidden,
        labels=tuple("abcd"[: size.classes]),
        members=tuple("xyz"[: size.members]),
        average=("probabilities", "logits")[LIGHT.index(name) % 2],
        lowercase=True,
        window=0,
        ties=("first", "last")[LIGHT.index(name) // 2 % 2],
        columns=Columns(),
        integer_labels=None,
        accuracy={},
        keys=(),
        traits=Traits.of(build(name, size)),
        samples=(),
    )
    words = list("abcdefghij")
    sentences = [random.choice(words, length).tolist() for length in random.integers(1, 15, 120)]
    corpus = encode({"new": list(zip(sentences[::2], sentences[1::2], [0] * 60, strict=True))}, ())
    table = random.normal(size=(len(corpus.words), size.width)).astype("f4")
    table[1], table[2] = 0, table[3]  # a word with no vector, and two words that tie
    lexicon = Lexicon({"glove": WordTable({}, table, np.ones(0))}, 0, Fusion(("glove",), "concatenate", {}))

    export = Export(manifest, lexicon, weights, build_graph(manifest, weights, size.width))
    onnx.checker.check_model(export.graph)
    assert {node.domain for node in onnx.load_from_string(export.graph).graph.node} == {""}
    found = onnx_network.OnnxNetwork(export)(corpus, table)
    expected = TorchNetwork(export)(corpus, table)
    assert expected.probabilities.std(axis=0).max() > 1e-3, "a constant model would prove nothing"
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=2e-5)
    np.testing.assert_array_equal(found.matches, expected.matches)
    np.testing.assert_allclose(found.cosines, expected.cosines, atol=1e-5)


def test_the_example_in_the_docs_runs_the_graph_without_maxcosine(gathered, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "predict.md").read_text(encoding="utf-8")
    [example] = re.findall(r"```python\n(import json, .*?)```", page, re.DOTALL)
    pair = "the dog runs .", "a cat sleeps"
    example = example.replace("the boy opened the door .", pair[0]).replace(
        "the child opened the door .", pair[1]
    )
    gathered("biWay")[1].save(tmp_path, "card")
    [expected], names = Predictor.load(tmp_path).predict([pair]), {}
    exec(example.replace('"exports/biWay"', repr(str(tmp_path))), names)
    assert names["probabilities"][0] == pytest.approx(list(expected.probabilities.values()), abs=1e-6)


def test_the_graph_has_the_documented_inputs_and_outputs_and_takes_any_padding(gathered):
    session = runtime().InferenceSession(gathered("plus-learned")[1].graph)
    inputs = {each.name: (each.type, each.shape) for each in session.get_inputs()}
    assert inputs == {
        "vectors": ("tensor(float)", ["words", 4]),
        **{side: ("tensor(int64)", ["batch", f"{side}_time"]) for side in onnx_network.SIDES},
        **{f"{side}_lengths": ("tensor(int64)", ["batch"]) for side in onnx_network.SIDES},
    }
    given = {
        "vectors": np.random.default_rng(0).normal(size=(5, 4)).astype("f4"),
        "premise_lengths": np.array([1]),
        "hypothesis_lengths": np.array([2]),
    }
    names = ["probabilities", "premise_matches", "hypothesis_cosines"]
    bare = session.run(names, given | {"premise": np.array([[3]]), "hypothesis": np.array([[1, 2]])})
    padded = session.run(
        names, given | {"premise": np.array([[3, 0, 4]]), "hypothesis": np.array([[1, 2, 3]])}
    )
    assert [each.shape for each in padded] == [(1, 3), (1, 1, 3), (1, 1, 3)]
    for short, long in zip(bare, padded, strict=True):
        np.testing.assert_allclose(long[..., : short.shape[-1]], short, atol=1e-6)
