"""Lists the work that PostgreSQL says is still to do, so that what Temporal lost is restarted."""

from typing import LiteralString, NamedTuple

from commonbrain.core.db.database import Conn, column, rows
from commonbrain.core.rules.jobs import Job, approval
from commonbrain.runs import store as run_store


class _Subject(NamedTuple):
    """The row that a job works on."""

    project_id: str
    id: str


class _Proposal(NamedTuple):
    project_id: str
    id: str
    kind: str
    space: str


_IN_PROJECT: LiteralString = "project_id = coalesce(%s, project_id)"

# For each workflow, the table and the condition of the rows that need one running.
_SUBJECTS: dict[str, tuple[LiteralString, LiteralString]] = {
    "Due": ("notes", "due IS NOT NULL AND NOT due_told AND NOT trashed"),
    "Remote": ("remotes", "failures > 0 OR hash = ''"),
    "Source": ("mirrors", "state NOT IN ('current', 'failing')"),
    "Delivery": ("deliveries", "true"),
    "Mailing": ("(SELECT DISTINCT project_id, job_id AS id FROM mails WHERE NOT done) queued", "true"),
    "Document": ("uploads", "NOT finished"),
}


def projects(conn: Conn, older_than: float) -> list[str]:
    """Lists the projects with a recorded change that has waited this many seconds."""
    query = """SELECT DISTINCT project_id FROM changes
               WHERE status = 'recorded' AND decides IS NULL
                 AND created_at < now() - make_interval(secs => %s)"""
    return column(conn, str, query, [older_than])


def late(conn: Conn) -> list[Job]:
    """Lists the jobs whose workflow may be asleep, because the signal to wake it was lost."""
    decided = """
        SELECT c.project_id, c.decides AS id, coalesce(p.kind, '') AS kind,
               coalesce(p.space, '') AS space
        FROM changes c LEFT JOIN proposals p ON p.id = c.decides
        WHERE c.status = 'recorded' AND c.decides IS NOT NULL"""
    overdue = "SELECT project_id, id FROM notes WHERE due < now() AND NOT due_told AND NOT trashed"
    approvals = {approval(*proposal) for proposal in rows(conn, _Proposal, decided)}
    tasks = [Job("Due", task.project_id, task.id) for task in rows(conn, _Subject, overdue)]
    asked = "SELECT project_id, id FROM mirrors WHERE state = 'queued' AND next_at < now() - interval '5 seconds'"
    sources = [Job("Source", source.project_id, source.id) for source in rows(conn, _Subject, asked)]
    return [*approvals, *sources, *tasks]


def waiting(conn: Conn, project: str | None = None) -> list[Job]:
    """Lists every job that should have a running workflow, in one project or in all."""
    pending = f"""SELECT project_id, id, kind, space FROM proposals
                  WHERE status = 'pending' AND {_IN_PROJECT}"""
    jobs = [approval(*proposal) for proposal in rows(conn, _Proposal, pending, [project])]
    for workflow, (table, condition) in _SUBJECTS.items():
        query = f"SELECT project_id, id FROM {table} WHERE {condition} AND {_IN_PROJECT}"
        for subject in rows(conn, _Subject, query, [project]):
            jobs.append(Job(workflow, subject.project_id, subject.id))
    return jobs + run_store.unfinished(conn, project)
