"""Groups sentences or pairs of like lengths, so that a batch needs little padding or none."""

from collections.abc import Iterator

import numpy as np


def like_sized(sizes: np.ndarray, most: int, kinds: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """Batches of positions in `sizes`. Each starts with its largest, and padded to that holds about `most`.

    With `kinds` (items, any), only items whose rows are equal share a batch.
    """
    kinds = np.zeros((len(sizes), 1)) if kinds is None else kinds
    order = np.lexsort((-sizes, *kinds.T))
    for alike in np.split(order, np.flatnonzero(np.diff(kinds[order], axis=0).any(axis=1)) + 1):
        while len(alike):
            count = max(most // sizes[alike[0]], 1)
            yield alike[:count]
            alike = alike[count:]
