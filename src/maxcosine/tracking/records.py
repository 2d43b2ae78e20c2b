"""What MLflow is told about each ensemble and member, as plain values."""

import hashlib
import json
from dataclasses import asdict, dataclass, field

from maxcosine.config.catalog import MODELS
from maxcosine.evaluation.origins import Settings
from maxcosine.evaluation.results import Ensemble, Results
from maxcosine.training.run import Epoch, Run


@dataclass(frozen=True)
class Record:
    """One MLflow run."""

    name: str
    keys: tuple[str, ...]
    """The `Run.key` of each training that is behind it."""
    params: dict[str, str]
    accuracies: dict[str, float]
    """Empty for a member that diverged."""
    costs: dict[str, float]
    tags: dict[str, str]
    history: tuple[Epoch, ...] = ()
    members: list["Record"] = field(default_factory=list)

    @property
    def fingerprint(self) -> str:
        """What makes two runs the same. Timings are left out, since no two trainings share them."""
        identity = json.dumps([sorted(self.keys), self.params, self.accuracies], sort_keys=True)
        return hashlib.sha256(identity.encode()).hexdigest()


def accuracy_metric(split: str) -> str:
    """MLflow's plots start with the first metric by name, so every other name sorts after dev's."""
    return f"{split}_accuracy" if split in ("dev", "test") else f"evaluation/{split}_accuracy"


def records(results: Results, inputs: dict[str, Settings]) -> list[Record]:
    """The top-level runs, ending with the ensemble that is best on dev. `inputs` is per model.

    A member has no ensemble above it only if all the seeds of its model and dropout diverged.
    """
    joined = {run for ensemble in results.ensembles for run in ensemble.diverged}
    alone = [_member(run, inputs[run.model], {}) for run in results.diverged if run not in joined]
    ranked = sorted(results.ensembles, key=lambda ensemble: ensemble.accuracy("dev"), reverse=True)
    return alone + [_ensemble(ensemble, inputs[ensemble.model]) for ensemble in reversed(ranked)]


def _ensemble(ensemble: Ensemble, inputs: Settings) -> Record:
    each = {accuracy_metric(split): ensemble.member_accuracies(split) for split in ensemble.gold}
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
    return Record(
        name=f"{ensemble.model}, dropout {ensemble.dropout}, ensemble of {len(ensemble.runs)}",
        keys=tuple(run.key for run in ensemble.runs + ensemble.diverged),
        params=members[0].params | own,
        accuracies={accuracy_metric(split): ensemble.accuracy(split) for split in ensemble.gold},
        costs={
            "parameters": sum(run.parameters for run in ensemble.runs),
            "train_seconds": sum(run.seconds for run in ensemble.runs),
        },
        tags={"kind": "ensemble"},
        members=members,
    )


def _member(run: Run, inputs: Settings, accuracies: dict[str, float]) -> Record:
    entry = MODELS[run.model]
    settings = {
        "model": run.model,
        "dropout": run.member.dropout,
        "seed": run.member.seed,
        "biEmb": entry.space == "both",
        "biWay": entry.options.get("bi_way", False),
        **{f"train.{key}": value for key, value in asdict(run.settings).items()},
        **inputs,
    }
    name = f"{run.model}, dropout {run.member.dropout}, seed {run.member.seed}"
    costs = {"parameters": run.parameters, "train_seconds": run.seconds}
    tags = {"kind": "member", "hardware": run.hardware, "torch": run.torch_version}
    if run.diverged is None:
        costs |= {"kept_epoch": run.best_epoch, "pairs_per_second": run.pairs_per_second}
    else:
        name += " (diverged)"
        tags["diverged"] = f"epoch {run.diverged}"
    params = {key: _as_in_yaml(value) for key, value in settings.items()}
    return Record(name, (run.key,), params, accuracies, costs, tags, run.history)


def _as_in_yaml(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
