"""Lets `brain connect` sign in through a browser, which may be on another machine.

The command keeps a secret and sends its hash. A person opens the signed request, and types the code that their
terminal shows. The command then trades the secret for an agent's key, and never holds a person's.
"""

import re
import time
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, ValidationError

from api import http
from api.arguments import Id, Label
from api.dispatch import perform
from api.hub import Hub
from api.oauth import signing
from api.operation import OPERATIONS
from api.panel import entrance
from api.panel.visit import Visit
from commonbrain.core.access.store import callers
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.db.database import Conn
from commonbrain.core.rules import ids, limits
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import check_storable
from commonbrain.joining.rules import sites
from commonbrain.joining.store import devices
from commonbrain.settings import Settings

router = APIRouter(include_in_schema=False)

_LIFE_SECONDS = 600
# With no vowel a code spells no word, and none of these looks like a digit.
_CODE_LETTERS = "BCDFGHJKMNPQRTVWXZ"


class DeviceRequest(BaseModel):
    client: Id
    machine: Annotated[Label, Field(min_length=1)]
    project: Id | None = None
    challenge: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    expires: int


def opened(settings: Settings, signed: str) -> DeviceRequest:
    """Gives the request that this server signed, or refuses one that is damaged or old."""
    found = signing.verified(settings, "device", signed)
    if not found:
        raise Refusal("INVALID", "This link is not whole. Copy all of it from your terminal.")
    request = DeviceRequest.model_validate(found)
    if request.expires < time.time():
        raise Refusal("FORBIDDEN", "Nobody agreed within ten minutes. Run the command again.")
    return request


def user_code(settings: Settings, signed: str) -> str:
    """Gives the code that the terminal shows. It is not in the link, so a link from someone else connects nothing."""
    digest = bytes.fromhex(ids.digest(signing.signature(settings, "device code", signed)))
    letters = "".join(_CODE_LETTERS[byte % len(_CODE_LETTERS)] for byte in digest[:8])
    return f"{letters[:4]}-{letters[4:]}"


def is_user_code(settings: Settings, signed: str, typed: str) -> bool:
    return re.sub(r"[\W_]", "", typed.upper()) == user_code(settings, signed).replace("-", "")


async def _fields(request: Request) -> dict[str, object]:
    fields = http.json_object(await http.body(request, 4 * limits.KIB), 20)
    check_storable(fields)
    return fields


@router.post("/oauth/device/requests")
async def begin(request: Request) -> Response:
    """Signs a request. Nothing is stored, so a stranger fills no table."""
    settings: Settings = request.app.state.hub.settings
    try:
        asked = DeviceRequest.model_validate({**await _fields(request), "expires": int(time.time()) + _LIFE_SECONDS})
    except ValidationError:
        raise Refusal("INVALID", "Send client, machine and challenge.") from None
    signed = signing.sign(settings, "device", asked)
    url = f"{sites.by_name(http.public_url(settings, request))}/oauth/device/{signed}"
    return http.respond({"status": "ok", "request": signed, "url": url, "user_code": user_code(settings, signed)})


@router.get("/oauth/device/{signed}")
async def to_the_panel(request: Request, signed: str) -> Response:
    visit = Visit(request.app.state.hub, request)
    return await entrance.lead_to(visit, visit.root("connect-device", signed))


def _person(conn: Conn, verdict: devices.Verdict) -> Caller:
    if verdict.key_id:
        return callers.by_key_id(conn, verdict.key_id)
    return callers.owner(conn, verdict.project_id)


@router.post("/oauth/device/keys")
async def collect(request: Request) -> Response:
    """Makes the agent once its person has agreed. Until then the answer is PENDING_APPROVAL."""
    hub: Hub = request.app.state.hub
    fields = await _fields(request)
    asked = opened(hub.settings, str(fields.get("request")))
    if ids.digest(str(fields.get("secret"))) != asked.challenge:
        raise Refusal("FORBIDDEN", "That is not this request's secret.")
    verdict = await hub.run(lambda conn: devices.collect(conn, asked.challenge))
    if verdict is None:
        return http.respond({"status": "PENDING_APPROVAL", "error": "Nobody has agreed yet."})
    if not verdict.is_allowed:
        raise Refusal("FORBIDDEN", "It was refused in the browser. Nothing was changed.")
    who = await hub.run(lambda conn: _person(conn, verdict))
    arguments: dict[str, object] = {
        "client": asked.client,
        "machine": asked.machine,
        "idempotency_key": asked.challenge,
    }
    made = await perform(hub, who, OPERATIONS["create_connection"], arguments, base_url=http.base_url(request))
    return http.respond(made)
