"""The paper's third option: join the predictions, and the matches, of members that differ in their seed."""

import numpy as np


def combine(probabilities: np.ndarray, average: str = "probabilities") -> np.ndarray:
    """(members, pairs, labels) to (pairs, labels), by the mean of the `probabilities` or of the `logits`."""
    if average == "probabilities":
        return probabilities.mean(axis=0)
    # Log-probabilities differ from logits by a constant per member and pair, which the softmax cancels.
    logits = np.log(np.maximum(probabilities, np.finfo(probabilities.dtype).tiny)).mean(axis=0)
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def vote(positions: np.ndarray, cosines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each token, the match that most members chose, and their mean cosine for it.

    Both arguments are (members, tokens), and both results (tokens,). Among matches with equally many
    votes the higher mean cosine wins, and then the earlier member's.
    """
    agree = positions[:, None] == positions
    votes = agree.sum(1)
    means = (agree * cosines.astype(np.float32)).sum(1) / votes.astype(np.float32)
    winner = np.where(votes == votes.max(0), means, -np.inf).argmax(0)
    tokens = np.arange(positions.shape[1])
    return positions[winner, tokens], means[winner, tokens]
