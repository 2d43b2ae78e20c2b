"""A word's identity in a batch. It needs no torch."""

import hashlib
from collections.abc import Iterable

import numpy as np


def identities(words: Iterable[str]) -> np.ndarray:
    """An int64 hash of each word's spelling, which is therefore the same in every corpus and export."""
    hashes = (hashlib.blake2b(word.encode(errors="surrogatepass"), digest_size=8).digest() for word in words)
    return np.frombuffer(b"".join(hashes), "<i8")
