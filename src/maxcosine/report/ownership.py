"""Whether a report may be written in a folder. A run asks before it starts."""

from collections.abc import Iterable
from pathlib import Path

from maxcosine.errors import InputError
from maxcosine.paths import Paths
from maxcosine.records.saving import maker_of

WRITTEN, FORMAT = "written.json", 1
"""Lists the report's own tables and figures with their checksums, to tell them from a user's files."""
SIGNS = [
    (WRITTEN,),
    ("runs/results.json",),
    ("report.html", "results.csv"),  # the first release kept no records,
    ("plots/learning_curves.csv", "plots/ensemble_size.csv"),  # and Snakemake deletes those two first
]
"""A folder with all the files of one of these has held a report."""
MAIN = "README.md", "results.csv", "metrics.json", "report.html"
MAKERS = {"pipeline": "the pipeline", "sweep": "a sweep", "report": "`maxcosine report`"}


def check_own(paths: Paths, maker: str) -> None:
    """The pipeline replaces only the pipeline's report, and a sweep only a sweep's."""
    check_free(paths.report)
    remedy = "Choose another name, or rename that folder."
    try:
        found = maker_of(paths)
    except InputError as error:
        raise InputError(f"{paths.report} may hold records from elsewhere. {error} {remedy}") from None
    if found not in (None, maker):
        raise InputError(f"{paths.report} was made by {MAKERS[found]}, and is not written over. {remedy}")


def check_free(folder: Path, names: Iterable[str] = MAIN) -> None:
    """Refuse if one of these files is there, and no report wrote it."""
    if any(all((folder / name).exists() for name in sign) for sign in SIGNS):
        return
    for file in filter(Path.exists, map(folder.joinpath, names)):
        raise InputError(f"{file} is not a report's, and would be overwritten. Move it, or use another name.")
