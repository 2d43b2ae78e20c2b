"""What a rebuild of reports/NAME deletes, and what it must not."""

import json
import shutil

import pytest
from made_up import as_earlier, experiment, project

from maxcosine.config.params import Params
from maxcosine.errors import InputError
from maxcosine.members.record import Record
from maxcosine.records.joining import load_records
from maxcosine.records.results import Results
from maxcosine.report import writing
from maxcosine.report.ownership import check_own
from stages import check, report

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
    writing.write(experiment(other), tmp_path)
    edited, stale = "figures/confusion-biWay.svg", "figures/learning_curves-biWay.svg"
    for name in *MINE, edited:
        (tmp_path / name).write_text("mine")
    (tmp_path / stale).write_bytes((tmp_path / stale).read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "README.md").unlink()  # as Snakemake does before a job

    writing.write(experiment(small), tmp_path)
    assert [(tmp_path / name).read_text() for name in (*MINE, edited)] == ["mine"] * 6
    written = json.loads((tmp_path / "written.json").read_text())["files"]
    assert shown_in(tmp_path) - {*MINE, edited} == written.keys() and stale not in written


@pytest.fixture
def here(small, tmp_path, monkeypatch):
    """The paths of a copy of the small project, which is the current folder."""
    shutil.copytree(small.root, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Params.load().paths


def contents(place):
    return {name: (place / name).read_bytes() for name in files_in(place)}


@pytest.mark.parametrize("version", [2, 3, 4])
@pytest.mark.parametrize("stage", [check, report])
def test_the_pipeline_refuses_to_write_over_a_joined_report(here, other, stage, version):
    load_records([here.ensemble, other.ensemble]).save(here.records, "report")
    as_earlier(version, here.records, joined=True)
    before = contents(here.report)
    with pytest.raises(InputError, match="trial was made by `maxcosine report`, and is not written over"):
        stage.main(Params.load())
    assert contents(here.report) == before


@pytest.mark.parametrize("version", [2, 3, 4])
def test_the_pipeline_may_replace_its_own_report_and_a_sweep_may_not(here, version):
    member = here.train("base") / "dropout0.3-seed1"
    Record.load(member).save(here.store("base") / member.name, Record.probabilities(member), {})
    Results.load(here.ensemble).save(here.records)
    as_earlier(version, here.records)
    check_own(here, "pipeline")
    with pytest.raises(InputError, match="made by the pipeline"):
        check_own(here, "sweep")


def test_a_report_of_0_1_is_the_pipelines_own_without_a_store(here):
    member = here.train("base") / "dropout0.3-seed1"
    Record.load(member).save(member, Record.probabilities(member), {})
    Results.load(here.ensemble).save(here.records)
    as_earlier(2, here.records)
    check_own(here, "pipeline")


def test_records_that_cannot_be_read_are_not_written_over(here):
    here.records.mkdir(parents=True)
    (here.records / "results.json").write_text("<<<<<<< HEAD")
    with pytest.raises(InputError, match="may hold records from elsewhere"):
        report.main(Params.load())
