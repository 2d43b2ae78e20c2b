import json
import os
import random
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from dvc.repo import Repo

from maxcosine.config import preset
from maxcosine.project import scaffold

COMMANDS = {"dvc": ("dvc", "repro"), "snakemake": ("snakemake", "--cores", "2")}
TOY = ("grid.variants=[base, biWay]", "grid.baselines=[]", "train.hidden=10", "train.device=cpu")
SMALL = (
    "sources={corpus: pairs, glove: vectors.txt, word2vec: null}",
    "evaluation_sets={}",
    "grid={variants: [base], baselines: [], dropouts: [0.1], seeds: [1], baseline_seeds: null}",
    "train={hidden: 4, epochs: 2, batch_size: 16, learning_rate: 0.05, schedule: constant}",
)
WORDS = ["cat", "dog", "bird", "runs", "sleeps", "sings", "big", "small", "old"]


def write_pairs(file, count, seed):
    """Pairs whose label follows from the last word of the hypothesis."""
    chance, labels = random.Random(seed), ("entailment", "contradiction", "neutral")
    rows = [(chance.choices(WORDS, k=5), chance.choices(WORDS, k=3)) for _ in range(count)]
    lines = [f"{' '.join(p)},{' '.join(h)},{labels[WORDS.index(h[-1]) % 3]}\n" for p, h in rows]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("premise,hypothesis,label\n" + "".join(lines))


def write_inputs(root):
    for seed, (split, count) in enumerate({"train": 96, "dev": 30, "test": 30}.items()):
        write_pairs(root / f"pairs/{split}.csv", count, seed)
    chance = random.Random(0)
    lines = [" ".join([word, *(f"{chance.gauss():.3f}" for _ in range(6))]) for word in WORDS]
    (root / "vectors.txt").write_text("\n".join(lines) + "\n")


class Project:
    """A project folder, driven as a user would."""

    write_pairs, write_inputs = staticmethod(write_pairs), staticmethod(write_inputs)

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
        """Run an engine, and return the stages whose commands it ran. `said` then has all that they wrote."""
        shutil.rmtree(self.root / "logs", ignore_errors=True)
        self.terminal = self.call(*COMMANDS[engine], *options)
        self.said = self.terminal + self.logs()
        return set(re.findall(r"Running stage '(.+)'", self.said))

    def epochs(self):
        """The seed and number of every epoch that the last run trained."""
        return sorted((int(seed), int(n)) for seed, n in re.findall(r"-seed(\d+) epoch (\d+):", self.said))

    def commit(self):
        self.call("git", "add", "--all")
        self.call("git", "commit", "--quiet", "--message", "Record a run")

    def clone(self, folder, *stages):
        """Commit, and push to a remote beside the project. Returns a colleague's clone, yet to be pulled."""
        self.call("dvc", "remote", "add", "--default", "shared", str(self.root.with_name("remote")))
        self.commit()
        self.call("dvc", "push", *stages)
        self.call("git", "clone", ".", str(folder))
        return Project(folder, self.settings)

    def append(self, name, text):
        with (self.root / name).open("a") as file:
            file.write(text)

    def fail(self, engine):
        return self.call(*COMMANDS[engine], status={"dvc": 255, "snakemake": 1}[engine])

    def logs(self):
        return "".join(log.read_text() for log in self.root.glob("logs/*/*.log"))

    def stale(self):
        with Repo(str(self.root)) as repo:
            return {name.rpartition(":")[2] for name in repo.status()}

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
    for script in project.root.glob("stages/*.py"):
        if script.stem not in ("__init__", "watch", "check"):
            shutil.copyfile(Path(__file__).with_name("toy_stage.py"), script)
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


@pytest.fixture(scope="session")
def finished_small(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("small") / "project", SMALL)
    scaffold.create(project.root)
    write_inputs(project.root)
    project.set()
    project.run("dvc", "ensemble")
    project.commit()
    return project


@pytest.fixture
def small(finished_small, tmp_path):
    """The real stages up to `ensemble`, run and committed, with one member and local files as sources."""
    return finished_small.copy(tmp_path)


@pytest.fixture(scope="session")
def finished_trained(finished_small, tmp_path_factory):
    project, origin = finished_small.copy(tmp_path_factory.mktemp("trained")), finished_small.root
    project.set(f"sources.corpus={origin}/pairs", f"sources.glove={origin}/vectors.txt")
    project.run("dvc", "ensemble")
    assert project.epochs() == []
    project.commit()
    return project


@pytest.fixture
def trained(finished_trained, tmp_path):
    """As `small`, but its sources lie elsewhere. They have not moved, so no stage reads them again."""
    return finished_trained.copy(tmp_path)


@pytest.fixture
def tiny(tiny_project, tiny_settings, tmp_path):
    """A copy of the real pipeline's finished run."""
    return Project(tiny_project, tiny_settings).copy(tmp_path)


@pytest.fixture
def project_at():
    return Project
