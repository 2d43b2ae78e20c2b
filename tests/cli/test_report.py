"""`maxcosine report` and `maxcosine compare`."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from made_up import experiment, project
from scipy import stats

from maxcosine.paths import Paths
from maxcosine.records.joining import load_records
from maxcosine.records.results import Results
from maxcosine.records.saving import maker_of
from maxcosine.report import tables
from maxcosine.report.experiment import Experiment
from maxcosine.report.writing import write


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A project whose test pairs have ids, and a premise each."""
    folder = tmp_path_factory.mktemp("published")
    labels = ["entailment", "contradiction", "neutral"]
    rows = "".join(f"{n:03},cat {n} runs,red ball,{labels[n % 3]}\n" for n in range(90))
    (folder / "ids.csv").write_text(f"pairID,premise,hypothesis,label\n{rows}")
    grid = {"variants": ["base"], "baselines": ["esim"], "seeds": [1]}
    paths = project(folder, {"grid": grid, "baselines": {"esim": {}}}, own={"test": str(folder / "ids.csv")})
    write(experiment(paths), paths.report)
    return paths


@pytest.fixture
def here(published, maxcosine):
    """A copy of that project in the current folder."""
    shutil.copytree(published.root, ".", dirs_exist_ok=True)


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_clone_with_the_corpus_and_no_weights_draws_the_same_report_in_place(here, maxcosine, published):
    for folder in set(Path("data/trial").iterdir()) - {Path("data/trial/prepare")}:
        shutil.rmtree(folder) if folder.is_dir() else folder.unlink()
    Path("reports/trial/results.csv").unlink()
    assert not maxcosine("report", "reports/trial").failure
    found, expected = contents(Path("reports/trial")), contents(published.report)
    assert found.keys() == expected.keys()
    assert {file.name for file in found if found[file] != expected[file]} <= {"README.md", "report.html"}
    assert b"Hypothesis: " in found[Path("README.md")] and maker_of(Paths("trial")) == "pipeline"


def test_without_a_corpus_only_the_examples_are_left_out(maxcosine, published):
    done = maxcosine("report", str(published.report), "--name", "check")
    assert Path("reports/check/results.csv").read_bytes() == (published.report / "results.csv").read_bytes()
    assert "example mistakes are left out" in done.err and "reports/check/report.html" in done.out


def test_records_are_added_to_a_report_but_never_replace_those_that_it_has(
    here, maxcosine, published, tmp_path
):
    sections = {"grid": {"variants": ["biWay"]}, "train": {"hidden": 7}}
    other = project(tmp_path / "other", sections, own={"test": str(published.root / "ids.csv")})
    refused = maxcosine("report", str(other.data / "train"))
    assert "would be lost. Add reports/trial to them" in refused.failure
    assert contents(Path("reports/trial")) == contents(published.report)

    assert not maxcosine("report", "reports/trial", str(other.data / "train")).failure
    assert Results.load(Path("reports/trial/runs")).models == ("base", "esim", "biWay")
    assert maker_of(Paths("trial")) == "report"
    settings = pd.read_csv("reports/trial/tables/settings.csv")
    assert ["train.hidden", "7", "biWay"] in settings[["Setting", "Value", "Models"]].values.tolist()


def test_one_model_at_two_widths_stands_side_by_side_and_can_be_compared_by_name(
    here, maxcosine, published, theirs, tmp_path
):
    sections = {"grid": {"variants": ["base"]}, "train": {"hidden": 7}}
    other = project(tmp_path / "other", sections, own={"test": str(published.root / "ids.csv")})
    done = maxcosine("report", "reports/trial/runs/base", str(other.ensemble), "--name", "widths")
    assert "base (train.hidden=300)" in done.out and "esim" not in done.out
    theirs.to_csv("a.csv")
    said = maxcosine("compare", "a.csv", "--model", "base (train.hidden=7)", "--records", "reports/widths")
    assert "base (train.hidden=7) at dropout 0.3" in said.out


def test_models_with_the_same_seeds_share_a_row_in_whatever_order_they_came(tmp_path):
    grid = {"variants": ["base", "biWay"], "seeds": [1, 10, 2]}
    runs = project(tmp_path, {"grid": grid}).ensemble
    results = load_records([runs / "biWay/dropout0.3-seed2", runs])
    table = tables.settings(Experiment("seeds", results)).frame.query("Setting == 'seed'")
    assert table[["Value", "Models"]].values.tolist() == [["1, 2, 10", "all"]]


def test_titles_are_kept_with_the_records_and_leave_the_results_as_they_are(maxcosine, published):
    maxcosine("report", str(published.report), "--name", "titled", "--title", "<old> way", "--title", "")
    assert "base (&lt;old&gt; way)" in Path("reports/titled/report.html").read_text("utf-8")
    assert [arm.title for arm in load_records([published.report, Path("reports/titled")]).arms] == [
        "<old> way",
        "",
    ]
    for name in "results.csv", "metrics.json":
        assert Path("reports/titled", name).read_bytes() == (published.report / name).read_bytes()


@pytest.mark.parametrize(
    ("titles", "cause"),
    [
        (["a"], "once for each arm, in this order: base; esim."),
        (["a", " a"], "'a' is given twice"),
        (["a", "b" * 81], "at most 80 characters"),
        (["a", "\udcff"], "plain text"),
    ],
)
def test_titles_that_do_not_fit_the_arms_are_refused(maxcosine, published, titles, cause):
    done = maxcosine("report", str(published.report), "--name", "x", *(f"--title={each}" for each in titles))
    assert cause in done.failure and not Path("reports/x").exists()


def test_records_of_another_corpus_than_the_projects_are_refused(here, maxcosine, tmp_path):
    other = project(tmp_path / "other", {"grid": {"variants": ["base"]}})
    shutil.rmtree("reports")
    assert "different pairs than data/trial/prepare" in maxcosine("report", str(other.ensemble)).failure


@pytest.fixture
def theirs(published):
    """esim's predictions in another order, as another system would give them."""
    rows = pd.read_parquet(published.predictions).query("split == 'test' and model == 'esim'")
    return rows.sample(frac=1, random_state=0)


def test_predictions_have_a_row_for_each_ensemble_and_pair(published):
    table, results = pd.read_parquet(published.predictions), Results.load(published.ensemble)
    columns = (
        "split id premise hypothesis gold model dropout prediction p_entailment p_contradiction p_neutral"
    )
    assert list(table) == columns.split() and len(table) == 2 * (60 + 90)
    accuracies = 100 * (table["gold"] == table["prediction"]).groupby([table["model"], table["split"]]).mean()
    assert accuracies.to_dict() == pytest.approx(
        {(each.model, split): each.accuracy(split) for each in results.ensembles for split in results.splits}
    )
    assert (
        table.query("id == '007'")[["premise", "gold"]].values.tolist()
        == [["cat 7 runs", "contradiction"]] * 2
    )


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv", lambda rows, file: rows.to_csv(file, sep=";", encoding="utf-8-sig")),
        ("a.jsonl", lambda rows, file: rows.to_json(file, orient="records", lines=True)),
        ("a.parquet", lambda rows, file: rows.assign(prediction=rows["prediction"].str[0]).to_parquet(file)),
    ],
)
def test_with_one_seed_compare_is_scipys_paired_t_test(here, maxcosine, published, theirs, name, save):
    save(theirs[["prediction", "id"]], name)
    found = json.loads(maxcosine("compare", name, "--model", "base", "--json").out)

    table = pd.read_parquet(published.predictions).query("split == 'test'")
    right = 100.0 * (table["gold"] == table["prediction"])
    first, second = (right[table["model"] == model].to_numpy() for model in ("esim", "base"))
    expected = stats.ttest_rel(first, second)
    assert (found["difference"], *found["interval"], found["p"]) == pytest.approx(
        (first.mean() - second.mean(), *expected.confidence_interval(), expected.pvalue)
    )


def test_compare_counts_an_empty_prediction_as_a_miss(here, maxcosine, theirs):
    theirs.assign(prediction=theirs["gold"].where(theirs["id"] >= "009")).to_csv("a.csv")
    found = json.loads(maxcosine("compare", "a.csv", "--json").out)
    assert (found["file_accuracy"], found["unanswered"]) == (90, 9)


def test_compare_takes_our_side_from_a_report(here, maxcosine, theirs):
    theirs.assign(prediction=theirs["gold"]).to_csv("a.csv")
    shutil.rmtree("data/trial/ensemble")
    said = maxcosine("compare", "a.csv", "--model", "base", "--records", "reports/trial").out
    assert "a.csv is better than base" in said and "100.00% against" in said


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows[rows["id"] != "007"], "1 missing ('007')"),
        (lambda rows: pd.concat([rows, rows[rows["id"] == "007"]]), "1 repeated ('007' on line 92)"),
        (lambda rows: rows.replace({"id": {"007": "x"}}), "1 unknown ('x' on line"),
        (lambda rows: rows.assign(prediction="maybe"), "line 2: 'maybe' is not among the labels"),
        (lambda rows: rows.assign(prediction=1), "--labels"),
        (lambda rows: rows.assign(prediction=None), "an empty prediction for every pair"),
        (lambda rows: rows.assign(prediction=["entails", "neutral"] * 45), "only SciTail's labels"),
        (lambda rows: rows.drop(columns="prediction"), "needs one column id and one column prediction"),
    ],
)
def test_compare_names_what_is_wrong_with_a_file(here, maxcosine, theirs, change, cause):
    change(theirs).to_csv("a.csv", index=False)
    assert cause in maxcosine("compare", "a.csv").failure


def test_a_report_that_joins_its_own_experiments_folders_is_a_joined_one(here, maxcosine, published):
    shutil.copytree(published.ensemble, Paths("trial").ensemble, dirs_exist_ok=True)
    maxcosine("report", "reports/trial", "data/trial/ensemble", "--name", "trial")
    assert maker_of(Paths("trial")) == "report"
