"""Signing in and out, and a person's own settings."""

from starlette.responses import Response

from api import http
from api.panel.page import page
from api.panel.visit import Visit
from brain.rules import ids
from brain.rules.refusal import Refusal
from brain.store import sessions
from brain.store.callers import Caller

_BROWSERS = {"Edg": "Edge", "Firefox": "Firefox", "FxiOS": "Firefox", "Chrom": "Chrome", "CriOS": "Chrome"}
_SYSTEMS = {"iPhone": "iPhone", "iPad": "iPad", "Android": "Android", "Mac": "macOS", "Windows": "Windows"}
_YEAR = 365 * 86_400


def _browser(visit: Visit) -> str:
    agent = visit.request.headers.get("user-agent", "")
    name = next((name for mark, name in (_BROWSERS | {"Safari": "Safari"}).items() if mark in agent), "A browser")
    system = next((name for mark, name in (_SYSTEMS | {"Linux": "Linux"}).items() if mark in agent), None)
    return f"{name} on {system}" if system else name


@page("GET /sign-in", scope="public")
async def sign_in_form(visit: Visit) -> Response:
    # A link is spent by a form, which no preview in a chat sends. From another site, it also takes a click.
    at_once = visit.request.headers.get("sec-fetch-site") == "none"
    return await visit.render("sign_in.html", code_given=visit.field("code"), at_once=at_once)


async def _claimed(visit: Visit) -> Caller | None:
    hub = visit.hub
    if code := visit.form.get("code"):
        return await hub.run(lambda conn: sessions.redeem(conn, hub.settings, code))
    if not (key := visit.form.get("key", "").strip()):
        raise Refusal("INVALID", "Paste your key.")
    who = await hub.identify(key)
    if who and not who.who.human:
        raise Refusal("FORBIDDEN", "That is an agent's key. The panel is for people: sign in with your own.")
    return who


@page("POST /sign-in", scope="public")
async def sign_in(visit: Visit) -> Response:
    hub = visit.hub
    try:
        with visit.request.app.state.lockout.attempt(visit.request):
            who = await _claimed(visit)
    except Refusal as refusal:
        return await visit.render("sign_in.html", http.respond(refusal.result).status_code, error=str(refusal))
    token = await hub.run(lambda conn: sessions.begin(conn, hub.settings, who, browser=_browser(visit)))
    project = who.project if who else visit.field("project")
    # A link may be someone else's, and one that is opened from a mail or a chat asks for no click.
    said = f"Signed in as {who.who.id if who else 'the owner'}." if "code" in visit.form else ""
    home = visit.root("p", project) if project else visit.root()
    response = visit.go(visit.local(visit.field("next")) or home, said)
    return visit.set_cookie(response, "session", token, hub.settings.admin_session_days * 86_400)


@page("POST /sign-out", scope="server")
async def sign_out(visit: Visit) -> Response:
    await visit.ask("end_session", session_id=ids.digest(visit.token))
    onward = visit.root("sign-in", next=visit.local(visit.field("next")))
    return visit.set_cookie(visit.go(onward, "You are signed out."), "session", "", 0)


@page("GET /account")
async def account(visit: Visit) -> Response:
    found = await visit.ask("list_sessions")
    return await visit.render("account.html", **found, this_session=ids.digest(visit.token))


@page("POST /account/look")
async def choose_look(visit: Visit) -> Response:
    return visit.set_cookie(visit.back(), "look", f"{visit.field('theme')[:10]} {visit.field('accent')[:10]}", _YEAR)


@page("POST /account/sessions")
async def end_session(visit: Visit) -> Response:
    await visit.ask("end_session", session_id=visit.field("session_id"))
    return visit.back("That browser is signed out.")


@page("POST /account/link")
async def link_another_device(visit: Visit) -> Response:
    link = (await visit.ask("create_sign_in_link"))["url"]
    about = "Open it on your other device. It signs you in once, within ten minutes."
    return await visit.render("secret.html", title="Your sign-in link", about=about, secrets={"Link": link})
