"""Stores the review list, and how far it has followed the log. The caller checks who may read each item."""

from typing import Literal, NamedTuple

from psycopg.types.json import Jsonb

from commonbrain.core.db.database import Conn, column, first_row, rows
from commonbrain.core.notes.rules.kinds import Sensitivity
from commonbrain.core.rules.jobs import Job
from commonbrain.review.rules.items import Item, ItemKind

Pass = Literal["followed", "compared", "judged"]

_COLUMNS = ", ".join(Item._fields)
# To reject a fix is to dismiss its item.
_IS_OPEN = """NOT dismissed AND NOT EXISTS (
    SELECT FROM review_items alike JOIN proposals p ON p.id = alike.proposal_id
    WHERE alike.project_id = i.project_id AND alike.question = i.question AND p.status = 'rejected')"""
_OPEN = f"SELECT {_COLUMNS} FROM review_items i WHERE project_id = %(project)s AND {_IS_OPEN}"


class Cursor(NamedTuple):
    head: int
    followed: int
    compared: int
    judged: int


def cursor(conn: Conn, project: str) -> Cursor | None:
    """Gives the end of a project's log and how far each pass has come, or None if the project is gone."""
    query = """SELECT head, coalesce(followed, 0) AS followed, coalesce(compared, 0) AS compared,
                      coalesce(judged, 0) AS judged
               FROM projects LEFT JOIN review_cursors USING (project_id) WHERE project_id = %s"""
    return first_row(conn, Cursor, query, [project])


def advance(conn: Conn, project: str, which: Pass, log_id: int) -> None:
    conn.execute("INSERT INTO review_cursors VALUES (%s, 0, 0, 0) ON CONFLICT DO NOTHING", [project])
    conn.execute(f"UPDATE review_cursors SET {which} = %s WHERE project_id = %s", [log_id, project])


def behind(conn: Conn) -> list[Job]:
    """Gives a job for each project whose log has entries that have not been reviewed."""
    query = """SELECT project_id FROM projects LEFT JOIN review_cursors USING (project_id)
               WHERE head > coalesce(least(followed, compared), 0)"""
    return [Job("Review", project, project) for project in column(conn, str, query)]


def add(conn: Conn, project: str, items: list[Item]) -> None:
    """Stores the items that are new. One whose question was dismissed, or whose note was erased, is left out."""
    query = f"""
        INSERT INTO review_items AS i (project_id, {_COLUMNS})
        SELECT %(project)s::text, %(id)s, %(kind)s, %(question)s::text, %(note_id)s::text, %(section_id)s,
               %(other_note)s::text, %(other_section)s, %(log_ids)s::bigint[], %(detail)s, %(proposed)s, %(proposal_id)s
        WHERE NOT EXISTS (SELECT FROM review_items
                          WHERE project_id = %(project)s AND question = %(question)s AND dismissed)
          AND NOT EXISTS (SELECT FROM notes WHERE project_id = %(project)s AND path_key IS NULL
                                              AND id IN (%(note_id)s, %(other_note)s))
        ON CONFLICT (project_id, id) DO UPDATE SET log_ids = i.log_ids[1:19] || excluded.log_ids
        WHERE NOT i.log_ids @> excluded.log_ids"""
    values = [{**item._asdict(), "project": project, "detail": Jsonb(item.detail)} for item in items]
    conn.cursor().executemany(query, values)


def remove(conn: Conn, project: str, item_ids: list[str]) -> None:
    query = "DELETE FROM review_items WHERE project_id = %s AND id = ANY(%s) AND NOT dismissed"
    conn.execute(query, [project, item_ids])


def dismiss(conn: Conn, project: str, question: str) -> None:
    """Closes a question for good. Its rows keep no text."""
    query = "UPDATE review_items SET dismissed = true, detail = '{}' WHERE project_id = %s AND question = %s"
    conn.execute(query, [project, question])


def rejected(conn: Conn, project: str) -> list[str]:
    """Gives the questions whose fix was rejected, and that are not yet stored as dismissed."""
    query = """SELECT DISTINCT question FROM review_items i JOIN proposals p ON p.id = i.proposal_id
               WHERE i.project_id = %s AND NOT dismissed AND p.status = 'rejected'"""
    return column(conn, str, query, [project])


def set_proposal(conn: Conn, project: str, item_id: str, proposed: str, proposal_id: str | None) -> None:
    query = "UPDATE review_items SET proposed = %s, proposal_id = %s WHERE project_id = %s AND id = %s"
    conn.execute(query, [proposed, proposal_id, project, item_id])


def waiting_proposals(conn: Conn, project: str, questions: list[str]) -> dict[str, str]:
    """Gives the id of the fix that waits for each of these questions, if one does."""
    query = """SELECT question, p.id FROM review_items i JOIN proposals p ON p.id = i.proposal_id
               WHERE i.project_id = %s AND question = ANY(%s) AND p.status = 'pending'"""
    return dict(conn.execute(query, [project, questions]).fetchall())  # type: ignore[arg-type]


def by_ids(conn: Conn, project: str, item_ids: list[str]) -> list[Item]:
    """Gives those of these items that are open, in the same order."""
    query = f"{_OPEN} AND id = ANY(%(ids)s) ORDER BY array_position(%(ids)s::text[], id)"
    return rows(conn, Item, query, {"project": project, "ids": item_ids})


def touching(conn: Conn, project: str, note_ids: list[str]) -> list[Item]:
    """Gives the open items that have either place in one of these notes."""
    query = f"{_OPEN} AND (note_id = ANY(%(ids)s) OR other_note = ANY(%(ids)s)) ORDER BY log_ids[1], id"
    return rows(conn, Item, query, {"project": project, "ids": note_ids})


def stale_in(conn: Conn, project: str, note_ids: list[str]) -> list[Item]:
    """Gives the open stale copies in these notes, newest first."""
    query = f"{_OPEN} AND kind = 'stale' AND note_id = ANY(%(ids)s) ORDER BY log_ids[1] DESC, id"
    return rows(conn, Item, query, {"project": project, "ids": note_ids})


def unproposed(conn: Conn, project: str) -> list[Item]:
    return rows(conn, Item, f"{_OPEN} AND proposed = '' ORDER BY log_ids[1], id", {"project": project})


def declared(conn: Conn, project: str) -> list[Item]:
    """Gives the open conflicts that stand for a link."""
    return rows(conn, Item, f"{_OPEN} AND detail->>'found_by' = 'link'", {"project": project})


class Located(NamedTuple):
    """An open item, with what decides who may see it."""

    id: str
    kind: ItemKind
    question: str
    chain: list[str]
    sensitivity: Sensitivity
    other_chain: list[str]
    other_sensitivity: Sensitivity
    # Each note's path inside its space.
    inside: str
    other_inside: str


def located(conn: Conn, project: str, log_id: int | None = None) -> list[Located]:
    """Gives every open item, or those that one change raised, newest first."""
    query = f"""
        SELECT i.id, i.kind, question, s.chain, n.sensitivity, t.chain AS other_chain,
               o.sensitivity AS other_sensitivity, n.inside, o.inside AS other_inside
        FROM review_items i
        JOIN notes n ON n.project_id = i.project_id AND n.id = i.note_id
        JOIN notes o ON o.project_id = i.project_id AND o.id = i.other_note
        JOIN sections s ON s.project_id = i.project_id AND s.id = i.section_id
        JOIN sections t ON t.project_id = i.project_id AND t.id = i.other_section
        WHERE i.project_id = %(project)s AND {_IS_OPEN}
          AND (%(log_id)s::bigint IS NULL OR %(log_id)s = ANY(log_ids))
        ORDER BY log_ids[1] DESC, n.path_key, array_position(n.section_ids, s.id), i.id"""
    return rows(conn, Located, query, {"project": project, "log_id": log_id})


def erase(conn: Conn, project: str, note_ids: list[str]) -> None:
    """Deletes all that was derived from erased notes."""
    params = {"project": project, "ids": note_ids}
    conn.execute(
        """DELETE FROM review_items
           WHERE project_id = %(project)s AND (note_id = ANY(%(ids)s) OR other_note = ANY(%(ids)s)
                                               OR detail->'sources' ?| %(ids)s::text[])""",
        params,
    )
    conn.execute("DELETE FROM sketch_hashes WHERE project_id = %(project)s AND note_id = ANY(%(ids)s)", params)


def dismissed(conn: Conn, project: str, questions: list[str]) -> set[str]:
    """Gives those of these questions that a person has dismissed."""
    query = f"SELECT question FROM review_items i WHERE project_id = %s AND question = ANY(%s) AND NOT ({_IS_OPEN})"
    return set(column(conn, str, query, [project, questions]))


def is_known(conn: Conn, project: str, question: str, *section_ids: str) -> bool:
    """Tells whether a question has been asked, or a stale copy joins the same two sections."""
    query = """SELECT FROM review_items WHERE project_id = %(project)s AND (question = %(question)s
                   OR (kind = 'stale' AND section_id = ANY(%(ids)s) AND other_section = ANY(%(ids)s))) LIMIT 1"""
    return conn.execute(query, {"project": project, "question": question, "ids": list(section_ids)}).rowcount > 0
