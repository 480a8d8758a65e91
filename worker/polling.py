"""Asks sources, backup remotes and repositories whether they have changed.

Asking costs no Temporal action: a workflow is started only for one that has.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import TypeVar

from temporalio.service import RPCError

from activities.runtime import Runtime
from commonbrain.adapters import temporal
from commonbrain.analysis import store as analysis_store
from commonbrain.analysis.changes import polling as repository_polling
from commonbrain.core.db.database import PASSING_ERRORS, Conn, Database, log_fault
from commonbrain.core.rules.jobs import Job
from commonbrain.mirrors import store as mirror_store
from commonbrain.mirrors.changes import polling as source_polling
from commonbrain.mirrors.rules.mirror import Mirror
from commonbrain.settings import Settings
from commonbrain.vaults.changes import mirroring
from commonbrain.vaults.store import remotes

T = TypeVar("T")

log = logging.getLogger(__name__)

_OUTAGES = (RPCError, *PASSING_ERRORS)
_AT_ONCE = 8
# A listing can take an hour, so it must not use up the threads that every step shares.
_listing_threads = ThreadPoolExecutor(_AT_ONCE, "listing")


async def _keep_asking(
    runtime: Runtime,
    pause: float,
    due: Callable[[Conn], list[T]],
    name_of: Callable[[T], Hashable],
    ask: Callable[[Database, Settings, T], Awaitable[list[Job]]],
) -> None:
    """Asks whatever is due after each pause, and starts the jobs that it gives. A slow one holds up no other."""
    asking: dict[Hashable, asyncio.Task[None]] = {}
    turns = asyncio.Semaphore(_AT_ONCE)

    async def ask_and_start(subject: T) -> None:
        try:
            # After an outage it is asked again, and the reconcile workflow starts a job that was left.
            with suppress(*_OUTAGES):
                async with turns:
                    jobs = await ask(runtime.database, runtime.settings, subject)
                for job in jobs:
                    await temporal.start(runtime.temporal, job)
        except Exception as error:
            log_fault(log, "A poll failed", error)
        finally:
            del asking[name_of(subject)]

    while True:
        with suppress(*_OUTAGES):
            for subject in await asyncio.to_thread(runtime.database.run, due):
                if name_of(subject) not in asking:
                    asking[name_of(subject)] = asyncio.create_task(ask_and_start(subject))
        await asyncio.sleep(pause)


async def _poll_source(database: Database, settings: Settings, source: Mirror) -> list[Job]:
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(_listing_threads, source_polling.poll, database, settings, source)


async def keep(runtime: Runtime) -> None:
    """Polls each source, backup remote and repository at its interval, for as long as the worker runs."""
    remote_seconds = runtime.settings.remote_poll_seconds
    repository_seconds = runtime.settings.repository_poll_seconds
    unheard = partial(remotes.not_heard_from, seconds=remote_seconds)
    polls = [
        _keep_asking(runtime, 1, mirror_store.take_due, attrgetter("id"), _poll_source),
        _keep_asking(runtime, remote_seconds / 4, unheard, attrgetter("id"), mirroring.poll),
    ]
    if repository_seconds:
        name_of = attrgetter("project_id", "name")
        polls.append(
            _keep_asking(runtime, repository_seconds, analysis_store.followed, name_of, repository_polling.poll)
        )
    await asyncio.gather(*polls)
