"""Output for a person. Text from a file or a model is shown, never obeyed by the terminal."""

import sys
from collections.abc import Sequence


def printable(text: str) -> str:
    """`text` on one line, with escapes such as `\\x1b` for control codes and what cannot be encoded."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def note(text: str) -> None:
    """One line on standard error, so that it stays out of the command's output."""
    print(printable(text), file=sys.stderr)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> None:
    """Print aligned columns: the first `text_columns` flush left, and the figures after them flush right."""
    from rich.console import Console
    from rich.table import Table

    table = Table(box=None, pad_edge=False)
    for position, title in enumerate(header):
        table.add_column(title, justify="left" if position < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    Console(markup=False, emoji=False, highlight=False).print(table)
