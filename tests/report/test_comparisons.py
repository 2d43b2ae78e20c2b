"""The page of a sweep, of an ablation and of joined records."""

import io
from dataclasses import replace
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from made_up import as_snli, experiment, notice_of, project, text_of, with_split

from maxcosine.records.joining import join_sweep, load_records
from maxcosine.report import datafiles, figures, tables, tabular, writing
from maxcosine.report.experiment import Experiment

GRID = {"variants": ["base"], "seeds": [1, 2, 3]}


def top_of(made):
    return text_of(made, "comparison.jinja")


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


def test_the_sentence_the_table_and_the_plot_give_the_same_effects_with_the_largest_first(files):
    members = frame(files["results.csv"]).query("seed != 'ensemble'").astype({"test_accuracy": float})
    narrow, wide = (members[members["train.hidden"] == k]["test_accuracy"].mean() for k in ("8", "64"))
    top = files["README.md"].split("\n## ")[0]
    assert top.split("\n\n")[2] == (
        f"**The width k of the model's layers matters: accuracy rises by {wide - narrow:.2f} points on "
        "average when we go from 8 to 64.**"
    )
    table = frame(files["tables/what-mattered.csv"])
    assert table[["Setting", "From", "To", "Verdict"]].values.tolist() == [
        ["train.hidden", "8", "64", "better"],
        ["train.learning_rate", "0.001", "0.00012345", "too close to tell"],
    ]
    figures = table.loc[0, ["Accuracy before", "Accuracy after", "Effect"]].astype(float).tolist()
    assert figures == pytest.approx([narrow, wide, wide - narrow], abs=1e-3)
    drawn = [
        each.text for each in ElementTree.fromstring(files["figures/differences.svg"]).iterfind(".//{*}text")
    ]
    assert drawn[-4:] == [
        "train.hidden: 8 → 64",
        "better",
        "train.learning_rate: 0.001 → 0.00012345",
        "too close to tell",
    ]
    assert "<sub>train.hidden, mean of 2 comparisons</sub>" in top
    assert "The learning rate<br>" in top and "figures/by-train.hidden.svg" in top


@pytest.mark.parametrize(
    ("seeds", "said"),
    [
        ([1, 2], "There are too few seeds to tell"),
        ([1, 2, 3], "Every change that we tried is too close to tell"),
    ],
)
def test_where_no_effect_is_clear_it_says_whether_the_seeds_were_too_few(tmp_path, seeds, said):
    made = experiment(project(tmp_path, {"grid": {"variants": ["plus", "plus-no-rich"], "seeds": seeds}}))
    assert made.question == "comparison" and top_of(made).startswith(f"**{said}")


def test_an_ablation_is_set_against_the_whole_model_wherever_that_stands(tmp_path):
    grid = {"variants": ["plus", "plus-learned-no-rich", "plus-learned"], "seeds": [1, 2]}
    made = experiment(project(tmp_path, {"grid": grid}, skill=lambda m: -1 if m.endswith("rich") else 2))
    accuracies = tables.ranking(made, "test").frame.set_index("Model")["Test"]
    expected = accuracies.drop("plus-learned") - accuracies["plus-learned"]
    effects = tables.effects(made).frame.set_index("To")["Effect"]

    assert effects.to_dict() == pytest.approx(expected.to_dict()) and list(effects.index) == [
        "plus-learned-no-rich",
        "plus",
    ]
    assert (
        f"falls by {-expected['plus-learned-no-rich']:.2f} points when we go from our extended model to our "
        "extended model without the difference and product"
    ) in top_of(made)
    assert "Two seeds say little" in notice_of(made)


def test_the_best_arm_is_chosen_on_dev_although_another_wins_on_test(sweep):
    def cheating(member):
        gold = sweep.results.gold["test"]
        return replace(member, probabilities=member.probabilities | {"test": np.eye(3)[gold]})

    first, *others = sweep.results.arms
    arms = (answering_all(replace(first, members=tuple(map(cheating, first.members)))), *others)
    table = tables.ranking(Experiment("sweep", replace(sweep.results, arms=arms)), "test").frame
    assert (
        table.at[0, "Model"].startswith("base (train.hidden=64, ")
        and table.at[0, "Test"] < table["Test"].max() == 100
    )


def test_titles_stand_for_a_sweeps_arms_in_the_sentence_and_the_tables(workspaces):
    swept = [(paths.ensemble, {"train.hidden": values["train.hidden"]}) for paths, values in workspaces[::2]]
    made = Experiment("titled", join_sweep(swept, ["a narrow model", "a wide one"]))
    assert "when we go from a narrow model to a wide one." in top_of(made)
    assert tables.ranking(made, "test").frame["Model"].tolist() == [
        "base (a wide one)",
        "base (a narrow model)",
    ]
    assert list(datafiles.metrics(made)["test"]) == ["base (train.hidden=8)", "base (train.hidden=64)"]


def test_an_arm_with_edited_code_is_described_in_words(workspaces):
    narrow, wide = (experiment(paths).results for paths, _ in workspaces[::2])
    members = (replace(m, run=replace(m.run, settings=narrow.runs[0].settings)) for m in wide.arms[0].members)
    edited = replace(wide.arms[0], members=tuple(members), edits={"vectors": "1728bb8b00"})
    answer = top_of(Experiment("edit", narrow.of(narrow.labels, narrow.gold, [*narrow.arms, edited]))).split(
        "\n"
    )[0]
    assert answer.startswith("**The code that finds each word's vector and match matters: accuracy rises")
    assert answer.endswith("from the original code to the edited code.**")


def test_model_labelled_pairs_are_named(workspaces):
    made = experiment(workspaces[0][0])
    taught = replace(made, results=with_split(made.results, "train", taught=20, teachers=["<big>"]))
    assert "20 of the 300 training pairs of base are model-labelled, by <big>." in notice_of(taught)
    assert "model-labelled" not in notice_of(made)


def test_an_arm_that_reads_an_encoder_is_named_and_keeps_the_papers_figures_away(sweep):
    first, second, *_ = as_snli(sweep).results.arms
    encoder = replace(second.inputs.libraries["glove"], source="owner/model@commit", sha256="other")
    second = replace(second, inputs=replace(second.inputs, libraries={"encoder": encoder}))
    made = Experiment("sweep", replace(sweep.results, arms=(first, second)))

    assert "Paper's single" in tables.table_3(as_snli(sweep)).header
    assert "Paper's single" not in tables.table_3(made).header
    assert "includes this corpus. This run uses owner/model." in notice_of(made)


def test_a_sweep_that_tests_no_claim_has_none_of_the_papers_tables(files):
    assert not [name for name in files if name.startswith(("tables/table", "tables/claims"))]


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
        ((80.0, 78.2, 75.5, 72.3), "Yes, it can."),
        ((75.0, 73.2, 70.5, 67.3), "Only in part."),
        ((82.0, 75.0, 65.0, 50.0), "Yes, it can."),
        ((82.0, 82.0, 82.0, 82.0), "This run cannot tell."),
        ((85.0, 83.2, 80.5, 77.3), "We do not score lower."),
    ],
)
def test_on_snli_a_curve_over_train_says_whether_the_missing_data_explains_the_gap(sizes, accuracies, said):
    answer, figures, *_, last = top_of(sizes(*accuracies)).split("\n\n")[:4]
    assert (
        answer == f"**We had 40% of the paper's training data. Can that explain why we score lower? {said}**"
    )
    assert "From all 549,367" in figures and "the paper has 82.45%" in figures
    assert "Not at the paper's settings: seeds 3 (paper: 5) for base." in last


def test_two_sizes_show_the_papers_figure_and_are_not_extrapolated(sizes):
    [four], [two] = (figures.by_train_size(sizes(*own)).values() for own in [(80, 78, 75, 72), (80, 78)])
    assert "the paper: 82.45" in four.svg and "the paper: 82.45" in two.svg
    assert "expected" in four.svg and "expected" not in two.svg and "explain" not in top_of(sizes(80, 78))


def test_sizes_far_below_the_papers_are_not_extrapolated(sizes):
    assert "explain" not in top_of(sizes(70, 68, 65, 62, largest=50_000))


def test_joined_records_open_as_a_sweep_does(workspaces):
    joined = Experiment("joined", load_records([paths.ensemble for paths, _ in workspaces[::2]]))
    assert joined.question == "comparison" and "when we go from 8 to 64" in top_of(joined)


def test_a_fine_tuned_arm_is_named_with_the_export_that_it_began_from(tmp_path):
    def change(run):
        settings = replace(run.settings, start_from="/private/english")
        return replace(run, start="digest", settings=settings) if run.model == "biWay" else run

    made = experiment(project(tmp_path, {"grid": GRID | {"variants": ["base", "biWay"]}}, change=change))
    text = notice_of(made)
    assert "biWay was fine-tuned from the earlier model “english”" in text and "base was fine" not in text


@pytest.fixture(scope="module")
def three_models(tmp_path_factory):
    grid = GRID | {"variants": ["esim", "base", "biWay"]}
    made = experiment(project(tmp_path_factory.mktemp("three"), {"grid": grid}))
    return replace(made, results=with_split(made.results, "train", source="pairs.csv"))


def test_models_that_learnt_from_the_same_pairs_get_no_notice(three_models):
    assert "did not learn from the same pairs" not in notice_of(three_models)


@pytest.mark.parametrize(
    ("smaller", "caption"),
    [
        ("esim", "after training on 60 pairs of pairs.csv."),
        ("biWay", "after training on 60 pairs of pairs.csv for base; 15 pairs of pairs.csv for biWay."),
    ],
)
def test_a_model_that_learnt_from_other_pairs_is_named_at_the_top_and_in_the_papers_tables(
    three_models, smaller, caption
):
    made = three_models
    fewer = with_split(made.results, "train", count=15).arms
    arms = tuple(few if a.model == smaller else a for a, few in zip(made.results.arms, fewer, strict=True))
    mixed = replace(made, results=replace(made.results, arms=arms))

    assert f"15 pairs of pairs.csv for {smaller}" in notice_of(mixed)
    assert caption in text_of(mixed, "paper.jinja")
