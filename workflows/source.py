"""Runs the round of an import, or of a source that has changed or was asked to sync. It ends when none is due."""

from datetime import timedelta

from temporalio import workflow

from workflows import steps

with workflow.unsafe.imports_passed_through():
    from activities.source import Syncing
    from commonbrain.core.rules.jobs import Job


@workflow.defn
class Source(steps.Wakeable):
    @workflow.run
    async def run(self, job: Job) -> str:
        while True:
            self._woken = False
            progress = await workflow.execute_activity_method(
                Syncing.sync_source,
                job,
                start_to_close_timeout=timedelta(days=1),
                heartbeat_timeout=timedelta(seconds=10),
                retry_policy=steps.UNTIL_DONE,
            )
            if progress.wait_seconds is not None:
                await steps.sleep(progress.wait_seconds, unless=lambda: self._woken)
            elif not self._woken:
                return progress.status
            if workflow.info().get_current_history_length() > 1000:
                workflow.continue_as_new(job)
