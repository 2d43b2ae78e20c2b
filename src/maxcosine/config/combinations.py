"""The settings of each arm of a sweep, from its `KEY=A,B` arguments."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from maxcosine.config import dialect, editing
from maxcosine.config.params import Grid, Params
from maxcosine.errors import InputError

MOST = 64
LISTS = {f"grid.{key}" for key, default in asdict(Grid()).items() if isinstance(default, tuple)}
"""For these keys, a bare value stands for the list of that one value."""


@dataclass(frozen=True)
class Combination:
    values: dict[str, Any]
    """Of the keys that were given more than one."""
    params: Params

    def __str__(self) -> str:
        return " ".join(f"{key}={dialect.written(value)}" for key, value in self.values.items())


def combinations(content: dict[str, Any], settings: Sequence[str]) -> list[Combination]:
    """`content` with each combination of the values, checked. The first has every key's first value."""
    choices: dict[str, list[Any]] = {}
    for key, text in map(editing.split, settings):
        if key == "name":
            raise InputError("name cannot be swept. Give the sweep's own as --name.")
        if any(f"{key}.".startswith(f"{other}.") or other.startswith(f"{key}.") for other in choices):
            raise InputError(f"{key} is given twice. Give all its values at once, as KEY=A,B.")
        choices[key] = _values(key, text)
    count = math.prod(map(len, choices.values()))
    if count == 1:
        for key in (key for key, [value] in choices.items() if isinstance(value, list)):
            raise InputError(f"The brackets make one value of {key}. Leave them out, as in {key}=A,B.")
        raise InputError("A sweep needs a key with two values or more, as in train.hidden=32,64.")
    if count > MOST:
        raise InputError(f"That makes {count:,} combinations, and a sweep takes at most {MOST}.")
    found: list[Combination] = []
    for values in itertools.product(*choices.values()):
        chosen = dict(zip(choices, values, strict=True))
        listed = {k: [v] if k in LISTS and not isinstance(v, list) else v for k, v in chosen.items()}
        params = Params.parse(editing.assigned(content, listed))
        new = Combination({key: value for key, value in chosen.items() if len(choices[key]) > 1}, params)
        if same := next((each for each in found if each.params == params), None):
            raise InputError(f"{same} and {new} are the same settings. Give each value once.")
        found.append(new)
    return found


def _values(key: str, text: str) -> list[Any]:
    """A comma ends a value, unless it lies within that value's brackets or quotes."""
    values, pending, pieces = [], [], text.split(",")
    for number, piece in enumerate(pieces, 1):
        pending.append(piece)
        if not (value := ",".join(pending).strip()):
            raise InputError(f"{key}={text} has an empty value. Write null for none.")
        try:
            values.append(editing.parsed(key, value))
            pending = []
        except InputError:
            if number == len(pieces):
                raise
    return values
