"""Embeds the passages that have been written since the last time."""

import asyncio
import os
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from temporalio import activity

from activities.heartbeat import beating
from activities.runtime import Activities
from commonbrain.core.notes.rules.passages import Passage
from commonbrain.core.rules.embedding import Lane
from commonbrain.core.rules.jobs import Job, Progress
from commonbrain.search import embedders
from commonbrain.search.embedding_process import EmbeddingProcesses
from commonbrain.search.store import upgrading, vectors

BACKLOG = "backlog"
"""The status of a turn that has left enough for more cores."""

_AT_ONCE = 32
_TURN_SECONDS = 15
_LANE_SECONDS = 60
# How far back in the log a turn looks for ordinary writes that wait behind a backlog.
_FRESH_ENTRIES = 5000
# Each holds the model, at about 130 MB.
_MOST_FOR_LANES = 4

# The cursor has a process of its own, so that a fresh write never waits behind the lanes.
_for_the_cursor = EmbeddingProcesses(1)
_for_lanes = EmbeddingProcesses(min(max((os.cpu_count() or 1) - 1, 1), _MOST_FOR_LANES))
# A slow endpoint must not use up the threads that every step shares.
_for_an_endpoint = ThreadPoolExecutor(1)


def _needs_embedding(passage: vectors.PendingPassage, embedder: embedders.Embedder) -> bool:
    """Tells whether a passage is to be sent. A hosted model is sent only normal text."""
    may_see = passage.sensitivity == "normal" or not embedder.hosted
    return may_see and not passage.embedded


class Embedding(Activities):
    @activity.defn
    async def embed_passages(self, job: Job) -> Progress:
        """Embeds for one turn. Each batch is saved, so being cut off costs only one.

        An index that an earlier release made is brought up to date first, with embeddings on or off.
        """
        ends = time.monotonic() + _TURN_SECONDS
        while await self.runtime.run(partial(upgrading.step, project=job.project)):
            activity.heartbeat()
            if time.monotonic() > ends:
                return Progress("working", wait_seconds=0)
        embedder = embedders.chosen(self.settings.embedding)
        if embedder is None or not await self.runtime.run(vectors.installed):
            return Progress("off")
        try:
            return await self._embed_until(ends, job.project, embedder)
        except embedders.Unavailable as error:
            return Progress(str(error), wait_seconds=self.settings.reconcile_seconds)

    async def _embed_until(self, ends: float, project: str, embedder: embedders.Embedder) -> Progress:
        """Follows the cursor. While that has a backlog, ordinary writes further on go first."""
        run = self.runtime.run
        head = await run(partial(vectors.log_head, project=project))
        looked_through = head - _FRESH_ENTRIES
        while time.monotonic() < ends:
            rows = await run(partial(vectors.pending, project=project, model=embedder.name, limit=_AT_ONCE))
            if not rows:
                return Progress("done")
            if len(rows) == _AT_ONCE:
                looked_through = await self._embed_fresh(project, embedder, max(looked_through, rows[-1].seq))
            await self._embed(project, embedder, rows)
            await run(partial(vectors.move_past, project=project, model=embedder.name, batch=rows))
            if rows[-1].seq > head:
                # What has been written since this turn began wakes another.
                return Progress("done")
            activity.heartbeat()
        # An endpoint has its own cores, and its own limits.
        status = BACKLOG if isinstance(embedder, embedders.Local) else "working"
        return Progress(status, wait_seconds=0)

    @activity.defn
    async def embed_lane(self, lane: Lane) -> Lane | None:
        """Embeds a lane for a minute, on whichever worker. Gives the rest of it, or None if the cursor has that."""
        embedder = embedders.chosen(self.settings.embedding)
        if embedder is None:
            return None
        ends = time.monotonic() + _LANE_SECONDS
        while time.monotonic() < ends:
            rows = await self.runtime.run(partial(vectors.in_lane, lane=lane, limit=_AT_ONCE))
            if not rows:
                return None
            try:
                await self._embed(lane.project, embedder, rows, _for_lanes)
            except embedders.Unavailable:
                return None
            lane = replace(lane, before_seq=rows[-1].seq, before_number=rows[-1].number)
            activity.heartbeat()
        return lane

    async def _embed_fresh(self, project: str, embedder: embedders.Embedder, after: int) -> int:
        """Embeds the next ordinary writes after a log id, and gives the log id up to which it has looked."""
        head = await self.runtime.run(partial(vectors.log_head, project=project))
        rows = await self.runtime.run(partial(vectors.fresh, project=project, after=after, limit=_AT_ONCE))
        for start in range(0, len(rows), _AT_ONCE):
            await self._embed(project, embedder, rows[start : start + _AT_ONCE])
            activity.heartbeat()
        return rows[-1].seq if rows else head

    async def _embed(
        self,
        project: str,
        embedder: embedders.Embedder,
        rows: list[vectors.PendingPassage],
        processes: EmbeddingProcesses = _for_the_cursor,
    ) -> None:
        due = [row for row in rows if _needs_embedding(row, embedder)]
        if not due:
            return
        texts = [Passage(0, row.text, row.heading, row.name).prose for row in due]
        if isinstance(embedder, embedders.Local):
            made = await beating(processes.passages(embedder, texts))
        else:
            made = await beating(asyncio.wrap_future(_for_an_endpoint.submit(embedder.passages, texts)))
        await self.runtime.run(partial(vectors.save, project=project, model=embedder.name, passages=due, made=made))
