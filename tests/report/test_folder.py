"""What a rebuild of reports/NAME deletes, and what it must not."""

import contextlib
import json
import shutil
from pathlib import Path

import pytest
from made_up import experiment, project

from maxcosine.config.params import Params
from maxcosine.evaluation.records import load_records
from maxcosine.report import folder
from maxcosine.report.experiment import Experiment
from stages import report

MINE = ["notes.md", "figures/mine.svg", "figures/confusion-mine.svg", "tables/mine.csv", "runs/notes.txt"]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return project(tmp_path_factory.mktemp("small"), {"grid": {"variants": ["base"]}})


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    return project(tmp_path_factory.mktemp("other"), {"grid": {"variants": ["biWay"], "seeds": [1, 2]}})


def files_in(place):
    return {file.relative_to(place).as_posix() for file in place.rglob("*") if file.is_file()}


def shown_in(place):
    return {name for name in files_in(place) if name.startswith(("figures/", "tables/"))}


def test_a_rebuild_deletes_its_own_stale_files_and_none_that_a_user_added_or_edited(small, other, tmp_path):
    folder.write(experiment(other), tmp_path)
    edited, stale = "figures/confusion-biWay.svg", "figures/learning_curves-biWay.svg"
    for name in *MINE, edited:
        (tmp_path / name).write_text("mine")
    (tmp_path / stale).write_bytes((tmp_path / stale).read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "README.md").unlink()  # as Snakemake does before a job

    folder.write(experiment(small), tmp_path)
    assert [(tmp_path / name).read_text() for name in (*MINE, edited)] == ["mine"] * 6
    written = json.loads((tmp_path / "written.json").read_text())["files"]
    assert shown_in(tmp_path) - {*MINE, edited} == written.keys() and stale not in written


def test_a_report_of_the_last_release_has_no_list_and_is_cleared_all_the_same(small, tmp_path):
    earlier = [
        "figures/confusion-esim.svg",
        "figures/effects.svg",
        "tables/classes-rte.tex",
        "tables/table2.csv",
    ]
    for name in *MINE, *earlier:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("text")
    records = {"format": 2, "splits": ["dev", "test", "rte"], "inputs": {"esim": {}}, "members": []}
    (tmp_path / "runs/results.json").write_text(json.dumps(records | {"pairs": {}}))

    folder.write(experiment(small), tmp_path)
    assert files_in(tmp_path) & {*MINE, *earlier} == {*MINE}


def test_the_stage_keeps_the_records_that_were_joined_from_elsewhere(small, other, tmp_path):
    shutil.copytree(small.root, tmp_path, dirs_exist_ok=True)
    with contextlib.chdir(tmp_path):
        params = Params.load()
        joined = load_records([params.paths.ensemble, other.ensemble], home=params.paths)
        folder.write(Experiment(params.name, joined), params.paths.report)
        before = Path("reports/trial/results.csv").read_text()
        report.main(params)
        assert Path("reports/trial/results.csv").read_text() == before
        assert load_records([params.paths.report]).models == ("base", "biWay")
