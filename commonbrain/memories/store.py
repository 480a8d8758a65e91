"""Finds the notes that hold one memory, and those whose offers were rejected."""

from typing import NamedTuple

from commonbrain.core.db.database import Conn, column, rows
from commonbrain.core.rules import ids


def notes_saved_by(conn: Conn, project: str, change_id: str, log_id: int) -> list[str]:
    """Gives the note that a change saved and, once its offer has been approved, the shared one."""
    query = """SELECT DISTINCT note_id FROM revisions WHERE project_id = %s
               AND seq IN (%s, (SELECT log_id FROM proposals WHERE id = %s))"""
    return column(conn, str, query, [project, log_id, ids.proposal_id(change_id)])


class Rejection(NamedTuple):
    note_id: str
    # The log id at which the note was saved.
    first_seq: int
    decided_by: str


def rejections(conn: Conn, project: str, space: str, note_ids: list[str], as_of: int | None) -> list[Rejection]:
    """Gives those of these notes of one space whose offer was rejected. The two ids share their digits."""
    query = """SELECT n.id AS note_id, n.first_seq, p.decided_by
               FROM proposals p JOIN notes n ON n.project_id = p.project_id AND n.id = 'n_' || substr(p.id, 4)
               WHERE p.project_id = %s AND n.space = %s AND p.id = ANY(%s)
                 AND p.kind = 'memory' AND p.status = 'rejected'
                 AND p.decided_at <= coalesce(
                     (SELECT ts FROM events e WHERE e.project_id = n.project_id AND e.seq = %s), p.decided_at)"""
    offer_ids = [f"pr_{note_id.removeprefix('n_')}" for note_id in note_ids]
    if not offer_ids:
        return []
    return rows(conn, Rejection, query, [project, space, offer_ids, as_of])
