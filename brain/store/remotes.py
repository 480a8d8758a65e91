"""How far each backup remote has got."""

from brain.rules.jobs import Job
from brain.rules.refusal import Result
from brain.rules.text import stamp
from brain.store import leaps
from brain.store.database import Conn, Row

_ROWS = """SELECT r.*, p.head, extract(epoch FROM now() - synced_at)::float AS age
           FROM remotes r JOIN projects p USING (project_id) WHERE project_id = coalesce(%s, project_id) ORDER BY 1"""


def job(project: str, remote_id: str) -> Job:
    return Job("Remote", project, remote_id)


def load(conn: Conn, project: str) -> Row | None:
    return conn.execute(_ROWS, [project]).fetchone()


def behind(conn: Conn) -> list[Job]:
    """One that is failing is left to its own timer, so that writes do not hurry its retries."""
    query = "SELECT project_id, id FROM remotes JOIN projects USING (project_id) WHERE seq <> head AND failures = 0"
    return [job(*row) for row in conn.execute(query)]


def states(conn: Conn, project: str | None) -> list[Result]:
    """For admins. With no project, every project's."""
    return [
        {
            "project_id": row.project_id,
            "url": row.url,
            "branch": row.branch,
            "state": "failing" if row.failures else "current" if row.seq == row.head and row.hash else "behind",
            "error": row.error,
            "failures": row.failures,
            "commit": row.commit or None,
            "log_id": row.seq,
            "entries_behind": max(numbering.count(row.head) - numbering.count(row.seq), 0),
            "synced_at": row.synced_at and stamp(row.synced_at),
            "refused_files": row.refused,
        }
        for row in conn.execute(_ROWS, [project])
        for numbering in [leaps.load(conn, row.project_id)]
    ]
