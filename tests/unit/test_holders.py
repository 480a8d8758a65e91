"""A term's holders, as they are added up and kept up to date."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from commonbrain.search.rules import holders

# The passages of a search in the past have numbers below zero.
ENTRIES = st.lists(st.tuples(st.integers(-3, 40), st.integers(1, 255)), max_size=30)


def added_up(entries):
    return holders.added_up(*np.array(entries, int).reshape(-1, 2).T)


def listed(found):
    return list(zip(found.numbers.tolist(), found.times.tolist(), strict=True))


@given(ENTRIES, ENTRIES)
def test_each_passage_is_there_once_with_the_sum_of_its_counts(first, second):
    sums = Counter()
    for number, times in first + second:
        sums[number] += times
    wanted = [(number, min(times, 255)) for number, times in sorted(sums.items())]
    assert listed(added_up(first + second)) == wanted
    assert listed(holders.together([added_up(first), added_up(second)])) == wanted


@given(ENTRIES, ENTRIES, st.sets(st.integers(0, 4)))
def test_the_blocks_that_were_read_again_replace_the_old_ones_even_if_empty(old, new, blocks):
    ranges = [(10 * block, 10 * block + 10) for block in sorted(blocks)]
    kept = [entry for entry in old if entry[0] // 10 not in blocks]
    read = [entry for entry in new if entry[0] // 10 in blocks]
    assert listed(holders.revised(added_up(old), ranges, added_up(read))) == listed(added_up(kept + read))
