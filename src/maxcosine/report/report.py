"""The outline of the report, and the folder that it becomes."""

import json
import shutil
from pathlib import Path

from maxcosine import storage
from maxcosine.report import formats, models, reproduction
from maxcosine.report.document import Document, Figure, Table
from maxcosine.report.experiment import Experiment
from maxcosine.report.opening import opening
from maxcosine.report.provenance import provenance


def compose(experiment: Experiment) -> Document:
    snli, others = (
        experiment.on_snli,
        [split for split in experiment.results.splits if split not in ("dev", "test")],
    )
    paper = {
        "The paper's claims": reproduction.claims(experiment),
        "Table 2: baselines": reproduction.table_2(experiment),
        "Table 3: the three options" if snli else "The paper's three options": reproduction.table_3(
            experiment
        ),
    }
    ours = {
        "All models": models.all_models(experiment),
        **{f"On {split}": models.evaluation_set(experiment, split) for split in others},
        "Mistakes": models.mistakes(experiment),
    }
    sections = (paper | ours if snli else ours | paper) | {"Provenance": provenance(experiment)}
    title = f"MaxCosine-LSTM: {experiment.name}"
    return Document(title, opening(experiment), {name: blocks for name, blocks in sections.items() if blocks})


def render(experiment: Experiment) -> dict[str, str]:
    """The text of every file of the report but the records, by its path within the folder."""
    document = compose(experiment)
    files = {f"plots/{name}.csv": formats.csv(frame) for name, frame in experiment.plots().items()}
    for block in document.blocks:
        if isinstance(block, Figure):
            files |= {f"figures/{name}.svg": svg for name, svg in block.panels.items()}
        elif isinstance(block, Table):
            files[f"tables/{block.name}.csv"] = formats.csv(block.frame)
            files[f"tables/{block.name}.tex"] = formats.latex(block)
    return files | {
        "results.csv": formats.csv(experiment.results_table()),
        "metrics.json": json.dumps(experiment.metrics(), indent=1, ensure_ascii=False) + "\n",
        "README.md": formats.markdown(document),
        "report.html": formats.webpage(document),  # last, so that it vouches for the rest
    }


def write(experiment: Experiment, folder: Path) -> None:
    """Save the report and its records. The folder is not touched until everything has been drawn."""
    files = render(experiment)
    experiment.results.save(folder / "runs")
    for subfolder in "figures", "tables":  # an earlier, larger grid may have left more in them
        shutil.rmtree(folder / subfolder, ignore_errors=True)
    for name, text in files.items():
        with storage.atomic(folder / name) as partial:
            partial.write_bytes(text.encode())
