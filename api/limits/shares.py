"""Gives each key a share of an API process, so that one caller cannot hurt the rest.

A request has a `Ticket`, which charges what the request uses to its key's `Share`. A request that
is over the share waits for its `Turn`. Python runs one thread at a time, so moving work to a thread
is not enough: a key that has used too much of the processor is held back for as long as another
key is calling.
"""

import asyncio
import math
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, ParamSpec, TypeVar

from commonbrain.core.db.cache import Cache
from commonbrain.core.rules import limits
from commonbrain.core.rules.refusal import Refusal

T = TypeVar("T")
P = ParamSpec("P")

Use = Literal["calls", "pages", "streams"]

THREADS = 4
REQUESTS = 256
STREAMS = 32
TRANSFERS = 2
LARGE_BYTES = 32 * limits.KIB
UNSENT_BYTES = 32 * limits.MIB

# Under a twentieth, so that a neighbour's 95th percentile falls outside the time that a heavy
# caller takes.
PROCESSOR_PART = 0.03
# A person's pages are not counted as calls, so none of their time is free.
PANEL_PART = 0.15
BURST_SECONDS = 0.3
FREE_SECONDS = 0.01
LONGEST_WAIT_SECONDS = 20

# A request gives up the interpreter at every query, and then waits this long for a busy thread. The
# short wait protects neighbours from a heavy request. It slows many light ones, so it is not the usual one.
_USUAL_SWITCH_SECONDS = 0.005
_SHORT_SWITCH_SECONDS = 0.0005
_HEAVY_SECONDS = 2 * FREE_SECONDS
_WARY_SECONDS = 30

_COMPANY_SECONDS = 1
_ALONE_SECONDS = 1
_REFUSAL_GAP_SECONDS = 0.1
_LOOK_SECONDS = 0.05
_SMALL_BURST_SECONDS = 0.05
# Sessions and hosted apps' tokens come and go. One that is forgotten is checked as a stranger's, once.
_MOST_CREDENTIALS = 20_000


class Gone(Refusal):
    """Ends a request whose client has left."""

    def __init__(self) -> None:
        super().__init__("INVALID", "The client left before its answer.")


class Share:
    """Tracks what one key is using, and how far it is over its `part` of the processor."""

    def __init__(
        self,
        key: str,
        part: float,
        *,
        threads: int = THREADS,
        burst: float = BURST_SECONDS,
    ) -> None:
        self.key = key
        self.threads = asyncio.Semaphore(threads)
        self.transfers = asyncio.Semaphore(TRANSFERS)
        self.large_body = asyncio.Semaphore(1)
        # While others are calling, its jobs go one at a time, so that each is charged before the
        # next starts.
        self.queue = asyncio.Lock()
        self.requests = self.streams = self.received_bytes = self.unsent_bytes = 0
        self._part = part
        self._seconds_to_earn_burst = burst / part
        # The time by which all that it has used will have been earned.
        self._earned_at = 0.0
        self._last_refusal_at = 0.0

    def charge(self, seconds: float) -> None:
        """Adds seconds of processor time to what the key has used."""
        now = time.monotonic()
        latest = now + self._seconds_to_earn_burst + LONGEST_WAIT_SECONDS
        self._earned_at = min(max(self._earned_at, now) + seconds / self._part, latest)

    def refusal_delay(self, most: float) -> float:
        """Gives how long to keep a refusal back, so that the next tries do not all come at once."""
        now = time.monotonic()
        if not self.wait_seconds and self._last_refusal_at < now:
            return 0
        next_free = max(self._last_refusal_at, now) + _REFUSAL_GAP_SECONDS
        self._last_refusal_at = min(next_free, now + most)
        return self._last_refusal_at - now

    @property
    def wait_seconds(self) -> float:
        """Gives the time until the key is within its share again."""
        return max(self._earned_at - self._seconds_to_earn_burst - time.monotonic(), 0)

    def end_request(self) -> None:
        self.requests -= 1

    def end_stream(self) -> None:
        self.streams -= 1


class Shares:
    """Holds the share of every key. Requests with no known key, the strangers, have one together."""

    def __init__(self) -> None:
        self.strangers = Share("", PROCESSOR_PART, burst=_SMALL_BURST_SECONDS)
        self._by_key: dict[tuple[str, Use], Share] = {}
        self._by_credential: Cache[Share] = Cache(_MOST_CREDENTIALS)
        self._latest_key, self._latest_call_at = "", 0.0
        # When the last key other than the latest one called.
        self._other_call_at = 0.0
        self._wary_until = 0.0

    def of_calls(self, key_id: str | None) -> Share:
        """Gives the share for a key's calls. The owner key, which has no id, is never held back."""
        return self._of(key_id, "calls", PROCESSOR_PART)

    def of_pages(self, key_id: str | None) -> Share:
        """Gives the share for a key's pages of the panel."""
        return self._of(key_id, "pages", PANEL_PART)

    def of_streams(self, key: str) -> Share:
        """Gives a share for a key's streams, so that following a busy log slows none of its calls."""
        new = Share(key, PROCESSOR_PART, threads=1, burst=_SMALL_BURST_SECONDS)
        return self._by_key.setdefault((key, "streams"), new)

    def _of(self, key_id: str | None, use: Use, part: float) -> Share:
        if not key_id:
            key_id, part = "owner", math.inf
        if (key_id, use) not in self._by_key:
            self._by_key[key_id, use] = Share(key_id, part)
        return self._by_key[key_id, use]

    def remember(self, credential_digest: str, share: Share) -> None:
        """Notes whose a credential is, so that next time even checking it is done in their share."""
        self._by_credential.put(credential_digest, None, share)

    def of_credential(self, credential_digest: str) -> Share | None:
        return self._by_credential.get(credential_digest, None)

    def note_call(self, share: Share) -> None:
        if self._latest_key != share.key:
            self._other_call_at = self._latest_call_at
        self._latest_key, self._latest_call_at = share.key, time.monotonic()
        if 0 < self._wary_until < self._latest_call_at:
            self._wary_until = 0
            sys.setswitchinterval(_USUAL_SWITCH_SECONDS)

    def note_heavy_request(self) -> None:
        """Makes threads take shorter turns for a while, since more such requests may follow."""
        self._wary_until = time.monotonic() + _WARY_SECONDS
        sys.setswitchinterval(_SHORT_SWITCH_SECONDS)

    def has_company(self, share: Share) -> bool:
        """Says whether some other key has called just now."""
        called_at = self._latest_call_at
        if self._latest_key == share.key:
            called_at = self._other_call_at
        return time.monotonic() < called_at + _COMPANY_SECONDS


class Turn:
    """Holds one of a share's threads, and perhaps the head of its queue, until it is closed."""

    def __init__(self, share: Share) -> None:
        self._share = share
        self._heads_queue = False
        self._timer: asyncio.TimerHandle | None = None

    async def queue(self, must_wait: Callable[[], bool]) -> None:
        """Waits behind the key's other jobs, and then for as long as `must_wait` says."""
        share = self._share
        await share.queue.acquire()
        self._heads_queue = True
        while must_wait():
            await asyncio.sleep(min(share.wait_seconds or _LOOK_SECONDS, _LOOK_SECONDS))
        # One long job must not stop all the others of its key.
        self._timer = asyncio.get_running_loop().call_later(_ALONE_SECONDS, self._leave_queue)

    def _leave_queue(self) -> None:
        if self._heads_queue:
            self._heads_queue = False
            self._share.queue.release()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._leave_queue()
        self._share.threads.release()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self.close()


class Ticket:
    """Tracks one request's use of the process. It is a stranger's until a key is recognised."""

    def __init__(self, shares: Shares, closed: Callable[[], bool]) -> None:
        self.shares, self.share = shares, shares.strangers
        # Says whether the client has left.
        self.closed = closed
        self.has_large_body = False
        self.is_stranger = True
        self.is_finishing = False
        # In seconds of processor time.
        self.spent = 0.0
        self._is_counted = self._is_stream = False
        self._at_end: list[Callable[[], object]] = []

    def at_end(self, give_back: Callable[[], object]) -> None:
        """Has a function called when the request ends."""
        self._at_end.append(give_back)

    def join(self, share: Share) -> None:
        """Goes on as a key's request. A stream joins at each check of its key, which does nothing."""
        if not self.is_stranger:
            return
        self.share, self.is_stranger = share, False
        if share.requests >= REQUESTS:
            error = f"A key has at most {REQUESTS} requests under way."
            raise Refusal("RATE_LIMITED", error, retry_after=1)
        share.requests += 1
        self.at_end(share.end_request)

    def stream(self) -> None:
        """Goes on as one of the key's open streams."""
        share = self.shares.of_streams(self.share.key)
        if share.streams >= STREAMS:
            error = f"A key has at most {STREAMS} streams open. Close one."
            raise Refusal("RATE_LIMITED", error, retry_after=10)
        share.streams += 1
        self.at_end(share.end_stream)
        self.share, self.is_stranger, self._is_stream = share, False, True

    def count(self) -> None:
        """Notes that the key's rate limit counted this call, which makes its first 10 ms free."""
        self._is_counted = True

    def finish_anyway(self) -> None:
        """Notes that the request changes something. It is then neither held back nor stopped."""
        self.is_finishing = True

    def is_abandoned(self) -> bool:
        return not self.is_finishing and self.closed()

    def charge(self, seconds: float) -> None:
        """Charges processor time to the key. The first `FREE_SECONDS` wait for `close`."""
        self.spent += seconds
        if self.spent > _HEAVY_SECONDS and not self._is_stream:
            self.shares.note_heavy_request()
        if self._is_stream:
            self._charge_share(seconds)
        elif self.spent > FREE_SECONDS:
            self._charge_share(min(seconds, self.spent - FREE_SECONDS))

    def _charge_share(self, seconds: float) -> None:
        if seconds and self.shares.has_company(self.share):
            self.share.charge(seconds)

    def close(self) -> None:
        """Charges what is left to charge, and gives back all that the request holds."""
        if not self._is_counted:
            self._charge_share(min(self.spent, FREE_SECONDS))
        while self._at_end:
            give_back = self._at_end.pop()
            give_back()

    async def hold(self, places: asyncio.Semaphore) -> None:
        """Waits for one of a share's places, and keeps it until the request ends."""
        await places.acquire()
        self.at_end(places.release)
        turn = await self.turn()
        turn.close()

    async def take_large_body(self) -> None:
        """Waits for the key's other large request, if any. That bounds the memory that they hold."""
        if not self.has_large_body:
            self.has_large_body = True
            await self.hold(self.share.large_body)

    async def turn(self) -> Turn:
        """Waits for one of the key's threads, and until the key is within its share."""
        share = self.share
        await share.threads.acquire()
        turn = Turn(share)
        try:
            if self._may_be_held_back() and (self.shares.has_company(share) or self._is_over()):
                await turn.queue(lambda: self._is_over() and not self.closed())
            if self.is_abandoned():
                raise Gone
        except BaseException:
            turn.close()
            raise
        if not self._is_stream and not self.is_stranger:
            self.shares.note_call(share)
        return turn

    def _may_be_held_back(self) -> bool:
        # A stranger may be a good key that is not known yet.
        if self.is_stranger or self.is_finishing:
            return False
        # Work that is well under way is better finished.
        return self._is_stream or self.spent < 5 * FREE_SECONDS

    def _is_over(self) -> bool:
        share = self.share
        if share.unsent_bytes > UNSENT_BYTES:
            return True
        return self.shares.has_company(share) and share.wait_seconds > 0

    def metered(self, work: Callable[P, T], /, *arguments: P.args, **options: P.kwargs) -> T:
        """Calls `work`, and charges the processor time that it takes."""
        began = time.thread_time()
        try:
            return work(*arguments, **options)
        finally:
            self.charge(time.thread_time() - began)


_current: ContextVar[Ticket] = ContextVar("ticket")


def current() -> Ticket | None:
    """Gives the ticket of the request that is being served, or None in the server's own work."""
    return _current.get(None)


def ticket() -> Ticket:
    """Gives the ticket of the request that is being served."""
    return _current.get()


@contextmanager
def issued(shares: Shares, closed: Callable[[], bool]) -> Iterator[Ticket]:
    """Makes a ticket, which is the current one until the block ends."""
    made = Ticket(shares, closed)
    token = _current.set(made)
    try:
        yield made
    finally:
        _current.reset(token)
        made.close()


class MeteredThreads(ThreadPoolExecutor):
    """Charges the processor time of each job to the request that asked for it."""

    def submit(self, job: Callable[P, T], /, *arguments: P.args, **options: P.kwargs) -> Future[T]:
        asking = current()
        if asking is None:
            return super().submit(job, *arguments, **options)
        return super().submit(lambda: asking.metered(job, *arguments, **options))
