"""The SQL for changes as they were sent: storing one, and finding it again."""

from typing import Any, Literal, NamedTuple

from psycopg.types.json import Jsonb

from commonbrain.core.db.database import Conn, Statement, as_json, first_row, rows
from commonbrain.core.ledger.store.ledger import Settled, SettledStatus


class Recorded(NamedTuple):
    """A change that is stored, and has no outcome yet."""

    id: str
    status: Literal["recorded"] = "recorded"


class NewChange(NamedTuple):
    """The values of a new row, in the order in which `insert` stores them."""

    project_id: str
    author_id: str
    retry_key: str
    id: str
    key_id: str | None
    fingerprint: str
    aim: str
    decides: str | None
    payload: dict[str, Any]


class EarlierChange(NamedTuple):
    """A change that a new request may be a retry of."""

    id: str
    project_id: str
    ordinal: int
    status: Literal["recorded"] | SettledStatus
    outcome: dict[str, Any] | None
    log_id: int | None
    about: list[str] | None
    # None once its text has been erased.
    fingerprint: str | None
    is_recent: bool

    @property
    def state(self) -> Recorded | Settled:
        if self.status == "recorded":
            return Recorded(self.id)
        return Settled(self.id, self.project_id, self.status, self.outcome or {})


class WaitingChange(NamedTuple):
    """A recorded change, with what it takes to apply it."""

    id: str
    author_id: str
    key_id: str | None
    # As `Change.dump` gave it.
    payload: dict[str, Any]
    is_key_revoked: bool


_COLUMNS = ", ".join(NewChange._fields)

_EARLIER = """SELECT id, project_id, ordinal, status, outcome, log_id, about, fingerprint,
                     created_at > now() - interval '10 minutes' AS is_recent
              FROM changes"""

# Reissuing a key or giving it up does not stop what it had already sent, and a revocation does not stop itself.
_WAITING = """
    SELECT c.id, c.author_id, c.key_id, c.payload,
           c.key_id IS NOT NULL AND NOT EXISTS (
               SELECT FROM credentials k
               WHERE k.id = c.key_id AND (k.revoked_at IS NULL OR k.reissued OR k.given_up OR k.revoked_by = c.id)
           ) AS is_key_revoked
    FROM changes c
    WHERE c.project_id = %s AND c.status = 'recorded' AND c.decides IS NOT DISTINCT FROM %s
    ORDER BY c.ordinal LIMIT %s"""


def insert(conn: Conn, change: NewChange) -> bool:
    """Stores a change. Gives False, and stores nothing, if its id or its retry key is taken."""
    query = f"INSERT INTO changes ({_COLUMNS}) VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING"
    return conn.execute(query, [*change[:-1], Jsonb(change.payload)]).rowcount == 1


def insert_first_tries(new: list[NewChange]) -> Statement:
    """Gives the statement that stores those of these changes which can be no retry, and gives their ids."""
    query = f"""
        INSERT INTO changes ({_COLUMNS})
        SELECT {_COLUMNS} FROM json_populate_recordset(NULL::changes, %s) AS k
        WHERE (SELECT true FROM changes WHERE fingerprint = k.fingerprint LIMIT 1) IS NULL
        ON CONFLICT DO NOTHING RETURNING id"""
    return Statement(query, [as_json([change._asdict() for change in new])])


def latest_with_fingerprint(conn: Conn, fingerprint: str) -> EarlierChange | None:
    query = f"{_EARLIER} WHERE fingerprint = %s ORDER BY ordinal DESC LIMIT 1"
    return first_row(conn, EarlierChange, query, [fingerprint])


def find_by_retry_key(conn: Conn, project: str, author_id: str, retry_key: str) -> EarlierChange | None:
    query = f"{_EARLIER} WHERE project_id = %s AND author_id = %s AND retry_key = %s"
    return first_row(conn, EarlierChange, query, [project, author_id, retry_key])


def with_retry_key(conn: Conn, project: str, author_id: str, retry_key: str) -> EarlierChange:
    """Gives the change that has taken this retry key. There must be one."""
    change = find_by_retry_key(conn, project, author_id, retry_key)
    assert change
    return change


def waiting(conn: Conn, project: str, decides: str | None, limit: int) -> list[WaitingChange]:
    """Lists the oldest changes with no outcome; with `decides`, the decisions on that proposal."""
    return rows(conn, WaitingChange, _WAITING, [project, decides, limit])


def detach_from_project(conn: Conn, change_ids: list[str]) -> None:
    """Keeps these changes' answers after their project is deleted, with nothing that names it."""
    conn.execute(
        "UPDATE changes SET project_id = '', retry_key = id, fingerprint = NULL WHERE id = ANY(%s)",
        [change_ids],
    )
