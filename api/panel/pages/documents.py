"""Documents."""

from starlette.responses import Response

from adapters import extraction
from api import downloads
from api.panel.page import page
from api.panel.pages.people import subjects
from api.panel.visit import Visit
from brain.rules.refusal import Result


@page("GET /documents")
async def documents(visit: Visit) -> Response:
    lists = await visit.ask("list_documents", **visit.fields("after")) | await visit.ask("list_spaces")
    return await visit.render("documents.html", **lists, suffixes=sorted(extraction.SUFFIXES))


@page("POST /documents", file_bytes=extraction.MAX_BYTES)
async def upload(visit: Visit) -> Response:
    await visit.ask("upload_document", **visit.fields("name", "into", "sensitivity", "expected_etag"))
    return visit.go(visit.url("documents"))


async def _shared(visit: Visit, doc_id: str) -> tuple[Result, list[str]]:
    """A document, and those with whom it is shared."""
    document = await visit.ask("read_document", doc_id=doc_id, max_chars=1)
    found = await visit.ask("get_access", target=document["file"])
    own = (each for each in found["grants"] if each["target"] == found["target"])
    return document, sorted(each["subject"] for each in own if each["level"] != "none")


@page("GET /documents/{doc_id}")
async def sharing(visit: Visit, doc_id: str) -> Response:
    document, shared = await _shared(visit, doc_id)
    return await visit.render("sharing.html", document=document, shared=shared, subjects=await subjects(visit))


@page("POST /documents/{doc_id}")
async def share(visit: Visit, doc_id: str) -> Response:
    visit.check_shown((await _shared(visit, doc_id))[1])
    shared = await visit.ask("share_document", doc_id=doc_id, access=visit.form.getlist("access"))
    return visit.done(shared, "Saved.", visit.url("documents"))


@page("POST /documents/{doc_id}/remove")
async def remove(visit: Visit, doc_id: str) -> Response:
    return visit.done(await visit.ask("remove_document", doc_id=doc_id), "Moved to the trash.", visit.url("documents"))


@page("GET /documents/{doc_id}/original")
async def original(visit: Visit, doc_id: str) -> Response:
    return await downloads.original_file(visit.hub, visit.caller, doc_id)
