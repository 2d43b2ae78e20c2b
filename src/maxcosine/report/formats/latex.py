"""A table as a booktabs `tabular`, to `\\input` inside a float of one's own."""

from maxcosine.report.document import Cell, Number, Table, printable

ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after a row's \\ they would be read as its options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\ufffd": "?"}
    | {"±": r"$\pm$", "−": "$-$", "†": r"\dag{}", "‡": r"\ddag{}"}
)


def escape(text: str) -> str:
    return printable(text).translate(ESCAPES)


def render(table: Table) -> str:
    header, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in [table.header, *table.rows])
    alignment = "".join("r" if numeric else "l" for numeric in table.numeric)
    lines = [f"% {escape(table.caption)}", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header]
    return "\n".join([*lines, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])


def _cell(cell: Cell) -> str:
    if isinstance(cell, Number) and cell.interval:
        return rf"{escape(str(cell))} {{\scriptsize ({escape(cell.bounds)})}}"
    return "--" if cell is None else escape(str(cell))
