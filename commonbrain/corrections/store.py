"""The queries of undo and erasure on the ledger itself. Each feature erases its own tables."""

from datetime import datetime
from typing import NamedTuple

from commonbrain.core.db.database import Conn, column, first_row, rows
from commonbrain.core.ledger.rules.events import EVENT_COLUMNS, Event
from commonbrain.core.notes.rules.paths import Path

_EVENTS = f"SELECT {EVENT_COLUMNS} FROM events WHERE project_id = %s"
_UNDOABLE = f"{_EVENTS} AND type NOT IN ('system', 'note_erased', 'task_due')"
_ACTIVITY = f"{_EVENTS} AND starts_with(type, 'activity_')"


def undoable_event(conn: Conn, project: str, log_id: int) -> list[Event]:
    """Gives a list of this one event, or an empty list if its type cannot be undone."""
    return rows(conn, Event, f"{_UNDOABLE} AND seq = %s", [project, log_id])


def undoable_events_by(conn: Conn, project: str, author_id: str | None, since: datetime | None) -> list[Event]:
    """Gives an author's events since a time, newest first, less the types that cannot be undone."""
    query = f"{_UNDOABLE} AND author_id = %s AND ts >= %s ORDER BY seq DESC"
    return rows(conn, Event, query, [project, author_id, since])


def activity_and_undos(conn: Conn, project: str, log_ids: list[int]) -> list[Event]:
    """Gives those of these events that are logged activity or an undo, oldest first."""
    query = f"{_EVENTS} AND (starts_with(type, 'activity_') OR type = 'undo') AND seq = ANY(%s) ORDER BY seq"
    return rows(conn, Event, query, [project, log_ids])


def unerased_activity(conn: Conn, project: str, log_id: int) -> Event | None:
    query = f"{_ACTIVITY} AND seq = %s AND words IS NOT NULL"
    return first_row(conn, Event, query, [project, log_id])


class RevisedNote(NamedTuple):
    note_id: str
    log_ids: list[int]


def revised_notes(conn: Conn, project: str, log_ids: list[int]) -> list[RevisedNote]:
    """Gives each note that these events revised, with the events that did."""
    query = """SELECT note_id, array_agg(DISTINCT seq) AS log_ids FROM revisions
               WHERE project_id = %s AND seq = ANY(%s) GROUP BY 1 ORDER BY 1"""
    return rows(conn, RevisedNote, query, [project, log_ids])


def log_ids_of_note(conn: Conn, project: str, note_id: str, first: int, last: int) -> list[int]:
    """Gives the log id of every revision of a note from `first` to `last`, in order."""
    query = """SELECT DISTINCT seq FROM revisions
               WHERE project_id = %s AND note_id = %s AND seq BETWEEN %s AND %s ORDER BY seq"""
    return column(conn, int, query, [project, note_id, first, last])


def paths_ever(conn: Conn, project: str, note_id: str) -> list[Path]:
    """Gives every path that a note has had, without reading its text."""
    query = """SELECT DISTINCT record->>'space' AS space, record->>'inside' AS inside FROM revisions
               WHERE project_id = %s AND note_id = %s AND section_id = '' AND record IS NOT NULL"""
    return rows(conn, Path, query, [project, note_id])


def touched_by_shares(conn: Conn, project: str, note_id: str) -> list[str]:
    """Gives the ids of all that the approved shares of a note wrote to."""
    query = """SELECT DISTINCT unnest(touched) FROM events
               WHERE project_id = %s AND type = 'approved_update' AND facts->>'source' = %s"""
    return column(conn, str, query, [project, note_id])


def erase_history(conn: Conn, project: str, erased_ids: list[str], before: int) -> None:
    """Removes the text of the revisions and events, before a log id, that touched any of these ids."""
    conn.execute(
        """UPDATE revisions SET record = NULL, salt = NULL
           WHERE project_id = %s AND note_id = ANY(%s) AND seq < %s""",
        [project, erased_ids, before],
    )
    conn.execute(
        """UPDATE events SET words = NULL, salt = NULL, twin = NULL
           WHERE project_id = %s AND touched && %s::text[] AND seq < %s""",
        [project, erased_ids, before],
    )


def erase_deleted_sections(conn: Conn, project: str, note_id: str) -> None:
    """Removes the rows, and so the titles, of the sections that a note no longer has."""
    conn.execute(
        """DELETE FROM sections s USING notes n WHERE s.project_id = %s AND s.note_id = %s
           AND n.project_id = s.project_id AND n.id = s.note_id AND s.id <> ALL(n.section_ids)""",
        [project, note_id],
    )


def erase_changes(conn: Conn, project: str, erased_id: str, about: list[str]) -> None:
    """Removes the answers and digests of the changes about these notes, and of an erased proposal.

    A caller's own retry key stays, so that a late resend is answered and not applied again.
    """
    conn.execute(
        """UPDATE changes SET about = NULL, fingerprint = NULL, aim = NULL,
               retry_key = CASE WHEN retry_key LIKE '=%%' THEN retry_key ELSE id END,
               outcome = json_build_object('status', outcome->'status', 'log_id', log_id, 'erased', true)
           WHERE project_id = %s AND (about && %s::text[] OR id = 'ch_' || substr(%s, 4))
             AND status <> 'recorded'""",
        [project, about, erased_id],
    )


def erase_event(conn: Conn, project: str, log_id: int) -> None:
    query = "UPDATE events SET words = NULL, salt = NULL, twin = NULL WHERE project_id = %s AND seq = %s"
    conn.execute(query, [project, log_id])


def add_about(conn: Conn, change_id: str, name: str) -> None:
    """Adds to what a change is about, so that `erase_changes` finds it."""
    conn.execute("UPDATE changes SET about = about || %s::text WHERE id = %s", [name, change_id])
