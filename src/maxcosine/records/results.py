"""Every arm's members with their predictions, grouped into ensembles: what the stages after training read."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from maxcosine.corpus.tokenised import NOT_ENTAILMENT
from maxcosine.errors import InputError
from maxcosine.members.record import Record
from maxcosine.prediction.averaging import combine
from maxcosine.records import saving
from maxcosine.records.arms import Arm, Scored, arrange, grouped
from maxcosine.records.inputs import Inputs, SplitOrigin
from maxcosine.storage import Arrays, Damaged, hashed

LONGEST_TITLE = 80
CLIMB = 0.5
"""A model was cut short if dev rose by more points than this in the last quarter of its epochs."""


def is_right(predicted: np.ndarray | int, gold: np.ndarray) -> np.ndarray:
    """In a two-class set, any predicted label but entailment fits the gold label `NOT_ENTAILMENT`."""
    return np.where(gold == NOT_ENTAILMENT, predicted != 0, predicted == gold)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The members of one arm at one dropout. A split is dev, test or an evaluation set."""

    arm: Arm
    runs: tuple[Record, ...]
    """The members that did not diverge: at least one."""
    diverged: tuple[Record, ...]
    member_probabilities: Arrays
    """(members, pairs, labels) per split, in the order of `runs`."""
    alignments: Arrays
    """One member's `matches` and `cosines` for the hypotheses of test, if it learns its own."""
    gold: Arrays

    @classmethod
    def of(cls, arm: Arm, members: Sequence[Scored], gold: Arrays) -> "Ensemble | None":
        """None if all these members diverged."""
        if not (kept := [member for member in members if member.run.diverged is None]):
            return None
        diverged = tuple(member.run for member in members if member not in kept)
        stacked = {split: np.stack([member.probabilities[split] for member in kept]) for split in gold}
        alignments = next((member.alignments for member in kept if member.alignments), {})
        return cls(arm, tuple(member.run for member in kept), diverged, stacked, alignments, gold)

    def first(self, count: int) -> "Ensemble":
        """The ensemble of its lowest seeds."""
        kept = np.argsort([run.member.seed for run in self.runs])[:count]
        stacked = {split: own[kept] for split, own in self.member_probabilities.items()}
        return replace(self, runs=tuple(self.runs[m] for m in kept), member_probabilities=stacked)

    @property
    def model(self) -> str:
        return self.arm.model

    @property
    def dropout(self) -> float:
        return self.runs[0].member.dropout

    @property
    def average(self) -> str:
        return self.arm.average

    def probabilities(self, split: str) -> np.ndarray:
        return combine(self.member_probabilities[split], self.average)

    def answered(self, split: str) -> np.ndarray:
        """(pairs,) bool. A pair with a sentence of no known word gets no label, and counts as a miss."""
        unanswered = self.arm.inputs.unanswered(split)
        return np.ones(len(self.gold[split]), bool) if unanswered is None else ~unanswered

    def correct(self, split: str, members: Iterable[int] | None = None) -> np.ndarray:
        """(pairs,) bool, for the whole ensemble or for one of only these members."""
        chosen = self.member_probabilities[split][slice(None) if members is None else list(members)]
        return self.answered(split) & is_right(
            combine(chosen, self.average).argmax(axis=-1), self.gold[split]
        )

    def member_correct(self, split: str) -> np.ndarray:
        """(members, pairs) bool."""
        return self.answered(split) & is_right(
            self.member_probabilities[split].argmax(axis=-1), self.gold[split]
        )

    def accuracy(self, split: str) -> float:
        """In percent."""
        return 100 * float(self.correct(split).mean())

    def single_accuracy(self, split: str) -> float:
        """The mean of its members, each on its own, in percent."""
        return 100 * float(self.member_correct(split).mean())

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
    return max(own, key=lambda ensemble: ensemble.single_accuracy("dev"), default=None)


def best_ensemble(ensembles: Iterable[Ensemble], *models: str) -> Ensemble | None:
    """Of these models' ensembles, the one with the highest dev accuracy."""
    own = (ensemble for ensemble in ensembles if ensemble.model in models)
    return max(own, key=lambda ensemble: ensemble.accuracy("dev"), default=None)


def check_titles(titles: Sequence[str]) -> list[str]:
    """Each on one line. Two arms with one title could not be told apart."""
    found = [" ".join(title.split()) for title in titles]
    for title in (title for title in found if title and found.count(title) > 1):
        raise InputError(f"The title {title!r} is given twice. Give each arm its own.")
    for title in (title for title in found if len(title) > LONGEST_TITLE or not title.isprintable()):
        raise InputError(f"A title is plain text of at most {LONGEST_TITLE} characters, not {title[:99]!r}.")
    return found


@dataclass(frozen=True, eq=False)
class Results:
    labels: tuple[str, ...]
    gold: Arrays
    """Positions in `labels` for dev, test and each evaluation set, in that order."""
    arms: tuple[Arm, ...]
    """The first is the reference of a comparison."""

    @classmethod
    def of(cls, labels: tuple[str, ...], gold: Arrays, arms: Sequence[Arm]) -> "Results":
        """These arms, joined where they belong together."""
        shapes = {split: (len(own), len(labels)) for split, own in gold.items()}
        answered = [member for arm in arms for member in arm.members if member.run.diverged is None]
        for member in answered:
            if {split: own.shape for split, own in member.probabilities.items()} != shapes:
                raise Damaged(f"{member.folder} does not have a prediction for each of these pairs.")
        return cls(labels, gold, arrange(arms))

    @classmethod
    def load(cls, folder: Path) -> "Results":
        """Read what `save` wrote. `joining.load_records` also takes other folders, and joins several."""
        return cls.of(*saving.load(folder))

    def save(self, folder: Path, maker: str = "pipeline") -> None:
        saving.save(folder, self.labels, self.gold, self.arms, maker)

    def titled(self, titles: Sequence[str]) -> "Results":
        """With a title for each arm in turn. An empty one leaves the arm its name."""
        if len(titles) != len(self.arms):
            names = "; ".join(arm.name for arm in self.arms)
            raise InputError(f"Give --title once for each arm, in this order: {names}.")
        arms = (replace(arm, title=title) for arm, title in zip(self.arms, check_titles(titles), strict=True))
        return replace(self, arms=tuple(arms))

    def check_answered(self) -> None:
        """Refuse records that hold no answer at all. They can still be saved, and joined to others."""
        if not self.ensembles:
            raise InputError("Every member diverged, so there is no result. Lower train.learning_rate.")

    @cached_property
    def ensembles(self) -> tuple[Ensemble, ...]:
        """One for each arm and dropout, unless all its members diverged."""
        found = (Ensemble.of(arm, cell, self.gold) for arm in self.arms for cell in arm.cells)
        return tuple(filter(None, found))

    @property
    def runs(self) -> tuple[Record, ...]:
        """The members of each arm in turn, diverged or not. In a sweep, two arms may have the same one."""
        return tuple(run for arm in self.arms for run in arm.runs)

    @property
    def models(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(arm.model for arm in self.arms))

    @property
    def keys(self) -> tuple[str, ...]:
        """Those that are swept, or that tell two arms of some model apart."""
        return tuple(dict.fromkeys(key for arm in self.arms for key in arm.values))

    @property
    def pairs(self) -> dict[str, SplitOrigin]:
        """The first arm's. The others have the same sentences in every split but train."""
        return self.arms[0].pairs

    @property
    def average(self) -> str:
        """The first arm's."""
        return self.arms[0].average

    @property
    def inputs(self) -> dict[str, Inputs]:
        """By the arm's name."""
        return {arm.name: arm.inputs for arm in self.arms}

    @property
    def splits(self) -> tuple[str, ...]:
        return tuple(self.gold)

    @property
    def diverged(self) -> tuple[Record, ...]:
        return tuple(run for run in self.runs if run.diverged is not None)

    @property
    def unanswered(self) -> dict[str, int]:
        """By split, the most pairs to which an arm gives no label, if there are any."""
        masks = [(split, arm.inputs.unanswered(split)) for split in self.splits for arm in self.chosen]
        counts = [(split, int(mask.sum())) for split, mask in masks if mask is not None]
        return {own[0][0]: max(own)[1] for own in grouped(counts, lambda each: each[0])}

    @property
    def best(self) -> Ensemble:
        """The ensemble with the highest dev accuracy; of equals, the first in the grid."""
        self.check_answered()
        return max(self.ensembles, key=lambda ensemble: ensemble.accuracy("dev"))

    def choose(self, name: str, dropout: float | None = None) -> Ensemble:
        """The ensemble of this model or arm at this dropout. Of several, the one that is best on dev."""
        self.check_answered()
        named = [ensemble for ensemble in self.ensembles if name in (ensemble.model, ensemble.arm.name)]
        if not named:
            trained = ", ".join(ensemble.arm.name for ensemble in self.leaders)
            raise InputError(f"No {name} has been trained here. The trained models are {trained}.")
        wanted = [ensemble for ensemble in named if dropout in (None, ensemble.dropout)]
        if not wanted:
            trained = ", ".join(dict.fromkeys(str(ensemble.dropout) for ensemble in named))
            raise InputError(f"{name} was not trained at dropout {dropout}, only at {trained}.")
        return max(wanted, key=lambda ensemble: ensemble.accuracy("dev"))

    @property
    def leaders(self) -> list[Ensemble]:
        """Each arm's ensemble that is best on dev."""
        each = grouped(self.ensembles, lambda ensemble: ensemble.arm)
        return [max(own, key=lambda ensemble: ensemble.accuracy("dev")) for own in each]

    @cached_property
    def comparable(self) -> dict[Arm, list[Ensemble]]:
        """Each arm's ensembles at the dropouts that all arms of its model tried, so that none is tuned more.

        An arm keeps all its own if the dropouts are swept, or if that would leave it none.
        """
        found = {}
        for own in grouped(self.ensembles, lambda ensemble: ensemble.arm):
            rivals = [arm for arm in self.arms if arm.model == own[0].model]
            shared = set.intersection(*({run.member.dropout for run in arm.runs} for arm in rivals))
            kept = [each for each in own if each.dropout in shared or "grid.dropouts" in self.keys]
            found[own[0].arm] = kept or own
        return found

    @cached_property
    def chosen(self) -> dict[Arm, Ensemble]:
        """Of each arm's `comparable` ensembles, the one whose single members are best on dev."""
        return {arm: max(own, key=lambda e: e.single_accuracy("dev")) for arm, own in self.comparable.items()}

    @cached_property
    def fingerprint(self) -> str:
        """Tells these results from any others: it covers the gold labels, every training and its answers."""
        arms = [
            [arm.name, arm.average, [[*_training(m.run), _digests(m.probabilities)] for m in arm.members]]
            for arm in self.arms
        ]
        masks = (arm.inputs.unanswered(split) for arm in self.arms for split in self.splits)
        unanswered = [np.flatnonzero(mask).tolist() for mask in masks if mask is not None]
        return hashed([self.labels, _digests(self.gold), arms, *unanswered])[:12]


def _training(run: Record) -> tuple[object, ...]:
    return run.member.name, run.key, asdict(run.settings), run.training


def _digests(arrays: Arrays) -> dict[str, str]:
    return {name: hashlib.sha256(array.tobytes()).hexdigest() for name, array in arrays.items()}
