"""Which of an export's weights a fine-tuned member starts from."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np


def starting_weights(
    stacked: Mapping[str, np.ndarray],
    theirs: Sequence[str],
    ours: Sequence[str],
    last: Collection[str],
    seed: int,
) -> dict[str, np.ndarray]:
    """Seeds 1, 2, 3... take the export's members in turn.

    `last` names the parameters with a column for each label. They are left out unless the export's labels,
    `theirs`, are `ours` in some order.
    """
    own = {name: array[(seed - 1) % len(array)] for name, array in stacked.items()}
    kept = {name: array for name, array in own.items() if name not in last}
    if set(ours) == set(theirs):
        columns = [theirs.index(label) for label in ours]
        kept |= {name: array[..., columns] for name, array in own.items() if name in last}
    return kept
