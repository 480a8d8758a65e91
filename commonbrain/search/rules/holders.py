"""Holds which passages have a term, and how often, in the form that a search works with."""

from dataclasses import dataclass

import numpy as np

from commonbrain.core.notes.rules.passages import MOST_TIMES
from commonbrain.search.rules.ranking import Array


@dataclass(frozen=True, eq=False)
class Holders:
    """Passage numbers, each once and in order, with how often each passage holds the term."""

    numbers: Array
    times: Array

    @property
    def nbytes(self) -> int:
        return self.numbers.nbytes + self.times.nbytes


NONE = Holders(np.zeros(0, "i4"), np.zeros(0, "u1"))


def added_up(numbers: Array, times: Array) -> Holders:
    """Adds up entries that are in any order, and may name a passage more than once."""
    numbers, times = numbers.astype("i4"), times.astype("u1")
    if (numbers[1:] > numbers[:-1]).all():
        return Holders(numbers, times)
    # The stable sort is the one that merges what is in order already.
    order = np.argsort(numbers, kind="stable")
    numbers, times = numbers.take(order), times.take(order)
    firsts = np.flatnonzero(np.diff(numbers, prepend=numbers[0] - 1))
    sums = np.add.reduceat(times, firsts, dtype="u4")
    return Holders(numbers.take(firsts), np.minimum(sums, MOST_TIMES).astype("u1"))


def together(parts: list[Holders]) -> Holders:
    """Gives the holders of several terms as if those were one."""
    parts = [part for part in parts if len(part.numbers)] or [NONE]
    if len(parts) == 1:
        return parts[0]
    return added_up(np.concatenate([part.numbers for part in parts]), np.concatenate([part.times for part in parts]))


def revised(old: Holders, ranges: list[tuple[int, int]], new: Holders) -> Holders:
    """Gives `old` with what `new` has in some ranges of numbers. The ranges are in order, and do not overlap."""
    # Given as another type, the edges would have all the numbers converted to it.
    edges = np.array(ranges, "i4")
    in_old, in_new = old.numbers.searchsorted(edges).tolist(), new.numbers.searchsorted(edges).tolist()
    if not len(new.numbers) and all(start == end for start, end in in_old):
        return old
    pieces, kept_from = [], 0
    for (start, end), (first, last) in zip(in_old, in_new, strict=True):
        pieces += [(old, slice(kept_from, start)), (new, slice(first, last))]
        kept_from = end
    pieces.append((old, slice(kept_from, None)))
    numbers = np.concatenate([source.numbers[part] for source, part in pieces])
    return Holders(numbers, np.concatenate([source.times[part] for source, part in pieces]))
