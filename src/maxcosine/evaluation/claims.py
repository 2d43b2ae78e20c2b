"""The paper's five claims as differences of accuracy that must all be positive, and the verdict on each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from maxcosine.config.catalog import PAPER_BASELINES, PAPER_VARIANTS
from maxcosine.evaluation.paper import FULL
from maxcosine.evaluation.scores import Difference, Score, Scores, corrected, mean
from maxcosine.prediction.accuracy import ALPHA
from maxcosine.records.results import Ensemble, best_ensemble, best_single

OPTIONS = ("the ensemble", "biWay", "biEmb")
WITHOUT = {"biWay": {"biWay": "base", FULL: "biEmb"}, "biEmb": {"biEmb": "base", FULL: "biWay"}}
"""For each option, the variants that have it and what each becomes without it."""
Cell = tuple[str, float]
"""A model and a dropout."""


def minus(first: Score | None, second: Score | None) -> Score | None:
    return first - second if first and second else None


def _mean_of_present(scores: Iterable[Score | None]) -> Score | None:
    present = [score for score in scores if score]
    return mean(present) if present else None


class Contrasts:
    """The claims' differences, between each model's first arm. Each is None where a term is missing."""

    def __init__(self, scores: Scores) -> None:
        self._scores = scores
        first = {ensemble.model: ensemble.arm for ensemble in reversed(scores.singles)}
        self._cells = [ensemble for ensemble in scores.singles if ensemble.arm is first[ensemble.model]]
        self._singles = {(e.model, e.dropout): scores.singles[e] for e in self._cells}
        self._ensembles = {(e.model, e.dropout): e for e in self._cells if len(e.runs) > 1}
        self.dropouts = sorted({dropout for model, dropout in self._singles if model in PAPER_VARIANTS})

    def _gain(self, ensemble: Ensemble) -> Score:
        """What the ensemble adds to the mean of its members."""
        joined, singles = self._scores.together(ensemble), self._scores.apart(ensemble)
        if len(ensemble.runs) > 2:
            return joined - singles
        # Either of two members alone gains nothing, so the jackknife would find no variance at all.
        return replace(joined - singles, borrowed=float(singles.by_seed @ singles.by_seed))

    def _gains(self, models: Iterable[str]) -> list[Score]:
        return [self._gain(e) for (model, _), e in self._ensembles.items() if model in models]

    def _between(self, measure: Callable[[Ensemble], Score], cell: Cell, other: Cell) -> Score | None:
        """One ensemble's measure minus another's. More members gain more, so the larger is cut to match."""
        if not (first := self._ensembles.get(cell)) or not (second := self._ensembles.get(other)):
            return None
        size = min(len(first.runs), len(second.runs))
        return measure(first.first(size)) - measure(second.first(size))

    def removal(self, option: str) -> Score | None:
        """What the full ensemble loses without this option, averaged over dropouts."""
        if option not in WITHOUT:
            return _mean_of_present(self._gains([FULL]))
        together, reduced = self._scores.together, WITHOUT[option][FULL]
        return _mean_of_present(self._between(together, (FULL, d), (reduced, d)) for d in self.dropouts)

    def effect(self, option: str) -> Score | None:
        """What this option adds, averaged over dropouts and over the settings of the other two options."""
        if option not in WITHOUT:
            return _mean_of_present(self._gains(PAPER_VARIANTS))
        steps = [((m, d), (reduced, d)) for d in self.dropouts for m, reduced in WITHOUT[option].items()]
        return _mean_of_present(
            [minus(*map(self._singles.get, step)) for step in steps]
            + [self._between(self._scores.together, *step) for step in steps]
        )

    def gain_over(self, model: str, other: str) -> Score | None:
        """How much more the ensemble adds to one variant than to another, averaged over dropouts."""
        return _mean_of_present(self._between(self._gain, (model, d), (other, d)) for d in self.dropouts)

    def gain_at_low_dropout(self) -> Score | None:
        """How much more the ensemble adds at a variant's lowest dropout than at its highest, on average."""
        cells = (sorted(cell for cell in self._ensembles if cell[0] == model) for model in PAPER_VARIANTS)
        return _mean_of_present(self._between(self._gain, own[0], own[-1]) for own in cells if len(own) > 1)

    def lead(self, baseline: str) -> Score | None:
        """The full ensemble minus a baseline's single models, each at the dropout that is best on dev."""
        full = best_ensemble((e for e in self._cells if len(e.runs) > 1), FULL)
        other = best_single(self._cells, baseline)
        return self._scores.ensembles[full] - self._scores.singles[other] if full and other else None


class Verdict(StrEnum):
    CONFIRMED = "confirmed"
    REFUTED = "refuted"
    INCONCLUSIVE = "inconclusive"
    NOT_TESTED = "not tested"
    CUT_SHORT = "cut short"
    """Of one comparison: a model in it was still learning, so it decides nothing either way."""

    @classmethod
    def of(cls, difference: Difference | None) -> "Verdict":
        if difference is None:
            return cls.NOT_TESTED
        if difference.cut_short:
            return cls.CUT_SHORT
        if difference.p >= ALPHA:
            return cls.INCONCLUSIVE
        return cls.CONFIRMED if difference.effect > 0 else cls.REFUTED

    @classmethod
    def of_all(cls, parts: Iterable["Verdict"]) -> "Verdict":
        """One false part refutes a claim, but it takes every part to confirm it."""
        found = {cls.INCONCLUSIVE if part is cls.CUT_SHORT else part for part in parts}
        return next(v for v in (cls.REFUTED, cls.NOT_TESTED, cls.INCONCLUSIVE, cls.CONFIRMED) if v in found)


@dataclass(frozen=True)
class Claim:
    statement: str
    needs: str
    """What a grid must hold to test it."""
    parts: dict[str, Difference | None]
    """Each comparison, with p corrected for the comparisons of all five claims."""
    sources: frozenset[Ensemble]

    @property
    def verdict(self) -> Verdict:
        return Verdict.of_all(map(Verdict.of, self.parts.values()))


def judge(scores: Scores) -> list[Claim]:
    claims = _claims(Contrasts(scores))
    tests = corrected({name: score for *_, parts in claims for name, score in parts.items()})
    return [
        Claim(
            statement,
            needs,
            {name: tests.get(name) for name in parts},
            frozenset(source for score in parts.values() if score for source in score.sources),
        )
        for statement, needs, parts in claims
    ]


def _claims(grid: Contrasts) -> list[tuple[str, str, dict[str, Score | None]]]:
    ensemble, bi_way, bi_emb = map(grid.effect, OPTIONS)
    return [
        (
            "Removing any one of the three options lowers accuracy.",
            "biEmb, biWay and biEmb-biWay with two seeds or more",
            {f"the full model loses accuracy without {option}": grid.removal(option) for option in OPTIONS},
        ),
        (
            "The ensemble adds most, biWay next, biEmb least.",
            "variants with and without biEmb and biWay, and two seeds or more",
            {
                "the ensemble adds more than biWay": minus(ensemble, bi_way),
                "biWay adds more than biEmb": minus(bi_way, bi_emb) if ensemble else None,
            },
        ),
        (
            "The ensemble adds more to biWay than to base or biEmb.",
            "base, biEmb and biWay with two seeds or more",
            {
                f"the ensemble adds more to biWay than to {m}": grid.gain_over("biWay", m)
                for m in ("base", "biEmb")
            },
        ),
        (
            "The ensemble adds more at lower dropout.",
            "one of the paper's variants at two dropouts, with two seeds or more",
            {"the ensemble adds more at the lowest dropout than at the highest": grid.gain_at_low_dropout()},
        ),
        (
            "The full model beats all five baselines.",
            "all five baselines, and biEmb-biWay with two seeds or more",
            {f"the biEmb-biWay ensemble beats {model}": grid.lead(model) for model in PAPER_BASELINES},
        ),
    ]
