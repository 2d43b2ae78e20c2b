"""Members and ensembles as MLflow runs. Each is logged once, and every step is safe to repeat."""

import hashlib
import json
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass, field, replace
from itertools import accumulate

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from mlflow.entities import Run as Logged

from maxcosine.config.catalog import MODELS
from maxcosine.evaluation.origins import Settings
from maxcosine.evaluation.results import Ensemble, Results
from maxcosine.members.record import Record
from maxcosine.training.stopping import Epoch

TRAINING = "maxcosine.training"
FIRST_RELEASE = "maxcosine.fingerprint"
"""The tag by which the first release knew a run: a hash of its keys, params and exact accuracies."""
PARENT = "mlflow.parentRunId"


@dataclass(frozen=True)
class Row:
    """What one MLflow run holds."""

    runs: tuple[Record, ...]
    """The trained members behind it."""
    params: dict[str, str]
    accuracies: dict[str, float]
    """Empty for a member that diverged."""
    costs: dict[str, float]
    tags: dict[str, str]
    history: Sequence[Epoch]
    members: list["Row"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return _plain_name(self.params, self.tags)

    @property
    def keys(self) -> list[str]:
        """The key that each member was trained under, which `maxcosine adopt` leaves as it is."""
        return [(*run.earlier_keys, run.key)[0] for run in self.runs]

    @property
    def training(self) -> str:
        """Tells this training from others. One that went on for more epochs has the same key."""
        lengths = [len(run.history) for run in self.runs]
        return _hashed([sorted(zip(self.keys, lengths, strict=True)), self.params.get("ensemble.average")])

    def is_logged_as(self, run: Logged) -> bool:
        """The same training, with the same accuracy on each split that both have."""
        params, tags, metrics = run.data.params, run.data.tags, run.data.metrics
        shared = {key: value for key, value in self.accuracies.items() if key in metrics}
        if TRAINING in tags:
            return tags[TRAINING] == self.training and all(
                metrics[key] == round(value, 2) for key, value in shared.items()
            )
        same_average = params.get("ensemble.average") == self.params.get("ensemble.average")
        return same_average and tags[FIRST_RELEASE] == _hashed([sorted(self.keys), params, shared])


class RunLog:
    """The runs of one experiment."""

    def __init__(self, client: MlflowClient, experiment: str) -> None:
        self.client, self.experiment = client, experiment
        self.known = self._ours()
        self.rows: list[Row] = []
        """Those of the results that were logged."""
        self.added = 0

    def log(self, results: Results) -> Logged:
        """Add what is missing of these results. Returns the run of the ensemble that is best on dev."""
        top: dict[Ensemble, Logged] = {}
        # The best goes last, as MLflow's own view lists the newest first.
        for ensemble in sorted(results.ensembles, key=lambda each: each.accuracy("dev")):
            row = _ensemble(ensemble, results.inputs[ensemble.model].settings)
            # One member is no ensemble. The first release logged it as one, and such a run stays in use.
            rows = [row] if len(ensemble.runs) > 1 or self._find(row) else map(_single, row.members)
            top[ensemble], *_ = [self._log(each) for each in rows]
        joined = {run for ensemble in results.ensembles for run in ensemble.diverged}
        for run in results.diverged:
            if run not in joined:
                self._log(_single(_member(run, results.inputs[run.model].settings, {})))
        self._tell_names_apart()
        return self.client.get_run(top[results.best].info.run_id)

    def mark_best(self, best: Logged) -> None:
        for run in self.known:
            if "best" in run.data.tags and run.info.run_id != best.info.run_id:
                self.client.delete_tag(run.info.run_id, "best")
        if "best" not in best.data.tags:
            self.client.set_tag(best.info.run_id, "best", "on dev")

    def _ours(self) -> list[Logged]:
        """The runs that maxcosine logged, the oldest first."""
        runs: list[Logged] = []
        token = None
        while True:
            page = self.client.search_runs([self.experiment], order_by=["start_time"], page_token=token)
            runs += [run for run in page if TRAINING in run.data.tags or FIRST_RELEASE in run.data.tags]
            if not (token := page.token):
                return runs

    def _find(self, row: Row) -> Logged | None:
        return next(filter(row.is_logged_as, self.known), None)

    def _log(self, row: Row, parent: Logged | None = None) -> Logged:
        """A member is one run however many ensembles it has been in, and sits under the latest of them."""
        tags = row.tags | {TRAINING: row.training} | ({PARENT: parent.info.run_id} if parent else {})
        run = self._find(row)
        if run is None:
            origin = {"dvc_experiment": name} if (name := os.environ.get("DVC_EXP_NAME")) else {}
            run = self.client.create_run(self.experiment, tags=tags | origin, run_name=row.name)
        elif changed := [
            RunTag(key, value) for key, value in tags.items() if run.data.tags.get(key) != value
        ]:
            self.client.log_batch(run.info.run_id, tags=changed, synchronous=True)
        for member in reversed(row.members):
            self._log(member, run)
        self._fill(run, row)
        self.rows.append(row)
        return run

    def _fill(self, run: Logged, row: Row) -> None:
        """Times count from the run's start: its duration is the training's, and a repeat adds no point."""

        def after(seconds: float) -> int:
            return run.info.start_time + round(1000 * seconds)

        end, unfinished = after(row.costs["train_seconds"]), run.info.status == "RUNNING"
        # The run list prints every digit that it is given.
        metrics = [
            Metric(key, round(value, 2), end, 0) for key, value in (row.accuracies | row.costs).items()
        ]
        elapsed = accumulate(epoch.seconds for epoch in row.history)
        metrics += [
            Metric(f"epoch/{curve}", getattr(epoch, curve), after(seconds), epoch.epoch)
            for epoch, seconds in zip(row.history, elapsed, strict=True)
            for curve in ("train_loss", "dev_loss", "dev_accuracy")
        ]
        metrics = [metric for metric in metrics if unfinished or metric.key not in run.data.metrics]
        params = [Param(key, value) for key, value in row.params.items() if key not in run.data.params]
        if metrics or params:
            self.client.log_batch(run.info.run_id, metrics, params, synchronous=True)
        if unfinished:
            self.client.set_terminated(run.info.run_id, "FINISHED" if row.accuracies else "FAILED", end)
            self.added += 1

    def _tell_names_apart(self) -> None:
        """Runs that would share a name get the settings in which they differ, or else a number."""
        groups = defaultdict(list)
        for run in self._ours():
            if run.info.status != "RUNNING":
                groups[_plain_name(run.data.params, run.data.tags)].append(run)
        for plain, runs in groups.items():
            shared = set.intersection(*(set(run.data.params) for run in runs))
            differing = [key for key in sorted(shared) if len({run.data.params[key] for run in runs}) > 1]
            seen: Counter[str] = Counter()
            for run in runs:
                notes = [f"{key.removeprefix('train.')} {run.data.params[key]}" for key in differing]
                seen[str(notes)] += 1
                notes += [f"#{seen[str(notes)]}"] * (seen[str(notes)] > 1)
                name = f"{plain} [{', '.join(notes)}]" if notes else plain
                named_by_user = run.info.run_name.partition(" [")[0] != plain
                if name != run.info.run_name and not named_by_user:
                    self.client.update_run(run.info.run_id, name=name)


def _ensemble(ensemble: Ensemble, inputs: Settings) -> Row:
    each = {_accuracy_metric(split): ensemble.member_accuracies(split) for split in ensemble.gold}
    members = [
        _member(run, inputs, {metric: values[row] for metric, values in each.items()})
        for row, run in enumerate(ensemble.runs)
    ]
    members += [_member(run, inputs, {}) for run in ensemble.diverged]
    own = {
        "seed": "ensemble",
        "ensemble.seeds": ", ".join(map(str, sorted(run.member.seed for run in ensemble.runs))),
        "ensemble.average": ensemble.average,
    }
    return Row(
        runs=ensemble.runs + ensemble.diverged,
        params=members[0].params | own,
        accuracies={_accuracy_metric(split): ensemble.accuracy(split) for split in ensemble.gold},
        costs={
            "parameters": sum(run.parameters for run in ensemble.runs),
            "train_seconds": sum(run.seconds for run in ensemble.runs),
        },
        tags={"kind": "ensemble"},
        history=_mean_history(ensemble.runs),
        members=members,
    )


def _member(run: Record, inputs: Settings, accuracies: dict[str, float]) -> Row:
    settings = {
        "model": run.model,
        "dropout": run.member.dropout,
        "seed": run.member.seed,
        "biEmb": inputs["match.fusion"] != "none",
        "biWay": run.model in MODELS and MODELS[run.model].options.get("bi_way", False),
        **{f"train.{key}": value for key, value in asdict(run.settings).items()},
        **inputs,
    }
    costs = {"parameters": run.parameters, "train_seconds": run.seconds}
    tags = {"kind": "member", "hardware": run.hardware, "torch": run.torch_version}
    if run.diverged is None:
        costs |= {"kept_epoch": run.best_epoch, "pairs_per_second": run.pairs_per_second}
    else:
        tags["diverged"] = f"epoch {run.diverged}"
    params = {key: _as_in_yaml(value) for key, value in settings.items()}
    return Row((run,), params, accuracies, costs, tags, run.history)


def _single(member: Row) -> Row:
    """A member that is listed as a result of its own, because it has no ensemble."""
    return replace(member, tags=member.tags | {"kind": "single"})


def _mean_history(runs: Sequence[Record]) -> list[Epoch]:
    """The members' mean curves, over the epochs that all of them reached."""
    epochs = zip(*(run.history for run in runs), strict=False)
    means = (np.mean([astuple(epoch) for epoch in each], axis=0).tolist() for each in epochs)
    return [Epoch(round(epoch), *figures) for epoch, *figures in means]


def _plain_name(params: dict[str, str], tags: dict[str, str]) -> str:
    seeds = params.get("ensemble.seeds")
    which = f"ensemble of {len(seeds.split(','))}" if seeds else f"seed {params['seed']}"
    return f"{params['model']}, dropout {params['dropout']}, {which}{' (diverged)' * ('diverged' in tags)}"


def _accuracy_metric(split: str) -> str:
    """MLflow's plots start with the first metric by name, so every other name sorts after dev's."""
    return f"{split}_accuracy" if split in ("dev", "test") else f"evaluation/{split}_accuracy"


def _as_in_yaml(value: object) -> str:
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


def _hashed(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
