"""Writes a table as CSV and LaTeX, and a document as Markdown and as one HTML page."""

import base64
import hashlib
import re
from urllib.parse import quote

import jinja2
import pandas as pd

from maxcosine.report.document import (
    Block,
    Document,
    Example,
    Figure,
    Finding,
    Headline,
    Notice,
    Table,
    Terms,
    printable,
)

LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after a row's \\ they would be read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\ufffd": "?"}
    | {"±": r"$\pm$", "−": "$-$", "†": r"$\dagger$", "‡": r"$\ddagger$", "§": r"$\S$"}
)


def csv(frame: pd.DataFrame) -> str:
    return (
        frame.astype(object).map(_csv_cell).rename(columns=_csv_cell).to_csv(index=False, lineterminator="\n")
    )


def _csv_cell(value: object) -> str:
    if isinstance(value, str):  # a leading apostrophe keeps a spreadsheet from running the cell as a formula
        text = printable(value)
        return f"'{text}" if text.startswith(tuple("=+-@＝＋－＠")) else text
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return str(round(value, 4) if abs(value) >= 0.01 else float(f"{value:.3g}"))
    return str(value)


def latex(table: Table) -> str:
    """A booktabs `tabular`, to `\\input` inside a float of one's own."""

    def cell(text: str, interval: str = "") -> str:
        escaped = printable(text).translate(LATEX_ESCAPES) or "--"
        return rf"{escaped} {{\scriptsize ({cell(interval)})}}" if interval else escaped

    cells = [[cell(title) for title in table.header], *([cell(*each) for each in row] for row in table.cells)]
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    alignment = "".join("r" if numeric else "l" for numeric in table.header.values())
    lines = [f"% {cell(table.caption)}", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header]
    return "\n".join([*lines, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])


def markdown(document: Document) -> str:
    parts = [f"# {_escape(document.title)}", *map(_markdown, document.opening)]
    for title, blocks in document.sections.items():
        parts += [f"## {_escape(title)}", *map(_markdown, blocks)]
    return "\n\n".join(parts) + "\n"


def _escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", printable(text))


def _markdown(block: Block) -> str:
    match block:
        case str():
            return _escape(block)
        case Headline(accuracies):
            titles, values = map(_escape, accuracies), (f"**{value}**" for value in accuracies.values())
            return _grid([list(titles), [":-:"] * len(accuracies), list(values)])
        case Notice(title, text):
            return f"> [!WARNING]\n> **{_escape(title)}** {_escape(text)}"
        case Finding(statement, verdict, reason, points):
            line = f"`{verdict}` **{_escape(statement)}** {_escape(reason)}".rstrip()
            return "\n".join([line, *(f"- {_escape(point)}" for point in points)])
        case Terms(meanings):
            return "\n".join(f"- **{_escape(term)}:** {_escape(text)}" for term, text in meanings.items())
        case Example(outcome, premise, hypothesis):
            words = (
                _escape(word) + (f" <sub>→ {_escape(to)}</sub>" if to else "") for word, to in hypothesis
            )
            return f"**{_escape(outcome)}**<br>Premise: {_escape(premise)}<br>Hypothesis: {' '.join(words)}"
        case Figure(title, caption, panels):
            images = " ".join(f"![{_escape(title)}](figures/{quote(name)}.svg)" for name in panels)
            return f"{images}\n\n**{_escape(title)}.** {_escape(caption)}"
        case Table(name, caption):
            rules = ["--:" if numeric else ":--" for numeric in block.header.values()]
            rows = [[_markdown_cell(*cell) for cell in row] for row in block.cells]
            links = f"[CSV](tables/{quote(name)}.csv), [LaTeX](tables/{quote(name)}.tex)"
            return (
                f"{_grid([list(map(_escape, block.header)), rules, *rows])}\n\n{_escape(caption)} ({links})"
            )


def _markdown_cell(text: str, interval: str) -> str:
    if not interval:
        return _escape(text) or "–"
    return f"{_escape(text)}<br><sub>{interval}</sub>".replace(" ", "\N{NO-BREAK SPACE}")


def _grid(lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def webpage(document: Document) -> str:
    """A page that needs no other file and no network. It holds its figures, and its tables' CSV and LaTeX."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("maxcosine.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "base64": lambda text: base64.b64encode(text.encode()).decode(),
        "sha256": lambda text: base64.b64encode(hashlib.sha256(text.encode()).digest()).decode(),
        "csv": csv,
        "latex": latex,
    }
    return environment.get_template("report.html").render(document=document)
