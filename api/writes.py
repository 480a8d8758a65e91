"""Starting the workflows of recorded changes, and waiting for their outcomes."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from temporalio.client import Client
from temporalio.service import RPCError

from adapters import temporal
from brain.changes import recording
from brain.changes.commit import Commit
from brain.rules import jobs
from brain.rules.refusal import Refusal
from brain.store.database import Conn, Row

Run = Callable[[Callable[[Conn], Any]], Awaitable[Any]]

_BATCH = 200
_RETRY_SECONDS = 0.25
_OWN_NEWS_SECONDS = 0.002
_STAY_SECONDS = 1
_LULL_STEPS, _LULL_STEP_SECONDS = 5, 0.004


class Writes:
    """A lone change gets a workflow of its own. Those that arrive for its project while it runs share it."""

    def __init__(self, run: Run) -> None:
        self.temporal: Client | None = None
        self._run = run
        self._watched: dict[str, set[asyncio.Future[Row]]] = {}
        self._queued: dict[str, dict[str, None]] = {}
        self._drivers: dict[str, asyncio.Task[None]] = {}
        self._news = asyncio.Event()
        self._staying: WeakValueDictionary[str, asyncio.Future[None]] = WeakValueDictionary()

    @contextmanager
    def watch(self, change_id: str) -> Iterator[asyncio.Future[Row]]:
        """Begin before the change is recorded: someone else's workflow may settle it at once."""
        outcome: asyncio.Future[Row] = asyncio.get_running_loop().create_future()
        self._watched.setdefault(change_id, set()).add(outcome)
        try:
            yield outcome
        finally:
            self._watched[change_id].remove(outcome)
            if not self._watched[change_id]:
                del self._watched[change_id]

    def look(self) -> None:
        self._news.set()

    async def collect(self) -> None:
        """Looks for what other processes settled when PostgreSQL has news, and now and then in case some was lost."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(0.5):
                    await self._news.wait()
            # The news of this process's own commit comes a moment before its outcomes, which leave nothing to ask for.
            await asyncio.sleep(_OWN_NEWS_SECONDS)
            self._news.clear()
            wanted = [id for id, futures in self._watched.items() if not all(each.done() for each in futures)]
            with suppress(Refusal):
                if wanted:
                    self.answer(await self._run(partial(recording.settled, change_ids=wanted)))

    def answer(self, settled: list[Row]) -> None:
        for row in settled:
            self._queued.get(row.project_id, {}).pop(row.id, None)
            for outcome in self._watched.get(row.id, ()):
                if not outcome.done():
                    outcome.set_result(row)

    async def apply(
        self, project: str, change_id: str, job: jobs.Job | None, outcome: asyncio.Future[Row] | None
    ) -> Row:
        """The settled change. With no `outcome` from `watch`, it was recorded by an earlier request."""
        with ExitStack() as stack:
            if outcome is None:
                outcome = stack.enter_context(self.watch(change_id))
                self.look()
            if job:
                while not await self.started(
                    lambda client: temporal.start(client, job, "decide", {"decision": change_id})
                ):
                    await asyncio.sleep(_RETRY_SECONDS)
            elif not outcome.done():
                self._queued.setdefault(project, {})[change_id] = None
                if project not in self._drivers:
                    self._drivers[project] = asyncio.create_task(self._drive(project))
            return await outcome

    async def started(self, start: Callable[[Client], Awaitable[None]]) -> bool:
        """False while Temporal is away. The reconcile workflow starts whatever nobody else did."""
        with suppress(RPCError):
            if self.temporal:
                await start(self.temporal)
                return True
        return False

    async def _drive(self, project: str) -> None:
        queued = self._queued[project]
        try:
            while batch := list(queued)[:_BATCH]:
                with self.watch(batch[0]) as first:
                    if await self.started(partial(temporal.start_writes, writes=jobs.Writes(project, batch))):
                        await asyncio.wait([first], timeout=1)
                        for change_id in batch:
                            queued.pop(change_id, None)
                        if first.done() and (staying := self._staying.get(project)):
                            await asyncio.wait([staying], timeout=_STAY_SECONDS)
                    else:
                        await asyncio.sleep(_RETRY_SECONDS)
        finally:
            del self._drivers[project], self._queued[project]

    async def host(self, project: str, commit: Commit) -> list[jobs.Job]:
        """Runs a workflow's commit in this process, and again for as long as more changes follow closely.

        A workflow takes as much of the processor as ten changes do. It ends at once if it has work to start.
        """
        loop = asyncio.get_running_loop()
        until = loop.time() + _STAY_SECONDS
        ended = self._staying[project] = loop.create_future()
        try:
            while True:
                started = await commit(lambda settled: loop.call_soon_threadsafe(self.answer, settled))
                if started or loop.time() > until or not await self._more(project):
                    return started
        finally:
            ended.set_result(None)

    async def _more(self, project: str) -> bool:
        for _ in range(_LULL_STEPS):
            # Sleeping first lets those who were just answered write again, and one transaction serves them all.
            await asyncio.sleep(_LULL_STEP_SECONDS)
            if self._queued.get(project):
                return True
        return False
