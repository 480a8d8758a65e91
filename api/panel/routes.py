"""Serving the pages: what every request passes before its page runs, and how a refusal is shown."""

import logging
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import parse_qsl

from fastapi import FastAPI, Request, Response
from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, RedirectResponse
from starlette.staticfiles import StaticFiles

import api.panel.pages  # noqa: F401
from api import http
from api.call import in_project
from api.hub import Hub
from api.operation import OPERATIONS
from api.panel import guard
from api.panel.page import PAGES, Page
from api.panel.visit import Visit
from brain.rules.refusal import Refusal
from brain.store.database import log_fault

log = logging.getLogger(__name__)

_static = StaticFiles(directory=Path(__file__).with_name("static"))


async def _read_form(visit: Visit, page: Page) -> None:
    if page.file_bytes:
        visit.file, fields = await http.file(visit.request, page.file_bytes)
        visit.form = ImmutableMultiDict({name: str(value or "") for name, value in fields.items()})
        return
    try:
        text = (await http.body(visit.request)).decode()
        visit.form = ImmutableMultiDict(parse_qsl(text, keep_blank_values=True, max_num_fields=5000))
    except ValueError:
        raise Refusal("INVALID", "The form is not well formed.") from None


async def _run(visit: Visit, page: Page) -> Response:
    arguments = dict(visit.request.path_params)
    if page.scope != "public":
        await visit.recognise()
    if page.scope == "project":
        project = arguments.pop("project")
        if visit.who and visit.who.project != project:
            raise Refusal("NOT_FOUND", "That page is not in your project. Sign out to use another key.")
        visit.inside = await in_project(visit.hub, visit.who, project)
    if page.method == "POST":
        guard.check_origin(visit.hub.settings, visit.request)
        await _read_form(visit, page)
        if page.scope != "public":
            guard.check_csrf(visit.token, visit.form.get("csrf", ""))
    return await page.function(visit, **arguments)


async def _refused(visit: Visit, refusal: Refusal) -> Response:
    result, getting = refusal.result, visit.request.method != "POST"
    code = http.respond(result).status_code
    if result["status"] == "UNCONFIRMED":
        result = {**result, "error": "This is not confirmed yet. Send it again: it is never applied twice."}
    # Advice to call a tool, or to cite an etag, is for agents.
    sentences = re.split(r"(?<=\.) ", result["error"])
    theirs = {*OPERATIONS, "current_content", "current_etag"}
    kept = [each for each in sentences[1:] if theirs.isdisjoint(re.findall(r"\w+_\w+|whoami", each))]
    result = {**result, "error": " ".join([sentences[0], *kept])}
    if visit.scripted:
        return JSONResponse(
            {name: result[name] for name in ("status", "error", "current_etag") if name in result}, code
        )
    if refusal.status == "UNAUTHENTICATED":
        return visit.go(visit.root("sign-in", next=visit.here if getting else None))
    return await visit.render("refused.html", code, result=result)


def _endpoint(hub: Hub, page: Page) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        if not guard.admits(hub.settings, request):
            raise HTTPException(404)
        visit = Visit(hub, request)
        try:
            response = await _run(visit, page)
        except Refusal as refusal:
            response = await _refused(visit, refusal)
        except Exception as error:
            log_fault(log, f"The page {page.function.__name__} failed", error)
            response = await _refused(visit, Refusal("ERROR", "The server failed, and its log says why."))
        for name, value in guard.HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return endpoint


async def _file(visit: Visit, name: str) -> Response:
    try:
        response = await _static.get_response(name, visit.request.scope)
    except HTTPException:
        return await _nowhere(visit)
    # Pages ask for these with a hash of their contents.
    response.headers["cache-control"] = "max-age=31536000, immutable" if visit.field("v") else "no-cache"
    return response


async def _nowhere(visit: Visit, rest: str = "") -> Response:
    if rest.endswith("/") or visit.request.url.path == visit.root() + "/":
        return visit.go(visit.root(rest.rstrip("/")))
    raise Refusal("NOT_FOUND", "There is no such page.")


def add_routes(app: FastAPI, hub: Hub) -> None:
    settings = hub.settings
    app.state.lockout = guard.Lockout(settings.admin_login_failures_per_minute)
    # Fixed paths first, so that `/agents/new` is never taken for `/agents/{agent}`.
    pages = [*sorted(PAGES, key=lambda each: each.path.count("{")), Page(_file, "GET", "/static/{name}", "public", 0)]
    for each in [*pages, Page(_nowhere, "GET", "/{rest:path}", "public", 0)]:
        path = settings.admin_path + "/p/{project}" * (each.scope == "project") + each.path
        app.add_route(path, _endpoint(hub, each), [each.method], include_in_schema=False)

    async def front_door(request: Request) -> Response:
        # Whoever moved the panel does not want it pointed out.
        if settings.admin_path != "/admin" or not guard.admits(settings, request):
            raise HTTPException(404)
        return RedirectResponse(settings.admin_path, 302)

    app.add_route("/", front_door, ["GET"], include_in_schema=False)
