"""Trains an export's members further, as the stages from `encode` to `export` would, in one process."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from maxcosine.config.grid import Member
from maxcosine.config.machine import cores
from maxcosine.config.params import TrainParams
from maxcosine.corpus.pairs import PairRow
from maxcosine.corpus.tokenised import Corpus
from maxcosine.corpus.tokens import tokenise
from maxcosine.corpus.vocabulary import TokenisedPair, encode
from maxcosine.errors import InputError
from maxcosine.export.gathering import PAIRS, with_graph
from maxcosine.export.torch_network import TorchNetwork
from maxcosine.members.key import Keys, data_digest
from maxcosine.members.numerics import numerics
from maxcosine.members.record import Record
from maxcosine.members.start_from import Start
from maxcosine.members.store import Store
from maxcosine.members.train import train
from maxcosine.prediction.encoder_lexicon import EncoderLexicon
from maxcosine.prediction.folder import Export
from maxcosine.prediction.samples import check_samples, with_edits, with_samples
from maxcosine.tuning.task import Task
from maxcosine.vectors.encoder import ENCODER
from maxcosine.vectors.matching import match
from maxcosine.vectors.space import Context, Space
from maxcosine.vectors.states import Encoded

DROPOUT = 0.1
SETTINGS = TrainParams(batch_size=32, learning_rate=0.002, schedule="linear")
"""Chosen on SICK's trial set, by fine-tuning on samples of 300 of its train pairs."""
SHARD_PAIRS = 2048
"""An encoder's vectors go to disk this many pairs at a time, which bounds the memory."""


def retrained(export: Export, start: Start, task: Task, epochs: int) -> Export:
    """`export`, which `start` describes, with each member at its best epoch on dev, and no accuracy."""
    try:
        check_samples(export, TorchNetwork(export))
    except InputError as error:
        raise InputError(f"The model in {start.folder} cannot be trained here. {error}") from None
    members = [Member(DROPOUT, seed) for seed in range(1, len(export.weights) + 1)]
    threads = max(1, cores() // len(members))
    settings = replace(SETTINGS, hidden=start.hidden, epochs=epochs, patience=epochs, threads=threads)
    with tempfile.TemporaryDirectory(prefix="maxcosine-") as scratch:
        corpus, space = _examples(export, task, Path(scratch))
        keys = Keys(start.model, settings, data_digest(corpus, space), numerics(start.model), start.digest)
        store = Store(Path(scratch, "store"), keys)
        train(members, corpus, space, store, start=start)
        found = filter(None, map(store.find, members))
        kept = [(record, Record.weights(folder)) for record, folder in found if not record.diverged]
    if not kept:
        raise InputError("Training diverged, so there is no model to write.")
    manifest = replace(
        export.manifest,
        labels=task.labels,
        members=tuple(record.member.name for record, _ in kept),
        accuracy={},
        keys=tuple(record.key for record, _ in kept),
        traits=kept[0][0].traits,
    )
    # A graph that holds no weights serves any of the same shapes, and tracing a new one is slow.
    same_shapes = (len(kept), len(task.labels)) == (len(export.weights), len(export.manifest.labels))
    graph = export.graph if same_shapes and not manifest.weights_in_graph else None
    return _runnable(Export(manifest, export.lexicon, [weights for _, weights in kept], graph), task)


def _examples(export: Export, task: Task, scratch: Path) -> tuple[Corpus, Space]:
    """Train and dev, with the vectors that the export gives them when it predicts."""
    lexicon, ties = export.lexicon, export.manifest.ties
    rows, cut = [*task.splits["train"], *task.splits["dev"]], len(task.splits["train"])
    pairs = _tokenised(rows, export, task)
    if isinstance(lexicon, EncoderLexicon):
        corpus = encode({"all": pairs}, task.labels)
        encoded = _encoded(lexicon, pairs, corpus.words, scratch)
        states = encoded.states(scratch)
        matches, _ = match(replace(corpus, tokens=encoded.rows), states, ties)
        space = Space((ENCODER,), states, matches, Context(scratch, encoded, ties))
    else:
        corpus, table = lexicon.embed(pairs, export.manifest.window)
        space = Space(lexicon.fusion.libraries, table, match(corpus, table, ties)[0])
    soft = None
    if any(row.soft for row in rows):
        targets = [[(row.soft or {str(row.label): 1}).get(label, 0) for label in task.labels] for row in rows]
        soft = np.array(targets, np.float32)
    splits = {"train": range(cut), "dev": range(cut, len(rows))}
    return replace(corpus, labels=task.labels, splits=splits, soft=soft), space


def _tokenised(rows: Sequence[PairRow], export: Export, task: Task) -> list[TokenisedPair]:
    lower, labels = export.manifest.lowercase, task.labels
    return [
        (tokenise(row.premise, lower), tokenise(row.hypothesis, lower), labels.index(str(row.label)))
        for row in rows
    ]


def _encoded(lexicon: EncoderLexicon, pairs: list[TokenisedPair], words: list[str], folder: Path) -> Encoded:
    shards, rows, before = [], [], 0
    with tqdm(desc="encoding", total=len(pairs), unit=" pairs", leave=False, disable=None) as bar:
        for first in range(0, len(pairs), SHARD_PAIRS):
            own, table = lexicon.embed(pairs[first : first + SHARD_PAIRS])
            shards.append(f"{first}.npy")
            np.save(folder / shards[-1], table.astype(np.float16))
            rows.append(before + own.tokens)
            before += len(table)
            bar.update(len(own.gold))
    unknown = lexicon.unknown(words)
    return Encoded(lexicon.encoder, shards, np.concatenate(rows), np.array([w not in unknown for w in words]))


def _runnable(export: Export, task: Task) -> Export:
    """With its samples, and a graph that repeats torch's answers on dev."""
    rows, network = task.splits["dev"][:PAIRS], TorchNetwork(export)
    pairs = export.lexicon.embed(_tokenised(rows, export, task), export.manifest.window)
    export = with_samples(export, network, (text for row in rows for text in (row.premise, row.hypothesis)))
    return with_edits(with_graph(export, pairs, network(*pairs).probabilities))
