"""Loads and saves what each conversation was sent, and forgets the old ones."""

from datetime import timedelta
from typing import Any, NamedTuple

from psycopg.types.json import Jsonb

from commonbrain.core.db.database import Conn, first_row
from commonbrain.core.db.disk_space import NO_ROOM

KEPT = timedelta(days=14)
"""How long a conversation is remembered after it was last sent something or the log moved."""

MOST_PER_CALLER = 100
SUBAGENT = "subagent:"
"""Starts the id of a subagent's conversation. What it hears has not reached its caller's next session."""


class Key(NamedTuple):
    project: str
    caller_id: str
    id: str


class Stored(NamedTuple):
    version: int
    state: dict[str, Any]


def load(conn: Conn, key: Key) -> Stored | None:
    query = "SELECT version, state FROM conversations WHERE project_id = %s AND caller_id = %s AND id = %s"
    return first_row(conn, Stored, query, key)


def latest(conn: Conn, project: str, caller_id: str) -> Stored | None:
    """Gives the conversation in which the caller was last here."""
    query = """SELECT version, state FROM conversations WHERE project_id = %s AND caller_id = %s
               AND NOT starts_with(id, %s) ORDER BY used_at DESC LIMIT 1"""
    return first_row(conn, Stored, query, [project, caller_id, SUBAGENT])


def save(conn: Conn, key: Key, version: int, state: dict[str, Any]) -> bool:
    """Stores a state that was worked out from `version`, which is 0 for a new conversation.

    Gives False, and stores nothing, if another call has saved since. On a full disk it stores nothing either, but
    gives True.
    """
    # Losing the last save in a crash only repeats something, which is not worth waiting for the disk.
    query = """
        INSERT INTO conversations AS c (project_id, caller_id, id, version, state, used_at)
        SELECT project_id, %(caller_id)s, %(id)s, %(version)s + 1, %(state)s, now() FROM projects
        WHERE project_id = %(project)s AND set_config('synchronous_commit', 'off', true) = 'off'
        ON CONFLICT (project_id, caller_id, id) DO UPDATE
        SET version = excluded.version, state = excluded.state, used_at = excluded.used_at
        WHERE c.version = %(version)s"""
    try:
        is_saved = conn.execute(query, {**key._asdict(), "version": version, "state": Jsonb(state)}).rowcount > 0
        if is_saved and not version:
            _forget_old(conn, key)
    except NO_ROOM:
        # An answer that comes twice is better than none.
        return True
    return is_saved


def _forget_old(conn: Conn, key: Key) -> None:
    """Deletes every conversation that has expired, and this caller's oldest if they have too many.

    Subagents' are counted apart, so that they never push out their parent's.
    """
    query = """
        DELETE FROM conversations WHERE ctid = ANY(ARRAY(
            SELECT ctid FROM conversations
            WHERE used_at < now() - %(kept)s OR (project_id = %(project)s AND caller_id = %(caller_id)s AND id IN (
                SELECT id FROM conversations WHERE project_id = %(project)s AND caller_id = %(caller_id)s
                  AND starts_with(id, %(subagent)s) = starts_with(%(id)s, %(subagent)s)
                ORDER BY used_at DESC OFFSET %(most)s))
            FOR UPDATE SKIP LOCKED))"""
    conn.execute(query, {**key._asdict(), "kept": KEPT, "most": MOST_PER_CALLER, "subagent": SUBAGENT})
