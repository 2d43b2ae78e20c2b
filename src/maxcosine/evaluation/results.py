"""Every run of a grid with its predictions, grouped into ensembles: what the stages after training read."""

import hashlib
import json
import re
import tempfile
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from maxcosine import storage
from maxcosine.corpus.tokenised import NOT_ENTAILMENT
from maxcosine.errors import InputError
from maxcosine.evaluation.ensembles import combine
from maxcosine.evaluation.origins import Arrays, Inputs, Library, Pairs
from maxcosine.members.record import Record
from maxcosine.storage import load_parts, save_parts

FORMAT = 2
"""Format 1 has no `pairs`, and keeps only the settings of `inputs`, in origins.json. It is still read."""
CLIMB = 0.5
"""A model was cut short if dev rose by more points than this in the last quarter of its epochs."""
Predictions = dict[str, np.ndarray]


def is_right(predicted: np.ndarray | int, gold: np.ndarray) -> np.ndarray:
    """In a two-class set, any predicted label but entailment fits the gold label `NOT_ENTAILMENT`."""
    return np.where(gold == NOT_ENTAILMENT, predicted != 0, predicted == gold)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The members of one model at one dropout. A split is dev, test or an evaluation set."""

    model: str
    dropout: float
    runs: tuple[Record, ...]
    """The members that did not diverge: at least one."""
    diverged: tuple[Record, ...]
    member_probabilities: Predictions
    """(members, pairs, labels) per split, in the order of `runs`."""
    gold: dict[str, np.ndarray]
    average: str

    def probabilities(self, split: str) -> np.ndarray:
        return combine(self.member_probabilities[split], self.average)

    def correct(self, split: str, members: Iterable[int] | None = None) -> np.ndarray:
        """(pairs,) bool, for the whole ensemble or for one of only these members."""
        chosen = self.member_probabilities[split][slice(None) if members is None else list(members)]
        return is_right(combine(chosen, self.average).argmax(axis=-1), self.gold[split])

    def member_correct(self, split: str) -> np.ndarray:
        """(members, pairs) bool."""
        return is_right(self.member_probabilities[split].argmax(axis=-1), self.gold[split])

    def accuracy(self, split: str) -> float:
        """In percent."""
        return 100 * float(self.correct(split).mean())

    def member_accuracies(self, split: str) -> list[float]:
        """In percent, in the order of `runs`."""
        return (100 * self.member_correct(split).mean(axis=1)).tolist()

    @property
    def cut_short(self) -> bool:
        """Whether the limit on epochs stopped the members while, on average, dev was still climbing."""
        return float(np.mean([_late_climb(run) for run in self.runs])) > CLIMB


def _late_climb(run: Record) -> float:
    """What the last quarter of the epochs added to the best dev accuracy; 0 if it stopped by itself."""
    dev = [epoch.dev_accuracy for epoch in run.history]
    if len(dev) < run.settings.epochs:
        return 0.0
    return max(dev) - max(dev[: -max(1, len(dev) // 4)], default=0.0)


def best_single(ensembles: Iterable[Ensemble], model: str) -> Ensemble | None:
    """A model's members at the dropout where their mean dev accuracy is highest."""
    own = (ensemble for ensemble in ensembles if ensemble.model == model)
    return max(own, key=lambda ensemble: float(ensemble.member_correct("dev").mean()), default=None)


def best_ensemble(ensembles: Iterable[Ensemble], *models: str) -> Ensemble | None:
    """Of these models' ensembles, the one with the highest dev accuracy."""
    own = (ensemble for ensemble in ensembles if ensemble.model in models)
    return max(own, key=lambda ensemble: ensemble.accuracy("dev"), default=None)


@dataclass(frozen=True, eq=False)
class Results:
    labels: tuple[str, ...]
    gold: dict[str, np.ndarray]
    """Positions in `labels` for dev, test and each evaluation set, in that order."""
    runs: tuple[Record, ...]
    """Every member of the grid, diverged or not."""
    ensembles: tuple[Ensemble, ...]
    """One for each model and dropout, unless all its members diverged."""
    pairs: dict[str, Pairs] = field(default_factory=dict)
    """Train, then each split of `gold`."""
    inputs: dict[str, Inputs] = field(default_factory=dict)
    """By model."""
    alignments: dict[str, Arrays] = field(default_factory=dict)
    """The test alignments of the members that learn their own, by `member_name`."""

    @property
    def models(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(run.model for run in self.runs))

    @property
    def average(self) -> str:
        return self.ensembles[0].average

    @property
    def members(self) -> list[tuple[Record, Predictions]]:
        """Each run with its probabilities by split. One that diverged has none."""
        predictions = {
            run: {split: stack[row] for split, stack in ensemble.member_probabilities.items()}
            for ensemble in self.ensembles
            for row, run in enumerate(ensemble.runs)
        }
        return [(run, predictions.get(run, {})) for run in self.runs]

    @property
    def splits(self) -> tuple[str, ...]:
        return tuple(self.gold)

    @property
    def diverged(self) -> tuple[Record, ...]:
        return tuple(run for run in self.runs if run.diverged is not None)

    @property
    def best(self) -> Ensemble:
        """The ensemble with the highest dev accuracy; of equals, the first in the grid."""
        return max(self.ensembles, key=lambda ensemble: ensemble.accuracy("dev"))

    @property
    def leaders(self) -> list[Ensemble]:
        """Each model's ensemble that is best on dev, in the order of the grid."""
        return [found for model in self.models if (found := best_ensemble(self.ensembles, model))]

    @property
    def fingerprint(self) -> str:
        """Tells these results from any others: it covers every run's key, history and timings."""
        identity = json.dumps([self.average, [asdict(run) for run in self.runs]])
        return hashlib.sha256(identity.encode()).hexdigest()[:12]

    @classmethod
    def of(
        cls,
        labels: tuple[str, ...],
        gold: dict[str, np.ndarray],
        members: list[tuple[Record, Predictions]],
        average: str,
    ) -> "Results":
        cells: dict[tuple[str, float], list[tuple[Record, Predictions]]] = {}
        shapes = {split: (len(own), len(labels)) for split, own in gold.items()}
        for run, predictions in members:
            if run.diverged is None and {split: own.shape for split, own in predictions.items()} != shapes:
                raise InputError(f"{member_name(run)} does not have a prediction for each of these pairs.")
            cells.setdefault((run.model, run.member.dropout), []).append((run, predictions))
        ensembles = []
        for (model, dropout), cell in cells.items():
            diverged = tuple(run for run, _ in cell if run.diverged is not None)
            if kept := [(run, predictions) for run, predictions in cell if run.diverged is None]:
                runs, each = zip(*kept, strict=True)
                stacked = {split: np.stack([predictions[split] for predictions in each]) for split in gold}
                ensembles.append(Ensemble(model, dropout, runs, diverged, stacked, gold, average))
        if not ensembles:
            raise InputError("Every member diverged, so there is no result. Lower train.learning_rate.")
        return cls(labels, gold, tuple(run for run, _ in members), tuple(ensembles))

    def save(self, folder: Path) -> None:
        """Make `folder` hold these records. No file that is there goes before its replacement is whole."""
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", folder) as scratch:
            self._write(Path(scratch))
            files = [file.relative_to(scratch) for file in Path(scratch).rglob("*") if file.is_file()]
            for file in sorted(files, key=lambda file: file.suffix == ".json"):
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, file).replace(folder / file)
        for stale in {*folder.rglob("*.safetensors"), *folder.rglob("run.json")} - {
            folder / f for f in files
        }:
            stale.unlink()

    def _write(self, folder: Path) -> None:
        for run, predictions in self.members:
            run.save(folder / member_name(run), predictions, alignments=self.alignments.get(member_name(run)))
        save_parts(folder, "gold", {split: gold.astype(np.int32) for split, gold in self.gold.items()})
        content = {"labels": self.labels, "splits": self.splits, "average": self.average}
        described: dict[str, dict[str, object]] = {"pairs": {}, "inputs": {}}
        for kind, parts in ("pairs", self.pairs), ("inputs", self.inputs):
            for name, part in parts.items():
                save_parts(folder, f"{kind}-{name}-arrays", part.arrays)
                described[kind][name] = {key: value for key, value in asdict(part).items() if key != "arrays"}
        members = [member_name(run) for run in self.runs]
        storage.save_json(folder / "results.json", {**content, "members": members, **described}, FORMAT)

    @classmethod
    def load(cls, folder: Path) -> "Results":
        """Read what `save` wrote. `records.load_records` also takes other folders, and joins several."""
        content = storage.load_json(folder / "results.json", FORMAT, older=(1,))
        for name in *content["splits"], *content.get("pairs", ()), *content.get("inputs", ()):
            check_name(name)
        gold = load_parts(folder, "gold")
        gold = {split: gold[split].astype(np.int64) for split in content["splits"]}
        members, alignments = read_members(folder / name for name in content["members"])
        results = cls.of(tuple(content["labels"]), gold, members, content["average"])
        if "inputs" not in content:
            settings = storage.load_json(folder / "origins.json", 1)["inputs"]
            return replace(results, inputs={model: Inputs(own) for model, own in settings.items()})
        pairs = {
            name: Pairs(**own, arrays=load_parts(folder, f"pairs-{name}-arrays"))
            for name, own in content["pairs"].items()
        }
        inputs = {
            model: Inputs(
                own["settings"],
                {name: Library(**library) for name, library in own["libraries"].items()},
                load_parts(folder, f"inputs-{model}-arrays"),
            )
            for model, own in content["inputs"].items()
        }
        return replace(results, pairs=pairs, inputs=inputs, alignments=alignments)


def member_name(run: Record) -> str:
    """Where a member lies in a folder of records."""
    return f"{check_name(run.model)}/{check_name(run.member.name)}"


def check_name(name: str) -> str:
    """Refuse a name that is no plain file name, since records may come from anyone."""
    if not re.fullmatch(r"\w[\w .+-]*", name):
        raise InputError(f"{name!r} cannot be the name of an experiment, a model or a split.")
    return name


def read_members(folders: Iterable[Path]) -> tuple[list[tuple[Record, Predictions]], dict[str, Arrays]]:
    """The record in each folder, and the alignments of those that have them."""
    runs = [(Record.load(folder), folder) for folder in folders]
    alignments = {
        member_name(run): found for run, folder in runs if (found := load_parts(folder, "alignments"))
    }
    return [(run, load_parts(folder, "probabilities")) for run, folder in runs], alignments
