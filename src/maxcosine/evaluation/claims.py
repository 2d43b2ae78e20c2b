"""The paper's five claims as 13 differences of accuracy that should be positive, and the verdict on each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from math import nan

from maxcosine.config.catalog import PAPER_BASELINES, PAPER_VARIANTS
from maxcosine.evaluation.paper import FULL, SEEDS, TABLE_2
from maxcosine.evaluation.scores import Difference, Score, Scores, corrected, mean
from maxcosine.prediction.accuracy import ALPHA
from maxcosine.records.results import Ensemble, best_ensemble, best_single

OPTIONS = ("the ensemble", "biWay", "biEmb")
WITHOUT = {"biWay": {"biWay": "base", FULL: "biEmb"}, "biEmb": {"biEmb": "base", FULL: "biWay"}}
"""For each option, the variants that have it and what each becomes without it."""
LEEWAY = 2.0
"""The points by which a baseline may fall further short of its published figure than the full model does."""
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

    def _rivals(self, baseline: str) -> tuple[Score, Score] | None:
        """The full ensemble and a baseline's single models, each at its best dropout, as in Table 2."""
        full = best_ensemble((e for e in self._cells if len(e.runs) > 1), FULL)
        if not full or not (other := best_single(self._cells, baseline)):
            return None
        return replace(self._scores.ensembles[full], published=TABLE_2[FULL][1]), self._scores.singles[other]

    def lead(self, baseline: str) -> Score | None:
        return minus(*rivals) if (rivals := self._rivals(baseline)) else None

    def unreproduced(self, baseline: str) -> bool:
        """Whether it falls short of its published figure by over `LEEWAY` more than the full model does."""
        if not (rivals := self._rivals(baseline)):
            return False
        full, other = (max(each.published - each.percent, 0) for each in rivals)
        return round(other - full, 6) > LEEWAY


class Verdict(StrEnum):
    HOLDS = "holds"
    OTHER_WAY = "goes the other way"
    SMALLER = "smaller than the paper says"
    TOO_CLOSE = "too close to tell"
    CUT_SHORT = "training was cut short"
    NOT_REPRODUCED = "baseline not reproduced"
    NOT_TESTED = "not tested"

    @classmethod
    def of(cls, found: Difference | None, unreproduced: bool, as_in_paper: bool) -> "Verdict":
        """The first four can be read off the corrected interval.

        An ensemble's gain grows with its size, so only one of the paper's size can refute the paper's figure.
        """
        if found is None:
            return cls.NOT_TESTED
        if unreproduced:
            return cls.NOT_REPRODUCED
        if found.cut_short:
            return cls.CUT_SHORT
        if found.p < ALPHA:
            return cls.HOLDS if found.effect > 0 else cls.OTHER_WAY
        return cls.SMALLER if as_in_paper and found.high < found.published else cls.TOO_CLOSE


@dataclass(frozen=True)
class Finding:
    """One of the comparisons behind a claim."""

    claim: int
    statement: str
    difference: Difference | None
    """Corrected for the comparisons of all five claims."""
    verdict: Verdict
    baseline: str | None
    """The one that it is about, in the fifth claim."""


def _as_in_paper(score: Score | None) -> bool:
    """Whether each variant in it has as many seeds as in the paper."""
    return score is not None and all(len(e.runs) == SEEDS for e in score.sources if e.model in PAPER_VARIANTS)


def judge(scores: Scores, on_snli: bool = True) -> list[Finding]:
    """The paper's own figures have a say only on SNLI."""
    grid = Contrasts(scores)
    ensemble, bi_way, bi_emb = map(grid.effect, OPTIONS)
    baselines = {f"The full model beats “{model}”": model for model in PAPER_BASELINES}
    claims = [
        {f"The full model needs {option}": grid.removal(option) for option in OPTIONS},
        {
            "The ensemble adds more than biWay": minus(ensemble, bi_way),
            "biWay adds more than biEmb": minus(bi_way, bi_emb) if ensemble else None,
        },
        {
            f"The ensemble adds more to biWay than to {m}": grid.gain_over("biWay", m)
            for m in ("base", "biEmb")
        },
        {"The ensemble adds more at lower dropout": grid.gain_at_low_dropout()},
        {statement: grid.lead(model) for statement, model in baselines.items()},
    ]
    family = {statement: score for parts in claims for statement, score in parts.items()}
    tests = corrected(family)
    if not on_snli:
        tests = {statement: replace(found, published=nan) for statement, found in tests.items()}
    lost = {statement for statement, model in baselines.items() if on_snli and grid.unreproduced(model)}
    verdicts = {
        said: Verdict.of(tests.get(said), said in lost, _as_in_paper(family[said])) for said in family
    }
    return [
        Finding(claim, said, tests.get(said), verdicts[said], baselines.get(said))
        for claim, parts in enumerate(claims, start=1)
        for said in parts
    ]
