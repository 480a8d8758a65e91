"""Reviewing and deciding proposals."""

import json

from starlette.responses import Response

from api.panel.page import page
from api.panel.visit import Visit
from api.responses import Answer
from commonbrain.core.notes.rules import paths
from commonbrain.core.rules.refusal import Refusal

_OUTCOMES = {
    "approved": "Approved.",
    "rejected": "Rejected. Its author is told why.",
    "pending": "You said yes. It now waits for the next person.",
    "superseded": "Nothing was applied: the text or its author's access changed meanwhile.",
    "expired": "Nothing was applied: it had expired.",
}
_VERDICTS = {"approve": "approved", "reject": "rejected"}


async def _previews(visit: Visit, proposals: list[Answer]) -> Answer:
    """Gives, by id, what approving each would do now."""
    proposal_ids = [proposal["proposal_id"] for proposal in proposals if proposal["can_decide"]]
    if not proposal_ids:
        return {}
    return dict((await visit.ask("preview_proposals", proposal_ids=proposal_ids))["previews"])


@page("GET /approvals")
async def approvals(visit: Visit) -> Response:
    status = visit.field("status") or "pending"
    found = await visit.ask("list_proposals", status=status, **visit.fields("after"))
    missed_ids = visit.request.query_params.getlist("missed")[:100]
    missed = [await visit.ask_if_allowed("get_proposal", proposal_id=proposal_id) for proposal_id in missed_ids]
    return await visit.render(
        "approvals.html",
        **found,
        status=status,
        previews=await _previews(visit, found["proposals"]),
        missed=[proposal for proposal in missed if "expires_at" in proposal],
    )


@page("GET /offers")
async def offers(visit: Visit) -> Response:
    return await visit.render("offers.html", **await visit.ask("list_offers"))


async def _load(visit: Visit, proposal_id: str) -> Answer:
    found = await visit.ask_if_allowed("get_proposal", proposal_id=proposal_id)
    if "kind" not in found or "expires_at" not in found:
        raise Refusal("NOT_FOUND", "There is no such proposal, or it is for someone else to decide.")
    return found


async def _current_text(visit: Visit, place: str) -> Answer:
    """Reads the note or heading that a proposal was aimed at."""
    file, heading = paths.split_target(place)
    if heading:
        return await visit.ask_if_allowed("read_brain_section", file_name=file, heading=heading)
    return await visit.ask_if_allowed("read_brain_file", file_name=file)


async def _show_proposal(visit: Visit, proposal_id: str, code: int = 200, unsaved: str = "") -> Response:
    """Renders a proposal against today's text. `unsaved` is an approver's edit that came too late."""
    found = await _load(visit, proposal_id)
    preview = (await _previews(visit, [found])).get(found["proposal_id"], {})
    outdated = preview.get("outdated", False)
    current = {}
    if (outdated or found["status"] == "superseded") and ".md" in found.get("place", ""):
        current = await _current_text(visit, found["place"])
    return await visit.render(
        "proposal.html",
        code,
        proposal=found,
        diffs=preview.get("diffs") or found.get("diffs", []),
        text_etag=found.get("text_etag", ""),
        outdated=outdated,
        current=current,
        unsaved=unsaved,
    )


@page("GET /approvals/{proposal_id}")
async def proposal(visit: Visit, proposal_id: str) -> Response:
    return await _show_proposal(visit, proposal_id)


async def _to_next_proposal(visit: Visit, decided: Answer) -> Response:
    """Redirects to the next proposal that waits, so that a queue is worked through in one go."""
    status = decided["proposal_status"]
    if status in ("superseded", "expired"):
        return visit.back(_OUTCOMES[status])
    waiting = (await visit.ask("list_proposals", yours_to_decide=True, limit=1))["proposals"]
    if not waiting:
        return visit.redirect(visit.url("approvals"), _OUTCOMES[status])
    following = visit.url("approvals", waiting[0]["proposal_id"])
    return visit.redirect(following, f"{_OUTCOMES[status]} Here is the next.")


@page("POST /approvals/{proposal_id}/approve")
async def approve(visit: Visit, proposal_id: str) -> Response:
    edited = {}
    if "text" in visit.form:
        edited["text"] = visit.field("text")
    decided = await visit.ask("approve_proposal", proposal_id=proposal_id, **edited, **visit.fields("text_etag"))
    if edited and decided["proposal_status"] in ("superseded", "expired"):
        return await _show_proposal(visit, proposal_id, 409, unsaved=edited["text"])
    return await _to_next_proposal(visit, decided)


@page("POST /approvals/{proposal_id}/reject")
async def reject(visit: Visit, proposal_id: str) -> Response:
    reason = visit.field("reason").strip() or visit.field("ready_reason")
    return await _to_next_proposal(visit, await visit.ask("reject_proposal", proposal_id=proposal_id, reason=reason))


@page("POST /approvals/{proposal_id}/withdraw")
async def withdraw(visit: Visit, proposal_id: str) -> Response:
    await visit.ask("withdraw_proposal", proposal_id=proposal_id)
    return visit.back("Withdrawn.")


@page("POST /approvals/{proposal_id}/code")
async def code(visit: Visit, proposal_id: str) -> Response:
    given = visit.fields("verdict", "reason", "text_etag")
    made = await visit.ask("get_approval_code", proposal_id=proposal_id, **given)
    signal = json.dumps({name: made[name] for name in ("verdict", "code")})
    link = None
    if made["workflow_url"]:
        link = ("Open the workflow", made["workflow_url"])
    return await visit.render(
        "secret.html",
        title="Decide in the Temporal UI",
        about="Open the workflow, choose Send a Signal, and give it this name and data. The code works once.",
        secrets={"Workflow": made["workflow_id"], "Signal name": "decide", "Data": signal},
        link=link,
    )


@page("POST /approvals")
async def decide_several(visit: Visit) -> Response:
    chosen = visit.form.getlist("proposal_id")
    if not chosen:
        raise Refusal("INVALID", "Tick the proposals to decide.")
    if visit.field("verdict") == "reject" and not visit.field("reason").strip():
        raise Refusal("INVALID", "Give a reason, so that their authors know what to do next.")
    decided = await visit.ask("decide_proposals", proposal_ids=chosen, **visit.fields("verdict", "reason"))
    wanted = _VERDICTS[visit.field("verdict").strip().lower()]
    missed = [answer["proposal_id"] for answer in decided["results"] if answer.get("proposal_status") != wanted]
    done = f"{len(decided['results']) - len(missed)} {wanted}."
    if missed:
        return visit.redirect(visit.url("approvals", missed=missed), done)
    return visit.redirect((visit.local(visit.field("back")) or visit.url("approvals")).partition("?missed=")[0], done)
