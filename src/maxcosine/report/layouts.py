"""Lays out blocks of plain text as README.md and as report.html. Each layout escapes all that it shows."""

import base64
import hashlib
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
from markupsafe import Markup, escape

from maxcosine.report import tabular
from maxcosine.report.text import printable

MARKDOWN = r"[\\`*_\[\]<>|&~#$]|^[-+](?= )"
FIGURES = r"[−+]?[\d.,]+ (±|to) [−+]?[\d.,]+"  # these stay on one line


class Block(NamedTuple):
    kind: str
    """A title, a section, a paragraph, or one of the blocks that templates/report.jinja lists."""
    text: str
    arguments: tuple[Any, ...] = ()
    points: tuple[str, ...] = ()
    """The paragraphs after its first."""


def markdown(blocks: Sequence[Block]) -> str:
    layout = environment(lambda line: re.sub(MARKDOWN, r"\\\g<0>", line))
    layout.filters |= {
        "link": lambda path: Markup(quote(path)),
        "glued": lambda cell: (
            Markup(cell.replace(" ", "\N{NO-BREAK SPACE}")) if re.fullmatch(FIGURES, cell) else cell
        ),
    }
    return layout.get_template("layout/readme.md").render(blocks=blocks).rstrip() + "\n"


def webpage(blocks: Sequence[Block]) -> str:
    """A page that needs no other file and no network. It holds its figures, and its tables' CSV and LaTeX."""
    layout = environment(escape)
    layout.filters |= {
        "base64": lambda text: base64.b64encode(text.encode()).decode(),
        "sha256": lambda text: base64.b64encode(hashlib.sha256(text.encode()).digest()).decode(),
        "csv": tabular.csv,
        "latex": tabular.latex,
    }
    return layout.get_template("layout/page.html").render(blocks=blocks)


def environment(escaped: Callable[[str], str]) -> jinja2.Environment:
    """Each value is put on one line and escaped, unless it is `Markup`."""
    made = jinja2.Environment(
        loader=jinja2.PackageLoader("maxcosine.report"),
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else escaped(printable(str(value))),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    made.filters["partition"] = str.partition
    return made
