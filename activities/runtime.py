"""Gives every activity the settings, the database and Temporal's client."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError

from activities.heartbeat import beating
from commonbrain.core.db.database import Conn, Database, is_outage, log_fault
from commonbrain.settings import Settings

T = TypeVar("T")

log = logging.getLogger(__name__)

_OUTAGE_SECONDS = 1


class Outage(ApplicationError):
    """A step failed through no fault of its own."""

    def __init__(self) -> None:
        super().__init__("PostgreSQL is away or full. The step will be tried again.", type="Outage")


async def through_outages(work: Callable[[], Awaitable[T]]) -> T:
    """Does the work, with heartbeats, until no outage stops it. An outage then takes none of a step's limited tries."""
    while True:
        with suppress(Outage):
            return await beating(work())
        activity.heartbeat()
        await asyncio.sleep(_OUTAGE_SECONDS)


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    database: Database
    temporal: Client
    _turns: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def run_in_turn(self, project: str, job: Callable[[Conn], T]) -> T:
        """Runs a job that takes a project's lock, after the others of this process that do.

        If each waited for the lock on a connection, they could use up the pool.
        """
        async with self._turns.setdefault(project, asyncio.Lock()):
            return await self.run(job)

    async def run_patiently(self, job: Callable[[Conn], T]) -> T:
        """Runs a job for a step that is tried only so often, and waits for PostgreSQL if need be."""
        return await through_outages(partial(self.run, job))

    async def run(self, job: Callable[[Conn], T]) -> T:
        """Runs a job on a thread with a connection.

        Temporal is told only the kind of a failure, since its message may quote a note.
        """
        try:
            return await asyncio.to_thread(self.database.run, job)
        except ApplicationError:
            raise
        except Exception as error:
            if is_outage(error):
                raise Outage from None
            log_fault(log, f"{activity.info().activity_type} failed", error)
            kind = type(error).__name__
        raise ApplicationError("The step failed, and will be tried again.", type=kind)


class Activities:
    """The base of each workflow's steps. worker/registry.py lists them."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.settings = runtime, runtime.settings


def workflow_id() -> str:
    """Gives the id of the workflow whose step is running."""
    return activity.info().workflow_id or ""
