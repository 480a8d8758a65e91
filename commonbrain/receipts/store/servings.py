"""Reads which revisions each agent was sent."""

from datetime import datetime
from typing import NamedTuple

from commonbrain.core.db.database import Conn, column, first_value, rows
from commonbrain.core.ledger.rules.chain import NOTE_RECORD


class LastServing(NamedTuple):
    """The newest revision of a section that an agent was sent, and when it was last sent any."""

    agent_id: str
    section_id: str
    seq: int
    ts: datetime


def last_servings(conn: Conn, project: str, note_ids: list[str], agent_ids: list[str]) -> list[LastServing]:
    """Gives the latest time that each agent was sent each section of these notes, oldest first."""
    query = """SELECT agent_id, section_id, max(seq) AS seq, max(ts) AS ts FROM servings
               WHERE project_id = %s AND note_id = ANY(%s) AND agent_id = ANY(%s) AND section_id <> %s
               GROUP BY 1, 2 ORDER BY 4, 1, 2"""
    return rows(conn, LastServing, query, [project, note_ids, agent_ids, NOTE_RECORD])


def sections_within(conn: Conn, project: str, note_id: str, section_id: str) -> list[str]:
    """Gives a section and all that have stood beneath it. A deleted one may have been sent too."""
    query = "SELECT id FROM sections WHERE project_id = %s AND note_id = %s AND %s = ANY(chain)"
    return column(conn, str, query, [project, note_id, section_id])


def may_know_a_note(conn: Conn, project: str, agent_id: str, spaces: list[str], readable: list[str]) -> bool:
    """Tells whether any note in `spaces` is in a space that the agent reads, or was ever sent to it."""
    query = """
        SELECT true FROM notes n WHERE project_id = %s AND space = ANY(%s) AND path_key IS NOT NULL
          AND (space = ANY(%s) OR EXISTS (
               SELECT FROM servings s
               WHERE s.project_id = n.project_id AND s.note_id = n.id AND s.agent_id = %s))
        LIMIT 1"""
    return bool(first_value(conn, bool, query, [project, spaces, readable, agent_id]))


class PossibleRecall(NamedTuple):
    """A section that the log entry `seq` may have changed."""

    seq: int
    note_id: str
    section_id: str
    # The latest log id as of which it was sent, in a receipt that is not saved yet.
    unsaved: int | None
    # Whether any revision of it counts.
    always: bool


# An agent hears of each change to a section until someone else has replaced the text that it was
# sent. A change to a note's own record counts if it put the note in the trash.
_RECALLED = """
    SELECT DISTINCT k.seq
    FROM unnest(%(seqs)s::bigint[], %(notes)s::text[], %(sections)s::text[], %(unsaved)s::bigint[],
                %(always)s::bool[]) AS k(seq, note_id, section_id, unsaved, always),
    LATERAL (SELECT greatest(k.unsaved, max(seq)) AS had FROM servings
             WHERE project_id = %(project)s AND note_id = k.note_id AND agent_id = %(agent)s
               AND section_id = k.section_id AND seq < k.seq) s,
    LATERAL (SELECT record FROM revisions WHERE project_id = %(project)s AND note_id = k.note_id
             AND section_id = k.section_id AND seq = k.seq AND s.had IS NOT NULL LIMIT 1) r
    WHERE k.always OR CASE WHEN k.section_id = '' THEN r.record->>'inside' ILIKE 'trash/%%'
    ELSE NOT EXISTS (
        SELECT FROM revisions b JOIN events e USING (project_id, seq)
        WHERE b.project_id = %(project)s AND b.note_id = k.note_id AND b.section_id = k.section_id
          AND b.seq > s.had AND b.seq < k.seq AND b.record->'keep' = '0'
          AND e.author_id <> %(agent)s) END"""


def recalled(conn: Conn, project: str, agent_id: str, candidates: list[PossibleRecall]) -> set[int]:
    """Gives the log ids of those candidates that did change text which the agent was sent."""
    params = {
        "project": project,
        "agent": agent_id,
        "seqs": [candidate.seq for candidate in candidates],
        "notes": [candidate.note_id for candidate in candidates],
        "sections": [candidate.section_id for candidate in candidates],
        "unsaved": [candidate.unsaved for candidate in candidates],
        "always": [candidate.always for candidate in candidates],
    }
    return set(column(conn, int, _RECALLED, params))


class Outdated(NamedTuple):
    """A section that someone else has changed since an agent was last sent it."""

    note_id: str
    section_id: str
    # The revision that the agent was sent, and the newest one.
    had: int
    seq: int


def outdated(conn: Conn, project: str, agent_id: str, after: int) -> list[Outdated]:
    """Gives the sections that the agent was sent and another has changed after a log id, newest first."""
    query = """
        SELECT n.id AS note_id, s.section_id, s.had, r.seq
        FROM notes n,
        LATERAL (SELECT section_id, max(seq) AS had FROM servings
                 WHERE project_id = n.project_id AND note_id = n.id AND agent_id = %(agent)s AND section_id <> ''
                 GROUP BY 1) s,
        LATERAL (SELECT seq FROM revisions JOIN events USING (project_id, seq)
                 WHERE project_id = n.project_id AND note_id = n.id AND section_id = s.section_id
                   AND seq > greatest(s.had, %(after)s) AND author_id <> %(agent)s
                 ORDER BY seq DESC LIMIT 1) r
        WHERE n.project_id = %(project)s AND n.seq > %(after)s
        ORDER BY r.seq DESC, s.section_id"""
    return rows(conn, Outdated, query, {"project": project, "agent": agent_id, "after": after})


class Had(NamedTuple):
    """The newest revision of a section that an agent was sent."""

    note_id: str
    section_id: str
    seq: int


def touched_since(conn: Conn, project: str, agent_id: str, after: int) -> list[Had]:
    """Gives what the agent was sent of the notes that others have changed or replaced after a log id."""
    query = """
        WITH later AS (SELECT touched, facts FROM events
                       WHERE project_id = %(project)s AND seq > %(after)s AND author_id <> %(agent)s)
        SELECT k.note_id, s.section_id, s.seq
        FROM (SELECT unnest(touched) FROM later
              UNION SELECT jsonb_path_query(facts, '$.replaces[*][1]') #>> '{}' FROM later WHERE facts ? 'replaces'
             ) AS k(note_id),
        LATERAL (SELECT section_id, max(seq) AS seq FROM servings
                 WHERE project_id = %(project)s AND note_id = k.note_id AND agent_id = %(agent)s AND section_id <> ''
                 GROUP BY 1) s
        ORDER BY 1, 2"""
    return rows(conn, Had, query, {"project": project, "agent": agent_id, "after": after})
