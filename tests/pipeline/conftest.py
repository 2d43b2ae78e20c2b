import json
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from maxcosine.config import preset
from maxcosine.project import scaffold

COMMANDS = {"dvc": ("dvc", "repro"), "snakemake": ("snakemake", "--cores", "2")}
TOY = ("grid.variants=[base, biWay]", "grid.baselines=[]", "train.hidden=10", "train.device=cpu")


class Project:
    """A project folder, driven as a user would."""

    def __init__(self, root, settings=TOY):
        self.root, self.settings = root, settings

    def copy(self, parent):
        return Project(shutil.copytree(self.root, parent / self.root.name, symlinks=True), self.settings)

    def set(self, *settings):
        self.settings = (*self.settings, *settings)
        preset.write("demo", self.settings, self.root / "params.yaml")

    def call(self, *command, status=0, **variables):
        done = subprocess.run(
            command, cwd=self.root, env={**os.environ, **variables}, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def run(self, engine, *options):
        """Run an engine, and return the stages whose commands it ran."""
        shutil.rmtree(self.root / "logs", ignore_errors=True)
        output = self.call(*COMMANDS[engine], *options)
        return set(re.findall(r"Running stage '(.+)'", output + self.logs()))

    def fail(self, engine):
        return self.call(*COMMANDS[engine], status={"dvc": 255, "snakemake": 1}[engine])

    def logs(self):
        return "".join(log.read_text() for log in self.root.glob("logs/*/*.log"))

    def stale(self):
        return set(json.loads(self.call("dvc", "status", "--json")))

    def accuracies(self):
        rows = (self.root / "reports/demo/results.csv").read_text().splitlines()[1:]
        return {row.split(",")[-1] for row in rows}

    @contextmanager
    def started(self, engine, *options, **variables):
        with (self.root / "output").open("w") as output:
            process = subprocess.Popen(
                [*COMMANDS[engine], *options],
                cwd=self.root,
                env={**os.environ, **variables},
                stdout=output,
                stderr=output,
                process_group=0,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def output(self):
        return (self.root / "output").read_text() + self.logs()

    def hold(self):
        (self.root / "hold").touch()

    def held(self, count=1):
        """Wait until this many toy train stages are held, and return what each says of itself."""
        self.wait_until(lambda: len(list(self.root.glob("*.held"))) >= count)
        return [json.loads(file.read_text()) for file in self.root.glob("*.held")]

    def release(self):
        (self.root / "hold").unlink()

    def wait_until(self, condition):
        for _ in range(6000):
            if condition():
                return
            time.sleep(0.02)
        pytest.fail(self.output())


@pytest.fixture(params=COMMANDS)
def engine(request):
    return request.param


@pytest.fixture(scope="session")
def new_toy(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("toy") / "it's a tøy $HOME")
    scaffold.create(project.root)
    shutil.copytree(Path(__file__).with_name("toy"), project.root, dirs_exist_ok=True)
    project.set()
    return project


@pytest.fixture(scope="session")
def finished_toy(new_toy, tmp_path_factory):
    project = new_toy.copy(tmp_path_factory.mktemp("finished"))
    project.run("dvc")
    return project


@pytest.fixture
def toy(finished_toy, tmp_path):
    """A toy project of this test's own, which DVC has run."""
    return finished_toy.copy(tmp_path)


@pytest.fixture
def tiny(tiny_project, tiny_settings, tmp_path):
    """A copy of the real pipeline's finished run."""
    return Project(tiny_project, tiny_settings).copy(tmp_path)


@pytest.fixture
def project_at():
    return Project
