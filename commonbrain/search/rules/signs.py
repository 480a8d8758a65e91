"""Estimates how close passages are to a query from one bit for each dimension of their embeddings: its sign."""

from collections.abc import Sequence

import numpy as np

from commonbrain.search.rules.ranking import Array

# So many passages' words stay in the processor's cache.
_AT_ONCE = 1 << 14


def as_words(packed: Array) -> Array:
    """Turns rows of packed bits into 64-bit words, with a column for each row."""
    padded = np.hstack([packed, np.zeros((len(packed), -packed.shape[1] % 8), "u1")])
    return padded.view("u8").T


def disagreements(words: Array, query: Sequence[float]) -> Array:
    """Counts, for each column of `words`, the signs that are not the query's.

    Only the half of the dimensions in which the query is strongest counts. The rest add more noise than they tell.
    """
    vector = np.array(query)
    strength = np.abs(vector)
    signs, counted = as_words(np.packbits([vector > 0, strength >= np.median(strength)], axis=1)).T
    counts = np.zeros(words.shape[1], "u2")
    for start in range(0, len(counts), _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        differing = words[:, part] ^ signs[:, None]
        differing &= counted[:, None]
        np.bitwise_count(differing).sum(axis=0, dtype="u2", out=counts[part])
    return counts


def cosines(counts: Array, sample_counts: Array, sample_cosines: Array) -> Array:
    """Turns counts of disagreements into cosines, by the line that best fits a sample whose cosines are known."""
    apart = sample_counts - sample_counts.mean()
    # Fewer disagreements never mean further away, whatever a sample of near copies suggests.
    slope = min((apart * sample_cosines).sum() / ((apart * apart).sum() or 1), -1e-4)
    intercept = sample_cosines.mean() - slope * sample_counts.mean()
    return np.asarray(counts * np.float32(slope) + np.float32(intercept))
