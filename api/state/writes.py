"""Starts the workflows of recorded changes, and hands their outcomes to the requests that wait.

A write goes like this:

1. The request begins to `watch` for its outcome, records its change, and calls `apply`.
2. `apply` queues the change. One task for each project starts a `Write` workflow for the queue.
3. The workflow's step, in activities/write.py, runs in this same process. It commits every
   recorded change of the project, and gives the outcomes to a `Handover`, which wakes the requests.
4. The step asks the `Handover` whether more changes follow, and commits those too. No other
   workflow is started for the project meanwhile.

A small change that comes alone has its workflow started early, while it is being recorded.

If another process commits a change, `collect_outcomes` reads the outcome from PostgreSQL.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Protocol, TypeVar

from temporalio.client import Client
from temporalio.service import RPCError

from commonbrain.adapters import temporal
from commonbrain.core.db.database import Conn
from commonbrain.core.ledger.changes import recording
from commonbrain.core.ledger.store.ledger import Settled
from commonbrain.core.rules import jobs
from commonbrain.core.rules.refusal import Refusal

T = TypeVar("T")

_BATCH = 200
_RETRY_SECONDS = 0.25
_POLL_SECONDS = 0.5
_OWN_NEWS_SECONDS = 0.002
# How long a project's next workflow waits for the one before it.
_WORKFLOW_SECONDS = 1
_RECORDING_STEP_SECONDS = 0.001
_LULL_STEPS = 5
_LULL_STEP_SECONDS = 0.004


class Run(Protocol):
    """Runs a job with a connection, as `Hub.run` does."""

    def __call__(self, job: Callable[[Conn], T]) -> Awaitable[T]: ...


class Handover:
    """Passes outcomes from one running commit step to the requests, and tells it of new changes."""

    def __init__(self, writes: "Writes", project: str) -> None:
        self._writes, self._project = writes, project
        self._loop = asyncio.get_running_loop()
        self.ended: asyncio.Future[None] = self._loop.create_future()
        # Those who were just answered often write again. This is how many of them have not yet.
        self._expected = 0
        self._all_are_back = asyncio.Event()

    def tell(self, outcomes: list[Settled]) -> None:
        """Wakes the requests that wait for these outcomes. It may be called on any thread."""
        self._loop.call_soon_threadsafe(self._answer, outcomes)

    def _answer(self, outcomes: list[Settled]) -> None:
        self._writes.answer(outcomes)
        self._expected += len(outcomes)
        self._all_are_back.clear()

    def note_arrival(self) -> None:
        """Counts a new change, and ends the wait in `more_follow` once as many have come as were answered."""
        if self._expected:
            self._expected -= 1
            if not self._expected:
                self._all_are_back.set()

    async def more_follow(self) -> bool:
        """Waits a moment, so that one transaction serves many, and says whether changes wait."""
        while self._project in self._writes.recording:
            await asyncio.sleep(_RECORDING_STEP_SECONDS)
        for _ in range(_LULL_STEPS):
            with suppress(TimeoutError):
                async with asyncio.timeout(_LULL_STEP_SECONDS):
                    await self._all_are_back.wait()
            self._all_are_back.clear()
            if self._writes.has_queued(self._project):
                self._expected = 0
                return True
        return False


class Writes:
    """Gives a lone change a workflow of its own. Changes that arrive while it runs share it."""

    def __init__(self, run: Run) -> None:
        self.temporal: Client | None = None
        self._run = run
        self._has_news = asyncio.Event()
        # By the id of the change.
        self._watched: dict[str, set[asyncio.Future[Settled]]] = {}
        self._early_starts: dict[str, asyncio.Task[bool]] = {}
        # The projects that have a workflow for a change that is still being recorded.
        self.recording: set[str] = set()
        # These three are by project. A queue is a dict that is used as an ordered set of ids.
        self._queues: dict[str, dict[str, None]] = {}
        self._starters: dict[str, asyncio.Task[None]] = {}
        self._handovers: dict[str, Handover] = {}

    @contextmanager
    def watch(self, change_id: str) -> Iterator[asyncio.Future[Settled]]:
        """Gives a future for a change's outcome.

        Begin before the change is recorded: someone else's workflow may settle it at once.
        """
        outcome: asyncio.Future[Settled] = asyncio.get_running_loop().create_future()
        self._watched.setdefault(change_id, set()).add(outcome)
        try:
            yield outcome
        finally:
            self._watched[change_id].remove(outcome)
            if not self._watched[change_id]:
                del self._watched[change_id]
                self._early_starts.pop(change_id, None)

    @contextmanager
    def starting_early(self, project: str, change_id: str) -> Iterator[None]:
        """Starts a watched change's workflow while the block records it, unless the project has one under way.

        If the change turns out to be a retry, the workflow finds nothing to do.
        """
        if project in self._starters or project in self.recording:
            yield
            return
        self._early_starts[change_id] = asyncio.create_task(self._start(project, [change_id]))
        self.recording.add(project)
        try:
            yield
        finally:
            self.recording.remove(project)

    async def apply(
        self,
        project: str,
        change_id: str,
        job: jobs.Job | None,
        outcome: asyncio.Future[Settled] | None,
    ) -> Settled:
        """Has a recorded change applied, and waits for its outcome.

        A decision is applied by the workflow of its `job`. `outcome` is what `watch` gave, or None
        for a change that an earlier request recorded.
        """
        with ExitStack() as stack:
            if outcome is None:
                outcome = stack.enter_context(self.watch(change_id))
                self.look_for_outcomes()
            if job:
                await self._send_decision(job, change_id)
            elif not outcome.done():
                self._enqueue(project, change_id)
            return await outcome

    async def started(self, start: Callable[[Client], Awaitable[None]]) -> bool:
        """Calls `start` with Temporal's client, and gives False if Temporal is away.

        The reconcile workflow starts whatever nobody else did.
        """
        with suppress(RPCError):
            if self.temporal:
                await start(self.temporal)
                return True
        return False

    async def _send_decision(self, job: jobs.Job, change_id: str) -> None:
        send = partial(temporal.start, job=job, signal="decide", payload={"decision": change_id})
        while not await self.started(send):
            await asyncio.sleep(_RETRY_SECONDS)

    def _enqueue(self, project: str, change_id: str) -> None:
        self._queues.setdefault(project, {})[change_id] = None
        if project in self._handovers:
            self._handovers[project].note_arrival()
        if project not in self._starters:
            self._starters[project] = asyncio.create_task(self._start_workflows(project))

    def has_queued(self, project: str) -> bool:
        return bool(self._queues.get(project))

    async def _start(self, project: str, change_ids: list[str]) -> bool:
        return await self.started(partial(temporal.start_writes, writes=jobs.Writes(project, change_ids)))

    async def _start_workflows(self, project: str) -> None:
        """Starts one workflow after another for a project, until its queue is empty."""
        queue = self._queues[project]
        try:
            while queue:
                await self._start_workflow(project, list(queue)[:_BATCH])
        finally:
            del self._starters[project], self._queues[project]

    async def _start_workflow(self, project: str, change_ids: list[str]) -> None:
        """Starts a `Write` workflow, waits for it, and unqueues the changes. They stay if it does not start."""
        early = self._early_starts.pop(change_ids[0], None)
        with self.watch(change_ids[0]) as first:
            if not await (early or self._start(project, change_ids)):
                await asyncio.sleep(_RETRY_SECONDS)
                return
            await asyncio.wait([first], timeout=_WORKFLOW_SECONDS)
        # An early workflow may have looked before these changes were recorded, so only an outcome unqueues them.
        if not early:
            for change_id in change_ids:
                self._queues[project].pop(change_id, None)
        handover = self._handovers.get(project)
        if handover and first.done():
            await asyncio.wait([handover.ended], timeout=_WORKFLOW_SECONDS)

    @contextmanager
    def handover(self, project: str) -> Iterator[Handover]:
        """Connects a commit step to the project's requests for as long as the step runs."""
        handover = self._handovers[project] = Handover(self, project)
        try:
            yield handover
        finally:
            handover.ended.set_result(None)
            if self._handovers.get(project) is handover:
                del self._handovers[project]

    def answer(self, outcomes: list[Settled]) -> None:
        """Wakes the requests that wait for these outcomes, and takes the changes off their queues."""
        for settled in outcomes:
            self._queues.get(settled.project_id, {}).pop(settled.id, None)
            for outcome in self._watched.get(settled.id, ()):
                if not outcome.done():
                    outcome.set_result(settled)

    def look_for_outcomes(self) -> None:
        self._has_news.set()

    async def collect_outcomes(self) -> None:
        """Reads what other processes settled: at any news, and now and then in case news was lost."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._has_news.wait()
            # The news of this process's own commit comes a moment before its outcomes, which leave
            # nothing to ask for.
            await asyncio.sleep(_OWN_NEWS_SECONDS)
            self._has_news.clear()
            wanted = self._unanswered()
            if wanted:
                with suppress(Refusal):
                    self.answer(await self._run(partial(recording.settled, change_ids=wanted)))

    def _unanswered(self) -> list[str]:
        return [
            change_id
            for change_id, outcomes in self._watched.items()
            if not all(outcome.done() for outcome in outcomes)
        ]
