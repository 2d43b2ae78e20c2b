"""Times the four variants in the product, in `plain` and in `tuned`. docs/performance.md has the method."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from maxcosine.benchmark.peer import DROPOUT, Peer
from maxcosine.benchmark.workload import CLASSES, Workload
from maxcosine.config.catalog import PAPER_VARIANTS
from maxcosine.config.grid import Member
from maxcosine.config.machine import cores
from maxcosine.config.params import TrainParams
from maxcosine.hardware.device import Hardware, Job, run_jobs
from maxcosine.training.batches import PairTensors, Steps
from maxcosine.training.cuda import Graphed
from maxcosine.training.inference import probabilities
from maxcosine.training.step import Stack

Batches = Sequence[tuple[Tensor, Steps]]
Step = Callable[[Tensor, Steps], Any]
PEERS = ("plain", "tuned")


def measure(work: Workload | None = None) -> dict[str, Any]:
    hardware = Hardware.choose()
    work = work or (Workload(members=15, steps=400) if hardware.gpu else Workload(members=3, steps=12))
    train, predict = Counter[str](), Counter[str]()
    for model in PAPER_VARIANTS:
        pairs = work.pairs(model, hardware)
        members = [Member(DROPOUT, seed) for seed in range(work.members)]
        settings = TrainParams(hidden=work.hidden, batch_size=work.batch_size)
        groups = [members] if hardware.gpu else [[member] for member in members]
        stacks = [Stack(model, group, settings, pairs, work.train_pairs, CLASSES) for group in groups]
        peer = Peer(pairs, work.hidden, stacks[0].model.reads_premise)
        train.update(_train(stacks, peer, work, hardware))
        predict.update(_predict(stacks, peer, work))
    common = {"device": hardware.name, "members": work.members}
    return {
        "device": hardware.name,
        "path": hardware.path,
        "cores": cores(),
        "torch": str(torch.__version__),
        "train": {
            **common,
            **_compare(train, work.steps * work.batch_size * work.members),
            "gflops": train["operations"] / train["product"] / 1e9,
        },
        "predict": {**common, **_compare(predict, work.predict_pairs * work.members)},
    }


def _train(stacks: list[Stack], peer: Peer, work: Workload, hardware: Hardware) -> dict[str, Any]:
    """Seconds for all members. A peer trains one model at a time, so one is timed and multiplied."""
    samples = [_spread(list(stack.batches(1)), work.steps) for stack in stacks]
    bucketed = [(pairs[:1], steps) for pairs, steps in samples[0]]
    chosen = torch.cat([pairs[0] for pairs, _ in bucketed])
    lengths = peer.pairs.lengths(range(work.train_pairs), stacks[0].model.reads_premise)
    shuffled = chosen[torch.randperm(len(chosen), generator=torch.Generator().manual_seed(0))]

    def product(first: int) -> None:
        jobs = (_each(stack.update, sample[:first]) for stack, sample in zip(stacks, samples, strict=True))
        run_jobs(jobs, workers=cores(), threads=1)

    def alone(step: Step, batches: Batches) -> float:
        return work.members * _timed(lambda first: list(_each(step, batches[:first])), warm_up, work.steps)

    warm_up = work.steps if hardware.gpu else 1  # a GPU first captures a graph for every shape
    inputs = 2 * peer.table.shape[1]
    # Forward and weight gradient of both products, and the state's gradient. Padding is not counted.
    per_token = 2 * 4 * work.hidden * (2 * inputs + 3 * work.hidden)
    return {
        "product": _timed(product, warm_up, work.steps),
        "plain": alone(peer.trainer(half=False), _padded(shuffled, lengths, work.batch_size)),
        "tuned": alone(
            partial(Graphed(), peer.trainer(half=True)) if hardware.gpu else peer.trainer(half=False),
            bucketed,
        ),
        "operations": work.members * per_token * int(lengths[chosen].sum()),
    }


@torch.no_grad()
def _predict(stacks: list[Stack], peer: Peer, work: Workload) -> dict[str, Any]:
    """Seconds from tokens and matches to every member's probabilities."""
    pairs: PairTensors = peer.eval().pairs
    lengths = pairs.lengths(range(work.predict_pairs), stacks[0].model.reads_premise)

    def product(first: int) -> None:
        for stack in stacks:
            probabilities(stack.model, pairs, range(first))

    def alone(order: Tensor, first: int) -> None:
        for batch in _padded(order[:first], lengths, work.batch_size):
            peer(*batch).softmax(-1)

    in_order = torch.arange(work.predict_pairs, device=lengths.device)
    by_length = (lengths[:, 0] * 1000 + lengths[:, 1]).argsort()
    sizes = work.batch_size, work.predict_pairs
    return {
        "product": _timed(product, *sizes),
        "plain": work.members * _timed(partial(alone, in_order), *sizes),
        "tuned": work.members * _timed(partial(alone, by_length), *sizes),
    }


def _spread(epoch: Batches, count: int) -> Batches:
    """`count` steps at even quantiles of the epoch's padded lengths, so that they cost what it costs."""
    ordered = sorted(epoch, key=lambda batch: sum(batch[1]))
    return [ordered[(2 * i + 1) * len(ordered) // (2 * count)] for i in range(count)]


def _padded(pairs: Tensor, lengths: Tensor, size: int) -> Batches:
    return [(batch[None], tuple(lengths[batch].amax(0).tolist())) for batch in pairs.split(size)]


def _each(step: Step, batches: Batches) -> Job:
    for batch in batches:
        step(*batch)
        yield


def _timed(action: Callable[[int], Any], warm_up: int, size: int) -> float:
    """Wall time of `action(size)`, after an untimed `action(warm_up)`."""
    for amount in (warm_up, size):
        start = time.perf_counter()
        action(amount)
        if torch.cuda.is_available():
            torch.cuda.synchronize()
    return time.perf_counter() - start


def _compare(seconds: Counter[str], pairs: int) -> dict[str, float]:
    """Rates count each pair once per model that reads it."""
    count = pairs * len(PAPER_VARIANTS)
    return {
        "pairs_per_second": count / seconds["product"],
        **{f"{peer}_pairs_per_second": count / seconds[peer] for peer in PEERS},
        **{f"speedup_over_{peer}": seconds[peer] / seconds["product"] for peer in PEERS},
    }
