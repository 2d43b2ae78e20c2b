"""One epoch of `biWay` on random pairs with long premises: padding, processor time and peak memory.

Each row is a process of its own. "whole" pads every batch as one, which is what training avoids.
"""

import multiprocessing
import resource
import sys
import time

import numpy as np
import torch

from maxcosine.benchmark.workload import CLASSES, Workload
from maxcosine.config.grid import Member
from maxcosine.config.params import TrainParams
from maxcosine.hardware.device import Hardware
from maxcosine.training import step
from maxcosine.training.batches import PairTensors

WORK = Workload(members=1, steps=0, hidden=50, words=2000, train_pairs=5000)


def pairs_of(corpus: str) -> PairTensors:
    usual = WORK.pairs("biWay", Hardware.choose("cpu"))
    lengths = usual.lengths(range(WORK.train_pairs)).numpy()
    if corpus == "ten of 900":
        lengths[:10, 0] = 900
    if corpus == "all ten times":
        lengths[:, 0] *= 10
    tokens = torch.from_numpy(np.resize(usual.tokens.numpy(), lengths.sum()))
    offsets = torch.from_numpy(np.append(0, lengths.cumsum()))
    return PairTensors(usual.table, usual.identities, tokens, torch.zeros_like(tokens), offsets, usual.gold)


def measure(corpus: str, batches: str) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    if batches == "whole":
        step.LONG_PAIR = sys.maxsize
    pairs, padded = pairs_of(corpus), []
    settings = TrainParams(hidden=WORK.hidden)
    stack = step.Stack("biWay", [Member(0.3, 1)], settings, pairs, WORK.train_pairs, CLASSES)
    stack.model.register_forward_pre_hook(
        lambda _, given: padded.append(given[0].premise.words.numel() + given[0].hypothesis.words.numel())
    )
    start = time.process_time()
    for batch in stack.batches(1):
        stack.update(*batch)
    seconds, real = time.process_time() - start, len(pairs.tokens)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"| {corpus} | {batches} | {real:,} | {sum(padded) / real:.2f} | {seconds:.1f} | {megabytes:,.0f} |"
    )


if __name__ == "__main__":
    print("| Premises | Batches | Real tokens | Padded over real | Seconds | Peak MB |", flush=True)
    rows = [(corpus, way) for corpus in ("ten of 900", "all ten times") for way in ("whole", "in parts")]
    for row in [("as SNLI's", "whole"), *rows]:
        process = multiprocessing.get_context("spawn").Process(target=measure, args=row)
        process.start()
        process.join()
