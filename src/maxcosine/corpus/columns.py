"""Finds the premise, hypothesis and label among a file's columns."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace

from maxcosine.config.params import Columns
from maxcosine.errors import InputError

# From SNLI, MultiNLI, SICK, GLUE, SuperGLUE, ANLI, ChaosNLI, HANS, FEVER and Hugging Face.
# The first that a file has is used.
USUAL = {
    "premise": "premise, sentence1, sentence_A, text1, question1, #1 String, context, sentence, text, "
    "example.premise, evidence",
    "hypothesis": "hypothesis, sentence2, sentence_B, text2, question2, #2 String, question, text_pair, "
    "hypo, example.hypothesis, claim, query",
    "label": "gold_label, entailment_judgment, entailment_label, label_text, label, is_duplicate, Quality, "
    "gold, majority_label",
    "category": "category, genre, heuristic",
    "id": "pairID, id, uid, idx",
    "teacher": "teacher",
}
OF_PREDICT = ({"unknown_words"}, {"line", "error"}, {"line", "probabilities"})
"""Any of these sets of columns tells the output of `predict`, whose `label` is the model's answer."""

_SOFT = re.compile(r"p[_ -].+", re.IGNORECASE)


class UnlabelledError(InputError):
    """A file has pairs but no labels, as the test files of GLUE do."""


@dataclass(frozen=True)
class Wanted:
    """The columns to look for. Unless `strict`, one that is named but absent gives way to the usual names."""

    named: Columns
    labelled: bool
    strict: bool
    keep: Sequence[str] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The names that the user gave to labels, for a file that names its own classes."""
    soft: bool = False
    """Whether `p_<label>` columns may stand in for the label."""

    @property
    def numbers(self) -> list[int]:
        """The columns that are given by number, counted from 1. Empty unless all that are given are."""
        given = [str(name) for name in astuple(self.named) if name is not None]
        return list(map(int, given)) if all(name.isdecimal() for name in given) else []

    def fits(self, header: Sequence[str]) -> bool:
        """Whether these cells are headings, among them a premise's and a hypothesis's."""
        if self.numbers and not self._heads_by_number(header):
            return replace(self, named=Columns()).fits(header)
        return bool(self._matches("premise", header) and self._matches("hypothesis", header))

    def locate(self, header: Sequence[str], file: str) -> list[int | None]:
        """The position of each of the `USUAL` roles, of the columns to keep, and of the `soft_columns`."""
        found = {role: self._matches(role, header) for role in USUAL}
        if self.numbers and not self._heads_by_number(header):
            usual = replace(self, named=Columns())
            if not self.strict and usual.fits(header):
                return usual.locate(header, file)
            for role, number in vars(self.named).items():
                if number is not None:
                    found[role] = _numbered(str(number), header)
        soft = self.soft_columns(header)
        required = ["premise", "hypothesis"]
        if self.labelled and (found["label"] or not soft):
            required.append("label")
        for role in required:
            if not found[role]:
                raise self._missing(role, header, file)
            if len(found[role]) > 1:
                raise InputError(f"{file} has more than one column {header[found[role][0]]!r}. Rename one.")
        if len({found[role][0] for role in required}) < len(required):
            raise InputError(f"{file}: {', '.join(required)} must each be a column of its own.")
        kept = [_named(name, header) or _numbered(name, header) for name in self.keep]
        for name, positions in zip(self.keep, kept, strict=True):
            if not positions:
                raise InputError(f"{file} has no column {name!r} to keep. Its columns are {_listed(header)}.")
        return [positions[0] if positions else None for positions in (*found.values(), *kept)] + soft

    def soft_columns(self, header: Sequence[str]) -> list[int]:
        """The positions of the `p_<label>` columns. Those in a labelled file of predictions are not read."""
        found = [position for position, name in enumerate(header) if _SOFT.fullmatch(name)]
        predictions = _answered(header) or (_first(["prediction"], header) and self._matches("label", header))
        if not self.soft or len(found) < 2 or (predictions and not self._matches("teacher", header)):
            return []
        return found

    def joins_taught_and_gold(self, header: Sequence[str], later: Sequence[str]) -> bool:
        """Whether columns that first appear `later` bring soft labels, or gold labels after soft ones."""
        soft, whole = self.soft_columns(header), [*header, *later]
        gold_later = not self._matches("label", header) and self._matches("label", whole)
        return bool(soft and gold_later) or len(self.soft_columns(whole)) > len(soft)

    def _heads_by_number(self, header: Sequence[str]) -> bool:
        """Whether the numbers are the headings themselves, as pandas writes them for unnamed columns."""
        return all(str(number) in header for number in self.numbers)

    def _matches(self, role: str, header: Sequence[str]) -> list[int]:
        named = getattr(self.named, role, None)
        if role == "label" and _answered(header) and not (named and self.strict):
            answer = _named("label", header)[0]
            header = ["label" if _key(name) == "inputlabel" else name for name in header]
            header[answer] = ""
        found = [] if named is None else _named(str(named), header)
        return found if found or (named and self.strict) else _first(USUAL[role].split(", "), header)

    def _missing(self, role: str, header: Sequence[str], file: str) -> InputError:
        named = getattr(self.named, role)
        if role == "label" and _answered(header) and not (named and self.strict):
            return UnlabelledError(
                f"{file} was written by `predict`, so its column 'label' is a model's answer, and it has no "
                "gold label. Run `predict` with --keep and the gold column's name. To name the column that "
                "counts as gold, give --columns premise,hypothesis,NAME, or `columns` in params.yaml."
            )
        kind = UnlabelledError if role == "label" else InputError
        return kind(
            f"{file} has no {role} column{'' if named is None else f' {named!r}'}. "
            f"Its columns are {_listed(header)}. Head them premise, hypothesis and label, or name them with "
            "`columns` in params.yaml or --columns on the command line. If the file has no header row, "
            f"give their numbers, as in --columns {'1,2,3' if self.labelled else '1,2'}."
        )


def names_only(columns: Columns) -> Columns:
    """The `columns` of one file that may hold for another. Positions do not, as nothing shows a mistake."""
    return Columns() if Wanted(columns, labelled=False, strict=False).numbers else columns


def written_here(header: Sequence[str]) -> bool:
    """Whether these are the columns of `predict` or `teach`."""
    return _of_predict(header) or bool(_first(["teacher"], header) and any(map(_SOFT.fullmatch, header)))


def _of_predict(header: Sequence[str]) -> bool:
    keys = set(map(_key, header))
    return any(keys.issuperset(map(_key, marks)) for marks in OF_PREDICT)


def _answered(header: Sequence[str]) -> bool:
    return _of_predict(header) and bool(_first(["label"], header))


def _named(name: str, header: Sequence[str]) -> list[int]:
    return [header.index(name)] if header.count(name) == 1 else _first([name], header)


def _first(names: Sequence[str], header: Sequence[str]) -> list[int]:
    """The positions of the first of `names` that the header has."""
    keys = [_key(name) for name in header]
    key = next((key for key in map(_key, names) if key and key in keys), None)
    return [position for position, other in enumerate(keys) if other == key]


def _numbered(name: str, header: Sequence[str]) -> list[int]:
    return [int(name) - 1] if name.isdecimal() and 1 <= int(name) <= len(header) else []


def _key(name: str) -> str:
    """Case, spaces and punctuation do not count: `Gold label` is `gold_label`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def _listed(header: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in header[:20])
