"""Fills in the prose of templates/, which gives blocks of plain text. report.jinja says how it is written."""

import platform
import subprocess
from collections.abc import Callable
from functools import partial
from importlib import metadata, resources
from typing import Any

import jinja2
from markupsafe import Markup

from maxcosine.config import catalog, meanings
from maxcosine.evaluation import claims, diagnostics, paper
from maxcosine.records import arms
from maxcosine.report import examples, figures, layouts, tables, text
from maxcosine.report.experiment import Experiment, departures, name, sides, title
from maxcosine.report.layouts import Block

KINDS = ("answer", "notice", "terms", "example", "figure", "captioned")
PLACE = "\0"  # marks where a block stands among the paragraphs; `printable` lets no value hold it
BREAK = "\N{PARAGRAPH SEPARATOR}"  # stands for a template's blank line, so that an empty value makes none
PACKAGES = ("maxcosine", "numpy", "scipy", "matplotlib")
CODE = ("src", "stages", "dvc.yaml")


def compose(experiment: Experiment, template: str = "report.jinja", commands: bool = False) -> list[Block]:
    """The whole report, or one template of it. `commands` says whether a commands.sh lies beside it."""
    placed: list[Block] = []

    def place(kind: str, *arguments: Any, caller: Callable[[], str] = str) -> Markup:
        first, *others = _paragraphs(caller()) or [""]
        if (kind == "figure" and not arguments[1]) or (kind == "notice" and not first):
            return Markup()
        placed.append(Block(kind, first, arguments, tuple(others)))
        return Markup(f"{BREAK}{PLACE}{len(placed) - 1}{BREAK}")

    def block(paragraph: str) -> Block:
        if paragraph.startswith(PLACE):
            return placed[int(paragraph[1:])]
        mark, _, heading = paragraph.partition(" ")
        kind = {"#": "title", "##": "section"}.get(mark)
        return Block(kind, heading) if kind else Block("paragraph", paragraph)

    environment = layouts.environment(str)
    environment.loader = jinja2.FunctionLoader(lambda name: (_source(name), name, None))
    environment.globals |= _names(experiment) | {kind: partial(place, kind) for kind in KINDS}
    environment.filters |= {
        "listed": text.listed,
        "counted": text.counted,
        "number": text.number,
        "name": name,
    }
    by_train = partial(arms.grouped, by=lambda arm: (arm.pairs["train"].count, arm.pairs["train"].source))
    environment.globals |= {"by_train": by_train, "commands": commands}
    return [block(paragraph) for paragraph in _paragraphs(environment.get_template(template).render())]


def _names(experiment: Experiment) -> dict[str, Any]:
    """All that the templates see, besides the blocks."""
    modules = catalog, claims, diagnostics, examples, figures, meanings, paper, tables
    found: dict[str, Any] = {
        each.__name__.rpartition(".")[2]: each for each in (*modules, departures, sides, title)
    }
    found |= {"experiment": experiment, "results": experiment.results, "scores": experiment.scores["test"]}
    software = [f"Python {platform.python_version()}", *(f"{p} {metadata.version(p)}" for p in PACKAGES)]
    return found | {"software": software, "git_commit": _commit}


def _source(template: str) -> str:
    lines = (resources.files("maxcosine.report") / "templates" / template).read_text("utf-8").splitlines()
    return "".join(f"{line or BREAK}\n" for line in lines)


def _paragraphs(prose: str) -> list[str]:
    return [" ".join(words) for part in prose.split(BREAK) if (words := part.split())]


def _commit() -> tuple[str, bool]:
    """The git commit, if there is one, and whether the code has changed since."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], capture_output=True, check=True).stdout.decode().strip()

    try:
        return git("rev-parse", "--short=12", "HEAD"), bool(git("status", "--porcelain", "--", *CODE))
    except (OSError, subprocess.CalledProcessError):
        return "", False
