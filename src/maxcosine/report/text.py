"""How names, lists and numbers are written in the report."""

import re
from collections.abc import Iterable

UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
SIGNED, P_VALUE = "+z.2f", "p"


def printable(text: str) -> str:
    """One line, without the control characters that break XML or reorder the text around them."""
    return UNPRINTABLE.sub("\ufffd", " ".join(text.split()))


def listed(items: Iterable[object]) -> str:
    """As in "a, b and c". A template gives its items as lines."""
    *others, last = map(printable, items.strip().splitlines() if isinstance(items, str) else map(str, items))
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float | str, form: str = "") -> str:
    """`form` is a format specification, or `P_VALUE`. By default a float has two decimals. Text stays."""
    if isinstance(value, str):
        return value
    if form == P_VALUE:
        return "< 0.001" if value < 0.001 else f"{value:.3f}"
    return format(value, form or ("," if isinstance(value, int) else "z,.2f")).replace("-", "−")
