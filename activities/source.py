"""Runs the round of a source or an import. Temporal learns its state, and nothing of its files."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from temporalio import activity
from temporalio.service import RPCError

from activities.heartbeat import beating
from activities.runtime import Activities, Outage, workflow_id
from commonbrain.adapters import temporal
from commonbrain.core.db.database import Conn, is_outage, log_fault
from commonbrain.core.rules.jobs import Job, Progress
from commonbrain.imports.changes.moving_in import MoveIn
from commonbrain.mirrors import store
from commonbrain.mirrors.changes.attempts import Attempt, Stopped
from commonbrain.mirrors.changes.rounds import Round
from commonbrain.mirrors.rules.mirror import Mirror
from commonbrain.mirrors.trees import opening

log = logging.getLogger(__name__)

# A round can take an hour, so rounds must not use up the threads that every other step shares.
_THREADS = ThreadPoolExecutor(8, "round")
_FAULT = "The worker failed at it. The server's log says why."


class Syncing(Activities):
    @activity.defn
    async def sync_source(self, job: Job) -> Progress:
        """Runs a round if one is due, and says how long to wait if another is to come."""
        mirror, wait = await self.runtime.run(lambda conn: _when(conn, job))
        if mirror and wait == 0:
            if mirror.state == "receiving":
                # Its file never came whole.
                await self.runtime.run(lambda conn: store.delete(conn, job.id))
            else:
                await self._run_round(mirror)
            mirror, wait = await self.runtime.run(lambda conn: _when(conn, job))
        if mirror is None:
            await asyncio.to_thread(opening.sweep, job.id)
            return Progress("removed")
        return Progress(mirror.state, wait)

    async def _run_round(self, mirror: Mirror) -> None:
        """Runs a round on a thread. A failure of the source's own is stored, and waits for the next round."""
        await asyncio.to_thread(opening.sweep, mirror.id)
        loop = asyncio.get_running_loop()

        def start(jobs: list[Job]) -> None:
            for job in jobs:
                # The reconcile workflow starts any that this does not.
                with suppress(RPCError, TimeoutError):
                    asyncio.run_coroutine_threadsafe(temporal.start(self.runtime.temporal, job), loop).result(10)

        kind: type[Attempt] = MoveIn if mirror.product else Round
        this_round = kind(self.runtime.database, self.settings, mirror, workflow_id(), start)
        try:
            await beating(loop.run_in_executor(_THREADS, this_round.run))
        except Stopped:
            return
        except Exception as error:
            if is_outage(error):
                raise Outage from None
            if await asyncio.to_thread(this_round.fail, _FAULT):
                log_fault(log, f"A round of {mirror.id} failed", error)
        finally:
            this_round.stopping.set()


def _when(conn: Conn, job: Job) -> tuple[Mirror | None, float | None]:
    """Gives the mirror, and the seconds until its next round if it has one."""
    seconds = store.seconds_until_due(conn, job.id)
    mirror = store.load(conn, job.project, job.id)
    if seconds is None:
        return mirror, None
    return mirror, max(seconds, 0)
