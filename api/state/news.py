"""Hears from PostgreSQL that a project's log has grown."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from weakref import WeakValueDictionary

import psycopg

from commonbrain.core.db.database import CHANNEL, PASSING_ERRORS


class News:
    def __init__(self, url: str, on_any: Callable[[], None]) -> None:
        self._url, self._on_any = url, on_any
        self._next: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()
        self.has_ended = False

    def next(self, project: str) -> asyncio.Event:
        """Gives an event that is set at the project's next news.

        Take it before reading the log, so that nothing falls in between.
        """
        return self._next.setdefault(project, asyncio.Event())

    def end(self) -> None:
        """Wakes every stream, so that it finishes before the server stops."""
        self.has_ended = True
        self._tell(list(self._next))

    def _tell(self, projects: list[str]) -> None:
        self._on_any()
        for project in projects:
            event = self._next.pop(project, None)
            if event:
                event.set()

    async def listen(self) -> None:
        """Passes on PostgreSQL's notices, and connects again after an outage."""
        while True:
            with suppress(*PASSING_ERRORS):
                conn = await psycopg.AsyncConnection.connect(self._url, autocommit=True)
                async with conn:
                    await conn.execute(f"LISTEN {CHANNEL}")
                    # Anything may have happened while there was no connection.
                    self._tell(list(self._next))
                    async for notice in conn.notifies():
                        self._tell([notice.payload])
            await asyncio.sleep(0.25)
