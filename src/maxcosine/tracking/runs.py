"""Writes records as MLflow runs, once each. Every step can be repeated, so a killed track just continues."""

import os
from itertools import accumulate

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run

from maxcosine.tracking.records import Record

FINGERPRINT = "maxcosine.fingerprint"
PARENT = "mlflow.parentRunId"


class RunLog:
    def __init__(self, client: MlflowClient, experiment: str) -> None:
        self.client, self.experiment = client, experiment
        self.added = 0
        page = client.search_runs([experiment])
        runs = list(page)
        while page.token:
            page = client.search_runs([experiment], page_token=page.token)
            runs += page
        self.known = {run.data.tags[FINGERPRINT]: run for run in runs if FINGERPRINT in run.data.tags}

    def log(self, record: Record, parent: Run | None = None) -> Run:
        """A member is one run however many ensembles it has been in, and sits under the latest of them."""
        nesting = {PARENT: parent.info.run_id} if parent else {}
        run = self.known.get(record.fingerprint) or self._create(record, nesting)
        if parent and run.data.tags.get(PARENT) != parent.info.run_id:
            self.client.set_tag(run.info.run_id, PARENT, parent.info.run_id)
        for member in reversed(record.members):  # MLflow lists the newest first
            self.log(member, run)
        if run.info.status == "RUNNING":
            self._fill(run, record)
            self.added += 1
        return run

    def mark_best(self, best: Run) -> None:
        for run in self.known.values():
            if "best" in run.data.tags and run.info.run_id != best.info.run_id:
                self.client.delete_tag(run.info.run_id, "best")
        if "best" not in best.data.tags:
            self.client.set_tag(best.info.run_id, "best", "on dev")

    def _create(self, record: Record, nesting: dict[str, str]) -> Run:
        tags = record.tags | nesting | {FINGERPRINT: record.fingerprint}
        if experiment := os.environ.get("DVC_EXP_NAME"):
            tags["dvc_experiment"] = experiment
        return self.client.create_run(self.experiment, tags=tags, run_name=record.name)

    def _fill(self, run: Run, record: Record) -> None:
        """Times count from the run's start: its duration is the training's, and a repeat adds no point."""

        def after(seconds: float) -> int:
            return run.info.start_time + round(1000 * seconds)

        end = after(record.costs["train_seconds"])
        figures = record.accuracies | record.costs
        # The run list prints every digit that it is given.
        metrics = [Metric(key, round(value, 2), end, 0) for key, value in figures.items()]
        elapsed = accumulate(epoch.seconds for epoch in record.history)
        metrics += [
            Metric(f"epoch/{curve}", getattr(epoch, curve), after(seconds), epoch.epoch)
            for epoch, seconds in zip(record.history, elapsed, strict=True)
            for curve in ("train_loss", "dev_loss", "dev_accuracy")
        ]
        params = [Param(key, value) for key, value in record.params.items()]
        self.client.log_batch(run.info.run_id, metrics, params, synchronous=True)
        self.client.set_terminated(run.info.run_id, "FINISHED" if record.accuracies else "FAILED", end)
