"""Stores uploads: the files as they were sent, and how far each is on its way to being a document."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, LiteralString, NamedTuple

from psycopg.rows import class_row, scalar_row
from psycopg.types.json import Jsonb
from psycopg.types.string import BytesBinaryDumper

from commonbrain.core.db.database import Conn, column, first_row, first_value, rows
from commonbrain.core.notes.rules.kinds import Sensitivity
from commonbrain.documents import rules
from commonbrain.documents.rules import Filing, Report, Text, UploadStatus


@dataclass(frozen=True)
class Upload:
    """An upload without its two large columns, the original and the extracted text."""

    id: str
    ordinal: int
    project_id: str
    author_id: str
    key_id: str | None
    fingerprint: str
    note_id: str
    # The fields of a `Filing`. It is empty once the upload is erased.
    stored_filing: dict[str, Any]
    digest: str
    status: UploadStatus
    reason: str
    report: Report
    # How many of its passages are in the search index, and how many it has.
    indexed: int
    passages: int
    finished: bool
    created_at: datetime
    was_read: bool

    @property
    def filing(self) -> Filing:
        return Filing(**self.stored_filing)


_COLUMNS = """
    id, ordinal, project_id, author_id, key_id, fingerprint, note_id, filing AS stored_filing, digest,
    status, reason, report, indexed, passages, finished, created_at,
    extracted IS NOT NULL AS was_read"""
_IN_PROJECT = f"SELECT {_COLUMNS} FROM uploads u WHERE project_id = %s"


@dataclass(frozen=True)
class NewUpload:
    id: str
    project_id: str
    author_id: str
    key_id: str | None
    # A digest of the uploader's retry key, or of the upload's id if they sent none.
    retry_key: str
    fingerprint: str
    note_id: str
    path_key: str
    filing: Filing
    digest: str
    original: bytes


class DocumentRow(NamedTuple):
    id: str
    space: str
    inside: str
    path_key: str
    sensitivity: Sensitivity
    seq: int
    title_section: str


class _Uncopied(BytesBinaryDumper):
    """Hands bytes over as they are. psycopg's quicker dumper, written in C, first copies them and keeps the GIL."""


def insert(conn: Conn, new: NewUpload) -> Upload:
    query = f"""
        INSERT INTO uploads (id, project_id, author_id, key_id, retry_key, fingerprint, note_id,
                             path_key, filing, digest, original)
        VALUES (%(id)s, %(project_id)s, %(author_id)s, %(key_id)s, %(retry_key)s, %(fingerprint)s,
                %(note_id)s, %(path_key)s, %(filing)s, %(digest)s, %(original)b)
        RETURNING {_COLUMNS}"""
    cursor = conn.cursor(row_factory=class_row(Upload))
    cursor.adapters.register_dumper(bytes, _Uncopied)
    [upload] = cursor.execute(query, vars(new) | {"filing": Jsonb(asdict(new.filing))})
    return upload


def lock_key_and_path(conn: Conn, project: str, retry_key: str | None, path_key: str) -> None:
    """Makes uploads with one retry key, or to one path, wait until this transaction ends."""
    query = "SELECT pg_advisory_xact_lock(%s::int, hashtext(%s))"
    conn.execute(query, [41, f"{project} {retry_key or path_key}"])
    conn.execute(query, [42, f"{project} {path_key}"])


def load(conn: Conn, project: str, upload_id: str) -> Upload | None:
    """Gives an upload, unless it has been erased."""
    query = f"{_IN_PROJECT} AND id = %s AND status <> 'erased'"
    return first_row(conn, Upload, query, [project, upload_id])


def by_retry_key(conn: Conn, project: str, author_id: str, key_digest: str) -> Upload | None:
    """Gives the upload that was stored under a retry key, even if it has been erased."""
    query = f"{_IN_PROJECT} AND author_id = %s AND retry_key = %s"
    return first_row(conn, Upload, query, [project, author_id, key_digest])


def waiting_at(conn: Conn, project: str, path_key: str) -> Upload | None:
    """Gives the latest upload to a path that is still to be read or published."""
    query = f"""{_IN_PROJECT} AND path_key = %s AND status IN ('queued', 'working')
                ORDER BY ordinal DESC LIMIT 1"""
    return first_row(conn, Upload, query, [project, path_key])


def last_published_at(conn: Conn, project: str, path_key: str) -> str | None:
    """Gives the id of the document that was last uploaded to a path, wherever it is now."""
    query = """SELECT note_id FROM uploads WHERE project_id = %s AND path_key = %s AND status = 'ready'
               ORDER BY ordinal DESC LIMIT 1"""
    return first_value(conn, str, query, [project, path_key])


def not_ready(conn: Conn, project: str, author_id: str, limit: int) -> list[Upload]:
    """Gives an author's uploads that are under way or have failed, newest first.

    A failure is given for a week, or until they dismiss it or upload to that path again.
    """
    query = f"""
        {_IN_PROJECT} AND author_id = %s AND status NOT IN ('ready', 'erased')
          AND (status <> 'failed' OR (created_at > now() - interval '7 days' AND NOT report ? 'dismissed'))
          AND NOT EXISTS (SELECT FROM uploads later WHERE later.project_id = u.project_id
                          AND later.path_key = u.path_key AND later.author_id = u.author_id
                          AND later.ordinal > u.ordinal)
        ORDER BY ordinal DESC LIMIT %s"""
    return rows(conn, Upload, query, [project, author_id, limit])


def current_versions(conn: Conn, project: str, note_ids: Iterable[str]) -> dict[str, Upload]:
    """Gives the upload that each document's present text came from, by the document's id."""
    query = "SELECT coalesce(section_ids[2], '') FROM notes WHERE project_id = %s AND id = ANY(%s)"
    title_sections = column(conn, str, query, [project, list(note_ids)])
    upload_ids = [rules.upload_of(section_id) for section_id in title_sections]
    uploads = rows(conn, Upload, f"{_IN_PROJECT} AND id = ANY(%s)", [project, upload_ids])
    return {upload.note_id: upload for upload in uploads}


def current_version(conn: Conn, project: str, note_id: str) -> Upload | None:
    """Gives the upload that a document's present text came from."""
    return current_versions(conn, project, [note_id]).get(note_id)


def version_etag(version: Upload | None, note_id: str) -> str:
    """Gives a document's etag. One that was imported as text has no upload, so its id stands in."""
    if version is None:
        return rules.etag(note_id)
    return rules.etag(version.digest)


def documents_in(conn: Conn, project: str, spaces: list[str]) -> list[DocumentRow]:
    """Gives the documents of these spaces that are not in the trash, in the order of their paths."""
    query = """
        SELECT id, space, inside, path_key, sensitivity, seq, section_ids[2] AS title_section FROM notes
        WHERE project_id = %s AND kind = 'document' AND space = ANY(%s) AND NOT trashed
          AND path_key IS NOT NULL
        ORDER BY path_key"""
    return rows(conn, DocumentRow, query, [project, spaces])


def _large_value(conn: Conn, query: LiteralString, upload_id: str) -> bytes | None:
    """Reads one value in binary, since as text it would be twice the size."""
    cursor = conn.cursor(binary=True, row_factory=scalar_row)
    value: bytes | None = cursor.execute(query, [upload_id]).fetchone()
    return value


def size(conn: Conn, upload_id: str) -> int:
    """Gives the length of an upload's text or, until that has been read, of its file."""
    query = "SELECT coalesce((report->>'chars')::int, octet_length(original)) FROM uploads WHERE id = %s"
    return first_value(conn, int, query, [upload_id]) or 0


def original(conn: Conn, upload_id: str) -> bytes | None:
    """Gives the file's bytes, if they are kept. They are encrypted if its report says `sealed`."""
    return _large_value(conn, "SELECT original FROM uploads WHERE id = %s", upload_id)


def text(conn: Conn, upload_id: str) -> Text | None:
    """Gives the text that was read from the file, until it has been published."""
    stored = _large_value(conn, "SELECT extracted FROM uploads WHERE id = %s", upload_id)
    if not stored:
        return None
    return Text.load(stored)


def count_attempt(conn: Conn, upload_id: str) -> int:
    """Marks an upload as being worked on. Gives how many steps have begun, or 0 if it has ended."""
    query = """UPDATE uploads SET status = 'working', attempts = attempts + 1
               WHERE id = %s AND status IN ('queued', 'working') RETURNING attempts"""
    return first_value(conn, int, query, [upload_id]) or 0


def save_text(conn: Conn, upload_id: str, text: Text, report: Report, sealed: bytes | None) -> None:
    """Stores what was read. If credentials were redacted, `sealed` takes the original's place."""
    conn.execute(
        """UPDATE uploads
           SET extracted = %b, report = %s, original = CASE WHEN %s THEN original ELSE %b END
           WHERE id = %s AND status = 'working'""",
        [text.dump(), Jsonb(report), not report["redacted"], sealed, upload_id],
    )


def add_to_report(conn: Conn, upload_id: str, fields: rules.Catalogued) -> None:
    query = "UPDATE uploads SET report = report || %s WHERE id = %s"
    conn.execute(query, [Jsonb(fields), upload_id])


def count_indexed(conn: Conn, upload_id: str, before: int, after: int, total: int) -> bool:
    """Moves the count of indexed passages on. Gives False if the upload has ended or moved on."""
    query = """UPDATE uploads SET indexed = %s, passages = %s
               WHERE id = %s AND indexed = %s AND status = 'working'"""
    return bool(conn.execute(query, [after, total, upload_id, before]).rowcount)


def mark_ready(conn: Conn, upload_id: str) -> None:
    conn.execute("UPDATE uploads SET status = 'ready' WHERE id = %s", [upload_id])


def mark_unindexed(conn: Conn, upload_id: str) -> None:
    """Notes that a published upload's workflow has to index it again."""
    conn.execute("UPDATE uploads SET finished = false, indexed = 0 WHERE id = %s", [upload_id])


def awaits_indexing(conn: Conn, project: str, note_id: str) -> bool:
    """Tells whether a workflow has yet to index a version of this document again."""
    query = """SELECT FROM uploads
               WHERE project_id = %s AND note_id = %s AND NOT finished AND status = 'ready' AND indexed = 0"""
    return conn.execute(query, [project, note_id]).rowcount > 0


def mark_finished(conn: Conn, upload_id: str) -> None:
    """Notes that the upload's workflow has nothing left to do, and drops the text that is now in its note."""
    query = "UPDATE uploads SET finished = true, extracted = NULL WHERE id = %s AND status IN ('ready', 'failed')"
    conn.execute(query, [upload_id])


def fail(conn: Conn, upload_id: str, reason: str) -> None:
    """Ends an upload as failed, and drops its file and its text."""
    conn.execute(
        """UPDATE uploads
           SET status = 'failed', reason = %s, original = NULL, extracted = NULL, report = '{}'
           WHERE id = %s AND status IN ('queued', 'working')""",
        [reason, upload_id],
    )


def dismiss(conn: Conn, upload_id: str) -> None:
    """Takes a failed upload off its author's list."""
    query = "UPDATE uploads SET report = %s WHERE id = %s AND status = 'failed'"
    conn.execute(query, [Jsonb({"dismissed": True}), upload_id])


def erase(conn: Conn, project: str, note_id: str, about: list[str]) -> None:
    """Empties a document's uploads, and the failed uploads to any path that `about` names."""
    conn.execute(
        """UPDATE uploads
           SET status = 'erased', finished = true, original = NULL, extracted = NULL, filing = '{}',
               report = '{}', reason = '', path_key = '', digest = '', fingerprint = ''
           WHERE project_id = %s
             AND (note_id = %s OR ('path:' || path_key = ANY(%s) AND status = 'failed' AND finished))""",
        [project, note_id, about],
    )
