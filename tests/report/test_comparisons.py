"""The page of a sweep, of an ablation and of joined records."""

import io
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from made_up import as_snli, experiment, project, with_split

from maxcosine.records.joining import join_sweep, load_records
from maxcosine.report import datafiles, figures, layouts, prose, tables, tabular, writing
from maxcosine.report.experiment import Experiment

GRID = {"variants": ["base"], "seeds": [1, 2, 3]}


def text_of(made, template="comparison.jinja"):
    return layouts.markdown(prose.compose(made, template))


def answering_all(arm):
    arrays = {name: own for name, own in arm.inputs.arrays.items() if not name.startswith("unanswered.")}
    return replace(arm, inputs=replace(arm.inputs, arrays=arrays))


def frame(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def workspaces(tmp_path_factory):
    """Width matters, and the learning rate does not."""
    found = []
    for hidden, rate in product([8, 64], [0.001, 0.00012345]):
        sections = {"grid": GRID, "train": {"hidden": hidden, "learning_rate": rate}}
        paths = project(tmp_path_factory.mktemp("arm"), sections, pairs=300, skill=lambda _, k=hidden: k / 32)
        found.append((paths, {"train.hidden": hidden, "train.learning_rate": rate}))
    return found


@pytest.fixture(scope="module")
def sweep(workspaces):
    return Experiment("sweep", join_sweep([(paths.ensemble, values) for paths, values in workspaces]))


@pytest.fixture(scope="module")
def files(sweep):
    return writing.render(sweep)


def test_results_have_a_column_for_each_key_and_an_arms_rows_are_those_of_a_plain_run(workspaces, files):
    table = frame(files["results.csv"])
    assert list(table)[:4] == ["model", "train.hidden", "train.learning_rate", "dropout"]
    for paths, values in workspaces:
        own = table[(table[list(values)] == list(map(str, values.values()))).all(axis=1)]
        plain = frame(tabular.csv(datafiles.results_table(experiment(paths))))
        assert own.drop(columns=list(values)).values.tolist() == plain.values.tolist()


def test_the_first_sentence_says_what_mattered_and_by_how_much_and_the_plots_follow(files):
    members = frame(files["results.csv"]).query("seed != 'ensemble'").astype({"test_accuracy": float})
    narrow, wide = (members[members["train.hidden"] == k]["test_accuracy"].mean() for k in ("8", "64"))
    top = files["README.md"].split("\n## ")[0]
    _, answer, rest = top.split("\n\n", 2)
    assert answer.startswith(
        f"What mattered is train.hidden: 64 in place of 8 adds {wide - narrow:.2f} points"
    )
    assert rest.startswith("The change to train.learning\\_rate = 0.00012345 cannot be told from chance")
    places = [
        top.index(f"figures/{s}.svg") for s in ("differences", "by-train.hidden", "by-train.learning_rate")
    ]
    assert places == sorted(places) and "correction for 3 comparisons" in top


def test_where_nothing_mattered_it_says_how_large_an_effect_could_have_been_seen(tmp_path):
    grid = GRID | {"variants": ["plus", "plus-no-rich"]}
    made = experiment(project(tmp_path, {"grid": grid}))
    [effect] = made.study.effects
    assert made.question == "comparison"
    said = "Nothing mattered that this run could see: it could have seen an effect of"
    assert text_of(made).startswith(f"{said} {effect.difference.detectable:.2f} points")


def test_an_ablation_is_set_against_the_whole_model_wherever_that_stands(tmp_path):
    grid = {"variants": ["plus", "plus-learned-no-rich", "plus-learned"], "seeds": [1, 2]}
    made = experiment(project(tmp_path, {"grid": grid}, skill=lambda m: -1 if m.endswith("rich") else 2))
    table = tables.ranking(made, "test").frame.set_index("Model")
    expected = table["Test"].drop("plus-learned") - table.at["plus-learned", "Test"]

    assert table["Test − plus-learned"].dropna().to_dict() == pytest.approx(expected.to_dict())
    said = (
        f"plus-learned-no-rich in place of plus-learned costs {-expected['plus-learned-no-rich']:.2f} points"
    )
    assert "That model is without the difference and the product" in text_of(made)
    assert said in text_of(made).split("\n")[0] and "Two seeds say little" in text_of(made)


def test_the_best_arm_is_chosen_on_dev_although_another_wins_on_test(sweep):
    def cheating(member):
        gold = sweep.results.gold["test"]
        return replace(member, probabilities=member.probabilities | {"test": np.eye(3)[gold]})

    first, *others = sweep.results.arms
    arms = (answering_all(replace(first, members=tuple(map(cheating, first.members)))), *others)
    text = text_of(Experiment("sweep", replace(sweep.results, arms=arms)))
    assert (
        "The single models of base (train.hidden=64, " in text and "against 100.00% for the reference" in text
    )


def test_model_labelled_pairs_are_named(workspaces):
    made = experiment(workspaces[0][0])
    taught = replace(made, results=with_split(made.results, "train", taught=20, teachers=["<big>"]))
    assert "20 of the 300 train pairs have their label from \\<big\\>." in text_of(taught, "worth.jinja")
    assert "model-labelled" not in text_of(made, "worth.jinja")


def test_an_arm_that_reads_an_encoder_is_named_and_keeps_the_papers_figures_away(sweep):
    first, second, *_ = as_snli(sweep).results.arms
    encoder = replace(second.inputs.libraries["glove"], source="owner/model", sha256="other")
    second = replace(second, inputs=replace(second.inputs, libraries={"encoder": encoder}))
    made = Experiment("sweep", replace(sweep.results, arms=(first, second)))

    assert "Paper's single" in tables.table_3(as_snli(sweep)).header
    assert "Paper's single" not in tables.table_3(made).header
    said = "owner/model was pretrained on other text, which may include this corpus. So the figures of"
    assert f"{said} {second.name} are not" in text_of(made).replace("\\", "")


@pytest.fixture(scope="module")
def sizes(tmp_path_factory):
    """Arms that claim SNLI's sizes, whose skill rises with the size."""
    made = experiment(project(tmp_path_factory.mktemp("sizes"), {"grid": GRID}))
    [arm], gold = made.results.arms, np.arange(9000) % 3
    facts = {"premise": np.arange(len(gold))}

    def at(size, accuracy):
        answers = np.eye(3)[np.where(np.arange(len(gold)) < accuracy / 100 * len(gold), gold, gold - 1)]
        members = tuple(replace(m, probabilities={"dev": answers, "test": answers}) for m in arm.members)
        pairs = {name: replace(own, arrays=facts) for name, own in arm.pairs.items()}
        params = arm.params | {"corpus.train_pairs": size}
        return answering_all(replace(arm, members=members, pairs=pairs, params=params))

    def curve(*accuracies, largest=222_088):
        arms = list(map(at, [largest // part for part in (1, 2, 4, 8)], accuracies))
        return as_snli(
            Experiment("sizes", made.results.of(made.results.labels, {"dev": gold, "test": gold}, arms))
        )

    return curve


@pytest.mark.parametrize(
    ("accuracies", "said"),
    [
        ((80.0, 78.2, 75.5, 72.3), "the missing data can explain the gap"),
        ((75.0, 73.2, 70.5, 67.3), "the missing data does not explain the whole gap"),
        ((82.0, 75.0, 65.0, 50.0), "the missing data more than explains the gap"),
        ((82.0, 82.0, 82.0, 82.0), "this run cannot tell whether the missing data explains"),
        ((85.0, 83.2, 80.5, 77.3), "there is no gap"),
    ],
)
def test_on_snli_a_curve_over_train_says_whether_the_missing_data_explains_the_gap(sizes, accuracies, said):
    answer = text_of(sizes(*accuracies)).split("\n")[0]
    assert said in answer and "From all 549,367" in answer and "the paper has 82.45%" in answer


def test_two_sizes_show_the_papers_figure_and_are_not_extrapolated(sizes):
    [four], [two] = (figures.by_train_size(sizes(*own)).values() for own in [(80, 78, 75, 72), (80, 78)])
    assert "the paper: 82.45" in four and "the paper: 82.45" in two
    assert "extrapolated" in four and "extrapolated" not in two and "gap" not in text_of(sizes(80, 78))


def test_sizes_far_below_the_papers_are_not_extrapolated(sizes):
    assert "gap" not in text_of(sizes(70, 68, 65, 62, largest=50_000))


def test_joined_records_open_as_a_sweep_does(workspaces):
    joined = Experiment("joined", load_records([paths.ensemble for paths, _ in workspaces[::2]]))
    assert joined.question == "comparison" and text_of(joined).startswith("What mattered is train.hidden: 64")


def test_a_fine_tuned_arm_is_named_with_the_export_that_it_began_from(tmp_path):
    def change(run):
        settings = replace(run.settings, start_from="/private/english")
        return replace(run, start="digest", settings=settings) if run.model == "biWay" else run

    made = experiment(project(tmp_path, {"grid": GRID | {"variants": ["base", "biWay"]}}, change=change))
    text = text_of(made, "worth.jinja")
    assert "biWay was fine-tuned from the export “english”." in text and "base was fine" not in text


@pytest.fixture(scope="module")
def three_models(tmp_path_factory):
    grid = GRID | {"variants": ["esim", "base", "biWay"]}
    made = experiment(project(tmp_path_factory.mktemp("three"), {"grid": grid}))
    return replace(made, results=with_split(made.results, "train", source="pairs.csv"))


def test_models_that_learnt_from_the_same_pairs_get_no_notice(three_models):
    assert "did not learn from the same pairs" not in text_of(three_models, "worth.jinja")


@pytest.mark.parametrize(
    ("smaller", "caption"),
    [
        ("esim", "from 60 train pairs of pairs.csv and"),
        ("biWay", "from 60 train pairs of pairs.csv for base, 15 train pairs of pairs.csv for biWay, and"),
    ],
)
def test_a_model_that_learnt_from_other_pairs_is_named_at_the_top_and_in_the_papers_tables(
    three_models, smaller, caption
):
    made = three_models
    fewer = with_split(made.results, "train", count=15).arms
    arms = tuple(few if a.model == smaller else a for a, few in zip(made.results.arms, fewer, strict=True))
    mixed = replace(made, results=replace(made.results, arms=arms))

    assert f"15 train pairs of pairs.csv for {smaller}," in text_of(mixed, "worth.jinja")
    assert caption in text_of(mixed, "paper.jinja")
