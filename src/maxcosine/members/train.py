"""Trains members of one model, on as many cores or in as few stacks as the hardware allows."""

import gc
import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import torch

from maxcosine.config.catalog import MODELS
from maxcosine.config.grid import Member
from maxcosine.config.machine import cores
from maxcosine.config.params import TrainParams
from maxcosine.corpus.tokenised import Corpus
from maxcosine.errors import InputError
from maxcosine.hardware.device import Hardware, Job, run_jobs
from maxcosine.hardware.nvidia import out_of_memory
from maxcosine.hardware.trial import proven
from maxcosine.members.checkpoint import Checkpoint
from maxcosine.members.fitting import Fitting
from maxcosine.members.progress import Progress
from maxcosine.members.start_from import Start
from maxcosine.members.store import Store
from maxcosine.models.layers import Model
from maxcosine.training.batches import PairTensors
from maxcosine.vectors.space import Space


def train(
    unfinished: Sequence[Member],
    corpus: Corpus,
    space: Space,
    store: Store,
    when_imported: Callable[[], None] = lambda: None,
    start: Start | None = None,
) -> None:
    """Leave these members finished in `store`, whose keys name the model and its settings.

    `when_imported` is called once all the code in the key has been imported, and before anything is stored.
    `start` is an export that made `space` itself. It takes the place of `train.start_from`.
    """
    model, settings = store.keys.model, store.keys.settings
    progress = Progress(model, len(unfinished) * settings.epochs * _steps_per_epoch(corpus, settings))
    for member in unfinished:
        if reason := store.why_again(member):
            progress.say(f"note: {member.name} trains again, because {reason}.")
    start = start or _named_start(model, settings, corpus, space, progress)
    hardware = Hardware.choose(settings.device, settings.precision)
    if hardware.gpu:
        hardware = proven(hardware, model, settings, corpus, space)
    progress.begins(len(unfinished), hardware)
    MODELS[model].load(Model)
    when_imported()
    pairs = PairTensors.of(corpus, space, hardware.device, hardware.dtype)
    fitting = Fitting(model, settings, corpus, pairs, hardware, store, progress, start)
    with progress.shown():
        if hardware.gpu:
            run_jobs([fit_stacked(fitting, unfinished)], workers=1, threads=cores())
        else:
            jobs = (fit_stacked(fitting, [member]) for member in unfinished)
            threads = min(settings.threads, cores())
            run_jobs(jobs, workers=cores() // threads, threads=threads)
    for record, _ in filter(None, map(store.find, unfinished)):
        if record.diverged:
            progress.say(
                f"WARNING: {record.member.name} diverged in epoch {record.diverged}, so it has no predictions"
            )


def _named_start(
    model: str, settings: TrainParams, corpus: Corpus, space: Space, progress: Progress
) -> Start | None:
    """The export of `train.start_from`, if it holds this model. It must have read the vectors of `space`."""
    if not (start := Start.of(settings)):
        return None
    if start.model != model:
        progress.say(f"note: starts from its seeds, since train.start_from holds a {start.model}")
        return None
    new_layer = "" if set(start.labels) == set(corpus.labels) else ", with a new last layer for these labels"
    progress.say(f"starts from {start.folder}{new_layer}")
    start.check_vectors(corpus, space)
    return start


def fit_stacked(fitting: Fitting, members: Sequence[Member]) -> Job:
    """Train `members` in as few stacks as their checkpoints and the device's memory allow."""
    by_epochs: dict[int, dict[Member, Checkpoint]] = defaultdict(dict)
    for member in members:
        checkpoint = fitting.store.resume(member)
        by_epochs[len(checkpoint.history)][member] = checkpoint
        if epochs := len(checkpoint.history):
            fitting.progress.say(f"{member.name} resumes after epoch {epochs}")
            fitting.progress.skip(epochs * _steps_per_epoch(fitting.corpus, fitting.settings))
    for checkpoints in by_epochs.values():
        try:
            yield from fitting.fit(checkpoints)
            continue
        except RuntimeError as error:
            if not out_of_memory(error):
                raise
            group = list(checkpoints)
        # Only now, outside the handler, does nothing refer to the failed stack.
        if len(group) == 1:
            raise InputError(
                f"One {fitting.model} does not fit the GPU. Lower train.batch_size or train.hidden."
            )
        gc.collect()
        torch.cuda.empty_cache()
        fitting.progress.say(f"{len(group)} members do not fit the GPU together, so the stack is split")
        yield from fit_stacked(fitting, group[: len(group) // 2])
        yield from fit_stacked(fitting, group[len(group) // 2 :])


def _steps_per_epoch(corpus: Corpus, settings: TrainParams) -> int:
    return math.ceil(len(corpus.splits["train"]) / settings.batch_size)
