"""How MLflow's interface first shows an experiment: its description, and the list's order and columns."""

import json
import re
from collections.abc import Sequence
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Run

from maxcosine.tracking.artifacts import PAGE

VIEW = "results"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
TRAINING_PAGES = "workflowType=machine_learning"
NOTE = "mlflow.note.content"
DESCRIPTION = (
    "Press **Override saved view** to keep the accuracy columns. For every seed, search for "
    "`tags.kind != 'ensemble'`. The run tagged `best` holds the report."
)


def experiment_tags(keys: Sequence[str]) -> dict[str, str]:
    """`keys` are the params to compare by. Each gets a column, and an axis in the parallel coordinates."""
    widths = {
        "0": 75,  # the check boxes
        "attributes.`Run Name`": 420,
        "tags.`best`": 90,
        "metrics.`dev_accuracy`": 150,
        "metrics.`test_accuracy`": 130,
        **{f"params.`{key}`": 45 + 8 * len(key) for key in keys},
        "attributes.`Models`": 160,
    }
    state = {
        "searchFilter": "tags.kind != 'member'",
        "orderByKey": "metrics.`dev_accuracy`",
        "orderByAsc": False,
        "selectedColumns": list(widths)[2:],
        "columnOrder": list(widths),
        "columnWidths": widths,
        "runsHiddenMode": "SHOW_ALL",
        **(_parallel_coordinates(keys) if keys else {}),
    }
    return {
        "mlflow.experimentKind": "custom_model_development",  # or MLflow opens on its pages for traces
        VIEW_TAG: json.dumps({"name": "Results", "createdAt": 0, "state": json.dumps(state)}),
    }


def _parallel_coordinates(keys: Sequence[str]) -> dict[str, Any]:
    """MLflow adds its usual charts after this one."""
    section = {"uuid": "arms", "name": "Arms", "display": True, "isReordered": False, "columns": 1}
    chart = {"uuid": "parallel", "type": "PARALLEL", "metricSectionId": "arms", "showAllRuns": True}
    axes = {"selectedParams": list(keys), "selectedMetrics": ["dev_accuracy"]}
    usual = {"uuid": "metrics", "name": "Model metrics", "display": True, "isReordered": False}
    return {"compareRunSections": [section, usual], "compareRunCharts": [chart | axes]}


def link_report(client: MlflowClient, run: Run) -> None:
    """The experiment's description starts with a link to this run's report. The user's own words stay."""
    experiment, run_id = run.info.experiment_id, run.info.run_id
    before = client.get_experiment(experiment).tags.get(NOTE, "")
    note = re.sub(r"\[Open the report\]\(\S*\)\. ?", "", before)
    if PAGE in (file.path for file in client.list_artifacts(run_id)):
        page = f"#/experiments/{experiment}/runs/{run_id}/artifacts/{PAGE}?{TRAINING_PAGES}"
        note = f"[Open the report]({page}). {note}"
    if note != before:
        client.set_experiment_tag(experiment, NOTE, note)


def results_pages(client: MlflowClient, server: str) -> dict[str, str]:
    """The address of the results of each experiment that maxcosine tracked, the newest first."""
    query = f"{TRAINING_PAGES}&viewStateShareKey={VIEW}"
    return {
        each.name: f"{server.rstrip('/')}/#/experiments/{each.experiment_id}/runs?{query}"
        for each in client.search_experiments(order_by=["creation_time DESC"])
        if VIEW_TAG in each.tags
    }
