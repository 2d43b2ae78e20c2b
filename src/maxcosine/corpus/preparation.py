"""From downloaded files to the splits of an experiment."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

from maxcosine.config.params import SPLITS, CorpusParams
from maxcosine.corpus.columns import UnlabelledError
from maxcosine.corpus.labels import in_order
from maxcosine.corpus.layout import Members, find_splits, find_table
from maxcosine.corpus.pairs import Pairs, read_pairs
from maxcosine.corpus.rows import Row
from maxcosine.corpus.splits import hold_out, overlaps, sample
from maxcosine.corpus.summary import Split, Summary
from maxcosine.corpus.tokenised import Corpus
from maxcosine.corpus.tokens import tokenise
from maxcosine.corpus.vocabulary import encode
from maxcosine.errors import InputError
from maxcosine.sources.downloaded import File


@dataclass(frozen=True)
class Prepared:
    splits: dict[str, list[Row]]
    corpus: Corpus
    summary: Summary


def prepare(files: Mapping[str, File], evaluation_sets: Mapping[str, File], params: CorpusParams) -> Prepared:
    """`files` holds either the whole "corpus", or "train" and any of "dev" and "test"."""
    if "corpus" in files:
        read = read_corpus(files["corpus"].path, params, files["corpus"].member)
        files = dict.fromkeys(read, files["corpus"])
    else:
        read = {name: _read(file, params, strict=True) for name, file in files.items()}
    # Evaluation sets come from elsewhere, so they need not have the corpus's column names.
    read |= {name: _read(file, params, strict=False) for name, file in evaluation_sets.items()}
    files = {**files, **evaluation_sets}
    labels = task_labels(read)

    if missing := [name for name in SPLITS if name not in read]:
        cut = hold_out(read["train"].rows, missing, params.holdout, params.seed)
        read |= {name: replace(read.get(name, Pairs()), rows=rows) for name, rows in cut.items()}
    available = len(read["train"].rows)
    if params.train_pairs is not None:
        read["train"].rows = sample(read["train"].rows, params.train_pairs, params.seed)

    rows = {name: read[name].rows for name in (*SPLITS, *evaluation_sets)}
    splits = {name: _split(read[name], files.get(name, files["train"]), name in missing) for name in rows}
    summary = Summary(splits, overlaps(rows), available, params.lowercase, params.columns, params.labels)
    return Prepared(rows, _encode(rows, labels, params.lowercase), summary)


def read_corpus(path: Path, params: CorpusParams, member: str | None = None) -> dict[str, Pairs]:
    """The splits that a file, archive or folder holds with labels."""
    read = {}
    layout: dict[str, Members] = {"train": [member]} if member else find_splits(path)
    for name, members in layout.items():
        try:
            read[name] = read_pairs(path, params.columns, params.labels, members, strict=True)
        except UnlabelledError:
            if name != "test":
                raise
            print(f"{members[0]} has no labels, so test is cut from train.", file=sys.stderr)
    return read


def _read(file: File, params: CorpusParams, strict: bool) -> Pairs:
    members = [file.member] if file.member else find_table(file.path)
    return read_pairs(file.path, params.columns, params.labels, members, strict)


def task_labels(read: Mapping[str, Pairs]) -> tuple[str, ...]:
    """The labels of train, which must be two or more and cover every other split."""
    labels = in_order(read["train"].first_seen)
    if len(labels) < 2:
        raise InputError(f"Every train pair has the label {labels[0]!r}, and a model needs two or more.")
    for pairs in read.values():
        for label, where in pairs.first_seen.items():
            if label not in labels:
                raise InputError(f"{where}: train has no label {label!r}, only {', '.join(labels)}.")
    return labels


def _split(pairs: Pairs, file: File, held_out: bool) -> Split:
    return Split(
        len(pairs.rows), pairs.labels, pairs.skipped, file.source, file.sha256, file.official, held_out
    )


def _encode(splits: Mapping[str, Sequence[Row]], labels: Sequence[str], lowercase: bool) -> Corpus:
    tokens = lru_cache(16)(partial(tokenise, lowercase=lowercase))  # a premise's pairs are usually together
    pairs = {
        name: ((tokens(row.premise), tokens(row.hypothesis), labels.index(row.label)) for row in rows)
        for name, rows in splits.items()
    }
    return encode(pairs, labels)
