"""Keeps the tests away from the user's caches and servers, and runs the real pipeline once for all."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import startup.sitecustomize  # noqa: F401

from maxcosine import edits

TINY = (
    "name=tiny",
    "evaluation_sets={}",
    "corpus.train_pairs=600",
    "grid.variants=[base, biEmb-biWay]",
    "grid.baselines=[hypothesis-only]",
    "grid.dropouts=[0.1, 0.2]",
    "grid.seeds=[1, 2]",
    "train.hidden=8",
    "train.epochs=2",
    "train.device=cpu",
)
SHARED = {"tiny_project", "finished_small", "new_toy", "every_model"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Send the tests that share a finished project, or else a file, to one worker, which makes it once."""
    for item in items:
        for group in SHARED.intersection(item.fixturenames) or [item.nodeid.partition("::")[0]]:
            item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        for name in ("PATH", "PYTHONPATH"):
            patch.setenv(name, str(Path(__file__).with_name("startup")), prepend=os.pathsep)
        patch.setenv("BUILT", str(tmp_path_factory.mktemp("built")))
        patch.setenv("MAXCOSINE_CACHE", str(tmp_path_factory.mktemp("downloads")))
        patch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path_factory.mktemp("dvc")))
        patch.setenv("DVC_NO_ANALYTICS", "1")
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        patch.setenv("ORT_DISABLE_TELEMETRY", "1")
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "tests")
            patch.setenv(f"GIT_{role}_EMAIL", "tests@example.invalid")
        for name in (
            "MLFLOW_TRACKING_URI",
            "MLFLOW_REGISTRY_URI",
            "SNAKEMAKE_PROFILE",
            "PYTHONDONTWRITEBYTECODE",
        ):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def private_tracking(monkeypatch):
    """`mlflow.set_tracking_uri` writes this variable, which must not pass from one test to the next."""
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")
    monkeypatch.delenv("MLFLOW_TRACKING_URI")


@pytest.fixture(scope="session")
def released():
    """Unpacks the project that a release made and ran. scripts/make_released_projects.py wrote them."""

    def unpack(commit, parent):
        archive = Path(__file__).parent / f"pipeline/released/{commit}.tar.xz"
        subprocess.run(["tar", "-xf", archive, "-C", parent], check=True)
        return parent / "project"

    return unpack


@pytest.fixture(scope="session")
def tiny_settings():
    """What `tiny_project` changes in the demo preset."""
    return TINY


@pytest.fixture(scope="session")
def tiny_project(tmp_path_factory):
    """A project where Snakemake has run the whole pipeline on a tiny grid. Copy it before changing it."""
    from maxcosine.config import preset
    from maxcosine.project import scaffold

    project = tmp_path_factory.mktemp("tiny") / "l'expérience 一"
    scaffold.create(project)
    preset.write("demo", TINY, project / "params.yaml")
    done = subprocess.run(["snakemake", "--cores", "2"], cwd=project, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return project


@pytest.fixture
def edit(tmp_path_factory, monkeypatch):
    """Adds a line to a module, in a copy of the code that the stages take for their own."""
    released, root = edits.LIBRARY.parents[1], tmp_path_factory.mktemp("code")
    for folder in "src/maxcosine/corpus", "src/maxcosine/vectors", "stages":
        shutil.copytree(released / folder, root / folder)
    monkeypatch.setattr(edits, "LIBRARY", root / "src/maxcosine")

    def add(module, line):
        name = f"src/maxcosine/{module}"
        (root / name).write_bytes((released / name).read_bytes() + line.encode())

    return add
