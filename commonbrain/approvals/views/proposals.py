"""Lists and shows proposals, for their authors and for those who decide them."""

from collections.abc import Mapping
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from commonbrain.approvals.rules import ProposalStatus, author_of
from commonbrain.approvals.store import proposals
from commonbrain.approvals.store.proposals import Frozen, Proposal, ProposalHeader
from commonbrain.approvals.views.contents import ProposalContents, contents
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.ledger.rules.approval_needs import ProposalKind
from commonbrain.core.ledger.store.ledger import Settled
from commonbrain.core.ledger.views import entries, outcomes
from commonbrain.core.notes.rules.note import is_in_a_note, note_of, space_of
from commonbrain.core.notes.store.notes import Place
from commonbrain.core.rules import ids, jobs
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import stamp

Part = Literal["decider", "author", "messenger"]
"""A reader's part in a proposal.

A messenger, such as a decider's agent, sees it but not its text.
"""


class ListedProposal(TypedDict):
    """A proposal in a list. Its target and summary are given only to those who may see its text."""

    proposal_id: str
    status: ProposalStatus
    kind: ProposalKind
    agent_id: str
    department: str
    person: str | None
    created_at: str
    expires_at: str
    decided_at: str | None
    decided_by: str | None
    can_decide: bool
    edited_by: NotRequired[list[str]]
    space: NotRequired[str]
    target_uri: NotRequired[str]
    compact_summary: NotRequired[str]
    erased: NotRequired[bool]


class ProposalPage(TypedDict):
    """One page of proposals."""

    proposals: list[ListedProposal]
    has_more: bool


class ProposalCount(TypedDict):
    """How many proposals the reader may approve now."""

    yours_to_decide: int


class ProposalDetail(ListedProposal, ProposalContents):
    """One proposal, with its text if the reader may see that."""

    project_id: str
    key_id: str | None
    change_id: str
    workflow_id: str
    approvers: list[str]
    approved_by: list[str]
    log_id: int | None


def listing(reader: Reader, status: str, limit: int, after: str | None, *, yours: bool = False) -> ProposalPage:
    """Lists the proposals that the reader has a part in, or with `yours` those that they may approve."""
    parts: dict[str, Part] = {}
    for header in proposals.headers(reader.conn, reader.project, status, after):
        if yours and not header.asked.may_approve(reader.access):
            continue
        part = _part(reader, header)
        if part:
            parts[header.id] = part
        if len(parts) > limit:
            break
    page = list(parts)[:limit]
    found = proposals.by_ids(reader.conn, reader.project, page)
    listed = []
    for proposal_id in page:
        proposal = found[proposal_id]
        listed.append(_listed(reader, proposal, _readable_text(reader, proposal, parts[proposal_id])))
    return {"proposals": listed, "has_more": len(parts) > limit}


def count_to_decide(reader: Reader) -> ProposalCount:
    groups = proposals.waiting_in_groups(reader.conn, reader.project)
    total = sum(group.total for group in groups if group.asked.may_approve(reader.access))
    return {"yours_to_decide": total}


def show(reader: Reader, given_id: str) -> ProposalDetail | Mapping[str, object]:
    """Gives a proposal, or else the outcome of the reader's own change.

    Either kind of id will do.
    """
    proposal = proposals.load(reader.conn, reader.project, ids.proposal_id(given_id))
    if proposal:
        part = _part(reader, proposal)
        if part:
            return _detail(reader, proposal, part)
    return _own_outcome(reader, ids.change_id(given_id))


def _part(reader: Reader, proposal: ProposalHeader) -> Part | None:
    """Gives the reader's part in a proposal: decider, author or messenger. Gives None if they have none."""
    asked, me = proposal.asked, reader.who
    # Whoever approved the first step of an offer of a space keeps their view of it.
    approved_offer = proposal.kind == "share_space" and me.id in proposal.approved_by[:1]
    if asked.is_for(reader.access) or approved_offer:
        return "decider"
    author = author_of(reader.policy, proposal.author_id)
    if me.id in (author.id, author.person):
        return "author"
    acts_for_a_decider = reader.access.person and asked.is_for(reader.access.person)
    if me.person == author.answers_to or acts_for_a_decider:
        return "messenger"
    return None


def _readable_text(reader: Reader, proposal: Proposal, part: Part) -> Frozen | None:
    """Gives the proposal's record if the reader may see its text."""
    frozen = proposal.frozen
    if frozen is None or part == "messenger" or proposal.sensitivity not in reader.access.labels:
        return None
    if part == "decider":
        return frozen
    # An author keeps no copy of text that has since been hidden from them, or labelled out of
    # reach.
    quoted = set(frozen["rests_on"])
    if frozen["source"]:
        quoted.add(frozen["source"])
    for chain in proposal.chains:
        # An approver's edit is for those who read where it goes, which the giver of a note may not.
        if is_in_a_note(tuple(chain)) or frozen.get("edited_by"):
            quoted.add(chain[0])
    if len(reader.places(quoted)) < len(quoted):
        return None
    return frozen


def _listed(reader: Reader, proposal: Proposal, readable: Frozen | None) -> ListedProposal:
    """Gives a proposal's row in a list. Its space, target and summary are shown only with `readable`."""
    author = author_of(reader.policy, proposal.author_id)
    listed: ListedProposal = {
        "proposal_id": proposal.id,
        "status": proposal.status,
        "kind": proposal.kind,
        "agent_id": proposal.author_id,
        "department": author.role,
        "person": author.person,
        "created_at": stamp(proposal.created_at),
        "expires_at": stamp(proposal.expires_at),
        "decided_at": stamp(proposal.decided_at) if proposal.decided_at else None,
        "decided_by": proposal.decided_by,
        "can_decide": proposal.status == "pending" and proposal.asked.may_approve(reader.access),
    }
    if proposal.frozen is None:
        listed["erased"] = True
    elif proposal.frozen.get("edited_by"):
        listed["edited_by"] = proposal.frozen["edited_by"]
    if readable:
        where = readable["where"]
        target = where.get("file") or where.get("path") or proposal.space
        if where.get("slug"):
            target += f"#{where['slug']}"
        listed["space"] = proposal.space
        listed["target_uri"] = f"brain://{reader.project}/{target}"
        listed["compact_summary"] = readable["summary"]
    return listed


def _detail(reader: Reader, proposal: Proposal, part: Part) -> ProposalDetail:
    """Describes a proposal in full, with as much of its text as the reader may see."""
    readable = _readable_text(reader, proposal, part)
    text: ProposalContents = {}
    if readable:
        text = contents(reader, proposal, readable, is_decider=part == "decider")
        place = _place_now(reader, proposal)
        if place:
            text["place"] = entries.place_name(place)
    approvers = []
    if proposal.status == "pending":
        approvers = proposal.asked.approvers(reader.policy)
    return {
        **_listed(reader, proposal, readable),
        "project_id": reader.project,
        "key_id": proposal.key_id,
        "change_id": ids.change_id(proposal.id),
        "workflow_id": jobs.approval(reader.project, proposal.id, "", "").workflow_id,
        "approvers": approvers,
        "approved_by": list(dict.fromkeys(proposal.approved_by)),
        "log_id": proposal.log_id,
        **text,
    }


def _place_now(reader: Reader, proposal: Proposal) -> Place | None:
    """Finds by id where a proposal landed, or else the existing note or heading that it is aimed at."""
    if proposal.log_id:
        entry = entries.by_id(reader, proposal.log_id)
        return entry.place if entry else None
    target_ids = [chain[0] for chain in proposal.chains if is_in_a_note(tuple(chain))]
    places = list(reader.places(target_ids).values())
    if len({place.note_id for place in places}) != 1:
        return None
    if len(places) > 1:
        return Place((note_of(places[0].chain), space_of(places[0].chain)), path=places[0].path)
    return places[0]


def titles(reader: Reader, proposal_ids: list[str]) -> dict[str, str]:
    """Gives the summary of each of these proposals that the reader may open, or "" if its text is kept from them."""
    found = {}
    for proposal in proposals.by_ids(reader.conn, reader.project, proposal_ids).values():
        part = _part(reader, proposal)
        if part:
            readable = _readable_text(reader, proposal, part)
            found[proposal.id] = readable["summary"] if readable else ""
    return found


def _own_outcome(reader: Reader, change_id: str) -> Mapping[str, object]:
    """Gives a change's answer again. Its fields are those of the operation that made it."""
    change = proposals.own_change(reader.conn, reader.project, change_id, reader.who.id)
    if change is None:
        raise Refusal("NOT_FOUND", "No such proposal or change of yours.")
    if change.status == "recorded":
        return outcomes.unconfirmed(change_id)
    assert change.outcome is not None
    settled = Settled(change_id, reader.project, change.status, change.outcome)
    return {**outcomes.present(reader, settled, replayed=True), "workflow_id": change.workflow_id}
