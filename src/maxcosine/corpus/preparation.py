"""From the files of a corpus and of its evaluation sets to the splits of an experiment."""

import hashlib
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from maxcosine import storage
from maxcosine.config.params import SPLITS, CorpusParams, Labels, Params
from maxcosine.corpus.columns import UnlabelledError
from maxcosine.corpus.labels import (
    ENTAILMENT,
    NON_ENTAILMENT,
    gold_numbers,
    in_order,
    usual_names,
)
from maxcosine.corpus.layout import Members, find_splits, find_table
from maxcosine.corpus.pairs import LabelledPairs, Limits, PairRow, read_files, read_set
from maxcosine.corpus.splits import hold_out, overlaps, sample, without_leaks
from maxcosine.corpus.summary import Split, Summary, Taught
from maxcosine.corpus.tokenised import NOT_ENTAILMENT, Corpus
from maxcosine.corpus.tokens import sentence_problem, tokenise
from maxcosine.corpus.vocabulary import TokenisedPair, encode
from maxcosine.errors import InputError
from maxcosine.sources.downloaded import File

if TYPE_CHECKING:
    import pyarrow

SENTENCES = "pairs.parquet"
FORMAT = 1
FIELDS = ("id", "premise", "hypothesis", "label", "category")


@dataclass(frozen=True)
class Prepared:
    splits: dict[str, list[PairRow]]
    corpus: Corpus
    summary: Summary

    def save(self, folder: Path) -> None:
        import pyarrow.parquet  # slow to import, and the checks do without it

        self.corpus.save(folder)
        self.summary.save(folder)
        rows = [row for rows in self.splits.values() for row in rows]
        columns = {"split": [name for name, rows in self.splits.items() for _ in rows]}
        columns |= {field: [getattr(row, field) for row in rows] for field in FIELDS}
        schema = pyarrow.schema([(name, pyarrow.string()) for name in columns], {"format": str(FORMAT)})
        with storage.atomic(folder / SENTENCES) as scratch, scratch.open("wb") as stream:
            pyarrow.parquet.write_table(pyarrow.table(columns, schema), stream, compression="zstd")


def load_sentences(folder: Path) -> "pyarrow.Table":
    """The prepared pairs as text, with `split` and the `FIELDS`. Row i is pair i of the `Corpus`.

    The first release stored no ids, so its pairs are numbered from 1 in each split.
    """
    import pyarrow.parquet

    with (folder / SENTENCES).open("rb") as stream:
        # In this thread alone: one of Arrow's that holds bytes of `stream` as Python exits aborts it.
        table = pyarrow.parquet.ParquetFile(stream, pre_buffer=False).read(use_threads=False)
    if "id" in table.column_names:
        return table
    sizes = Counter(table["split"].to_pylist()).values()
    return table.add_column(1, "id", [[str(number) for size in sizes for number in range(1, size + 1)]])


def prepare(files: Mapping[str, File], evaluation_sets: Mapping[str, File], params: Params) -> Prepared:
    """`files` holds the whole "corpus", or "train" and any of "dev" and "test".

    Further files of a split are "train-2", "train-3" and so on.
    """
    settings = params.corpus
    read = _read_splits(files, settings, SPLITS)
    labels = task_labels(read, settings.label_names)
    for pairs in read.values():
        _respell(pairs, labels)
    binary = {}
    for name, file in evaluation_sets.items():
        read[name], binary[name] = _read_set(name, file, params, labels)

    if missing := [name for name in SPLITS if name not in read]:
        cut = hold_out(read["train"].rows, missing, settings.holdout, settings.seed)
        read |= {name: replace(read.get(name, LabelledPairs()), rows=rows) for name, rows in cut.items()}
    train = read["train"]
    given = len(train.rows)
    train.rows = without_leaks(train.rows, (r for name in read if name != "train" for r in read[name].rows))
    if not (available := len(train.rows)):
        raise InputError(
            "Every train pair is taught and has a sentence of dev, test or an evaluation set: none is left."
        )
    if settings.train_pairs is not None:
        train.rows = sample(train.rows, settings.train_pairs, settings.seed)

    rows = {name: read[name].rows for name in (*SPLITS, *evaluation_sets)}
    splits = {}
    for name in SPLITS:
        origin = _files_of(files, "corpus") or _files_of(files, name) or _files_of(files, "train")
        splits[name] = replace(_split(read[name], origin), held_out=name in missing)
    for name, file in evaluation_sets.items():
        splits[name] = replace(_split(read[name], [file]), binary=binary[name])
    stated = _as_flag(settings.labels)
    taught = _taught(train.rows, given - available) if train.taught else None
    summary = Summary(splits, overlaps(rows), available, settings.lowercase, settings.columns, stated, taught)
    encoded = {name: _tokenised(rows[name], labels, splits[name].binary, settings.lowercase) for name in rows}
    corpus = encode(encoded, labels)
    return Prepared(rows, replace(corpus, soft=_targets(train, corpus)), summary)


def read_corpus(
    path: Path,
    params: CorpusParams,
    member: str | None = None,
    splits: Sequence[str] = SPLITS,
    premises: Limits = sentence_problem,
) -> dict[str, LabelledPairs]:
    """Those of `splits` that a file, archive or folder holds with labels."""
    read = {}
    layout: dict[str, Members] = {"train": [member]} if member else find_splits(path)
    for name in filter(layout.__contains__, splits):
        members = layout[name]
        try:
            parts = [(path, each) for each in members]
            read[name] = read_files(
                parts, params.columns, _as_flag(params.labels), True, name == "train", premises
            )
        except UnlabelledError:
            if name != "test" or len(layout) == 1:
                raise
            print(f"note: {members[0]} has no labels, so test is cut from train.", file=sys.stderr)
    return read


def task_labels(read: Mapping[str, LabelledPairs], label_names: str = "usual") -> tuple[str, ...]:
    """The labels of train, which must be two or more and cover the other splits.

    With `label_names` "own" they keep train's spelling, unless it spells a label in two ways.
    """
    names = usual_names(read["train"].first_seen)
    usual = set(names.values())
    labels = in_order(names if label_names == "own" and len(usual) == len(names) else usual)
    if len(labels) < 2:
        raise InputError(f"Every train pair has the label {labels[0]!r}, and a model needs two or more.")
    for file, own in read["train"].taught.items():
        if lacking := usual - {names[label] for label in own}:
            raise InputError(
                f"{file} has soft labels for {', '.join(in_order(own))}, but train also has the label "
                f"{min(lacking)!r}. A teacher must have the task's labels."
            )
    for pairs in read.values():
        gold_numbers(pairs.first_seen, labels, owner="train")
        if pairs.like_scitail and len(labels) > 2:
            raise InputError(
                f"{pairs.like_scitail} has SciTail's two labels, whose neutral is any pair that is no "
                f"entailment, but train has {', '.join(labels)}. A set with two classes belongs in "
                "evaluation_sets. If its neutral is train's, say so in corpus.labels, as {neutral: neutral}."
            )
    return labels


def train_labels(files: Mapping[str, File], params: Params) -> tuple[str, ...]:
    """The labels that `prepare` would find in these files of a corpus. It reads all of train."""
    return task_labels(_read_splits(files, params.corpus, ["train"]), params.corpus.label_names)


def check_evaluation_sets(files: Mapping[str, File], params: Params, labels: Sequence[str] | None) -> None:
    """Refuse a set that `prepare` would refuse. Without train's `labels`, a set may have any."""
    for name, file in files.items():
        _read_set(name, file, params, labels)


def _files_of(files: Mapping[str, File], split: str) -> list[File]:
    return [file for role, file in files.items() if role.partition("-")[0] == split]


def _read_splits(
    files: Mapping[str, File], params: CorpusParams, splits: Sequence[str]
) -> dict[str, LabelledPairs]:
    """Files that are joined come from different corpora, so each may have the named columns or the usual."""
    if whole := files.get("corpus"):
        read = read_corpus(whole.path, params, whole.member, splits)
        if "train" not in read:
            raise InputError(
                f"{whole.path} has no file named train, only dev or test sets. "
                "Put their files in evaluation_sets, and give sources.corpus pairs to train on."
            )
        return read
    read = {}
    for split in splits:
        if own := _files_of(files, split):
            parts = [(file.path, member) for file in own for member in _members(file, split)]
            strict, soft = len(own) == 1, split == "train"
            read[split] = read_files(parts, params.columns, _as_flag(params.labels), strict, soft)
    return read


def _read_set(
    name: str, file: File, params: Params, labels: Sequence[str] | None
) -> tuple[LabelledPairs, bool]:
    """An evaluation set in the spelling of train's `labels`, and whether it is scored as two classes."""
    own, corpus = params.evaluation_set(name), params.corpus
    pairs = read_set(
        file.path, _members(file), own.columns, _as_flag(own.labels), corpus.columns, _as_flag(corpus.labels)
    )
    if labels is None:
        return pairs, False
    binary = pairs.is_binary(labels, own.binary)
    _respell(pairs, labels, binary)
    if binary and usual_names(labels)[labels[0]] != ENTAILMENT:
        raise InputError(
            f"evaluation_sets.{name} has two classes, which needs entailment to be train's first label. "
            "Set corpus.label_names to usual. Any members will train again."
        )
    return pairs, binary


def _members(file: File, split: str | None = None) -> Members:
    return [file.member] if file.member else find_table(file.path, split)


def _as_flag(labels: Labels | None) -> tuple[str, ...] | None:
    """`labels` of params.yaml in the form of `--labels`."""
    return tuple(f"{old}={new}" for old, new in labels.items()) if isinstance(labels, dict) else labels


def _respell(pairs: LabelledPairs, labels: Sequence[str], binary: bool = False) -> None:
    """Spell the rows' labels as in `labels`, or as non-entailment."""
    gold = gold_numbers(pairs.first_seen, labels, binary, owner="train")
    names = {old: NON_ENTAILMENT if n == NOT_ENTAILMENT else labels[n] for old, n in gold.items()}
    pairs.rows = [
        row if (new := names[str(row.label)]) == row.label else row._replace(label=new) for row in pairs.rows
    ]


def _taught(train: Sequence[PairRow], left_out: int) -> Taught:
    teachers = [row.teacher for row in train if row.soft]
    return Taught(len(teachers), sorted(set(teachers) - {""}), left_out)


def _targets(train: LabelledPairs, corpus: Corpus) -> np.ndarray | None:
    """`Corpus.soft`. A gold label has probability 1."""
    if not any(row.soft for row in train.rows):
        return None
    positions = gold_numbers(train.first_seen, corpus.labels)
    targets = np.zeros((len(corpus.gold), len(corpus.labels)), np.float32)
    for pair, row in enumerate(train.rows):
        if not row.soft:
            targets[pair, corpus.gold[pair]] = 1
        for label, probability in row.soft.items():
            targets[pair, positions[label]] = probability
    return targets


def _split(pairs: LabelledPairs, files: Sequence[File]) -> Split:
    counts = Counter(str(row.label) for row in pairs.rows)
    digests = "".join(file.sha256 for file in files)
    return Split(
        len(pairs.rows),
        {label: counts[label] for label in in_order(counts)},
        pairs.skipped,
        " + ".join(file.source for file in files),
        digests if len(files) == 1 else hashlib.sha256(digests.encode()).hexdigest(),
        len(files) == 1 and files[0].official,
        repeated_ids=pairs.repeated_ids,
    )


def _tokenised(
    rows: Sequence[PairRow], labels: Sequence[str], binary: bool, lower: bool
) -> Iterator[TokenisedPair]:
    tokens = lru_cache(16)(partial(tokenise, lowercase=lower))  # a premise's pairs are usually together
    for row in rows:
        gold = NOT_ENTAILMENT if binary and row.label == NON_ENTAILMENT else labels.index(str(row.label))
        yield tokens(row.premise), tokens(row.hypothesis), gold
