"""Wakes the workflows that follow a project's log, at the next lull or within seconds."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import psycopg
from temporalio.service import RPCError

from activities.runtime import Runtime
from commonbrain.adapters import temporal
from commonbrain.core.db.database import CHANNEL, PASSING_ERRORS, Conn
from commonbrain.core.rules.jobs import Job
from commonbrain.review.store import items as review_items
from commonbrain.search import embedders
from commonbrain.search.store import upgrading, vectors
from commonbrain.vaults.store import remotes
from worker.planner import Statistics

Behind = Callable[[Conn], list[Job]]
"""Gives the jobs of one kind that have fallen behind the log."""

_LULL_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 5
# A flood is this many log entries within `_LULL_SECONDS`. It keeps the machine busy, so followers wait longer.
# Commits would not show it: the more writers there are, the more changes share one.
_FLOOD_ENTRIES = 6
_LONGEST_IN_A_FLOOD_SECONDS = 15


async def _count_notices(news: psycopg.AsyncConnection, seconds: float, enough: int | None = None) -> int:
    """Listens for so long, or for `enough` notices, and counts them."""
    return len([notice async for notice in news.notifies(timeout=seconds, stop_after=enough)])


async def _count_entries(news: psycopg.AsyncConnection) -> int:
    """Gives the length of all logs together."""
    cursor = await news.execute("SELECT coalesce(sum(head), 0) FROM projects")
    [(entries,)] = await cursor.fetchall()
    return int(entries)


async def _wait_for_a_lull(news: psycopg.AsyncConnection) -> None:
    """Waits out a burst of writes. Followers would redo their work at each one, and slow the writers down."""
    began, entries = time.monotonic(), await _count_entries(news)
    while await _count_notices(news, _LULL_SECONDS):
        before, entries = entries, await _count_entries(news)
        longest = _LONGEST_IN_A_FLOOD_SECONDS if entries - before >= _FLOOD_ENTRIES else _LONGEST_WAIT_SECONDS
        if time.monotonic() > began + longest:
            return


async def _follow(
    runtime: Runtime, followers: list[Behind], statistics: Statistics, news: psycopg.AsyncConnection
) -> None:
    """Starts the jobs that are behind the log, after each burst of writes and at intervals. Ends only by an error."""
    await news.execute(f"LISTEN {CHANNEL}")
    while True:
        await asyncio.to_thread(runtime.database.run, statistics.refresh)
        # Every project each time, so that a workflow which Temporal has lost is started again too.
        for behind in followers:
            for job in await asyncio.to_thread(runtime.database.run, behind):
                await temporal.start(runtime.temporal, job)
        await _count_notices(news, runtime.settings.reconcile_seconds, enough=1)
        await _wait_for_a_lull(news)


async def follow(runtime: Runtime) -> None:
    """Wakes the followers whenever a log grows, and starts again after an outage."""
    embedder = embedders.chosen(runtime.settings.embedding)
    statistics = Statistics()
    while True:
        with suppress(*PASSING_ERRORS, RPCError):
            followers: list[Behind] = [upgrading.behind, remotes.behind, review_items.behind]
            if embedder is not None:
                has_vectors = await asyncio.to_thread(runtime.database.run, vectors.install)
                if has_vectors:
                    followers.append(partial(vectors.behind, model=embedder.name))
            news = await psycopg.AsyncConnection.connect(runtime.database.url, autocommit=True)
            async with news:
                await _follow(runtime, followers, statistics, news)
        await asyncio.sleep(1)
