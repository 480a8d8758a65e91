"""Serves the pages: what every request passes before its page runs, and how a refusal is shown."""

import logging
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
from api.panel import guard, refusals
from api.panel.page import PAGES, Page
from api.panel.visit import Visit
from api.responses import Answer
from commonbrain.core.db.database import log_fault
from commonbrain.core.rules import limits
from commonbrain.core.rules.refusal import Refusal

log = logging.getLogger(__name__)

_PUBLIC_FORM_BYTES = 64 * limits.KIB

_static = StaticFiles(directory=Path(__file__).with_name("static"))


async def _read_form(visit: Visit, page: Page) -> None:
    """Fills `visit.form` from the request, and `visit.file` if the page takes a file."""
    if page.file_bytes:
        visit.file, fields = await http.file(visit.request, page.file_bytes)
        visit.form = ImmutableMultiDict({name: str(value or "") for name, value in fields.items()})
        return
    most_bytes = limits.REQUEST_BYTES
    if page.scope == "public":
        most_bytes = _PUBLIC_FORM_BYTES
    body = await http.body(visit.request, most_bytes)
    try:
        pairs = await visit.hub.parse(lambda: parse_qsl(body.decode(), keep_blank_values=True, max_num_fields=5000))
        visit.form = ImmutableMultiDict(pairs)
    except ValueError:
        raise Refusal("INVALID", "The form is not well formed.") from None


async def _run(visit: Visit, page: Page) -> Response:
    """Checks the session, the project and the form, and then runs the page."""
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
    visit.is_admitted = True
    return await page.function(visit, **arguments)


async def _show_refusal(visit: Visit, refusal: Refusal) -> Response:
    """Answers a refusal with JSON for a script, a redirect if nobody is signed in, or else a page."""
    answer: Answer = dict(refusal.result)
    code = http.respond(answer).status_code
    answer["error"] = refusals.explained(answer)
    if visit.is_scripted:
        # Such a refusal says nothing of an earlier try, so the form must keep its retry key.
        answer["turned_away"] = not visit.is_admitted
        shown = ("status", "error", "current_etag", "question", "turned_away")
        return JSONResponse({name: answer[name] for name in shown if name in answer}, code)
    if refusal.status != "UNAUTHENTICATED":
        return await visit.render("refused.html", code, result=answer)
    if visit.request.method == "POST":
        return visit.redirect(visit.root("sign-in"))
    return visit.redirect(visit.root("sign-in", next=visit.here))


def _endpoint(hub: Hub, page: Page) -> Callable[[Request], Awaitable[Response]]:
    """Wraps a page in the panel's guard, its headers, and the showing of refusals and faults."""

    async def endpoint(request: Request) -> Response:
        if not guard.admits(hub.settings, request):
            raise HTTPException(404)
        visit = Visit(hub, request)
        try:
            response = await _run(visit, page)
        except Refusal as refusal:
            response = await _show_refusal(visit, refusal)
        except Exception as error:
            log_fault(log, f"The page {page.function.__name__} failed", error)
            response = await _show_refusal(visit, Refusal("ERROR", "The server failed, and its log says why."))
        for name, value in guard.HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return endpoint


async def _static_file(visit: Visit, name: str) -> Response:
    """Serves a static file. One that is asked for by its hash may be cached for a year."""
    try:
        response = await _static.get_response(name, visit.request.scope)
    except HTTPException:
        return await _no_such_page(visit)
    response.headers["cache-control"] = "no-cache"
    if visit.field("v"):
        # Pages ask for these with a hash of their contents.
        response.headers["cache-control"] = "max-age=31536000, immutable"
    return response


async def _no_such_page(visit: Visit, rest: str = "") -> Response:
    if rest.endswith("/") or visit.request.url.path == visit.root() + "/":
        return visit.redirect(visit.root(rest.rstrip("/")))
    raise Refusal("NOT_FOUND", "There is no such page.")


def add_routes(app: FastAPI, hub: Hub) -> None:
    """Adds the panel's pages and static files, and the redirect from `/`."""
    settings = hub.settings
    app.state.lockout = guard.Lockout(settings.admin_login_failures_per_minute)
    # Fixed paths first, so that `/agents/new` is never taken for `/agents/{agent}`.
    pages = sorted(PAGES, key=lambda page: page.path.count("{"))
    pages.append(Page(_static_file, "GET", "/static/{name}", "public", 0))
    pages.append(Page(_no_such_page, "GET", "/{rest:path}", "public", 0))
    for page in pages:
        prefix = settings.admin_path
        if page.scope == "project":
            prefix += "/p/{project}"
        endpoint = _endpoint(hub, page)
        app.add_route(prefix + page.path, endpoint, [page.method], include_in_schema=False)

    async def front_door(request: Request) -> Response:
        # Whoever moved the panel does not want it pointed out.
        if settings.admin_path != "/admin" or not guard.admits(settings, request):
            raise HTTPException(404)
        return RedirectResponse(settings.admin_path, 302)

    app.add_route("/", front_door, ["GET"], include_in_schema=False)
