"""Members and ensembles as MLflow runs. Each is logged once, and every step is safe to repeat."""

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
from maxcosine.members.record import Record
from maxcosine.records.arms import Arm, shown
from maxcosine.records.results import Ensemble, Results
from maxcosine.storage import hashed
from maxcosine.tracking.colours import ensemble_colours, hues, is_chosen_by_user
from maxcosine.training.stopping import Epoch

TRAINING = "maxcosine.training"
FIRST_RELEASE = "maxcosine.fingerprint"
"""The tag by which the first release knew a run: a hash of its keys, params and exact accuracies."""
PARENT = "mlflow.parentRunId"
COLOUR = "mlflow.runColor"


@dataclass(frozen=True)
class RunContent:
    """What one MLflow run holds."""

    runs: tuple[Record, ...]
    """The trained members behind it."""
    params: dict[str, str]
    accuracies: dict[str, float]
    """Empty for a member that diverged."""
    costs: dict[str, float]
    tags: dict[str, str]
    history: Sequence[Epoch]
    members: list["RunContent"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return _plain_name(self.params, self.tags)

    @property
    def keys(self) -> list[str]:
        """The key that each member was trained under, which an upgrade leaves as it is."""
        return [(*run.earlier_keys, run.key)[0] for run in self.runs]

    @property
    def training(self) -> str:
        """Tells this training from others, and in a sweep each arm from the others.

        A member that went on for more epochs has the same key.
        """
        lengths = [len(run.history) for run in self.runs]
        trained = sorted(zip(self.keys, lengths, strict=True))
        swept = ([key, self.params[key]] for key in sorted(_swept(self.tags)))
        return hashed([trained, self.params.get("ensemble.average"), *swept])

    def is_logged_as(self, run: Logged) -> bool:
        """The same training, with the same accuracy on each split that both have."""
        params, tags, metrics = run.data.params, run.data.tags, run.data.metrics
        shared = {key: value for key, value in self.accuracies.items() if key in metrics}
        if TRAINING in tags:
            return tags[TRAINING] == self.training and all(
                metrics[key] == round(value, 2) for key, value in shared.items()
            )
        same_average = params.get("ensemble.average") == self.params.get("ensemble.average")
        return same_average and tags[FIRST_RELEASE] == hashed([sorted(self.keys), params, shared])


class RunLog:
    """The runs of one experiment."""

    def __init__(self, client: MlflowClient, experiment: str) -> None:
        self.client, self.experiment = client, experiment
        self.known = self._ours()
        self.logged: dict[tuple[str, ...], Logged] = {}
        """Those of the results, by their name, training and accuracies. Two arms may have the same one."""
        self.added = 0
        self.member_colours = hues()

    def log(self, results: Results) -> Logged:
        """Add what is missing of these results. Returns the run of the ensemble that is best on dev."""
        top: dict[Ensemble, Logged] = {}
        colours = ensemble_colours(results)
        # The best goes last, as MLflow's own view lists the newest first.
        for ensemble in sorted(results.ensembles, key=lambda each: each.accuracy("dev")):
            content = _ensemble(ensemble)
            # One member is no ensemble. The first release logged it as one, and such a run stays in use.
            listed = (
                [content] if len(ensemble.runs) > 1 or self._find(content) else map(_single, content.members)
            )
            top[ensemble], *_ = [self._log(each, colours[ensemble]) for each in listed]
        for arm in results.arms:
            dropouts = {ensemble.dropout for ensemble in results.ensembles if ensemble.arm is arm}
            for run in arm.runs:
                if run.member.dropout not in dropouts:  # it diverged, and so did all its fellows
                    self._log(_single(_member(run, arm, {})), next(self.member_colours))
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

    def _find(self, content: RunContent) -> Logged | None:
        return next(filter(content.is_logged_as, self.known), None)

    def _log(self, content: RunContent, colour: str, parent: Logged | None = None) -> Logged:
        """A member is one run however many ensembles it has been in, and sits under the latest of them."""
        identity = content.name, content.training, str(content.accuracies)
        if identity in self.logged:
            return self.logged[identity]
        tags = content.tags | {TRAINING: content.training} | ({PARENT: parent.info.run_id} if parent else {})
        run = self._find(content)
        if run is None or not is_chosen_by_user(run.data.tags.get(COLOUR, colour)):
            tags[COLOUR] = colour
        if run is None:
            origin = {"dvc_experiment": name} if (name := os.environ.get("DVC_EXP_NAME")) else {}
            run = self.client.create_run(self.experiment, tags=tags | origin, run_name=content.name)
        elif changed := [
            RunTag(key, value) for key, value in tags.items() if run.data.tags.get(key) != value
        ]:
            self.client.log_batch(run.info.run_id, tags=changed, synchronous=True)
        for member in reversed(content.members):
            self._log(member, next(self.member_colours), run)
        self._fill(run, content)
        self.logged[identity] = run
        return run

    def _fill(self, run: Logged, content: RunContent) -> None:
        """Times count from the run's start: its duration is the training's, and a repeat adds no point."""

        def after(seconds: float) -> int:
            return run.info.start_time + round(1000 * seconds)

        end, unfinished = after(content.costs["train_seconds"]), run.info.status == "RUNNING"
        # The run list prints every digit that it is given.
        metrics = [
            Metric(key, round(value, 2), end, 0)
            for key, value in (content.accuracies | content.costs).items()
        ]
        elapsed = accumulate(epoch.seconds for epoch in content.history)
        metrics += [
            Metric(f"epoch/{curve}", getattr(epoch, curve), after(seconds), epoch.epoch)
            for epoch, seconds in zip(content.history, elapsed, strict=True)
            for curve in ("train_loss", "dev_loss", "dev_accuracy")
        ]
        metrics = [metric for metric in metrics if unfinished or metric.key not in run.data.metrics]
        params = [Param(key, value) for key, value in content.params.items() if key not in run.data.params]
        if metrics or params:
            self.client.log_batch(run.info.run_id, metrics, params, synchronous=True)
        if unfinished:
            self.client.set_terminated(run.info.run_id, "FINISHED" if content.accuracies else "FAILED", end)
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
                notes = _notes(differing, run.data.params)
                seen[str(notes)] += 1
                notes += [f"#{seen[str(notes)]}"] * (seen[str(notes)] > 1)
                name = f"{plain} [{', '.join(notes)}]" if notes else plain
                # Earlier releases gave the parts of a name in another order.
                named_by_user = _parts(run.info.run_name) != _parts(plain)
                if name != run.info.run_name and not named_by_user:
                    self.client.update_run(run.info.run_id, name=name)


def _ensemble(ensemble: Ensemble) -> RunContent:
    each = {_accuracy_metric(split): ensemble.member_accuracies(split) for split in ensemble.gold}
    members = [
        _member(run, ensemble.arm, {metric: values[row] for metric, values in each.items()})
        for row, run in enumerate(ensemble.runs)
    ]
    members += [_member(run, ensemble.arm, {}) for run in ensemble.diverged]
    # Its members may differ in when they stopped and where they ran.
    shared = {key: ", ".join(sorted({member.params[key] for member in members})) for key in members[0].params}
    own = {
        "seed": "ensemble",
        "ensemble.seeds": ", ".join(map(str, sorted(run.member.seed for run in ensemble.runs))),
        "ensemble.average": ensemble.average,
    }
    return RunContent(
        runs=ensemble.runs + ensemble.diverged,
        params=shared | own,
        accuracies={_accuracy_metric(split): ensemble.accuracy(split) for split in ensemble.gold},
        costs={
            "parameters": sum(run.parameters for run in ensemble.runs),
            "train_seconds": sum(run.seconds for run in ensemble.runs),
        },
        tags={"kind": "ensemble"} | _sweep_tag(ensemble.arm),
        history=_mean_history(ensemble.runs),
        members=members,
    )


def _member(run: Record, arm: Arm, accuracies: dict[str, float]) -> RunContent:
    """A swept value gives way to the one that the member used, such as the count of pairs for null."""
    settings = {
        **arm.swept,
        **arm.values,
        "model": run.model,
        "dropout": run.member.dropout,
        "seed": run.member.seed,
        "biEmb": arm.params["match.fusion"] != "none",
        "biWay": run.model in MODELS and MODELS[run.model].options.get("bi_way", False),
        **{f"train.{key}": value for key, value in asdict(run.settings).items()},
        "train.start_from": arm.settings["train.start_from"],
        **arm.params,
        **{key: value for key, value in arm.swept.items() if key.startswith("sources.")},
    }
    costs = {"parameters": run.parameters, "train_seconds": run.seconds}
    tags = {"kind": "member", "hardware": run.hardware, "torch": run.torch_version} | _sweep_tag(arm)
    if run.diverged is None:
        costs |= {"kept_epoch": run.best_epoch, "pairs_per_second": run.pairs_per_second}
    else:
        tags["diverged"] = f"epoch {run.diverged}"
    params = {key: shown(value) for key, value in settings.items()}
    return RunContent((run,), params, accuracies, costs, tags, run.history)


def _single(member: RunContent) -> RunContent:
    """A member that is listed as a result of its own, because it has no ensemble."""
    return replace(member, tags=member.tags | {"kind": "single"})


def _mean_history(runs: Sequence[Record]) -> list[Epoch]:
    """The members' mean curves, over the epochs that all of them reached."""
    epochs = zip(*(run.history for run in runs), strict=False)
    means = (np.mean([astuple(epoch) for epoch in each], axis=0).tolist() for each in epochs)
    return [Epoch(round(epoch), *figures) for epoch, *figures in means]


def _sweep_tag(arm: Arm) -> dict[str, str]:
    return {"swept": ", ".join(arm.swept)} if arm.swept else {}


def _swept(tags: dict[str, str]) -> list[str]:
    return tags["swept"].split(", ") if "swept" in tags else []


def _plain_name(params: dict[str, str], tags: dict[str, str]) -> str:
    """Beside the charts MLflow shows about twenty characters, so what tells runs apart comes early."""
    model, dropout, swept = params["model"], f"dropout {params['dropout']}", _notes(_swept(tags), params)
    if seeds := params.get("ensemble.seeds"):
        parts = [*swept, model, dropout, f"ensemble of {len(seeds.split(','))}"]
    elif swept:
        parts = [f"seed {params['seed']}", *swept, model, dropout]
    else:
        parts = [model, f"seed {params['seed']}", dropout]
    return ", ".join(parts) + " (diverged)" * ("diverged" in tags)


def _notes(keys: Sequence[str], params: dict[str, str]) -> list[str]:
    return [f"{key.removeprefix('train.')} {params[key]}" for key in keys]


def _parts(name: str) -> set[str]:
    return set(name.partition(" [")[0].removesuffix(" (diverged)").split(", "))


def _accuracy_metric(split: str) -> str:
    """MLflow's plots start with the first metric by name, so every other name sorts after dev's."""
    return f"{split}_accuracy" if split in ("dev", "test") else f"evaluation/{split}_accuracy"
