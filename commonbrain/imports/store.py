"""The SQL for imports: what earlier imports left in the log, and the keys that come with one."""

from datetime import datetime
from typing import NamedTuple

from commonbrain.core.db.database import Conn, column, first_row, first_value
from commonbrain.core.notes.rules.paths import Path
from commonbrain.imports.rules.old_products import IMPORTED, OldKey


class ImportedEntry(NamedTuple):
    """A log entry's id in the product that it came from, and its log id here."""

    old_id: int
    log_id: int


class StoredKey(NamedTuple):
    id: str
    project_id: str
    principal_id: str
    revoked_at: datetime | None


def last_imported(conn: Conn, project: str, origin: str, through: int = 2**62) -> ImportedEntry:
    """Gives the last entry from `origin` whose old id is at most `through`, or zeros."""
    query = """SELECT (facts->'imported')::bigint AS old_id, seq AS log_id FROM events
               WHERE project_id = %s AND facts->>'origin' = %s AND (facts->'imported')::bigint <= %s
               ORDER BY seq DESC LIMIT 1"""
    return first_row(conn, ImportedEntry, query, [project, origin, through]) or ImportedEntry(0, 0)


def latest_entry_time(conn: Conn, project: str) -> datetime | None:
    """Gives the log's latest time, leaving out the first entry and an import's own entries."""
    query = "SELECT max(ts) FROM events WHERE project_id = %s AND seq > 1 AND type <> %s"
    return first_value(conn, datetime, query, [project, IMPORTED])


def had_entry_by(conn: Conn, project: str, log_id: int, time: datetime | None) -> bool:
    """Whether the log had this entry by that time, to the second."""
    query = """SELECT FROM events
               WHERE project_id = %s AND seq = %s AND date_trunc('second', ts) <= %s"""
    return bool(conn.execute(query, [project, log_id, time]).rowcount)


def imports_of(conn: Conn, project: str, note_id: str) -> list[int]:
    """Gives the log ids of the imports that wrote in a company file."""
    query = "SELECT seq FROM events WHERE project_id = %s AND type = %s AND %s = ANY(touched)"
    return column(conn, int, query, [project, IMPORTED, note_id])


def was_erased_since_import(conn: Conn, project: str, note_id: str, exported: int | None) -> bool:
    """Whether a company file was erased after its first import, or after the log id `exported`."""
    query = """SELECT FROM events
               WHERE project_id = %(project)s AND type = 'note_erased' AND facts->>'erased' = %(id)s
               AND seq > (SELECT least(min(seq), %(exported)s::bigint) FROM events
                          WHERE project_id = %(project)s AND type = %(type)s
                          AND %(id)s = ANY(touched))"""
    params = {"project": project, "id": note_id, "type": IMPORTED, "exported": exported}
    return bool(conn.execute(query, params).rowcount)


def sections_edited_here(conn: Conn, project: str, note_id: str) -> set[str]:
    """Gives the ids of a company file's sections that something other than an import changed."""
    query = """SELECT DISTINCT unnest(targets) FROM events
               WHERE project_id = %s AND %s = ANY(touched)
               AND seq > 1 AND type NOT IN (%s, 'note_erased') AND facts ? 'revisions'"""
    return set(column(conn, str, query, [project, note_id, IMPORTED]))


def note_ids_under(conn: Conn, project: str, folder: Path) -> list[str]:
    """Gives the ids of all the notes in a space or a folder."""
    query = "SELECT id FROM notes WHERE project_id = %s AND starts_with(path_key, %s)"
    return column(conn, str, query, [project, f"{folder.key}/"])


def were_in_use_before(conn: Conn, project: str, note_ids: list[str], import_id: str) -> bool:
    """Whether anything but the project's creation touched one of these notes before an import began."""
    query = """SELECT FROM events
               WHERE project_id = %s AND seq > 1 AND touched && %s::text[]
               AND ts < (SELECT created_at FROM mirrors WHERE id = %s) LIMIT 1"""
    return bool(conn.execute(query, [project, note_ids, import_id]).rowcount)


def has_imported_files(conn: Conn, project: str) -> bool:
    query = """SELECT FROM events
               WHERE project_id = %s AND type = %s AND facts ? 'with_policy' LIMIT 1"""
    return bool(conn.execute(query, [project, IMPORTED]).rowcount)


def has_imported_roles(conn: Conn, project: str) -> bool:
    query = """SELECT FROM events
               WHERE project_id = %s AND type = %s AND facts->'with_policy' = 'true'"""
    return bool(conn.execute(query, [project, IMPORTED]).rowcount)


def any_has_had_key(conn: Conn, project: str, principal_ids: list[str]) -> bool:
    query = "SELECT FROM credentials WHERE project_id = %s AND principal_id = ANY(%s) LIMIT 1"
    return bool(conn.execute(query, [project, principal_ids]).rowcount)


def key_with_digest(conn: Conn, digest: str) -> StoredKey | None:
    """Finds a key in any project of this server."""
    query = "SELECT id, project_id, principal_id, revoked_at FROM credentials WHERE digest = %s"
    return first_row(conn, StoredKey, query, [digest])


def is_key_id_taken(conn: Conn, key_id: str) -> bool:
    return bool(conn.execute("SELECT FROM credentials WHERE id = %s", [key_id]).rowcount)


def add_key(conn: Conn, key: OldKey, project: str, created_at: datetime) -> None:
    """Stores a key whose id, agent and cursor are already this project's."""
    conn.execute(
        """INSERT INTO credentials (id, project_id, principal_id, digest, label, created_at, cursor)
           VALUES (%s, %s, %s, %s, %s, %s, %s)""",
        [key.id, project, key.agent, key.digest, key.label, created_at, key.cursor],
    )


def revoke_key(conn: Conn, key_id: str, change_id: str) -> None:
    query = "UPDATE credentials SET revoked_at = now(), revoked_by = %s WHERE id = %s"
    conn.execute(query, [change_id, key_id])
