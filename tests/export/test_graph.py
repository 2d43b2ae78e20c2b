"""The ONNX graph against the torch models, on random weights, sentences and ties."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest

from maxcosine import Predictor
from maxcosine.config.catalog import MODELS, Traits
from maxcosine.config.params import Columns
from maxcosine.corpus.vocabulary import encode
from maxcosine.export import networks
from maxcosine.export.folder import Export, Manifest
from maxcosine.export.graph import TWINS, build_graph
from maxcosine.export.lexicon import Lexicon, WordTable
from maxcosine.models.build import build
from maxcosine.models.layers import Size
from maxcosine.vectors.fusion import Fusion

LIGHT = [name for name, entry in MODELS.items() if entry.location in TWINS]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", LIGHT)
def test_the_graph_gives_the_probabilities_and_matches_that_torch_gives(name, seed, monkeypatch):
    monkeypatch.setattr(networks, "TIGHT", networks.Batching(60, 2))
    random = np.random.default_rng([seed, LIGHT.index(name)])
    size = Size(1 + 2 * seed, *random.integers([3, 2, 2], [9, 8, 5]).tolist())
    stacked = {key: random.normal(0, 0.6, value.shape) for key, value in build(name, size).named_parameters()}
    weights = [{key: array[i].astype("f4") for key, array in stacked.items()} for i in range(size.members)]
    manifest = Manifest(
        name,
        size.hidden,
        labels=tuple("abcd"[: size.classes]),
        members=tuple("xyz"[: size.members]),
        average=random.choice(["probabilities", "logits"]),
        lowercase=True,
        window=0,
        ties=random.choice(["first", "last"]),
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
    found = networks.OnnxNetwork(export)(corpus, table)
    expected = networks.TorchNetwork(export)(corpus, table)
    assert expected.probabilities.std(axis=0).max() > 1e-3, "a constant model would prove nothing"
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=2e-5)
    np.testing.assert_array_equal(found.matches, expected.matches)
    np.testing.assert_allclose(found.cosines, expected.cosines, atol=1e-5)


def test_the_example_in_the_docs_runs_the_graph_without_maxcosine(gathered, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "prediction.md").read_text(encoding="utf-8")
    [example] = re.findall(r"```python\n(import json.*?)```", page, re.DOTALL)
    pair = "the dog runs .", "a cat sleeps"
    example = example.replace("the boy opened the door .", pair[0]).replace(
        "the child opened the door .", pair[1]
    )
    gathered("biWay")[1].save(tmp_path, "card")
    [expected], names = Predictor.load(tmp_path).predict([pair]), {}
    exec(example.replace('"exports/biWay"', repr(str(tmp_path))), names)
    assert names["probabilities"][0] == pytest.approx(list(expected.probabilities.values()), abs=1e-6)
