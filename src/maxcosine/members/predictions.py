"""Scores held-out pairs with stored members. A CPU does so in float32, as an exported model does."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from maxcosine.config.machine import cores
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


def write_records(folders: Sequence[Path], corpus: Corpus, space: Space, device: str, output: Path) -> None:
    """Write a record for each of one model's members. Dev's probabilities are those that chose the epoch."""
    digests = {name: corpus.digest(name) for name in corpus.splits}
    records = {folder: replace(Record.load(folder), pairs=digests) for folder in folders}
    for folder in folders:
        if records[folder].diverged:
            records.pop(folder).save(output / folder.name, {})
    if not records:
        return
    first, hardware = next(iter(records.values())), Hardware.choose(device)
    if hardware.gpu:
        hardware = proven(hardware, first.model, first.settings, corpus, space)
    pairs = PairTensors.of(corpus, space, hardware.device, hardware.dtype)
    size = space.table.shape[1], first.settings.hidden, len(corpus.labels)
    # The report's examples show the matches of one member of an ensemble.
    shown = {record.member.dropout: folder for folder, record in reversed(records.items())}.values()

    def score(folder: Path, model: Model) -> Job:
        model.to(hardware.device, hardware.dtype)
        predictions = Record.probabilities(folder)
        for name, which in corpus.splits.items():
            if name not in ("train", "dev"):
                predictions[name] = probabilities(model, pairs, which)[0]
                yield
        aligns = folder in shown and first.traits.alignment == "learned"
        learned = _test_matches(model, pairs, corpus) if aligns else None
        records[folder].save(output / folder.name, predictions, alignments=learned)

    jobs = (score(folder, load_stack(first.model, *size, [Record.weights(folder)])) for folder in records)
    run_jobs(jobs, workers=1 if hardware.gpu else cores(), threads=1)


def _test_matches(model: Model, pairs: PairTensors, corpus: Corpus) -> Arrays:
    """The learned match, and its cosine, of each token of test's hypotheses."""
    test = corpus.splits["test"]
    lengths = corpus.lengths[test.start : test.stop].ravel()
    hypothesis = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    matches, cosines = (own[0][hypothesis] for own in alignments(model, pairs, test))
    small = np.min_scalar_type(matches.max())
    return {"matches": matches.astype(small), "cosines": cosines.astype(np.float16)}
