"""Following proposals, and deciding them."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated, Literal, cast

from api.arguments import Details, Limit, Name, Names, NoteText, choice
from api.call import Call
from api.operation import action, change, people, view
from brain.changes import approval, review
from brain.changes.model import Change
from brain.rules import ids, jobs
from brain.rules.refusal import Refusal, Result
from brain.store.callers import Caller
from brain.store.database import Row
from brain.views import proposals
from brain.views.reader import Reader

Verdict = Annotated[str, *choice("approve", "reject")]
_STATUSES = ("pending", "approved", "rejected", "superseded", "withdrawn", "expired", "all")


@view("GET /proposals/{proposal_id}", group="sync", tool=True)
def get_proposal(reader: Reader, proposal_id: Name) -> Result:
    """The state of a proposal, or the outcome of your change_id."""
    return proposals.show(reader, proposal_id.strip())


@view("GET /proposals", group="sync")
def list_proposals(
    reader: Reader,
    status: Annotated[str, *choice(*_STATUSES)] = "pending",
    limit: Limit = 50,
    after: Name | None = None,
    yours_to_decide: bool = False,
) -> Result:
    """Proposals that you made or may decide. `after` is the last proposal of the page before."""
    return proposals.listing(reader, status, limit, after, yours=yours_to_decide)


@view("GET /proposals/count", only=people)
def count_proposals(reader: Reader) -> Result:
    """How many proposals wait for your decision."""
    return proposals.counts(reader)


@change("POST /proposals/{proposal_id}/withdraw", group="notes", tool=True)
def withdraw_proposal(_: Caller, proposal_id: Name) -> Change:
    """Take back your proposal."""
    return Change([approval.Withdraw(proposal_id=ids.proposal_id(proposal_id.strip()))])


async def _mine_to_decide(call: Call, proposal_id: str, verdict: str, reason: str) -> Row:
    if verdict == "reject" and not reason:
        raise Refusal("INVALID", "Give a reason, so that the author knows what to do next.")
    id = ids.proposal_id(proposal_id.strip())
    return await call.read(lambda reader: approval.for_decider(reader.conn, reader.project, reader.access, id, verdict))


async def _decide(call: Call, proposal_id: str, verdict: str, reason: str, text: str | None = None) -> Result:
    proposal = await _mine_to_decide(call, proposal_id, verdict, reason)
    word = cast(Literal["approve", "reject"], verdict)
    decision = approval.Decide(
        proposal_id=proposal.id, verdict=word, reason=reason, text=text, given_at=datetime.now(UTC)
    )
    job = jobs.approval(call.caller.project, proposal.id, proposal.kind, proposal.space)
    return await call.submit(Change([decision]), step=proposal.id, job=job)


@action("POST /proposals/{proposal_id}/approve", writes=True, only=people)
async def approve_proposal(call: Call, proposal_id: Name, reason: Details = "", text: NoteText | None = None) -> Result:
    """Approve a proposal. `text` takes the place of its patch_content. `proposal_status` says how it ended."""
    if text is not None and not text.strip():
        raise Refusal("INVALID", "The edited text is empty. To turn the proposal down, reject it.")
    return await _decide(call, proposal_id, "approve", reason, text)


@action("POST /proposals/{proposal_id}/reject", writes=True, only=people)
async def reject_proposal(call: Call, proposal_id: Name, reason: Details = "") -> Result:
    """Reject a proposal. Its author is told the reason."""
    return await _decide(call, proposal_id, "reject", reason)


@action("POST /decisions", writes=True, only=people)
async def decide_proposals(call: Call, proposal_ids: Names, verdict: Verdict, reason: Details = "") -> Result:
    """Give one verdict on up to 100 proposals, in order. Each has its own result."""
    results: list[Result] = []
    waiting = []

    async def one(proposal_id: str) -> Result:
        try:
            return {"proposal_id": proposal_id, **await _decide(call, proposal_id, verdict, reason)}
        except Refusal as refusal:
            return {"proposal_id": proposal_id, **refusal.result}

    for proposal_id in dict.fromkeys(proposal_ids):
        # Once one goes unanswered the rest would too, so they wait together.
        if results and results[-1]["status"] == "UNCONFIRMED":
            waiting.append(one(proposal_id))
        else:
            results.append(await one(proposal_id))
    return {"status": "ok", "results": [*results, *await asyncio.gather(*waiting)]}


@action("POST /proposals/{proposal_id}/code", only=people)
async def get_approval_code(
    call: Call, proposal_id: Name, verdict: Verdict = "approve", reason: Details = ""
) -> Result:
    """A one-time code that gives your verdict when it is sent as the signal `decide`, as from the Temporal UI."""
    proposal, settings = await _mine_to_decide(call, proposal_id, verdict, reason), call.hub.settings
    code = await call.hub.run(lambda conn: review.issue_code(conn, settings, call.caller, proposal, verdict, reason))
    workflow_id = jobs.approval(call.caller.project, proposal.id, "", "").workflow_id
    return {"status": "ok", **code, "workflow_id": workflow_id, "workflow_url": settings.workflow_url(workflow_id)}
