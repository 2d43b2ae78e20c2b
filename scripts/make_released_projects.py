"""Has each release, taken from git's history, make and run a tiny project for tests/pipeline/test_upgrade.py.

Run it from the checkout, as `python scripts/make_released_projects.py [COMMIT...]`.
"""

import itertools
import os
import random
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

TARGET = Path("tests/pipeline/released")
FIRST, SECOND, THIRD, FOURTH = "168f61e", "64d8829", "5a65509", "7b60f52"
WORDS = ["cat", "dog", "bird", "runs", "sleeps", "sings", "big", "small", "old"]
SETTINGS = (
    "sources={corpus: pairs, glove: vectors.txt, word2vec: null}",
    "evaluation_sets={}",
    "grid={variants: [base], baselines: [], dropouts: [0.1], seeds: [1, 2], baseline_seeds: 1}",
    "train.hidden=4",
    "train.batch_size=16",
    "train.epochs=2",
)
MINE = """from maxcosine.models.maxcosine import MaxCosine

OPTIONS = {"bi_way": True}


class Mine(MaxCosine):
    def forward(self, batch):
        same = (batch.hypothesis.words == batch.hypothesis.matched) & batch.hypothesis.real
        return (2 + same.sum(1)[..., None]) * super().forward(batch)
"""
PAIR = ("--premise", "big cat runs", "--hypothesis", "cat sleeps", "--json")
LEFT_OUT = re.compile(r"/(\.git|__pycache__|\.dvc/(tmp|cache)|data/demo/(download|stamps))$")
"""Caches, and the files that name the folder in which the project was made."""


def call(folder: Path, *command: str | Path) -> bytes:
    """Run a command with the library that lies in `folder`."""
    variables = os.environ | {"PYTHONPATH": "src", "DVC_NO_ANALYTICS": "1"}
    return subprocess.check_output(command, cwd=folder, env=variables)


def maxcosine(folder: Path, *arguments: str | Path) -> bytes:
    return call(folder, sys.executable, "-c", "from maxcosine.cli import main; main()", *arguments)


def unpacked(commit: str, scratch: Path) -> Path:
    (folder := scratch / commit).mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=call(Path(), "git", "archive", commit), check=True)
    return folder


def write_inputs(project: Path) -> None:
    """Every vector is four signs, so that each cosine is exact, and alike on any processor."""
    signs = itertools.product(["1", "-1"], repeat=4)
    vectors = [f"{word} {' '.join(vector)}\n" for word, vector in zip(WORDS, signs, strict=False)]
    (project / "vectors.txt").write_text("".join(vectors))
    (project / "pairs").mkdir()
    chance, labels = random.Random(0), ("entailment", "contradiction", "neutral")
    for split, count in {"train": 96, "dev": 30, "test": 30}.items():
        rows = [(chance.choices(WORDS, k=5), chance.choices(WORDS, k=3)) for _ in range(count)]
        lines = [f"{' '.join(p)},{' '.join(h)},{labels[WORDS.index(h[-1]) % 3]}\n" for p, h in rows]
        (project / f"pairs/{split}.csv").write_text("premise,hypothesis,label\n" + "".join(lines))


def make(commit: str, scratch: Path) -> Path:
    """The third release's project began under the second, so its `base` has an adopted member.

    Its rate is constant, so that its members keep their checkpoints.
    """
    project = scratch / "project"
    maxcosine(unpacked(SECOND if commit == THIRD else commit, scratch), "init", project)
    write_inputs(project)
    settings = [*SETTINGS, "grid.seeds=[1]", "train.schedule=constant"] if commit == THIRD else SETTINGS
    maxcosine(project, "preset", "demo", *(f"--set={setting}" for setting in settings))
    if commit == THIRD:
        call(project, "dvc", "repro", "train")
        maxcosine(unpacked(THIRD, scratch), "init", project, "--update")
        maxcosine(project, "adopt")
        (project / "models/mine.py").write_text(MINE)
        maxcosine(project, "set", "grid.variants=[base, mine]", "grid.seeds=[1, 2]")
    call(project, "dvc", "repro", "report")
    for model in ["base", "mine"] if commit == THIRD else ["base"]:
        maxcosine(project, "export", model, f"exports/{model}")
        answer = maxcosine(project, "predict", f"exports/{model}", *PAIR)
        (project / f"exports/{model}.json").write_bytes(answer)
    return project


def packed(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    anonymous = entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)
    return None if LEFT_OUT.search(entry.name) else anonymous


if __name__ == "__main__":
    TARGET.mkdir(exist_ok=True)
    for commit in sys.argv[1:] or (FIRST, SECOND, THIRD, FOURTH):
        with tempfile.TemporaryDirectory() as scratch:
            project = make(commit, Path(scratch))
            with tarfile.open(TARGET / f"{commit}.tar.xz", "w:xz") as archive:
                archive.add(project, "project", filter=packed)
