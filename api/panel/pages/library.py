"""Browsing and reading notes."""

import asyncio
from collections import Counter

from starlette.responses import Response

from api import downloads
from api.panel.page import page
from api.panel.visit import Visit
from brain.rules import paths, starters
from brain.rules.refusal import Result
from brain.rules.view import slug

_PAGE_CHARS = 60_000
_PAGE_SECTIONS = 300


@page("GET /library")
async def spaces(visit: Visit) -> Response:
    recent = await visit.ask("get_feed", kind="edits", limit=6)
    return await visit.render("library.html", **await visit.ask("list_folder"), **recent)


def _parts(sections: list[Result]) -> list[list[Result]]:
    """A long note is shown a part at a time. Each heading gets an anchor of its own."""
    parts: list[list[Result]] = [[]]
    chars, taken = 0, Counter[str]()
    for section in sections:
        if chars > _PAGE_CHARS or len(parts[-1]) >= _PAGE_SECTIONS:
            parts.append([])
            chars = 0
        name = slug(section["title"])
        taken[name] += 1
        parts[-1].append(section | {"anchor": f"h-{name}" + f"--{taken[name]}" * (taken[name] > 1)})
        chars += len(section["text"])
    return parts


@page("GET /library/{path:path}")
async def read(visit: Visit, path: str) -> Response:
    if not path.strip("/") or path.strip("/") in ("Teams", "People", "Agents", "Clients"):
        return visit.go(visit.url("library"))
    if not path.lower().endswith(".md"):
        return await visit.render("folder.html", **await visit.ask("list_folder", within=path, **visit.fields("after")))
    note = await visit.ask("list_sections", file_name=path, **visit.fields("as_of"))
    if note["kind"] == "fact" and not visit.field("as_of"):
        about: Result = {
            "fact": await visit.ask("get_fact", path=path),
            "impact": await visit.ask("get_impact", path=path),
        }
        return await visit.render("fact.html", **about, access=note["access"])
    parts, asked = await asyncio.to_thread(_parts, note["sections"]), visit.field("part")
    wanted = slug(visit.field("at").rpartition(" > ")[2]) if visit.field("at") else None
    holding = (n for n, part in enumerate(parts, 1) if any(slug(each["title"]) == wanted for each in part))
    number = int(asked) if asked in map(str, range(1, len(parts) + 1)) else next(holding, 1)
    return await visit.render(
        "note.html",
        note=note,
        sections=parts[number - 1],
        part=number,
        parts=len(parts),
        fixed=note["note_id"] in starters.FILES or not note["stored"],
        model=await visit.ask("get_llm"),
        backlinks=(await visit.maybe("list_backlinks", path=path)).get("backlinks", []),
    )


@page("GET /history")
async def history(visit: Visit) -> Response:
    path = str(paths.note(visit.field("path")))
    found = await visit.ask("get_history", file_name=path, limit=20, **visit.fields("heading", "before"))
    return await visit.render("history.html", **found, path=path)


@page("GET /follow")
async def follow(visit: Visit) -> Response:
    """Links are followed when they are clicked, so that showing a note looks nothing up."""
    found = await visit.ask("resolve_link", from_path=visit.field("origin") or starters.PULSE, target=visit.field("to"))
    return visit.go(visit.url("library", found["path"]))


@page("GET /export")
async def export(visit: Visit) -> Response:
    return await downloads.export_file(visit.hub, visit.caller, visit.field("within") or None)


@page("GET /download")
async def download(visit: Visit) -> Response:
    note = await visit.ask("read_brain_file", file_name=visit.field("path"), **visit.fields("as_of"))
    return downloads.attachment(note["file"].rpartition("/")[2], note["content"].encode())
