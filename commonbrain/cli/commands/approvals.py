"""Commands that decide proposals, and that tell approvers of them by webhook."""

import json
from typing import Annotated

from typer import Argument, Option

from commonbrain.cli import local_files, output
from commonbrain.cli.answers import Answer, Failure
from commonbrain.cli.command import GROUPS, Yes, command
from commonbrain.cli.session import Session, route_to

GROUPS["approvals"] = "See and decide what waits for a person"
GROUPS["webhook"] = "Tell approvers of proposals by webhook"

_Proposal = Annotated[str, Argument(metavar="ID", help="a proposal's id")]
_TextEtag = Annotated[
    str | None, Option(metavar="ETAG", help="from `brain approvals show`, if another approver has edited it")
]
_Proposals = Annotated[list[str], Argument(metavar="ID", help="one or more proposals")]

_STATUS_AFTER = {"approve": "approved", "reject": "rejected"}


def _target(proposal: Answer) -> str:
    return str(proposal.get("target_uri", "///")).split("/", 3)[3]


@command("approvals list")
def list_proposals(
    session: Session,
    status: Annotated[
        str | None,
        Option(help="pending (default), approved, rejected, superseded, withdrawn, expired or all"),
    ] = None,
    limit: Annotated[int | None, Option(help="how many (default: 50)")] = None,
    after: Annotated[str | None, Option(metavar="ID", help="those that follow this one")] = None,
) -> None:
    """List the proposals that you made or may decide."""
    answer = session.call("GET", "/proposals", status=status, limit=limit, after=after)

    def readable() -> None:
        rows = [
            proposal | {"target": _target(proposal), "at": output.time(proposal["created_at"])}
            for proposal in answer["proposals"]
        ]
        output.table(
            rows,
            "Nothing waits.",
            id="proposal_id",
            status="status",
            yours="can_decide",
            made="at",
            by="agent_id",
            target="target",
            reason="compact_summary",
        )
        if answer["has_more"]:
            output.say(f"More: --after {rows[-1]['proposal_id']}")

    session.show(answer, readable)


def _print_proposal(proposal: Answer) -> None:
    author = proposal["agent_id"]
    if proposal["person"]:
        author += f", for {proposal['person']}"
    gives = importance = expires = text_etag = None
    if "subject" in proposal:
        gives = f"{proposal['access']} to {proposal['subject']}"
    if proposal.get("importance") != "normal":
        importance = proposal.get("importance")
    if proposal["status"] == "pending":
        expires = output.time(proposal["expires_at"])
    if proposal["can_decide"] and "edited_by" in proposal:
        text_etag = proposal.get("text_etag")
    output.fields(
        proposal=f"{proposal['proposal_id']} ({proposal['kind']}), {proposal['status']}",
        author=author,
        reason=proposal.get("compact_summary"),
        target=_target(proposal),
        source=proposal.get("source"),
        gives=gives,
        readers=proposal.get("audience"),
        waits_for=proposal["approvers"],
        approved_by=proposal["approved_by"],
        edited_by=proposal.get("edited_by"),
        text_etag=text_etag,
        importance=importance,
        subagent=proposal.get("subagent_role"),
        expires=expires,
        answer=proposal.get("reviewer_note"),
    )
    output.diffs(proposal.get("diffs", ()))
    for cited in proposal.get("evidence", ()):
        where = output.place(cited["path"], cited["heading"])
        if not cited["current"]:
            where += ", which has changed since"
        output.say("", f"Cites {where}:", cited["content"])
    if proposal.get("evidence_not_shown"):
        output.say("", f"Cited passages that you cannot read: {proposal['evidence_not_shown']}.")
    if "diffs" not in proposal and proposal.get("patch_content"):
        output.say("", proposal["patch_content"])


@command("approvals show")
def show_proposal(
    session: Session,
    proposal_id: Annotated[str, Argument(metavar="ID", help="a proposal's id, or that of a change of yours")],
) -> None:
    """Show a proposal: who asks and why, the diff, and who will be able to read it."""
    answer = session.call("GET", route_to("proposals", proposal_id))
    if "kind" in answer and "proposal_id" in answer:
        session.show(answer, lambda: _print_proposal(answer))
    else:
        session.show(answer, f"{proposal_id} was applied.")


def _decision_line(decision: Answer) -> str:
    ending = decision.get("error") or decision["proposal_status"]
    if ending == "pending":
        ending = f"now waits for {output.cell(decision['approvers'])}"
    elif ending == "superseded":
        ending += ": its target has changed, so nothing was applied"
    return f"{decision['proposal_id']}: {ending}"


def decide(
    session: Session,
    ids: list[str],
    verdict: str,
    reason: str | None,
    text: str | None = None,
    text_etag: str | None = None,
) -> int:
    """Sends a verdict. Gives 1 unless each proposal ended as asked, or went to its next approver."""
    session.require_person()
    if len(ids) == 1:
        answer = session.call(
            "POST", route_to("proposals", ids[0], verdict), reason=reason, text=text, text_etag=text_etag
        )
        decisions = [answer]
    elif text is not None or text_etag:
        raise Failure("--edit and --text-etag go with one proposal.")
    else:
        answer = session.call("POST", "/decisions", proposal_ids=ids, verdict=verdict, reason=reason)
        decisions = answer["results"]
    done, failed = [], []
    for decision in decisions:
        if "error" in decision or decision["proposal_status"] not in (
            _STATUS_AFTER[verdict],
            "pending",
        ):
            failed.append(_decision_line(decision))
        else:
            done.append(_decision_line(decision))
    if session.as_json or done:
        session.show(answer, "\n".join(done))
    for line in failed:
        output.warn(line)
    return 1 if failed else 0


@command("approvals approve")
def approve(
    session: Session,
    proposal_ids: _Proposals,
    reason: Annotated[str | None, Option(help="a note for the author")] = None,
    edit: Annotated[str | None, Option(metavar="FILE", help="approve this text instead of the proposed one")] = None,
    text_etag: _TextEtag = None,
) -> int:
    """Approve proposals."""
    text = None
    if edit:
        text = local_files.read_text(edit)
    return decide(session, proposal_ids, "approve", reason, text, text_etag)


@command("approvals reject")
def reject(
    session: Session,
    proposal_ids: _Proposals,
    reason: Annotated[str, Option(help="why, for the author")],
) -> int:
    """Reject proposals."""
    return decide(session, proposal_ids, "reject", reason)


@command("approvals withdraw")
def withdraw(session: Session, proposal_id: _Proposal) -> None:
    """Take back a proposal of yours, or of your agent's."""
    answer = session.call("POST", route_to("proposals", proposal_id, "withdraw"))
    session.show(answer, f"Withdrew {proposal_id}.")


@command("approvals code")
def get_code(
    session: Session,
    proposal_id: _Proposal,
    reject: Annotated[bool, Option("--reject", help="a code that rejects")] = False,
    reason: Annotated[str | None, Option(help="why, for the author")] = None,
    text_etag: _TextEtag = None,
) -> None:
    """Get a one-time code for deciding in the Temporal UI."""
    session.require_person()
    verdict = "reject" if reject else "approve"
    route = route_to("proposals", proposal_id, "code")
    answer = session.call("POST", route, verdict=verdict, reason=reason, text_etag=text_etag)
    session.show(
        answer,
        f"Open {answer['workflow_url'] or 'the workflow ' + answer['workflow_id']}\n"
        f"and send the signal decide, before {output.time(answer['expires_at'])} UTC, with:\n\n"
        f"  {json.dumps({'verdict': verdict, 'code': answer['code']})}\n",
    )


@command("webhook add")
def add_webhook(
    session: Session,
    url: Annotated[str, Argument(help="where to send them")],
    slack: Annotated[bool, Option("--slack", help="send a line of text, as a Slack-compatible webhook takes")] = False,
    space: Annotated[str | None, Option(help="only proposals for this space")] = None,
    audience: Annotated[
        str | None,
        Option(help="who reads it: everyone, team:ID, role:ID, person:ID or nobody (default: its team, or everyone)"),
    ] = None,
) -> None:
    """Add a webhook, and print its signing secret."""
    if slack:
        answer = session.call("POST", "/webhooks", url=url, format="slack", space=space, audience=audience)
        remark = ""
    else:
        answer = session.call("POST", "/webhooks", url=url, space=space, audience=audience)
        remark = f" Its signing secret is shown only now:\n\n  {answer.get('secret')}\n"
    session.show(answer, f"Added {answer['webhook_id']}.{remark}")


@command("webhook list")
def list_webhooks(session: Session) -> None:
    """List webhooks, with what waits to be delivered."""
    answer = session.call("GET", "/webhooks")
    columns = output.columns(
        "webhook_id", "host", "ends_with", "format", "space", "audience", "waiting", "stopped_at", "last_error"
    )
    session.show(answer, lambda: output.table(answer["webhooks"], "No webhooks.", **columns))


@command("webhook resume")
def resume_webhook(
    session: Session, webhook_id: Annotated[str, Argument(metavar="ID", help="from `brain webhook list`")]
) -> None:
    """Send a stopped webhook what happens from now on."""
    session.show(session.call("POST", route_to("webhooks", webhook_id, "resume")), f"Resumed {webhook_id}.")


@command("webhook remove")
def remove_webhook(
    session: Session,
    webhook_id: Annotated[str, Argument(metavar="ID", help="from `brain webhook list`")],
    yes: Yes = False,
) -> None:
    """Remove a webhook."""
    session.confirm(f"Remove {webhook_id}, and drop what waits for it?", yes)
    session.show(session.call("DELETE", route_to("webhooks", webhook_id)), f"Removed {webhook_id}.")
