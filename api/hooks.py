"""Webhooks that come in: GitHub's pushes, and text for a person's Inbox. A signature is their only credential."""

import asyncio
import hashlib
import hmac
from typing import Any, TypeVar
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from api import http
from api.call import Call
from api.hub import Hub
from brain.changes import intake
from brain.changes.model import Change
from brain.changes.repositories import LogPush
from brain.rules import limits
from brain.rules.analysis import remotes
from brain.rules.analysis.readings import harmless
from brain.rules.refusal import Refusal
from brain.rules.text import clean, identifier, one_line
from brain.store import callers, repositories
from brain.store.database import Row
from brain.store.sealing import unseal

router = APIRouter(tags=["hooks"])

Payload = TypeVar("Payload", bound=BaseModel)

_LARGEST_PUSH = 25 * limits.MIB


class _Commit(BaseModel):
    id: str = ""
    message: str = ""


class _Push(BaseModel):
    ref: str
    after: str = ""
    deleted: bool = False
    default_branch: str = Field("", validation_alias=AliasPath("repository", "default_branch"))
    pusher: str = Field("Someone", validation_alias=AliasPath("pusher", "name"))
    commits: list[_Commit] = []


def _top_or_data(name: str) -> AliasChoices:
    return AliasChoices(name, AliasPath("data", name))


class _Message(BaseModel):
    sender: str = Field(validation_alias=_top_or_data("from"), max_length=1000)
    subject: str | None = Field(None, validation_alias=_top_or_data("subject"), max_length=10_000)
    text: str = Field(validation_alias=_top_or_data("text"))


def _address(sender: str) -> str:
    """Not `parseaddr`, which takes `ana@acme.example <eve@else.example>` for Ana."""
    sender = sender.strip().casefold()
    return sender[:-1].rpartition("<")[2].strip() if sender.endswith(">") else sender


def _unsigned() -> Refusal:
    """The same for a project that is not there."""
    return Refusal("UNAUTHENTICATED", "The signature is missing, stale, or made with another secret.")


def _parsed(shape: type[Payload], body: bytes, needs: str) -> Payload:
    try:
        return shape.model_validate_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError:
        raise Refusal("INVALID", f"The body must be {needs}, as JSON in UTF-8.") from None


async def _call(request: Request, project: str, agent: str, content: bytes, delivery: str | None = None) -> Call:
    hub: Hub = request.app.state.hub
    if (who := await hub.run(lambda conn: callers.as_principal(conn, project, agent))) is None:
        raise _unsigned()
    fingerprint = hashlib.sha256(content).hexdigest()
    return Call(hub, who, http.base_url(request), fingerprint, delivery or fingerprint)


def _signer(hub: Hub, connected: list[Row], body: bytes, signature: str) -> Row:
    """The secret says which repository this is. No address in the payload is ever fetched."""
    for each in connected:
        digest = hmac.digest(unseal(hub.settings, each.webhook_secret).encode(), body, "sha256")
        if hmac.compare_digest(f"sha256={digest.hex()}".encode(), signature.encode()):
            return each
    raise _unsigned()


def _logged(name: str, push: _Push) -> LogPush:
    def title(commit: _Commit) -> str:
        return one_line(harmless(commit.message).strip().partition("\n")[0], 100)

    count = f"{len(push.commits)} commit{'s' * (len(push.commits) != 1)}"
    said = f"{push.pusher[:80]} pushed {count} to {name}, now at {push.after[:7]}"
    summary = said + (f": {title(push.commits[-1])}" if push.commits else "")
    details = "; ".join(f"{commit.id[:7]} {title(commit)}" for commit in push.commits[:-21:-1])
    return LogPush(
        name=name, summary=one_line(harmless(summary)), details=one_line(harmless(details), limits.DETAILS_CHARS)
    )


@router.post("/webhooks/{project}/github")
async def github(project: str, request: Request) -> Response:
    """GitHub's push event, signed in `X-Hub-Signature-256`. It is logged once, and starts an analysis."""
    hub: Hub = request.app.state.hub
    project, body = identifier("The project", project), await http.body(request, _LARGEST_PUSH)
    connected = await hub.run(lambda conn: repositories.of_project(conn, project))
    signature = request.headers.get("x-hub-signature-256", "")
    repository = await asyncio.to_thread(_signer, hub, connected, body, signature)
    if (event := request.headers.get("x-github-event")) != "push":
        return http.respond({"ok": True, "pong" if event == "ping" else "ignored": True})
    if body.startswith(b"payload="):  # GitHub's default content type is a form.
        body = "".join(parse_qs(body.decode(errors="replace")).get("payload", ())).encode()
    push = _parsed(_Push, body, "a push event")
    branches = (
        [repository.branch or push.default_branch] if repository.branch or push.default_branch else ["main", "master"]
    )
    if push.deleted or push.ref not in [f"refs/heads/{branch}" for branch in branches]:
        return http.respond({"ok": True, "ignored": True})
    # The delivery's id is not signed, so it is the body that tells a redelivery.
    call = await _call(request, project, remotes.agent_id(repository.name), body)
    result = await call.submit(Change([_logged(repository.name, push)]))
    return http.respond({"ok": "error" not in result, "duplicate": bool(result.get("replayed")), **result})


@router.post("/webhooks/{project}/intake")
async def take_in(project: str, request: Request) -> Response:
    """`{from, subject, text}`, signed as Standard Webhooks describes. It goes to the sender's Inbox, once."""
    hub: Hub = request.app.state.hub
    project, body = identifier("The project", project), await http.body(request)
    query = "SELECT secret FROM intakes WHERE project_id = %s"
    if (row := await hub.run(lambda conn: conn.execute(query, [project]).fetchone())) is None:
        raise _unsigned()
    try:
        Webhook(unseal(hub.settings, row.secret)).verify(body, dict(request.headers), json_parse=False)
    except WebhookVerificationError:
        raise _unsigned() from None
    message = _parsed(_Message, body, "an object with `from`, `text` and perhaps `subject`")
    limits.check_size("text", message.text, limits.NOTE_BYTES)
    # A service may count its attempts in the body, so a redelivery is told by the message alone.
    call = await _call(
        request, project, intake.AGENT.id, message.model_dump_json().encode(), request.headers["webhook-id"]
    )
    address = _address(message.sender)
    person = next((each for each in call.caller.policy.people if address and each.email == address), None)
    if person is None:
        raise Refusal("FORBIDDEN", "Nobody here has that email address. An admin sets it with `brain person set`.")
    # Refusing a message for a credential in it would lose the rest, and its sender would never know.
    subject, text = await asyncio.to_thread(harmless, [message.subject or "", clean(message.text)])
    if not (subject + text).strip():
        raise Refusal("INVALID", "The message is empty.")
    result: dict[str, Any] = await call.submit(
        Change([intake.TakeIn(person=person.id, subject=one_line(subject, 200), text=text)])
    )
    return http.respond(result | {"redacted": text != clean(message.text) or subject != (message.subject or "")})
