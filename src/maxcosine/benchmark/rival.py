"""Runs an exported model beside a pretrained cross-encoder, on the same labelled pairs and cores."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch

from maxcosine.benchmark.light import SINGLE_PAIRS, seconds
from maxcosine.config.machine import cores
from maxcosine.corpus.labels import gold_numbers
from maxcosine.corpus.pairs import LabelledPairs
from maxcosine.prediction.assessment import assess
from maxcosine.prediction.encoder_lexicon import EncoderLexicon, named_model
from maxcosine.prediction.folder import Export
from maxcosine.prediction.predictor import Predictor
from maxcosine.sources import pretrained
from maxcosine.teaching.labelling import answered
from maxcosine.teaching.teacher import Teacher

Pairs = Sequence[tuple[str, str]]
Label = Callable[[Pairs], list[str | None]]
"""From text to each pair's label, or None for a pair that gets none."""
KEPT_WITHIN = 0.5
"""The rival counts in its fastest form that loses no more than this many points of accuracy."""


def measure_rival(model: Path, rival: str, labelled: LabelledPairs, binary: bool | None) -> dict[str, Any]:
    torch.set_num_threads(cores())
    export = Export.load(model)
    predictor = Predictor(export)
    folder, origin = pretrained.find(rival, "--rival")
    teacher = Teacher(folder, origin, torch.device("cpu"))
    for owner, labels in ("the model", predictor.labels), ("the rival", teacher.labels):  # before any timing
        gold_numbers(labelled.first_seen, labels, labelled.is_binary(labels, binary), owner)

    def ours(pairs: Pairs) -> list[str | None]:
        return [each.label for each in predictor.predict(pairs)]

    def theirs(teacher: Teacher, pairs: Pairs) -> list[str | None]:
        found = {n: row for batch in answered(teacher, pairs) for n, row in batch.items()}
        return [teacher.labels[np.argmax(row)] if row else None for _, row in sorted(found.items())]

    own = _measured("model", ours, predictor.labels, labelled, binary)
    forms = {"ONNX Runtime" if teacher.has_graph else "torch": teacher}
    if teacher.has_graph:
        forms["ONNX Runtime, eight bits"] = Teacher(folder, origin, teacher.device, "eight bits")
    tried: list[dict[str, Any]] = [
        _measured(f"rival ({form})", partial(theirs, each), each.labels, labelled, binary) | {"form": form}
        for form, each in forms.items()
    ]
    kept = [each for each in tried if each["accuracy"] >= tried[0]["accuracy"] - KEPT_WITHIN]
    other = max(kept, key=lambda each: each["pairs_per_second"])
    own["megabytes"] = _export_bytes(model, export) / 1e6
    other["megabytes"] = sum((folder / file).stat().st_size for file in pretrained.FILES) / 1e6
    return {
        "pairs": len(labelled.rows),
        "cores": cores(),
        "model": own,
        "rival": {"name": origin.name, **other},
        "batch_speedup": own["pairs_per_second"] / other["pairs_per_second"],
        "one_pair_speedup": other["one_pair_ms"] / own["one_pair_ms"],
    }


def _measured(
    name: str, label: Label, labels: Sequence[str], labelled: LabelledPairs, binary: bool | None
) -> dict[str, Any]:
    """The single pairs come first, and warm the model up."""
    pairs = [(row.premise, row.hypothesis) for row in labelled.rows]
    print(f"Timing the {name} on {len(pairs):,} pairs.", file=sys.stderr)
    latency = median(seconds(partial(label, [pair])) for pair in pairs[:SINGLE_PAIRS])
    found: list[str | None] = []
    whole = seconds(lambda: found.extend(label(pairs)))
    return {
        "accuracy": assess(tuple(labels), found, labelled, binary).accuracy,
        "pairs_per_second": len(pairs) / whole,
        "one_pair_ms": 1000 * latency,
    }


def _export_bytes(folder: Path, export: Export) -> int:
    """With the whole of an encoder that the export only names, since all of it is downloaded."""
    files = [file for file in folder.iterdir() if file.is_file()]
    if isinstance(export.lexicon, EncoderLexicon) and not export.lexicon.carried:
        files += [named_model(export.lexicon.encoder.origin) / file for file in pretrained.FILES]
    return sum(file.stat().st_size for file in files)
