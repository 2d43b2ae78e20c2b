"""Fills in the prose of templates/, which gives blocks of plain text. report.jinja says how it is written."""

import math
import platform
import subprocess
from collections.abc import Callable
from functools import partial
from importlib import metadata, resources
from typing import Any

import jinja2
from markupsafe import Markup

from maxcosine.config import catalog
from maxcosine.evaluation import diagnostics, paper, scores
from maxcosine.evaluation.claims import Verdict
from maxcosine.prediction import accuracy
from maxcosine.records import arms, results
from maxcosine.report import examples, figures, layouts, tables, text
from maxcosine.report.experiment import Experiment, title
from maxcosine.report.layouts import Block

KINDS = ("answer", "headline", "notice", "finding", "terms", "example", "figure", "captioned")
PLACE = "\0"  # marks where a block stands among the paragraphs; `printable` lets no value hold it
BREAK = "\N{PARAGRAPH SEPARATOR}"  # stands for a template's blank line, so that an empty value makes none
PACKAGES = ("maxcosine", "numpy", "scipy", "matplotlib")
CODE = ("src", "stages", "dvc.yaml")


def compose(experiment: Experiment, template: str = "report.jinja") -> list[Block]:
    """The whole report, or one template of it."""
    placed: list[Block] = []

    def place(kind: str, *arguments: Any, caller: Callable[[], str] = str) -> Markup:
        first, *others = _paragraphs(caller()) or [""]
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
    environment.filters |= {"listed": text.listed, "counted": text.counted, "number": text.number}
    environment.filters |= {"signed": partial(text.number, form=text.SIGNED), "verdict": Verdict.of}
    environment.filters["shown"] = arms.shown
    environment.filters["by_train"] = partial(
        arms.grouped, by=lambda arm: (arm.pairs["train"].count, arm.pairs["train"].source)
    )
    environment.filters["largest_first"] = partial(sorted, key=lambda each: -abs(each.difference.effect))
    environment.tests |= {"known": math.isfinite, "confirmed": lambda part: Verdict.of(part) == "confirmed"}
    return [block(paragraph) for paragraph in _paragraphs(environment.get_template(template).render())]


def _names(experiment: Experiment) -> dict[str, Any]:
    """All that the templates see, besides the blocks."""
    return {
        "experiment": experiment,
        "results": experiment.results,
        "scores": experiment.scores["test"],
        "tables": tables,
        "figures": figures,
        "paper": paper,
        "catalog": catalog,
        "ALPHA": accuracy.ALPHA,
        "CLIMB": results.CLIMB,
        "title": title,
        "examples": examples,
        "corrected": scores.corrected,
        "best_ensemble": results.best_ensemble,
        "calibration_error": diagnostics.calibration_error,
        "software": [
            f"Python {platform.python_version()}",
            *(f"{p} {metadata.version(p)}" for p in PACKAGES),
        ],
        "git_commit": _commit,
    }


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
