"""The outline of the report, and the folder that it becomes."""

import shutil
from pathlib import Path

from maxcosine import storage
from maxcosine.report import records
from maxcosine.report.document import Document, Figure, Table
from maxcosine.report.experiment import Experiment
from maxcosine.report.formats import latex, markdown, spreadsheet, webpage
from maxcosine.report.sections.evaluation_sets import evaluation_sets
from maxcosine.report.sections.examples import examples
from maxcosine.report.sections.mistakes import mistakes
from maxcosine.report.sections.models import models
from maxcosine.report.sections.opening import opening
from maxcosine.report.sections.provenance import provenance
from maxcosine.report.sections.reproduction import table_2, table_3
from maxcosine.report.sections.verdicts import verdicts


def compose(experiment: Experiment) -> Document:
    sections = [
        verdicts(experiment),
        table_2(experiment),
        table_3(experiment),
        models(experiment),
        *evaluation_sets(experiment),
        mistakes(experiment),
        examples(experiment),
        provenance(experiment),
    ]
    return Document(f"MaxCosine-LSTM: {experiment.params.name}", opening(experiment), sections)


def render(experiment: Experiment) -> dict[str, str]:
    """The text of every file of the report, by its path within the folder."""
    document = compose(experiment)
    files = {f"plots/{name}.csv": text for name, text in records.plots(experiment).items()}
    for block in document.blocks:
        if isinstance(block, Figure):
            files[f"figures/{block.name}.svg"] = block.svg
        elif isinstance(block, Table):
            files[f"tables/{block.name}.csv"] = spreadsheet.render(block)
            files[f"tables/{block.name}.tex"] = latex.render(block)
    return files | {
        "results.csv": records.results(experiment),
        "metrics.json": records.metrics(experiment),
        "README.md": markdown.render(document),
        "report.html": webpage.render(document),  # last, so that it vouches for the rest
    }


def save(files: dict[str, str], folder: Path) -> None:
    for subfolder in "figures", "tables":  # an earlier, larger grid may have left more in them
        shutil.rmtree(folder / subfolder, ignore_errors=True)
    for name, text in files.items():
        with storage.atomic(folder / name) as partial:
            partial.write_bytes(text.encode())
