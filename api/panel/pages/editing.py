"""Writing notes, and moving, labelling, sharing and erasing them."""

from starlette.responses import Response

from api.panel.page import page
from api.panel.visit import Refused, Visit
from brain.rules import diffs, encoding, limits, paths, starters
from brain.rules.refusal import Refusal, Result


async def _current(visit: Visit, path: str, heading: str) -> Result:
    if heading:
        return await visit.ask("read_brain_section", file_name=path, heading=heading)
    return await visit.ask("read_brain_file", file_name=path)


async def _editor(visit: Visit, path: str, heading: str, now: Result, code: int = 200, **more: object) -> Response:
    sections = (await visit.ask("list_sections", file_name=path))["sections"]
    access = next((each["access"] for each in sections if each["heading"] == heading), "write")
    about = {"path": str(paths.note(path)), "heading": heading, "now": now, "access": access}
    text = "" if now["content"] == starters.EMPTY else now["content"]
    return await visit.render("edit.html", code, **about | {"text": text} | more)


@page("GET /edit")
async def edit(visit: Visit) -> Response:
    path, heading = visit.field("path"), visit.field("heading")
    return await _editor(visit, path, heading, await _current(visit, path, heading))


async def _write(visit: Visit, path: str, heading: str, text: str) -> Result:
    cited = {"file_name": path, "expected_etag": visit.field("etag")}
    summary = visit.field("summary").strip() or f"Edited {heading or paths.note(path).name}"
    if not heading:
        return await visit.ask("write_file", **cited, content=text, compact_summary=summary)
    # With the old text named, a subheading that was deleted in the editor is deleted. Otherwise it would be kept.
    passage = {"old_text": visit.field("base") or None, "patch_content": text.strip("\n") or starters.EMPTY}
    return await visit.ask("update_brain_section", **cited, **passage, heading=heading, compact_summary=summary)


@page("POST /edit")
async def save(visit: Visit) -> Response:
    path, heading, text, base = map(visit.field, ("path", "heading", "text", "base"))
    try:
        saved = await _write(visit, path, heading, text)
    except Refused as refusal:
        now = await _current(visit, path, heading) if refusal.status == "CONFLICT" else None
        if now is None or now["etag"] == visit.field("etag"):
            raise
        # Taking back the way from the draft to its base is the same as making the draft's edit.
        merged = diffs.revert(text, base, now["content"])
        theirs = diffs.diff(base, now["content"], 2)
        return await _editor(visit, path, heading, now, 409, text=merged or text, merged=bool(merged), theirs=theirs)
    where = visit.url("library", str(paths.note(path)), at=heading)
    return visit.done(saved, "Saved.", where + (f"#h-{saved['slug']}" if heading and "slug" in saved else ""))


@page("POST /preview")
async def preview(visit: Visit) -> Response:
    limits.check_size("The text", text := visit.field("text"), limits.NOTE_BYTES)
    return await visit.render("preview.html", text=text, path=visit.field("path"))


@page("POST /sections")
async def change_heading(visit: Visit) -> Response:
    path, heading, mode = map(visit.field, ("path", "heading", "mode"))
    summary = {"create": "Added", "delete": "Removed", "rename": "Renamed"}.get(mode, "Edited") + f" {heading}"
    edit = {"file_name": path, "heading": heading, "mode": mode, "patch_content": visit.field("text")}
    done = await visit.ask("update_brain_section", **edit, **visit.fields("expected_etag"), compact_summary=summary)
    return visit.done(done, f"{summary}.", visit.url("library", str(paths.note(path))))


@page("GET /new")
async def new_note(visit: Visit) -> Response:
    return await visit.render("new.html", folder=str(paths.folder(visit.field("folder") or visit.caller.who.home)))


@page("POST /new")
async def create_note(visit: Visit) -> Response:
    title = visit.field("title").strip()
    path = str(paths.note(f"{visit.field('folder')}/{title.replace('/', '-')}"))
    labels = visit.fields("sensitivity")
    made = await visit.ask("capture_note", text=visit.field("text"), title=title, path=path, kind="page", **labels)
    return visit.done(made, "Saved.", visit.url("library", path))


@page("POST /upload", file_bytes=limits.NOTE_BYTES)
async def upload_note(visit: Visit) -> Response:
    name = visit.field("name")
    if not name.lower().endswith((".md", ".markdown", ".txt")):
        raise Refusal("INVALID", "A note is a Markdown or text file. Add other files under Documents.")
    try:
        text = encoding.decode(visit.file)
    except ValueError as error:
        raise Refusal("INVALID", str(error)) from None
    path = str(paths.note(f"{visit.field('folder')}/{name.rpartition('.')[0]}.md"))
    if (now := await visit.maybe("read_brain_file", file_name=path)) and now["content"] != text:
        return await _editor(visit, path, "", now, text=text, uploaded=diffs.diff(now["content"], text, 2))
    stored = await visit.ask("write_file", file_name=path, content=text)
    return visit.done(stored, "Uploaded.", visit.url("library", path))


@page("POST /move")
async def move(visit: Visit) -> Response:
    path, to = visit.field("path"), visit.field("to")
    moved = await visit.ask("move_note", path=path, to=to)
    if paths.is_trash(to, paths.note(path).space):
        return visit.done(moved, "Moved to the trash.", visit.url("library", path.rpartition("/")[0]))
    return visit.done(moved, "Moved.", visit.url("library", moved.get("path", "")))


@page("POST /label")
async def label(visit: Visit) -> Response:
    note = await visit.ask("list_sections", file_name=visit.field("path"))
    visit.check_shown(note["sensitivity"], note.get("due"))
    due = {"due": visit.field("due") or "none"} if "due" in visit.form else {}
    return visit.done(await visit.ask("label_note", **visit.fields("path", "sensitivity"), **due), "Labelled.")


@page("POST /share")
async def share(visit: Visit) -> Response:
    offered = await visit.ask("share_note", source=visit.field("path"), **visit.fields("target", "reason"))
    return visit.done(offered, "Shared.")


@page("POST /erase")
async def erase(visit: Visit) -> Response:
    path = visit.field("path")
    erased = await visit.ask("erase_note", file_name=path)
    return await visit.render("erased.html", erased=erased, space=paths.note(path).space)
