"""Attaches a report to a run, in the forms that MLflow's artifact viewer can show."""

from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from maxcosine import storage
from maxcosine.report.writing import FORMAT, WRITTEN

DIGEST = "maxcosine.digest"
PAGE, RESULTS, PARTS = "report.html", "results.csv", "report"
NO_LINKS = "<style>nav, .files { display: none; }</style>\n"
"""The viewer's sandbox follows no link within a page, and allows no download."""


def attach_report(client: MlflowClient, run: Run, folder: Path) -> None:
    """The page, results.csv, and under `PARTS` each table and figure. Those of an earlier report go."""
    run_id, parts = run.info.run_id, _tables_and_figures(folder)
    digest = storage.digest([folder / PAGE, folder / RESULTS, *parts])
    present = {artifact.path for artifact in client.list_artifacts(run_id)}
    if (
        run.data.tags.get(DIGEST) == digest
        and present >= {PAGE, RESULTS}
        and bool(parts) <= (PARTS in present)
    ):
        return
    client.set_tag(run_id, DIGEST, "incomplete")
    if PARTS in present:
        get_artifact_repository(run.info.artifact_uri).delete_artifacts(PARTS)
    client.log_text(run_id, (folder / PAGE).read_text(encoding="utf-8") + NO_LINKS, PAGE)
    client.log_artifact(run_id, str(folder / RESULTS))
    for file in parts:
        client.log_artifact(run_id, str(file), f"{PARTS}/{file.parent.name}")
    client.set_tag(run_id, DIGEST, digest)


def _tables_and_figures(folder: Path) -> list[Path]:
    """Without a user's own files. A report of an earlier release lists none, and kept none."""
    files = sorted([*folder.glob("tables/*.csv"), *folder.glob("figures/*.svg")])
    if not (folder / WRITTEN).exists():
        return files
    listed = storage.load_json(folder / WRITTEN, FORMAT)["files"]
    return [file for file in files if file.relative_to(folder).as_posix() in listed]
