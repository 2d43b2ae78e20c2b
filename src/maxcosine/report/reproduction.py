"""The paper's claims and its Tables 2 and 3. Its own figures appear only beside results on SNLI."""

import math
from collections.abc import Iterator

from maxcosine.config.catalog import MODELS, PAPER_BASELINES, PAPER_VARIANTS
from maxcosine.evaluation import paper
from maxcosine.evaluation.claims import OPTIONS, Claim, Contrasts, Verdict
from maxcosine.evaluation.diagnostics import accuracy_by_size
from maxcosine.evaluation.results import CLIMB, best_ensemble
from maxcosine.evaluation.scores import Difference
from maxcosine.report import figures as draw
from maxcosine.report.document import (
    P_VALUE,
    SIGNED,
    Block,
    Figure,
    Finding,
    Row,
    Table,
    counted,
    listed,
    number,
)
from maxcosine.report.experiment import TWO_SEEDS, Experiment, accuracy, difference, marks
from maxcosine.report.opening import CLAIMS, figures

LOPSIDED = 4  # at this ratio of lengths, the shorter vectors have a weight of 1 in 17 in the joint cosine


def claims(experiment: Experiment) -> list[Block]:
    """Empty where the grid tests no part of any claim."""
    snli, rows = experiment.on_snli, []
    blocks: list[Block] = [] if snli else [f"These verdicts are about this corpus, not the paper's. {CLAIMS}"]
    for position, claim in experiment.claims.items():
        points = [*_reasons(claim, snli), *_caveats(claim)]
        blocks.append(Finding(f"{position}. {claim.statement}", claim.verdict.value, "", points))
        rows += [
            {"Claim": str(position), "Comparison": name, **difference("Effect", found)}
            | {"Paper": found.published if snli else None, "Detectable": found.detectable}
            | {"Verdict": Verdict.of(found).value}
            for name, found in claim.parts.items()
            if found
        ]
    if not rows:
        return []
    caption = (
        "Paired differences in test accuracy, in points, each with its own 95% interval over test pairs "
        "and seeds. The verdict follows p, which is corrected by Holm's method for "
        f"{counted(len(rows), 'comparison')}, so an interval can exclude zero while its verdict is "
        "inconclusive. Claims 1 to 3 average over dropouts. Claim 5 sets an ensemble against single "
        "models, as the paper does. “Detectable” is the smallest true effect that this grid would find "
        "four times in five."
    ) + " “Paper” is the same difference in the paper's tables." * snli
    table = Table.of("claims", caption, rows, {"Effect": SIGNED, "Paper": SIGNED, "p": P_VALUE})
    return [*blocks, table, *_handicaps(experiment)]


def _reasons(claim: Claim, snli: bool) -> Iterator[str]:
    tested = {name: found for name, found in claim.parts.items() if found}
    for name, found in tested.items():
        numbers, cut = f"({figures(found, 'corrected p')})", ", ".join(found.cut_short)
        yield {
            Verdict.SUPPORTED: f"It holds that {name} {numbers}.",
            Verdict.CONTRADICTED: f"It implies that {name}, but the difference goes the other way {numbers}.",
            Verdict.INCONCLUSIVE: f"This run cannot tell whether {name} {numbers}. {_reach(found, snli)}",
            Verdict.CUT_SHORT: f"Whether {name} is left open, since training was cut short for {cut}.",
        }[Verdict.of(found)]
    if len(tested) < len(claim.parts):
        yield f"Testing {'all of ' * bool(tested)}it takes {claim.needs}."


def _reach(found: Difference, snli: bool) -> str:
    """What an undecided comparison does tell."""
    detected = f"grid could have detected {found.detectable:.2f} points or more."
    if not snli or math.isnan(found.published):
        return f"The {detected}"
    where = "inside" if found.low <= found.published <= found.high else "outside"
    return f"The paper's {number(found.published, SIGNED)} lies {where} that interval, and the {detected}"


def _caveats(claim: Claim) -> Iterator[str]:
    if lone := sorted({source.model for source in claim.sources if len(source.runs) == 1}):
        yield f"With one seed for {listed(lone)}, the spread over seeds is taken from the other models."
    if any(len(source.runs) == 2 for source in claim.sources):
        yield TWO_SEEDS
    if thinned := sorted({source.model for source in claim.sources if source.diverged}):
        yield f"Diverged members of {listed(thinned)} are left out, and a smaller ensemble gains less."


def _handicaps(experiment: Experiment) -> Iterator[str]:
    """Why a difference may come out otherwise here than in the paper, whether or not the paper is right."""
    if any(source.cut_short for claim in experiment.claims.values() for source in claim.sources):
        yield (
            "A model counts as cut short if the limit on epochs stopped it, and its best dev accuracy had "
            f"risen by more than {CLIMB} points in the last quarter of its epochs. A comparison with such a "
            "model shows which learns faster, not which ends better."
        )
    variants = [ensemble for ensemble in experiment.results.ensembles if ensemble.model in PAPER_VARIANTS]
    if 1 < (size := max((len(ensemble.runs) for ensemble in variants), default=0)) < paper.SEEDS:
        yield f"Ensembles here have {size} members, and so can gain less than the paper's {paper.SEEDS}."
    inputs = (experiment.results.inputs[ensemble.model] for ensemble in variants)
    if fused := next((own for own in inputs if own.settings["match.fusion"] == "concatenate"), None):
        (least, weak), (most, strong) = sorted(
            (own.mean_length, name) for name, own in fused.libraries.items()
        )
        if most > LOPSIDED * least:
            yield (
                f"These {strong} vectors have a mean length of {most:.1f} and these {weak} vectors "
                f"{least:.1f}, so {weak} counts for little in biEmb's cosine."
            )


def table_2(experiment: Experiment) -> list[Block]:
    results, scores, rows = experiment.results, experiment.scores["test"], []
    if not (experiment.on_snli and set(results.models) & set(paper.TABLE_2)):
        return []
    for model, (hidden, published) in paper.TABLE_2.items():
        joined = model == paper.FULL  # the paper's last row is an ensemble
        found = best_ensemble(scores.ensembles, model) if joined else experiment.chosen.get(model)
        name, theirs = MODELS[model].title + "-Ensemble" * joined, {"Paper's k": hidden, "Paper": published}
        if found is None:
            why = "needs two seeds" if model in experiment.chosen else "diverged"
            rows.append({"Model": name, "Ours": why if model in results.models else "not run", **theirs})
            continue
        ours = experiment.accuracies(found, "test", "Ours", "Ensemble")
        ours = (
            accuracy("Ours", scores.ensembles[found])
            if joined
            else {k: v for k, v in ours.items() if "Ours" in k}
        )
        row = {"Model": name + marks(found), "k": found.runs[0].settings.hidden, **ours, **theirs}
        rows.append(row | {"Difference": ours["Ours"] - published})
    caption = (
        f"{_reading(experiment)} k is the width of a model's layers. A baseline's row is the mean of single "
        "models. A model trained at several dropouts is shown at the one that is best on dev."
    )
    return [
        Table.of("table2", caption, rows, {"Paper": ".1f", "Difference": SIGNED}),
        *_other_settings(experiment),
    ]


def _reading(experiment: Experiment) -> str:
    """It names the data, because the LaTeX file travels without the notice at the top of the report."""
    train, test = (experiment.results.pairs[name] for name in ("train", "test"))
    return (
        "Test accuracy in percent, ± the deviation over seeds, with the 95% interval, from "
        f"{counted(train.count, 'train pair')} of {train.source} and {counted(test.count, 'test pair')} of "
        f"{test.source}."
        + " The paper's figures come from all of SNLI at its own settings."
        * experiment.on_snli
    )


def _other_settings(experiment: Experiment) -> Iterator[str]:
    results, found = experiment.results, dict[str, list[str]]()
    models = [model for model in results.models if model in PAPER_VARIANTS + PAPER_BASELINES]
    for model in models:
        runs = [run for run in results.runs if run.model == model]
        train, fusion = runs[0].settings, results.inputs[model].settings["match.fusion"]
        compared: list[tuple[str, object, object]] = [
            ("k", train.hidden, paper.TABLE_2.get(model, (paper.HIDDEN,))[0])
        ]
        if model in PAPER_VARIANTS:
            compared += [
                ("seeds", len({run.member.seed for run in runs}), paper.SEEDS),
                ("dropout", listed(sorted({run.member.dropout for run in runs})), listed(paper.DROPOUTS)),
                ("batch size", train.batch_size, paper.BATCH_SIZE),
                ("learning rate", train.learning_rate, paper.LEARNING_RATE),
                (
                    "schedule",
                    "falling" if train.schedule != "constant" or train.decay != 1 else "constant",
                    "constant",
                ),
                ("optimizer", train.optimizer, "adam"),
                ("fusion", fusion, "none" if fusion == "none" else "concatenate"),
                ("start", "a trained model" if train.start_from else "random", "random"),
            ]
        for name, ours, theirs in compared:
            if ours != theirs:
                found.setdefault(f"{name} = {ours} (paper: {theirs})", []).append(model)
    variants = [model for model in models if model in PAPER_VARIANTS]
    if found:
        parts = (
            text if own in (models, variants) else f"{text} for {listed(own)}" for text, own in found.items()
        )
        yield f"The settings differ from the paper's: {'; '.join(parts)}."


def table_3(experiment: Experiment) -> list[Block]:
    results, scores, rows = experiment.results, experiment.scores["test"], list[Row]()
    ensembles = {(ensemble.model, ensemble.dropout): ensemble for ensemble in results.ensembles}
    for model in PAPER_VARIANTS:
        for dropout in sorted({run.member.dropout for run in results.runs if run.model == model}):
            found, row = ensembles.get((model, dropout)), {"Variant": model, "Dropout": str(dropout)}
            if found is None:
                rows.append(row | {"Single": "diverged"})
                continue
            rows.append(
                row
                | {"Variant": model + marks(found)}
                | experiment.accuracies(found, "test", "Single", "Ensemble")
            )
            for column, score in ("Single", scores.singles[found]), ("Ensemble", scores.ensembles.get(found)):
                if score and experiment.on_snli:
                    rows[-1][f"Paper's {column.lower()}"] = score.published
                    rows[-1][f"{column} − paper"] = score.percent - score.published
    if not rows:
        return []
    caption = f"{_reading(experiment)} “Single” is the mean of the ensemble's members, each on its own."
    order = ["Variant", "Dropout", "Single", "Paper's single", "Single − paper"]
    order += ["Ensemble", "Paper's ensemble", "Ensemble − paper"]
    forms = dict.fromkeys(["Single − paper", "Ensemble − paper"], SIGNED)
    blocks: list[Block] = [Table.of("table3", caption, rows, forms, order)]

    contrasts = Contrasts(scores)
    if effects := {option: score.difference() for option in OPTIONS if (score := contrasts.effect(option))}:
        caption = (
            "Each effect is the mean difference between two cells of the table that differ in that option "
            "alone. The intervals are not corrected for the number of comparisons."
        ) + " With one seed they cover the choice of test pairs only, and so are too narrow." * (
            not scores.ensembles
        )
        blocks.append(
            Figure("What each option adds", caption, {"effects": draw.effects(effects, experiment.on_snli)})
        )
    if several := [found for model in PAPER_VARIANTS if (found := best_ensemble(scores.ensembles, model))]:
        curves = {f"{e.model}, dropout {e.dropout}": accuracy_by_size(e, "test") for e in several}
        caption = (
            "Each point is the mean over subsets of the seeds, at the variant's dropout that is best on dev."
        )
        blocks.append(
            Figure("Accuracy by ensemble size", caption, {"ensemble_size": draw.ensemble_size(curves)})
        )
    return blocks
