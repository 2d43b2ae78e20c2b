"""Where the results came from: input files, coverage, settings, software and hardware."""

import platform
import subprocess
from dataclasses import asdict
from importlib import metadata

import pandas as pd

from maxcosine.evaluation.origins import Library, Pairs, public
from maxcosine.report.document import Block, Row, Table, counted, listed
from maxcosine.report.experiment import Experiment

PACKAGES = ("maxcosine", "numpy", "scipy", "matplotlib")
CODE = ("src", "stages", "dvc.yaml")


def provenance(experiment: Experiment) -> list[Block]:
    blocks: list[Block] = [_inputs(experiment), _splits(experiment)]
    overlaps = [
        {"Pairs of": name, "Also in": earlier, "Whole": whole, "By premise": premises}
        for name, pairs in experiment.results.pairs.items()
        for earlier, (whole, premises) in pairs.overlaps.items()
    ]
    if overlaps:
        caption = "Overlap: how many pairs of one split are also in another, whole or by their premise."
        blocks.append(Table.of("overlap", caption, overlaps))
    return [*blocks, _settings(experiment), _software(experiment)]


def _inputs(experiment: Experiment) -> Table:
    files: list[tuple[str, Pairs | Library]] = [*experiment.results.pairs.items(), *experiment.libraries]
    rows: dict[tuple[str, str], Row] = {}
    for use, file in files:
        earlier = rows.get((file.source, file.sha256))
        rows[file.source, file.sha256] = {
            "Used as": f"{earlier['Used as']}, {use}" if earlier else use,
            "Source": file.source,
            "Official": "yes" if file.official else "no",
            "Mean length": file.mean_length if isinstance(file, Library) else None,
            "SHA-256": file.sha256,
        }
    caption = "The input files. An official file has the checksum of the published original."
    for name, library in experiment.libraries:
        caption += f" Every {name} vector from {library.source} has unit length." * library.unit_length
    return Table.of("inputs", caption, list(rows.values()))


def _splits(experiment: Experiment) -> Table:
    rows, names = [], [name for name, _ in experiment.libraries]
    for split, pairs in experiment.results.pairs.items():
        note = " (cut from train)" * pairs.held_out + f" (sampled from {pairs.available:,})" * (
            pairs.count < pairs.available
        )
        rows.append({"Split": split + note, "Pairs": pairs.count, "Rows skipped": pairs.skipped})
        for name, library in experiment.libraries:
            which = name if names.count(name) == 1 else library.source
            rows[-1] |= {
                f"{which} OOV {unit} (%)": share
                for unit, share in zip(("tokens", "words"), library.oov[split], strict=True)
            }
    caption = "An out-of-vocabulary (OOV) word has no pretrained vector, and takes its neighbours' mean."
    return Table.of("splits", caption, rows)


def _settings(experiment: Experiment) -> Table:
    results = experiment.results
    members = pd.DataFrame(
        [
            {"model": run.model, "dropout": run.member.dropout, "seed": run.member.seed}
            | {f"train.{key}": value for key, value in asdict(run.settings).items()}
            | {"train.start_from": run.settings.start_from and public(run.settings.start_from)}
            | results.inputs[run.model].settings
            | {"ensemble.average": results.average}
            for run in results.runs
        ],
        dtype=object,
    )
    rows = []
    for setting in members.columns.drop("model"):
        known = members.dropna(subset=[setting]).groupby("model", sort=False)[setting]
        values = known.agg(lambda own: ", ".join(map(str, sorted(set(own)))))
        for value, models in values.groupby(values, sort=False).groups.items():
            whose = "all" if len(models) == len(results.models) else ", ".join(models)
            rows.append({"Setting": setting, "Value": value, "Models": whose})
    return Table.of("settings", "The settings in the members' records, by their names in params.yaml.", rows)


def _software(experiment: Experiment) -> str:
    runs = experiment.results.runs
    hardware, torch = sorted({run.hardware for run in runs}), sorted({run.torch_version for run in runs})
    versions = [f"Python {platform.python_version()}", *(f"{p} {metadata.version(p)}" for p in PACKAGES)]
    return (
        f"The folder runs, beside this report, has the records of {counted(len(runs), 'member')}, trained "
        f"on {listed(hardware)} with torch {listed(torch)}. They have the fingerprint "
        f"{experiment.results.fingerprint}, and “maxcosine report” draws this report again from them. It "
        f"was made with {listed(versions)}{_commit()}."
    )


def _commit() -> str:
    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], capture_output=True, check=True).stdout.decode().strip()

    try:
        commit, changed = git("rev-parse", "--short=12", "HEAD"), git("status", "--porcelain", "--", *CODE)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return f", at git commit {commit}" + (" with uncommitted changes to the code" if changed else "")
