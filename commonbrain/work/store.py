"""Finds tasks and blockers, whoever may read them."""

from typing import NamedTuple

from commonbrain.core.db.database import Conn, first_row, rows
from commonbrain.core.ledger.rules.events import EVENT_COLUMNS, Event
from commonbrain.core.ledger.store import undone
from commonbrain.core.notes.rules.kinds import Sensitivity
from commonbrain.core.notes.rules.tasks import CLOSED_STATUSES
from commonbrain.work import rules


class TaskRow(NamedTuple):
    id: str
    space: str
    sensitivity: Sensitivity
    repo: str


class _Closing(NamedTuple):
    seq: int
    item: str


def open_tasks(conn: Conn, project: str, spaces: list[str]) -> list[TaskRow]:
    """Lists the open tasks of these spaces: the soonest due first, then the newest."""
    query = """SELECT id, space, sensitivity, repo FROM notes
               WHERE project_id = %(project)s AND space = ANY(%(spaces)s) AND path_key IS NOT NULL AND NOT trashed
                 AND (kind = 'task' OR (about_kind = 'task' AND kind IN ('page', 'capture')))
                 AND status <> ALL(%(closed)s)
               ORDER BY due NULLS LAST, first_seq DESC, id"""
    params = {"project": project, "spaces": spaces, "closed": list(CLOSED_STATUSES)}
    return rows(conn, TaskRow, query, params)


def blocker(conn: Conn, project: str, log_id: int) -> Event | None:
    """Gives the blocker that was logged under this id, unless it was erased."""
    query = f"""SELECT {EVENT_COLUMNS} FROM events
                WHERE project_id = %s AND seq = %s AND type = 'activity_blocker' AND words IS NOT NULL"""
    return first_row(conn, Event, query, [project, log_id])


def closed_blockers(conn: Conn, project: str) -> dict[int, int]:
    """Gives the log id of each closed blocker, with that of the entry which closed it.

    The two entries have the same readers. Undoing the second opens the blocker again.
    """
    query = """SELECT seq, facts->>'task_id' AS item FROM events
               WHERE project_id = %(project)s AND type = 'activity_task' AND facts ? 'task_id'
                 AND seq > (SELECT min(seq) FROM events WHERE project_id = %(project)s AND type = 'activity_blocker')"""
    closings = rows(conn, _Closing, query, {"project": project})
    if not closings:
        return {}
    undone_ids = undone.log_ids(conn, project)
    closed = {}
    for closing in closings:
        log_id = rules.blocker_log_id(closing.item)
        if log_id and closing.seq not in undone_ids:
            closed[log_id] = closing.seq
    return closed
