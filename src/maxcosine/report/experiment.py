"""What a report is made from, and its figures as data frames: results.csv, and what DVC shows and plots."""

import math
import statistics
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from maxcosine.config.catalog import MODELS, PAPER_VARIANTS
from maxcosine.corpus.tokenised import Corpus
from maxcosine.evaluation import paper
from maxcosine.evaluation.claims import Claim, judge
from maxcosine.evaluation.diagnostics import accuracy_by_size, calibration
from maxcosine.evaluation.origins import Library
from maxcosine.evaluation.results import Ensemble, Results, best_ensemble, best_single
from maxcosine.evaluation.scores import Difference, Score, Scores
from maxcosine.evaluation.statistics import accuracy_interval
from maxcosine.members.record import Record
from maxcosine.report.document import Row

MOST_PLOTTED_PAIRS = 20_000
TWO_SEEDS = "Two seeds say little about the spread over seeds, so p may be too small."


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
    def claims(self) -> dict[int, Claim]:
        return dict(enumerate(judge(self.scores["test"]), start=1))

    @property
    def on_snli(self) -> bool:
        """Whether the test split is SNLI's. Only then can the paper's figures stand beside ours."""
        return self.results.pairs["test"].labels == paper.TEST_LABELS

    @cached_property
    def chosen(self) -> dict[str, Ensemble]:
        """Each model at the dropout where its single members are best on dev, unless they all diverged."""
        found = (best_single(self.results.ensembles, model) for model in self.results.models)
        return {ensemble.model: ensemble for ensemble in found if ensemble}

    @cached_property
    def featured(self) -> list[Ensemble]:
        """The ensemble that is best on dev and, if that is another, the best of the paper's variants."""
        best, variant = self.results.best, best_ensemble(self.results.ensembles, *PAPER_VARIANTS)
        return [best, variant] if variant and variant is not best else [best]

    @cached_property
    def libraries(self) -> list[tuple[str, Library]]:
        """Each file of word vectors that some model reads, with the library that it stands for."""
        inputs = self.results.inputs.values()
        found = {(name, own.sha256): (name, own) for each in inputs for name, own in each.libraries.items()}
        return [found[key] for key in sorted(found)]

    def accuracies(self, ensemble: Ensemble, split: str, single: str, joined: str) -> Row:
        """Table columns: the members' mean with their deviation and, if there are several, their ensemble."""
        scores, each = self.scores[split], ensemble.member_accuracies(split)
        row = accuracy(single, scores.singles[ensemble], statistics.stdev(each) if len(each) > 1 else None)
        return row | (accuracy(joined, scores.ensembles[ensemble]) if len(each) > 1 else {})

    def results_table(self) -> pd.DataFrame:
        """A row for each member and each ensemble. What diverged has a row too, with no accuracies."""
        splits, rows = self.results.splits, []
        ensembles = {(ensemble.model, ensemble.dropout): ensemble for ensemble in self.results.ensembles}
        for cell, group in groupby(self.results.runs, lambda run: (run.model, run.member.dropout)):
            runs, ensemble = list(group), ensembles.get(cell)
            for run in runs:
                rows.append(_cost([run]) | {"seed": run.member.seed, "epochs": len(run.history)})
                if ensemble and run in ensemble.runs:
                    rows[-1]["best_epoch"] = run.best_epoch
                    for split in splits:
                        correct = ensemble.member_correct(split)[ensemble.runs.index(run)]
                        interval = accuracy_interval(correct, self.groups(split))
                        rows[-1] |= _ends(split, 100 * float(correct.mean()), *interval)
            rows.append(_cost(runs) | {"seed": "ensemble"})
            for split, scores in self.scores.items():
                if ensemble:
                    rows[-1] |= _ends(split, scores.of(ensemble).percent, *scores.of(ensemble).interval())
        columns = ["model", "dropout", "seed", *(f"{split}_accuracy" for split in splits)]
        columns += [f"{split}_{end}" for split in splits for end in ("low", "high")]
        columns += ["members", "diverged", "best_epoch", "epochs", "parameters", "train_seconds"]
        return pd.DataFrame(rows, columns=[*columns, "pairs_per_second"], dtype=object)

    def metrics(self) -> Row:
        """The ensemble that is best on dev, and then each model's own best."""
        results, best = self.results, self.results.best
        accuracies = {f"{split}_accuracy": round(best.accuracy(split), 2) for split in results.splits}
        return {
            "best": {"model": best.model, "dropout": best.dropout, **accuracies},
            "diverged": len(results.diverged),
            **{s: {e.model: round(e.accuracy(s), 2) for e in results.leaders} for s in ("dev", "test")},
        }

    def costs(self) -> pd.DataFrame:
        """Each model's single members: their test accuracy, their size and their speed."""
        singles = self.scores["test"].singles
        rows = [
            (
                model,
                singles[e].percent,
                e.runs[0].parameters,
                statistics.median(r.pairs_per_second for r in e.runs),
            )
            for model, e in self.chosen.items()
        ]
        return pd.DataFrame(rows, columns=["model", "test_accuracy", "parameters", "pairs_per_second"])

    def plots(self) -> dict[str, pd.DataFrame]:
        """By file name. All but `models` are about the ensemble that is best on dev."""
        best, labels = self.results.best, np.array(self.results.labels, object)
        epochs = min(len(run.history) for run in best.runs)
        history = pd.DataFrame(asdict(epoch) for run in best.runs for epoch in run.history[:epochs])
        sizes, bins = accuracy_by_size(best, "test"), calibration(best, "test", self.groups("test"))
        actual, predicted = labels[best.gold["test"]], labels[best.probabilities("test").argmax(axis=-1)]
        pairs = pd.DataFrame({"actual": actual, "predicted": predicted})
        return {
            "learning_curves": history.groupby("epoch")[["dev_accuracy", "train_loss", "dev_loss"]]
            .mean()
            .reset_index(),
            "ensemble_size": pd.DataFrame(enumerate(sizes, 1), columns=["members", "test_accuracy"]),
            "calibration": pd.DataFrame({"confidence": b.mean, "accuracy": b.accuracy} for b in bins),
            "confusion": pairs[:: math.ceil(len(pairs) / MOST_PLOTTED_PAIRS)],
            "models": self.costs(),
        }


def _ends(split: str, percent: float, low: float, high: float) -> Row:
    return {f"{split}_accuracy": percent, f"{split}_low": low, f"{split}_high": high}


def _cost(runs: list[Record]) -> Row:
    """What these members cost together."""
    kept = [run for run in runs if run.diverged is None]
    return {
        "model": runs[0].model,
        "dropout": runs[0].member.dropout,
        "members": len(kept),
        "diverged": len(runs) - len(kept),
        "parameters": sum(run.parameters for run in kept) or None,
        "train_seconds": sum(run.seconds for run in runs),
        "pairs_per_second": round(1 / sum(1 / run.pairs_per_second for run in kept)) if kept else None,
    }


def accuracy(column: str, score: Score, deviation: float | None = None) -> Row:
    low, high = score.interval()
    return {column: score.percent, f"{column} sd": deviation, f"{column} low": low, f"{column} high": high}


def difference(column: str, found: Difference, p: str = "p") -> Row:
    return {column: found.effect, f"{column} low": found.low, f"{column} high": found.high, p: found.p}


def marks(ensemble: Ensemble) -> str:
    """`document.MARKS` explains them."""
    return ("‡" if ensemble.diverged else "†" if len(ensemble.runs) == 1 else "") + "§" * ensemble.cut_short


def title(ensemble: Ensemble) -> str:
    return ensemble.model + (" ensemble" if len(ensemble.runs) > 1 else " model")


MEANINGS = {
    "base": "the paper's model without its options: an LSTM reads each hypothesis word with its match",
    "biEmb": "the paper's model with two libraries of word vectors",
    "biWay": "the paper's model, matching in both directions",
    paper.FULL: "the paper's full model, with two libraries of word vectors and matches in both directions",
    "separate": "a baseline of the paper: one LSTM for each sentence",
    "sequential": "a baseline of the paper: a second LSTM reads the hypothesis on from the premise",
    "attention": "a baseline of the paper: a sequential LSTM that attends to the premise once, at the end",
    "word-by-word": "a baseline of the paper: a sequential LSTM that attends to the premise at every word",
    "mlstm": "a baseline of the paper: the match-LSTM",
    "hypothesis-only": "a baseline that never sees the premise",
    "esim": "a later baseline that is not in the paper: ESIM, by Chen et al. (2017)",
    "plus": "ours, not the paper's: max-cosine matches, compared in context",
    "plus-learned": "ours, not the paper's: max-cosine matches between learned states, compared in context",
}


def meaning(model: str) -> str:
    """Whose model this is and what it does."""
    whole, _, part = model.partition("-no-")
    if whole in ("plus", "plus-learned") and part:
        return f"ours, not the paper's: {whole} without its part “{part}”"
    return MEANINGS.get(model) or "an added model" + (f": {MODELS[model].title}" if model in MODELS else "")
