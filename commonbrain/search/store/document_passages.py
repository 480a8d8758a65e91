"""Indexes a document a few passages at a time, so that other writes go on in between.

A passage is searched only while its note lists its section. So those of a new version are written
before it is published. Afterwards they are given its log id, and those of the old one are removed.
A large document that was renamed or restored gets its passages after that change.
"""

from collections.abc import Callable
from typing import NamedTuple

from psycopg import Rollback

from commonbrain.core.db.database import CHANNEL, Conn, column, first_value, lock, rows
from commonbrain.core.notes.rules import passages
from commonbrain.core.notes.rules.note import Note
from commonbrain.core.notes.store import notes
from commonbrain.documents import rules as document_rules
from commonbrain.documents import store as document_store
from commonbrain.documents.store import Upload
from commonbrain.search.store import counting, index, vectors

_DATED_AT_ONCE = 500

_OF_NOTE = "passages WHERE project_id = %(project)s AND note_id = %(note)s"
_UNLISTED = f"""
    SELECT number FROM {_OF_NOTE} AND (seq > 0 OR starts_with(section_id, %(own)s))
      AND section_id NOT IN (SELECT unnest(section_ids) FROM notes
                             WHERE project_id = %(project)s AND id = %(note)s)"""


class _Written(NamedTuple):
    number: int
    section_id: str
    start: int
    digest: str


def _given(upload: Upload) -> dict[str, object]:
    return {"project": upload.project_id, "note": upload.note_id, "own": document_rules.first_section(upload.id)}


def _index(conn: Conn, upload: Upload, note: Note, may_go_on: Callable[[int, int], bool]) -> bool:
    """Writes those of a version's passages that are missing or differ, with no log id. Gives False if it was stopped.

    Before each batch, under the lock, `may_go_on` is told how many will then be right, and how many there are.
    """
    project, name = upload.project_id, passages.name_of(note)
    query = f"SELECT number, section_id, start, digest FROM {_OF_NOTE} AND starts_with(section_id, %(own)s)"
    unclaimed = {(row.section_id, row.start): row for row in rows(conn, _Written, query, _given(upload))}
    total, waiting = 0, []
    for section in note.sections[1:]:
        for passage in passages.of_section(section, name):
            total += 1
            row = unclaimed.pop((section.id, passage.start), None)
            if row is None or row.digest != passage.digest:
                waiting.append((row, index.Wanted(note.id, section.id, 0, [passage])))
    _delete(conn, upload, [row.number for row in unclaimed.values()])
    # Each is dropped from the list as it is written, which frees the terms counted for it.
    waiting.reverse()
    while waiting:
        batch = [waiting.pop() for _ in range(min(index.IN_ONE_TURN, len(waiting)))]
        index.prepare([wanted for _, wanted in batch])
        with conn.transaction():
            lock(conn, project)
            if not may_go_on(total - len(waiting), total):
                return False
            index.add(conn, project, [wanted for row, wanted in batch if row is None])
            _rewrite(conn, project, {row.number: wanted.passages[0] for row, wanted in batch if row})
    return True


def _rewrite(conn: Conn, project: str, by_number: dict[int, passages.Passage]) -> None:
    """Gives passages other words under their numbers, which the API's catalogs still list."""
    if not by_number:
        return
    query = "UPDATE passages SET seq = 0, name = %s, heading = %s, text = %s WHERE project_id = %s AND number = %s"
    values = [[new.name, new.heading, new.text, project, number] for number, new in by_number.items()]
    conn.cursor().executemany(query, values)
    counting.count_again(conn, project, {number: [] for number in by_number})


def index_ahead(conn: Conn, upload: Upload, draft: Note) -> bool:
    """Writes the passages that an earlier attempt did not, where no search sees them yet.

    Gives False if the upload has ended, or another attempt is at it.
    """
    counted = upload.indexed

    def count(done: int, total: int) -> bool:
        nonlocal counted
        before, counted = counted, done
        return document_store.count_indexed(conn, upload.id, before, done, total)

    return _index(conn, upload, draft, count)


def _version(conn: Conn, upload: Upload) -> str | None:
    query = "SELECT version FROM notes WHERE project_id = %(project)s AND id = %(note)s"
    return first_value(conn, str, query, _given(upload))


def _index_again(conn: Conn, upload: Upload, version: str) -> None:
    """Indexes a published version for as long as its note stays as it is."""
    note = notes.load(conn, upload.project_id, upload.note_id, version)
    if note is None or document_rules.first_section(upload.id) not in note.by_id:
        return
    _index(conn, upload, note, lambda _done, _total: _version(conn, upload) == version)
    with conn.transaction():
        lock(conn, upload.project_id)
        index.renew(conn, upload.project_id)


def _delete(conn: Conn, upload: Upload, numbers: list[int]) -> None:
    """Deletes those of these passages whose section the note does not list."""
    query = f"{_UNLISTED} AND number = ANY(%(among)s::int[])"
    for start in range(0, len(numbers), index.IN_ONE_TURN):
        given = {**_given(upload), "among": numbers[start : start + index.IN_ONE_TURN]}
        with conn.transaction():
            lock(conn, upload.project_id)
            # Asked under the lock: an undo may have brought the old version back.
            index.delete(conn, upload.project_id, column(conn, int, query, given))


def date_some(conn: Conn, upload: Upload) -> bool:
    """Gives some passages of a published upload its note's log id, by which they are embedded and reviewed.

    Tells whether more may be left.
    """
    project = upload.project_id
    query = f"""SELECT number FROM passages WHERE project_id = %(project)s AND seq = 0 AND note_id = %(note)s
                AND starts_with(section_id, %(own)s) ORDER BY seq, number LIMIT {_DATED_AT_ONCE}"""
    numbers = column(conn, int, query, _given(upload))
    with conn.transaction():
        lock(conn, project)
        query = """SELECT n.seq FROM uploads u JOIN notes n ON n.project_id = u.project_id AND n.id = u.note_id
                   WHERE u.id = %s AND u.status = 'ready'"""
        seq = first_value(conn, int, query, [upload.id])
        if seq is None or not numbers:
            return False
        query = "UPDATE passages SET seq = %s WHERE project_id = %s AND number = ANY(%s::int[])"
        conn.execute(query, [seq, project, numbers])
        vectors.go_back(conn, project, seq)
        conn.execute("SELECT pg_notify(%s, %s)", [CHANNEL, project])
    return len(numbers) == _DATED_AT_ONCE


def sweep(conn: Conn, upload: Upload) -> bool:
    """Dates an upload's passages, removes those of the version that it replaced or its own if it failed, and ends it.

    Gives False if its note has changed meanwhile, so that this must be done again.
    """
    version = _version(conn, upload)
    if version and document_store.awaits_indexing(conn, upload.project_id, upload.note_id):
        _index_again(conn, upload, version)
    while date_some(conn, upload):
        pass
    _delete(conn, upload, column(conn, int, f"{_UNLISTED} ORDER BY 1", _given(upload)))
    with conn.transaction():
        # First, so that a change which marks the upload as unindexed is either seen below or comes after this.
        document_store.mark_finished(conn, upload.id)
        if _version(conn, upload) == version:
            return True
        raise Rollback
    return False
