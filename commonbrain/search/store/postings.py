"""Stores which passages hold each term.

A row holds a term's entries for a block of passages, five bytes each: the passage's number and a
count. A query then reads a few hundred rows where it would read one for each passage. The entries
of one passage add up, so text that is appended to it only adds entries.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from psycopg.rows import args_row

from commonbrain.core.db.database import Conn, streamed

BLOCK = 512
ENTRY = struct.Struct(">iB")
ENTRIES = [("number", ">i4"), ("times", "u1")]
"""The same layout, for NumPy."""

_ADD = """
    INSERT INTO postings (project_id, term, block, entries)
    SELECT %s, * FROM unnest(%b::text[], %b::int[], %b::bytea[])
    ON CONFLICT (project_id, term, block) DO UPDATE SET entries = postings.entries || excluded.entries"""

_TAKE = """
    DELETE FROM postings WHERE ctid = ANY(ARRAY(
        SELECT (SELECT ctid FROM postings p WHERE p.project_id = %s AND p.term = k.term AND p.block = k.block)
        FROM unnest(%b::text[], %b::int[]) AS k(term, block)
    )) RETURNING term, block, entries"""


class Block(NamedTuple):
    term: str
    block: int
    entries: bytes

    def unpacked(self) -> list[tuple[int, int]]:
        """Gives each entry's passage and count, or nothing if the row is damaged."""
        if len(self.entries) % ENTRY.size:
            return []
        entries = list(ENTRY.iter_unpack(self.entries))
        if any(number // BLOCK != self.block for number, _ in entries):
            return []
        return entries


class _Packed(NamedTuple):
    term: str
    # In no order.
    entries: bytes


class Edits:
    """Collects changes, to write each row once. Only under the project's lock."""

    def __init__(self) -> None:
        self._added: defaultdict[tuple[str, int], bytearray] = defaultdict(bytearray)
        self._emptied: set[tuple[str, int]] = set()
        self._gone: set[int] = set()

    def add(self, number: int, counts: Mapping[str, int]) -> None:
        for term, times in counts.items():
            self._added[term, number // BLOCK] += ENTRY.pack(number, times)

    def remove(self, number: int, terms: Iterable[str]) -> None:
        self._gone.add(number)
        self._emptied.update((term, number // BLOCK) for term in terms)

    def save(self, conn: Conn, project: str) -> None:
        if self._emptied:
            self._take_out_removed(conn, project)
        if self._added:
            terms, blocks = zip(*self._added, strict=True)
            packed = [bytes(entries) for entries in self._added.values()]
            conn.execute(_ADD, [project, list(terms), list(blocks), packed])

    def _take_out_removed(self, conn: Conn, project: str) -> None:
        """Deletes the rows that name a removed passage, and queues their other entries again."""
        terms, blocks = zip(*self._emptied, strict=True)
        cursor = conn.cursor(binary=True, row_factory=args_row(Block))
        for row in cursor.execute(_TAKE, [project, list(terms), list(blocks)]):
            kept = [
                ENTRY.pack(number, times)
                for number, times in ENTRY.iter_unpack(row.entries)
                if number not in self._gone
            ]
            if kept:
                self._added[row.term, row.block] += b"".join(kept)


def of_project(conn: Conn, project: str) -> Iterator[Block]:
    return streamed(conn, Block, "SELECT term, block, entries FROM postings WHERE project_id = %s", [project])


def drop(conn: Conn, project: str, keys: list[tuple[str, int]]) -> None:
    """Deletes whole rows, each named by its term and its block."""
    terms, blocks = zip(*keys, strict=True)
    conn.execute(_TAKE, [project, list(terms), list(blocks)])


def of_terms(conn: Conn, project: str, terms: list[str], blocks: list[int] | None = None) -> dict[str, bytes]:
    """Gives the packed entries of those of these terms that are in the index, in some blocks or in all."""
    # One look-up for each. Given many terms in one condition, PostgreSQL would read the whole table.
    query = f"""
        SELECT wanted, packed FROM unnest(%(terms)b::text[]) AS k(wanted),
        LATERAL (SELECT string_agg(entries, '') AS packed FROM postings
                 WHERE project_id = %(project)s AND term = wanted {_in_blocks(blocks)}) p
        WHERE packed IS NOT NULL"""
    given = {"project": project, "terms": terms, "blocks": blocks}
    return dict(conn.cursor(binary=True, row_factory=args_row(_Packed)).execute(query, given))


def of_openings(conn: Conn, project: str, openings: list[str], blocks: list[int] | None = None) -> dict[str, bytes]:
    """Gives the same for every term that starts with one of these."""
    query = f"""
        SELECT term, packed FROM unnest(%(openings)s::text[]) AS k(opening),
        LATERAL (SELECT term, string_agg(entries, '') AS packed FROM postings
                 WHERE project_id = %(project)s AND term >= opening AND term <= opening || chr(1114111)
                   {_in_blocks(blocks)} GROUP BY term) p"""
    given = {"project": project, "openings": openings, "blocks": blocks}
    return dict(conn.cursor(binary=True, row_factory=args_row(_Packed)).execute(query, given))


def _in_blocks(blocks: list[int] | None) -> str:
    return "" if blocks is None else "AND block = ANY(%(blocks)s::int[])"
