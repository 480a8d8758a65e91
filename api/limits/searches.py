"""Lets two searches run at once, and has the others wait a moment.

A search releases the GIL hundreds of times, for a query or an array. With two, one works while the other waits. More
only take the GIL from each other, which doubles what each costs, so a busy process would never catch up.
"""

import threading
from collections.abc import Callable
from typing import TypeVar

from commonbrain.core.access.views.reader import Reader

T = TypeVar("T")

_places = threading.Semaphore(2)
# Slow searches, such as a large project's first, must not stop all the others.
_LONGEST_WAIT_SECONDS = 0.4


def in_turn(view: Callable[[Reader], T]) -> Callable[[Reader], T]:
    """Gives a view that first waits for its turn among the searches."""

    def waiting(reader: Reader) -> T:
        has_a_place = _places.acquire(timeout=_LONGEST_WAIT_SECONDS)
        try:
            return view(reader)
        finally:
            if has_a_place:
                _places.release()

    return waiting
