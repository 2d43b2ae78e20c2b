"""Where runs are kept, in the project's SQLite database or at MLFLOW_TRACKING_URI."""

import logging
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import mlflow
from filelock import FileLock
from mlflow import MlflowClient, MlflowException
from mlflow.entities import LifecycleStage
from sqlalchemy import make_url
from sqlalchemy.exc import SQLAlchemyError

from maxcosine import storage
from maxcosine.errors import InputError
from maxcosine.tracking.view import DESCRIPTION, NOTE, experiment_tags

ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # two lines for every run
    "MLFLOW_UV_AUTO_DETECT": "false",  # a uv.lock here would replace the logged model's requirements
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",  # MLflow's own 7 wait four minutes for a server that is down
}
ARTIFACTS = "mlruns/maxcosine"
ARTIFACT_COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
}


def tracking_uri() -> str:
    """The default is relative, because a URI cannot hold every character that a folder's name can."""
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{os.path.relpath(_project() / 'mlflow.db')}"


def database_file(uri: str) -> Path | None:
    name = make_url(uri).database if uri.startswith("sqlite:///") else None
    return Path(name).resolve() if name else None


def in_workspace() -> bool:
    """False in the copy that `dvc exp run --temp` or `--queue` works in."""
    return _project().resolve() == Path.cwd().resolve()


@contextmanager
def connect(uri: str) -> Iterator[MlflowClient]:
    """A client with the project's lock held, since looking a run up and adding it are two steps."""
    for variable, value in ENVIRONMENT.items():
        os.environ.setdefault(variable, value)
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    database = database_file(uri)
    try:
        with FileLock(f"{database or _project() / 'mlflow.db'}.lock"):
            if database and not database.exists():
                _create(database)
            if database:
                _check(database)
            mlflow.set_tracking_uri(uri)  # the model registry reads only this global
            client = MlflowClient()
            if database:
                _follow_move(database)
            yield client
    except (MlflowException, SQLAlchemyError, sqlite3.Error, OSError) as error:
        where = database or "the store that MLFLOW_TRACKING_URI names"
        cause = str(error).strip().partition("\n")[0].rstrip(".")  # the other lines quote SQL
        raise InputError(f"MLflow cannot use {where}: {cause}. Put that right, and track again.") from error


def open_experiment(client: MlflowClient, name: str, keys: Sequence[str] = ()) -> str:
    """Its id. Its view compares by `keys`. A deleted experiment keeps its name taken, so it is restored."""
    experiment, tags = client.get_experiment_by_name(name), experiment_tags(keys)
    if experiment is None:
        database = database_file(client.tracking_uri)  # any other store chooses where artifacts go
        location = (database.parent / ARTIFACTS / name).as_uri() if database else None
        return client.create_experiment(name, location, tags | {NOTE: DESCRIPTION})
    if experiment.lifecycle_stage == LifecycleStage.DELETED:
        client.restore_experiment(experiment.experiment_id)
        print(f"The MLflow experiment {name} had been deleted, and is restored.")
    for key, value in tags.items() - experiment.tags.items():
        client.set_experiment_tag(experiment.experiment_id, key, value)
    return experiment.experiment_id


def _project() -> Path:
    """`dvc exp run --temp` and `--queue` work in a copy that they delete, and name the real project."""
    return Path(os.environ.get("DVC_ROOT", ".") if "DVC_EXP_NAME" in os.environ else ".")


def _create(database: Path) -> None:
    """MLflow's migrations cannot resume after a kill, so they run elsewhere and the result is moved in."""
    with tempfile.TemporaryDirectory() as scratch, storage.atomic(database) as partial:
        MlflowClient(f"sqlite:///{scratch}/empty.db")
        shutil.copyfile(f"{scratch}/empty.db", partial)
        Path(f"{database}-journal").unlink(missing_ok=True)  # SQLite would replay it into the new file


def _check(database: Path) -> None:
    """MLflow retries an unreadable database for minutes."""
    try:
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            connection.execute("SELECT count(*) FROM sqlite_master")
    except sqlite3.OperationalError:  # the disk or a lock is at fault, and the file may be sound
        raise
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{database} cannot be read: {error}. Move it away, and `maxcosine track` makes a new one."
        ) from error


def _follow_move(database: Path) -> None:
    """MLflow stores absolute artifact paths, and has no call to change them when the project has moved."""
    here = (database.parent / ARTIFACTS).as_uri()
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        for (location,) in connection.execute("SELECT artifact_location FROM experiments").fetchall():
            there = location.rpartition("/")[0]
            if there != here and there.startswith("file:") and there.endswith(f"/{ARTIFACTS}"):
                for table, column in ARTIFACT_COLUMNS.items():
                    connection.execute(
                        f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (f"{there}/", f"{here}/")
                    )
