import csv
from xml.etree import ElementTree

import pytest

from maxcosine.config.catalog import MODELS, Entry
from maxcosine.report import report
from maxcosine.report.sections.opening import opening
from maxcosine.report.sections.reproduction import table_2
from maxcosine.report.sections.verdicts import verdicts


def drawn_text(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_one_perfect_member_one_library_two_odd_classes_and_long_sentences(project):
    labels = (r"$\no^$", "<b>&yes")
    sections = {"grid": {"variants": ["base"]}, "sources": {"word2vec": None}}
    files = report.render(project(sections, labels=labels, length=300, skill=50))

    assert files["README.md"].count("`not tested`") == 5
    assert "a single base model at dropout 0.3. It scores 100.00%" in files["README.md"]
    assert "cover the choice of test pairs only" in files["README.md"]
    assert files["tables/table2.csv"].count("not run") == 6
    assert "word2vec OOV" not in files["README.md"]
    assert {r"$\no^$", "<b>&yes"} <= set(drawn_text(files["figures/confusion.svg"]))
    words = drawn_text(files["figures/alignments.svg"])
    assert "…" in words and "Wrong" not in words and len(words) < 300


def test_a_model_that_the_report_has_never_heard_of_gets_its_row_and_its_point(project, monkeypatch):
    monkeypatch.setitem(MODELS, "novel", Entry("Novel", "novel.Novel"))
    sections = {"grid": {"baselines": ["novel", "separate"], "seeds": [1, 2]}}
    files = report.render(project(sections | {"baselines": {"novel": {}, "separate": {}}}))

    assert [line.split(",")[0] for line in files["tables/models.csv"].split("\n")[1:3]] == [
        "novel",
        "separate",
    ]
    assert "novel" in drawn_text(files["figures/costs.svg"])
    assert "The grid holds none of the paper's four variants." in files["README.md"]


def test_a_variant_whose_members_all_diverged_keeps_its_rows(project):
    sections = {"grid": {"variants": ["base", "biEmb-biWay"], "seeds": [1, 2]}}
    files = report.render(project(sections, diverged=lambda model, _: model != "base"))

    assert "biEmb-biWay,0.3,diverged" in files["tables/table3.csv"]
    assert "Test − biEmb-biWay" not in files["tables/models.csv"]


def test_an_ablation_is_compared_with_its_first_model(project):
    grid = {"variants": ["plus", "plus-no-rich", "plus-no-words"], "seeds": [1, 2]}
    files = report.render(project({"grid": grid, "sources": {"word2vec": None}}))

    whole, *reduced = csv.DictReader(files["tables/models.csv"].splitlines())
    assert whole["Test − plus"] == whole["p"] == ""
    expected = [float(row["Test"]) - float(whole["Test"]) for row in reduced]
    assert [float(row["Test − plus"]) for row in reduced] == pytest.approx(expected, abs=1e-3)
    assert "corrected for 2 comparisons. Two seeds say little" in files["tables/models.tex"]


def test_a_single_model_never_stands_beside_the_figure_of_the_papers_ensemble(project):
    [table] = table_2(project({"grid": {"variants": ["biEmb-biWay"]}})).blocks
    row = ["MaxCosine-LSTM-biEmb-biWay-Ensemble", "needs two seeds", "300", "85.0"]
    assert list(map(str, table.rows[-1])) == row


def test_a_short_training_is_put_down_to_the_papers_models_that_have_it(project):
    baselines = {"mlstm": {"epochs": 8}, "esim": {"epochs": 2}}
    experiment = project({"grid": {"variants": ["base"], "baselines": [*baselines]}, "baselines": baselines})
    settings = opening(experiment)[0].points[-1]
    assert "training is cut off after 8 epochs for mlstm" in settings and "2 epochs" not in settings


@pytest.mark.parametrize(("epochs", "said"), [(2, True), (9, False)])
def test_the_verdicts_say_when_members_were_cut_off_while_still_improving(project, epochs, said):
    grid = {"variants": ["base", "plus"], "seeds": [1, 2]}
    blocks = verdicts(project({"grid": grid, "train": {"epochs": epochs}})).blocks
    sentence = "Of the 2 members of the paper's models, 2 were best in the last epoch allowed"
    assert any(sentence in block for block in blocks if isinstance(block, str)) == said


def test_one_test_pair_and_an_evaluation_set_named_like_a_column_still_give_a_report(project, tmp_path):
    pair = tmp_path / "one.csv"
    pair.write_text("premise,hypothesis,label\ncat runs,cat,neutral\n")
    grid = {"variants": ["base", "biEmb-biWay"], "seeds": [1, 2]}
    files = report.render(project({"grid": grid, "evaluation_sets": {"p": str(pair)}}, test=str(pair)))

    assert "on 1 test pair from one.csv" in files["README.md"]
    assert "nan" not in files["results.csv"] + files["tables/claims.csv"] + files["tables/models.csv"]
    header = next(csv.reader(files["tables/models.csv"].splitlines()))
    assert len(set(header)) == len(header)
