"""A document as GitHub's Markdown."""

import re

from maxcosine.report.document import (
    Block,
    Cell,
    Document,
    Figure,
    Finding,
    Listing,
    Notice,
    Number,
    Table,
    printable,
)


def escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", printable(text))


def render(document: Document) -> str:
    parts = [f"# {escape(document.title)}", *map(_block, document.opening)]
    for section in document.sections:
        parts += [f"## {escape(section.title)}", *map(_block, section.blocks)]
    return "\n\n".join(parts) + "\n"


def _block(block: Block) -> str:
    match block:
        case str():
            return escape(block)
        case Notice(title, points):
            return "\n".join(
                ["> [!WARNING]", f"> **{escape(title)}**", *(f"> - {escape(p)}" for p in points)]
            )
        case Finding(statement, verdict, reason):
            return f"**{escape(statement)}** `{verdict}`<br>{escape(reason)}"
        case Figure(name, title, caption):
            return f"![{escape(title)}](figures/{name}.svg)\n\n**{escape(title)}.** {escape(caption)}"
        case Listing(title, yaml):
            indented = "\n".join(f"    {line}" for line in yaml.splitlines())  # no text can close this block
            return f"<details><summary>{escape(title)}</summary>\n\n{indented}\n\n</details>"
        case Table(name, caption, header, rows):
            rules = ["--:" if numeric else ":--" for numeric in block.numeric]
            lines = [list(map(escape, header)), rules, *(list(map(_cell, row)) for row in rows)]
            grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
            return f"{grid}\n\n{escape(caption)} ([CSV](tables/{name}.csv), [LaTeX](tables/{name}.tex))"


def _cell(cell: Cell) -> str:
    if not isinstance(cell, Number):
        return "–" if cell is None else escape(cell)
    text = escape(str(cell)) + (f"<br><sub>{cell.bounds}</sub>" if cell.interval else "")
    return text.replace(" ", "\N{NO-BREAK SPACE}")
