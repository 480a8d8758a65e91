"""Brings a backup remote up to date, when the log has grown or someone has pushed there."""

from datetime import timedelta

from temporalio import workflow

from workflows import steps

with workflow.unsafe.imports_passed_through():
    from activities.remote import Mirroring
    from commonbrain.core.rules.jobs import Job


@workflow.defn
class Remote(steps.Wakeable):
    @workflow.run
    async def run(self, job: Job) -> str:
        """Pushes to the backup remote, again after each wait or waking, until nothing is left to wait for."""
        while True:
            self._woken = False
            progress = await workflow.execute_activity_method(
                Mirroring.mirror_remote,
                job,
                start_to_close_timeout=timedelta(hours=1),
                heartbeat_timeout=timedelta(seconds=20),
                retry_policy=steps.UNTIL_DONE,
            )
            await steps.start(progress.jobs)
            if progress.wait_seconds is not None:
                await steps.sleep(progress.wait_seconds, unless=lambda: self._woken)
            elif not self._woken:
                return progress.status
            if workflow.info().get_current_history_length() > 1000:
                workflow.continue_as_new(job)
