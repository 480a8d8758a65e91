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
from commonbrain.search.rules import holders
from commonbrain.search.rules.holders import Holders
from commonbrain.search.store import postings
from commonbrain.search.store.catalog import Catalog

# Reading a term afresh is quicker than finding out what so many log entries have changed.
_MOST_ENTRIES_BEHIND = 5000
_BYTES_OF_A_TERM = 500


class _Read(NamedTuple):
    """The holders of one term, or of the terms with one opening."""

    by_term: dict[str, Holders]
    of_any: Holders
    # These two are those of the catalog with which it was read.
    head: int
    last_number: int

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes + _BYTES_OF_A_TERM for each in {self.of_any, *self.by_term.values()})


_cache: Cache[_Read] = Cache(128 * MIB)


def _changed_blocks(conn: Conn, project: str, catalog: Catalog, terms: list[_Read]) -> list[int]:
    """Gives the blocks in which a passage has been added or has grown since any of these terms was read."""
    query = "SELECT DISTINCT number / %s FROM passages WHERE project_id = %s AND seq > %s"
    grown = column(conn, int, query, [postings.BLOCK, project, min(term.head for term in terms)])
    # A document's new passages may have no log id yet.
    first = min(term.last_number for term in terms) // postings.BLOCK
    return sorted({*grown, *range(first, catalog.last_number // postings.BLOCK + 1)})


def unpacked(packed: bytes) -> Holders:
    """Reads entries as the index stores them."""
    entries = np.frombuffer(packed, postings.ENTRIES)
    return holders.added_up(entries["number"], entries["times"])


def _from_the_index(
    conn: Conn, project: str, catalog: Catalog, keys: list[Sought], blocks: list[int] | None = None
) -> dict[Sought, _Read]:
    found: dict[str, bytes] = {}
    whole, openings = [key.term for key in keys if not key.opening], [key.term for key in keys if key.opening]
    if whole:
        found |= postings.of_terms(conn, project, whole, blocks)
    if openings:
        found |= postings.of_openings(conn, project, openings, blocks)
    reads = {}
    for key in keys:
        by_term = {term: unpacked(packed) for term, packed in found.items() if key.matches(term)}
        reads[key] = _Read(by_term, holders.together(list(by_term.values())), catalog.head, catalog.last_number)
    return reads


def _brought_up_to(old: _Read, blocks: list[int], new: _Read) -> _Read:
    """Puts some blocks that have been read again in the place of the old ones."""
    ranges = [(block * postings.BLOCK, (block + 1) * postings.BLOCK) for block in blocks]
    by_term = {
        term: holders.revised(old.by_term.get(term, holders.NONE), ranges, new.by_term.get(term, holders.NONE))
        for term in old.by_term | new.by_term
    }
    if len(by_term) == 1:
        [of_any] = by_term.values()
    else:
        of_any = holders.revised(old.of_any, ranges, new.of_any)
    return new._replace(by_term=by_term, of_any=of_any)


def _current(conn: Conn, project: str, catalog: Catalog, keys: set[Sought]) -> dict[Sought, _Read]:
    """Gives what is held under these keys, after reading what is missing or has changed."""
    held = {}
    for key in keys:
        read = _cache.get((project, key), catalog.lineage)
        if read and 0 <= catalog.head - read.head <= _MOST_ENTRIES_BEHIND:
            held[key] = read
    fresh = _from_the_index(conn, project, catalog, list(keys - held.keys()))
    behind = {key: read for key, read in held.items() if read.head < catalog.head}
    if behind:
        blocks = _changed_blocks(conn, project, catalog, list(behind.values()))
        for key, changed in _from_the_index(conn, project, catalog, list(behind), blocks).items():
            fresh[key] = _brought_up_to(behind[key], blocks, changed)
    for key, read in fresh.items():
        held[key] = _cache.put((project, key), catalog.lineage, read, read.nbytes)
    return held


def _keys(wanted: Sought, sought: list[Sought]) -> list[Sought]:
    """Gives the keys under which a query's term is read. One whose opening is sought too is read with that."""
    opening = Sought(wanted.term[:OPENING], opening=True)
    if opening in sought and not wanted.others:
        return [opening]
    return [Sought(term, wanted.opening) for term in (wanted.term, *wanted.others)]


def _holders(wanted: Sought, reads: list[_Read]) -> Holders:
    if wanted.opening:
        return holders.together([read.of_any for read in reads])
    return holders.together([each for read in reads for term, each in read.by_term.items() if wanted.matches(term)])


def holders_of(conn: Conn, project: str, catalog: Catalog, sought: list[Sought]) -> list[Holders]:
    """Gives the holders of each term of a query. Call it in the catalog's snapshot."""
    keys = {wanted: _keys(wanted, sought) for wanted in sought}
    held = _current(conn, project, catalog, set().union(*keys.values()))
    return [_holders(wanted, [held[key] for key in keys[wanted]]) for wanted in sought]
