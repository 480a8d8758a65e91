"""Keeps the signs of a project's embeddings in this process, and asks PostgreSQL only for those saved since."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from psycopg.rows import args_row

from commonbrain.core.db.cache import Cache, Turns
from commonbrain.core.db.database import Conn, unwatched
from commonbrain.core.rules.limits import MIB
from commonbrain.search.rules import signs
from commonbrain.search.rules.ranking import Array

_AT_ONCE = 50_000
_MOST_BYTES = 128 * MIB

_NEXT = f"""
    SELECT string_agg(int4send(number) || substr(bit_send(binary_quantize(vector)), 5), ''),
           count(*), max(ARRAY[batch, number])
    FROM (SELECT batch, number, vector FROM embeddings WHERE project_id = %s AND (batch, number) > (%s, %s)
          ORDER BY batch, number LIMIT {_AT_ONCE}) e"""


class _Page(NamedTuple):
    packed: bytes | None
    size: int
    # The batch and the number of its last embedding.
    last: list[int] | None


@dataclass(frozen=True)
class Signs:
    """Holds one bit for each dimension of each embedding, by passage number."""

    # A column of 64-bit words for each number.
    words: Array
    # Whether a number's column is filled in.
    known: Array
    # The batch and the number of the last embedding that was read.
    last: list[int] = field(default_factory=lambda: [-1, 0])


_cache: Cache[Signs] = Cache(_MOST_BYTES)
_turns = Turns()


def _with_page(old: Signs, page: _Page) -> Signs:
    """Fills a page in. Another search may be reading the arrays, and does no worse for seeing it."""
    assert page.packed and page.last
    rows = np.frombuffer(page.packed, "u1").reshape(page.size, -1)
    numbers = rows[:, :4].copy().view(">i4")[:, 0]
    words, known = old.words, old.known
    # The last column stays empty.
    if numbers.max() >= len(known) - 1:
        more = int(numbers.max()) * 9 // 8 + 2 - len(known)
        words, known = np.pad(words, [(0, 0), (0, more)]), np.pad(known, (0, more))
    words[:, numbers] = signs.as_words(rows[:, 4:])
    known[numbers] = True
    return Signs(words, known, page.last)


def current(conn: Conn, project: str, generation: str, dimensions: int) -> Signs:
    """Gives the signs of at least the embeddings that the caller's snapshot has. Those of deleted passages linger."""
    cursor = conn.cursor(binary=True, row_factory=args_row(_Page))
    with _turns.of(project), unwatched(conn):
        held = _cache.get(project, generation) or Signs(np.zeros((-(-dimensions // 64), 1), "u8"), np.zeros(1, bool))
        while True:
            # Not prepared: the best plan for all rows is not the best for the last few.
            [page] = cursor.execute(_NEXT, [project, *held.last], prepare=False)
            if page.size:
                held = _with_page(held, page)
            if page.size < _AT_ONCE:
                return _cache.put(project, generation, held, min(held.words.nbytes + held.known.nbytes, _MOST_BYTES))
