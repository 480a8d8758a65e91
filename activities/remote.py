"""Keeping a backup remote up to date."""

import asyncio
import logging

from temporalio import activity

from activities.heartbeat import beating
from activities.runtime import Activities, workflow_id
from commonbrain.core.db.database import is_outage, log_fault
from commonbrain.core.rules.jobs import Job, Progress
from commonbrain.core.rules.refusal import Refusal
from commonbrain.vaults.changes import mirroring
from commonbrain.vaults.store import remotes

log = logging.getLogger(__name__)

_LONGEST_RETRY_SECONDS = 300


class Mirroring(Activities):
    @activity.defn
    async def mirror_remote(self, job: Job) -> Progress:
        """Runs one round. A failure is stored and waited out, and Temporal learns only that there was one."""
        remote = await self.runtime.run(lambda conn: remotes.load(conn, job.project))
        if remote is None or remote.id != job.id:
            await asyncio.to_thread(mirroring.discard_mirror, job.id)
            return Progress("disconnected")
        this_round = mirroring.Round(self.runtime.database, self.settings, remote, workflow_id())
        try:
            await beating(this_round.run())
            return Progress("current", jobs=this_round.jobs)
        except Refusal as refusal:
            why = str(refusal)
        except Exception as error:
            # The folder of a mirror may be swept away in mid-round, which is no fault.
            if remote.failures and not is_outage(error):
                log_fault(log, f"The remote {remote.id} could not be brought up to date", error)
            why = "The worker could not prepare the commits. If that lasts, its log says why."
            await asyncio.to_thread(mirroring.discard_mirror, job.id)
        await self.runtime.run(lambda conn: remotes.save_failure(conn, job.id, why))
        return Progress("failing", min(2**remote.failures, _LONGEST_RETRY_SECONDS), this_round.jobs)
