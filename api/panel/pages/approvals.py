"""Reviewing and deciding proposals."""

import json
from collections import Counter

from starlette.responses import Response

from api.panel.page import page
from api.panel.visit import Visit
from brain.rules.refusal import Refusal, Result

_OUTCOMES = {
    "approved": "Approved.",
    "rejected": "Rejected. Its author is told why.",
    "pending": "You said yes. It now waits for the next person.",
    "superseded": "Nothing was applied: its target or its author's access changed meanwhile.",
    "expired": "Nothing was applied: it had expired.",
}


@page("GET /approvals")
async def approvals(visit: Visit) -> Response:
    status = visit.field("status") or "pending"
    found = await visit.ask("list_proposals", status=status, **visit.fields("after"))
    return await visit.render("approvals.html", **found, status=status)


@page("GET /approvals/{proposal_id}")
async def proposal(visit: Visit, proposal_id: str) -> Response:
    found = await visit.maybe("get_proposal", proposal_id=proposal_id)
    if "kind" not in found or "expires_at" not in found:
        raise Refusal("NOT_FOUND", "There is no such proposal, or it is for someone else to decide.")
    return await visit.render("proposal.html", proposal=found)


async def _onward(visit: Visit, decided: Result) -> Response:
    """To the next that waits, so that a queue is worked through without going back to its list."""
    status = decided["proposal_status"]
    if status in ("superseded", "expired"):
        return visit.back(_OUTCOMES[status])
    waiting = (await visit.ask("list_proposals", yours_to_decide=True, limit=1))["proposals"]
    following = waiting[0]["proposal_id"] if waiting else ""
    return visit.go(visit.url("approvals", following), _OUTCOMES[status] + " Here is the next." * bool(following))


@page("POST /approvals/{proposal_id}/approve")
async def approve(visit: Visit, proposal_id: str) -> Response:
    edited = {"text": visit.field("text")} if "text" in visit.form else {}
    return await _onward(visit, await visit.ask("approve_proposal", proposal_id=proposal_id, **edited))


@page("POST /approvals/{proposal_id}/reject")
async def reject(visit: Visit, proposal_id: str) -> Response:
    reason = visit.field("reason").strip() or visit.field("ready_reason")
    return await _onward(visit, await visit.ask("reject_proposal", proposal_id=proposal_id, reason=reason))


@page("POST /approvals/{proposal_id}/withdraw")
async def withdraw(visit: Visit, proposal_id: str) -> Response:
    await visit.ask("withdraw_proposal", proposal_id=proposal_id)
    return visit.back("Withdrawn.")


@page("POST /approvals/{proposal_id}/code")
async def code(visit: Visit, proposal_id: str) -> Response:
    made = await visit.ask("get_approval_code", proposal_id=proposal_id, **visit.fields("verdict", "reason"))
    signal = json.dumps({name: made[name] for name in ("verdict", "code")})
    return await visit.render(
        "secret.html",
        title="Decide in the Temporal UI",
        about="Open the workflow, choose Send a Signal, and give it this name and data. The code works once.",
        secrets={"Workflow": made["workflow_id"], "Signal name": "decide", "Data": signal},
        link=made["workflow_url"] and ("Open the workflow", made["workflow_url"]),
    )


@page("POST /approvals")
async def decide_several(visit: Visit) -> Response:
    if not (chosen := visit.form.getlist("proposal_id")):
        raise Refusal("INVALID", "Tick the proposals to decide.")
    if visit.field("verdict") == "reject" and not visit.field("reason").strip():
        raise Refusal("INVALID", "Give a reason, so that their authors know what to do next.")
    decided = await visit.ask("decide_proposals", proposal_ids=chosen, **visit.fields("verdict", "reason"))
    words = {"pending": "passed to the next person", "UNCONFIRMED": "not confirmed yet"}
    outcomes = (each.get("proposal_status") or each["status"] for each in decided["results"])
    counts = Counter(words.get(each, each if each.islower() else "no longer yours to decide") for each in outcomes)
    return visit.back(", ".join(f"{n} {outcome}" for outcome, n in counts.items()) + ".")
