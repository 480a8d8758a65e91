"""Finds the notes that may repeat or contradict one another."""

from typing import Any, NamedTuple

from commonbrain.core.db.database import Conn, column, rows

_MOST_ALIKE = 200


class ChangedNote(NamedTuple):
    id: str
    seq: int


def changed_notes(conn: Conn, project: str, after: int, through: int, about: int) -> list[ChangedNote]:
    """Gives about so many notes whose last change lies between two log ids, oldest first. No change is split."""
    query = """SELECT id, seq FROM notes WHERE project_id = %s AND seq > %s AND seq <= %s
               ORDER BY seq FETCH FIRST %s ROWS WITH TIES"""
    return rows(conn, ChangedNote, query, [project, after, through, about])


def save_sketches(conn: Conn, project: str, sketches: dict[str, list[int]]) -> None:
    """Stores each note's sketch in place of its last, unless the note has been erased meanwhile."""
    conn.execute("DELETE FROM sketch_hashes WHERE project_id = %s AND note_id = ANY(%s)", [project, list(sketches)])
    query = """INSERT INTO sketch_hashes (project_id, note_id, hash, first_seq, sketch)
               SELECT project_id, id, unnest(%(sketch)s::bigint[]), first_seq, %(sketch)s::bigint[] FROM notes
               WHERE project_id = %(project)s AND id = %(note)s AND path_key IS NOT NULL"""
    params = [{"project": project, "note": note_id, "sketch": sketch} for note_id, sketch in sketches.items() if sketch]
    conn.cursor().executemany(query, params)


def alike(conn: Conn, project: str, note_id: str, sketch: list[int]) -> list[str]:
    """Gives other notes that share a third of a sketch, the closest and then the oldest first.

    Only the oldest notes with each hash are read. Thousands may have a template's hashes, and a twin among them
    is found by a hash of its own words.
    """
    # The inner limit is a subquery so that PostgreSQL walks the index, even before it has counted a new table's rows.
    query = """
        WITH candidates AS (
            SELECT DISTINCT oldest.* FROM unnest(%(sketch)s::bigint[]) wanted, LATERAL (
                SELECT note_id, first_seq, sketch FROM sketch_hashes
                WHERE project_id = %(project)s AND hash = wanted AND note_id <> %(note)s
                ORDER BY first_seq, note_id LIMIT (SELECT %(most)s)) oldest)
        SELECT note_id
        FROM candidates, LATERAL (SELECT count(*) FROM unnest(sketch) h WHERE h = ANY(%(sketch)s::bigint[])) shared
        WHERE shared.count * 3 >= cardinality(%(sketch)s::bigint[])
        ORDER BY shared.count DESC, first_seq,
                 (SELECT path_key FROM notes WHERE project_id = %(project)s AND id = note_id)
        LIMIT %(most)s"""
    return column(conn, str, query, {"project": project, "note": note_id, "sketch": sketch, "most": _MOST_ALIKE})


class StoredFact(NamedTuple):
    id: str
    space: str
    # Stored JSON, for `Fact.load`.
    fact: Any


def facts(conn: Conn, project: str) -> list[StoredFact]:
    query = """SELECT id, space, fact FROM notes
               WHERE project_id = %s AND kind = 'fact' AND NOT trashed AND path_key IS NOT NULL ORDER BY first_seq"""
    return rows(conn, StoredFact, query, [project])


class Contradiction(NamedTuple):
    from_note: str
    from_section: str
    to_note: str
    to_section: str
    seq: int


def contradictions(conn: Conn, project: str) -> list[Contradiction]:
    """Gives the approved links that say that two places contradict each other."""
    query = """SELECT from_note, from_section, to_note, to_section, seq FROM links
               WHERE project_id = %s AND kind = 'contradicts' ORDER BY seq"""
    return rows(conn, Contradiction, query, [project])


class ChangedSection(NamedTuple):
    note_id: str
    section_id: str
    start: int
    text: str
    seq: int


def changed_passages(conn: Conn, project: str, after: int, through: int, limit: int) -> list[ChangedSection]:
    """Gives the passages of notes that were written between two log ids, newest first."""
    query = """SELECT note_id, section_id, start, text, seq FROM passages
               WHERE project_id = %s AND seq > %s AND seq <= %s AND NOT activity
               ORDER BY seq DESC, number DESC LIMIT %s"""
    return rows(conn, ChangedSection, query, [project, after, through, limit])
