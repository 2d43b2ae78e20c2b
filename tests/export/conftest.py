import contextlib
import copy
import csv
import functools
import json
import pickle
import random
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

from maxcosine.config.catalog import MODELS
from maxcosine.config.params import Params
from maxcosine.export.gathering import gather
from maxcosine.export.member_graph import member_graph
from maxcosine.paths import Paths
from maxcosine.records.results import Results

STAGES = Path(__file__).parents[2] / "stages"
TRAIN_WORDS = ["a", "the", "dog", "cat", "man", "runs", "sleeps", "sings", "red", "old", "not", "zorp", "."]
LATER_WORDS = ["horse", "eats", "blue", "quux"]
# Each library lacks some train words and some later ones, and has two that no pair uses.
GLOVE = [word for word in TRAIN_WORDS + LATER_WORDS if word not in ("zorp", "quux", "blue")] + [
    "puppy",
    "cow",
]
WORD2VEC = [word for word in TRAIN_WORDS + LATER_WORDS if word not in ("a", ".", "quux", "eats")] + [
    "cow",
    "hen",
]


def write_pairs(path, count, words, labels):
    draw = random.Random(path.name)
    with path.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(["premise", "hypothesis", "label"])
        for _ in range(count):
            premise, hypothesis = (draw.choices(words, k=draw.randint(1, most)) for most in (8, 5))
            label = labels[len(set(premise) & set(hypothesis)) % len(labels)]
            writer.writerow([" ".join(premise).capitalize(), " ".join(hypothesis), label])


def write_vectors(path, words, width):
    vectors = np.random.default_rng(width).normal(size=(len(words), width)).round(3)
    lines = (" ".join([word, *map(str, vector)]) for word, vector in zip(words, vectors, strict=True))
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def run_stages(
    folder, labels=("entailment", "contradiction", "neutral"), until="export", edit=None, **sections
):
    """Run the real stages on a few random pairs, and return their paths."""
    write_pairs(folder / "train.csv", 48, TRAIN_WORDS, labels)
    for split in "dev", "test":
        write_pairs(folder / f"{split}.csv", 30, TRAIN_WORDS + LATER_WORDS, labels)
    write_vectors(folder / "glove.txt", GLOVE, 4)
    write_vectors(folder / "word2vec.txt", WORD2VEC, 3)
    if edit:
        (folder / edit[0]).write_text(edit[1]((folder / edit[0]).read_text()))
    corpus = {split: f"{split}.csv" for split in ("train", "dev", "test")}
    content = {
        "name": "tiny",
        "sources": {"corpus": corpus, "glove": "glove.txt", "word2vec": "word2vec.txt"},
        "grid": {"variants": ["biEmb-biWay"], "dropouts": [0.1], "seeds": [1, 2]},
        "train": {"hidden": 8, "epochs": 1, "batch_size": 16, "learning_rate": 0.03, "device": "cpu"},
    }
    for name, section in sections.items():
        content[name] = content.get(name, {}) | section
    (folder / "params.yaml").write_text(json.dumps(content))
    params = Params.load(folder / "params.yaml")
    steps = {
        "download": [["corpus"], ["evaluation_sets"], ["glove"], ["word2vec"], ["encoder"]],
        "prepare": [[]],
        "embed": [["glove"], ["word2vec"]],
        "encode": [[]],
        "match": [["single"], ["both"]],
        "train": [[model] for model in params.grid.models],
        "predict": [[model] for model in params.grid.models],
        "ensemble": [[]],
        "export": [[]],
    }
    with contextlib.chdir(folder):
        for stage, calls in steps.items():
            main = runpy.run_path(str(STAGES / f"{stage}.py"))["main"]
            for options in calls:
                main(params, *options)
            if stage == until:
                break
    return Paths(params.name, folder)


@pytest.fixture(scope="session", autouse=True)
def trace_once():
    """Tracing takes seconds, so models that differ in their weights alone share one trace."""
    traced = {}

    def trace(model, *settings):
        key = pickle.dumps((copy.deepcopy(model).to("meta"), settings))
        if key not in traced:
            traced[key] = member_graph(model, *settings)
        return traced[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("maxcosine.export.graph.member_graph", trace)
        yield


@pytest.fixture(scope="session")
def run_experiment():
    return run_stages


@pytest.fixture
def experiment(tmp_path):
    return lambda **changes: run_stages(tmp_path, **changes)


@pytest.fixture(scope="session")
def every_model(tmp_path_factory):
    """The paths of an experiment that has trained the whole catalog. Tests must not change it."""
    others = [model for model in MODELS if model != "biWay"]
    return run_stages(
        tmp_path_factory.mktemp("every-model"),
        grid={"variants": ["biWay"], "baselines": others, "dropouts": [0.1, 0.4], "baseline_seeds": 1},
        baselines={model: {"dropout": 0.1} for model in others},
    )


@pytest.fixture(scope="session")
def gathered(every_model):
    """Gives a model's ensemble, its export and its card."""
    results = Results.load(every_model.ensemble)
    return functools.cache(lambda name: (best := results.choose(name), *gather(every_model, best)))


@pytest.fixture
def model(tmp_path):
    """A copy of the committed export."""
    return shutil.copytree(Path(__file__).parent / "format1" / "model", tmp_path / "model")
