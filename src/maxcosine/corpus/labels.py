"""Labels: their names, their usual spellings, and their numbers for a model."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from maxcosine.corpus.tokenised import NOT_ENTAILMENT
from maxcosine.corpus.tokens import normalise
from maxcosine.errors import InputError

ENTAILMENT, NON_ENTAILMENT = "entailment", "non-entailment"
PAPER_ORDER = (ENTAILMENT, "contradiction", "neutral")
MAX_LABELS = 100
SPELLINGS = (
    dict.fromkeys(["entailment", "entails", "entail", "entailed", "e"], ENTAILMENT)
    | dict.fromkeys(["contradiction", "contradictory", "contradicts", "contradict", "c"], "contradiction")
    | dict.fromkeys(["neutral", "n"], "neutral")
    | {
        negation + word: NON_ENTAILMENT
        for negation in ("non", "not", "no")
        for word in ("entailment", "entails", "entail", "entailed")
    }
)
"""The usual name of each spelling. Spaces, hyphens and underscores are left out of the keys."""
RARE = 20
"""A label is rare beside one that has this many times its pairs."""

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d*)?([eE][-+]?\d+)?")
_MARK = re.compile(r"\d+|\b\w\b")
_RENAMING = re.compile(r"(.+)=(.+)")


def renamings(stated: Sequence[str] | None) -> dict[str, str]:
    """The new name of each label that `stated` renames.

    `stated` is the value of `--labels`, split at its commas. It either names the integers from 0, as in
    `["entailment", "neutral"]`, or renames any labels, as in `["yes=entailment", "2=neutral"]`.
    """
    entries = [_plain(entry) for entry in stated or ()]
    renamed = [found for entry in entries if (found := _RENAMING.fullmatch(entry))]
    if not renamed:
        if len(set(entries) - {""}) < len(entries):
            raise InputError(f"The names of integer labels must differ and not be empty: {entries}.")
        return {str(number): name for number, name in enumerate(entries)}
    names = {_as_key(found[1].strip()): found[2].strip() for found in renamed}
    if len(names) < len(entries):
        raise InputError(f"Rename each label once, as in yes=entailment,no=neutral, not {','.join(entries)}.")
    return names


def label_name(label: str, renamed: Mapping[str, str], where: str) -> str:
    """A label's lower-case name, after any `renamings`. A number must be among them."""
    if _CONTROL.search(_plain(label)) or not _plain(label):
        raise InputError(f"{where}: the label {label[:40]!r} has characters that cannot be shown.")
    key = _as_key(_plain(label))
    if key in renamed or not _NUMBER.fullmatch(label):
        return renamed.get(key, _plain(label))
    if not renamed:
        raise InputError(
            f"{where}: the label {label} is a number, and corpora differ in what their numbers mean. "
            "Name them in order from 0, with `labels` in params.yaml or, on the command line, "
            "as in --labels entailment,neutral,contradiction."
        )
    known = ", ".join(f"{old}={new}" for old, new in renamed.items())
    raise InputError(f"{where}: the label is {label}, but only these have names: {known}.")


def usual_names(labels: Iterable[str]) -> dict[str, str]:
    """The usual name of each label of one file or model: `entailment` for `e` or `entails`, and so on.

    A single letter counts only among labels of entailment, so the `n` of `y` and `n` stays as it is.
    """
    names = {label: SPELLINGS.get(re.sub(r"[-_ ]", "", label)) for label in labels}
    letters = all(names.values())
    return {label: name if name and (letters or len(label) > 1) else label for label, name in names.items()}


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """The paper's labels in its order, then any others alphabetically."""
    present = set(names)
    return (*(name for name in PAPER_ORDER if name in present), *sorted(present.difference(PAPER_ORDER)))


def is_binary(found: Collection[str], labels: Sequence[str], binary: bool = False) -> bool:
    """Whether a set with the labels `found` is scored as entailment or not, by a model of `labels`.

    It is if `binary` asks for that, or if the set says non-entailment and the model has no such label.
    """
    theirs, ours = usual_names(found).values(), usual_names(labels).values()
    return binary or (NON_ENTAILMENT in theirs and NON_ENTAILMENT not in ours and ENTAILMENT in ours)


def seems_binary(found: Collection[str], labels: Sequence[str]) -> bool:
    """Whether a set has entailment and just one other of a model's three labels, as SciTail does."""
    theirs, ours = set(usual_names(found).values()), set(usual_names(labels).values())
    return len(theirs) == 2 and ENTAILMENT in theirs and theirs < ours


def gold_numbers(
    found: Mapping[str, str], labels: Sequence[str], binary: bool = False, owner: str = "the model"
) -> dict[str, int]:
    """The position in a model's `labels` of each label of a set, however either spells it.

    `found` gives the place where each label first occurs, as `LabelledPairs.first_seen` does. If the set
    `is_binary`, entailment has its position and every other label has `NOT_ENTAILMENT`.
    """
    theirs = usual_names(found)
    positions = {name: labels.index(label) for label, name in usual_names(labels).items()}
    positions |= {label: position for position, label in enumerate(labels)}
    if is_binary(found, labels, binary):
        if ENTAILMENT not in positions:
            raise InputError(
                f"Binary scoring needs the label entailment, but {owner} has {', '.join(labels)}."
            )
        others = dict.fromkeys([*positions, *SPELLINGS.values()], NOT_ENTAILMENT)
        positions = others | {name: p for name, p in positions.items() if p == positions[ENTAILMENT]}
    for label, where in found.items():
        if label not in positions and theirs[label] not in positions:
            two_classes = theirs[label] in PAPER_ORDER and NON_ENTAILMENT in positions
            remedy = (
                "An evaluation set can be scored as two classes, with `binary: true` or --binary."
                if two_classes
                else f"Rename it with `labels` in params.yaml, or as in --labels '{label}={labels[0]}'."
            )
            raise InputError(f"{where}: {owner} has no label {label!r}, only {', '.join(labels)}. {remedy}")
    return {label: positions[label if label in positions else theirs[label]] for label in found}


def refuse_slips(counts: Mapping[str, int], first_seen: Mapping[str, str], meant: Collection[str]) -> None:
    """Refuse a label that looks like a slip for another, as `neutral.` and a rare `nuetral` do.

    The labels that are `meant` were named by the user, and pass.
    """
    known = set(SPELLINGS.values())
    names = usual_names(counts)
    for label in sorted(counts, key=lambda label: (counts[label], -len(label))):
        if label in meant or names[label] in known:
            continue
        for other, count in counts.items():
            rare = counts[label] * RARE <= count or (counts[label] == 1 and names[other] in known)
            if other != label and (_bare(label) == _bare(other) or (rare and _alike(label, other))):
                raise InputError(
                    f"{first_seen[label]}: the label {label!r} looks like a slip for {other!r}, and would be "
                    f"a class of its own. Correct it, or say what it means with `labels` in params.yaml "
                    f"or as in --labels '{label}={other}'. To keep it, rename it to itself."
                )


def _alike(label: str, other: str) -> bool:
    """Whether two labels differ by a typing error, unlike `type a` and `type b`, or `sure` and `unsure`."""
    same_marks = _MARK.findall(label) == _MARK.findall(other)
    close = abs(len(label) - len(other)) <= 1 and difflib.SequenceMatcher(None, label, other).ratio() >= 0.8
    return same_marks and close


def _bare(label: str) -> str:
    return label.strip(" .,;:!?'\"`") or label


def _as_key(label: str) -> str:
    """One spelling for a number: `1` for `1.0` and `1,00`."""
    return f"{float(label.replace(',', '.')) + 0.0:.15g}" if _NUMBER.fullmatch(label) else label


def _plain(name: str) -> str:
    return " ".join(normalise(name).lower().split())
