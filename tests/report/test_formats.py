import csv
import html
import io
import re

import pytest
from markdown_it import MarkdownIt

from maxcosine.report import formats
from maxcosine.report.document import (
    P_VALUE,
    SIGNED,
    Document,
    Example,
    Finding,
    Headline,
    Notice,
    Table,
    Terms,
    number,
)

AWKWARD = [
    "<script>alert(1)</script> &amp; </td>",
    "a | b \\| c \\",
    "**bold** _x_ `code` ~~gone~~ [link](http://example.org) ![image](x) #",
    '"quoted", 犬 é',
]


def as_html(document):
    return MarkdownIt().enable(["table", "strikethrough"]).render(formats.markdown(document))


@pytest.mark.parametrize("render", [formats.webpage, as_html])
@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text_in_every_block(render, text):
    def page(text):
        table = Table.of("t", f"c {text}", [{text: text, "n": 1.0}])
        blocks = [text, table, Notice(f"{text}n", text), Finding(f"{text}f", "supported", text, [text])]
        blocks += [Headline({text: "1%"}), Terms({text: text}), Example(f"{text}e", text, [(text, text)])]
        return render(Document(text, [], {text: blocks}))

    def tags(page):
        return [re.match(r"</?\w*", tag)[0] for tag in re.findall("<[^>]*>", page)]

    def shown(page):
        """Without the tables' CSV and LaTeX, which have escapes of their own."""
        return html.unescape(re.sub(r'(?s)<pre>.*?</pre>|base64,[^"]*|class="[^"]*"', "", page))

    plain, awkward = page("PLAIN"), page(text)
    assert tags(awkward) == tags(plain)
    assert shown(awkward) == shown(plain).replace("PLAIN", text)


def test_csv_disarms_formulas_and_keeps_numbers_as_numbers():
    figure = {"x": -1234.5, "x sd": 0.25, "x low": -1300, "x high": 1.0}
    rows = [{"=name": " =1+1", **figure}, {"=name": "@a,\nb", "x": 3e-9}, {"=name": "-", "empty": None}]
    assert list(csv.reader(io.StringIO(formats.csv(Table.of("t", "", rows).frame)))) == [
        ["'=name", "x", "x sd", "x low", "x high"],
        ["'=1+1", "-1234.5", "0.25", "-1300", "1.0"],
        ["'@a, b", "3e-09", "", "", ""],
        ["'-", "", "", "", ""],
    ]


def test_latex_escapes_text_and_sets_signs_as_mathematics():
    rows = [{"#": r"[a]_b & 5% \input{x}", "$": -1, "$ sd": 0.2, "$ low": -2, "$ high": 0}, {"#": "c†"}]
    assert formats.latex(Table.of("t", "two\nlines", rows, {"$": ".1f"})).splitlines() == [
        r"% two lines $\dagger$Trained with one seed.",
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"\# & \$ \\",
        r"\midrule",
        r"{[}a{]}\_b \& 5\% \textbackslash{}input\{x\} & $-$1.0 $\pm$ 0.2 {\scriptsize ($-$2.0 to 0.0)} \\",
        r"c$\dagger$ & -- \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_numbers_show_no_negative_zero_and_no_zero_p():
    assert [number(-0.001, SIGNED), number(1e-9, P_VALUE)] == ["+0.00", "< 0.001"]
