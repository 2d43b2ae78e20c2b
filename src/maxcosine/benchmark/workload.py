"""Random pairs with SNLI's shape. Speed depends on lengths and word counts, not on meaning."""

from dataclasses import dataclass

import numpy as np
import torch

from maxcosine.config.catalog import MODELS
from maxcosine.hardware.device import Hardware
from maxcosine.training.batches import PairTensors

MEAN_LENGTHS = np.array([14.0, 8.3])
LOG_DEVIATIONS = np.array([0.41, 0.36])
"""Of log-normal lengths. These give SNLI's deviations of about 6 and 3 tokens, and its long tails."""
ZIPF = 1.3
"""Gives about 7,000 distinct words in 10,000 pairs, a little more than SNLI's test set has."""
CLASSES = 3


@dataclass(frozen=True)
class Workload:
    members: int
    steps: int
    """Timed steps per member, spread evenly over the shapes of one epoch."""
    hidden: int = 300
    width: int = 300
    batch_size: int = 128
    words: int = 33_000
    train_pairs: int = 549_367
    predict_pairs: int = 4096

    def pairs(self, model: str, hardware: Hardware) -> PairTensors:
        """The same sentences for every model, with a table as wide as this one reads."""
        random = np.random.default_rng(0)
        centres = np.log(MEAN_LENGTHS) - LOG_DEVIATIONS**2 / 2
        lengths = (
            random.lognormal(centres, LOG_DEVIATIONS, (self.train_pairs, 2)).round().clip(1, 82).astype(int)
        )
        frequencies = np.arange(1, self.words + 1) ** -ZIPF
        tokens = random.choice(self.words, lengths.sum(), p=frequencies / frequencies.sum())
        matches = random.integers(np.repeat(lengths[:, ::-1], lengths.ravel()))
        integers = (
            tokens,
            matches,
            np.append(0, lengths.cumsum()),
            random.integers(CLASSES, size=len(lengths)),
        )
        width = self.width * (2 if MODELS[model].space == "both" else 1)
        table = torch.from_numpy(random.normal(0, 0.3, (self.words, width))).to(
            hardware.device, hardware.dtype
        )
        return PairTensors(
            table,
            torch.arange(len(table), device=table.device),
            *(torch.from_numpy(array).to(hardware.device) for array in integers),
        )
