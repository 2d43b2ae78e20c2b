"""The first screen. On SNLI it says whether the paper reproduces; elsewhere, what the best model is worth."""

from collections import Counter
from collections.abc import Iterator

from maxcosine.config.catalog import PAPER_BASELINES, PAPER_VARIANTS
from maxcosine.evaluation import paper
from maxcosine.evaluation.claims import Claim, Verdict, corrected
from maxcosine.evaluation.results import Ensemble, best_ensemble, is_right
from maxcosine.evaluation.scores import Difference
from maxcosine.evaluation.statistics import ALPHA
from maxcosine.report.document import (
    P_VALUE,
    SIGNED,
    Block,
    Finding,
    Headline,
    Notice,
    counted,
    listed,
    number,
)
from maxcosine.report.experiment import Experiment, meaning

CLAIMS = (
    "Xie and Hu (2017) match each word to the closest word of the other sentence. To that base model they "
    "add three options: biEmb (two libraries of word vectors), biWay (matching in both directions) and the "
    "ensemble (the mean of models that differ in their seed). The full model has all three. They claim:"
)


def opening(experiment: Experiment) -> list[Block]:
    blocks = list(_on_snli(experiment) if experiment.on_snli else _on_own_corpus(experiment))
    if lost := experiment.results.diverged:
        names = (
            f"{r.model}, dropout {r.member.dropout}, seed {r.member.seed} (epoch {r.diverged})" for r in lost
        )
        title = f"{counted(len(lost), 'member')} of {len(experiment.results.runs)} diverged."
        blocks.append(Notice(title, f"No mean, ensemble or figure includes {'; '.join(names)}."))
    return blocks


def figures(found: Difference, p: str = "p") -> str:
    """A difference as it stands in a sentence, in brackets."""
    effect, low, high = (number(value, SIGNED) for value in (found.effect, found.low, found.high))
    return f"{effect} points, 95% interval {low} to {high}, {p} = {number(found.p, P_VALUE)}".replace(
        "= <", "<"
    )


def _on_snli(experiment: Experiment) -> Iterator[Block]:
    results, scores, best = experiment.results, experiment.scores["test"], experiment.results.best
    nearest = (best_ensemble(results.ensembles, m) for m in reversed((*PAPER_BASELINES, *PAPER_VARIANTS)))
    lead = next(filter(None, nearest), None)
    ours = (
        f"Best on dev is {best.model} ({meaning(best.model)}). It scores {best.accuracy('test'):.2f}% on test"
    )
    if lead is None:
        yield "These records hold none of the paper's models, so they cannot say whether it reproduces."
        yield from _other_data(experiment)
        yield f"{ours}, as {_members(best)}.{_cut_short(best)}"
        return

    joined, full = len(lead.runs) > 1 and lead.model in PAPER_VARIANTS, lead.model == paper.FULL
    score = (scores.ensembles if joined else scores.singles)[lead]
    # The paper's best dropout is its lowest, and ours is likewise the best of those that were tried.
    published = paper.accuracies(lead.model, paper.DROPOUTS[0])[joined]
    what = ("The paper's full model" if full else lead.model) + " without the ensemble" * (
        full and not joined
    )
    yield Headline({f"{what}, here": f"{score.percent:.1f}%", "In the paper": f"{published:.1f}%"})
    missing = "diverged" if paper.FULL in results.models else "is not in these records"
    low, high = score.interval()
    place = "above" if published > high else "below" if published < low else "inside"
    instead = f"The paper's full model {missing}. The nearest is {lead.model} ({meaning(lead.model)}). "
    yield (
        f"{'' if full else instead}Here it is {_members(lead, joined)}, and scores {score.percent:.2f}% on "
        f"SNLI's test pairs (95% interval {low:.2f} to {high:.2f}). The paper's figure is {place} that "
        f"interval.{_cut_short(lead)}"
    )
    yield from _other_data(experiment)
    yield CLAIMS
    for position, claim in experiment.claims.items():
        yield Finding(f"{position}. {claim.statement}", claim.verdict.value, _tally(claim))
    if best is lead:
        yield "No other model here is better on dev."
    else:
        ahead = f"Against the model at the top, that is {figures((scores.of(best) - score).difference())}."
        yield f"{ours}, as {_members(best, explain=False)}. {ahead}{_cut_short(best)}"


def _on_own_corpus(experiment: Experiment) -> Iterator[Block]:
    results, scores = experiment.results, experiment.scores["test"]
    best, train, test = results.best, results.pairs["train"], results.pairs["test"]
    majority = max(results.labels, key=lambda label: train.labels.get(label, 0))
    right = is_right(results.labels.index(majority), results.gold["test"])
    floors = {"Majority class": scores.fixed(right)}
    meanings = {"Majority class": f"always answering “{majority}”, the commonest label in train"}
    blind = best_ensemble(results.ensembles, "hypothesis-only")
    if blind and blind is not best:
        floors["Hypothesis only"] = scores.of(blind)
        meanings["Hypothesis only"] = "a model that never sees the premise"
    shown = {f"Best model: {best.model}": scores.of(best)} | floors
    yield Headline({what: f"{score.percent:.1f}%" for what, score in shown.items()})
    low, high = scores.of(best).interval()
    yield (
        f"Best on dev is {best.model} ({meaning(best.model)}), as {_members(best)}. It scores "
        f"{best.accuracy('test'):.2f}% (95% interval {low:.2f} to {high:.2f}) on "
        f"{counted(test.count, 'test pair')} from {test.source}, after training on "
        f"{counted(train.count, 'pair')}.{_cut_short(best)}"
    )
    for floor, found in corrected(
        {floor: scores.of(best) - score for floor, score in floors.items()}
    ).items():
        outcome = "cannot be told from" if found.p >= ALPHA else "beats" if found.effect > 0 else "loses to"
        yield f"It {outcome} {meanings[floor]} ({figures(found, 'corrected p')})."
    if blind is None:
        yield "Add hypothesis-only to grid.baselines to learn how much of this needs no premise at all."
    if test.source == "demo":
        yield Notice("This is the generated demo.", "It exercises the pipeline, and says nothing about SNLI.")


def _members(ensemble: Ensemble, joined: bool = True, explain: bool = True) -> str:
    count, hidden = len(ensemble.runs), ensemble.runs[0].settings.hidden
    who = "one model" if count == 1 else f"{'an ensemble' if joined else 'the mean'} of {count} seeds"
    return f"{who} at dropout {ensemble.dropout} and k = {hidden}" + " (the width of its layers)" * explain


def _cut_short(ensemble: Ensemble) -> str:
    return " Its training was cut short while dev accuracy was still climbing." * ensemble.cut_short


def _tally(claim: Claim) -> str:
    """How the claim's comparisons came out, in a few words."""
    counts = Counter(map(Verdict.of, claim.parts.values()))
    if counts[Verdict.NOT_TESTED] == len(claim.parts):
        return f"It needs {claim.needs}."
    words = {
        Verdict.SUPPORTED: "held",
        Verdict.CONTRADICTED: "went the other way",
        Verdict.INCONCLUSIVE: "stayed undecided",
        Verdict.CUT_SHORT: "had a model that was still learning",
        Verdict.NOT_TESTED: "lacked a model or a seed",
    }
    if len(counts) == 1:
        who = {1: "Its comparison", 2: "Both comparisons"}.get(
            counts.total(), f"All {counts.total()} comparisons"
        )
        return f"{who} {words[next(iter(counts))]}."
    outcomes = (f"{counts[verdict]} {text}" for verdict, text in words.items() if counts[verdict])
    return f"Of {counts.total()} comparisons, {listed(outcomes)}."


def _other_data(experiment: Experiment) -> Iterator[Notice]:
    """One line on how the data differs from the paper's, if it does."""
    train, found = experiment.results.pairs["train"], []
    if train.count != paper.TRAIN_PAIRS:
        found.append(f"There are {train.count:,} train pairs, not {paper.TRAIN_PAIRS:,}.")
    elif not (train.official and train.source == "snli"):
        found.append(f"The train pairs are from {train.source}, not the official archive.")
    libraries = experiment.libraries
    if other := {n: None for n, own in libraries if not (own.official and own.source == paper.VECTORS[n])}:
        found.append(f"The {listed(other)} vectors are not the official ones.")
    if scaled := {name: None for name, own in libraries if own.unit_length}:
        found.append(f"The {listed(scaled)} vectors are scaled to unit length.")
    if found:
        yield Notice("This is not the paper's data.", " ".join(found))
