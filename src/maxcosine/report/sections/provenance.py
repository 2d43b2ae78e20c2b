"""Where the results came from: inputs, coverage, software, hardware and params."""

import platform
import subprocess
from dataclasses import asdict
from importlib import metadata
from typing import Any

import yaml

from maxcosine.config.params import Params
from maxcosine.corpus.summary import Split
from maxcosine.evaluation.origins import public
from maxcosine.report.document import Block, Cell, Listing, Number, Section, Table, counted, listed
from maxcosine.report.experiment import Experiment
from maxcosine.report.sections import cells
from maxcosine.vectors.embedding import Coverage

PACKAGES = ("maxcosine", "numpy", "scipy", "matplotlib")
CODE = ("src", "stages", "dvc.yaml")


def provenance(experiment: Experiment) -> Section:
    blocks: list[Block] = [_inputs(experiment), _splits(experiment)]
    if overlaps := experiment.summary.overlaps:
        rows: list[list[Cell]] = [
            [o.second, o.first, Number(o.pairs, 0), Number(o.premises, 0)] for o in overlaps
        ]
        caption = "Overlap: how many pairs of one split are also in another, whole or by their premise."
        blocks.append(cells.table("overlap", caption, ["Pairs of", "Also in", "Whole", "By premise"], rows))
    blocks += [_software(experiment), Listing("The params of this run", _params(experiment.params))]
    return Section("Provenance", blocks)


def _inputs(experiment: Experiment) -> Table:
    uses: dict[tuple[str, str, str], list[str]] = {}
    origins: list[tuple[str, Split | Coverage]] = list(experiment.summary.splits.items())
    origins += [(library, embedding.coverage) for library, embedding in experiment.embeddings.items()]
    for use, file in origins:
        uses.setdefault((public(file.source), "yes" if file.official else "no", file.sha256), []).append(use)
    rows: list[list[Cell]] = [[", ".join(names), *file] for file, names in uses.items()]
    caption = "The input files. An official file has the checksum of the published original."
    return cells.table("inputs", caption, ["Used as", "Source", "Official", "SHA-256"], rows)


def _splits(experiment: Experiment) -> Table:
    rows: list[list[Cell]] = []
    for name, split in experiment.summary.splits.items():
        row: list[Cell] = [f"{name} (cut from train)" if split.held_out else name, Number(split.pairs, 0)]
        row.append(Number(sum(skipped.count for skipped in split.skipped.values()), 0))
        for embedding in experiment.embeddings.values():
            own = embedding.coverage.splits[name]
            row += [Number(100 * own.oov_tokens / own.tokens), Number(100 * own.oov_words / own.words)]
        rows.append(row)
    header = ["Split", "Pairs", "Rows skipped"]
    header += [
        f"{library} OOV {unit} (%)" for library in experiment.embeddings for unit in ("tokens", "words")
    ]
    caption = "An out-of-vocabulary (OOV) word has no pretrained vector, and takes its neighbours' mean."
    return cells.table("splits", caption, header, rows)


def _software(experiment: Experiment) -> str:
    runs = experiment.results.runs
    hardware, torch = sorted({run.hardware for run in runs}), sorted({run.torch_version for run in runs})
    versions = [f"Python {platform.python_version()}", *(f"{p} {metadata.version(p)}" for p in PACKAGES)]
    return (
        f"The pipeline trained {counted(len(runs), 'member')} on {listed(hardware)} with torch "
        f"{listed(torch)}. Their results have the fingerprint {experiment.results.fingerprint}. "
        f"This report was made with {listed(versions)}{_commit()}. To repeat it, put the params below in "
        "params.yaml, point the sources at your copies and run “dvc repro”."
    )


def _commit() -> str:
    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], capture_output=True, check=True).stdout.decode().strip()

    try:
        commit, changed = git("rev-parse", "--short=12", "HEAD"), git("status", "--porcelain", "--", *CODE)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return f", at git commit {commit}" + (" with uncommitted changes to the code" if changed else "")


def _params(params: Params) -> str:
    def cleaned(value: Any) -> Any:
        return (
            {k: cleaned(v) for k, v in value.items()} if isinstance(value, dict) else value and public(value)
        )

    content = asdict(params)
    content |= {section: cleaned(content[section]) for section in ("sources", "evaluation_sets")}
    content["baselines"] = {
        model: {key: value for key, value in content["baselines"][model].items() if value is not None}
        for model in params.grid.baselines
    }
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100)
