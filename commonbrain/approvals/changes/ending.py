"""Closes proposals, and tells their authors."""

from dataclasses import replace
from functools import partial
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from commonbrain.approvals.changes import webhooks
from commonbrain.approvals.rules import ProposalStatus, Unapplied, author_of
from commonbrain.approvals.store import codes, proposals
from commonbrain.approvals.store.proposals import Proposal
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.ledger.rules.events import EventType
from commonbrain.core.rules.refusal import Refusal

_EVENT_TYPES: dict[Unapplied, EventType] = {
    "rejected": "proposal_rejected",
    "superseded": "proposal_superseded",
    "withdrawn": "proposal_withdrawn",
    "expired": "proposal_expired",
}


class ProposalOutcome(TypedDict):
    """Where a proposal stands after this change."""

    proposal_id: str
    proposal_status: ProposalStatus
    # Who must approve it next, if it still waits.
    approvers: NotRequired[list[str]]
    log_id: NotRequired[int]


def check_open(proposal: Proposal) -> None:
    """Refuses a proposal that has ended."""
    if proposal.status != "pending":
        raise Refusal("CONFLICT", f"This proposal is already {proposal.status}.", proposal_status=proposal.status)


def close(
    pending: PendingChange,
    proposal: Proposal,
    status: Literal["approved", Unapplied],
    reason: str = "",
    log_id: int | None = None,
) -> ProposalOutcome:
    """Stores a proposal's last status, and tells webhooks. The caller logs the event."""
    closed = replace(proposal, status=status, decided_at=pending.now, reviewer_note=reason or None, log_id=log_id)
    if status in ("approved", "rejected", "withdrawn"):
        closed = replace(closed, decided_by=pending.author.id)
    pending.then(lambda conn: proposals.save_ending(conn, closed))
    pending.then(lambda conn: codes.delete_all(conn, proposal.id))
    webhooks.announce(pending, f"proposal_{status}", proposal)
    return {"proposal_id": proposal.id, "proposal_status": status}


def end(
    pending: PendingChange, proposal: Proposal, status: Unapplied, summary: str, reason: str = ""
) -> ProposalOutcome:
    """Closes a proposal without applying it, and tells its author and its deciders.

    `summary` follows its id in the log.
    """
    pending.log(_EVENT_TYPES[status], f"{proposal.id} {summary}", proposal_id=proposal.id)
    pending.event.importance = "low"
    author = author_of(pending.policy, proposal.author_id)
    pending.tell(author.answers_to, urgently=status != "withdrawn")
    deciders = [access.who.id for access in proposal.asked.deciders(pending.policy)]
    pending.tell(*deciders, *proposal.approved_by, urgently=False)
    pending.about |= set(proposal.about)
    if reason:
        # The reason may quote the proposal, so it is kept for its author and erased with it.
        pending.event.erasable_text["reason"] = reason
        pending.event.metadata["reason_for"] = proposal.author_id
        pending.event.metadata["sensitivity"] = proposal.sensitivity
        note_ids = [name.removeprefix("note:") for name in proposal.about if name.startswith("note:")]
        pending.event.touched |= {proposal.id, *note_ids}
    return close(pending, proposal, status, reason)


def end_all(pending: PendingChange, waiting: list[Proposal], status: Unapplied, why: str) -> None:
    """Ends these proposals straight after the change, each with an event of its own."""

    def end_one(proposal: Proposal) -> PendingChange:
        follower = pending.another()
        end(follower, proposal, status, f"was {status}: {why}")
        return follower

    for proposal in waiting:
        pending.follow_with(partial(end_one, proposal))


def end_offers(pending: PendingChange, space: str, subject: str) -> None:
    """Supersedes the waiting offers of a space, since accepting one would undo this change of access."""
    offers = proposals.waiting_offers(pending.connection(), pending.project, space, subject)
    end_all(pending, offers, "superseded", "the access that it offered has been set since")
