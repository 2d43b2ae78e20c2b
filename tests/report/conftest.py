import contextlib
import json

import numpy as np
import pytest
from scipy.special import softmax

from maxcosine.config import grid
from maxcosine.config.params import Params
from maxcosine.corpus.tokenised import Corpus
from maxcosine.report.experiment import Experiment
from maxcosine.training.run import Epoch, Run
from stages import download, embed, ensemble, match, prepare

WORDS = [
    "\ufffe",
    "cat",
    "runs",
    "sleeps",
    "red",
    "ball",
    "犬",
    "$",
    "<",
    "&",
    "unlisted",
]  # XML forbids the first
LABELS = ("entailment", "contradiction", "neutral")


def write_pairs(path, count, labels, length, random, categories=(None,)):
    def sentence():
        return " ".join(random.choice(WORDS, random.integers(length // 2, length)))

    rows = [
        {"premise": sentence(), "hypothesis": sentence(), "label": labels[i % len(labels)]}
        | {"category": categories[i // 3 % len(categories)]}
        for i in range(count)
    ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def write_vectors(path, scale, random):
    rows = (f"{word} {' '.join(map(str, scale * random.normal(size=4)))}\n" for word in WORDS[:-1])
    path.write_text("".join(rows), encoding="utf-8")
    return str(path)


def write_runs(params, skill, diverged, random):
    """What the train stages would leave, with predictions that are right more often the higher `skill` is."""
    corpus = Corpus.load(params.paths.prepare)
    truth = np.eye(len(corpus.labels))[corpus.gold]
    for model in params.grid.models:
        for member in grid.members(params, model):
            lost = diverged(model, member)
            guesses = softmax(skill * truth + random.normal(size=truth.shape), axis=1).astype(np.float32)
            predictions = {name: guesses[pairs] for name, pairs in corpus.splits.items() if name != "train"}
            history = () if lost else (Epoch(1, 1.0, 1.1, 60.0, 2.0), Epoch(2, 0.8, 0.9, 70.0, 3.0))
            outcome = (0, 1, 0.0) if lost else (2, None, 500.0)
            settings = grid.settings(params, model)
            run = Run(model, member, settings, "key", corpus.labels, 1234, history, *outcome, "A CPU", "2.11")
            run.save(params.paths.predict(model) / member.name, {} if lost else predictions)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Enter a new folder, run the stages up to `ensemble` on small files and made-up runs, and load them."""
    with contextlib.ExitStack() as folders:

        def build(
            sections, labels=LABELS, length=8, categories=(), skill=1.5, diverged=lambda *_: False, **own
        ):
            folder, random = tmp_path_factory.mktemp("my données"), np.random.default_rng(0)
            folders.enter_context(contextlib.chdir(folder))
            corpus = {
                name: write_pairs(folder / f"{name}.jsonl", 60, labels, length, random)
                for name in ("train", "dev", "test")
            }
            sources = {"corpus": corpus | own, "glove": write_vectors(folder / "long.txt", 10, random)}
            sources["word2vec"] = write_vectors(folder / "short.txt", 1, random)
            content = {"name": "trial", **sections, "sources": sources | sections.get("sources", {})}
            if categories:
                extra = write_pairs(folder / "extra.jsonl", 30, labels, length, random, categories)
                content["evaluation_sets"] = {"extra": extra}
            params = Params.parse(content)
            for source in "corpus", "glove", "word2vec", "evaluation_sets":
                download.main(params, source)
            prepare.main(params)
            for library in "glove", "word2vec":
                embed.main(params, library)
            for space in "single", "both":
                match.main(params, space)
            write_runs(params, skill, diverged, random)
            ensemble.main(params)
            return Experiment.load(params)

        yield build
