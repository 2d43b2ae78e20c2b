import csv
import html
import io
import re

import pytest
from markdown_it import MarkdownIt

from maxcosine.report import layouts, tabular
from maxcosine.report.layouts import Block
from maxcosine.report.tabular import Table
from maxcosine.report.text import P_VALUE, SIGNED, number

AWKWARD = [
    "<script>alert(1)</script> &amp; </td>",
    "a | b \\| c \\",
    "**bold** _x_ `code` ~~gone~~ [link](http://example.org) ![image](x) #",
    '"quoted", 犬 é',
    "- {{ 7 * 7 }} {% raw %}",
]


def as_html(blocks):
    return MarkdownIt().enable(["table", "strikethrough"]).render(layouts.markdown(blocks))


@pytest.mark.parametrize("render", [layouts.webpage, as_html])
@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text_in_every_block(render, text):
    def page(text):
        arguments = {
            **dict.fromkeys(["title", "section", "paragraph", "answer"], ()),
            "captioned": (Table("t", [{text: text, "n": 1.0, "n note": text, "m": "m", "m meaning": text}]),),
            "notice": (text,),
            "example": (text, [(text, text)]),
        }
        blocks = [Block(kind, text, own, (text,)) for kind, own in arguments.items()]
        return render([*blocks, Block("terms", f"{text}: {text}")])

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
    assert list(csv.reader(io.StringIO(tabular.csv(Table("t", rows).frame)))) == [
        ["'=name", "x", "x sd", "x low", "x high"],
        ["'=1+1", "-1234.5", "0.25", "-1300", "1.0"],
        ["'@a, b", "3e-09", "", "", ""],
        ["'-", "", "", "", ""],
    ]


def test_latex_escapes_text_and_sets_signs_as_mathematics():
    rows = [{"#": r"[a]_b & 5% \input{x}", "$": -1, "$ sd": 0.2, "$ low": -2, "$ high": 0}, {"#": "c†"}]
    lines = tabular.latex(Table("t", rows, {"$": ".1f"}), "a “note”\nof 5%").splitlines()
    assert lines[2:] == [
        r"\toprule",
        r"\# & \$ \\[2pt]",
        r"\midrule",
        r"{[}a{]}\_b \& 5\% \textbackslash{}input\{x\} & "
        r"\begin{tabular}[t]{@{}r@{}}$-$1.0 $\pm$ 0.2\\[-2pt]\scriptsize $-$2.0 to 0.0\end{tabular} \\[2pt]",
        r"c$\dagger$ & -- \\[2pt]",
        r"\bottomrule",
        r"\end{tabular}}",
        r"\smallskip\footnotesize a ``note'' of 5\%",
        r"\end{minipage}",
    ]


def test_a_long_latex_table_gives_names_without_their_meanings():
    row = {"To": "esim", "To meaning": "a later model"}
    short, long = Table("t", [row] * 6), Table("t", [row] * 7)
    assert tabular.latex(short, "").count("a later model") == 6
    assert (tabular.latex(long, "").count("esim"), tabular.latex(long, "").count("later")) == (7, 0)
    assert long.cells[0] == [("a later model", "esim")]


def test_numbers_show_no_negative_zero_and_no_zero_p():
    assert [number(-0.001, SIGNED), number(1e-9, P_VALUE)] == ["+0.00", "< 0.001"]
