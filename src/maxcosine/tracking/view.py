"""How MLflow's interface first shows an experiment: the list's order and columns, and the runs' colours."""

import colorsys
import json
from collections.abc import Sequence
from typing import Any

from mlflow import MlflowClient

VIEW = "results"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
DESCRIPTION = (
    "Press **Override saved view** to keep the accuracy columns. For every seed, search for "
    "`tags.kind != 'ensemble'`. The run tagged `best` holds the report."
)


def experiment_tags(keys: Sequence[str]) -> dict[str, str]:
    """`keys` are the params to compare by. Each gets a column, and an axis in the parallel coordinates."""
    widths = {
        "0": 75,  # the check boxes
        "attributes.`Run Name`": 420,
        "metrics.`dev_accuracy`": 150,
        "metrics.`test_accuracy`": 130,
        **{f"params.`{key}`": 45 + 8 * len(key) for key in keys},
        "tags.`best`": 90,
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


def colour(ensemble: int, member: int = 0) -> str:
    """By their places. MLflow's own few colours fall at random, so that two seeds often share one.

    Irrational steps around the hues keep neighbours far apart, and never come back to a hue.
    """
    hue = (0.58 + ensemble * (5**0.5 - 1) / 2 + member * (2**0.5 - 1)) % 1
    return "#" + bytes(round(255 * part) for part in colorsys.hls_to_rgb(hue, 0.42, 0.75)).hex()


def results_pages(client: MlflowClient, server: str) -> dict[str, str]:
    """The address of the results of each experiment that maxcosine tracked, the newest first."""
    query = f"workflowType=machine_learning&viewStateShareKey={VIEW}"
    return {
        each.name: f"{server.rstrip('/')}/#/experiments/{each.experiment_id}/runs?{query}"
        for each in client.search_experiments(order_by=["creation_time DESC"])
        if VIEW_TAG in each.tags
    }
