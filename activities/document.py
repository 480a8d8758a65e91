"""Reads an uploaded file, and makes it a document that search finds."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from temporalio import activity

from activities import apart
from activities.runtime import Activities, through_outages, workflow_id
from commonbrain.core.db.database import Conn
from commonbrain.core.rules.jobs import Job
from commonbrain.core.rules.limits import MIB
from commonbrain.documents import extraction
from commonbrain.documents import store as document_store
from commonbrain.documents.changes import publishing, upload_steps
from commonbrain.search.store import document_passages
from commonbrain.settings import Settings

T = TypeVar("T")

# The steps of a larger upload each get a process of their own, which costs about a second.
_LARGE = 4 * MIB


def _extract(conn: Conn, settings: Settings, job: Job) -> None:
    upload = upload_steps.unfinished(conn, job)
    if upload is None or upload.was_read:
        return
    data = document_store.original(conn, job.id)
    if data is None:
        return
    try:
        reading = upload_steps.read_file(settings, upload.filing, data)
    except extraction.Unreadable as error:
        document_store.fail(conn, job.id, error.reason)
        return
    upload_steps.keep_reading(conn, job.id, reading)


def _index(conn: Conn, settings: Settings, job: Job, workflow: str) -> list[Job]:
    while upload := upload_steps.unfinished(conn, job):
        draft = publishing.draft(conn, upload)
        if draft is None:
            break
        if not document_passages.index_ahead(conn, upload, draft):
            # An earlier attempt may still be at it. Ending here would let the sweep delete what that has written.
            continue
        with suppress(publishing.Overtaken), conn.transaction():
            jobs = publishing.publish(conn, settings, upload, draft, workflow)
            # The review looks at a version's passages at once. `sweep_passages` dates the rest.
            document_passages.date_some(conn, upload)
            return jobs
    return []


def _sweep(conn: Conn, job: Job) -> str:
    while upload := document_store.load(conn, job.project, job.id):
        if document_passages.sweep(conn, upload):
            return upload.status
    return "erased"


class Documents(Activities):
    @activity.defn
    async def extract_text(self, job: Job) -> None:
        """Reads the file and stores its text, or ends the upload with the reason why it cannot."""
        await self._run(job, partial(_extract, settings=self.settings, job=job))

    @activity.defn
    async def index_document(self, job: Job) -> list[Job]:
        """Indexes the text, then publishes it. Gives the jobs that follow."""
        return await self._run(job, partial(_index, settings=self.settings, job=job, workflow=workflow_id()))

    @activity.defn
    async def sweep_passages(self, job: Job) -> str:
        """Dates the new passages, and removes those that are no longer searched. Gives the upload's last status."""
        return await self._run(job, partial(_sweep, job=job))

    async def _run(self, job: Job, step: Callable[[Conn], T]) -> T:
        def begin(conn: Conn) -> int:
            upload_steps.begin_step(conn, job)
            return document_store.size(conn, job.id)

        if await self.runtime.run_patiently(begin) > _LARGE:
            return await through_outages(partial(apart.run, self.runtime.database.url, step))
        return await self.runtime.run_patiently(step)
