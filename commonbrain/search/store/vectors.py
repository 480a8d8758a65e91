"""Stores embeddings in pgvector. They follow the passages from a cursor, and go when those go."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

import psycopg
from psycopg.rows import args_row, scalar_row

from commonbrain.core.db.database import Conn, column, first_value, is_outage, lock, rows
from commonbrain.core.notes.rules.kinds import Sensitivity
from commonbrain.core.rules.embedding import Lane
from commonbrain.core.rules.jobs import Job
from commonbrain.search.store import index

log = logging.getLogger(__name__)

# `batch` grows with each save in a project, so a process can ask what is new.
_TABLE = """
    CREATE EXTENSION IF NOT EXISTS vector;
    CREATE TABLE embeddings (
        project_id text NOT NULL,
        number integer NOT NULL,
        digest text NOT NULL,
        vector halfvec NOT NULL,
        batch bigint NOT NULL DEFAULT 0,
        PRIMARY KEY (project_id, number),
        FOREIGN KEY (project_id, number) REFERENCES passages ON DELETE CASCADE
    );
    CREATE INDEX embeddings_by_batch ON embeddings (project_id, batch, number);
    ALTER TABLE embeddings ALTER vector SET STORAGE MAIN;
    UPDATE search_indexes SET model = ''"""

# The clock keeps it growing even if a crash has lost the last batches.
_NEXT_BATCH = """SELECT greatest(max(batch) + 1, (extract(epoch FROM clock_timestamp()) * 1e6)::bigint)
                 FROM embeddings WHERE project_id = %(project)s"""

_DROPPED_AT_ONCE = 2000
# A change that makes more passages than this is no ordinary write.
_MOST_FRESH = 32

_AFTER_CURSOR = """p.project_id = i.project_id AND p.seq > 0
                   AND (p.seq, p.number) > (i.embedded_seq, i.embedded_number)"""


class PendingPassage(NamedTuple):
    """A passage that the cursor has not passed yet."""

    number: int
    seq: int
    digest: str
    name: str
    heading: str
    text: str
    generation: str
    sensitivity: Sensitivity | None
    # Whether it has an embedding of its present text.
    embedded: bool


def installed(conn: Conn) -> bool:
    """Tells whether the table of embeddings exists."""
    return bool(first_value(conn, bool, "SELECT to_regclass('embeddings') IS NOT NULL"))


def install(conn: Conn) -> bool:
    """Makes the table if PostgreSQL can hold it. It is no migration, as pgvector may come later."""
    try:
        with conn.transaction():
            conn.execute("SELECT pg_advisory_xact_lock(0, 0)")
            if not installed(conn):
                conn.execute(_TABLE)
    except psycopg.Error as error:
        # An extension's missing file counts as an operational error, and is no outage.
        if is_outage(error) and error.sqlstate != "58P01":
            raise
        reason = error.diag.message_primary
        log.warning("Search is by keyword only. It needs pgvector 0.7 or later: %s", reason)
        return False
    return True


def behind(conn: Conn, model: str) -> list[Job]:
    """Gives a job for each project that has passages to embed, or another model's embeddings."""
    query = f"""
        SELECT project_id FROM search_indexes i
        WHERE model <> %s
           OR (SELECT true FROM passages p WHERE {_AFTER_CURSOR} ORDER BY seq, number LIMIT 1)"""
    return [Job("Embedding", project, project) for project in column(conn, str, query, [model])]


def go_back(conn: Conn, project: str, seq: int) -> None:
    """Moves the cursor back to a log id that has been given to more passages."""
    query = """UPDATE search_indexes SET embedded_seq = %(seq)s, embedded_number = 0
               WHERE project_id = %(project)s AND embedded_seq >= %(seq)s"""
    conn.execute(query, {"project": project, "seq": seq})


def _lock(conn: Conn, project: str) -> None:
    """Takes the project's lock, and will not hold it for a write to disk: embeddings can be remade."""
    conn.execute("SET LOCAL synchronous_commit = off")
    lock(conn, project)


def _begin_with(conn: Conn, project: str, model: str) -> None:
    """Drops the embeddings of another model, a few at a time, and starts the cursor again."""
    drop = f"""DELETE FROM embeddings WHERE project_id = %(project)s AND number = ANY(ARRAY(
                   SELECT number FROM embeddings WHERE project_id = %(project)s LIMIT {_DROPPED_AT_ONCE}))"""
    name = "UPDATE search_indexes SET model = %s, embedded_seq = 0, embedded_number = 0 WHERE project_id = %s"
    while conn.execute("SELECT FROM search_indexes WHERE project_id = %s AND model <> %s", [project, model]).rowcount:
        with conn.transaction():
            _lock(conn, project)
            dropped = conn.execute(drop, {"project": project}).rowcount
            # Until all are gone the index has no model, so nothing is saved or searched.
            conn.execute(name, [model if dropped < _DROPPED_AT_ONCE else "", project])
            index.renew(conn, project)


_EMBEDDED = """EXISTS (SELECT FROM embeddings e WHERE e.project_id = p.project_id
                       AND e.number = p.number AND e.digest = p.digest)"""
_PENDING = f"""p.number, p.seq, p.digest, p.name, p.heading, p.text, i.generation, {_EMBEDDED} AS embedded,
               (SELECT sensitivity FROM notes n WHERE n.project_id = i.project_id AND n.id = p.note_id)"""


def pending(conn: Conn, project: str, model: str, limit: int) -> list[PendingPassage]:
    """Gives the next passages after the cursor. It first drops the embeddings of any other model."""
    _begin_with(conn, project, model)
    query = f"""
        SELECT {_PENDING} FROM search_indexes i,
        LATERAL (SELECT * FROM passages p WHERE {_AFTER_CURSOR} ORDER BY seq, number LIMIT %s) p
        WHERE i.project_id = %s ORDER BY seq, number"""
    return rows(conn, PendingPassage, query, [limit, project])


def fresh(conn: Conn, project: str, after: int, limit: int) -> list[PendingPassage]:
    """Gives the passages of the next `limit` ordinary writes after a log id that still lack embeddings.

    An import's entries are of low importance, or make many passages each.
    """
    of_event = "FROM passages p WHERE p.project_id = v.project_id AND p.seq = v.seq"
    query = f"""
        SELECT {_PENDING} FROM search_indexes i,
        LATERAL (SELECT project_id, seq FROM events v WHERE project_id = i.project_id AND seq > %s
                   AND (importance <> 'low' OR starts_with(type, 'activity_'))
                   AND CASE WHEN (SELECT true {of_event} OFFSET {_MOST_FRESH} LIMIT 1) THEN false
                            ELSE (SELECT true {of_event} AND NOT {_EMBEDDED} LIMIT 1) END
                 ORDER BY seq LIMIT %s) v,
        LATERAL (SELECT * {of_event} LIMIT {_MOST_FRESH}) p
        WHERE i.project_id = %s ORDER BY p.seq, p.number"""
    return rows(conn, PendingPassage, query, [after, limit, project])


def in_lane(conn: Conn, lane: Lane, limit: int) -> list[PendingPassage]:
    """Gives the lane's next passages that lack embeddings. The cursor will pass over them."""
    query = f"""
        SELECT {_PENDING} FROM search_indexes i,
        LATERAL (SELECT * FROM passages p
                 WHERE {_AFTER_CURSOR} AND (p.seq, p.number) < (%(before_seq)s, %(before_number)s)
                   AND mod(p.number, %(lanes)s) = %(remainder)s AND NOT {_EMBEDDED}
                 ORDER BY seq DESC, number DESC LIMIT %(limit)s) p
        WHERE i.project_id = %(project)s ORDER BY seq DESC, number DESC"""
    return rows(conn, PendingPassage, query, {**asdict(lane), "limit": limit})


def log_head(conn: Conn, project: str) -> int:
    """Gives the id of the project's last log entry."""
    return first_value(conn, int, "SELECT head FROM projects WHERE project_id = %s", [project]) or 0


def _literal(vector: Sequence[float]) -> str:
    return "[" + ",".join(f"{value:.5f}" for value in vector) + "]"


def _still_holds(conn: Conn, project: str, model: str, passage: PendingPassage) -> bool:
    """Takes the lock, and tells whether the index has the model and the generation that it had for this passage."""
    _lock(conn, project)
    query = "SELECT FROM search_indexes WHERE project_id = %s AND model = %s AND generation = %s"
    return bool(conn.execute(query, [project, model, passage.generation]).rowcount)


def save(conn: Conn, project: str, model: str, passages: list[PendingPassage], made: list[Sequence[float]]) -> None:
    """Stores the embeddings of passages. It skips those that have gone meanwhile."""
    given = {
        "project": project,
        "numbers": [passage.number for passage in passages],
        "digests": [passage.digest for passage in passages],
        "vectors": [_literal(vector) for vector in made],
    }
    with conn.transaction():
        if _still_holds(conn, project, model, passages[0]):
            conn.execute(
                f"""INSERT INTO embeddings SELECT %(project)s, k.number, k.digest, k.vector::halfvec, ({_NEXT_BATCH})
                   FROM unnest(%(numbers)s::int[], %(digests)s::text[], %(vectors)s::text[]) k(number, digest, vector)
                   WHERE (SELECT true FROM passages p WHERE p.project_id = %(project)s AND p.number = k.number)
                   ON CONFLICT (project_id, number)
                   DO UPDATE SET digest = excluded.digest, vector = excluded.vector, batch = excluded.batch""",
                given,
            )


def move_past(conn: Conn, project: str, model: str, batch: list[PendingPassage]) -> None:
    """Moves the cursor past what `pending` gave, unless it would skip passages that were dated meanwhile."""
    last = batch[-1]
    query = f"""
        UPDATE search_indexes i SET embedded_seq = %(seq)s, embedded_number = %(number)s
        WHERE project_id = %(project)s AND (
            SELECT true FROM passages p WHERE {_AFTER_CURSOR} AND (p.seq, p.number) <= (%(seq)s, %(number)s)
              AND p.number <> ALL(%(batch)s::int[]) ORDER BY seq, number LIMIT 1) IS NULL"""
    given = {"project": project, "seq": last.seq, "number": last.number, "batch": [each.number for each in batch]}
    with conn.transaction():
        if _still_holds(conn, project, model, last):
            conn.execute(query, given)


class _Readiness(NamedTuple):
    installed: bool
    model: str | None


def why_unusable(conn: Conn, project: str, model: str) -> str | None:
    """Says why this model's queries cannot be answered, or gives None if they can."""
    query = """SELECT to_regclass('embeddings') IS NOT NULL AS installed,
                      (SELECT model FROM search_indexes WHERE project_id = %s)"""
    [state] = rows(conn, _Readiness, query, [project])
    if not state.installed:
        return "PostgreSQL has no pgvector"
    if state.model != model:
        return "the embeddings are still being made"
    return None


class _Packed(NamedTuple):
    number: int
    vector: bytes


def packed(conn: Conn, project: str, numbers: list[int]) -> dict[int, bytes]:
    """Gives the embeddings of those of these passages that have one, as big-endian floats of two bytes."""
    query = """SELECT number, substr(halfvec_send(vector), 5) FROM embeddings
               WHERE project_id = %s AND number = ANY(%s::int[])"""
    return dict(conn.cursor(binary=True, row_factory=args_row(_Packed)).execute(query, [project, numbers]))


def distances(conn: Conn, project: str, vector: Sequence[float], among: list[int] | None) -> bytes:
    """Gives each passage's number and the negative of its cosine, packed."""
    query = """
        SELECT string_agg(int4send(number) || float8send(vector <#> (SELECT %(vector)s::halfvec)), '')
        FROM embeddings WHERE project_id = %(project)s"""
    if among is not None:
        query += " AND number = ANY(string_to_array(%(among)s, ' ')::int[])"
    # As one text, since psycopg takes longer over a list than PostgreSQL does over its vectors.
    given = {"project": project, "vector": _literal(vector), "among": " ".join(map(str, among or ()))}
    packed = conn.cursor(binary=True, row_factory=scalar_row).execute(query, given).fetchone()
    return bytes(packed or b"")
