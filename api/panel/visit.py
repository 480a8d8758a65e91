"""One request to the panel: who asks, what they sent, and the ways to answer."""

import asyncio
import re
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any
from urllib.parse import quote, unquote, urlencode

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from api import http
from api.call import perform
from api.hub import Hub
from api.operation import OPERATIONS
from api.panel import guard
from brain.rules import ids
from brain.rules.refusal import Refusal, Result
from brain.store import sessions
from brain.store.callers import Caller


class Refused(Refusal):
    """An operation's answer, when it is not a yes."""

    def __init__(self, result: Result) -> None:
        super().__init__(result["status"], result["error"])
        self.result = result


@dataclass
class Visit:
    hub: Hub
    request: Request
    # The session's token, once it has been recognised.
    token: str = ""
    # As `Hub.identify` gives it: None for the owner key.
    who: Caller | None = None
    # The same person inside the project that the address names, if it names one.
    inside: Caller | None = None
    form: ImmutableMultiDict[str, str] = field(default_factory=ImmutableMultiDict)
    file: bytes = b""

    async def recognise(self) -> None:
        """Raises UNAUTHENTICATED unless the browser is signed in."""
        if not (token := self.cookie("session")):
            raise Refusal("UNAUTHENTICATED", "You are signed out. Sign in again.")
        self.who = await self.hub.run(lambda conn: sessions.holder(conn, self.hub.settings, token))
        self.token = token

    @property
    def caller(self) -> Caller:
        assert self.inside
        return self.inside

    @property
    def is_owner(self) -> bool:
        return bool(self.token) and self.who is None

    @property
    def is_admin(self) -> bool:
        return self.is_owner or (self.who is not None and self.who.access.manages)

    @property
    def scripted(self) -> bool:
        """Whether our own script asks. It shows a refusal beside the form, and so loses nothing that was typed."""
        return "x-panel" in self.request.headers

    def field(self, name: str) -> str:
        """Of the form, or else of the address. Browsers end a form's lines with CRLF."""
        return self.form.get(name, self.request.query_params.get(name, "")).replace("\r\n", "\n")

    def fields(self, *names: str) -> dict[str, str]:
        """Those that are filled in."""
        return {name: value for name in names if (value := self.field(name).strip())}

    def etag(self, *shown: Any) -> str:
        """For a form that sets all of its fields at once, to send back as `shown`."""
        return ids.digest(repr(shown))[:16]

    def check_shown(self, *now: Any) -> None:
        """A form that stood open must not put back what someone has changed since."""
        if self.form.get("shown") not in (None, self.etag(*now)):
            raise Refusal("CONFLICT", "Nothing was saved: this has changed since the page was loaded. Load it again.")

    def may(self, name: str) -> bool:
        """Whether an operation is open to this person."""
        who = self.inside or self.who
        return who is None or OPERATIONS[name].open_to(who)

    async def ask(self, name: str, /, **arguments: Any) -> Result:
        """Runs an operation as this person, and raises its refusal."""
        assert self.token
        operation = OPERATIONS[name]
        if operation.writes:
            # A form that is sent twice acts once. Corrected and sent again, it is another request.
            sent = repr([self.field("retry") or ids.random_word(20), name, arguments, sha256(self.file).digest()])
            arguments["idempotency_key"] = ids.digest(sent)
        who = (self.inside or self.who) if operation.in_project else self.who
        base_url = http.base_url(self.request)
        result = await perform(self.hub, who, operation, arguments, base_url=base_url, file=self.file, browsing=True)
        # A new key is in its first answer alone, confirmed or not.
        if "error" in result and "status" in result and not result.keys() & {"key", "secret"}:
            raise Refused(result)
        return result

    async def maybe(self, name: str, /, **arguments: Any) -> Result:
        """For a part of a page that not everyone has: empty if it is not there for this person."""
        try:
            return await self.ask(name, **arguments)
        except Refusal as refusal:
            if refusal.status in ("FORBIDDEN", "NOT_FOUND"):
                return {}
            raise

    def root(self, *parts: str, **query: Any) -> str:
        """An address under the panel's own. A part may hold slashes."""
        given = urlencode({name: value for name, value in query.items() if value not in (None, "")}, doseq=True)
        return "/".join([self.hub.settings.admin_path, *map(quote, filter(None, parts))]) + (given and f"?{given}")

    def url(self, *parts: str, **query: Any) -> str:
        """An address in this project."""
        return self.root("p", self.caller.project, *parts, **query)

    @property
    def here(self) -> str:
        query = self.request.scope["query_string"].decode("latin-1")
        return quote(self.request.scope["path"]) + (query and f"?{query}")

    def local(self, address: str) -> str | None:
        """The address if it is one of the panel's, so that a form or a link cannot send anyone elsewhere."""
        ours = re.fullmatch(re.escape(self.hub.settings.admin_path) + r"([/?][!-\[\]-~]*)?", address)
        return address if ours and "/.." not in unquote(address.partition("?")[0]) else None

    def _cookie_name(self, name: str) -> str:
        """Browsers share cookies between the ports of a host, and two servers must not sign each other out."""
        secure, port = guard.is_secure(self.hub.settings, self.request), self.request.url.port
        return f"{'__Host-' * secure}brain_{name}{f'_{port}' if port else ''}"

    def cookie(self, name: str) -> str:
        return unquote(self.request.cookies.get(self._cookie_name(name), ""))

    def set_cookie(self, response: Response, name: str, value: str, seconds: float) -> Response:
        # Lax, so that a link in a notification opens signed in.
        secure = guard.is_secure(self.hub.settings, self.request)
        response.set_cookie(self._cookie_name(name), quote(value, safe=""), int(seconds), secure=secure, httponly=True)
        return response

    def go(self, address: str, message: str = "") -> Response:
        """Sends the browser on, with a line for the next page to show."""
        response = JSONResponse({"go": address}) if self.scripted else RedirectResponse(address, 303)
        return self.set_cookie(response, "said", message[:300], 30) if message else response

    def done(self, result: Result, message: str, address: str = "") -> Response:
        """After a write: to its proposal if it waits for approval, and otherwise on, or back."""
        if result.get("status") == "PENDING_APPROVAL":
            return self.go(self.url("approvals", result["proposal_id"]), "Proposed. It takes effect once approved.")
        return self.go(address, message) if address else self.back(message)

    def back(self, message: str = "") -> Response:
        """To the page that the form was on."""
        return self.go(self.local(self.field("back")) or self.root(), message)

    async def render(self, template: str, /, code: int = 200, **context: Any) -> Response:
        from api.panel import rendering

        if self.inside and code < 500:
            context["waiting"] = (await self.maybe("count_proposals")).get("yours_to_decide", 0)
        said = "" if self.request.headers.get("x-panel") == "refresh" else self.cookie("said")
        context |= {"visit": self, "url": self.url, "said": said, "retry": ids.random_word(20)}
        response = HTMLResponse(await asyncio.to_thread(rendering.render, template, context), code)
        return self.set_cookie(response, "said", "", 0) if said else response

    @property
    def temporal_ui(self) -> str:
        """It is for admins."""
        return self.hub.settings.temporal_ui if self.is_admin else ""

    def workflow_url(self, workflow_id: str | None) -> str | None:
        return self.temporal_ui and workflow_id and self.hub.settings.workflow_url(workflow_id)

    @property
    def csrf(self) -> str:
        return guard.csrf_token(self.token)
