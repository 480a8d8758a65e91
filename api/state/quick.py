"""Runs the two statements that most requests need on the event loop: a key's look-up, and recording a small change.

Handing one to a thread takes four times as long as the statement does. Requests that come together share a statement.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

import psycopg
from psycopg.rows import TupleRow

from commonbrain.core.db.database import Statement

T = TypeVar("T")

_PATIENCE_SECONDS = 0.5
# Has the statement planned once, by index, however many values it gets and however the tables grow.
_ONE_PLAN = "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off"


class _Asked(NamedTuple, Generic[T]):
    name: str
    value: T
    row: asyncio.Future[TupleRow | None]


class QuickStatement(Generic[T]):
    """Runs one statement for many values. Each row begins with the name of the value that it is for."""

    def __init__(self, url: str, statement: Callable[[list[T]], Statement]) -> None:
        self._url, self._statement = url, statement
        self._conn: psycopg.AsyncConnection | None = None
        self._waiting: list[_Asked[T]] = []
        self._running: asyncio.Task[None] | None = None
        self._began = 0.0

    async def row(self, name: str, value: T) -> TupleRow | None:
        """Gives a value's row, without the name. None means no row, or an error, or no answer in time.

        After None, use `Hub.run`, which tells those apart. So the statement must be safe to repeat.
        """
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._run_while_asked())
            self._began = time.monotonic()
        elif time.monotonic() > self._began + _PATIENCE_SECONDS:
            return None
        asked = _Asked(name, value, asyncio.get_running_loop().create_future())
        self._waiting.append(asked)
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                return await asked.row
        return None

    async def _run_while_asked(self) -> None:
        """Runs the statement for all who wait. Nobody joins one that has begun, so no answer predates its request."""
        while self._waiting:
            batch = [asked for asked in self._waiting if not asked.row.done()]
            self._waiting, self._began = [], time.monotonic()
            rows = await self._rows([asked.value for asked in batch])
            for asked in batch:
                if not asked.row.done():
                    asked.row.set_result(rows.get(asked.name))

    async def _rows(self, values: list[T]) -> dict[str, TupleRow]:
        with suppress(psycopg.Error):
            if self._conn is None or self._conn.closed:
                self._conn = await psycopg.AsyncConnection.connect(self._url, autocommit=True, connect_timeout=5)
                await self._conn.execute(_ONE_PLAN)
            cursor = await self._conn.execute(*self._statement(values), prepare=True)
            return {row[0]: row[1:] for row in await cursor.fetchall()}
        return {}
