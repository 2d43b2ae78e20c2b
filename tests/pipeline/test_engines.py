"""Snakemake and DVC agree, and Snakemake's own options work. These run on toy stages."""

import re

import pytest
from dvc.repo import Repo
from snakemake.cli import parse_args

LAST = {"ensemble", "report", "export", "track"}


def planned(output):
    return dict(re.findall(r"^(\w+) +(\d+)$", output, re.MULTILINE))


def reachable(edges):
    """For each stage, all those that it needs, directly or not."""

    def needs(stage):
        return {far for near in edges[stage] for far in {near, *needs(near)}}

    return {stage: needs(stage) for stage in edges}


def test_the_snakefile_and_dvc_yaml_have_the_same_stages_in_the_same_order(new_toy, tmp_path):
    toy = new_toy.copy(tmp_path)
    toy.set("grid.baselines=[esim]")
    dag = toy.call("snakemake", "--dag")
    names = {}
    for number, rule, value in re.findall(r'(\d+)\[label = "(\w+)(?:\\n\w+: ([^"]+))?"', dag):
        names[number] = f"{rule}@{value}" if value else rule
    edges = re.findall(r"(\d+) -> (\d+)", dag)
    for before, after in edges:  # the picture leaves out a wildcard that a job shares with the one before
        if names[after] in ("embed", "predict") and names[before].startswith(("download", "train")):
            names[after] += "@" + names[before].partition("@")[2]
    rules = {
        name: {names[a] for a, b in edges if b == number} for number, name in names.items() if name != "all"
    }

    def as_rule(stage):
        return stage.name.replace("predict_baseline", "predict").replace("baseline", "train")

    with Repo(str(toy.root)) as repo:
        graph = repo.index.graph
        assert reachable(rules) == reachable({as_rule(s): set(map(as_rule, graph[s])) for s in graph})


def test_snakemake_reruns_what_a_param_changes_prints_the_results_and_leaves_dvc_nothing(toy):
    toy.set("grid.variants=[]", "grid.baselines=[esim]")
    assert toy.run("snakemake") == {"check", "forecast", "baseline@esim", "predict_baseline@esim", *LAST}
    assert "esim,0,1,0,10" in toy.terminal
    assert toy.stale() == set()


def test_after_dvc_skipped_the_later_stages_snakemake_has_nothing_to_do(toy):
    toy.set("corpus.seed=2")
    assert toy.run("dvc") == {"check", "prepare", "ensemble"}  # whose records state the params
    assert "Nothing to be done" in toy.call("snakemake", "--cores", "2")


@pytest.mark.parametrize(
    ("options", "jobs"),
    [
        (["data/demo/train/base"], {"check": "1", "train": "1"}),
        (["--until", "train"], {"check": "1", "train": "2"}),
        (
            ["reports/demo/results.csv"],
            {"check": "1", "train": "2", "predict": "2", "ensemble": "1", "report": "1"},
        ),
    ],
)
def test_a_dry_run_plans_up_to_its_target_and_changes_nothing(toy, options, jobs):
    toy.set("train.hidden=20")
    lock = (toy.root / "dvc.lock").read_bytes()
    output = toy.call("snakemake", "-n", "--cores", "64", *options)
    assert planned(output) == jobs | {"total": str(sum(map(int, jobs.values())))}
    for declared in ("mem_mb=12000", "gpu=0", "log: logs/demo/train-base.log", "threads: 3"):
        assert declared in output
    assert (toy.root / "dvc.lock").read_bytes() == lock


def test_forcing_a_rule_runs_it_and_those_after_it_once(toy):
    assert toy.run("snakemake", "-R", "report") == {"report", "track"}
    assert "Nothing to be done" in toy.call("snakemake", "--cores", "2")


def test_snakemake_schedules_without_a_solver(new_toy, monkeypatch):
    monkeypatch.chdir(new_toy.root)
    assert parse_args(["--cores", "2"])[1].scheduler == "greedy"


def test_a_users_model_works_with_repair(toy):
    (toy.root / "models/mine.py").write_text('"""Mine."""')
    toy.call("maxcosine", "set", "grid.variants=[mine]")
    lock = toy.root / "dvc.lock"
    lock.write_text(lock.read_text().rpartition("path:")[0])
    assert "dvc.lock" in toy.call("dvc", "status", status=1)
    toy.call("maxcosine", "repair")
    assert "train@mine" in toy.stale()


def test_the_summary_and_the_report_show_the_real_outputs(toy):
    toy.set("ensemble.average=logits")
    rows = {line.split("\t")[0]: line for line in toy.call("snakemake", "--summary").splitlines()}
    assert (
        "no update" in rows["data/demo/train/base"] and "update pending" in rows["reports/demo/results.csv"]
    )
    toy.call("snakemake", "--report", "workflow.html")
    assert "results.csv" in (toy.root / "workflow.html").read_text()


@pytest.mark.parametrize("options", [("--config", "name=other"), ("--configfile", "params.yaml")])
def test_config_is_refused_with_the_command_to_use(toy, options):
    assert "maxcosine set KEY=VALUE" in toy.call("snakemake", "-n", *options, status=1)


def test_a_wrong_param_is_named_before_any_work(toy, engine):
    params = toy.root / "params.yaml"
    params.write_text(params.read_text().replace("  seed: 0", "  seed: 1").replace("  window:", "  windwo:"))
    output = toy.fail(engine)
    assert "embed.windwo is not a param" in output
    assert "Traceback" not in output
    assert (toy.root / "data/demo/prepare/parity").read_text() == "0"


def test_a_project_that_cannot_be_written_is_named_as_such(toy):
    (toy.root / ".snakemake/out-of-date").mkdir(parents=True)  # unlike a read-only folder, this stops root
    output = toy.call("snakemake", "-n", status=1)
    assert "Snakemake needs to write in the project" in output and "Traceback" not in output


def test_settings_of_a_variant_that_are_not_used_get_a_note(toy):
    toy.set("baselines.base={dropout: 0.2}")
    assert "note: baselines.base is not used" in toy.call("python", "-m", "stages.check")


def test_a_users_model_with_a_librarys_name_or_hidden_options_is_refused(toy):
    (toy.root / "models/base.py").touch()
    assert "models/base.py has the name" in toy.call("python", "-m", "stages.check", status=1)
    (toy.root / "models/mine.py").write_text("OPTIONS = dict(depth=2)")
    toy.set("grid.variants=[mine]")
    assert "as plain values" in toy.call("python", "-m", "stages.check", status=1)


def test_jobs_in_one_slurm_allocation_take_different_gpus_and_share_the_cores(toy):
    toy.set("train.device=auto")
    toy.hold()
    with toy.started("snakemake", "--cores", "4", CUDA_VISIBLE_DEVICES="3,5", SLURM_JOB_ID="7"):
        jobs = {(job["CUDA_VISIBLE_DEVICES"], job["OMP_NUM_THREADS"]) for job in toy.held(2)}
    assert jobs == {("3", "2"), ("5", "2")}


def test_an_experiment_changes_a_param(toy):
    toy.commit()
    toy.call("dvc", "exp", "run", "-S", "train.hidden=30", "--name", "wider")
    assert toy.accuracies() == {"30"}
    assert "wider" in toy.call("dvc", "exp", "list")
