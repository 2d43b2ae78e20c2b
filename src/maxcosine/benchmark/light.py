"""Times an exported model through ONNX Runtime and through torch, from text to `Prediction`."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from maxcosine.benchmark.workload import Workload
from maxcosine.config.catalog import Traits
from maxcosine.config.params import Columns
from maxcosine.corpus.labels import PAPER_ORDER
from maxcosine.export.graph import build_graph
from maxcosine.hardware.device import Hardware
from maxcosine.models.build import build, initialise
from maxcosine.models.layers import Size
from maxcosine.prediction.encoder_lexicon import EncoderLexicon
from maxcosine.prediction.folder import GRAPH, Export, Manifest
from maxcosine.prediction.lexicon import Lexicon, WordTable
from maxcosine.prediction.predictor import Predictor
from maxcosine.sources.demo.tiny_bert import write_encoder
from maxcosine.vectors.encoder import Reader
from maxcosine.vectors.fusion import Fusion

MODEL = "plus-learned"
LAPTOP = Workload(members=3, steps=0, hidden=140, train_pairs=2048)
"""The laptop preset's export. Its `train_pairs` are the batch."""
SINGLE_PAIRS = 100
MINILM = 384
EXTRA_WORDS = 3
"""For each word of the corpus, as `export.extra_words` gives on SNLI."""


def measure_light(work: Workload = LAPTOP, model: str = MODEL) -> dict[str, Any]:
    export, pairs = _random_export(work, model)
    speeds, first = [_speed(Predictor(own), pairs) for own in (export, replace(export, graph=None))], []
    latency, rate = zip(*speeds, strict=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        export.save(folder, "")
        first.append(seconds(partial(_answer, folder, *pairs[0])))
        (folder / GRAPH).unlink()
        first.append(seconds(partial(_answer, folder, *pairs[0])))
    return {
        "model": model,
        "members": work.members,
        "one_pair_ms": latency[0],
        "torch_one_pair_ms": latency[1],
        "one_pair_speedup": latency[1] / latency[0],
        "pairs_per_second": rate[0],
        "torch_pairs_per_second": rate[1],
        "batch_speedup": rate[0] / rate[1],
        "first_answer_seconds": first[0],
        "torch_first_answer_seconds": first[1],
        "first_answer_speedup": first[1] / first[0],
    }


def measure_in_context(work: Workload = LAPTOP, model: str = MODEL, width: int = MINILM) -> dict[str, Any]:
    """On a generated encoder with the shape of all-MiniLM-L6-v2's first three layers. A word is one piece."""
    from maxcosine.vectors.transformer import Transformer  # takes seconds to import

    vectors = np.random.default_rng(0).normal(size=(work.words, width))
    with tempfile.TemporaryDirectory() as scratch:
        folder, words = Path(scratch), {f"w{row}": vector for row, vector in enumerate(vectors, 1)}
        write_encoder(folder, words, layers=3, positions=512).save(folder)
        transformer = Transformer(folder, (3,))
        lexicon = EncoderLexicon.of(transformer.describe(), folder)
        network = transformer.network(lexicon.encoder, Hardware.choose().device.type)
    export, pairs = _random_export(work, model, lexicon)
    sentences = [text.split() for pair in pairs for text in pair]
    encode = partial(Reader(lexicon.encoder, lexicon.tokenizer).vectors, network=network)
    encode(sentences[:2])
    taken = seconds(partial(encode, sentences))
    found = {"members": work.members, "encoded_words_per_second": sum(map(len, sentences)) / taken}
    for prefix, own in ("", export), ("static_", _random_export(work, model)[0]):
        found[f"{prefix}one_pair_ms"], found[f"{prefix}pairs_per_second"] = _speed(Predictor(own), pairs)
    return {"model": model, **found}


def _speed(predictor: Predictor, pairs: list[tuple[str, str]]) -> tuple[float, float]:
    """Milliseconds for one pair, and pairs a second for all at once."""
    latency = 1000 * median(seconds(partial(predictor.predict, [pair])) for pair in pairs[:SINGLE_PAIRS])
    return latency, len(pairs) / min(seconds(partial(predictor.predict, pairs)) for _ in range(2))


def _random_export(
    work: Workload, model: str, encoder: EncoderLexicon | None = None
) -> tuple[Export, list[tuple[str, str]]]:
    """An export with untrained weights, and the workload's pairs as text."""
    tensors = work.pairs(model, Hardware.choose("cpu"))
    table, tokens = np.tile(tensors.table.numpy(), (1 + EXTRA_WORDS, 1)), tensors.tokens.tolist()
    words = ["", *(f"w{row}" for row in range(1, len(table)))]
    texts = [" ".join(words[1 + row] for row in tokens[a:b]) for a, b in pairwise(tensors.offsets.tolist())]
    library = WordTable({word: row for row, word in enumerate(words)}, table, np.ones(len(table), bool))
    lexicon = encoder or Lexicon({"glove": library}, work.words, Fusion(("glove",), "concatenate", {}))

    seeds = range(work.members)
    stack = initialise(build(model, Size(work.members, lexicon.width, work.hidden, len(PAPER_ORDER))), seeds)
    weights = [{name: array[seed].numpy() for name, array in stack.state_dict().items()} for seed in seeds]
    members = tuple(map(str, seeds))
    manifest = Manifest(
        model,
        work.hidden,
        PAPER_ORDER,
        members,
        "probabilities",
        True,
        4,
        "first",
        Columns(),
        None,
        {},
        (),
        Traits.of(stack),
        (),
    )
    graph = build_graph(manifest, weights, lexicon.width, lexicon.in_context)
    return Export(manifest, lexicon, weights, graph), list(zip(texts[::2], texts[1::2], strict=True))


def _answer(folder: Path, premise: str, hypothesis: str) -> None:
    """Run `maxcosine predict` from this very source, in a new process."""
    command = [sys.executable, "-P", "-c", "from maxcosine.cli import main; main()", "predict", str(folder)]
    subprocess.run(
        [*command, "--premise", premise, "--hypothesis", hypothesis, "--json"],
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])},
        stdout=subprocess.DEVNULL,
        check=True,
    )


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start
