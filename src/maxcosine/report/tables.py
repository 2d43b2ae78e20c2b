"""The rows of each table in the report. Their captions are in the templates."""

import statistics
from dataclasses import asdict

from maxcosine.config import meanings
from maxcosine.config.catalog import MODELS, PAPER_VARIANTS
from maxcosine.evaluation import paper
from maxcosine.evaluation.claims import Verdict
from maxcosine.evaluation.scores import Difference, Score, corrected
from maxcosine.records.arms import Arm, grouped, labelled, shown
from maxcosine.records.inputs import SplitOrigin, VectorOrigin
from maxcosine.records.results import Ensemble, best_ensemble, best_single
from maxcosine.report.experiment import Experiment, name, sides
from maxcosine.report.tabular import Row, Table
from maxcosine.report.text import P_VALUE, SIGNED, counted

WIDEST = 13
"""The most models that have a column each. Arms have longer names, so half as many of them do."""


def effects(experiment: Experiment, split: str = "test") -> Table:
    study, rows = experiment.studies[split], []
    for effect in study.largest_first:
        first, own = ({"model": s.arm.model} | s.arm.values for s in (study.standings[0], effect.steps[0][0]))
        held = labelled({key: v for key, v in own.items() if key != effect.key and v != first.get(key, v)})
        note = f"mean of {len(effect.steps)} comparisons" if effect.steps[1:] else held and f"with {held}"
        row: Row = {
            "Setting": effect.key,
            "Setting meaning": meanings.of_key(effect.key),
            "Setting note": note,
        }
        for column, (value, meaning) in zip(("From", "To"), sides(effect), strict=True):
            row |= {column: value, f"{column} meaning": meaning}
        for column, arms in zip(
            ("Accuracy before", "Accuracy after"), zip(*effect.steps, strict=True), strict=True
        ):
            row[column] = statistics.fmean(each.accuracy for each in arms)
        row |= _difference("Effect", effect.difference) | {"Verdict": effect.verdict}
        rows.append(row | {"Verdict note": Verdict.CUT_SHORT.value if effect.difference.cut_short else None})
    stem = "what-mattered" if split == "test" else f"what-mattered-{split}"
    obvious = all(row["Setting"] in ("model", "arm") and not row["Setting note"] for row in rows)
    return Table(stem, rows, {"Effect": SIGNED}, hidden=["p", *["Setting"] * obvious])


def claims(experiment: Experiment) -> Table:
    rows = [
        {"Claim": str(each.claim), "Comparison": each.statement, **_difference("Effect", each.difference)}
        | {"Paper": each.difference.published, "Verdict": each.verdict.value}
        for each in experiment.findings
        if each.difference
    ]
    return Table("claims", rows, {"Effect": SIGNED, "Paper": SIGNED, "p": P_VALUE})


def worth(experiment: Experiment) -> Table:
    """The best ensemble, and two ways to answer without reading both sentences."""
    scores, best, (label, majority) = experiment.scores["test"], experiment.results.best, experiment.majority
    blind = best_ensemble(experiment.results.ensembles, "hypothesis-only")
    floors = {name(blind.arm): scores.of(blind)} if blind and blind is not best else {}
    floors[f"Always “{label}”"] = majority
    leads = corrected({floor: scores.of(best) - score for floor, score in floors.items()})
    models = {name(each.arm): meanings.of_value("model", each.model) for each in (best, blind) if each}
    rows = [
        {"Model": model, "Model note": models.get(model, "the commonest answer in training")}
        | _accuracy("Accuracy", score)
        | (_difference("The best leads by", leads[model]) if model in leads else {})
        for model, score in ({name(best.arm): scores.of(best)} | floors).items()
    ]
    return Table("worth", rows, {"The best leads by": SIGNED}, hidden=["p"])


def table_2(experiment: Experiment) -> Table:
    scores, rows = experiment.scores["test"], []
    lost = [each.baseline for each in experiment.findings if each.verdict is Verdict.NOT_REPRODUCED]
    for model, (_, published) in paper.TABLE_2.items():
        joined = model == paper.FULL  # the paper's last row is an ensemble
        own = [e for e in experiment.first_ensembles if e.model == model]
        found = best_ensemble((e for e in own if e.runs[1:]), model) if joined else best_single(own, model)
        row: Row = {"Model": MODELS[model].title + ("-Ensemble" if joined else ""), "Paper": published}
        row["Model note"] = f"{model}, not reproduced" if model in lost else model
        row["Ours"] = (
            "needs two seeds" if own else "diverged" if model in experiment.results.models else "not run"
        )
        if found:
            row |= _accuracy("Ours", scores.of(found)) if joined else _single("Ours", experiment, found)
            row |= {"Model": row["Model"] + _marks(found), "k": found.runs[0].settings.hidden}
            row["Difference"] = row["Ours"] - published
            row["Model note"] += f", dropout {found.dropout}" * joined
        rows.append(row)
    return Table(
        "table2", rows, {"Paper": ".1f", "Difference": SIGNED}, ["Model", "k", "Ours", "Paper", "Difference"]
    )


def table_3(experiment: Experiment) -> Table:
    scores, rows = experiment.scores["test"], list[Row]()
    ensembles = {(ensemble.model, ensemble.dropout): ensemble for ensemble in experiment.first_ensembles}
    for model in PAPER_VARIANTS:
        runs = [run for arm in experiment.first_arms if arm.model == model for run in arm.runs]
        for dropout in sorted({run.member.dropout for run in runs}):
            row: Row = {"Variant": model, "Dropout": str(dropout), "Single": "diverged"}
            rows.append(row)
            if found := ensembles.get((model, dropout)):
                row |= {"Variant": model + _marks(found), **_single("Single", experiment, found)}
                row["Dropout note"] = counted(_epochs(found), "epoch")
                row |= _accuracy("Ensemble", scores.ensembles.get(found))
                for column, own in ("Single", scores.singles), ("Ensemble", scores.ensembles):
                    if (score := own.get(found)) and experiment.on_snli:
                        row[f"Paper's {column.lower()}"] = score.published
                        row[f"{column} − paper"] = score.percent - score.published
    gaps = {"Paper's single": "Single − paper", "Paper's ensemble": "Ensemble − paper"}
    order = ["Variant", "Dropout", "Single", "Paper's single", "Single − paper"]
    return Table(
        "table3", rows, order=[*order, "Ensemble", "Paper's ensemble", "Ensemble − paper"], gaps=gaps
    )


def ranking(experiment: Experiment, split: str) -> Table:
    results, column = experiment.results, "Test" if split == "test" else "Single"
    rows = [
        {"Model": _name(e), "Model note": meanings.of_value("model", e.model) if split == "test" else None}
        | {"Dropout": str(e.dropout), "Dev": e.single_accuracy("dev") if split == "test" else None}
        | _single(column, experiment, e, split)
        | _accuracy("Ensemble", experiment.scores[split].ensembles.get(e))
        for e in experiment.ranked
    ]
    lost = [{"Model": name(arm), column: "diverged"} for arm in results.arms if arm not in results.chosen]
    return Table("models" if split == "test" else f"models-{split}", [*rows, *lost])


def costs(experiment: Experiment) -> Table:
    rows = [
        {
            "Model": _name(ensemble),
            "k": ensemble.runs[0].settings.hidden,
            "Seeds": len(ensemble.runs),
            "Epochs": _epochs(ensemble),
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
        recalls = {f"Gold {label}": 100 * float(hits[inside].mean()) for label, inside in classes.items()}
        mean = statistics.fmean(recalls.values())
        rows.append({"Model": _name(ensemble), **recalls, "Mean of classes": mean})
    return Table(f"classes-{split}", rows, dict.fromkeys(rows[0], ".1f"))


def categories(experiment: Experiment, split: str) -> Table:
    about, singles = experiment.results.pairs[split], experiment.scores[split].singles
    right = {_name(e): singles[e].by_pair for e in experiment.ranked}
    rows = []
    for position, category in enumerate(about.categories):
        inside = about.arrays["category"] == position
        accuracies = {model: 100 * float(hits[inside].mean()) for model, hits in right.items()}
        rows.append({"Category": category, "Pairs": int(inside.sum()), **accuracies})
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
    rows, names = [], [use for use, _ in experiment.libraries]
    for split, pairs in experiment.results.pairs.items():
        label = f"{split} (cut from train)" if pairs.held_out else split
        if pairs.taught:
            label += f" ({pairs.taught:,} model-labelled)"
        if pairs.count < pairs.available:
            label += f" (sampled from {pairs.available:,})"
        rows.append({"Split": label, "Pairs": pairs.count, "Rows skipped": pairs.skipped})
        for use, library in experiment.libraries:
            which, (tokens, words) = use if names.count(use) == 1 else library.source, library.oov[split]
            rows[-1] |= {f"{which} OOV tokens (%)": tokens, f"{which} OOV words (%)": words}
    return Table("splits", rows)


def overlap(experiment: Experiment) -> Table:
    rows = [
        {"Pairs of": split, "Also in": earlier, "Whole": whole, "By premise": premises}
        for split, pairs in experiment.results.pairs.items()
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
        {"Setting": key, "Setting meaning": meanings.of_key(key) if "." in key else None, "Value": value}
        | {"Value meaning": meanings.of_value(key, value)}
        | {"Models": "all" if len(own) == len(arms) else _whose(key, own, arms)}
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
            count = f"{counted(len(own), 'arm')} of {own[0].model}"
            names += [count] if key in own[0].values else [name(arm) for arm in own]
    return ", ".join(names)


def _single(column: str, experiment: Experiment, ensemble: Ensemble, split: str = "test") -> Row:
    """The mean of the members, each on its own, with their deviation."""
    each = ensemble.member_accuracies(split)
    deviation = statistics.stdev(each) if len(each) > 1 else None
    return {column: None, f"{column} sd": deviation} | _accuracy(
        column, experiment.scores[split].singles[ensemble]
    )


def _epochs(ensemble: Ensemble) -> int:
    return max(len(run.history) for run in ensemble.runs)


def _accuracy(column: str, score: Score | None) -> Row:
    if score is None:
        return {}
    low, high = score.interval()
    return {column: score.percent, f"{column} low": low, f"{column} high": high}


def _difference(column: str, found: Difference) -> Row:
    return {column: found.effect, f"{column} low": found.low, f"{column} high": found.high, "p": found.p}


def _name(ensemble: Ensemble) -> str:
    return name(ensemble.arm) + _marks(ensemble)


def _marks(ensemble: Ensemble) -> str:
    """The macro `table` in templates/notes.jinja explains them."""
    seeds = "‡" if ensemble.diverged else "†" if len(ensemble.runs) == 1 else ""
    return f"{seeds}§" if ensemble.cut_short else seeds
