"""Runs. PostgreSQL says how far each has come and whether it is still wanted; its workflow only takes the steps."""

from datetime import timedelta
from typing import Any

from psycopg.types.json import Jsonb

from brain.rules.jobs import Job
from brain.rules.models import Usage
from brain.rules.refusal import Refusal
from brain.rules.starters import FILES
from brain.store.database import Conn, Row

ANALYSES = ("analysis", "check")
_TEXT_KEPT = timedelta(days=7)


def job(project: str, run_id: str, kind: str) -> Job:
    return Job("Analysis" if kind in ANALYSES else "Assistance", project, run_id, kind)


def create(
    conn: Conn,
    made: Job,
    subject: str,
    asked_by: str,
    request: dict[str, Any],
    *,
    about: list[str] | None = None,
    fingerprint: str | None = None,
) -> bool:
    """False if a retry of the same request finds its run already there."""
    mentioned = [f"note:{name}" for name in FILES] if made.kind in ANALYSES else about or []
    inserted = conn.execute(
        """INSERT INTO runs (id, project_id, kind, subject, asked_by, fingerprint, request, result, about, forget_at)
           VALUES (%s, %s, %s, %s, %s, %s, %s, '{}', %s, now() + %s) ON CONFLICT DO NOTHING""",
        [made.id, made.project, made.kind, subject, asked_by, fingerprint, Jsonb(request), mentioned, _TEXT_KEPT],
    ).rowcount
    other = "SELECT FROM runs WHERE id = %s AND fingerprint <> %s"
    if not inserted and conn.execute(other, [made.id, fingerprint]).rowcount:
        raise Refusal("INVALID", "This idempotency key was used for a different request. Use a new key for each.")
    return bool(inserted)


def load(conn: Conn, project: str, run_id: str) -> Row | None:
    return conn.execute("SELECT * FROM runs WHERE project_id = %s AND id = %s", [project, run_id]).fetchone()


def running(conn: Conn, of: Job) -> Row | None:
    """The run, if it is still wanted. In a transaction, it stays so until the commit."""
    query = "SELECT * FROM runs WHERE project_id = %s AND id = %s AND status = 'running' FOR UPDATE"
    return conn.execute(query, [of.project, of.id]).fetchone()


def is_wanted(conn: Conn, of: Job) -> bool:
    query = "SELECT FROM runs WHERE project_id = %s AND id = %s AND status = 'running'"
    return bool(conn.execute(query, [of.project, of.id]).rowcount)


def advance(conn: Conn, run_id: str, stage: str, **result: Any) -> None:
    query = "UPDATE runs SET stage = %s, result = result || %s WHERE id = %s AND status = 'running'"
    conn.execute(query, [stage, Jsonb(result), run_id])


def count(conn: Conn, run_id: str, usage: Usage) -> None:
    conn.execute(
        """UPDATE runs SET calls = calls + 1, input_tokens = input_tokens + %s, output_tokens = output_tokens + %s
           WHERE id = %s""",
        [usage.input_tokens, usage.output_tokens, run_id],
    )


def end(conn: Conn, run_id: str, status: str, error: str | None = None) -> None:
    conn.execute(
        """UPDATE runs SET status = %s, error = %s, request = NULL, finished_at = clock_timestamp()
           WHERE id = %s AND status = 'running'""",
        [status, error, run_id],
    )


def supersede(conn: Conn, project: str, repository: str, by: str, *, spare_fetches: bool = False) -> None:
    """Ends the repository's other analyses. What they have read and paid for is kept for this one."""
    conn.execute(
        """UPDATE runs SET status = 'superseded', superseded_by = %(by)s, request = NULL, finished_at = now()
           WHERE project_id = %(project)s AND subject = %(name)s AND kind = 'analysis' AND status = 'running'
             AND id <> %(by)s AND (request ? 'commit' OR NOT %(spare)s)""",
        {"project": project, "name": repository, "by": by, "spare": spare_fetches},
    )


_FORGET = """UPDATE runs SET request = NULL, result = NULL, fingerprint = NULL, about = '{}', forget_at = NULL,
                 status = CASE status WHEN 'running' THEN 'cancelled' ELSE status END,
                 finished_at = coalesce(finished_at, now()) """


def forget_old(conn: Conn) -> None:
    conn.execute(_FORGET + "WHERE forget_at < now()")


def erase(conn: Conn, project: str, erased: str, about: list[str]) -> None:
    """Everything that was drawn from a note, or that would be written to it."""
    conn.execute(_FORGET + ", error = NULL WHERE project_id = %s AND about && %s::text[]", [project, about])
    if erased in FILES:
        conn.execute("DELETE FROM repository_files WHERE project_id = %s", [project])
        conn.execute("UPDATE repositories SET manifest = NULL, offers = NULL WHERE project_id = %s", [project])


def unfinished(conn: Conn, project: str | None) -> list[Job]:
    query = "SELECT project_id, id, kind FROM runs WHERE status = 'running' AND project_id = coalesce(%s, project_id)"
    return [job(*row) for row in conn.execute(query, [project])]
