"""Applying recorded changes, in the order in which they were recorded. Running it twice is harmless."""

import logging
from collections.abc import Awaitable, Callable

from brain.changes import proposals, recording
from brain.changes.model import Change, Op
from brain.changes.projects import CreateProject
from brain.changes.work import Work
from brain.rules import starters
from brain.rules.ids import new_id
from brain.rules.jobs import Job
from brain.rules.policy import OWNER, SYSTEM, Principal
from brain.rules.refusal import Refusal, Result
from brain.settings import Settings
from brain.store.database import Conn, Row, is_outage, log_fault
from brain.store.ledger import Ledger, Settled

log = logging.getLogger(__name__)

Tell = Callable[[list[Settled]], object]
Commit = Callable[[Tell | None], Awaitable[list[Job]]]

_BATCH = 100
_SERVER = Principal(SYSTEM, human=False, roles=(SYSTEM,))
_FAULT = Refusal("ERROR", "The server could not apply this change, and nothing of it was stored. Its log says why.")

# A reissue does not stop what the old key had already sent, and a revocation does not stop itself.
_RECORDED = """
    SELECT c.id, c.author_id, c.key_id, c.payload,
           c.key_id IS NOT NULL AND NOT EXISTS (
               SELECT FROM credentials k
               WHERE k.id = c.key_id AND (k.revoked_at IS NULL OR k.reissued OR k.revoked_by = c.id)
           ) AS revoked
    FROM changes c
    WHERE c.project_id = %(project)s AND c.status = 'recorded' AND c.decides IS NOT DISTINCT FROM %(decides)s
    ORDER BY c.ordinal LIMIT %(limit)s"""


def _author(ledger: Ledger, row: Row, change: Change) -> Principal:
    if not ledger.exists:
        if isinstance(change.ops[0], CreateProject) and row.key_id is None:
            return starters.policy().principals[OWNER]
        raise Refusal("NOT_FOUND", "The project was deleted.")
    if row.author_id == SYSTEM:
        return _SERVER
    author = ledger.policy.principals.get(row.author_id)
    if author is None or author.removed or row.revoked:
        raise Refusal("FORBIDDEN", "The key was revoked before this change applied.")
    return author


def _settle(ledger: Ledger, settings: Settings, row: Row, workflow_id: str) -> list[Job]:
    work = None
    try:
        change = Change.load(row.payload)
        work = Work(ledger, settings, _author(ledger, row, change), row.id, row.key_id)
        status, outcome = "applied", {"status": "ok", **change.run(work)}
        if work.steps:
            work, outcome = proposals.propose(work, change, outcome)
            status = "pending" if "proposal_id" in outcome else status
    except Refusal as refusal:
        ledger.settle(row.id, "refused", refusal.result, work.about if work else set(), None, workflow_id)
        return []
    if log_id := work.commit():
        outcome["log_id"] = log_id
    elif "log_id" not in outcome:
        outcome.setdefault("changed", False)
    if affects := work.entry.facts.get("affects"):
        outcome["affects"] = affects
    ledger.settle(row.id, status, outcome, work.about, log_id, workflow_id)
    return work.jobs


def commit(
    conn: Conn, settings: Settings, project: str, workflow_id: str, decides: str | None = None, tell: Tell | None = None
) -> list[Job]:
    """Settles the project's recorded changes; with `decides`, the decisions on that proposal instead.

    `tell` is given the outcomes once they are durable, so pass it only outside a transaction.
    """
    jobs: list[Job] = []
    limit = _BATCH
    while True:
        rows: list[Row] = []
        try:
            with conn.transaction():
                ledger = Ledger(conn, project)
                wanted = {"project": project, "decides": decides, "limit": limit}
                rows = conn.execute(_RECORDED, wanted).fetchall()
                started = [job for row in rows for job in _settle(ledger, settings, row, workflow_id)]
                ledger.flush()
                if not ledger.exists:
                    # The answers must outlive the project, though nothing may remain that names it.
                    conn.execute(
                        "UPDATE changes SET project_id = '', retry_key = id, fingerprint = NULL WHERE id = ANY(%s)",
                        [[row.id for row in rows]],
                    )
        except Exception as error:
            if is_outage(error) or not rows:
                raise
            if len(rows) == 1:
                _give_up(conn, project, rows[0].id, workflow_id, error)
            # One at a time from here, so that a change that cannot be stored takes no neighbour with it.
            limit = 1
            continue
        if tell:
            tell(ledger.outcomes)
        jobs += started
        if len(rows) < limit:
            return list(dict.fromkeys(jobs))


def _give_up(conn: Conn, project: str, change_id: str, workflow_id: str, error: Exception) -> None:
    log_fault(log, f"Change {change_id} could not be applied", error)
    with conn.transaction():
        ledger = Ledger(conn, project)
        if not recording.settled(conn, [change_id]):
            ledger.settle(change_id, "refused", _FAULT.result, set(), None, workflow_id)
            ledger.flush()


def as_server(conn: Conn, settings: Settings, project: str, op: Op, workflow_id: str) -> list[Job]:
    """A change that the server makes itself. The operation must do nothing when there is nothing left to do."""
    change_id = new_id("ch")
    recording.record(conn, recording.Request(change_id, project, SYSTEM, None, Change([op]), change_id, change_id))
    return commit(conn, settings, project, workflow_id, op.decides)


def as_agent(
    conn: Conn, settings: Settings, project: str, agent: str, op: Op, workflow_id: str
) -> tuple[Result, list[Job]]:
    """A change by one of the server's own agents. Call it in the transaction that notes the step as done."""
    change_id = new_id("ch")
    recording.record(conn, recording.Request(change_id, project, agent, None, Change([op]), change_id, change_id))
    jobs = commit(conn, settings, project, workflow_id, op.decides)
    return recording.settled(conn, [change_id])[0].outcome, jobs
