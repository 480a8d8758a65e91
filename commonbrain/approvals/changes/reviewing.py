"""What a proposal's workflow does each time that it wakes, and the codes that can wake it."""

import logging
from datetime import timedelta

from typing_extensions import TypedDict

from commonbrain.approvals.changes import ending
from commonbrain.approvals.changes.deciding import Decide, RemindOrExpire, check_seen
from commonbrain.approvals.rules import Verdict
from commonbrain.approvals.store import codes, proposals
from commonbrain.approvals.store.proposals import Proposal
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.db.database import Conn
from commonbrain.core.ledger.changes import commit, recording
from commonbrain.core.ledger.changes.change import Change
from commonbrain.core.rules import ids
from commonbrain.core.rules.jobs import Progress, Review
from commonbrain.core.rules.text import check_no_secret, stamp
from commonbrain.settings import Settings

log = logging.getLogger(__name__)


class IssuedCode(TypedDict):
    """A one-time code, and the verdict that it gives."""

    code: str
    verdict: Verdict
    expires_at: str


def issue_code(
    conn: Conn, settings: Settings, caller: Caller, proposal: Proposal, verdict: Verdict, reason: str, text_etag: str
) -> IssuedCode:
    """Stores a verdict that counts once its code is sent as a signal.

    Temporal never sees the reason.
    """
    ending.check_open(proposal)
    if verdict == "approve":
        check_seen(proposal, text_etag)
    check_no_secret(reason)
    code = ids.random_word(20)
    life = timedelta(seconds=settings.approval_code_seconds)
    expires_at = codes.insert(conn, code, caller, proposal.id, verdict, reason, text_etag, life)
    return {"code": code, "verdict": verdict, "expires_at": stamp(expires_at)}


def _redeem_code(conn: Conn, asked: Review) -> bool:
    """Spends the signal's code and records its decision, both or neither.

    Tells whether it was valid.
    """
    project, proposal_id = asked.job.project, asked.job.id
    with conn.transaction():
        code = codes.spend(conn, project, proposal_id, asked.code, asked.verdict)
        if code is None:
            return False
        decision = Decide(
            proposal_id=proposal_id,
            verdict=code.verdict,
            reason=code.reason,
            text_etag=code.text_etag,
            via="temporal",
            given_at=code.spent_at,
        )
        request = recording.Request(
            ids.new_id("ch"),
            project,
            code.person_id,
            code.key_id,
            Change([decision]),
            fingerprint=code.digest,
            retry_key=code.digest,
        )
        recording.record(conn, request)
        return True


def review(conn: Conn, settings: Settings, asked: Review, workflow_id: str) -> Progress:
    """Applies the recorded decisions on a proposal, then any reminder or expiry that is due.

    Anyone can send a signal, so one only wakes the workflow unless it carries a valid code.
    """
    project, proposal_id = asked.job.project, asked.job.id
    if asked.signalled:
        is_genuine = _redeem_code(conn, asked) or proposals.is_recorded_decision(conn, asked.decision, proposal_id)
        if not is_genuine:
            log.warning("Ignored a decide signal with no valid code, sent to %s", workflow_id)
    jobs = commit.commit(conn, settings, project, workflow_id, decides=proposal_id)
    clock = proposals.clock(conn, project, proposal_id)
    if clock and clock.status == "pending" and clock.wait <= timedelta(0):
        jobs += commit.as_server(conn, settings, project, RemindOrExpire(proposal_id=proposal_id), workflow_id)
        clock = proposals.clock(conn, project, proposal_id)

    other_jobs = [job for job in jobs if job.workflow_id != asked.job.workflow_id]
    if clock is None:
        return Progress("gone", jobs=other_jobs)
    if clock.status != "pending":
        return Progress(clock.status, jobs=other_jobs)
    return Progress("pending", max(clock.wait.total_seconds(), 1), other_jobs)
