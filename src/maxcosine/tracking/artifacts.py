"""Attaches the report and the exported model to the run of the best ensemble, once each."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import LoggedModel, LoggedModelOutput, LoggedModelStatus, Metric, Run

from maxcosine import __version__, storage

DIGEST = "maxcosine.digest"
Package = Callable[[Path, Path], None]
"""Writes the exported folder that is its first argument as an MLflow model at its second."""


def attach_report(client: MlflowClient, run: Run, files: list[Path]) -> None:
    digest = storage.digest(files)
    present = {artifact.path for artifact in client.list_artifacts(run.info.run_id)}
    if run.data.tags.get(DIGEST) != digest or not present.issuperset(file.name for file in files):
        client.set_tag(run.info.run_id, DIGEST, "incomplete")
        for file in files:
            client.log_artifact(run.info.run_id, str(file))
        client.set_tag(run.info.run_id, DIGEST, digest)


def attach_model(client: MlflowClient, run: Run, export: Path, package: Package) -> LoggedModel:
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
    ]
    client.log_batch(run.info.run_id, metrics, synchronous=True)
    return client.finalize_logged_model(model.model_id, LoggedModelStatus.READY)


def register(client: MlflowClient, model: LoggedModel, name: str) -> str:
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
