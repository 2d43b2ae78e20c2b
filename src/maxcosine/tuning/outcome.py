"""What fine-tuning gained on the held-out pairs, in words for the terminal and for the model's card."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from maxcosine import __version__
from maxcosine.config.catalog import MODELS
from maxcosine.corpus.pairs import PairRow
from maxcosine.evaluation.scores import Difference, Score
from maxcosine.export.card import LIGHT, TORCH, literal, of_reading
from maxcosine.prediction.accuracy import ALPHA
from maxcosine.prediction.bulk import Scorer
from maxcosine.prediction.encoder_lexicon import EncoderLexicon
from maxcosine.prediction.folder import Export
from maxcosine.prediction.predictor import Predictor
from maxcosine.tuning.task import Task

SPECIALISED = "It is now specialised to pairs like these, and may be much worse on any others."
CARD = """\
# {title}, fine-tuned

> **It was fine-tuned** from “{origin}”, whose weights have the SHA-256 {digest}. So it also learnt from that
> model's data, which that model's card gives with their licences. It runs without that model.
>
> **{specialised}**

Given a premise and a hypothesis, this model chooses among: {labels}.
It is `{model}`, as `maxcosine finetune` of maxcosine {version} left it.

```sh
maxcosine predict THIS_FOLDER --premise "The boy opened the door." --hypothesis "The child opened the door."
```

{runtime} {vectors}

## Data and accuracy

It learnt from {train:,} pairs of {source}{taught}, for up to {epochs} epochs.
Another {dev:,} chose the epoch. `model.json` may hold a few of their words.

{figures}

{verdict} The held-out pairs share no premise with the others. A label is no check of facts.

## How it reads text

{reading}
"""


@dataclass(frozen=True)
class Outcome:
    """Accuracies are in percent, on test."""

    pairs: int
    before: float
    after: float
    gain: Difference
    guess: str | None
    """If the old model lacks the labels, `before` is that of always giving this one, train's commonest."""

    @classmethod
    def of(cls, old: Predictor, new: Predictor, task: Task) -> "Outcome":
        """The report's paired test, with both models' answers taken as given."""
        rows, guess = task.splits["test"], None
        if task.from_old:
            before = correct(old, rows, task.from_old)
        else:
            [(guess, _)] = Counter(row.label for row in task.splits["train"]).most_common(1)
            before = np.array([row.label == guess for row in rows])
        premises = np.unique(np.array([row.premise for row in rows], object), return_inverse=True)[1]
        first, second = (
            Score(right * 1.0, premises, np.zeros(0), 0.0, np.inf, frozenset())
            for right in (before, correct(new, rows))
        )
        return cls(len(rows), first.percent, second.percent, (second - first).difference(), guess)

    @property
    def figures(self) -> list[str]:
        gain, guessing = self.gain, f" (always answering {self.guess})" if self.guess else ""
        p = "p < 0.001" if gain.p < 0.001 else f"p = {gain.p:.3f}"
        return [
            f"Accuracy on {self.pairs:,} held-out pairs: {self.before:.2f}% before{guessing}, "
            f"and {self.after:.2f}% after.",
            f"Paired test: {gain.effect:+z.2f} points "
            f"(95% interval {gain.low:z.2f} to {gain.high:z.2f}, {p}).",
        ]

    @property
    def verdict(self) -> str:
        rival = f"always answering {self.guess}" if self.guess else "the one it started from"
        if self.gain.effect <= 0:
            return f"The new model is no better than {rival}."
        if self.gain.p >= ALPHA:
            return f"The new model may be no better than {rival}: on so few pairs, this gain could be chance."
        return f"The new model is better than {rival}."


def correct(
    predictor: Predictor, rows: Sequence[PairRow], names: Mapping[str, str] | None = None
) -> np.ndarray:
    """(pairs,) bool. `names` says what each of the model's labels counts as."""
    names = names or {label: label for label in predictor.labels}
    return np.array([names.get(found.label or "") == row.label for row, found in Scorer(predictor)(rows)])


def tuned_card(
    export: Export, task: Task, outcome: Outcome, origin: str, digest: str, source: str, epochs: int
) -> str:
    """`origin` names the old model, `digest` its weights, and `source` the pairs."""
    manifest, lexicon = export.manifest, export.lexicon
    vectors = "This folder holds that model's word vectors, whose licences apply."
    if isinstance(lexicon, EncoderLexicon):
        place = "holds, so its licence applies" if lexicon.carried else "only names"
        encoder = f"the frozen encoder {literal(lexicon.encoder.origin.pinned)}"
        vectors = f"It reads layer {lexicon.encoder.layer} of {encoder}, which this folder {place}."
    taught = sum(bool(row.soft) for row in task.splits["train"])
    return CARD.format(
        title=MODELS[manifest.model].title,
        origin=literal(origin),
        digest=digest[:12],
        specialised=SPECIALISED,
        labels=", ".join(map(literal, manifest.labels)),
        model=manifest.model,
        version=__version__,
        runtime=LIGHT if export.graph else TORCH,
        vectors=vectors,
        train=len(task.splits["train"]),
        dev=len(task.splits["dev"]),
        source=literal(source),
        taught=f", {taught:,} of them model-labelled" if taught else "",
        epochs=epochs,
        figures="\n".join(f"- {literal(line)}" for line in outcome.figures),
        verdict=literal(outcome.verdict),
        reading=of_reading(manifest.reading, measured="with"),
    )
