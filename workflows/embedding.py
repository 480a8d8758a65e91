"""Brings a project's embeddings up to date, and ends once nothing has woken it for a minute."""

import asyncio
from datetime import timedelta

from temporalio import workflow
from temporalio.workflow import ActivityConfig

from workflows import steps

with workflow.unsafe.imports_passed_through():
    from activities.embedding import BACKLOG
    from activities.embedding import Embedding as Steps
    from commonbrain.core.rules.embedding import Lane
    from commonbrain.core.rules.jobs import Job

_LINGER_SECONDS = 60
_LANES = 8
_TURN = ActivityConfig(
    start_to_close_timeout=timedelta(minutes=30),
    heartbeat_timeout=timedelta(seconds=20),
    retry_policy=steps.UNTIL_DONE,
)


async def _embed_lane(lane: Lane) -> None:
    rest: Lane | None = lane
    while rest:
        rest = await workflow.execute_activity_method(Steps.embed_lane, rest, **_TURN)


@workflow.defn
class Embedding(steps.Wakeable):
    @workflow.run
    async def run(self, job: Job) -> str:
        """Embeds passages until none is left, and ends unless it is woken again soon.

        A backlog is also embedded from its other end, in lanes that idle cores and further workers take.
        """
        lanes: list[asyncio.Task[None]] = []
        while True:
            self._woken = False
            progress = await workflow.execute_activity_method(Steps.embed_passages, job, **_TURN)
            if progress.status == BACKLOG and all(lane.done() for lane in lanes):
                lanes = [asyncio.create_task(_embed_lane(Lane(job.project, n, _LANES))) for n in range(_LANES)]
            if progress.wait_seconds is None:
                await steps.sleep(_LINGER_SECONDS, unless=lambda: self._woken)
                if not self._woken:
                    return progress.status
            elif progress.wait_seconds:
                await workflow.sleep(progress.wait_seconds, summary=progress.status)
            if workflow.info().get_current_history_length() > 1000:
                workflow.continue_as_new(job)
