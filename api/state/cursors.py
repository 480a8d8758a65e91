"""Notes how far each key has read and when it was last seen, and saves that in batches."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from api.state.writes import Run
from commonbrain.core.access.store import callers
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.db.database import PASSING_ERRORS
from commonbrain.core.rules.refusal import Refusal

_SAVE_SECONDS = 1
_SEEN_SECONDS = 60


class _Position(NamedTuple):
    cursor: int
    noted_at: float


_UNKNOWN = _Position(-1, 0)


class Cursors:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._known: dict[str | None, _Position] = {}
        self._unsaved: dict[str, int] = {}

    def of(self, caller: Caller) -> int:
        """Gives the id of the last log entry that the caller's key has been sent."""
        return max(caller.cursor, self._known.get(caller.key_id, _UNKNOWN).cursor)

    def move(self, caller: Caller, cursor: int) -> None:
        """Notes that the key was seen, and has read up to `cursor`. A cursor never moves back."""
        if not caller.key_id:
            return
        known, now = self._known.get(caller.key_id, _UNKNOWN), time.monotonic()
        if cursor > known.cursor or now > known.noted_at + _SEEN_SECONDS:
            furthest = max(cursor, known.cursor)
            self._known[caller.key_id] = _Position(furthest, now)
            self._unsaved[caller.key_id] = furthest

    async def keep_saving(self) -> None:
        while True:
            await asyncio.sleep(_SAVE_SECONDS)
            unsaved, self._unsaved = self._unsaved, {}
            # A cursor that is lost only makes a banner repeat itself.
            with suppress(Refusal, *PASSING_ERRORS):
                if unsaved:
                    await self._run(partial(callers.save_cursors, cursors=unsaved))
