"""Home, and search."""

from starlette.responses import Response

from api.panel.page import page
from api.panel.visit import Visit

_YEAR = 365 * 86_400


@page("GET /")
async def home(visit: Visit) -> Response:
    seen_name = f"seen_{visit.caller.project}"
    seen = visit.cookie(seen_name)
    response = await visit.render(
        "home.html",
        **await visit.ask("get_news", limit=12),
        **await visit.ask("list_agents"),
        proposals=(await visit.ask("list_proposals", yours_to_decide=True, limit=5))["proposals"],
        seen=int(seen) if seen.isdecimal() and len(seen) < 19 else visit.caller.head,
        remote=(await visit.maybe("get_remote")).get("remote"),
        backup=await visit.maybe("get_last_backup"),
    )
    return response if visit.scripted else visit.set_cookie(response, seen_name, str(visit.caller.head), _YEAR)


@page("POST /captures")
async def capture(visit: Visit) -> Response:
    saved = await visit.ask("capture_note", text=visit.field("text"), **visit.fields("kind", "sensitivity"))
    return visit.done(saved, f"Saved as {saved.get('path')}")


@page("GET /search")
async def search(visit: Visit) -> Response:
    query, narrowed = visit.field("q").strip(), visit.fields("within", "agent")
    operation = "preview_search" if "agent" in narrowed else "search_brain"
    found = await visit.ask(operation, query=query, limit=15, max_tokens=2000, **narrowed) if query else None
    lists = await visit.ask("list_spaces") | await visit.ask("list_agents")
    return await visit.render("search.html", query=query, found=found, **lists)
