"""Keeps the postings of the terms that were searched for last, and reads only the blocks that have changed since.

Among a million passages, a common word has two thousand rows. Entries of deleted passages linger here, and no
scope holds them.
"""

from typing import NamedTuple

import numpy as np

from commonbrain.core.db.cache import Cache
from commonbrain.core.db.database import Conn, column
from commonbrain.core.notes.rules.terms import OPENING, Sought
from commonbrain.core.rules.limits import MIB
from commonbrain.search.store import postings
from commonbrain.search.store.catalog import Catalog

# Reading a term afresh is quicker than finding out what so many log entries have changed.
_MOST_ENTRIES_BEHIND = 5000
_BYTES_OF_A_TERM = 500


class _Read(NamedTuple):
    """The packed entries of one term, or of each term with one opening."""

    entries: dict[str, bytes]
    # These two are those of the catalog with which it was read.
    head: int
    last_number: int


_cache: Cache[_Read] = Cache(128 * MIB)


def _changed_blocks(conn: Conn, project: str, catalog: Catalog, terms: list[_Read]) -> list[int]:
    """Gives the blocks in which a passage has been added or has grown since any of these terms was read."""
    query = "SELECT DISTINCT number / %s FROM passages WHERE project_id = %s AND seq > %s"
    grown = column(conn, int, query, [postings.BLOCK, project, min(term.head for term in terms)])
    # A document's new passages may have no log id yet.
    first = min(term.last_number for term in terms) // postings.BLOCK
    return sorted({*grown, *range(first, catalog.last_number // postings.BLOCK + 1)})


def _outside(blocks: list[int], packed: bytes) -> bytes:
    """Gives the packed entries that lie in none of these blocks."""
    is_inside = np.isin(np.frombuffer(packed, postings.ENTRIES)["number"] // postings.BLOCK, blocks)
    if not is_inside.any():
        return packed
    # Records copy many times faster as plain bytes.
    return np.frombuffer(packed, f"V{postings.ENTRY.size}").compress(~is_inside).tobytes()


def _from_the_index(
    conn: Conn, project: str, keys: list[Sought], blocks: list[int] | None = None
) -> dict[Sought, dict[str, bytes]]:
    found: dict[str, bytes] = {}
    whole, openings = [key.term for key in keys if not key.opening], [key.term for key in keys if key.opening]
    if whole:
        found |= postings.of_terms(conn, project, whole, blocks)
    if openings:
        found |= postings.of_openings(conn, project, openings, blocks)
    return {key: {term: packed for term, packed in found.items() if key.matches(term)} for key in keys}


def _current(conn: Conn, project: str, catalog: Catalog, keys: set[Sought]) -> dict[Sought, _Read]:
    """Gives what is held under these keys, after reading what is missing or has changed."""
    held = {}
    for key in keys:
        read = _cache.get((project, key), catalog.lineage)
        if read and 0 <= catalog.head - read.head <= _MOST_ENTRIES_BEHIND:
            held[key] = read
    fresh = _from_the_index(conn, project, list(keys - held.keys()))
    behind = {key: read for key, read in held.items() if read.head < catalog.head}
    if behind:
        blocks = _changed_blocks(conn, project, catalog, list(behind.values()))
        for key, changed in _from_the_index(conn, project, list(behind), blocks).items():
            kept = {term: _outside(blocks, packed) for term, packed in behind[key].entries.items()}
            fresh[key] = {term: kept.get(term, b"") + changed.get(term, b"") for term in kept | changed}
    for key, by_term in fresh.items():
        size = sum(map(len, by_term.values())) + _BYTES_OF_A_TERM * (len(by_term) + 1)
        held[key] = _cache.put((project, key), catalog.lineage, _Read(by_term, catalog.head, catalog.last_number), size)
    return held


def _keys(wanted: Sought, sought: list[Sought]) -> list[Sought]:
    """Gives the keys under which a query's term is read. One whose opening is sought too is read with that."""
    opening = Sought(wanted.term[:OPENING], opening=True)
    if opening in sought and not wanted.others:
        return [opening]
    return [Sought(term, wanted.opening) for term in (wanted.term, *wanted.others)]


def entries(conn: Conn, project: str, catalog: Catalog, sought: list[Sought]) -> list[bytes]:
    """Gives the packed entries of each term of a query, in no order. Call it in the catalog's snapshot."""
    keys = {wanted: _keys(wanted, sought) for wanted in sought}
    held = _current(conn, project, catalog, set().union(*keys.values()))
    return [
        b"".join(packed for key in keys[wanted] for term, packed in held[key].entries.items() if wanted.matches(term))
        for wanted in sought
    ]
