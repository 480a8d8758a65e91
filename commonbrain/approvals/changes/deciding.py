"""The operations that move a proposal on: a verdict, a withdrawal, a reminder and an expiry."""

from collections.abc import Mapping
from datetime import datetime

from commonbrain.approvals.changes import approving, ending, proposing
from commonbrain.approvals.changes.ending import ProposalOutcome
from commonbrain.approvals.rules import Verdict, author_of
from commonbrain.approvals.store import proposals
from commonbrain.approvals.store.proposals import Proposal
from commonbrain.core.access.rules.access import Access
from commonbrain.core.db.database import Conn
from commonbrain.core.ledger.changes.change import Op
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.rules.refusal import Refusal

_EXPIRED = "expired with no decision"


def load_for_decider(conn: Conn, project: str, access: Access, proposal_id: str, verdict: Verdict) -> Proposal:
    """Loads a proposal, and refuses unless this person may give this verdict on it."""
    if not access.who.human:
        raise Refusal("FORBIDDEN", "Only a person decides a proposal. No agent can, whatever its role.")
    proposal = proposals.load(conn, project, proposal_id)
    if proposal is None or not proposal.asked.is_for(access):
        if proposal and _has_had_a_part(access, proposal):
            raise Refusal("FORBIDDEN", "This proposal is not yours to decide.")
        raise Refusal("NOT_FOUND", "No such proposal waits for you.")
    if verdict == "approve" and proposal.asked.needs_another(access):
        raise Refusal("FORBIDDEN", f"{proposal.space} needs a second person, so someone else must approve this.")
    return proposal


def _has_had_a_part(access: Access, proposal: Proposal) -> bool:
    author = author_of(access.policy, proposal.author_id)
    return access.who.id == author.answers_to or access.who.id in proposal.approved_by


def check_seen(proposal: Proposal, text_etag: str | None) -> None:
    """Refuses a yes that may be to the text as it was before another approver edited it."""
    assert proposal.frozen
    if text_etag in (None, proposals.text_etag(proposal.frozen)):
        return
    if text_etag:
        raise Refusal("CONFLICT", "Nothing was approved: someone has just edited this. Read it again.")
    if proposal.frozen.get("edited_by"):
        why = "Nothing was approved: an approver has edited this. Read it, then approve it with its text_etag."
        raise Refusal("CONFLICT", why)


class Decide(Op, stored_as="Decide"):
    """A person's verdict on a proposal."""

    proposal_id: str
    verdict: Verdict
    reason: str = ""
    # The approver's own text, in place of the proposed one.
    text: str | None = None
    # The `text_etag` that the approver cited, or "" if they cited none. A verdict from 0.1.0 has None.
    text_etag: str | None = None
    via: str = "api"
    # A verdict given in time counts, however long Temporal was away.
    given_at: datetime

    @property
    def decides(self) -> str:
        return self.proposal_id

    def apply(self, pending: PendingChange) -> ProposalOutcome:
        conn = pending.connection()
        proposal = load_for_decider(conn, pending.project, pending.access, self.proposal_id, self.verdict)
        ending.check_open(proposal)
        pending.about |= set(proposal.about)
        if self.given_at >= proposal.expires_at:
            return ending.end(pending, proposal, "expired", _EXPIRED)
        if self.verdict == "reject":
            summary = f"was rejected by {pending.author.id}"
            return ending.end(pending, proposal, "rejected", summary, self.reason)
        check_seen(proposal, self.text_etag)
        return approving.approve(pending, proposal, text=self.text, reason=self.reason, via=self.via)


class Withdraw(Op, stored_as="Withdraw"):
    """Takes a proposal back. Its author may, and so may the person that its author acts for."""

    proposal_id: str

    def apply(self, pending: PendingChange) -> ProposalOutcome:
        proposal = proposals.load(pending.connection(), pending.project, self.proposal_id)
        if proposal is None or not _is_own(pending, proposal):
            raise Refusal("NOT_FOUND", "No such proposal of yours.")
        ending.check_open(proposal)
        return ending.end(pending, proposal, "withdrawn", "was withdrawn")


def _is_own(pending: PendingChange, proposal: Proposal) -> bool:
    author = author_of(pending.policy, proposal.author_id)
    return pending.author.id in (author.id, author.person)


class RemindOrExpire(Op, stored_as="Chase"):
    """Expires a proposal or reminds its approvers, if the time has come.

    The server makes this change.
    """

    proposal_id: str

    @property
    def decides(self) -> str:
        return self.proposal_id

    def apply(self, pending: PendingChange) -> Mapping[str, object]:
        proposal = proposals.load(pending.connection(), pending.project, self.proposal_id)
        if proposal is None or proposal.status != "pending":
            return {}
        if proposal.expires_at <= pending.now:
            return ending.end(pending, proposal, "expired", _EXPIRED)
        if proposal.remind_at and proposal.remind_at <= pending.now:
            remind_at = proposing.next_reminder(pending)
            pending.then(lambda conn: proposals.set_reminder(conn, self.proposal_id, remind_at))
            proposing.ask_approvers(pending, "proposal_reminder", proposal)
        return {}
