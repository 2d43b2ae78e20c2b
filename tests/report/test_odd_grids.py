import csv
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from made_up import as_snli, experiment, project, text_of

from maxcosine.config.catalog import MODELS, Entry
from maxcosine.records.joining import load_records
from maxcosine.report import tables, writing


@pytest.fixture
def made(tmp_path):
    return lambda *arguments, **options: experiment(project(tmp_path, *arguments, **options))


def drawn_text(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_one_member_one_library_two_odd_classes_and_long_sentences(made):
    labels = (r"$\no^$", "<b>&yes")
    sections = {"grid": {"variants": ["base"]}, "sources": {"word2vec": None}}
    files = writing.render(made(sections, labels=labels, length=300))

    assert "interval over pairs alone" in files["README.md"] and " …" in files["README.md"]
    assert "word2vec" not in files["README.md"] and "claims" not in files["README.md"]
    assert set(labels) <= set(drawn_text(files["figures/confusion-base.svg"]))


def test_records_of_a_model_that_this_project_lacks_get_their_row(made, monkeypatch):
    monkeypatch.setitem(MODELS, "novel", Entry("Novel", "novel.Novel"))
    sections = {"grid": {"baselines": ["novel", "separate"]}, "baselines": {"novel": {}, "separate": {}}}
    loaded = made(sections, skill=lambda model: 50 if model == "novel" else 1)
    monkeypatch.delitem(MODELS, "novel")
    files = writing.render(loaded)

    assert "gets 100.0% of the test pairs right" in files["README.md"]
    assert files["tables/models.csv"].splitlines()[1].startswith("novel†,")


def test_no_plot_has_a_single_point(made):
    """There is one epoch, one seed and one effect."""
    files = writing.render(made({"grid": {"variants": ["base", "biWay"]}}, curve=lambda _: [60]))
    drawn = {name.removeprefix("figures/").partition("-")[0] for name in files if name.endswith(".svg")}
    assert not drawn & {"learning_curves", "differences.svg", "ensemble_size.svg"} and "confusion" in drawn
    assert "Learning curves" not in files["README.md"]


def test_a_variant_whose_members_all_diverged_keeps_its_rows(made):
    sections = {"grid": {"variants": ["base", "biEmb-biWay"], "seeds": [1, 2]}}
    lost = as_snli(made(sections, diverged=lambda model, _: model != "base"))

    assert tables.table_3(lost).frame.iloc[-1].dropna().tolist() == ["biEmb-biWay", "0.3", "diverged"]
    assert "Both figures are for the paper's simplest model (base)" in text_of(lost, "reproduction.jinja")


def test_times_at_different_precisions_are_not_offered_for_comparison(made, tmp_path):
    alike = made({"grid": {"variants": ["base"]}})
    other = project(tmp_path / "other", {"grid": {"variants": ["biWay"]}, "train": {"precision": "bfloat16"}})
    mixed = replace(alike, results=load_records([tmp_path / "data/trial/ensemble", other.ensemble]))

    warned = ["times do not compare" in text_of(each, "models.jinja") for each in (alike, mixed)]
    assert warned == [False, True]


def test_a_single_model_never_stands_beside_the_figure_of_the_papers_ensemble(made):
    lone = as_snli(made({"grid": {"variants": ["biEmb-biWay"]}, "train": {"hidden": 50}}))
    table, settings = tables.table_2(lone), text_of(lone, "paper.jinja")

    row = ["MaxCosine-LSTM-biEmb-biWay-Ensemble", "needs two seeds", "85.0"]
    assert [text for text, _ in table.cells[-1]] == row
    top = text_of(lone, "reproduction.jinja")
    assert f"{abs(lone.nearest.accuracy('test') - 83.26):.1f} points" in top and "as a single network" in top
    assert "and at other settings" in top and settings.count("width 50 (paper: 300) for biEmb-biWay") == 2


def test_in_a_two_class_set_the_label_is_taken_first_and_then_counts_as_non_entailment(tmp_path):
    rows = "".join(f"cat runs,red ball,{label}\n" for label in ["entailment", "not_entailment"] * 40)
    (tmp_path / "rte.csv").write_text(f"premise,hypothesis,label\n{rows}")
    sets = {"rte": str(tmp_path / "rte.csv")}
    paths = project(tmp_path, {"grid": {"variants": ["base"]}, "evaluation_sets": sets}, skill=lambda _: 0.5)
    made = experiment(paths)
    text, accuracies, classes = (
        text_of(made, "models.jinja"),
        tables.ranking(made, "rte"),
        tables.classes(made, "rte"),
    )

    pairs = pd.read_parquet(paths.predictions).query("split == 'rte'")
    entailed, said = pairs["gold"] == "entailment", pairs["prediction"] == "entailment"
    assert (said != (pairs["p_entailment"] > 0.5)).any()  # so summing the two classes first would differ
    assert accuracies.frame.at[0, "Single"] == pytest.approx(100 * np.mean(entailed == said))
    assert classes.frame.at[0, "Gold non-entailment"] == pytest.approx(100 * np.mean(~said[~entailed]))
    assert (pairs["gold"] == pairs["prediction"]).equals(entailed == said)
    assert set(pairs["gold"]) == {"entailment", "non-entailment"} and "count as non-entailment" in text


def test_one_test_pair_and_an_evaluation_set_named_like_a_column_still_give_a_report(made, tmp_path):
    pair = tmp_path / "one.csv"
    pair.write_text("premise,hypothesis,label\ncat runs,cat,contradiction\n")
    grid = {"variants": ["base", "biEmb-biWay"], "seeds": [1, 2]}
    files = writing.render(made({"grid": grid, "evaluation_sets": {"p": str(pair)}}, own={"test": str(pair)}))

    assert "on 1 test pair of one.csv" in files["README.md"]
    assert "nan" not in files["results.csv"] + files["README.md"].replace("Provenance", "")
    header = next(csv.reader(files["tables/models.csv"].splitlines()))
    assert len(set(header)) == len(header)
