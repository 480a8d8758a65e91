"""A document as it was uploaded, and the zip files that are sent as they are written: a backup and an export."""

import asyncio
import logging
from collections.abc import Callable, Generator
from contextlib import closing
from datetime import UTC, datetime
from typing import TypeVar
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from api import http
from api.call import Call, in_project
from api.hub import Hub
from api.operation import OPERATIONS
from brain.rules import paths
from brain.rules.refusal import Refusal
from brain.rules.text import check_storable
from brain.store import backup, callers
from brain.store.callers import Caller
from brain.store.database import Conn, log_fault
from brain.store.zipping import zipped
from brain.views import documents, export, reader
from brain.views.reader import Reader

T = TypeVar("T")

log = logging.getLogger(__name__)

router = APIRouter()


class _CutOff(Exception):
    """Ends a download without its last chunk, so that no client takes it for whole."""


class _Zip(StreamingResponse):
    def __init__(self, name: str, pieces: Generator[bytes]) -> None:
        headers = {"content-disposition": f'attachment; filename="{name}"', "cache-control": "no-store"}
        super().__init__(pieces, headers=headers, media_type="application/zip")
        self._pieces = pieces

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        except Exception as error:
            log_fault(log, "A download failed", error)
            raise _CutOff from None
        finally:
            # A client that left must not keep a snapshot open.
            await asyncio.to_thread(self._pieces.close)


def attachment(name: str, data: bytes) -> Response:
    """Never shown in the browser: an uploaded page must not run as one of ours."""
    headers = {
        "content-disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "content-security-policy": "sandbox",
        "x-content-type-options": "nosniff",
        "cache-control": "no-store",
    }
    return Response(data, 200, headers, "application/octet-stream")


async def original_file(hub: Hub, caller: Caller, doc_id: str) -> Response:
    if not OPERATIONS["read_document"].open_to(caller):
        raise Refusal("FORBIDDEN", "This key may not read documents.")
    hub.rates.count(caller, writes=False)
    check_storable(doc_id)
    return attachment(*await Call(hub, caller, "").read(lambda reader: documents.original(reader, doc_id)))


async def backup_file(hub: Hub, who: Caller | None) -> Response:
    """`who` is what `Hub.identify` gave."""
    Call(hub, who, "").require_owner()
    await hub.run(lambda conn: conn.execute("SELECT"))
    now = datetime.now(UTC)

    def pieces() -> Generator[bytes]:
        size = 0
        with closing(backup.stream(hub.database.url, hub.settings)) as stream:
            for piece in stream:
                size += len(piece)
                yield piece
        hub.database.run(lambda conn: backup.record(conn, now, size))

    return _Zip(backup.file_name(now), pieces())


async def export_file(hub: Hub, caller: Caller, within: str | None) -> Response:
    if not OPERATIONS["read_brain_file"].open_to(caller):
        raise Refusal("FORBIDDEN", "This key may not read notes.")
    hub.rates.count(caller, writes=False)
    check_storable(within)
    folder = paths.folder(within) if within else None

    def read(view: Callable[[Reader], T]) -> T:
        """The key is recognised afresh for each part, so a slow download outlasts no revocation."""

        def job(conn: Conn) -> T:
            now = callers.by_key_id(conn, caller.key_id) if caller.key_id else callers.owner(conn, caller.project)
            return reader.read(conn, now, view)

        return hub.database.run(job)

    note_ids = await Call(hub, caller, "").read(lambda reader: export.chosen(reader, folder))
    return _Zip(f"{caller.project}-export.zip", zipped(export.members(read, note_ids, with_log=folder is None)))


@router.post("/api/v1/backups", operation_id="download_backup", tags=["backups"])
async def download_backup(request: Request) -> Response:
    """A backup of every project, as a zip file. It holds everyone's private notes, so it is for the owner key."""
    hub: Hub = request.app.state.hub
    return await backup_file(hub, await hub.identify(http.key_of(request)))


@router.get("/api/v1/export", operation_id="download_export", tags=["backups"])
async def download_export(request: Request, within: str | None = None, project: str | None = None) -> Response:
    """All that you may read, or one space or folder of it, as a zip file of Markdown and documents."""
    hub: Hub = request.app.state.hub
    return await export_file(hub, await in_project(hub, await hub.identify(http.key_of(request)), project), within)


@router.get("/api/v1/documents/{doc_id}/original", operation_id="download_document", tags=["documents"])
async def download_document(request: Request, doc_id: str, project: str | None = None) -> Response:
    """The file itself."""
    hub: Hub = request.app.state.hub
    return await original_file(hub, await in_project(hub, await hub.identify(http.key_of(request)), project), doc_id)
