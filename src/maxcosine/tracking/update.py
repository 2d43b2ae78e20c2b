"""Brings MLflow up to date with an experiment's runs, its report and its exported model."""

import tempfile
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, LoggedModelStatus, Metric, Run

from maxcosine import __version__, storage
from maxcosine.errors import InputError
from maxcosine.paths import Paths
from maxcosine.prediction.folder import read_header
from maxcosine.records import saving
from maxcosine.records.joining import load_records
from maxcosine.records.results import Ensemble, Results
from maxcosine.tracking.artifacts import attach_report
from maxcosine.tracking.database import connect, in_workspace, open_experiment, tracking_uri
from maxcosine.tracking.mlflow_model import package
from maxcosine.tracking.runs import RunLog
from maxcosine.tracking.view import link_report

DIGEST = "maxcosine.digest"


def track(paths: Paths) -> None:
    """Log whatever the store lacks of a project's runs, report and model."""
    if not paths.ensemble.is_dir():
        raise InputError(
            f"{paths.data} has no results yet. Get them with `dvc repro` or `dvc pull`, or name a report's "
            "folder: `maxcosine track reports/NAME`."
        )
    results = Results.load(paths.ensemble)
    with connect(tracking_uri()) as client:
        best = _log(client, paths.name, results, paths.report, results.fingerprint)
        if _is_export_of(results.best, paths.export):
            model = _attach_model(client, best, paths.export)
            address = _register(client, model, paths.name) if in_workspace() else f"models:/{model.model_id}"
            print(f"{address} is {best.info.run_name}.")
        else:
            print(f"{paths.export} holds no model of these results, so none is logged.")


def track_report(folder: Path) -> None:
    """Log a report, such as a sweep's, with its runs, in the experiment that is named like its folder."""
    if not (folder / "runs").is_dir():
        raise InputError(f"{folder} is not a report with its records: it has no folder `runs`.")
    results = load_records([folder])
    with connect(tracking_uri()) as client:
        # A report of an earlier release states a fingerprint of another kind.
        fingerprint = results.fingerprint if saving.format_of(folder / "runs") >= 4 else ""
        _log(client, folder.resolve().name, results, folder, fingerprint)


def _log(client: MlflowClient, name: str, results: Results, report: Path, fingerprint: str) -> Run:
    """Log the runs and their report. Returns the run of the ensemble that is best on dev."""
    results.check_answered()
    log = RunLog(client, open_experiment(client, name, _compared_by(results)))
    best = log.log(results)
    print(f"MLflow has the {len(log.logged)} runs of {name}, {log.added} of them new.")
    attach_report(client, best, report, fingerprint)
    if in_workspace():
        log.mark_best(best)
        link_report(client, best)
    return best


def _compared_by(results: Results) -> list[str]:
    """The keys in which arms differ and, beside any, the model if there are several."""
    return [*["model"] * (len(results.models) > 1), *results.keys] if results.keys else []


def _is_export_of(best: Ensemble, folder: Path) -> bool:
    """The same members, joined the same way, with the same accuracies. Half an export is none."""
    manifest = read_header(folder) or {}
    expected = {
        "model": best.model,
        "hidden": best.runs[0].settings.hidden,
        "members": [run.member.name for run in best.runs],
        "average": best.average,
        "accuracy": {split: best.accuracy(split) for split in best.gold},
    }
    keys = zip(manifest.get("keys", ()), best.runs, strict=False)  # format 1 has none
    return all(manifest.get(field) == value for field, value in expected.items()) and all(
        key in (run.key, *run.earlier_keys) for key, run in keys
    )


def _attach_model(client: MlflowClient, run: Run, export: Path) -> LoggedModel:
    digest = storage.digest(file for file in sorted(export.iterdir()) if file.is_file())
    model = _find_or_create(client, run, f"{digest}-{__version__}")
    if model.status == LoggedModelStatus.READY and client.list_logged_model_artifacts(model.model_id):
        return model
    with tempfile.TemporaryDirectory() as scratch:
        package(export, Path(scratch))
        client.log_model_artifacts(model.model_id, scratch)
    outputs = run.outputs.model_outputs if run.outputs else []
    if model.model_id not in {output.model_id for output in outputs}:
        client.log_outputs(run.info.run_id, [LoggedModelOutput(model.model_id, step=0)])
    metrics = [
        Metric(key, value, run.info.end_time, 0, model_id=model.model_id)
        for key, value in run.data.metrics.items()
        if not key.startswith("epoch/")  # MLflow would add the point to the run's curve
    ]
    client.log_batch(run.info.run_id, metrics, synchronous=True)
    return client.finalize_logged_model(model.model_id, LoggedModelStatus.READY)


def _register(client: MlflowClient, model: LoggedModel, name: str) -> str:
    """Give the model an address that stays the same from one run of the pipeline to the next."""
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name)
    source = f"models:/{model.model_id}"
    versions = client.search_model_versions(f"name = '{name}' AND run_id = '{model.source_run_id}'")
    version = next((version for version in versions if version.source == source), None)
    version = version or client.create_model_version(
        name, source, model.source_run_id, model_id=model.model_id
    )
    client.set_registered_model_alias(name, "best", version.version)
    return f"models:/{name}@best"


def _find_or_create(client: MlflowClient, run: Run, digest: str) -> LoggedModel:
    info = run.info
    for model in client.search_logged_models([info.experiment_id], f"tags.`{DIGEST}` = '{digest}'"):
        if model.source_run_id == info.run_id:
            return model
    return client.create_logged_model(
        info.experiment_id, run.data.params["model"], info.run_id, {DIGEST: digest}, run.data.params
    )
