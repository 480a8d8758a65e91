"""Lets two searches run at once. The others wait in line, and hold no thread and no connection meanwhile.

A search releases the GIL hundreds of times, for a query or an array. With two, one works while the other waits. More
only take the GIL from each other, which doubles what each costs, so a busy process would never catch up.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager

from api.limits.shares import Gone

AT_ONCE = 2
# A slow search, such as a large project's first, must not stop all the others.
_LONGEST_TURN_SECONDS = 0.25


class Searches:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(AT_ONCE)

    @asynccontextmanager
    async def place(self, has_left: Callable[[], bool]) -> AsyncIterator[None]:
        """Waits for a place, and holds it for the block. A search whose client has left meanwhile is refused."""
        await self._places.acquire()
        with ExitStack() as held:
            held.callback(self._places.release)
            if has_left():
                raise Gone
            held.callback(asyncio.get_running_loop().call_later(_LONGEST_TURN_SECONDS, held.close).cancel)
            yield
