"""Scores held-out pairs with stored members, on the device and at the precision of training."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from maxcosine.corpus.tokenised import Corpus
from maxcosine.training.hardware import Hardware, cores
from maxcosine.training.inference import load_stack, probabilities
from maxcosine.training.pairs import PairTensors
from maxcosine.training.run import Run
from maxcosine.training.scheduler import Job, run_jobs
from maxcosine.vectors.space import Space

Predictions = dict[str, np.ndarray]


def score(
    folders: Sequence[Path], corpus: Corpus, space: Space, splits: Iterable[str], device: str
) -> dict[Path, Predictions]:
    """Each member's probabilities by split. A member that diverged has none."""
    hardware, wanted = Hardware.choose(device), {name: corpus.splits[name] for name in splits}
    pairs = PairTensors.of(corpus, space, hardware.device, hardware.dtype)
    found: dict[Path, Predictions] = {folder: {} for folder in folders}

    def job(folder: Path) -> Job:
        run = Run.load(folder)
        if not run.diverged:
            size = space.table.shape[1], run.settings.hidden, len(run.labels)
            model = load_stack(run.model, *size, [Run.weights(folder)]).to(hardware.device, hardware.dtype)
            for name, which in wanted.items():
                found[folder][name] = probabilities(model, pairs, which)[0]
                yield

    run_jobs(map(job, folders), workers=1 if hardware.gpu else cores(), threads=1)
    return found


def write_records(folders: Sequence[Path], corpus: Corpus, space: Space, device: str, output: Path) -> None:
    """Write a record for each member's folder. Dev's probabilities are those that chose the epoch."""
    digests = {name: corpus.digest(name) for name in corpus.splits}
    unseen = [name for name in corpus.splits if name not in ("train", "dev")]
    for folder, predictions in score(folders, corpus, space, unseen, device).items():
        record = replace(Run.load(folder), pairs=digests)
        record.save(output / folder.name, Run.probabilities(folder) | predictions)
