"""The report of a grid with every part: all variants, baselines, an evaluation set and diverged members."""

import csv
import io
import json
import re
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from maxcosine.config.catalog import PAPER_BASELINES, PAPER_VARIANTS
from maxcosine.config.params import TrainParams
from maxcosine.evaluation import paper
from maxcosine.report import report
from maxcosine.report.sections.examples import choose
from maxcosine.report.sections.opening import opening
from maxcosine.report.sections.provenance import provenance, public
from maxcosine.report.sections.reproduction import published_effect
from maxcosine.tracking.update import is_report_of
from maxcosine.training.run import Run
from maxcosine.vectors.space import Space


@pytest.fixture(scope="module")
def experiment(project):
    grid = {"variants": PAPER_VARIANTS, "baselines": PAPER_BASELINES, "baseline_seeds": 1}
    return project(
        {
            "grid": grid | {"dropouts": [0.3, 0.5], "seeds": [1, 2, 3]},
            "baselines": {model: {"dropout": 0.2} for model in PAPER_BASELINES},
            "corpus": {"train_pairs": 40},
        },
        categories=("colours", "=cmd|<script>"),
        diverged=lambda model, member: (
            model == "mlstm" or (model, member.name) == ("base", "dropout0.3-seed2")
        ),
    )


@pytest.fixture(scope="module")
def files(experiment):
    return report.render(experiment)


def rows(text, *keys):
    return {tuple(row[key] for key in keys): row for row in csv.DictReader(io.StringIO(text))}


def stored(experiment, model, dropout, seed, split):
    return Run.probabilities(experiment.params.paths.train(model) / f"dropout{dropout}-seed{seed}")[split]


def test_results_hold_the_accuracies_of_the_stored_predictions(experiment, files):
    results = rows(files["results.csv"], "model", "dropout", "seed")
    assert len(results) == 4 * 2 * (3 + 1) + 5 * (1 + 1)
    for split, gold in experiment.results.gold.items():
        first, third = (stored(experiment, "base", 0.3, seed, split) for seed in (1, 3))
        for seed, probabilities in ("3", third), ("ensemble", first + third):
            row, expected = results["base", "0.3", seed], 100 * np.mean(probabilities.argmax(1) == gold)
            assert float(row[f"{split}_accuracy"]) == pytest.approx(expected, abs=1e-4)
            assert float(row[f"{split}_low"]) < expected <= float(row[f"{split}_high"])


def test_metrics_name_the_ensemble_that_is_best_on_dev(files):
    joined = [
        row
        for key, row in rows(files["results.csv"], "model", "dropout", "seed").items()
        if "ensemble" in key
    ]
    best = max(joined, key=lambda row: float(row["dev_accuracy"] or 0))
    metrics = json.loads(files["metrics.json"])
    assert (metrics["best"]["model"], metrics["diverged"]) == (best["model"], 2)
    assert metrics["best"]["test_accuracy"] == pytest.approx(float(best["test_accuracy"]), abs=0.01)


def test_table_3_sets_our_figures_beside_the_papers(experiment, files):
    row = rows(files["tables/table3.csv"], "Variant", "Dropout")["biWay", "0.5"]
    gold = experiment.results.gold["test"]
    each = [100 * np.mean(stored(experiment, "biWay", 0.5, s, "test").argmax(1) == gold) for s in (1, 2, 3)]
    found = [float(row[key]) for key in ("Single", "Single sd", "Single − paper", "Paper's ensemble")]
    assert found == pytest.approx(
        [np.mean(each), np.std(each, ddof=1), np.mean(each) - 82.77, 83.89], abs=1e-3
    )


def test_tables_2_and_3_name_their_data_when_taken_out_of_the_report(files):
    for table in "table2", "table3":
        assert "40 train pairs of train.jsonl and 60 test pairs of test.jsonl" in files[f"tables/{table}.tex"]


def test_table_2_sets_the_full_ensemble_and_single_baselines_beside_the_papers(experiment, files):
    table, gold = rows(files["tables/table2.csv"], "Model"), experiment.results.gold

    def accuracy(split, model, dropout, seeds):
        total = sum(stored(experiment, model, dropout, seed, split) for seed in seeds)
        return 100 * np.mean(total.argmax(1) == gold[split])

    dropout = max((0.3, 0.5), key=lambda dropout: accuracy("dev", paper.FULL, dropout, (1, 2, 3)))
    for name, expected in {
        "MaxCosine-LSTM-biEmb-biWay-Ensemble": accuracy("test", paper.FULL, dropout, (1, 2, 3)) - 85.0,
        "Attention-LSTM†": accuracy("test", "attention", 0.2, [1]) - 82.3,
    }.items():
        assert float(table[name,]["Difference"]) == pytest.approx(expected, abs=1e-3)


def test_the_papers_own_effects_have_the_order_that_it_claims():
    effects = [published_effect(option) for option in ("the ensemble", "biWay", "biEmb")]
    assert effects == pytest.approx([1.21, 1.06, 0.42], abs=0.01)


def test_diverged_members_are_named_first_and_marked_wherever_they_are_missing(files):
    top = files["README.md"].split("\n## ")[0]
    assert "base, dropout 0.3, seed 2" in top and "mlstm, dropout 0.2, seed 1" in top
    results = rows(files["results.csv"], "model", "dropout", "seed")
    assert [results["base", "0.3", "2"][key] for key in ("test_accuracy", "diverged")] == ["", "1"]
    assert [results["base", "0.3", "ensemble"][key] for key in ("members", "diverged")] == ["2", "1"]
    assert results["mlstm", "0.2", "ensemble"]["test_accuracy"] == ""
    assert ("base‡", "0.3") in rows(files["tables/table3.csv"], "Variant", "Dropout")
    for table in "table2", "models", "classes-extra":
        assert re.search("(?i)^mlstm.*diverged", files[f"tables/{table}.csv"], re.MULTILINE)
    assert "all five baselines.** `not tested`" in files["README.md"]


def test_the_top_says_how_data_and_settings_differ_from_the_papers(files):
    top = files["README.md"].split("\n\n")[1]
    for fact in "not the official SNLI", "sample of 40 of the 60", "long.txt", "seeds = 3 (paper: 5)":
        assert fact in top


def test_only_the_papers_data_at_its_settings_goes_without_a_warning(experiment):
    def notices(glove="glove.840B.300d", official=True, **train):
        splits = {
            n: replace(s, source="snli", official=official) for n, s in experiment.summary.splits.items()
        }
        summary = replace(experiment.summary, splits=splits, train_pairs_before_sampling=40)
        embeddings = {
            library: replace(e, coverage=replace(e.coverage, source=name, official=True))
            for (library, e), name in zip(
                experiment.embeddings.items(), (glove, paper.VECTORS["word2vec"]), strict=True
            )
        }
        grid = replace(experiment.params.grid, baselines=(), dropouts=(0.3, 0.4, 0.5), seeds=(1, 2, 3, 4, 5))
        params = replace(experiment.params, grid=grid, train=TrainParams(**train))
        *found, _diverged, _headline = opening(
            replace(experiment, params=params, summary=summary, embeddings=embeddings)
        )
        return [notice.title.split(".")[0] for notice in found]

    assert notices() == []
    assert notices(official=False) == notices(glove="glove-twitter-25") == ["These are not the paper's data"]
    assert notices(hidden=100) == notices(epochs=3) == ["These are not the paper's settings"]


def test_libraries_of_very_unequal_length_are_pointed_out(files):
    assert "so word2vec counts for little in biEmb's cosine" in files["README.md"]


def test_an_inconclusive_claim_does_not_suggest_that_its_unnamed_comparisons_hold(files):
    verdicts = [row["Verdict"] for row in rows(files["tables/claims.csv"], "Comparison").values()]
    assert verdicts[5:7] == ["inconclusive"] * 2
    assert "or biEmb.** `inconclusive`<br>None of its 2 comparisons is decided. This" in files["README.md"]


def test_oov_shares_count_each_pairs_own_tokens(experiment):
    pairs = map(json.loads, Path("test.jsonl").read_text().splitlines())
    tokens = [f"{pair['premise']} {pair['hypothesis']}".split() for pair in pairs]
    expected = [100 * words.count("unlisted") / len(words) for words in tokens]
    assert experiment.oov_shares("glove", "test") == pytest.approx(expected)


def test_examples_are_right_then_wrong_and_show_the_highest_cosine(experiment):
    space, corpus = Space.load(experiment.params.paths.match("single")), experiment.corpus
    unit = {w: v / np.linalg.norm(v) for w, v in zip(corpus.words[1:], space.table[1:], strict=True)}
    examples = choose(corpus, space, experiment.results.ensembles[-1])
    assert [example.gold == example.predicted for example in examples] == [True] * 3 + [False] * 3
    for example in examples:
        cosines = np.array([[unit[y] @ unit[x] for x in example.premise] for y in example.hypothesis])
        assert example.cosines == pytest.approx(cosines.max(axis=1), abs=1e-5)


def test_the_page_is_self_contained_and_the_readme_links_to_every_table_and_figure(files):
    figures = {name for name in files if name.startswith("figures/")}
    assert len(figures) == files["report.html"].count("<img") == 9
    assert set(re.findall('(?:src|href)="(#|data:|.)', files["report.html"])) == {"#", "data:"}
    assert "<script" not in files["report.html"]
    linked = set(re.findall(r"\]\((.+?)\)", files["README.md"]))
    assert linked == figures | {name for name in files if name.startswith("tables/")}
    assert all(ElementTree.fromstring(files[name]).tag.endswith("svg") for name in figures)


def test_files_are_small_repeatable_and_free_of_local_paths(experiment, files):
    assert report.render(replace(experiment)) == files
    assert max(len(text.encode()) for text in files.values()) < 10**6
    assert not [name for name, text in files.items() if "données" in text or Path.cwd().parent.name in text]
    assert public("https://me:secret@example.org/a/v.zip?token=secret") == "https://example.org/a/v.zip"


def test_saving_removes_the_tables_of_an_earlier_grid(files, tmp_path):
    report.save(files | {"tables/old.csv": ""}, tmp_path)
    report.save(files, tmp_path)
    assert {p.relative_to(tmp_path).as_posix() for p in tmp_path.rglob("*") if p.is_file()} == set(files)


def test_a_saved_report_is_known_to_be_that_of_its_results_and_of_no_others(experiment, files, tmp_path):
    report.save(files, tmp_path)
    results = experiment.results
    retrained = replace(results, runs=(replace(results.runs[0], key="other"), *results.runs[1:]))
    assert is_report_of(results, tmp_path) and not is_report_of(retrained, tmp_path)


def test_provenance_names_the_commit_and_admits_to_edited_code(experiment, tmp_path, monkeypatch):
    def stated():
        return next(block for block in provenance(experiment).blocks if isinstance(block, str))

    monkeypatch.chdir(tmp_path)
    assert "commit" not in stated()
    subprocess.run("git init -q && git commit -q --allow-empty -m Start", shell=True, check=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True)
    Path("params.yaml").write_text("name: edited")
    assert f"at git commit {commit[:12]}." in stated()
    Path("dvc.yaml").write_text("stages: {}")
    assert "with uncommitted changes to the code" in stated()
