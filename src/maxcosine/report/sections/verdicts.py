"""The paper's claims, each with its verdict in a plain sentence, and the comparisons behind them."""

from collections.abc import Iterator

import numpy as np

from maxcosine.config.catalog import MODELS, PAPER_BASELINES, PAPER_VARIANTS
from maxcosine.evaluation import paper
from maxcosine.evaluation.claims import Claim, Verdict, judge
from maxcosine.report.document import Block, Cell, Finding, Section, counted, listed
from maxcosine.report.experiment import Experiment
from maxcosine.report.sections import cells

OPTIONS = (
    "The base model pairs each hypothesis word with its closest premise word and reads the pairs with an "
    "LSTM. The paper adds three options: biEmb joins two libraries of word vectors, biWay also reads the "
    "premise against the hypothesis, and the ensemble averages models that differ in their seed. The full "
    "model has all three."
)
LOPSIDED = 4  # at this ratio of lengths, the shorter vectors have a weight of 1 in 17 in the joint cosine


def verdicts(experiment: Experiment) -> Section:
    claims = dict(enumerate(judge(experiment.scores["test"]), start=1))
    blocks: list[Block] = [OPTIONS]
    for number, claim in claims.items():
        reason = " ".join([_reason(claim), *_caveats(claim)])
        blocks.append(Finding(f"{number}. {claim.statement}", claim.verdict.value, reason))
    if handicaps := " ".join(_handicaps(experiment)):
        blocks.append(handicaps)
    rows: list[list[Cell]] = [
        [str(number), name, *cells.difference(found), Verdict.of(found).value]
        for number, claim in claims.items()
        for name, found in claim.parts.items()
        if found
    ]
    if rows:
        caption = (
            "Paired differences in test accuracy, in points, each with its own 95% interval over both test "
            "pairs and seeds. The verdict follows p, which is corrected by Holm's method for "
            f"{counted(len(rows), 'comparison')}, so an interval can exclude zero while its verdict is "
            "inconclusive. Inconclusive does not mean that there is no effect. Claims 1 to 3 average over "
            "dropouts. Claim 5 sets an ensemble against single models, as the paper does, each at the "
            "dropout that is best on dev."
        )
        blocks.append(cells.table("claims", caption, ["Claim", "Comparison", "Effect", "p", "Verdict"], rows))
    return Section("The paper's claims", blocks)


def _reason(claim: Claim) -> str:
    tested = {name: found for name, found in claim.parts.items() if found}
    if claim.verdict is Verdict.NOT_TESTED:
        rest = " The table shows the part that this grid does test." if tested else ""
        return f"Testing it takes {claim.needs}.{rest}"
    deciding = [name for name, found in tested.items() if Verdict.of(found) is claim.verdict]
    name = min(deciding, key=lambda name: tested[name].effect)
    effect, p = cells.difference(tested[name])
    figures = f"({effect} points, 95% interval {effect.bounds}, corrected p = {p})".replace("= <", "<")
    if claim.verdict is Verdict.CONTRADICTED:
        return f"The claim implies that {name}, but the difference goes the other way {figures}."
    if claim.verdict is Verdict.SUPPORTED:
        lead = "Every comparison holds. The narrowest shows" if len(tested) > 1 else "This run shows"
        return f"{lead} that {name} {figures}."
    holding = len(tested) - len(deciding)
    count = f"{holding} of its {len(tested)} comparisons {'holds' if holding == 1 else 'hold'}. "
    if not holding:
        count = f"None of its {len(tested)} comparisons is decided. " if len(tested) > 1 else ""
    return f"{count}This run cannot tell whether {name} {figures}."


def _caveats(claim: Claim) -> Iterator[str]:
    if lone := sorted({source.model for source in claim.sources if len(source.runs) == 1}):
        yield f"With one seed for {listed(lone)}, the spread over seeds is taken from the other models."
    if any(len(source.runs) == 2 for source in claim.sources):
        yield cells.TWO_SEEDS
    if thinned := sorted({source.model for source in claim.sources if source.diverged}):
        yield f"Diverged members of {listed(thinned)} are left out, and a smaller ensemble gains less."


def _handicaps(experiment: Experiment) -> Iterator[str]:
    """Why a difference may come out otherwise here than in the paper, whether or not the paper is right."""
    models = (*PAPER_VARIANTS, *PAPER_BASELINES)
    runs = [run for e in experiment.results.ensembles if e.model in models for run in e.runs]
    if 2 * (cut := sum(run.best_epoch == run.settings.epochs for run in runs)) > len(runs) > 1:
        yield (
            f"Of the {len(runs)} members of the paper's models, {cut} were best in the last epoch allowed, "
            "so a difference may show which model learns faster rather than which ends better."
        )
    variants = [ensemble for ensemble in experiment.results.ensembles if ensemble.model in PAPER_VARIANTS]
    if 1 < (size := max((len(ensemble.runs) for ensemble in variants), default=0)) < paper.SEEDS:
        yield f"Ensembles here have {size} members, and so can gain less than the paper's {paper.SEEDS}."
    fused = any(MODELS[ensemble.model].space == "both" for ensemble in variants)
    if fused and experiment.params.match.fusion == "concatenate":
        (least, weak), (most, strong) = sorted(
            (float(np.linalg.norm(embedding.matrix[embedding.pretrained], axis=1).mean()), library)
            for library, embedding in experiment.embeddings.items()
        )
        if most > LOPSIDED * least:
            yield (
                f"These {strong} vectors have a mean length of {most:.1f} and these {weak} vectors "
                f"{least:.1f}, so {weak} counts for little in biEmb's cosine."
            )
