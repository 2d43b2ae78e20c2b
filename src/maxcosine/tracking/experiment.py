"""The MLflow experiment of one `name`, and the view of it that shows the results."""

import json

from mlflow import MlflowClient
from mlflow.entities import LifecycleStage

from maxcosine.tracking.store import artifact_location

VIEW = "results"
COLUMNS = {
    "0": 75,  # the check boxes
    "attributes.`Run Name`": 380,
    "metrics.`dev_accuracy`": 130,
    "metrics.`test_accuracy`": 130,
    "tags.`best`": 90,
    "attributes.`Models`": 160,
}
"""The first columns of the view, in order, with their widths."""
DESCRIPTION = "Members sit under their ensemble. The run tagged `best` holds the report and the model."


def open_experiment(client: MlflowClient, name: str) -> str:
    """Its id. A deleted experiment keeps its name taken, so it is restored."""
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        return client.create_experiment(name, artifact_location(client.tracking_uri, name), _tags())
    if experiment.lifecycle_stage == LifecycleStage.DELETED:
        client.restore_experiment(experiment.experiment_id)
        print(f"The MLflow experiment {name} had been deleted, and is restored.")
    return experiment.experiment_id


def results_page(server: str, experiment: str) -> str:
    query = f"workflowType=machine_learning&viewStateShareKey={VIEW}"
    return f"{server.rstrip('/')}/#/experiments/{experiment}/runs?{query}"


def _tags() -> dict[str, str]:
    """Without these, MLflow opens on its pages for language-model traces, and lists runs without a metric."""
    state = {
        "selectedColumns": list(COLUMNS)[2:],
        "columnOrder": list(COLUMNS),
        "columnWidths": COLUMNS,
        "runsHiddenMode": "SHOW_ALL",
    }
    view = {"name": "Results", "createdAt": 0, "state": json.dumps(state)}
    return {
        "mlflow.experimentKind": "custom_model_development",
        "mlflow.note.content": DESCRIPTION,
        f"mlflow.sharedViewState.{VIEW}": json.dumps(view),
    }
