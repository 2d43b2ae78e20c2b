"""The report's folder: every file in it, and which files of an earlier report may be deleted."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from maxcosine import storage
from maxcosine.errors import InputError
from maxcosine.report import datafiles, layouts, prose, tabular
from maxcosine.report.experiment import Experiment
from maxcosine.report.ownership import FORMAT, WRITTEN, check_free


def render(experiment: Experiment, blocks: Sequence[layouts.Block] = ()) -> dict[str, str | bytes]:
    """Every file of the report but the records, by its path, in the order of writing."""
    blocks, shown = blocks or prose.compose(experiment), dict[str, str | bytes]()
    for kind, caption, arguments, _ in blocks:
        if kind == "figure":
            for stem, drawing in arguments[1].items():
                shown |= {f"figures/{stem}.svg": drawing.svg, f"figures/{stem}.pdf": drawing.pdf}
        elif kind == "captioned":
            [table] = arguments
            shown[f"tables/{table.name}.csv"] = tabular.csv(table.frame)
            shown[f"tables/{table.name}.tex"] = tabular.latex(table, caption)
    written = {name: _checksum(_encoded(content)) for name, content in shown.items()}
    return {
        WRITTEN: json.dumps({"format": FORMAT, "files": written}, indent=1) + "\n",
        **shown,
        **{f"plots/{name}.csv": tabular.csv(frame) for name, frame in datafiles.plots(experiment).items()},
        "results.csv": tabular.csv(datafiles.results_table(experiment)),
        "metrics.json": json.dumps(datafiles.metrics(experiment), indent=1, ensure_ascii=False) + "\n",
        "README.md": layouts.markdown(blocks),
        "report.html": layouts.webpage(blocks),  # last, so that it vouches for the rest
    }


def write(experiment: Experiment, folder: Path, maker: str = "pipeline") -> str:
    """Save the report and its records, once everything has been drawn. Returns the page's opening answer."""
    blocks = prose.compose(experiment, commands=(folder / "commands.sh").is_file())
    files = render(experiment, blocks)
    check_free(folder, files)
    for name in _written_earlier(folder) - files.keys():
        (folder / name).unlink()
    experiment.results.save(folder / "runs", maker)
    for name, content in files.items():
        with storage.atomic(folder / name) as partial:
            partial.write_bytes(_encoded(content))
    return next(block.text for block in blocks if block.kind == "answer")


def _written_earlier(folder: Path) -> set[str]:
    """The tables and figures in `folder` that a report wrote, and that nobody is known to have edited."""
    present = {f"{f.parent.name}/{f.name}": f for d in ("figures", "tables") for f in folder.glob(f"{d}/*.*")}
    try:
        stated = storage.load_json(folder / WRITTEN, FORMAT)["files"]
    except (InputError, KeyError):
        return set()
    return {n for n in stated if n in present and _checksum(present[n].read_bytes()) == stated[n]}


def _encoded(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content


def _checksum(content: bytes) -> str:
    """Whatever git has done to the line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
