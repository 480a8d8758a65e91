"""Keeps the search index in step with notes and the log. All of it runs under the project's lock."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from psycopg.rows import args_row

from commonbrain.core.db.database import Conn, as_json, column, row_iterator
from commonbrain.core.ledger.rules.events import ErasableText, Event
from commonbrain.core.notes.rules import company_files, passages
from commonbrain.core.notes.rules.passages import Passage
from commonbrain.core.notes.rules.revising import Revision
from commonbrain.core.notes.store import notes
from commonbrain.core.rules.ids import new_id
from commonbrain.search.store import postings

_AT_ONCE = 500

IN_ONE_TURN = 64
"""How many passages a long job writes each time that it takes the project's lock."""

_STORED = """
    SELECT k.n - 1 AS position, p.number, p.start, p.seq, p.digest,
           p.number <= (SELECT outdated_through FROM search_indexes WHERE project_id = %(project)s) AS is_outdated
    FROM unnest(%(notes)s::text[], %(sections)s::text[], %(starts)s::int[])
         WITH ORDINALITY AS k(note_id, section_id, since, n),
    LATERAL (SELECT number, start, seq, digest FROM passages
             WHERE project_id = %(project)s AND note_id = k.note_id AND section_id = k.section_id
               AND start >= k.since AND NOT activity ORDER BY start) p"""

TAKE_NUMBERS = """
    INSERT INTO search_indexes AS i (project_id, generation, last_number, embedded_seq, embedded_number)
    VALUES (%s, %s, %s, 0, 0)
    ON CONFLICT (project_id) DO UPDATE SET last_number = i.last_number + excluded.last_number
    RETURNING last_number"""

_PUT = """
    INSERT INTO passages AS p SELECT * FROM json_populate_recordset(NULL::passages, %s)
    ON CONFLICT (project_id, number) DO UPDATE SET
        seq = excluded.seq, length = excluded.length, asks = excluded.asks, digest = excluded.digest,
        name = excluded.name, heading = excluded.heading, text = excluded.text,
        note_id = excluded.note_id, gist = excluded.gist, terms = p.terms || ' ' || excluded.terms"""

_MOVE = """
    UPDATE passages p SET start = k.start, seq = k.seq
    FROM unnest(%s::int[], %s::int[], %s::bigint[]) AS k(number, start, seq)
    WHERE p.project_id = %s AND p.number = k.number"""


@dataclass(frozen=True)
class Wanted:
    """The passages that a section should have from the character `since` on, as of the entry `seq`."""

    note_id: str
    section_id: str
    seq: int
    passages: list[Passage]
    since: int = 0
    # The last passage before an append.
    grown: Passage | None = None
    activity: bool = False


class _Stored(NamedTuple):
    # Which of the sections that were asked for it belongs to.
    position: int
    number: int
    start: int
    seq: int
    digest: str
    # Whether an earlier release counted its terms. Today's rules then do not tell what its postings lack.
    is_outdated: bool


class _Deleted(NamedTuple):
    number: int
    terms: str


class IndexWrites:
    """Collects changes to passages and to their postings, to send them in a few statements."""

    def __init__(self, conn: Conn, project: str) -> None:
        self._conn, self._project = conn, project
        self._postings = postings.Edits()
        self._rows: list[dict[str, object]] = []
        self._deleted: list[Iterator[_Deleted]] = []

    def put(self, number: int, wanted: Wanted, passage: Passage, had: Passage | None = None) -> None:
        """Stores a passage under a number. If it `had` less text before, only new terms are added."""
        counts, length = passage.counted
        terms: Iterable[str] = counts
        if had:
            terms = counts.keys() - had.counted[0].keys()
            counts = counts - had.counted[0]
        self._postings.add(number, counts)
        self._rows.append(
            {
                "project_id": self._project,
                "number": number,
                "note_id": wanted.note_id,
                "section_id": wanted.section_id,
                "seq": wanted.seq,
                "activity": wanted.activity,
                "start": passage.start,
                "length": length,
                "asks": passage.asks,
                "gist": passage.gist,
                "digest": passage.digest,
                "name": passage.name,
                "heading": passage.heading,
                "text": passage.text,
                "terms": " ".join(terms),
            }
        )

    def put_new(self, fresh: list[tuple[Wanted, Passage]]) -> None:
        """Stores passages under numbers that have never been used."""
        if not fresh:
            return
        [last] = column(self._conn, int, TAKE_NUMBERS, [self._project, new_id("g"), len(fresh)])
        for number, (wanted, passage) in enumerate(fresh, last - len(fresh) + 1):
            self.put(number, wanted, passage)

    def delete(self, numbers: list[int]) -> None:
        if not numbers:
            return
        query = """DELETE FROM passages WHERE project_id = %s AND number = ANY(%s)
                   RETURNING number, terms"""
        # The rows are read only in `save`, so that in a pipeline nothing waits for them here.
        self._deleted.append(row_iterator(self._conn, _Deleted, query, [self._project, numbers]))

    def save(self) -> None:
        for row in chain.from_iterable(self._deleted):
            self._postings.remove(row.number, row.terms.split())
        if self._rows:
            self._conn.execute(_PUT, [as_json(self._rows)])
        self._postings.save(self._conn, self._project)


def of_revision(seq: int, revision: Revision) -> Iterator[Wanted]:
    """Gives the passages of each section that a revision has changed."""
    before, note = revision.before, revision.after
    name = passages.name_of(note)
    pairs = revision.rewritten
    renamed = before is not None and passages.name_of(before) != name
    if renamed:
        # Every passage holds its note's name.
        removed = [(old, new) for old, new in pairs if new is None]
        pairs = [*((None, section) for section in note.sections), *removed]
    if revision.indexed_later:
        pairs = [(old, new) for old, new in pairs if new is note.root]
    for old, new in pairs:
        if new is None:
            # A document's old passages are swept later, a few at a time.
            if old and note.kind != "document":
                yield Wanted(note.id, old.id, seq, [])
            continue
        since = passages.unchanged_before(old, new)
        grown = None
        if old and not renamed:
            grown = next(reversed(passages.of_section(old, name, since)), None)
        yield Wanted(note.id, new.id, seq, passages.of_section(new, name, since), since, grown)


def of_activity(seq: int, targets: list[str], text: ErasableText) -> Wanted:
    passage = passages.of_activity(text)
    return Wanted(company_files.CHANGELOG, targets[0], seq, [passage], activity=True)


def notes_changed(conn: Conn, project: str, changes: Iterable[tuple[int, Revision]]) -> None:
    """Indexes revisions, each given with the log id of its event."""
    changes = list(changes)
    wanted = [section for seq, revision in changes for section in of_revision(seq, revision)]
    # Most edits change a section's last passage. Its terms are counted now, while PostgreSQL stores the notes.
    for section in wanted:
        if section.passages:
            _ = section.passages[-1].counted
    replace(conn, project, wanted)
    for seq, revision in changes:
        before, after = revision.before, revision.after
        if before and before.sensitivity != "normal" and after.sensitivity == "normal":
            # A hosted embedding model was not sent these, and may see them now.
            conn.execute(
                """UPDATE passages SET seq = %s
                   WHERE project_id = %s AND note_id = %s AND seq > 0 AND NOT activity""",
                [seq, project, after.id],
            )


def events_logged(conn: Conn, project: str, events: list[Event]) -> None:
    """Indexes the events that are logged activity."""
    wanted = [
        of_activity(event.seq, event.targets, event.erasable_text)
        for event in events
        if event.type.startswith("activity_") and event.erasable_text
    ]
    if wanted:
        add(conn, project, wanted)


def _stored(conn: Conn, project: str, wanted: list[Wanted]) -> dict[int, list[_Stored]]:
    """Gives the passages that are stored for each section, by its position in `wanted`."""
    given = {
        "project": project,
        "notes": [section.note_id for section in wanted],
        "sections": [section.section_id for section in wanted],
        "starts": [section.since for section in wanted],
    }
    cursor = conn.cursor(row_factory=args_row(_Stored))
    found = defaultdict(list)
    for row in cursor.execute(_STORED, given):
        found[row.position].append(row)
    return found


def _extends(new: Passage, old: Passage) -> bool:
    """Tells whether a passage is an earlier one with text added at its end, and no term lost."""
    same_place = (new.start, new.name, new.heading) == (old.start, old.name, old.heading)
    return same_place and new.text.startswith(old.text) and not old.counted[0] - new.counted[0]


def replace(conn: Conn, project: str, wanted: list[Wanted]) -> None:
    """Puts passages in place of those stored for their sections.

    A passage whose text is stored already keeps its row, and with it its embedding.
    """
    if not wanted:
        return
    stored = _stored(conn, project, wanted)
    writes = IndexWrites(conn, project)
    fresh, moved, gone = [], [], []
    for position, section in enumerate(wanted):
        unclaimed = defaultdict(list)
        for row in reversed(stored[position]):
            unclaimed[row.digest].append(row)
        grown = section.grown
        if any(row.is_outdated for row in stored[position]):
            grown = None
        for passage in section.passages:
            if unclaimed[passage.digest]:
                row = unclaimed[passage.digest].pop()
                if row.start != passage.start or (section.seq and not row.seq):
                    moved.append((row.number, passage.start, row.seq or section.seq))
            elif grown and unclaimed[grown.digest] and _extends(passage, grown):
                writes.put(unclaimed[grown.digest].pop().number, section, passage, had=grown)
            else:
                fresh.append((section, passage))
        gone += [row.number for left in unclaimed.values() for row in left]
    writes.delete(gone)
    writes.put_new(fresh)
    if moved:
        numbers, starts, seqs = zip(*moved, strict=True)
        conn.execute(_MOVE, [list(numbers), list(starts), list(seqs), project])
    writes.save()


def prepare(wanted: list[Wanted]) -> None:
    """Counts the terms of passages, which remember them. Call it before taking the lock."""
    for section in wanted:
        for passage in section.passages:
            _ = passage.counted


def add(conn: Conn, project: str, wanted: list[Wanted]) -> None:
    """Stores passages beside whatever is stored for their sections."""
    writes = IndexWrites(conn, project)
    writes.put_new([(section, passage) for section in wanted for passage in section.passages])
    writes.save()


def delete(conn: Conn, project: str, numbers: list[int]) -> None:
    """Deletes passages, with their postings and embeddings."""
    for start in range(0, len(numbers), _AT_ONCE):
        writes = IndexWrites(conn, project)
        writes.delete(numbers[start : start + _AT_ONCE])
        writes.save()


def erase(conn: Conn, project: str, note_ids: list[str], seq: int) -> None:
    """Deletes the passages of erased notes, and indexes the placeholders that a starter file keeps."""
    query = "SELECT number FROM passages WHERE project_id = %s AND note_id = ANY(%s) ORDER BY 1"
    delete(conn, project, column(conn, int, query, [project, note_ids]))
    left = notes.by_ids(conn, project, note_ids).values()
    notes_changed(conn, project, [(seq, Revision(None, note)) for note in left])


def erase_entry(conn: Conn, project: str, log_id: int) -> None:
    """Deletes the passage of an erased log entry."""
    query = "SELECT number FROM passages WHERE project_id = %s AND activity AND seq = %s"
    delete(conn, project, column(conn, int, query, [project, log_id]))
    renew(conn, project)


def renew(conn: Conn, project: str) -> None:
    """Makes each process load its catalog again. It would not otherwise, unless a note has changed."""
    conn.execute("UPDATE search_indexes SET generation = %s WHERE project_id = %s", [new_id("g"), project])
