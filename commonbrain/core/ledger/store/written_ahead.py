"""Stores the sections of a large revision before the project's lock is taken.

It happens in the transaction that goes on to apply the change, so nobody else sees the rows. If the
change is not applied, that transaction must be rolled back.
"""

from typing import NamedTuple

from commonbrain.core.db.database import Conn, as_json, rows
from commonbrain.core.ledger.rules import chain
from commonbrain.core.notes.rules.revising import Revision
from commonbrain.core.notes.store import notes

_NO_LOG_ID = 0

INSERT_REVISIONS = "INSERT INTO revisions SELECT * FROM json_populate_recordset(NULL::revisions, %s)"


class _Digest(NamedTuple):
    section_id: str
    digest: str


def write(conn: Conn, project: str, revision: Revision) -> frozenset[str]:
    """Stores the sections that a revision adds, and its records of those and of the ones it deletes.

    Gives their ids, for `Revision.written_ahead`. It changes no row that exists, so no writer waits for it.
    """
    note = revision.after
    added = [new for old, new in revision.rewritten if new and not old and new.id != note.id]
    deleted = [old for old, new in revision.rewritten if old and not new]
    section_ids = frozenset(section.id for section in [*added, *deleted])
    records = []
    for section_id, record in chain.records(revision, _NO_LOG_ID).items():
        if section_id in section_ids:
            salt = chain.new_salt()
            where = {"project_id": project, "note_id": note.id, "seq": _NO_LOG_ID, "section_id": section_id}
            records.append({**where, "digest": chain.salted(salt, record), "record": record, "salt": salt})
    # One at a time, since together they can be the whole of a large document.
    conn.cursor().executemany(INSERT_REVISIONS, ([as_json([row])] for row in records))
    notes.add_sections(conn, project, note, added)
    return section_ids


def finish(conn: Conn, project: str, seq: int, revision: Revision) -> list[tuple[str, str, str]]:
    """Gives the records their log id, and empties the deleted sections. Gives each record's note, section and digest.

    PostgreSQL keeps long text apart from its row, and does not copy it.
    """
    note = revision.after
    deleted = list(revision.written_ahead - note.by_id.keys())
    query = "UPDATE sections SET body = '', deleted = true WHERE project_id = %s AND id = ANY(%b::text[])"
    conn.execute(query, [project, deleted])
    query = """UPDATE revisions SET seq = %s WHERE project_id = %s AND note_id = %s AND seq = %s
               RETURNING section_id, digest"""
    return [(note.id, *row) for row in rows(conn, _Digest, query, [seq, project, note.id, _NO_LOG_ID])]
