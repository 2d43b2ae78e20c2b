"""An ensemble's alignment, from its members' learned ones. It needs NumPy alone."""

import numpy as np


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
