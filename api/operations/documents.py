"""Uploading, sharing and reading documents."""

from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, Field

from adapters import extraction, temporal
from api.arguments import Etag, LogId, Name, Names, Remark, Sensitivity, about
from api.call import Call
from api.operation import action, change, view
from api.operations.search import Limit, Words, embedded
from brain.changes import uploading
from brain.changes.documents import RemoveDocument, ShareDocument
from brain.changes.model import Change
from brain.rules import documents, paths
from brain.rules.jobs import Job
from brain.rules.refusal import Refusal, Result
from brain.rules.text import check_no_secret
from brain.store.callers import Caller
from brain.views import documents as views
from brain.views.reader import Reader


def _subjects(given: list[str]) -> list[str]:
    """A bare name is an agent's."""
    names = ("everyone" if each.lower() in ("*", "all", "everyone") else each.strip() for each in given)
    return [name if ":" in name or name == "everyone" else f"agent:{name}" for name in names]


Subjects = Annotated[Names, AfterValidator(_subjects), about("everyone, or role:, team:, person: and agent: ids")]


@action("POST /documents", writes=True, group="sync", file_bytes=extraction.MAX_BYTES)
async def upload_document(
    call: Call,
    name: Annotated[Name, about("The file's name, after any folders")],
    into: Annotated[Name | None, about("A space or folder. Default: Company if you write there, else your own")] = None,
    title: Remark = "",
    access: Subjects | None = None,
    sensitivity: Sensitivity | None = None,
    expected_etag: Etag | None = None,
    imported: Annotated[
        bool, about("For admins: replace nothing, and bring nothing back that was imported before")
    ] = False,
) -> Result:
    """Upload a file, as the body or as a form's file. It is read in the background: get_upload says how far it is."""
    caller = call.caller
    check_no_secret([name, into])
    if PurePosixPath(name).suffix.lower() not in extraction.SUFFIXES:
        raise Refusal("INVALID", f"This type of file is not supported. Use {', '.join(sorted(extraction.SUFFIXES))}.")
    path = documents.path(name, into or (paths.COMPANY if documents.may_publish(caller.access) else caller.who.home))
    if imported and not (caller.access.manages and caller.access.reads((path.space,))):
        raise Refusal("FORBIDDEN", "Only a person who is an admin imports, and only into a space that they read.")
    filing = documents.Filing(PurePosixPath(name).name, str(path), title, access, sensitivity, expected_etag, imported)
    row, remark = await call.hub.run(
        lambda conn: uploading.accept(conn, call.hub.settings, caller, filing, call.file, call.retry_key)
    )
    if not row.finished:
        await call.hub.writes.started(lambda client: temporal.start(client, Job("Document", caller.project, row.id)))
    return {"status": "ok", **views.upload(row), **remark}


@view("GET /uploads/{upload_id}", group="sync")
def get_upload(reader: Reader, upload_id: Name) -> Result:
    """How far an upload of yours is: its state is queued, working, ready, or failed with a reason."""
    return views.own_upload(reader, upload_id)


@view("GET /documents", group="sync", tool=True)
def list_documents(
    reader: Reader, after: Name | None = None, limit: Annotated[int, Field(ge=1, le=500)] = 50
) -> Result:
    """List uploaded documents."""
    return views.listing(reader, after, limit)


@action("GET /documents/search", group="sync", tool=True)
async def search_documents(call: Call, query: Words, limit: Limit = 10) -> Result:
    """Search documents only. Hits give an offset for read_document."""
    vector = await embedded(call, query)

    def run(reader: Reader) -> Result:
        from brain.views.finding import Query
        from brain.views.search import in_documents

        return in_documents(reader, Query(query, vector, kind="document"), limit)

    return await call.read(run)


@view("GET /documents/{doc_id}", group="sync", tool=True)
def read_document(
    reader: Reader, doc_id: Name, offset: LogId = 0, max_chars: Annotated[int, Field(ge=1, le=100_000)] = 6000
) -> Result:
    """Read part of a document; continue from next_offset."""
    return views.read(reader, doc_id, offset, max_chars)


@change("PUT /documents/{doc_id}/access", group="sync")
def share_document(_: Caller, doc_id: Name, access: Subjects) -> Change:
    """Set who reads a document, in place of those who do now. With none, it is the readers of its space."""
    return Change([ShareDocument(doc_id=doc_id, access=access)])


@change("DELETE /documents/{doc_id}", group="sync", destructive=True)
def remove_document(_: Caller, doc_id: Name) -> Change:
    """Move a document into the trash. Erasing its path there removes it for good."""
    return Change([RemoveDocument(doc_id=doc_id)])
