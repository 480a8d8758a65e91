"""Controls the steps of a run: explains their failures, and stops them when the run is ended."""

import asyncio
from collections.abc import Callable, Coroutine
from datetime import timedelta
from typing import Any, TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError

from activities.heartbeat import beating
from activities.runtime import Activities, Runtime
from commonbrain.core.db.database import Conn
from commonbrain.core.rules.jobs import Ending, Job
from commonbrain.core.rules.refusal import Refusal
from commonbrain.models.rules import ModelFailure
from commonbrain.runs import store as run_store

T = TypeVar("T")

EXPLAINED = "Explained"
"""The type of a failure whose message is our own sentence, safe for Temporal and for the user."""


def explained(error: Refusal | ModelFailure) -> ApplicationError:
    """Turns a refusal or a model's failure into an error that tells Temporal whether to retry."""
    delay = None
    if isinstance(error, Refusal):
        is_final = error.status != "UNAVAILABLE"
    else:
        is_final = not error.passing
        if error.wait:
            delay = timedelta(seconds=error.wait)
    return ApplicationError(str(error), type=EXPLAINED, non_retryable=is_final, next_retry_delay=delay)


async def in_store(runtime: Runtime, step: Callable[[Conn], T]) -> T:
    """Runs a step in PostgreSQL, and raises its refusals as explained failures."""

    def run(conn: Conn) -> T:
        try:
            return step(conn)
        except (Refusal, ModelFailure) as error:
            raise explained(error) from None

    return await runtime.run_patiently(run)


async def while_wanted(runtime: Runtime, job: Job, work: Coroutine[Any, Any, T]) -> T | None:
    """Awaits `work` with heartbeats. Once the run has been ended, it drops the work and gives None."""
    task = asyncio.ensure_future(work)

    async def watch() -> T | None:
        while True:
            await asyncio.wait([task], timeout=0.5)
            if task.done():
                return task.result()
            if not await runtime.run_patiently(lambda conn: run_store.is_wanted(conn, job)):
                return None

    try:
        return await beating(watch())
    finally:
        task.cancel()


class Running(Activities):
    @activity.defn
    async def end_run(self, ending: Ending) -> None:
        """Records how a run stopped, unless it has ended already."""
        run_id, reason = ending.job.id, ending.reason or None
        await self.runtime.run(lambda conn: run_store.end(conn, run_id, ending.status, reason))
