"""python scripts/choose_evidence.py MODEL FILE [FILE ...]

Shows which numbers to give `maxcosine export --evidence WORDS SENTENCES`. Each FILE is JSONL, perhaps
gzipped, with `premise`, `hypothesis` and `label`. For a seeded sample of each, it prints the balanced
accuracy of entailment against the rest. A premise is embedded once for all the settings.
"""

import argparse
import gzip
import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np

from maxcosine import Predictor
from maxcosine.paths import model_folder
from maxcosine.prediction.evidence import Document
from maxcosine.prediction.folder import Export
from maxcosine.prediction.markup import plain
from maxcosine.prediction.reading import Reading

WORDS = (0, 40, 80, 100, 120, 160)
SENTENCES = (1, 2, 3, 4)


def sample(file: Path, pairs: int, words: int, longest: int) -> list[dict]:
    """Entailments and other pairs in turn, until there are this many `pairs` or `words`."""
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8") as stream:
        rows = [row for row in map(json.loads, stream) if len(row["premise"].split()) <= longest]
    random.Random(0).shuffle(rows)
    kinds = ([row for row in rows if (row["label"] == "entailment") == kind] for kind in (True, False))
    rows = [row for two in zip(*kinds, strict=False) for row in two][:pairs]
    return rows[: np.cumsum([len(row["premise"].split()) for row in rows]).searchsorted(words)]


def accuracies(export: Export, rows: list[dict]) -> np.ndarray:
    """(WORDS, SENTENCES), in percent."""
    manifest, readings, lengths = export.manifest, [], []
    for row in rows:
        premise, hypothesis = plain(row["premise"]), plain(row["hypothesis"])
        document = Document(premise, export.lexicon, manifest.lowercase, manifest.window)
        texts = [" ".join(document.evidence(hypothesis, most)) for most in SENTENCES]
        lengths.append(len(premise.split()))
        whole = premise if lengths[-1] <= max(WORDS) else texts[0]  # no setting reads a longer one whole
        readings.append([(text, hypothesis) for text in (whole, *texts)])
    distinct = list(dict.fromkeys(pair for pairs in readings for pair in pairs))
    predictor = Predictor(replace(export, manifest=replace(manifest, reading=Reading())))
    entails = {
        pair: found.label == "entailment"
        for pair, found in zip(distinct, predictor.stream(distinct), strict=True)
    }
    said = np.array([[entails[pair] for pair in pairs] for pairs in readings])
    gold, searched = (
        np.array([row["label"] == "entailment" for row in rows]),
        np.greater.outer(lengths, WORDS),
    )
    said = np.where(searched[:, :, None], said[:, None, 1:], said[:, :1, None])
    return 50 * (said[gold].mean(axis=0) + (~said[~gold]).mean(axis=0))


def show(title: str, table: np.ndarray) -> None:
    print(f"\n{title}\nwords", *(f"{count:5}" for count in SENTENCES), " sentences")
    for words, row in zip(WORDS, table, strict=True):
        print(f"{words:5}", *(f"{value:5.1f}" for value in row), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("model", type=model_folder)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--pairs", type=int, default=300, help="the most pairs from one file")
    parser.add_argument("--words", type=int, default=100_000, help="the most words of premises from one file")
    parser.add_argument("--longest", type=int, default=1000, help="leave out premises of more words")
    options = parser.parse_args()
    export, tables = Export.load(options.model), []
    for file in options.files:
        rows = sample(file, options.pairs, options.words, options.longest)
        tables.append(accuracies(export, rows))
        show(f"{file.name}: {len(rows)} pairs, standard error about {50 / len(rows) ** 0.5:.1f}", tables[-1])
    show("The mean", np.mean(tables, axis=0))
