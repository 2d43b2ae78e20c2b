"""The rows of each table in the report. Their captions are in the templates."""

import statistics
from dataclasses import asdict

from maxcosine.config.catalog import MODELS, PAPER_VARIANTS
from maxcosine.evaluation import paper
from maxcosine.evaluation.claims import Verdict
from maxcosine.evaluation.scores import Difference, Score, corrected
from maxcosine.records.arms import Arm, grouped, shown
from maxcosine.records.inputs import SplitOrigin, VectorOrigin
from maxcosine.records.results import Ensemble, best_ensemble, best_single
from maxcosine.report.experiment import Experiment
from maxcosine.report.tabular import Row, Table
from maxcosine.report.text import P_VALUE, SIGNED, counted

WIDEST = 13
"""The most models that have a column each. Arms have longer names, so half as many of them do."""


def effects(experiment: Experiment) -> Table:
    rows = [
        {"Key": effect.key, "Value": shown(effect.value), "In place of": shown(effect.reference)}
        | _difference("Effect", effect.difference)
        | {"Detectable": effect.difference.detectable, "Pairs of arms": effect.comparisons}
        for effect in experiment.study.effects
    ]
    return Table("what-mattered", rows, {"Effect": SIGNED, "p": P_VALUE})


def claims(experiment: Experiment) -> Table:
    rows = [
        {"Claim": str(position), "Comparison": name, **_difference("Effect", found)}
        | {"Paper": found.published if experiment.on_snli else None, "Detectable": found.detectable}
        | {"Verdict": Verdict.of(found).value}
        for position, claim in experiment.claims.items()
        for name, found in claim.parts.items()
        if found
    ]
    return Table("claims", rows, {"Effect": SIGNED, "Paper": SIGNED, "p": P_VALUE})


def table_2(experiment: Experiment) -> Table:
    scores, rows = experiment.scores["test"], []
    for model, (hidden, published) in paper.TABLE_2.items():
        joined = model == paper.FULL  # the paper's last row is an ensemble
        single = best_single(scores.singles, model)
        found = best_ensemble(scores.ensembles, model) if joined else single
        name = MODELS[model].title + ("-Ensemble" if joined else "")
        theirs = {"Paper's k": hidden, "Paper": published}
        if found is None:
            why = "needs two seeds" if single else "diverged"
            rows.append(
                {"Model": name, "Ours": why if model in experiment.results.models else "not run", **theirs}
            )
        else:
            ours = _accuracy("Ours", scores.of(found)) if joined else _single("Ours", experiment, found)
            row = {"Model": name + _marks(found), "k": found.runs[0].settings.hidden, **ours, **theirs}
            rows.append(row | {"Difference": ours["Ours"] - published})
    return Table("table2", rows, {"Paper": ".1f", "Difference": SIGNED})


def table_3(experiment: Experiment) -> Table:
    results, scores, rows = experiment.results, experiment.scores["test"], list[Row]()
    ensembles = {(ensemble.model, ensemble.dropout): ensemble for ensemble in results.ensembles}
    for model in PAPER_VARIANTS:
        for dropout in sorted({run.member.dropout for run in results.runs if run.model == model}):
            row: Row = {"Variant": model, "Dropout": str(dropout), "Single": "diverged"}
            rows.append(row)
            if found := ensembles.get((model, dropout)):
                row |= {"Variant": model + _marks(found), **_single("Single", experiment, found)}
                row |= _accuracy("Ensemble", scores.ensembles.get(found))
                for column, score in (
                    ("Single", scores.singles[found]),
                    ("Ensemble", scores.ensembles.get(found)),
                ):
                    if score and experiment.on_snli:
                        row[f"Paper's {column.lower()}"] = score.published
                        row[f"{column} − paper"] = score.percent - score.published
    gaps = {"Paper's single": "Single − paper", "Paper's ensemble": "Ensemble − paper"}
    order = ["Variant", "Dropout", "Single", "Paper's single", "Single − paper"]
    return Table(
        "table3", rows, order=[*order, "Ensemble", "Paper's ensemble", "Ensemble − paper"], gaps=gaps
    )


def ranking(experiment: Experiment, split: str) -> Table:
    """Each arm's accuracy on one split, tested against two references that the split had no say in."""
    results, scores, ranked = experiment.results, experiment.scores[split], experiment.ranked
    column, forms = "Test" if split == "test" else "Single", dict[str, str]()
    rows: dict[Ensemble, Row] = {
        e: {"Model": _name(e), **_single(column, experiment, e, split)}
        | {"Dev": e.single_accuracy("dev") if split == "test" else None}
        | _accuracy("Ensemble", scores.ensembles.get(e))
        for e in ranked
    }
    references = {results.chosen[experiment.study.reference.arm]: "reference"}
    references.setdefault(ranked[0], "best")
    for reference, role in references.items():
        name = role if reference.arm.label else reference.model
        effect, p = f"{column} − {name}", "p" if len(references) == 1 else f"p ({name})"
        forms |= {effect: SIGNED, p: P_VALUE}
        others = {e: scores.singles[e] - scores.singles[reference] for e in ranked if e is not reference}
        for ensemble, found in corrected(others).items():
            rows[ensemble] |= _difference(effect, found, p)
    lost = [{"Model": arm.name, column: "diverged"} for arm in results.arms if arm not in results.chosen]
    stem = "models" if split == "test" else f"models-{split}"
    return Table(stem, [*rows.values(), *lost], forms, ["Model", "Dev", column, "Ensemble", *forms])


def costs(experiment: Experiment) -> Table:
    rows = [
        {
            "Model": _name(ensemble),
            "k": ensemble.runs[0].settings.hidden,
            "Dropout": str(ensemble.dropout),
            "Seeds": len(ensemble.runs),
            "Epochs": max(len(run.history) for run in ensemble.runs),
            "Parameters": ensemble.runs[0].parameters,
            "Training (s)": statistics.fmean(run.seconds for run in ensemble.runs),
            "Predicts (pairs/s)": round(statistics.median(run.pairs_per_second for run in ensemble.runs)),
        }
        for ensemble in experiment.ranked
    ]
    return Table("costs", rows, {"Training (s)": ",.1f"})


def classes(experiment: Experiment, split: str) -> Table:
    rows = []
    for ensemble in experiment.ranked:
        hits, classes = experiment.scores[split].singles[ensemble].by_pair, experiment.classes(split)
        recalls = {f"Gold {name}": 100 * float(hits[inside].mean()) for name, inside in classes.items()}
        mean = statistics.fmean(recalls.values())
        rows.append({"Model": _name(ensemble), **recalls, "Mean of classes": mean})
    return Table(f"classes-{split}", rows, dict.fromkeys(rows[0], ".1f"))


def categories(experiment: Experiment, split: str) -> Table:
    about, singles = experiment.results.pairs[split], experiment.scores[split].singles
    right = {_name(e): singles[e].by_pair for e in experiment.ranked}
    rows = []
    for position, name in enumerate(about.categories):
        inside = about.arrays["category"] == position
        accuracies = {model: 100 * float(hits[inside].mean()) for model, hits in right.items()}
        rows.append({"Category": name, "Pairs": int(inside.sum()), **accuracies})
    hidden = list(right)[WIDEST // 2 if experiment.results.keys else WIDEST :]
    return Table(f"categories-{split}", rows, dict.fromkeys(right, ".1f"), hidden=hidden)


def inputs(experiment: Experiment) -> Table:
    splits = [each for arm in experiment.results.arms for each in arm.pairs.items()]
    files: list[tuple[str, SplitOrigin | VectorOrigin]] = [*splits, *experiment.libraries]
    rows = [
        {"Used as": ", ".join(dict.fromkeys(use for use, _ in uses)), "Source": file.source}
        | {"Official": "yes" if file.official else "no"}
        | {
            "Mean length": file.mean_length if isinstance(file, VectorOrigin) else None,
            "SHA-256": file.sha256,
        }
        for uses in grouped(files, lambda each: (each[1].source, each[1].sha256))
        for _, file in uses[:1]
    ]
    return Table("inputs", rows)


def splits(experiment: Experiment) -> Table:
    rows, names = [], [name for name, _ in experiment.libraries]
    for split, pairs in experiment.results.pairs.items():
        label = f"{split} (cut from train)" if pairs.held_out else split
        if pairs.taught:
            label += f" ({pairs.taught:,} model-labelled)"
        if pairs.count < pairs.available:
            label += f" (sampled from {pairs.available:,})"
        rows.append({"Split": label, "Pairs": pairs.count, "Rows skipped": pairs.skipped})
        for name, library in experiment.libraries:
            which, (tokens, words) = name if names.count(name) == 1 else library.source, library.oov[split]
            rows[-1] |= {f"{which} OOV tokens (%)": tokens, f"{which} OOV words (%)": words}
    return Table("splits", rows)


def overlap(experiment: Experiment) -> Table:
    rows = [
        {"Pairs of": name, "Also in": earlier, "Whole": whole, "By premise": premises}
        for name, pairs in experiment.results.pairs.items()
        for earlier, (whole, premises) in pairs.overlaps.items()
    ]
    return Table("overlap", rows)


def settings(experiment: Experiment) -> Table:
    arms, found = experiment.results.arms, dict[str, dict[str, list[Arm]]]()
    for arm in arms:
        each = [
            {"dropout": run.member.dropout, "seed": run.member.seed, **arm.settings}
            | {f"train.{key}": value for key, value in asdict(run.settings).items() if key != "start_from"}
            for run in arm.runs
        ]
        for key in each[0]:
            if values := sorted({own[key] for own in each} - {None}):
                found.setdefault(key, {}).setdefault(", ".join(map(shown, values)), []).append(arm)
    rows = [
        {"Setting": key, "Value": value, "Models": "all" if len(own) == len(arms) else _whose(key, own, arms)}
        for key, values in found.items()
        for value, own in values.items()
    ]
    return Table("settings", rows)


def _whose(key: str, some: list[Arm], arms: tuple[Arm, ...]) -> str:
    """A model stands for all its arms, and arms whose names give this key are only counted."""
    names = []
    for own in grouped(some, lambda arm: arm.model):
        if len(own) == sum(arm.model == own[0].model for arm in arms):
            names.append(own[0].model)
        else:
            names += (
                [f"{counted(len(own), 'arm')} of {own[0].model}"]
                if key in own[0].values
                else [a.name for a in own]
            )
    return ", ".join(names)


def _single(column: str, experiment: Experiment, ensemble: Ensemble, split: str = "test") -> Row:
    """The mean of the members, each on its own, with their deviation."""
    each = ensemble.member_accuracies(split)
    deviation = statistics.stdev(each) if len(each) > 1 else None
    return {column: None, f"{column} sd": deviation} | _accuracy(
        column, experiment.scores[split].singles[ensemble]
    )


def _accuracy(column: str, score: Score | None) -> Row:
    if score is None:
        return {}
    low, high = score.interval()
    return {column: score.percent, f"{column} low": low, f"{column} high": high}


def _difference(column: str, found: Difference, p: str = "p") -> Row:
    return {column: found.effect, f"{column} low": found.low, f"{column} high": found.high, p: found.p}


def _name(ensemble: Ensemble) -> str:
    return ensemble.arm.name + _marks(ensemble)


def _marks(ensemble: Ensemble) -> str:
    """The macro `table` in templates/phrases.jinja explains them."""
    seeds = "‡" if ensemble.diverged else "†" if len(ensemble.runs) == 1 else ""
    return f"{seeds}§" if ensemble.cut_short else seeds
