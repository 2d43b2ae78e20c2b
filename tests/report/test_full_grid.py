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
from made_up import as_snli, full_grid, notice_of, text_of, with_split
from made_up import experiment as load

from maxcosine.evaluation import paper
from maxcosine.members.record import Record
from maxcosine.records.results import Results
from maxcosine.report import examples, layouts, prose, tables, tabular, writing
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


def test_table_3_shows_the_longest_training_of_each_row(experiment):
    def longer(member):
        run = member.run
        if (run.member.dropout, run.member.seed) != (0.5, 2):
            return member
        return replace(member, run=replace(run, history=[*run.history, run.history[-1]]))

    arms = [replace(arm, members=tuple(map(longer, arm.members))) for arm in experiment.results.arms]
    table = tables.table_3(with_arms(experiment, arms)).frame.query("Variant == 'biWay'")
    usual = len(experiment.results.choose("biWay", 0.3).runs[0].history)
    assert table["Dropout note"].tolist() == [f"{usual} epochs", f"{usual + 1} epochs"]


def test_the_claims_say_when_the_variants_had_unequal_limits_on_epochs(experiment, files):
    def longer(member):
        settings = replace(member.run.settings, epochs=99)
        return replace(member, run=replace(member.run, settings=settings))

    arms = [
        replace(arm, members=tuple(map(longer, arm.members))) if arm.model == "biWay" else arm
        for arm in experiment.results.arms
    ]
    assert "the same limit on epochs" in text_of(with_arms(experiment, arms), "paper.jinja")
    assert "the same limit on epochs" not in files["README.md"]


def test_tables_2_and_3_name_their_data_when_taken_out_of_the_report(files):
    for table in "table2", "table3":
        assert (
            "60 test pairs of test.jsonl, after training on 40 pairs of train.jsonl"
            in files[f"tables/{table}.tex"]
        )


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
        "The full model needs biEmb": (84.98 - 84.78 + 84.43 - 83.89) / 2,
        "The ensemble adds more to biWay than to base": (1.85 + 1.12 - 1.20 - 0.69) / 2,
    }.items():
        row = table[name,]
        assert float(row["Paper"]) == pytest.approx(expected, abs=1e-3)


def test_no_verdict_rests_on_a_baseline_that_was_not_reproduced_or_was_cut_short(paths, files):
    elsewhere = {each.baseline: each.verdict for each in load(paths).findings}
    assert (elsewhere["separate"], elsewhere["word-by-word"]) == ("holds", "training was cut short")
    weak = rows(files["tables/claims.csv"], "Comparison")["The full model beats “separate”",]
    assert float(weak["p"]) < 0.05 and weak["Verdict"] == "baseline not reproduced"
    assert "separate, not reproduced" in files["tables/table2.tex"]
    assert "word-by-word†§" in files["tables/models.csv"] and "Cut short" in files["tables/models.tex"]
    effects = rows(files["tables/what-mattered.csv"], "To")
    assert [effects[to,]["Verdict note"] for to in ("word-by-word", "separate")] == [
        "training was cut short",
        "",
    ]


def test_models_are_sorted_on_dev_and_tested_on_every_set_against_the_full_model(files):
    table = list(rows(files["tables/models.csv"], "Model").values())
    devs = [float(row["Dev"]) for row in table if row["Dev"]]
    assert devs == sorted(devs, reverse=True) and table[0]["Model"] == "esim†"
    extra = rows(files["tables/models-extra.csv"], "Model")
    found = rows(files["tables/what-mattered-extra.csv"], "From", "To")[paper.FULL, "separate"]
    expected = float(extra["separate†",]["Single"]) - float(extra[paper.FULL,]["Single"])
    assert float(found["Effect"]) == pytest.approx(expected, abs=1e-3) and found["Verdict"] == "worse"


def test_a_model_has_one_interval_although_a_second_arm_changes_the_spread_that_it_borrows(experiment):
    arms = experiment.results.arms
    other = replace(arms[1], params=arms[1].params | {"corpus.train_pairs": 20})
    joined = replace(
        experiment, results=Results.of(experiment.results.labels, experiment.results.gold, [*arms, other])
    )
    beside_paper = tables.table_2(joined).frame.set_index("Model").loc["Attention-LSTM†"]
    among_all = tables.ranking(joined, "test").frame.set_index("Model").loc["attention†"]
    assert beside_paper[["Ours low", "Ours high"]].tolist() == among_all[["Test low", "Test high"]].tolist()


def test_diverged_members_are_named_first_and_marked_wherever_they_are_missing(files):
    top = files["README.md"].split("\n## ")[0]
    assert "base at dropout0.3-seed2" in top and "mlstm at dropout0.2-seed1" in top
    results = rows(files["results.csv"], "model", "dropout", "seed")
    assert [results["base", "0.3", "2"][key] for key in ("test_accuracy", "diverged")] == ["", "1"]
    assert [results["base", "0.3", "ensemble"][key] for key in ("members", "diverged")] == ["2", "1"]
    assert results["mlstm", "0.2", "ensemble"]["test_accuracy"] == ""
    assert ("base‡", "0.3") in rows(files["tables/table3.csv"], "Variant", "Dropout")
    for table in "table2", "models", "models-extra":
        assert re.search("(?i)^mlstm.*diverged", files[f"tables/{table}.csv"], re.MULTILINE)


def test_the_top_has_the_task_then_the_papers_model_then_its_terms_and_then_the_plot(files):
    top = files["README.md"].split("\n## ")[0]
    full = float(rows(files["tables/table2.csv"], "Model")["MaxCosine-LSTM-biEmb-biWay-Ensemble",]["Ours"])
    facts = [
        "whether one sentence of a pair follows",
        f"gets {full:.1f}% of the test pairs right. That is {abs(85 - full):.1f} points",
        "**biWay:**",
        "figures/claims.svg",
        "training used 40 pairs",
        "seeds 3 (paper: 5)",
    ]
    places = [top.index(fact) for fact in facts]
    assert places == sorted(places) and top.index("biWay") == places[2] + 2


def test_the_plot_has_all_13_comparisons_with_the_verdicts_of_the_table(files):
    texts = [each.text for each in ElementTree.fromstring(files["figures/claims.svg"]).iterfind(".//{*}text")]
    drawn = {text: texts[n + 1] for n, text in enumerate(texts) if text.startswith(("The ", "biWay "))}
    table = {name: row["Verdict"] for (name,), row in rows(files["tables/claims.csv"], "Comparison").items()}
    assert len(drawn) == 13 and drawn == table | {"The full model beats “mlstm”": "not tested"}
    assert f"confirms {list(table.values()).count('holds') or 'none'} of the 13" in files["README.md"]


@pytest.mark.parametrize(("kept", "published"), [({"base", "biWay", "esim"}, 84.78), ({"attention"}, 82.3)])
def test_without_the_full_model_the_top_shows_the_nearest_that_there_is(experiment, kept, published):
    part = with_arms(experiment, (arm for arm in experiment.results.arms if arm.model in kept))
    top = text_of(part, "reproduction.jinja")
    assert f"That is {abs(part.nearest.accuracy('test') - published):.1f} points" in top
    assert f"({min(kept - {'base'})}), as" in top


def test_without_any_of_the_papers_models_the_top_is_not_about_the_paper(experiment):
    assert (
        with_arms(experiment, (a for a in experiment.results.arms if a.model == "esim")).question == "worth"
    )


def test_every_table_with_the_papers_figures_names_the_settings_that_differ(files):
    for table in "claims", "table2", "table3":
        assert "seeds 3 (paper: 5) for" in files[f"tables/{table}.tex"]
    assert "width 300 (paper: 100) for separate" in files["tables/table2.tex"]


def test_only_the_papers_data_goes_without_a_warning(experiment):
    def warned(count=paper.TRAIN_PAIRS, official=True, names=paper.VECTORS):
        results = with_split(experiment.results, "train", source="snli", official=official, count=count)
        [arm] = (arm for arm in results.arms if arm.model == "biEmb")
        libraries = {
            name: replace(own, source=names[name], official=True, unit_length=False)
            for name, own in arm.inputs.libraries.items()
        }
        alone = with_arms(experiment, [replace(arm, inputs=replace(arm.inputs, libraries=libraries))])
        return bool(re.search("not the (paper's data|official ones)", notice_of(alone)))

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
    assert (
        f"gets 100.0% of the test pairs right. Always giving the commonest answer gets {majority:.1f}%" in top
    )
    row = rows(files["tables/worth.csv"], "Model")["hypothesis-only",]
    assert [float(row[key]) for key in ("Accuracy", "The best leads by")] == pytest.approx(
        [blind, 100 - blind], abs=1e-3
    )
    assert not re.search("Paper|SNLI|[(]paper:|The paper's [+−]|not run", files["README.md"])
    assert "the paper" not in files["figures/claims.svg"] and "tables/table2.csv" not in files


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
    assert len(figures) == 2 * files["report.html"].count("<img") > 18
    assert set(re.findall('(?:src|srcset|href)="(#|data:|.)', files["report.html"])) == {"#", "data:"}
    assert files["report.html"].count("<script") == 1
    linked = set(re.findall(r"\]\((.+?)\)", files["README.md"]))
    assert linked == figures | {name for name in files if name.startswith("tables/")}
    for name in (name.removesuffix(".svg") for name in figures if name.endswith(".svg")):
        assert ElementTree.fromstring(files[f"{name}.svg"]).tag.endswith("svg")
        assert files[f"{name}.pdf"].startswith(b"%PDF") and not re.search(
            b"/Type3|Date", files[f"{name}.pdf"]
        )


def test_files_are_small_repeatable_and_free_of_local_paths(experiment, files):
    assert writing.render(replace(experiment)) == files
    assert experiment.results.fingerprint in files["report.html"]  # by which tracking knows its report
    assert max(map(len, files.values())) < 10**6
    assert not [name for name, text in files.items() if "données" in str(text)]


def test_every_latex_table_compiles_and_the_papers_two_fit_an_article_with_their_notes(
    experiment, files, tmp_path
):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pdflatex or pdftotext is not on PATH")
    own = {Path(name).name: text for name, text in files.items() if name.endswith(".tex")}
    effects = tables.effects(experiment).frame.to_dict("records")
    own["long.tex"] = tabular.latex(
        tabular.Table("long", (effects * 2)[:15], hidden=["p"]), "Fifteen effects."
    )
    for name, text in own.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    body = "\n".join(rf"\begin{{table}}\input{{{name}}}\end{{table}}\clearpage" for name in own)
    for name in "table2.tex", "table3.tex":
        inner = re.search(r"(?s)\\centerline(\{.+\\bottomrule\n\\end\{tabular\}\})", own[name])[1]
        body += rf"\setbox0\hbox{{\small\setlength{{\tabcolsep}}{{4pt}}{inner}}}\typeout{{WIDTH \the\wd0}}"
    preamble = r"\documentclass{article}\usepackage{booktabs}"
    (tmp_path / "all.tex").write_text(
        rf"{preamble}\begin{{document}}{body}\end{{document}}", encoding="utf-8"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-2000:]
    widths = list(map(float, re.findall(rb"WIDTH ([\d.]+)pt", done.stdout)))
    assert len(widths) == 2 and max(widths) <= 345  # the text width of an article
    too_long = re.findall(rb"\(\./(\S+)\.tex\)\s+LaTeX Warning: Float too large", done.stdout)
    assert set(too_long) <= {b"settings"}
    text = " ".join(subprocess.check_output(["pdftotext", "all.pdf", "-"], cwd=tmp_path, text=True).split())
    assert "84.98" in text and "Trained with one seed" in text and "all of SNLI" in text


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


def test_provenance_names_commands_only_where_they_are_beside_the_report(experiment):
    pages = (layouts.markdown(prose.compose(experiment, "provenance.jinja", own)) for own in (False, True))
    assert ["commands.sh" in page for page in pages] == [False, True]
