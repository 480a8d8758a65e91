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

from api import http, timezones
from api.call import in_project
from api.dispatch import perform
from api.hub import Hub
from api.joining import vouching
from api.operation import OPERATIONS
from api.panel import guard, refusals
from api.responses import Answer
from commonbrain.core.access.store import sessions
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.rules import ids
from commonbrain.core.rules.refusal import Refusal

# A browser drops a cookie of over 4,096 bytes, and quoting may make three of each.
_COOKIE_BYTES = 1200


def _for_a_cookie(text: str) -> str:
    fitting = text.encode()[:_COOKIE_BYTES].decode(errors="ignore")
    if fitting == text:
        return text
    return f"{fitting}…"


def _with_query(path: str, query: str) -> str:
    if query:
        return f"{path}?{query}"
    return path


class Refused(Refusal):
    """An operation's answer, when it is not a yes."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(answer["status"], answer["error"])
        self.result = answer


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
    # Whether it has passed the checks that come before any page.
    is_admitted: bool = False
    # The `message` of each answer so far. They head the page that this request shows or leads to.
    warnings: list[str] = field(default_factory=list)

    async def recognise(self) -> None:
        """Finds out who is signed in, and raises UNAUTHENTICATED if nobody is."""
        token = self.cookie("session")
        if not token:
            raise Refusal("UNAUTHENTICATED", "You are signed out. Sign in again.")
        hub = self.hub
        self.who = await hub.recognise(
            f"session {token}", lambda conn: sessions.holder(conn, hub.settings, token), hub.shares.of_pages
        )
        if await vouching.check(hub, self.who):
            # Their teams have just changed.
            self.who = await hub.run(lambda conn: sessions.holder(conn, hub.settings, token))
        self.token = token

    async def catch_up(self) -> None:
        """Checks the session again, and takes the project as it is now."""
        await self.recognise()
        self.inside = await in_project(self.hub, self.who, self.caller.project)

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
    def is_scripted(self) -> bool:
        """Whether our own script asks. It shows a refusal beside the form, which keeps its text."""
        return "x-panel" in self.request.headers

    def field(self, name: str) -> str:
        """Gives a value of the form, or else of the address. Browsers end lines with CRLF."""
        value = self.form.get(name, self.request.query_params.get(name, ""))
        return value.replace("\r\n", "\n")

    def fields(self, *names: str) -> dict[str, str]:
        """Gives those of these fields that are filled in, without the spaces around them."""
        values = {name: self.field(name).strip() for name in names}
        return {name: value for name, value in values.items() if value}

    def log_id_or_head(self, text: str) -> int:
        """Reads a log id that the browser sent. Anything else stands for the end of the log."""
        if text.isdecimal() and len(text) < 19:
            return int(text)
        return self.caller.head

    async def ask(self, name: str, /, **arguments: object) -> Answer:
        """Runs an operation as this person, and raises its refusal."""
        assert self.token
        operation = OPERATIONS[name]
        if operation.writes:
            # A form that is sent twice acts once. Corrected and sent again, it is another request.
            form_id = self.field("retry") or ids.random_word(20)
            sent = repr([form_id, name, arguments, sha256(self.file).digest()])
            arguments["idempotency_key"] = ids.digest(sent)
        who = self.who
        if operation.in_project and self.inside:
            who = self.inside
        base_url = http.base_url(self.request)
        answer = await perform(
            self.hub,
            who,
            operation,
            arguments,
            base_url=base_url,
            file=self.file,
            browsing=True,
            zone=timezones.of_client(self.request),
        )
        # A new key is in its first answer alone, confirmed or not.
        if "error" in answer and "status" in answer and not answer.keys() & {"key", "secret"}:
            raise Refused(answer)
        # A proposal's own page says that it waits.
        warning = refusals.plain(answer.get("message"))
        if warning and answer.get("status") != "PENDING_APPROVAL":
            self.warnings.append(warning)
        return answer

    async def ask_if_allowed(self, name: str, /, **arguments: object) -> Answer:
        """Runs an operation for a part of a page that not everyone has. Others get nothing."""
        try:
            return await self.ask(name, **arguments)
        except Refusal as refusal:
            if refusal.status in ("FORBIDDEN", "NOT_FOUND"):
                return {}
            raise

    def root(self, *parts: str, **query: object) -> str:
        """Gives an address under the panel's own. A part may hold slashes."""
        path = "/".join([self.hub.settings.admin_path, *(quote(part) for part in parts if part)])
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return _with_query(path, urlencode(given, doseq=True))

    def url(self, *parts: str, **query: object) -> str:
        """Gives an address in this project."""
        return self.root("p", self.caller.project, *parts, **query)

    @property
    def here(self) -> str:
        """This request's own path and query."""
        query = self.request.scope["query_string"].decode("latin-1")
        return _with_query(quote(self.request.scope["path"]), query)

    def local(self, address: str) -> str | None:
        """Gives the address only if it is the panel's, so that no form or link leads elsewhere."""
        ours = re.fullmatch(re.escape(self.hub.settings.admin_path) + r"([/?][!-\[\]-~]*)?", address)
        if not ours or "/.." in unquote(address.partition("?")[0]):
            return None
        return address

    def _cookie_name(self, name: str) -> str:
        """Adds the port. Browsers share a host's cookies, and two servers need one each."""
        full_name = f"brain_{name}"
        if self.request.url.port:
            full_name += f"_{self.request.url.port}"
        if guard.is_secure(self.hub.settings, self.request):
            return f"__Host-{full_name}"
        return full_name

    def cookie(self, name: str) -> str:
        return unquote(self.request.cookies.get(self._cookie_name(name), ""))

    def set_cookie(self, response: Response, name: str, value: str, seconds: float) -> Response:
        # Lax, so that a link in a notification opens signed in.
        secure = guard.is_secure(self.hub.settings, self.request)
        response.set_cookie(self._cookie_name(name), quote(value, safe=""), int(seconds), secure=secure, httponly=True)
        return response

    def redirect(self, address: str, message: str = "") -> Response:
        """Sends the browser on, with a line for the next page to show."""
        response: Response = RedirectResponse(address, 303)
        if self.is_scripted:
            response = JSONResponse({"go": address})
        if message:
            self.set_cookie(response, "said", message[:300], 30)
        if self.warnings:
            self.set_cookie(response, "warned", _for_a_cookie(" ".join(dict.fromkeys(self.warnings))), 300)
        return response

    def after_write(self, answer: Answer, message: str, address: str = "") -> Response:
        """Redirects to the write's proposal if it waits, or else to `address`, or else back."""
        if answer.get("status") == "PENDING_APPROVAL":
            return self.redirect(
                self.url("approvals", answer["proposal_id"]), "Proposed. It takes effect once approved."
            )
        if answer.get("elsewhere"):
            message += f" {answer['elsewhere'][0]['path']} still gives the old value. See Review."
        if address:
            return self.redirect(address, message)
        return self.back(message)

    def back(self, message: str = "") -> Response:
        """Redirects to the page that the form was on."""
        return self.redirect(self.local(self.field("back")) or self.root(), message)

    async def render(self, template: str, /, code: int = 200, **context: Any) -> Response:
        """Answers with a page, which shows the messages that were left for it, once."""
        from api.panel import rendering, titles

        if self.inside and code < 500:
            context["titles"] = await titles.for_page(self, context)
            proposals = await self.ask_if_allowed("count_proposals")
            context["waiting"] = proposals.get("yours_to_decide", 0)
            context["to_review"] = (await self.ask_if_allowed("count_review")).get("yours_to_settle", 0)
        said = warned = ""
        if self.request.headers.get("x-panel") != "refresh":
            said, warned = self.cookie("said"), self.cookie("warned")
        warnings = list(dict.fromkeys(filter(None, [warned, *self.warnings])))
        context |= {"visit": self, "url": self.url, "said": said, "warned": warnings, "retry": ids.random_word(20)}
        if self.request.method == "GET" and code == 200:
            # Where the page fetches itself from, to stay current.
            context.setdefault("live_from", self.here)
        response = HTMLResponse(await asyncio.to_thread(rendering.render, template, context), code)
        for name, shown in ("said", said), ("warned", warned):
            if shown:
                self.set_cookie(response, name, "", 0)
        return response

    @property
    def temporal_ui(self) -> str:
        """The address of the Temporal UI. It is empty for anyone but an admin."""
        if not self.is_admin:
            return ""
        return self.hub.settings.temporal_ui

    def workflow_url(self, workflow_id: str | None) -> str | None:
        if not self.temporal_ui or not workflow_id:
            return None
        return self.hub.settings.workflow_url(workflow_id)

    @property
    def csrf(self) -> str:
        return guard.csrf_token(self.token)
