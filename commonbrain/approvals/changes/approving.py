"""Takes one person's approval: checks that the proposal still holds, then advances or applies it."""

from dataclasses import replace

from commonbrain.approvals.changes import edits, ending, owned_places, proposing, second_person
from commonbrain.approvals.changes.ending import ProposalOutcome
from commonbrain.approvals.rules import SECOND_PERSON_STEP, author_of
from commonbrain.approvals.store import codes, proposals
from commonbrain.approvals.store.proposals import Frozen, Proposal
from commonbrain.core.access.rules.access import Access
from commonbrain.core.ledger.changes.change import Change
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.rules import ids
from commonbrain.core.rules.refusal import Refusal


def approve(pending: PendingChange, proposal: Proposal, *, text: str | None, reason: str, via: str) -> ProposalOutcome:
    """Counts the approval of `pending`'s author. `text`, if given, replaces the proposed text."""
    frozen = proposal.frozen
    assert frozen
    change = Change.load(frozen["change"])
    tried = _try_if_unchanged(pending, proposal, frozen, change)
    if tried is None:
        summary = "was superseded: its target or its author's access changed"
        return ending.end(pending, proposal, "superseded", summary)

    if text is not None and text != edits.text_of(change):
        tried, frozen = _try_edited(pending, proposal, frozen, change, text)
        # Every earlier approval was of another text, so the proposal starts again.
        proposal = replace(_aimed_as(proposal, tried), frozen=frozen, steps=proposal.steps[:1], approved_by=[])
    proposal = _with_approval(pending, proposal, is_edited=bool(frozen.get("edited_by")))
    pending.then(lambda conn: proposals.save_approvals(conn, proposal))

    if len(proposal.approved_by) < len(proposal.steps):
        pending.then(lambda conn: codes.delete_all(conn, proposal.id))
        approvers = proposing.ask_approvers(pending, "proposal_advanced", proposal)
        return {"proposal_id": proposal.id, "proposal_status": "pending", "approvers": approvers}
    landed = replace(proposal, trails=owned_places.with_new_places(proposal.trails, tried))
    if landed.trails != proposal.trails:
        pending.then(lambda conn: proposals.save_approvals(conn, landed))
    log_id = _apply(pending, proposal, frozen, tried, via)
    outcome = ending.close(pending, proposal, "approved", reason, log_id)
    outcome["log_id"] = log_id
    return outcome


def _aimed_as(proposal: Proposal, tried: PendingChange) -> Proposal:
    """Gives the proposal with the places that this try of its change reaches."""
    return replace(proposal, chains=proposing.written_chains(tried), trails=owned_places.trails(tried))


def as_it_stands(pending: PendingChange, proposal: Proposal) -> PendingChange | None:
    """Tries a waiting proposal on the project as it is now. Gives None if approving would supersede it."""
    assert proposal.frozen
    return _try_if_unchanged(pending, proposal, proposal.frozen, Change.load(proposal.frozen["change"]))


def _try(pending: PendingChange, proposal: Proposal, change: Change) -> PendingChange:
    """Runs the change again as its author, so that it is checked against the project as it is now."""
    policy = pending.policy
    author = author_of(policy, proposal.author_id)
    if not Access(policy, author).active or proposals.was_key_revoked(pending.connection(), proposal.key_id):
        raise Refusal("FORBIDDEN", "The author's key was revoked.")
    tried = pending.on_behalf_of(author, ids.change_id(proposal.id), proposal.key_id)
    change.run(tried)
    owned_places.check_moves(tried)
    second_person.check(tried)
    still_may_approve = all(
        replace(proposal.asked, step=step).is_for(Access(policy, policy.principals[person]))
        for step, person in zip(proposal.steps, proposal.approved_by, strict=False)
    )
    if not still_may_approve or len(tried.approval.steps) > len(proposal.steps):
        raise Refusal("FORBIDDEN", "An earlier yes no longer holds.")
    return tried


def _try_if_unchanged(
    pending: PendingChange, proposal: Proposal, frozen: Frozen, change: Change
) -> PendingChange | None:
    """Tries the change. Gives None if it is refused now, or is no longer what the approver saw."""
    try:
        tried = _try(pending, proposal, change)
    except Refusal:
        return None
    if proposing.bases(tried, change) != frozen["bases"]:
        return None
    # A heading is found by its name, which may have passed to another.
    if any(chain not in proposal.chains for chain in proposing.written_chains(tried)):
        return None
    # An owner's yes does not reach a place, or a folder, that has come into it since.
    if proposal.asked.is_for(pending.access) and not _aimed_as(proposal, tried).asked.is_for(pending.access):
        return None
    return tried


def _try_edited(
    pending: PendingChange, proposal: Proposal, frozen: Frozen, change: Change, text: str
) -> tuple[PendingChange, Frozen]:
    """Tries the change with the approver's text, and gives the proposal's record with that text."""
    if len(change.ops) > 1:
        raise Refusal("INVALID", "This proposal has several parts. Approve it as it is, or reject it.")
    editor = pending.author.id
    try:
        change = replace(change, ops=[change.ops[0].edited(text)])
        tried = _try(pending, proposal, change)
    except Refusal as refusal:
        raise Refusal("INVALID", f"The edited text cannot be applied. {refusal}") from None
    if not _aimed_as(proposal, tried).asked.is_for(pending.access):
        raise Refusal("INVALID", "The edited text reaches beyond what was proposed.")
    # An edit of a rename changes the target's own name.
    where = proposing.target_of(tried)
    change = replace(change, summary=edits.summary(where, editor))
    tried.event.erasable_text["summary"] = change.summary
    editors = list(dict.fromkeys([*frozen.get("edited_by", ()), editor]))
    return tried, {**frozen, **proposing.frozen_text(tried, change), "where": where, "edited_by": editors}


def _with_approval(pending: PendingChange, proposal: Proposal, *, is_edited: bool) -> Proposal:
    """Adds this person's approval, and a step for a second person if one is needed."""
    steps, approver = proposal.steps, pending.author.id
    approved_by = [*proposal.approved_by, approver]
    # One approval also answers the steps straight after it that are the same person's.
    for step in steps[len(approved_by) :]:
        if not replace(proposal.asked, step=step).is_for(pending.access):
            break
        approved_by.append(approver)
    proposal = replace(proposal, approved_by=approved_by)
    if len(approved_by) == len(steps) and _lacks_second_person(pending, proposal, is_edited=is_edited):
        return replace(proposal, steps=[*steps, SECOND_PERSON_STEP + proposal.space])
    return proposal


def _lacks_second_person(pending: PendingChange, proposal: Proposal, *, is_edited: bool) -> bool:
    """Tells whether the space needs two people, and fewer stand behind this very text."""
    if not pending.policy.spaces[proposal.space].second_person:
        return False
    people = set(proposal.approved_by)
    proposer = author_of(pending.policy, proposal.author_id)
    author = author_of(pending.policy, proposer.answers_to)
    # With several steps the author is only asking, unless they decide for the space themselves.
    author_decides = Access(pending.policy, proposer).stewards(proposal.space)
    if author.human and (len(proposal.steps) == 1 or author_decides) and not is_edited:
        people.add(author.id)
    return len(people) < 2


def _apply(pending: PendingChange, proposal: Proposal, frozen: Frozen, tried: PendingChange, via: str) -> int:
    """Stores the approved change straight after the decision, and gives the log id that it will have."""
    tried.log("approved_update", frozen["summary"])
    if tried.revisions and tried.event.type != "undo":
        tried.event.type = "approved_update"
    tried.event.metadata["proposal_id"] = proposal.id
    tried.event.metadata["approved_by"] = list(dict.fromkeys(proposal.approved_by))
    tried.event.metadata["via"] = via
    editors = frozen.get("edited_by")
    if editors:
        edits.credit(tried, editors)
    tried.tell(tried.author.answers_to)
    pending.follow_with(lambda: tried)

    # A note that the change creates has a new id each time that it is tried. Erasure needs this
    # one.
    about = [name for name in tried.about if name.startswith(("note:", "path:"))]
    pending.about |= set(about)
    pending.then(lambda conn: proposals.add_about(conn, [proposal.id], about))
    # The decision has no event of its own, so the approved change takes the next log id.
    return pending.head + 1
