"""Home, and search."""

from starlette.responses import Response

from api.panel import arriving, naming
from api.panel.page import page
from api.panel.visit import Refused, Visit
from commonbrain.search.rules import asking, excerpts
from commonbrain.search.views.answers import SearchHit

_BEST_EXCERPT_BYTES, _EXCERPT_BYTES = 900, 380


@page("GET /")
async def home(visit: Visit) -> Response:
    seen_name = f"seen_{visit.caller.project}"
    seen = visit.field("seen") or visit.cookie(seen_name)
    response = await visit.render(
        "home.html",
        **await visit.ask("get_news", limit=12),
        **await visit.ask("list_agents"),
        proposals=(await visit.ask("list_proposals", yours_to_decide=True, limit=5))["proposals"],
        seen=visit.log_id_or_head(seen),
        remote=(await visit.ask_if_allowed("get_remote")).get("remote"),
        backup=await visit.ask_if_allowed("get_last_backup"),
    )
    if visit.is_scripted:
        return response
    return visit.set_cookie(response, seen_name, str(visit.caller.head), arriving.YEAR)


@page("POST /captures")
async def capture(visit: Visit) -> Response:
    saved = await visit.ask("capture_note", text=visit.field("text"), **visit.fields("kind", "sensitivity"))
    return visit.after_write(saved, f"Saved as {naming.space(visit.caller.policy, saved.get('path', ''))}")


def _shorten(hits: list[SearchHit], sought: str) -> None:
    """Cuts each excerpt to the few sentences that a person takes in from a list."""
    weights = asking.asked(sought).weights
    for rank, hit in enumerate(hits):
        most = _EXCERPT_BYTES if rank else _BEST_EXCERPT_BYTES
        most = max(most, excerpts.least_bytes(hit["excerpt"], weights))
        hit["excerpt"] = excerpts.excerpt(hit["excerpt"], weights, most)


@page("GET /search")
async def search(visit: Visit) -> Response:
    query = visit.field("q").strip()
    narrowed = visit.fields("within", "agent", "kind", "since", "until", "repo")
    operation = "search_brain"
    if "agent" in narrowed:
        operation = "preview_search"
    found, problem, sought = None, "", query
    if query or narrowed.keys() - {"within", "agent"}:
        try:
            found = await visit.ask(operation, query=query, limit=15, max_tokens=3000, **narrowed)
            sought = " ".join([query, *found.get("corrected", {}).values()])
            _shorten(found["hits"], sought)
        except Refused as refused:
            # Shown beside the form, so that a mistyped date can be put right.
            if refused.result["status"] != "INVALID":
                raise
            problem = str(refused.result["error"])
    lists = await visit.ask("list_spaces") | await visit.ask("list_agents")
    return await visit.render("search.html", query=query, sought=sought, found=found, problem=problem, **lists)
