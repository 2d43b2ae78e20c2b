"""A file of sentence pairs: every row as a stream, or the usable, labelled ones as a list."""

import json
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from maxcosine.config.params import Columns
from maxcosine.corpus import soft_labels
from maxcosine.corpus.columns import USUAL, UnlabelledError, Wanted, names_only
from maxcosine.corpus.formats import KEYS_WITHIN, Header, read_lines, read_records
from maxcosine.corpus.labels import (
    MAX_LABELS,
    RARE,
    in_order,
    is_binary,
    label_name,
    like_scitail,
    names_contradiction,
    refuse_slips,
    renamings,
    usual_names,
    word_renamings,
)
from maxcosine.corpus.summary import Skipped
from maxcosine.corpus.tokens import sentence_problem
from maxcosine.errors import InputError
from maxcosine.sources.archives import describe

LINES_SHOWN = 5
ANY_COLUMNS = Columns()
NO_LABEL = "no gold label"
NOT_TEXT = (list, dict, bytes)
# SNLI has "-", Hugging Face -1, MultiNLI's and ANLI's test files "hidden", and R and pandas the rest.
PLACEHOLDERS = frozenset({"", "-", "-1", "-1.0", "hidden", "unlabeled", "na", "n/a", "#n/a", "nan", "null"})

Limits = Callable[[str], str | None]
"""Says why a text cannot be read, as `sentence_problem` does."""


class PairRow(NamedTuple):
    line: int
    premise: str
    hypothesis: str
    label: str | None = None
    category: str | None = None
    problem: str | None = None
    """Why the row cannot be used."""
    malformed: bool = False
    """The line breaks its file's format, so none of its cells can be trusted."""
    given_id: str = ""
    kept: Mapping[str, Any] = {}
    """The cells of the columns that the caller asked to keep, by name, as values that JSON can hold."""
    soft: Mapping[str, Any] = {}
    """Of a taught pair: each label's probability. From `read_rows`, the cells of the `p_<label>` columns."""
    teacher: str = ""
    classes: Sequence[str] = ()
    """The labels that the row's file names, whether or not a row has them."""

    @property
    def id(self) -> str:
        """The row's id in its file, or else its line number."""
        return self.given_id or str(self.line)


@dataclass
class LabelledPairs:
    rows: list[PairRow] = field(default_factory=list)
    """Each has an id of its own, and its label in lower case as the file spells it, unless renamed."""
    skipped: dict[str, Skipped] = field(default_factory=dict)
    """By reason."""
    first_seen: dict[str, str] = field(default_factory=dict)
    """The file and line where each label first occurs."""
    repeated_ids: int = 0
    """How many rows had the id of an earlier one, and so got a suffix: `#2`, `#3` and so on."""
    spellings: set[str] = field(default_factory=set)
    """The labels as the files spell them, in lower case."""
    named: set[str] = field(default_factory=set)
    """The labels that these files or their user named, whether or not a row has them."""
    like_scitail: str | None = None
    """One of the files, if its neutral seems to stand for any pair that is no entailment."""
    taught: dict[str, set[str]] = field(default_factory=dict)
    """By file: the labels that it has probabilities for. A taught row's `label` is its likeliest."""

    @property
    def labels(self) -> dict[str, int]:
        """How many rows each label has, by its usual name."""
        names = usual_names(self.first_seen)
        counts = Counter(names[str(row.label)] for row in self.rows)
        return {name: counts[name] for name in in_order(counts)}

    def is_binary(self, labels: Sequence[str], binary: bool | None) -> bool:
        """As `labels.is_binary`. Whoever names contradiction has said that it is a class of its own."""
        if binary is None and names_contradiction(self.named):
            binary = False
        return is_binary(self.first_seen, labels, binary)

    def skip(self, row: PairRow, file: str) -> None:
        skipped = self.skipped.setdefault(str(row.problem), Skipped(0, [], file))
        skipped.count += 1
        if skipped.file == file and len(skipped.lines) < LINES_SHOWN:
            skipped.lines.append(row.line)


def read_rows(
    path: Path,
    columns: Columns = ANY_COLUMNS,
    labelled: bool = True,
    member: str | None = None,
    strict: bool = False,
    keep: Sequence[str] = (),
    labels: Sequence[str] | None = None,
    soft: bool = False,
    premises: Limits = sentence_problem,
) -> Iterator[PairRow]:
    """One `PairRow` for each row of the file that is not blank, in order and in constant memory.

    `Path("-")` is standard input. The `columns` named are tried before the usual names, or with `strict`
    in place of them. A label among the `PLACEHOLDERS` means that the row has none, unless `labels` names it.
    """
    renamed = renamings(labels)
    placeholders = PLACEHOLDERS - {*renamed, *(f"{number}.0" for number in renamed)}
    wanted = Wanted(columns, labelled, strict, keep, renamed, soft)
    records = read_records(path, member, wanted)
    _, header = next(records)
    soft_columns = [header[position] for position in wanted.soft_columns(header)]
    classes = tuple(renamed.get(n, n) for n in header.classes) if isinstance(header, Header) else ()
    roles, others = len(USUAL), len(USUAL) + len(keep)
    for line, cells in records:
        if isinstance(cells, str):
            yield PairRow(line, "", "", problem=cells, malformed=True, kept=dict.fromkeys(keep))
            continue
        premise, hypothesis, label, category, given_id, teacher = map(_text, cells[:roles])
        problem = _problem("premise", cells[0], premise, premises)
        problem = problem or _problem("hypothesis", cells[1], hypothesis)
        absent = label.lower() in placeholders
        if labelled and absent:
            problem = problem or NO_LABEL
        elif labelled and isinstance(cells[2], NOT_TEXT):
            problem = problem or "the label is not text"
        stated = None if absent else label
        row = PairRow(
            line, premise, hypothesis, stated, category or None, problem, given_id=given_id, classes=classes
        )
        if soft_columns:
            found = dict(zip(soft_columns, map(_text, cells[others:]), strict=True))
            row = row._replace(soft=found, teacher=teacher)
        yield row._replace(kept=dict(zip(keep, _as_json(cells[roles:others]), strict=True))) if keep else row


def read_sentences(path: Path, member: str | None = None) -> Iterator[PairRow]:
    """Each line of a text file that is not blank, as a pair of that sentence with itself."""
    for line, text in enumerate(map(_text, read_lines(path, member)), 1):
        if text:
            yield PairRow(line, text, text, problem=_problem("sentence", text, text))


def read_set(
    path: Path,
    members: Sequence[str | None],
    columns: Columns | None,
    labels: Sequence[str] | None,
    corpus_columns: Columns,
    corpus_labels: Sequence[str] | None,
    premises: Limits = sentence_problem,
) -> LabelledPairs:
    """Read a set to score a model on. Without `columns` or `labels` of its own it borrows its corpus's.

    Only words are borrowed: each corpus numbers its labels and orders its columns in its own way.
    """
    borrowed = {} if labels else word_renamings(corpus_labels)
    stated = labels or [f"{old}={new}" for old, new in borrowed.items()]
    files = [(path, member) for member in members]
    pairs = read_files(files, columns or names_only(corpus_columns), stated, bool(columns), premises=premises)
    pairs.named |= set(renamings(labels).values())
    # The "no" of yes and no is not the "no" of yes, no and unknown.
    if pairs.spellings & borrowed.keys() and len(pairs.labels) == 2 < len(set(borrowed.values()) - {"-"}):
        raise InputError(
            f"{describe(path, members[0])} has only two of the corpus's labels ({', '.join(stated)}), "
            "so they may mean something else here. Name them with --labels, or the set's own `labels`."
        )
    return pairs


def read_files(
    files: Sequence[tuple[Path, str | None]],
    columns: Columns = ANY_COLUMNS,
    labels: Sequence[str] | None = None,
    strict: bool = False,
    soft: bool = False,
    premises: Limits = sentence_problem,
) -> LabelledPairs:
    """Read files end to end, each a path and perhaps an archive's member. Each must have a usable pair.

    With `soft`, which is for train alone, a row may have probabilities in place of a gold label.
    For `labels`, see `labels.renamings`.
    """
    pairs, renamed = LabelledPairs(), renamings(labels)
    names: dict[str | None, str] = {}
    ids: dict[str, int] = {}
    starts: dict[Path, int] = {}
    for path, member in files:
        file, short = describe(path, member), member or path.name
        starts.setdefault(path, len(pairs.rows))
        rows = read_rows(
            path, columns, member=member, strict=strict, labels=labels, soft=soft, premises=premises
        )
        for row in _with_soft_labels(rows, renamed, file):
            if row.malformed:
                raise InputError(f"{file}, line {row.line}: {row.problem}.")
            if row.problem:
                pairs.skip(row, short)
                continue
            where = f"{file}, line {row.line}"
            if row.soft:
                pairs.taught.setdefault(file, set(row.soft))
            elif row.label not in names:
                names[row.label] = label_name(str(row.label), renamed, where)
                pairs.spellings.add(str(row.label).lower())
            if (name := str(row.label) if row.soft else names[row.label]) == "-":
                pairs.skip(row._replace(problem=NO_LABEL), short)
                continue
            for each in row.soft or [name]:
                pairs.first_seen.setdefault(each, where)
            if len(pairs.first_seen) > MAX_LABELS:
                raise InputError(f"{where}: more than {MAX_LABELS} labels. Is that the label column?")
            wanted = row.id if row.given_id or len(files) == 1 else f"{short}:{row.line}"
            pairs.repeated_ids += wanted in ids
            pairs.rows.append(row._replace(label=name, given_id=_unique(wanted, ids)))
        if member != dict(files)[path]:  # more shards follow
            continue
        own = pairs.rows[starts[path] :]
        pairs.named.update(classes := own[0].classes if own else ())
        settled = "neutral" in renamed or names_contradiction(classes)
        if not settled and like_scitail(Counter(str(row.label) for row in own if not row.soft)):
            pairs.like_scitail = file
        if not own:
            reasons = "; ".join(skipped.describe(reason) for reason, skipped in pairs.skipped.items())
            kind = UnlabelledError if NO_LABEL in pairs.skipped else InputError
            raise kind(f"{file} has no usable pair: {reasons or 'it has no rows'}.")
    counts = Counter(str(row.label) for row in pairs.rows)
    refuse_slips(counts, pairs.first_seen, renamed.values())
    first = str(pairs.rows[0].label)
    if Wanted(columns, True, strict).numbers and counts[first] == 1 and len(pairs.rows) > RARE * len(counts):
        raise InputError(
            f"{pairs.first_seen[first]}: no other row has the label {first!r}, so this seems to be a header. "
            "Give the columns by name, not by number."
        )
    return pairs


def _with_soft_labels(rows: Iterator[PairRow], renamed: Mapping[str, str], file: str) -> Iterator[PairRow]:
    """The rows of one file. One whose `p_<label>` cells are filled has those in place of any gold label."""
    head = list(islice(rows, KEYS_WITHIN))
    columns = next((list(row.soft) for row in head if row.soft), [])
    gold = {row.label for row in head if row.label}
    taught = not gold or any(row.teacher for row in head) or soft_labels.are_about(columns, gold, renamed)
    labels = soft_labels.column_labels(columns, renamed, file) if taught else {}
    for row in chain(head, rows):
        filled = labels and not PLACEHOLDERS.issuperset(map(str.lower, row.soft.values()))
        if filled and row.problem in (None, NO_LABEL):
            found = soft_labels.probabilities(row.soft, labels, f"{file}, line {row.line}")
            yield row._replace(label=max(sorted(found), key=found.__getitem__), soft=found, problem=None)
        else:
            yield row._replace(soft={}) if row.soft else row


def _unique(wanted: str, taken: dict[str, int]) -> str:
    """`wanted`, with a suffix if need be. `taken` counts the uses of each id."""
    free = wanted
    while free in taken:
        taken[wanted] += 1
        free = f"{wanted}#{taken[wanted]}"
    taken[free] = 1
    return free


def _as_json(cells: list[Any]) -> list[Any]:
    """The cells with NaN as None, and with dates, bytes and the like as text."""
    text = json.dumps(cells, default=str, ensure_ascii=False).encode(errors="replace")
    plain: list[Any] = json.loads(text, parse_constant=lambda _: None)
    return plain


def _text(cell: Any) -> str:
    if cell is None or cell != cell:  # pandas writes a missing cell as NaN
        return ""
    text = str(cell)
    if not text.isascii():  # half an emoji, which JSON can hold, could not be written out again
        text = unicodedata.normalize("NFC", text).encode(errors="replace").decode()
    return text.replace("\0", "").strip()


def _problem(role: str, cell: Any, text: str, limits: Limits = sentence_problem) -> str | None:
    problem = "is not text" if isinstance(cell, NOT_TEXT) else limits(text)
    return problem and f"the {role} {problem}"
