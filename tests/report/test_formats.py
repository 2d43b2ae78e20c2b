import csv
import html
import io
import re

import pytest
from markdown_it import MarkdownIt

from maxcosine.report.document import Document, Finding, Listing, Notice, Number, Section, Table
from maxcosine.report.formats import latex, markdown, spreadsheet, webpage

AWKWARD = [
    "<script>alert(1)</script> &amp; </td>",
    "a | b \\| c \\",
    "**bold** _x_ `code` ~~gone~~ [link](http://example.org) ![image](x) #",
    '"quoted", 犬 é',
]


def as_html(document):
    return MarkdownIt().enable(["table", "strikethrough"]).render(markdown.render(document))


@pytest.mark.parametrize("render", [webpage.render, as_html])
@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text_in_every_block(render, text):
    def page(text):
        table = Table("t", f"c {text}", [text, "n"], [[text, Number(1)]])
        blocks = [text, table, Notice(f"{text}n", [text]), Finding(f"{text}f", "supported", text)]
        return render(Document(text, [Listing("params", f"```\n{text}\n")], [Section(text, blocks)]))

    plain, awkward = page("PLAIN"), page(text)
    assert re.findall("<[^>]*>", awkward) == re.findall("<[^>]*>", plain)
    assert html.unescape(awkward) == html.unescape(plain).replace("PLAIN", text)


def test_a_listing_keeps_its_lines_on_the_page():
    assert "<pre>a:\n  b: 1\n</pre>" in webpage.render(Document("t", [Listing("params", "a:\n  b: 1\n")], []))


def test_csv_disarms_formulas_and_keeps_numbers_as_numbers():
    figure = Number(-1234.5, deviation=0.25, interval=(-1300, 1.0))
    table = Table("t", "", ["=name", "x"], [[" =1+1", figure], ["@a,\nb", Number(3e-9)], ["-", None]])
    assert list(csv.reader(io.StringIO(spreadsheet.render(table)))) == [
        ["'=name", "x", "x sd", "x low", "x high"],
        ["'=1+1", "-1234.5", "0.25", "-1300", "1.0"],
        ["'@a, b", "3e-09", "", "", ""],
        ["'-", "", "", "", ""],
    ]


def test_latex_escapes_text_and_sets_signs_as_mathematics():
    rows = [[r"[a]_b & 5% \input{x}", Number(-1, 1, deviation=0.2, interval=(-2, 0))], ["c†", None]]
    assert latex.render(Table("t", "two\nlines", ["#", "$"], rows)).splitlines() == [
        "% two lines",
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"\# & \$ \\",
        r"\midrule",
        r"{[}a{]}\_b \& 5\% \textbackslash{}input\{x\} & $-$1.0 $\pm$ 0.2 {\scriptsize ($-$2.0 to 0.0)} \\",
        r"c\dag{} & -- \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_numbers_show_no_negative_zero_and_no_zero_p():
    assert [str(Number(-0.001, signed=True)), str(Number(1e-9, 3, floor=0.001))] == ["+0.00", "< 0.001"]
