"""Following proposals, and deciding them."""

import asyncio
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Literal

from typing_extensions import TypedDict

from api.arguments import CHOICE, Details, Etag, Limit, Name, Names, NoteText
from api.call import Call
from api.operation import action, change, people, view
from api.responses import Answer
from commonbrain.approvals.changes import deciding, reviewing
from commonbrain.approvals.changes.ending import ProposalOutcome
from commonbrain.approvals.changes.reviewing import IssuedCode
from commonbrain.approvals.rules import ProposalStatus, Verdict
from commonbrain.approvals.store.proposals import Proposal
from commonbrain.approvals.views import offers, proposals
from commonbrain.approvals.views.offers import Offers
from commonbrain.approvals.views.proposals import ProposalCount, ProposalDetail, ProposalPage
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.ledger.changes.change import Change
from commonbrain.core.rules import ids, jobs
from commonbrain.core.rules.refusal import Refusal


class Decisions(TypedDict):
    """For each proposal, its id and the answer or refusal that a decision on it alone would get."""

    results: list[dict[str, object]]


class ApprovalCode(IssuedCode):
    """A one-time code, and the workflow to send it to."""

    status: Literal["ok"]
    workflow_id: str
    workflow_url: str | None


@view("GET /proposals/{proposal_id}", group="sync", tool=True)
def get_proposal(reader: Reader, proposal_id: Name) -> ProposalDetail | Mapping[str, object]:
    """The state of a proposal, or the outcome of your change_id."""
    return proposals.show(reader, proposal_id.strip())


@view("GET /proposals", group="sync")
def list_proposals(
    reader: Reader,
    status: Annotated[Literal[ProposalStatus, "all"], CHOICE] = "pending",
    limit: Limit = 50,
    after: Name | None = None,
    yours_to_decide: bool = False,
) -> ProposalPage:
    """Proposals that you made or may decide. `after` is the last proposal of the page before."""
    return proposals.listing(reader, status, limit, after, yours=yours_to_decide)


@view("GET /proposals/count", only=people)
def count_proposals(reader: Reader) -> ProposalCount:
    """How many proposals wait for your decision."""
    return proposals.count_to_decide(reader)


@view("GET /offers", only=people)
def list_offers(reader: Reader) -> Offers:
    """The memories that wait for your yes, each with its text and what it replaces. POST /decisions decides them."""
    return offers.waiting(reader)


@change("POST /proposals/{proposal_id}/withdraw", group="notes", tool=True, answers=ProposalOutcome)
def withdraw_proposal(_: Caller, proposal_id: Name) -> Change:
    """Take back your proposal."""
    return Change([deciding.Withdraw(proposal_id=ids.proposal_id(proposal_id.strip()))])


async def _load_to_decide(call: Call, given_id: str, verdict: Verdict, reason: str) -> Proposal:
    """Loads a proposal, and refuses at once a verdict that the caller may not give."""
    if verdict == "reject" and not reason:
        raise Refusal("INVALID", "Give a reason, so that the author knows what to do next.")
    proposal_id = ids.proposal_id(given_id.strip())

    def load(reader: Reader) -> Proposal:
        return deciding.load_for_decider(reader.conn, reader.project, reader.access, proposal_id, verdict)

    return await call.read(load)


async def _decide(
    call: Call, proposal_id: str, verdict: Verdict, reason: str, text: str | None = None, text_etag: str = ""
) -> Answer:
    """Records a verdict, and waits for the proposal's workflow to apply it."""
    proposal = await _load_to_decide(call, proposal_id, verdict, reason)
    decision = deciding.Decide(
        proposal_id=proposal.id,
        verdict=verdict,
        reason=reason,
        text=text,
        text_etag=text_etag,
        given_at=datetime.now(UTC),
    )
    job = jobs.approval(call.caller.project, proposal.id, proposal.kind, proposal.space)
    return await call.submit(Change([decision]), step=proposal.id, job=job)


@action("POST /proposals/{proposal_id}/approve", writes=True, only=people, answers=ProposalOutcome)
async def approve_proposal(
    call: Call, proposal_id: Name, reason: Details = "", text: NoteText | None = None, text_etag: Etag = ""
) -> Answer:
    """Approve a proposal. `text` takes the place of its patch_content. `proposal_status` says how it ended.
    One that another approver has edited needs its `text_etag`."""
    if text is not None and not text.strip():
        raise Refusal("INVALID", "The edited text is empty. To turn the proposal down, reject it.")
    return await _decide(call, proposal_id, "approve", reason, text, text_etag)


@action("POST /proposals/{proposal_id}/reject", writes=True, only=people, answers=ProposalOutcome)
async def reject_proposal(call: Call, proposal_id: Name, reason: Details = "") -> Answer:
    """Reject a proposal. Its author is told the reason."""
    return await _decide(call, proposal_id, "reject", reason)


@action("POST /decisions", writes=True, only=people, answers=Decisions)
async def decide_proposals(
    call: Call, proposal_ids: Names, verdict: Annotated[Verdict, CHOICE], reason: Details = ""
) -> Answer:
    """Give one verdict on up to 100 proposals, in order. Each has its own result."""
    results: list[Answer] = []
    waiting = []

    async def decide_one(proposal_id: str) -> Answer:
        try:
            return {"proposal_id": proposal_id, **await _decide(call, proposal_id, verdict, reason)}
        except Refusal as refusal:
            return {"proposal_id": proposal_id, **refusal.result}

    for proposal_id in dict.fromkeys(proposal_ids):
        # Once one goes unanswered the rest would too, so they wait together.
        if results and results[-1]["status"] == "UNCONFIRMED":
            waiting.append(decide_one(proposal_id))
        else:
            results.append(await decide_one(proposal_id))
    return {"status": "ok", "results": [*results, *await asyncio.gather(*waiting)]}


@action("POST /proposals/{proposal_id}/code", only=people)
async def get_approval_code(
    call: Call,
    proposal_id: Name,
    verdict: Annotated[Verdict, CHOICE] = "approve",
    reason: Details = "",
    text_etag: Etag = "",
) -> ApprovalCode:
    """A one-time code that gives your verdict when it is sent as the signal `decide`, as from the Temporal UI.
    A yes to a proposal that another approver has edited needs its `text_etag`."""
    proposal = await _load_to_decide(call, proposal_id, verdict, reason)
    settings = call.hub.settings
    code = await call.hub.run(
        lambda conn: reviewing.issue_code(conn, settings, call.caller, proposal, verdict, reason, text_etag)
    )
    workflow_id = jobs.approval(call.caller.project, proposal.id, "", "").workflow_id
    return {"status": "ok", **code, "workflow_id": workflow_id, "workflow_url": settings.workflow_url(workflow_id)}
