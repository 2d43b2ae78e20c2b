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
PLAIN_SPELLINGS = (
    dict.fromkeys(["entailment", "entails", "entail", "entailed"], ENTAILMENT)
    | dict.fromkeys(["contradiction", "contradictory", "contradicts", "contradict"], "contradiction")
    | {"neutral": "neutral"}
    | {
        negation + word: NON_ENTAILMENT
        for negation in ("non", "not", "no")
        for word in ("entailment", "entails", "entail", "entailed")
    }
)
"""The usual name of each spelling. Spaces, hyphens and underscores are left out of the keys."""
SPELLINGS = (
    PLAIN_SPELLINGS
    | dict.fromkeys(["e", "supports", "supported"], ENTAILMENT)
    | dict.fromkeys(["c", "refutes", "refuted"], "contradiction")
    | dict.fromkeys(["n", "notenoughinfo", "notenoughinformation", "nei"], "neutral")
)
"""Also ANLI's letters and FEVER's words, which other tasks use with other meanings."""
SCITAIL = frozenset({"entails", "neutral"})
"""SciTail's labels. Its neutral is any pair that is no entailment."""
MANY_PAIRS = 100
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


def word_renamings(stated: Sequence[str] | None) -> dict[str, str]:
    """The `renamings` that are not of numbers."""
    return {old: new for old, new in renamings(stated).items() if not _NUMBER.fullmatch(old)}


def class_names(own: Mapping[int, str], renamed: Mapping[str, str], file: str) -> dict[int, str]:
    """A file's `own` names for the numbers that are not `renamed`. No number may get another one's name."""
    names = {number: _usual(_plain(name)) for number, name in own.items() if not _NUMBER.fullmatch(name)}
    for number, name in names.items():
        stated = renamed.get(str(number), name)
        if _usual(stated) != name and _usual(stated) in names.values():
            listed = ", ".join(f"{number}={name}" for number, name in own.items())
            raise InputError(
                f"{file} names its own classes ({listed}), so {number} cannot be {stated}. "
                "Leave out --labels, or `labels` in params.yaml."
            )
    return {number: name for number, name in own.items() if str(number) not in renamed}


def label_name(label: str, renamed: Mapping[str, str], where: str) -> str:
    """A label's lower-case name, after any `renamings`. A number must be among them."""
    if _CONTROL.search(_plain(label)) or not _plain(label):
        raise InputError(f"{where}: the label {label[:40]!r} has characters that cannot be shown.")
    key = _as_key(_plain(label))
    if key in renamed or not _NUMBER.fullmatch(label):
        return renamed.get(key, _plain(label))
    if not any(map(_NUMBER.fullmatch, renamed)):
        raise InputError(
            f"{where}: the label {label} is a number, and corpora differ in what their numbers mean. "
            "Look that up for this file, and name them in order from 0, as in --labels NAME,NAME,NAME, "
            "or with `labels` in params.yaml. An evaluation set needs `labels` of its own."
        )
    known = ", ".join(f"{old}={new}" for old, new in renamed.items())
    raise InputError(f"{where}: the label is {label}, but only these have names: {known}.")


def usual_names(labels: Iterable[str]) -> dict[str, str]:
    """The usual name of each label of one file or model: `entailment` for `e` or `entails`, and so on.

    Letters and FEVER's words count only among labels of entailment, so the `n` of `y` and `n` stays as it is.
    """
    keys = {label: _squeezed(label) for label in labels}
    spellings = SPELLINGS if all(key in SPELLINGS for key in keys.values()) else PLAIN_SPELLINGS
    return {label: spellings.get(key, label) for label, key in keys.items()}


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """The paper's labels in its order, then any others alphabetically."""
    present = set(names)
    return (*(name for name in PAPER_ORDER if name in present), *sorted(present.difference(PAPER_ORDER)))


def is_binary(found: Mapping[str, str], labels: Sequence[str], binary: bool | None = None) -> bool:
    """Whether a set with the labels `found` is scored as entailment or not, by a model of `labels`.

    It is if `binary` asks for that, or if the set says non-entailment and the model has no such label.
    A set of neutral alone, or with entailment, can be read both ways, so `binary` must say which, unless it
    is spelt as SciTail is.
    """
    theirs, ours = set(usual_names(found).values()), set(usual_names(labels).values())
    if binary or (NON_ENTAILMENT in theirs - ours and ENTAILMENT in ours):
        return True
    if binary is False or not _only_neutral(theirs) or _only_neutral(ours) or ENTAILMENT not in ours:
        return False
    if "neutral" not in ours or (found.keys() == SCITAIL and "entails" not in labels):
        return True
    raise InputError(
        f"{next(where for label, where in found.items() if _usual(label) == 'neutral')}: the only labels are "
        f"{' and '.join(found)}, so neutral may stand for any pair that is no entailment, as in SciTail. "
        "If it does, give --binary, or `binary: true` for an evaluation set. "
        "If a contradiction is not neutral here, give --no-binary, or `binary: false`."
    )


def like_scitail(counts: Mapping[str, int]) -> bool:
    """Whether a file is spelt as SciTail is, or has too many pairs to lack a contradiction by chance."""
    many = sum(counts.values()) >= MANY_PAIRS
    return counts.keys() == SCITAIL or (many and _only_neutral(usual_names(counts).values()))


def names_contradiction(labels: Iterable[str]) -> bool:
    return "contradiction" in usual_names(labels).values()


def gold_numbers(
    found: Mapping[str, str], labels: Sequence[str], binary: bool = False, owner: str = "the model"
) -> dict[str, int]:
    """The position in a model's `labels` of each label of a set, however either spells it.

    `found` gives the place where each label first occurs, as `LabelledPairs.first_seen` does. If the set is
    `binary`, entailment has its position and every other label has `NOT_ENTAILMENT`.
    """
    theirs = usual_names(found)
    positions = {name: labels.index(label) for label, name in usual_names(labels).items()}
    positions |= {label: position for position, label in enumerate(labels)}
    if binary:
        if ENTAILMENT not in positions:
            raise InputError(
                f"Binary scoring needs the label entailment, but {owner} has {', '.join(labels)}."
            )
        others = dict.fromkeys([*positions, *SPELLINGS.values()], NOT_ENTAILMENT)
        positions = others | {name: p for name, p in positions.items() if p == positions[ENTAILMENT]}
    if lacking := [label for label in found if label not in positions and theirs[label] not in positions]:
        label = min(lacking, key=lambda label: _squeezed(label) in SPELLINGS)  # one that no corpus spells so
        remedy = (
            f"Say what it means with `labels` in params.yaml, or as in --labels '{label}=NAME'."
            if _squeezed(theirs[label]) not in PLAIN_SPELLINGS or ENTAILMENT not in positions
            else "A set that is scored as two classes belongs in evaluation_sets, with `binary: true`. "
            "On the command line, give --binary."
        )
        raise InputError(
            f"{found[label]}: {owner} has no label {label!r}, only {', '.join(labels)}. {remedy}"
        )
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
                    f"or as in --labels '{label}=NAME'. To keep it, rename it to itself."
                )


def _only_neutral(names: Iterable[str]) -> bool:
    """Whether neutral is the one label beside any entailment."""
    return set(names) - {ENTAILMENT} == {"neutral"}


def _alike(label: str, other: str) -> bool:
    """Whether two labels differ by a typing error, unlike `type a` and `type b`, or `sure` and `unsure`."""
    same_marks = _MARK.findall(label) == _MARK.findall(other)
    close = abs(len(label) - len(other)) <= 1 and difflib.SequenceMatcher(None, label, other).ratio() >= 0.8
    return same_marks and close


def _usual(label: str) -> str:
    return SPELLINGS.get(_squeezed(label), label)


def _squeezed(label: str) -> str:
    return re.sub(r"[-_ ]", "", label)


def _bare(label: str) -> str:
    return label.strip(" .,;:!?'\"`") or label


def _as_key(label: str) -> str:
    """One spelling for a number: `1` for `1.0` and `1,00`."""
    return f"{float(label.replace(',', '.')) + 0.0:.15g}" if _NUMBER.fullmatch(label) else label


def _plain(name: str) -> str:
    return " ".join(normalise(name).lower().split())
