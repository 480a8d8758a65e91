"""Runs the two statements that most requests need on the event loop: a key's look-up, and recording a small change.

Handing one to a thread takes four times as long as the statement does.
"""

import asyncio

import psycopg
from psycopg.rows import TupleRow
from psycopg_pool import AsyncConnectionPool

from commonbrain.core.db.database import Statement

# Enough for several writers to share a flush of the disk.
_CONNECTIONS = 4
_PATIENCE_SECONDS = 0.5


class QuickStatements:
    def __init__(self, url: str) -> None:
        self._pool = AsyncConnectionPool(
            url,
            min_size=1,
            max_size=_CONNECTIONS,
            kwargs={"autocommit": True, "connect_timeout": 5},
            timeout=_PATIENCE_SECONDS,
            reconnect_timeout=2,
            open=False,
        )
        self._running: set[asyncio.Task[TupleRow | None]] = set()

    async def open(self) -> None:
        await self._pool.open()

    async def row(self, statement: Statement) -> TupleRow | None:
        """Gives a statement's row. None means no row, or an error, or no answer in time.

        After None, use `Hub.run`, which tells those apart. So the statement must be safe to repeat.
        """
        running = asyncio.create_task(self._row(statement))
        self._running.add(running)
        running.add_done_callback(self._running.discard)
        # It is never cancelled, since psycopg would then wait for a PostgreSQL that may be frozen.
        await asyncio.wait([running], timeout=_PATIENCE_SECONDS)
        return running.result() if running.done() else None

    async def _row(self, statement: Statement) -> TupleRow | None:
        try:
            conn = await self._pool.getconn()
            try:
                cursor = await conn.execute(statement.query, statement.params)
                return await cursor.fetchone()
            finally:
                await self._pool.putconn(conn)
        except psycopg.Error:
            return None
