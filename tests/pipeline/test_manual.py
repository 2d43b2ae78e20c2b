"""The manual's walks, run as they are printed, and its links."""

import csv
import json
import re
from collections import Counter
from pathlib import Path
from statistics import fmean

from maxcosine.project import scaffold

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.+?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def results(report):
    with (report / "results.csv").open() as file:
        return list(csv.DictReader(file))


def prose(page):
    return re.sub(r"```.+?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    for page in (page for pattern in ("*.md", "docs/*.md", "lite/*.md") for page in ROOT.glob(pattern)):
        for link in re.findall(r"\]\((?!https:)(.+?)\)", prose(page)):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {link}"


def test_the_readmes_results_are_those_of_the_committed_report():
    readme, report = prose(ROOT / "README.md"), ROOT / "reports/snli-partial"
    table = re.findall(r"^\| \**`(\S+)`.*?\| (0\.\d+) \| (\d) \| (.+) \| \S+M \|$", readme, re.MULTILINE)
    assert table
    for model in {model for model, *_ in table}:
        rows = [row for row in results(report) if row["model"] == model]
        cells, dev_alone, dev_joined = {}, {}, {}
        for joined in (row for row in rows if row["seed"] == "ensemble"):
            dropout = joined["dropout"]
            members = [row for row in rows if row["dropout"] == dropout and row is not joined]
            splits = "dev", "test", "snli-hard", "breaking-nli"
            found = [fmean(float(row[f"{split}_accuracy"]) for row in members) for split in splits]
            figures = " | ".join(f"{own:.1f}" for own in [*found, float(joined["test_accuracy"])])
            cells[dropout] = model, dropout, str(len(members)), figures
            dev_alone[dropout], dev_joined[dropout] = found[0], float(joined["dev_accuracy"])
        chosen = {cells[max(dev, key=dev.get)] for dev in (dev_alone, dev_joined)}
        assert {row for row in table if row[0] == model} == chosen

    with (report / "tables/claims.csv").open(encoding="utf-8") as file:
        verdicts = Counter(row["Verdict"] for row in csv.DictReader(file))
    assert {verdict: int(count) for count, verdict in re.findall(r"\*\*(\d+) .*?“(.+?)”", readme)} == verdicts


def test_the_tutorial_runs_on_the_demo(tmp_path, project_at):
    scaffold.create(tmp_path)
    project = project_at(tmp_path)
    *first, rematch, sweep, keep, tune = blocks("tutorial.md", "sh")
    _, evaluated, _, compared = (project.call("bash", "-ec", block) for block in first)
    assert "non-entailment" in evaluated
    wrong = [json.loads(line) for line in (tmp_path / "wrong.jsonl").read_text().splitlines()]
    assert wrong and all(row["label"] != row["gold"] and row["alignment"] and row["id"] for row in wrong)
    assert re.search(r"[-−]\d\d\.\d", compared)  # always saying entailment is tens of points worse

    matching, [rule] = tmp_path / "src/maxcosine/vectors/matching.py", blocks("tutorial.md", "python")
    original = matching.read_text()
    matching.write_text(re.sub(r" products = .+\n", lambda line: line[0] + rule, original))
    assert re.search(r"biWay \(code\.vectors=\w{8}\)", project.call("bash", "-ec", rematch))
    plain, *_, edited = results(tmp_path / "reports/matching")
    assert plain["code.vectors"] == "original" and plain["dev_accuracy"] != edited["dev_accuracy"]
    assert matching.read_text() == original

    assert "3 members are new, and 1 in the store" in project.call("bash", "-ec", sweep)
    arms = {}
    for row in (table := results(tmp_path / "reports/size")):
        arms.setdefault((row.pop("train.hidden"), row.pop("corpus.train_pairs")), []).append(row)
    assert list(arms) == [("32", "null"), ("32", "2000"), ("16", "null"), ("16", "2000")]
    assert arms["32", "null"] == results(tmp_path / "reports/study") != arms["16", "null"]
    again = project.call("bash", "-ec", sweep)
    assert "0 members are new, and 4 in the store" in again and " epoch " not in again
    assert [row["test_accuracy"] for row in results(tmp_path / "reports/size")] == [
        row["test_accuracy"] for row in table
    ]

    kept, tuned = (project.call("bash", "-ec", block) for block in (keep, tune))
    assert "0 members trained and 1 kept" in kept
    assert "held-out pairs" in tuned and (tmp_path / "tuned/model.onnx").exists()
    settings = "name=tuned", "sources.corpus=small.jsonl", "evaluation_sets={}"
    project.call("maxcosine", "set", *settings, "train.start_from=data/study/model")
    assert "biWay: starts from data/study/model" in project.call("dvc", "repro")
    assert (tmp_path / "reports/tuned/report.html").exists()


def test_the_model_and_the_stage_of_the_architecture_page_run(trained):
    model, stage = blocks("architecture.md", "python")
    (trained.root / "models/mine.py").write_text(model)
    (trained.root / "stages/mistakes.py").write_text(stage)
    for name, language, before in (
        ("dvc.yaml", "yaml", "\nmetrics:"),
        ("Snakefile", "snakemake", "project.put_times_in_order"),
    ):
        file, [added] = trained.root / name, blocks("architecture.md", language)
        file.write_text(file.read_text().replace(before, f"\n{added}\n{before}"))
    trained.call("maxcosine", "set", "grid.variants=[mine]")
    assert trained.run("snakemake", "data/demo/mistakes.csv") >= {"train@mine", "mistakes"}
    assert ",mine," in (trained.root / "data/demo/mistakes.csv").read_text()
    assert "mistakes" not in trained.stale()
