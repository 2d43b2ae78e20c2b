"""What a report is made from: the results, their scores and verdicts, and the models that it follows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from maxcosine.config import meanings
from maxcosine.config.catalog import MODELS, PAPER_BASELINES, PAPER_VARIANTS
from maxcosine.corpus.tokenised import NOT_ENTAILMENT, Corpus
from maxcosine.evaluation import paper, scaling
from maxcosine.evaluation.claims import Finding, judge
from maxcosine.evaluation.diagnostics import Bin, calibration
from maxcosine.evaluation.scores import Score, Scores
from maxcosine.evaluation.study import Curve, Effect, Study
from maxcosine.records.arms import Arm, grouped, shown
from maxcosine.records.inputs import VectorOrigin
from maxcosine.records.results import Ensemble, Results, best_ensemble, is_right
from maxcosine.report.text import listed

TRAIN_SIZE = "corpus.train_pairs"


@dataclass(frozen=True)
class Growth:
    """A curve over the size of SNLI's train set, and where it leads."""

    curve: Curve
    published: float
    """The paper's figure for its largest arm's model and dropout, or NaN."""
    beyond: scaling.Extrapolation | None
    """From its largest size to the paper's. None if its sizes are too few or too small, or reach it."""

    @property
    def explains(self) -> str:
        """Whether the missing data can explain the gap to the paper. Empty if that cannot be asked."""
        if not self.beyond or np.isnan(self.published):
            return ""
        last = self.curve.points[-1][1]
        if self.published <= last.accuracy:
            return "We do not score lower."
        if self.published > self.beyond.high[-1]:
            return "Only in part."
        return "This run cannot tell." if self.beyond.low[-1] <= last.low else "Yes, it can."


@dataclass(frozen=True)
class Experiment:
    name: str
    results: Results
    corpus: Corpus | None = None
    """A corpus with the same test pairs. Only the words of the example mistakes come from it."""

    def groups(self, split: str) -> np.ndarray:
        """Each pair's premise, numbered from 0."""
        return self.results.pairs[split].arrays["premise"]

    @cached_property
    def scores(self) -> dict[str, Scores]:
        return {split: Scores(self.results, split, self.groups(split)) for split in self.results.splits}

    @cached_property
    def findings(self) -> list[Finding]:
        return judge(self.scores["test"], self.on_snli)

    @property
    def on_snli(self) -> bool:
        """Whether the paper's figures can stand beside ours: test is SNLI's, and no arm reads an encoder."""
        libraries = dict(self.libraries)
        return self.results.pairs["test"].labels == paper.TEST_LABELS and "encoder" not in libraries

    @cached_property
    def first_arms(self) -> list[Arm]:
        """Each model's first arm that did not diverge. These stand for the models where the paper is met."""
        each = grouped(self.results.arms, lambda arm: arm.model)
        return [next(filter(self.results.chosen.__contains__, own), own[0]) for own in each]

    @property
    def first_ensembles(self) -> list[Ensemble]:
        return [ensemble for ensemble in self.results.ensembles if ensemble.arm in self.first_arms]

    @property
    def epoch_limits(self) -> set[int]:
        """Those under which the paper's variants trained."""
        variants = (arm for arm in self.first_arms if arm.model in PAPER_VARIANTS)
        return {run.settings.epochs for arm in variants for run in arm.runs}

    @cached_property
    def nearest(self) -> Ensemble | None:
        """The paper's full model, or else the last of the paper's tables that is here."""
        models = reversed((*PAPER_BASELINES, *PAPER_VARIANTS))
        return next(filter(None, (best_ensemble(self.first_ensembles, model) for model in models)), None)

    @cached_property
    def studies(self) -> dict[str, Study]:
        """By split. Arms that keys tell apart are set against the first; models against the one they vary."""
        results, full = self.results, next((a for a in self.results.chosen if a.model == paper.FULL), None)
        if not results.keys and (first := full or self._ablated):
            results = replace(results, arms=tuple(sorted(results.arms, key=lambda arm: arm is not first)))
        return {split: Study.of(results, split) for split in results.splits if split != "dev"}

    @property
    def study(self) -> Study:
        return self.studies["test"]

    @cached_property
    def _ablated(self) -> Arm | None:
        """The model, if there is one beside the paper's, that others here are with a part switched off."""
        known = [arm for arm in self.results.chosen if arm.model in MODELS]
        families = grouped(known, lambda arm: MODELS[arm.model].location)
        wholes = (a for own in families if len(own) > 1 for a in own if not MODELS[a.model].options)
        return next((arm for arm in wholes if arm.model not in PAPER_VARIANTS), None)

    @cached_property
    def growths(self) -> list[Growth]:
        found, scores = [], self.scores["test"]
        for curve in (c for c in self.study.curves if self.on_snli and c.key == TRAIN_SIZE):
            sizes, ensembles = [size for size, _ in curve.points], [s.ensemble for _, s in curve.points]
            own = [scores.of(e) if self.study.joined else scores.singles[e] for e in ensembles]
            beyond = None
            if len(set(sizes)) >= scaling.FEWEST_SIZES and 1 < paper.TRAIN_PAIRS / sizes[-1] <= scaling.REACH:
                beyond = scaling.extrapolate(sizes, own, np.geomspace(sizes[-1], paper.TRAIN_PAIRS, 12))
            found.append(Growth(curve, own[-1].published, beyond))
        return found

    @cached_property
    def question(self) -> str:
        """What the first screen answers: "comparison", "reproduction", or what the best model is "worth"."""
        results, models = self.results, self.results.models
        if len(results.chosen) < 2:
            return "reproduction" if self.on_snli and self.nearest else "worth"
        if results.keys:  # smaller train sets that are joined to the paper's grid belong to its reproduction
            joined = results.keys == (TRAIN_SIZE,) and not any(arm.swept for arm in results.arms)
            return "reproduction" if joined and self.on_snli and paper.FULL in models else "comparison"
        papers = {*models} & {*PAPER_VARIANTS, *PAPER_BASELINES}
        if self.on_snli:
            enough = self.nearest and (len(papers) > 1 or paper.FULL in papers)
            return "reproduction" if enough else "comparison"
        return "comparison" if self._ablated else "worth"

    @cached_property
    def featured(self) -> list[Ensemble]:
        """The ensemble that is best on dev and, if that is another, the best of the paper's variants."""
        best, variant = self.results.best, best_ensemble(self.results.ensembles, *PAPER_VARIANTS)
        return [best, variant] if variant and variant is not best else [best]

    @cached_property
    def libraries(self) -> list[tuple[str, VectorOrigin]]:
        """Each file of word vectors that some model reads, with the library that it stands for."""
        inputs = [arm.inputs for arm in reversed(self.results.arms)]
        found = {(name, own.sha256): (name, own) for each in inputs for name, own in each.libraries.items()}
        return [found[key] for key in sorted(found)]

    @cached_property
    def ranked(self) -> list[Ensemble]:
        """Each arm at its best dropout, the best single members on dev first."""
        return sorted(self.results.chosen.values(), key=lambda ensemble: -ensemble.single_accuracy("dev"))

    @cached_property
    def calibrations(self) -> dict[Ensemble, list[Bin]]:
        return {ensemble: calibration(ensemble, "test", self.groups("test")) for ensemble in self.featured}

    @property
    def majority(self) -> tuple[str, Score]:
        """The commonest label in train, and the test score of always answering it."""
        labels, counts = self.results.labels, self.results.pairs["train"].labels
        label = max(labels, key=lambda label: counts.get(label, 0))
        return label, self.scores["test"].fixed(is_right(labels.index(label), self.results.gold["test"]))

    def classes(self, split: str) -> dict[str, np.ndarray]:
        """Which pairs have each gold label."""
        names = {**dict(enumerate(self.results.labels)), NOT_ENTAILMENT: "non-entailment"}
        gold = self.results.gold[split]
        return {name: gold == label for label, name in names.items() if label in gold}


def departures(arms: Iterable[Arm]) -> dict[str, list[str]]:
    """The paper's models among these arms, by each setting of theirs that is not the paper's."""
    found: dict[str, list[str]] = {}
    for arm in (arm for arm in arms if arm.model in PAPER_VARIANTS + PAPER_BASELINES):
        train, fusion = arm.runs[0].settings, arm.settings["match.fusion"]
        dropouts = sorted({run.member.dropout for run in arm.runs}.difference(paper.DROPOUTS))
        compared: list[tuple[str, object, object]] = [
            ("width", train.hidden, paper.TABLE_2.get(arm.model, (paper.HIDDEN,))[0]),
            ("optimiser", train.optimizer, "adam"),
            ("start", "a trained model" if train.start_from else "random", "random"),
            ("code", "edited" if arm.edited else "original", "original"),
        ]
        if arm.model in PAPER_VARIANTS:  # it gives no more of its baselines' settings
            compared += [
                ("seeds", len({run.member.seed for run in arm.runs}), paper.SEEDS),
                ("dropout", listed(dropouts or paper.DROPOUTS), listed(paper.DROPOUTS)),
                ("batch size", train.batch_size, paper.BATCH_SIZE),
                ("learning rate", train.learning_rate, paper.LEARNING_RATE),
                ("schedule", train.schedule if train.decay == 1 else "falling", "constant"),
                ("fusion", fusion, "none" if fusion == "none" else "concatenate"),
            ]
        for setting, ours, theirs in compared:
            if ours != theirs:
                found.setdefault(f"{setting} {ours} (paper: {theirs})", []).append(arm.model)
    return found


def name(arm: Arm) -> str:
    return f"{arm.model} ({arm.title})" if arm.title else arm.name


def title(ensemble: Ensemble) -> str:
    return name(ensemble.arm) + (" ensemble" if len(ensemble.runs) > 1 else " model")


def sides(effect: Effect) -> Iterator[tuple[str | int, str]]:
    """The value before and the value after, each with its meaning if it needs one. A title is a meaning."""
    for value, own in zip((effect.reference, effect.value), zip(*effect.steps, strict=True), strict=True):
        titled = own[0].arm.title if len(own) == 1 else ""
        written = value if type(value) is int else shown(value)
        meaning = titled or meanings.of_value(effect.key, str(written))
        yield (meaning, "") if titled and effect.key == "arm" else (written, meaning)
