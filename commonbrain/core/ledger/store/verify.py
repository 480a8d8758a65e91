"""Checks a project's hash chain, and the text that it vouches for."""

from bisect import bisect_left
from collections import defaultdict
from typing import Literal, NamedTuple

from psycopg.rows import class_row
from typing_extensions import TypedDict

from commonbrain.core.db.database import Conn, rows, snapshot
from commonbrain.core.ledger.rules import chain
from commonbrain.core.ledger.rules.chain import ChainedEvent

_PAGE = 1000
_RECORDS_AT_ONCE = 50


class IntactLog(TypedDict):
    """A log that is as it was written."""

    intact: Literal[True]
    events: int
    head_hash: str


class DamagedLog(TypedDict):
    """The first entry that is not as it was written."""

    intact: Literal[False]
    log_id: int
    fault: str


Verification = IntactLog | DamagedLog


class _Head(NamedTuple):
    seq: int
    hash: str


class _Erasure(NamedTuple):
    seq: int
    erased_id: str


class _StoredRevision(NamedTuple):
    seq: int
    note_id: str
    section_id: str
    digest: str
    record: chain.Record | None
    salt: str | None


class _CheckedRevision(NamedTuple):
    """A revision without its text, which may be large."""

    note_id: str
    section_id: str
    digest: str
    erased: bool
    matches: bool


_EVENTS = f"""SELECT {chain.CHAINED_EVENT_COLUMNS} FROM events
              WHERE project_id = %s AND seq > %s AND seq <= %s ORDER BY seq LIMIT {_PAGE}"""


def verify(conn: Conn, project: str) -> Verification:
    """Walks the whole log, and stops at the first event that is not as it was written."""
    count, seq, previous_hash = 0, 0, ""
    with snapshot(conn):
        query = "SELECT head AS seq, head_hash AS hash FROM projects WHERE project_id = %s"
        [head] = rows(conn, _Head, query, [project])
        erased_at = _last_erasures(conn, project)
        while events := rows(conn, ChainedEvent, _EVENTS, [project, seq, head.seq]):
            revisions = _check_revisions(conn, project, seq, [event.seq for event in events])
            for event in events:
                if event.facts.get("follows", event.seq - 1) != seq:
                    return _damaged(seq + 1, "it is missing")
                fault = _event_fault(event, previous_hash, erased_at)
                fault = fault or _revision_fault(event, revisions[event.seq], erased_at)
                if fault:
                    return _damaged(event.seq, fault)
                count, seq, previous_hash = count + 1, event.seq, event.hash
    if (seq, previous_hash) != head:
        return _damaged(seq + 1, "the log ends before the project's recorded head")
    return {"intact": True, "events": count, "head_hash": previous_hash}


def _damaged(log_id: int, fault: str) -> DamagedLog:
    return {"intact": False, "log_id": log_id, "fault": fault}


def _last_erasures(conn: Conn, project: str) -> dict[str, int]:
    """Gives, by the id of each thing that was erased, the log id of its last erasure."""
    query = """SELECT seq, facts->>'erased' AS erased_id FROM events
               WHERE project_id = %s AND type = 'note_erased' ORDER BY seq"""
    return {erasure.erased_id: erasure.seq for erasure in rows(conn, _Erasure, query, [project])}


def _check_revisions(conn: Conn, project: str, after: int, log_ids: list[int]) -> dict[int, list[_CheckedRevision]]:
    """Checks the revisions of these events, a few at a time.

    One under an id that a restore skipped falls to the next event, which does not vouch for it.
    """
    query = """SELECT seq, note_id, section_id, digest, record, salt FROM revisions
               WHERE project_id = %s AND seq > %s AND seq <= %s"""
    by_log_id = defaultdict(list)
    with conn.cursor("verified", row_factory=class_row(_StoredRevision)) as cursor:
        cursor.itersize = _RECORDS_AT_ONCE
        for row in cursor.execute(query, [project, after, log_ids[-1]]):
            matches = chain.salted(row.salt or "", row.record) == row.digest
            erased = row.record is None
            checked = _CheckedRevision(row.note_id, row.section_id, row.digest, erased, matches)
            by_log_id[log_ids[bisect_left(log_ids, row.seq)]].append(checked)
    return by_log_id


def _event_fault(event: ChainedEvent, previous_hash: str, erased_at: dict[str, int]) -> str | None:
    """Says how an event fails its hash or its digest, or gives None. Text may be gone only by a later erasure."""
    if not event.follows(previous_hash):
        return "the event does not match its hash"
    if event.words is None:
        erasable_by = [*event.touched, f"entry:{event.seq}"]
        if not any(erased_at.get(erased_id, 0) > event.seq for erased_id in erasable_by):
            return "the event's text is gone, and no erasure accounts for it"
    elif event.has_altered_words:
        return "the event's text does not match its digest"
    return None


def _revision_fault(event: ChainedEvent, revisions: list[_CheckedRevision], erased_at: dict[str, int]) -> str | None:
    """Says how an event's revisions fail their digests, or gives None. One may be gone only by a later erasure."""
    if not event.vouches_for([(row.note_id, row.section_id, row.digest) for row in revisions]):
        return "a revision was added, removed or replaced"
    for row in revisions:
        if row.erased:
            if erased_at.get(row.note_id, 0) <= event.seq:
                return f"a revision of note {row.note_id} is gone, and no erasure accounts for it"
        elif not row.matches:
            where = f"note {row.note_id}, section {row.section_id or '-'}"
            return f"the revision of {where} does not match its digest"
    return None
