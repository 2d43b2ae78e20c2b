"""The manual's walks, run as they are printed."""

import json
import re
from pathlib import Path

from maxcosine.project import scaffold

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.+?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_whole_study_runs_on_the_demo(tmp_path, project_at):
    scaffold.create(tmp_path)
    project = project_at(tmp_path)
    _, evaluated, _, compared, tuned = (project.call("bash", "-ec", b) for b in blocks("study.md", "sh"))
    assert "non-entailment" in evaluated
    wrong = [json.loads(line) for line in (tmp_path / "wrong.jsonl").read_text().splitlines()]
    assert wrong and all(row["label"] != row["gold"] and row["alignment"] and row["id"] for row in wrong)
    assert re.search(r"[-−]\d\d\.\d", compared)  # always saying entailment is tens of points worse
    assert "biWay: starts from data/study/model" in tuned
    assert (tmp_path / "reports/tuned/report.html").exists()


def test_the_model_and_the_stage_of_the_architecture_page_run(small):
    model, stage = blocks("architecture.md", "python")
    (small.root / "models/mine.py").write_text(model)
    (small.root / "stages/mistakes.py").write_text(stage)
    for name, language, before in (
        ("dvc.yaml", "yaml", "\nmetrics:"),
        ("Snakefile", "snakemake", "project.put_times_in_order"),
    ):
        file, [added] = small.root / name, blocks("architecture.md", language)
        file.write_text(file.read_text().replace(before, f"\n{added}\n{before}"))
    small.call(
        "maxcosine", "preset", "demo", *(f"--set={s}" for s in (*small.settings, "grid.variants=[mine]"))
    )
    assert small.run("snakemake", "data/demo/mistakes.csv") >= {"train@mine", "mistakes"}
    assert ",mine," in (small.root / "data/demo/mistakes.csv").read_text()
    assert "mistakes" not in small.stale()
