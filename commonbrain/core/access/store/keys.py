"""The SQL for keys. Only a key's hash is ever stored."""

from datetime import datetime
from typing import NamedTuple

from commonbrain.core.db.database import Conn, first_row, first_value, rows


class StoredKey(NamedTuple):
    id: str
    principal_id: str
    label: str
    tool_sets: list[str] | None
    created_at: datetime
    expires_at: datetime | None
    revoked_at: datetime | None
    # The id of the change that revoked it.
    revoked_by: str | None
    reissued: bool
    cursor: int
    seen_at: datetime | None
    is_expired: bool
    hosted: bool


_SELECT = """SELECT id, principal_id, label, tool_sets, created_at, expires_at, revoked_at,
                    revoked_by, reissued, cursor, seen_at, hosted,
                    coalesce(expires_at <= now(), false) AS is_expired
             FROM credentials WHERE project_id = %s AND kind = 'key'"""


def by_id(conn: Conn, project: str, key_id: str) -> StoredKey | None:
    return first_row(conn, StoredKey, f"{_SELECT} AND id = %s", [project, key_id])


def of_project(conn: Conn, project: str, include_revoked: bool) -> list[StoredKey]:
    """Lists a project's keys, oldest first."""
    query = f"{_SELECT} AND (%s OR revoked_at IS NULL) ORDER BY created_at"
    return rows(conn, StoredKey, query, [project, include_revoked])


def has_unrevoked(conn: Conn, project: str, principal_id: str) -> bool:
    query = """SELECT FROM credentials
               WHERE project_id = %s AND principal_id = %s AND revoked_at IS NULL"""
    return conn.execute(query, [project, principal_id]).rowcount > 0


def furthest_cursor(conn: Conn, project: str, principal_id: str) -> int | None:
    """Gives how far any key of a principal has read the log."""
    query = "SELECT max(cursor) FROM credentials WHERE project_id = %s AND principal_id = %s"
    return first_value(conn, int, query, [project, principal_id])


def revoke(conn: Conn, key_id: str, change_id: str, *, reissued: bool = False) -> None:
    """Revokes a key, unless an earlier change has."""
    query = """UPDATE credentials SET revoked_at = now(), revoked_by = %s, reissued = %s
               WHERE id = %s AND revoked_at IS NULL"""
    conn.execute(query, [change_id, reissued, key_id])
    if not reissued:
        # Or a thief could keep their proposals waiting by giving the key up first.
        conn.execute("UPDATE credentials SET given_up = false WHERE id = %s AND given_up", [key_id])


def give_up(conn: Conn, key_id: str, change_id: str) -> None:
    """Revokes a key at its holder's wish, unless an earlier change has."""
    query = """UPDATE credentials SET revoked_at = now(), revoked_by = %s, given_up = true
               WHERE id = %s AND revoked_at IS NULL"""
    conn.execute(query, [change_id, key_id])


def revoke_all_of(
    conn: Conn, project: str, principal_ids: list[str], change_id: str, *, reissued: bool = False
) -> None:
    """Revokes every live key of these principals. What a `reissued` key has sent or proposed still counts."""
    query = """UPDATE credentials SET revoked_at = now(), revoked_by = %s, reissued = %s
               WHERE project_id = %s AND principal_id = ANY(%s) AND revoked_at IS NULL"""
    conn.execute(query, [change_id, reissued, project, principal_ids])
