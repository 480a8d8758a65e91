"""Applying recorded changes, and starting the work that follows from them."""

from collections.abc import Awaitable, Callable

from temporalio import activity

from activities.runtime import Activities, Runtime, workflow_id
from adapters import temporal
from brain.changes.commit import Commit, Tell, commit
from brain.rules.jobs import Job, Writes

Host = Callable[[str, Commit], Awaitable[list[Job]]]
"""The API process, whose callers wait for the outcomes."""


class Writing(Activities):
    def __init__(self, runtime: Runtime, host: Host = lambda _, once: once(None)) -> None:
        super().__init__(runtime)
        self._host = host

    @activity.defn
    async def commit_changes(self, writes: Writes) -> list[Job]:
        project, by = writes.project, workflow_id()

        def once(tell: Tell | None) -> Awaitable[list[Job]]:
            return self.runtime.run_in_turn(project, lambda conn: commit(conn, self.settings, project, by, tell=tell))

        return await self._host(project, once)

    @activity.defn
    async def start_jobs(self, jobs: list[Job]) -> None:
        for job in jobs:
            await temporal.start(self.runtime.temporal, job)
