"""Whether a report may be written in a folder. It is quick to import, so a run can ask before it starts."""

from collections.abc import Iterable
from pathlib import Path

from maxcosine.errors import InputError

SIGNS = [
    ("written.json",),
    ("runs/results.json",),
    ("report.html", "results.csv"),  # the first release kept no records,
    ("plots/learning_curves.csv", "plots/ensemble_size.csv"),  # and Snakemake deletes those two first
]
"""A folder with all the files of one of these has held a report."""
MAIN = "README.md", "results.csv", "metrics.json", "report.html"


def check_free(folder: Path, names: Iterable[str] = MAIN) -> None:
    """Refuse if one of these files is there, and no report wrote it."""
    if any(all((folder / name).exists() for name in sign) for sign in SIGNS):
        return
    for file in filter(Path.exists, map(folder.joinpath, names)):
        raise InputError(f"{file} is not a report's, and would be overwritten. Move it, or use another name.")
