"""Attaches a report to a run, in the forms that MLflow's artifact viewer can show."""

from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from maxcosine import storage
from maxcosine.report.ownership import FORMAT, WRITTEN

PAGE, RESULTS, PARTS = "report.html", "results.csv", "report"
NO_LINKS = "<style>nav, .files { display: none; }</style>\n"
"""The viewer's sandbox follows no link within a page, and allows no download."""


def attach_report(client: MlflowClient, run: Run, folder: Path, fingerprint: str) -> None:
    """The page, results.csv, and under `PARTS` each table and figure. Those of an earlier report go.

    The page states the `fingerprint` of its results, and is written after the other files.
    """
    whole = (folder / PAGE).is_file() and (folder / RESULTS).is_file()
    if not whole or fingerprint not in (page := (folder / PAGE).read_text(encoding="utf-8")):
        print(f"{folder} holds no report of these results, so none is attached.")
        return
    run_id = run.info.run_id
    if client.list_artifacts(run_id, PARTS):
        get_artifact_repository(run.info.artifact_uri).delete_artifacts(PARTS)
    client.log_text(run_id, page + NO_LINKS, PAGE)
    client.log_artifact(run_id, str(folder / RESULTS))
    for file in _tables_and_figures(folder):
        client.log_artifact(run_id, str(file), f"{PARTS}/{file.parent.name}")


def _tables_and_figures(folder: Path) -> list[Path]:
    """Without a user's own files. A report of an earlier release lists none, and kept none."""
    files = sorted([*folder.glob("tables/*.csv"), *folder.glob("figures/*.svg")])
    if not (folder / WRITTEN).exists():
        return files
    listed = storage.load_json(folder / WRITTEN, FORMAT)["files"]
    return [file for file in files if file.relative_to(folder).as_posix() in listed]
