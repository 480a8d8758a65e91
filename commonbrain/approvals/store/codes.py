"""Stores one-time codes. Each holds a person's verdict until the code is sent as a signal."""

from datetime import datetime, timedelta
from typing import NamedTuple

from commonbrain.approvals.rules import Verdict
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.db.database import Conn, column, first_row
from commonbrain.core.rules import ids


def insert(
    conn: Conn,
    code: str,
    caller: Caller,
    proposal_id: str,
    verdict: Verdict,
    reason: str,
    text_etag: str,
    life: timedelta,
) -> datetime:
    """Stores a code's digest with the verdict, and gives the time at which it expires."""
    query = """
        INSERT INTO codes (digest, project_id, proposal_id, person_id, key_id, verdict, reason, text_etag, expires_at)
        VALUES (%s, %s, %s, %s, %s, %s, %s, %s, now() + %s) RETURNING expires_at"""
    whose = [caller.project, proposal_id, caller.who.id, caller.key_id]
    [expires_at] = column(conn, datetime, query, [ids.digest(code), *whose, verdict, reason, text_etag, life])
    return expires_at


class SpentCode(NamedTuple):
    digest: str
    person_id: str
    key_id: str | None
    verdict: Verdict
    reason: str
    text_etag: str
    spent_at: datetime


def spend(conn: Conn, project: str, proposal_id: str, code: str, verdict: str) -> SpentCode | None:
    """Deletes a code and gives what it held, if it is for this verdict and has not expired."""
    query = """
        DELETE FROM codes WHERE digest = %s AND project_id = %s AND proposal_id = %s
          AND verdict = %s AND expires_at > now()
        RETURNING digest, person_id, key_id, verdict, reason, text_etag, now() AS spent_at"""
    return first_row(conn, SpentCode, query, [ids.digest(code), project, proposal_id, verdict])


def delete_all(conn: Conn, proposal_id: str) -> None:
    conn.execute("DELETE FROM codes WHERE proposal_id = %s", [proposal_id])
