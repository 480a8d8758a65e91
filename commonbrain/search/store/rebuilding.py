"""Compares the search index with the notes and the log, and mends what differs, a few passages at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from commonbrain.core.db.database import Conn, column, first_row, lock, rows, snapshot
from commonbrain.core.ledger.rules.events import ErasableText
from commonbrain.core.notes.rules.passages import Passage
from commonbrain.core.notes.rules.revising import Revision
from commonbrain.core.notes.store import notes
from commonbrain.core.rules.headway import Headway
from commonbrain.core.rules.ids import new_id
from commonbrain.documents import store as document_store
from commonbrain.search.store import counting, index, postings, upgrading, vectors
from commonbrain.search.store.index import IN_ONE_TURN, Wanted

# Dropping a broken row of postings may spoil passages that were written meanwhile.
_MOST_ROUNDS = 3
_LAST_LOG_ID = 2**63 - 1


class _Version(NamedTuple):
    version: str
    seq: int


class _Activity(NamedTuple):
    seq: int
    targets: list[str]
    words: ErasableText


class _Stored(NamedTuple):
    number: int
    section_id: str
    seq: int
    start: int
    text: str
    heading: str
    name: str


_STORED = f"SELECT {', '.join(_Stored._fields)} FROM passages WHERE project_id = %s"


@dataclass(frozen=True)
class _Difference:
    """The passages that one note, or one stretch of the log, has too many and too few."""

    unexpected: list[int]
    missing: list[Wanted]
    # Tells whether the note or the log is still as it was compared.
    holds: Callable[[], bool]

    def __len__(self) -> int:
        return len(self.unexpected) + len(self.missing)


def _compare(stored: list[_Stored], sections: list[Wanted], holds: Callable[[], bool]) -> _Difference:
    """Compares passages of one sort. Those of logged activity share sections, and differ by their log id."""
    by_log_id = any(section.activity for section in sections)
    missing = {
        (section.section_id, by_log_id and section.seq, passage): replace(section, passages=[passage])
        for section in sections
        for passage in section.passages
    }
    unexpected = []
    for row in stored:
        passage = Passage(row.start, row.text, row.heading, row.name)
        if not missing.pop((row.section_id, by_log_id and row.seq, passage), None):
            unexpected.append(row.number)
    return _Difference(unexpected, list(missing.values()), holds)


def _of_note(conn: Conn, project: str, note_id: str) -> _Difference:
    query = "SELECT version, seq FROM notes WHERE project_id = %s AND id = %s"
    look = partial(first_row, conn, _Version, query, [project, note_id])
    was = look()
    note = was and notes.load(conn, project, note_id, was.version)
    is_document = note is not None and note.kind == "document"
    if is_document and document_store.awaits_indexing(conn, project, note_id):
        # It differs for good reason, and its workflow is mending it.
        return _Difference([], [], lambda: True)
    sections = list(index.of_revision(was.seq, Revision(None, note))) if was and note else []
    listed = note.by_id if note else {}
    query = f"{_STORED} AND note_id = %s AND NOT activity ORDER BY section_id, start"
    # A document's passages are written before it lists them, and swept after it has ceased to.
    stored = [
        row
        for row in rows(conn, _Stored, query, [project, note_id])
        if row.section_id in listed or (row.seq and not is_document)
    ]
    return _compare(stored, sections, lambda: look() == was)


def _of_activity(conn: Conn, project: str, after: int, through: int) -> _Difference:
    given = [project, after, through]
    query = """SELECT seq, targets, words FROM events WHERE project_id = %s AND seq > %s AND seq <= %s
               AND starts_with(type, 'activity_') AND words IS NOT NULL AND words <> '{}' ORDER BY seq"""
    look = partial(rows, conn, _Activity, query, given)
    was = look()
    stored = rows(conn, _Stored, f"{_STORED} AND seq > %s AND seq <= %s AND activity", given)
    return _compare(stored, [index.of_activity(*event) for event in was], lambda: look() == was)


def _comparisons(conn: Conn, project: str) -> list[Callable[[], _Difference]]:
    """Gives a function for each note, and for each stretch of the log, that compares its passages."""
    query = """SELECT id FROM notes WHERE project_id = %(project)s
               UNION SELECT note_id FROM passages WHERE project_id = %(project)s"""
    note_ids = column(conn, str, query, {"project": project})
    query = "SELECT seq FROM events WHERE project_id = %s AND starts_with(type, 'activity_') ORDER BY seq"
    bounds = [-1, *column(conn, int, query, [project])[IN_ONE_TURN::IN_ONE_TURN], _LAST_LOG_ID]
    return [
        *(partial(_of_note, conn, project, note_id) for note_id in note_ids),
        *(partial(_of_activity, conn, project, *stretch) for stretch in pairwise(bounds)),
    ]


def differences(conn: Conn, project: str, headway: Headway) -> dict[str, int]:
    """Counts the passages that are not as the notes and the log make them, and those whose postings are not.

    Call it in a snapshot.
    """
    if upgrading.outdated_through(conn, project):
        # It differs for good reason, and the worker is mending it.
        return {"passages": 0, "postings": 0}
    comparisons = headway.through("checking passages", _comparisons(conn, project))
    wrong = sum(len(compare()) for compare in comparisons)
    return {"passages": wrong, "postings": len(counting.miscounts(conn, project, headway))}


@contextmanager
def _mending(conn: Conn, project: str) -> Iterator[None]:
    with conn.transaction():
        lock(conn, project)
        yield
        index.renew(conn, project)


def _mend(conn: Conn, project: str, found: _Difference) -> bool:
    """Deletes and adds passages. Gives False if it stopped because their note or the log has changed."""
    for start in range(0, max(len(found.unexpected), len(found.missing)), IN_ONE_TURN):
        missing = found.missing[start : start + IN_ONE_TURN]
        index.prepare(missing)
        with _mending(conn, project):
            if not found.holds():
                return False
            index.delete(conn, project, found.unexpected[start : start + IN_ONE_TURN])
            index.add(conn, project, missing)
    return True


def _mend_postings(conn: Conn, project: str, headway: Headway) -> int:
    """Counts the passages whose postings are wrong again, and gives how many there were."""
    with snapshot(conn):
        found = counting.miscounts(conn, project, headway)
    if found.broken:
        with _mending(conn, project):
            postings.drop(conn, project, found.broken)
    numbers = list(found.passages)
    for start in headway.through("mending the words of passages", range(0, len(numbers), IN_ONE_TURN)):
        batch = {number: found.passages[number] for number in numbers[start : start + IN_ONE_TURN]}
        with _mending(conn, project):
            counting.count_again(conn, project, batch)
    return len(found)


def rebuild(conn: Conn, project: str, headway: Headway) -> None:
    """Makes the index follow from the notes and the log. A passage that is right keeps its embedding."""
    with conn.transaction():
        lock(conn, project)
        conn.execute(index.TAKE_NUMBERS, [project, new_id("g"), 0])
        query = """UPDATE search_indexes i SET last_number = greatest(last_number,
                       (SELECT max(number) FROM passages WHERE project_id = i.project_id)) WHERE project_id = %s"""
        conn.execute(query, [project])
    # Postings come first, since deleting a passage reads them.
    for _ in range(_MOST_ROUNDS):
        if not _mend_postings(conn, project, headway):
            break
    for compare in headway.through("checking passages", _comparisons(conn, project)):
        while not _mend(conn, project, compare()):
            pass
    with conn.transaction():
        lock(conn, project)
        conn.execute("UPDATE search_indexes SET outdated_through = 0 WHERE project_id = %s", [project])
        vectors.go_back(conn, project, 0)
