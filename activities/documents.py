"""Reading an uploaded file, and making it searchable."""

import asyncio
from pathlib import PurePath

from temporalio import activity

from activities.heartbeat import beating
from activities.runtime import Activities, workflow_id
from adapters import extraction
from brain.changes import uploading
from brain.rules import secrets
from brain.rules.documents import Filing, Text
from brain.rules.jobs import Job
from brain.settings import Settings
from brain.store import uploads
from brain.store.database import Conn


def _read(settings: Settings, filing: Filing, data: bytes) -> tuple[Text, int, list[int]]:
    caps = settings.extraction_seconds, settings.extraction_memory_mib
    found = extraction.extract(filing.name, data, seconds=caps[0], memory_mib=caps[1])
    title = filing.title or found.title or PurePath(filing.name).stem
    text, redacted = Text(title, [(part.heading, part.text, part.page) for part in found.parts]).redacted()
    # The original would still hold a credential in what extraction leaves out.
    redacted = redacted or int(any(map(secrets.find, extraction.unseen(filing.name, data))))
    return text, redacted, found.unread_pages


class Documents(Activities):
    @activity.defn
    async def extract_text(self, job: Job) -> None:
        run = self.runtime.run
        upload = await run(lambda conn: uploading.begin_step(conn, job))
        data = upload and not upload.was_read and await run(lambda conn: uploads.original(conn, job.id))
        if isinstance(data, bytes):
            try:
                read = await beating(asyncio.to_thread(_read, self.settings, Filing(**upload.filing), data))
            except extraction.Unreadable as error:
                reason = error.reason
                return await run(lambda conn: uploads.fail(conn, job.id, reason))
            await beating(run(lambda conn: uploading.keep_text(conn, job.id, *read)))
        return None

    @activity.defn
    async def index_document(self, job: Job) -> list[Job]:
        by = workflow_id()

        def index(conn: Conn) -> list[Job]:
            if upload := uploading.begin_step(conn, job):
                uploading.index_ahead(conn, upload)
                return uploading.publish(conn, self.settings, upload, by)
            return []

        return await beating(self.runtime.run(index))

    @activity.defn
    async def sweep_passages(self, job: Job) -> str:
        return await beating(self.runtime.run(lambda conn: uploading.sweep(conn, job)))
