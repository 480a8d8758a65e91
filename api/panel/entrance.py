"""Sends a browser to sign in, for routes outside the panel that need a session."""

from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from api.panel import arriving, guard
from api.panel.visit import Visit


async def lead_to(visit: Visit, page: str) -> Response:
    """Sends the browser to a page of the panel, by way of signing in if need be."""
    return await detour(visit, page) or RedirectResponse(page, 303, {"cache-control": "no-store"})


async def detour(visit: Visit, onward: str) -> Response | None:
    """Gives the way to the sign-in page, and from there to `onward`. None if it is signed in."""
    if not guard.admits(visit.hub.settings, visit.request):
        raise HTTPException(404)
    if await arriving.is_signed_in(visit):
        return None
    # Whoever moved the panel does not want it pointed out.
    if visit.hub.settings.admin_path != "/admin":
        return PlainTextResponse("Sign in to the panel in another tab, then load this page again.", 403)
    return RedirectResponse(visit.root("sign-in", next=onward), 303, {"cache-control": "no-store"})
