"""Scores held-out pairs with stored members. A CPU does so in float32, as an exported model does."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from maxcosine.config.machine import cores
from maxcosine.config.params import TrainParams
from maxcosine.corpus.tokenised import Corpus
from maxcosine.hardware.device import Hardware, Job, run_jobs
from maxcosine.hardware.trial import proven
from maxcosine.members.record import Record
from maxcosine.members.weights import load_stack
from maxcosine.models.layers import Model
from maxcosine.storage import Arrays
from maxcosine.training.batches import PairTensors
from maxcosine.training.inference import alignments, probabilities
from maxcosine.vectors.space import Space


def score(
    folders: Sequence[Path], corpus: Corpus, space: Space, splits: Iterable[str], device: str
) -> dict[Path, Arrays]:
    """Each member's probabilities by split. A member that diverged has none."""
    wanted = {name: corpus.splits[name] for name in splits}
    found: dict[Path, Arrays] = {folder: {} for folder in folders}

    def predict(folder: Path, model: Model, pairs: PairTensors) -> Job:
        for name, which in wanted.items():
            found[folder][name] = probabilities(model, pairs, which)[0]
            yield

    _with_each_member(predict, folders, corpus, space, device)
    return found


def write_records(folders: Sequence[Path], corpus: Corpus, space: Space, device: str, output: Path) -> None:
    """Write a record for each member's folder. Dev's probabilities are those that chose the epoch."""
    runs, learned = {folder: Record.load(folder) for folder in folders}, {}

    def align(folder: Path, model: Model, pairs: PairTensors) -> Job:
        test = corpus.splits["test"]
        lengths = corpus.lengths[test.start : test.stop].ravel()
        hypothesis = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
        matches, cosines = (own[0][hypothesis] for own in alignments(model, pairs, test))
        small = np.min_scalar_type(matches.max())
        learned[folder] = {"matches": matches.astype(small), "cosines": cosines.astype(np.float16)}
        yield

    # The report's examples show the matches of one member of an ensemble.
    aligning = {
        run.member.dropout: folder
        for folder, run in reversed(runs.items())
        if run.traits.alignment == "learned" and not run.diverged
    }
    _with_each_member(align, list(aligning.values()), corpus, space, device)
    digests = {name: corpus.digest(name) for name in corpus.splits}
    unseen = [name for name in corpus.splits if name not in ("train", "dev")]
    for folder, predictions in score(folders, corpus, space, unseen, device).items():
        record, predictions = replace(runs[folder], pairs=digests), Record.probabilities(folder) | predictions
        record.save(output / folder.name, predictions, alignments=learned.get(folder))


def _with_each_member(
    work: Callable[[Path, Model, PairTensors], Job],
    folders: Sequence[Path],
    corpus: Corpus,
    space: Space,
    device: str,
) -> None:
    """Load each member that did not diverge, and share the cores among their `work`."""
    alike: dict[tuple[str, TrainParams], list[Path]] = defaultdict(list)
    for folder in folders:
        if not (run := Record.load(folder)).diverged:
            alike[run.model, run.settings].append(folder)
    for (name, settings), own in alike.items():
        hardware = Hardware.choose(device)
        if hardware.gpu:
            hardware = proven(hardware, name, settings, corpus, space)
        pairs = PairTensors.of(corpus, space, hardware.device, hardware.dtype)
        size = space.table.shape[1], settings.hidden, len(corpus.labels)
        jobs = (
            work(
                folder,
                load_stack(name, *size, [Record.weights(folder)]).to(hardware.device, hardware.dtype),
                pairs,
            )
            for folder in own
        )
        run_jobs(jobs, workers=1 if hardware.gpu else cores(), threads=1)
