"""The report of a grid with every part: all variants, baselines, an evaluation set and diverged members."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from made_up import as_snli, full_grid, with_split
from made_up import experiment as load

from maxcosine.evaluation import paper
from maxcosine.members.record import Record
from maxcosine.report import examples, layouts, prose, writing
from maxcosine.vectors.space import Space


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return full_grid(tmp_path_factory.mktemp("my données"))


@pytest.fixture(scope="module")
def experiment(paths):
    return as_snli(load(paths))


@pytest.fixture(scope="module")
def files(experiment):
    return writing.render(experiment)


def rows(text, *keys):
    return {tuple(row[key] for key in keys): row for row in csv.DictReader(io.StringIO(text))}


def text_of(experiment, template):
    return layouts.markdown(prose.compose(experiment, template))


def with_arms(experiment, arms):
    return replace(experiment, results=replace(experiment.results, arms=tuple(arms)))


def stored(paths, model, dropout, seed, split):
    return Record.probabilities(paths.predict(model) / f"dropout{dropout}-seed{seed}")[split]


def test_results_hold_the_accuracies_of_the_stored_predictions(paths, experiment, files):
    results = rows(files["results.csv"], "model", "dropout", "seed")
    assert len(results) == 4 * 2 * (3 + 1) + 7 * (1 + 1)
    for split, gold in experiment.results.gold.items():
        first, third = (stored(paths, "base", 0.3, seed, split) for seed in (1, 3))
        pairs = map(json.loads, (paths.root / f"{split}.jsonl").read_text().splitlines())
        worded = [all(re.search(r"\w", pair[side]) for side in ("premise", "hypothesis")) for pair in pairs]
        for seed, probabilities in ("3", third), ("ensemble", first + third):
            row = results["base", "0.3", seed]
            expected = 100 * np.mean((probabilities.argmax(1) == gold) & worded)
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
    devs = [float(row["dev_accuracy"]) for row in joined if row["model"] == "biWay"]
    assert list(metrics["dev"]) == list(metrics["test"]) and metrics["dev"]["biWay"] == round(max(devs), 2)


def test_table_3_sets_our_figures_beside_the_papers(paths, experiment, files):
    row = rows(files["tables/table3.csv"], "Variant", "Dropout")["biWay", "0.5"]
    gold = experiment.results.gold["test"]
    each = [100 * np.mean(stored(paths, "biWay", 0.5, s, "test").argmax(1) == gold) for s in (1, 2, 3)]
    found = [float(row[key]) for key in ("Single", "Single sd", "Single − paper", "Paper's ensemble")]
    assert found == pytest.approx(
        [np.mean(each), np.std(each, ddof=1), np.mean(each) - 82.77, 83.89], abs=1e-3
    )


def test_tables_2_and_3_name_their_data_when_taken_out_of_the_report(files):
    for table in "table2", "table3":
        assert "40 train pairs of train.jsonl and 60 test pairs of test.jsonl" in files[f"tables/{table}.tex"]


def test_table_2_sets_the_full_ensemble_and_single_baselines_beside_the_papers(paths, experiment, files):
    table, gold = rows(files["tables/table2.csv"], "Model"), experiment.results.gold

    def accuracy(split, model, dropout, seeds):
        total = sum(stored(paths, model, dropout, seed, split) for seed in seeds)
        return 100 * np.mean(total.argmax(1) == gold[split])

    dropout = max((0.3, 0.5), key=lambda dropout: accuracy("dev", paper.FULL, dropout, (1, 2, 3)))
    for name, expected in {
        "MaxCosine-LSTM-biEmb-biWay-Ensemble": accuracy("test", paper.FULL, dropout, (1, 2, 3)) - 85.0,
        "Attention-LSTM†": accuracy("test", "attention", 0.2, [1]) - 82.3,
    }.items():
        assert float(table[name,]["Difference"]) == pytest.approx(expected, abs=1e-3)


def test_each_comparison_has_the_papers_effect_at_the_same_dropouts(files):
    table = rows(files["tables/claims.csv"], "Comparison")
    for name, expected in {
        "the full model loses accuracy without biEmb": (84.98 - 84.78 + 84.43 - 83.89) / 2,
        "the ensemble adds more to biWay than to base": (1.85 + 1.12 - 1.20 - 0.69) / 2,
    }.items():
        row = table[name,]
        assert float(row["Paper"]) == pytest.approx(expected, abs=1e-3)
        where = "inside" if float(row["Effect low"]) < expected < float(row["Effect high"]) else "outside"
        sentence = (
            f"lies {where} that interval, and the grid could have detected {float(row['Detectable']):.2f}"
        )
        assert re.search(f"cannot tell whether {name} .*{sentence}", files["README.md"])


def test_no_verdict_rests_on_a_model_that_was_cut_short(files):
    table = rows(files["tables/claims.csv"], "Comparison")
    weak, cut = (table[f"the biEmb-biWay ensemble beats {model}",] for model in ("separate", "word-by-word"))
    assert float(weak["p"]) < 0.05 and float(cut["p"]) < 0.05
    assert (weak["Verdict"], cut["Verdict"]) == ("confirmed", "cut short")
    assert "word-by-word†§" in files["tables/models.csv"] and "Cut short" in files["tables/models.tex"]


def test_models_are_sorted_on_dev_and_tested_on_every_set_against_the_full_model_and_the_best(files):
    table = list(rows(files["tables/models.csv"], "Model").values())
    devs = [float(row["Dev"]) for row in table if row["Dev"]]
    assert devs == sorted(devs, reverse=True) and table[0]["Model"] == "esim†"
    extra = rows(files["tables/models-extra.csv"], "Model")
    for reference, name in ("esim", "esim†"), (paper.FULL, paper.FULL):
        row = extra["separate†",]
        expected = float(row["Single"]) - float(extra[name,]["Single"])
        assert float(row[f"Single − {reference}"]) == pytest.approx(expected, abs=1e-3)
        assert float(row[f"p ({reference})"]) < 0.05


def test_diverged_members_are_named_first_and_marked_wherever_they_are_missing(files):
    top = files["README.md"].split("\n## ")[0]
    assert "base, dropout 0.3, seed 2" in top and "mlstm, dropout 0.2, seed 1" in top
    results = rows(files["results.csv"], "model", "dropout", "seed")
    assert [results["base", "0.3", "2"][key] for key in ("test_accuracy", "diverged")] == ["", "1"]
    assert [results["base", "0.3", "ensemble"][key] for key in ("members", "diverged")] == ["2", "1"]
    assert results["mlstm", "0.2", "ensemble"]["test_accuracy"] == ""
    assert ("base‡", "0.3") in rows(files["tables/table3.csv"], "Variant", "Dropout")
    for table in "table2", "models", "models-extra":
        assert re.search("(?i)^mlstm.*diverged", files[f"tables/{table}.csv"], re.MULTILINE)
    assert "`not tested` **5." in files["README.md"]


def test_the_top_leads_with_the_papers_model_although_another_is_better(files):
    top = files["README.md"].split("\n## ")[0]
    full = float(rows(files["tables/table2.csv"], "Model")["MaxCosine-LSTM-biEmb-biWay-Ensemble",]["Ours"])
    facts = [
        f"| **{full:.1f}%** | **85.0%** |",
        "40 train pairs, not 549,367",
        "The word2vec vectors are scaled to unit",
    ]
    places = [top.index(fact) for fact in [*facts, "**1.", "**5.", "Best on dev is esim (a later baseline"]]
    assert places == sorted(places)
    low, high = map(float, re.findall(r"95% interval ([\d.]+) to ([\d.]+)\)", top)[0])
    assert f"figure is {['below', 'inside', 'above'][(low <= 85) + (high < 85)]} that interval" in top
    assert "seeds = 3 (paper: 5)" in files["README.md"]


@pytest.mark.parametrize(
    ("kept", "shown", "said"),
    [
        ({"base", "biWay", "esim"}, "84.8", "not in these records. The nearest is biWay"),
        ({"attention"}, "82.3", "The nearest is attention"),
        ({"esim"}, None, "none of the paper's models"),
    ],
)
def test_without_the_full_model_the_top_shows_the_nearest_that_there_is(experiment, kept, shown, said):
    part = with_arms(experiment, (arm for arm in experiment.results.arms if arm.model in kept))
    top = text_of(part, "reproduction.jinja")
    assert re.findall(r"([\d.]+)%\*\* \|$", top, re.MULTILINE) == ([shown] if shown else [])
    assert said in top


def test_the_first_sentence_counts_the_verdicts_and_each_verdict_is_explained_beside_them(experiment, files):
    top = files["README.md"].split("\n## ")[0]
    assert [claim.verdict for claim in experiment.claims.values()] == ["inconclusive"] * 4 + ["not tested"]
    assert top.split("\n\n")[1].startswith(
        "Of the paper's five claims, none is confirmed, four are inconclusive (claims 1, 2, 3 and 4) and "
        "one is not tested (claim 5)."
    )
    [part] = experiment.claims[4].parts.values()
    assert (
        f"could have seen an effect of {part.detectable:.2f} points; the paper's is {part.published:.2f}."
        in top
    )
    assert re.findall(r"- \*\*([\w ]+):", top) == ["confirmed", "refuted", "inconclusive", "not tested"]


def test_only_the_papers_data_goes_without_a_warning(experiment):
    def warned(count=paper.TRAIN_PAIRS, official=True, names=paper.VECTORS):
        results = with_split(experiment.results, "train", source="snli", official=official, count=count)
        [arm] = (arm for arm in results.arms if arm.model == "biEmb")
        libraries = {
            name: replace(own, source=names[name], official=True, unit_length=False)
            for name, own in arm.inputs.libraries.items()
        }
        alone = with_arms(experiment, [replace(arm, inputs=replace(arm.inputs, libraries=libraries))])
        return "not the paper's data" in text_of(alone, "reproduction.jinja")

    assert not warned()
    assert (
        warned(count=1000) and warned(official=False) and warned(names=paper.VECTORS | {"glove": "twitter"})
    )


def test_on_another_corpus_the_top_is_about_that_corpus_and_no_figure_is_the_papers(paths):
    files = writing.render(made := load(paths))
    train, gold = made.corpus.gold[: len(made.corpus.splits["train"])], made.results.gold["test"]
    majority = 100 * np.mean(gold == np.bincount(train).argmax())
    blind = 100 * np.mean(stored(paths, "hypothesis-only", 0.2, 1, "test").argmax(1) == gold)
    top = files["README.md"].split("\n## ")[0]
    assert f"| **100.0%** | **{majority:.1f}%** | **{blind:.1f}%** |" in top and top.count("It beats") == 2
    assert not re.search("Paper|SNLI|[(]paper:|The paper's [+−]|not run", files["README.md"])
    assert "the paper" not in files["figures/effects.svg"] and "tables/table2.csv" not in files


def test_libraries_of_very_unequal_length_are_pointed_out(files):
    assert "so word2vec counts for little in biEmb's cosine" in files["README.md"]


def test_the_records_count_each_pairs_own_tokens_with_no_vector(paths, experiment):
    pairs = map(json.loads, (paths.root / "test.jsonl").read_text().splitlines())
    expected = [f"{pair['premise']} {pair['hypothesis']}".split().count("unlisted") for pair in pairs]
    assert experiment.results.choose("base").arm.inputs.arrays["oov.glove"].tolist() == expected


def examples_of(experiment, model, **changes):
    ensemble = replace(experiment.results.choose(model), **changes)
    return list(examples.mistakes(experiment.results, experiment.corpus, ensemble))


def test_examples_are_mistakes_and_show_the_highest_cosine(paths, experiment):
    space, corpus = Space.load(paths.match("single")), experiment.corpus
    unit = {w: v / np.linalg.norm(v) for w, v in zip(corpus.words[1:], space.table[1:], strict=True)}
    found = examples_of(experiment, "base")
    assert len(found) == 3
    for example in found:
        assert example.gold != example.predicted
        for word, shown in example.hypothesis:
            cosines = {other: unit[word] @ unit[other] for other in example.premise.split()}
            assert bool(shown) == (word not in cosines)
            if shown:
                match, cosine = shown.replace("−", "-").split()
                assert [cosines[match], float(cosine)] == pytest.approx([max(cosines.values())] * 2, abs=0.01)


def test_a_model_that_learns_its_matches_shows_those_and_one_without_any_shows_none(experiment):
    lengths = experiment.results.pairs["test"].arrays["lengths"]
    last = np.repeat(lengths[:, 0] - 1, lengths[:, 1])  # of the premise
    learned = {"matches": last, "cosines": np.full(len(last), 0.25)}
    for example in examples_of(experiment, "separate", alignments=learned):
        end = example.premise.split()[-1]
        assert [shown for _, shown in example.hypothesis] == [
            f"{end} 0.25" * (w != end) for w, _ in example.hypothesis
        ]
    assert {shown for example in examples_of(experiment, "separate") for _, shown in example.hypothesis} == {
        ""
    }


def test_the_page_is_self_contained_and_the_readme_links_to_every_table_and_figure(files):
    figures = {name for name in files if name.startswith("figures/")}
    assert len(figures) == files["report.html"].count("<img") > 9
    assert set(re.findall('(?:src|href)="(#|data:|.)', files["report.html"])) == {"#", "data:"}
    assert files["report.html"].count("<script") == 1
    linked = set(re.findall(r"\]\((.+?)\)", files["README.md"]))
    assert linked == figures | {name for name in files if name.startswith("tables/")}
    assert all(ElementTree.fromstring(files[name]).tag.endswith("svg") for name in figures)


def test_files_are_small_repeatable_and_free_of_local_paths(experiment, files):
    assert writing.render(replace(experiment)) == files
    assert experiment.results.fingerprint in files["report.html"]  # by which tracking knows its report
    assert max(len(text.encode()) for text in files.values()) < 10**6
    assert not [name for name, text in files.items() if "données" in text]


def test_every_latex_table_compiles_and_table_3_fits_the_page(files, tmp_path):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pdflatex or pdftotext is not on PATH")
    tables = {Path(name).name: text for name, text in files.items() if name.endswith(".tex")}
    for name, text in tables.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    body = "\n".join(rf"\input{{{name}}}\newpage" for name in tables)
    body += r"\setbox0\hbox{\input{table3.tex}}\typeout{WIDTH \the\wd0}"
    preamble = r"\documentclass{article}\usepackage{booktabs}\usepackage[a1paper,landscape]{geometry}"
    (tmp_path / "all.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-2000:]
    assert float(re.findall(rb"WIDTH ([\d.]+)pt", done.stdout)[0]) <= 345  # the text width of an article
    text = subprocess.check_output(["pdftotext", "all.pdf", "-"], cwd=tmp_path, text=True)
    assert "84.98" in text and "=cmd|<script>" in text and "50%" in text


def test_provenance_names_the_commit_and_admits_to_edited_code(experiment, tmp_path, monkeypatch):
    def stated():
        return text_of(experiment, "provenance.jinja")

    monkeypatch.chdir(tmp_path)
    assert "commit" not in stated()
    subprocess.run("git init -q && git commit -q --allow-empty -m Start", shell=True, check=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True)
    Path("params.yaml").write_text("name: edited")
    assert f"at git commit {commit[:12]}." in stated()
    Path("dvc.yaml").write_text("stages: {}")
    assert "with uncommitted changes to the code" in stated()
