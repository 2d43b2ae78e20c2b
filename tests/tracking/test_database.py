import itertools
import multiprocessing
import os
import resource
import signal
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from maxcosine.errors import InputError
from maxcosine.tracking.database import connect, database_file, tracking_uri


def killed_while_tracking(experiment, statements, number):
    """Track in a child that gets SIGKILL in its `number`-th transaction with an SQL statement of these kinds.

    SQLite rolls that transaction back, so a kill at any later statement in it would leave the same store.
    """

    def child():
        commits, writing = [], set()
        event.listen(Engine, "commit", commits.append)

        @event.listens_for(Engine, "after_cursor_execute")
        def kill(_connection, _cursor, statement, *_):
            if statement.lstrip().startswith(statements):
                writing.add(len(commits))
            if len(writing) == number:
                os.kill(os.getpid(), signal.SIGKILL)

        experiment.track()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def test_a_track_killed_at_any_write_is_completed_by_the_next(experiment, empty_store):
    experiment.train(models=["base"], seeds=[1])
    experiment.track()
    unbroken = experiment.contents()
    for write in itertools.count(1):
        empty_store()
        if not killed_while_tracking(experiment, ("INSERT", "UPDATE", "DELETE"), write):
            break
        experiment.track()
        assert experiment.contents() == unbroken, f"killed at write {write}"
    assert write > 10


def test_a_track_killed_while_it_makes_the_database_is_completed_by_the_next(experiment, use_store):
    use_store("new", tables=False)
    experiment.train(models=["base"], seeds=[1])
    assert killed_while_tracking(experiment, "ALTER TABLE", 3)
    experiment.track()
    assert len(experiment.runs("status = 'FINISHED'")) == 1


def test_two_tracks_at_once_log_each_run_once(experiment):
    processes = [multiprocessing.get_context("fork").Process(target=experiment.track) for _ in range(2)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert [process.exitcode for process in processes] == [0, 0]
    assert len(experiment.runs()) == 6


def test_artifacts_follow_a_store_that_has_moved(experiment, use_store, tmp_path):
    use_store("the store é")
    experiment.train(models=["base"], seeds=[1])
    experiment.track()
    before = experiment.contents()
    (tmp_path / "the store é").rename(tmp_path / "moved")
    use_store("moved")
    with connect(tracking_uri()):
        assert experiment.contents() == before
    experiment.train(models=["base"], seeds=[1], hidden=16)
    experiment.track()
    assert not (tmp_path / "the store é").exists()


def test_a_queued_dvc_experiment_is_tracked_in_the_project_that_started_it(tmp_path, monkeypatch):
    copy = tmp_path / ".dvc/tmp/exps/one"
    copy.mkdir(parents=True)
    monkeypatch.chdir(copy)
    monkeypatch.setenv("DVC_ROOT", str(tmp_path))
    monkeypatch.setenv("DVC_EXP_NAME", "wider")
    assert database_file(tracking_uri()) == tmp_path / "mlflow.db"


def test_a_named_store_is_used_in_place_of_the_projects_own_with_telemetry_off(experiment):
    del os.environ["MLFLOW_DISABLE_TELEMETRY"]
    experiment.track()
    assert len(experiment.runs()) == 6
    assert not Path("mlflow.db").exists()
    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"


def test_a_damaged_database_is_named_and_left_alone(experiment, use_store):
    file = use_store("damaged")
    file.write_text("not a database")
    with pytest.raises(InputError, match=r"runs\.db cannot be read"):
        experiment.track()
    assert file.read_text() == "not a database"


@pytest.mark.parametrize("when", ["made", "written"])
def test_a_full_disk_gives_one_line_and_the_next_track_completes(experiment, use_store, when):
    use_store("full", tables=when == "written")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(InputError, match=r"^MLflow cannot use .*runs\.db: .*disk.* track again\.$"):
            experiment.track()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    if when == "made":
        assert not use_store("full", tables=False).exists()
    else:
        experiment.track()
        assert len(experiment.runs("status = 'FINISHED'")) == 6


def test_a_store_that_mlflow_refuses_gives_a_message(experiment):
    os.environ["MLFLOW_TRACKING_URI"] = "nonsense://store"
    with pytest.raises(InputError, match="MLFLOW_TRACKING_URI"):
        experiment.track()
