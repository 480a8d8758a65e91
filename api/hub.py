"""Holds what the requests of one API process share. None of it matters if the process dies."""

import asyncio
import hmac
from asyncio import Timeout
from collections.abc import Callable
from contextlib import nullcontext
from typing import TypeVar

import psycopg

from api.limits import shares
from api.limits.full_disk import FullDisk
from api.limits.rates import Rates
from api.limits.searches import Searches
from api.limits.shares import Share, Shares, Ticket
from api.meters import Meters
from api.state.cursors import Cursors
from api.state.news import News
from api.state.quick import QuickStatement
from api.state.reads import Reads
from api.state.receipts import Receipts
from api.state.writes import Writes
from commonbrain.adapters import temporal
from commonbrain.core.access.store import callers
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.db.database import Conn, Database, Stopped, Watch, is_outage
from commonbrain.core.ledger.store import changes
from commonbrain.core.rules.ids import digest, is_hosted_token
from commonbrain.core.rules.refusal import Refusal
from commonbrain.settings import Settings

T = TypeVar("T")
Who = TypeVar("Who", Caller, Caller | None)


class NoAnswer(Refusal):
    """Says that PostgreSQL did not answer in time. A job that writes may still have committed."""

    def __init__(self) -> None:
        super().__init__("UNAVAILABLE", "The database does not answer. Try again shortly.")


class Hub:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings, self.database = settings, database
        self.shares = Shares()
        self._searches = Searches()
        self.rates = Rates(settings)
        self.meters = Meters(settings)
        self.disk = FullDisk(database.url)
        self.cursors = Cursors(self.run)
        self.receipts = Receipts(database.url, settings.receipt_retention_days)
        self.reads = Reads()
        self._live_keys = QuickStatement(database.url, callers.live_keys)
        self.first_tries = QuickStatement(database.url, changes.insert_first_tries)
        self.writes = Writes(self.run)
        self.news = News(database.url, self.writes.look_for_outcomes)

    async def run(self, job: Callable[[Conn], T], seconds: float = 120, *, is_a_search: bool = False) -> T:
        """Runs a job on a thread with a connection, in the request's turn.

        The job is stopped if the client leaves, unless the request is changing something.
        """
        ticket = shares.current()
        try:
            if ticket is None:
                return await self._run_to_the_end(job, asyncio.timeout(seconds))
            if ticket.is_stranger:
                # A stranger is never held back, so its wait for a turn counts towards the time.
                async with asyncio.timeout(seconds) as waiting:
                    turn = await ticket.turn()
                timeout = asyncio.timeout_at(waiting.when())
            else:
                turn = await ticket.turn()
                timeout = asyncio.timeout(seconds)
            with turn:
                # After the turn, so that no key has more searches in line than it has threads.
                async with self._searches.place(ticket.closed) if is_a_search else nullcontext():
                    if ticket.is_finishing:
                        return await self._run_to_the_end(job, timeout)
                    return await self._run_while_wanted(job, timeout, ticket)
        except Stopped:
            raise shares.Gone from None
        except (psycopg.OperationalError, TimeoutError) as error:
            if isinstance(error, psycopg.OperationalError) and not is_outage(error):
                raise
        raise NoAnswer

    async def _run_to_the_end(self, job: Callable[[Conn], T], timeout: Timeout) -> T:
        async with timeout:
            return await asyncio.get_running_loop().run_in_executor(None, self.database.run, job)

    async def _run_while_wanted(self, job: Callable[[Conn], T], timeout: Timeout, ticket: Ticket) -> T:
        loop = asyncio.get_running_loop()
        watch = Watch(lambda: ticket.is_abandoned() or timeout.expired())
        try:
            async with timeout:
                return await loop.run_in_executor(None, self.database.run, job, watch)
        finally:
            if watch.slow_seconds and not timeout.expired():
                # PostgreSQL has a processor of its own, and the wait may not have been this job's
                # doing, so only a part is charged.
                ticket.charge(min(watch.slow_seconds, 1) / 4)

    async def work(self, job: Callable[[], T]) -> T:
        """Runs a job that needs no database on a thread, in the request's turn."""
        with await shares.ticket().turn():
            return await asyncio.to_thread(job)

    async def parse(self, job: Callable[[], T]) -> T:
        """Runs a job that goes through the request's body: on a thread if the body is large."""
        if shares.ticket().has_large_body:
            return await self.work(job)
        return job()

    async def identify(self, key: str | None) -> Caller | None:
        """Finds who holds a key, and puts the request in their share. The owner key gives None."""
        if not key:
            raise Refusal("UNAUTHENTICATED", "Send a key, as `Authorization: Bearer KEY`.")
        if is_same_key(key, self.settings.admin_master_key):
            shares.ticket().join(self.shares.of_calls(None))
            return None

        def look_up(conn: Conn) -> Caller:
            return callers.by_key(conn, key)

        try:
            caller = await self._look_up_known_key(key)
            if caller is None:
                caller = await self.recognise(key, look_up, self.shares.of_calls)
        except Refusal as refusal:
            if refusal.status == "UNAUTHENTICATED":
                self.meters.bad_keys.inc()
            raise
        self.cursors.move(caller, caller.cursor)
        return caller

    async def _look_up_known_key(self, key: str) -> Caller | None:
        """Looks up a key that this process has recognised before, with no thread. None leaves it to `recognise`."""
        ticket, hashed = shares.ticket(), digest(key)
        share = self.shares.of_credential(hashed)
        if share is None or is_hosted_token(key):
            return None
        ticket.join(share)
        with await ticket.turn():
            row = await self._live_keys.row(hashed, hashed)
        return callers.of_live_key(row) if row else None

    async def recognise(
        self,
        credential: str,
        look_up: Callable[[Conn], Who],
        share_of: Callable[[str | None], Share],
    ) -> Who:
        """Finds who holds a key or a session, and puts the request in their share."""
        ticket, hashed = shares.ticket(), digest(credential)
        known = self.shares.of_credential(hashed)
        if known:
            ticket.join(known)
        who = await self.run(look_up, self.settings.write_timeout_seconds)
        if not known:
            share = share_of(who.key_id if who else None)
            self.shares.remember(hashed, share)
            ticket.join(share)
        return who

    async def can_write(self) -> bool:
        """Says whether there is room on the disk, and PostgreSQL and Temporal both answer."""
        if self.disk.problem:
            return False
        try:
            await self.run(lambda conn: conn.execute("SELECT"), 1)
        except Refusal:
            return False
        return self.writes.temporal is not None and await temporal.is_up(self.writes.temporal)

    async def run_background_tasks(self) -> None:
        """Does the work that goes on between requests, until it is cancelled."""
        self.receipts.start()
        await asyncio.gather(
            self.news.listen(),
            self.writes.collect_outcomes(),
            self.cursors.keep_saving(),
            self.disk.watch(),
        )


def is_same_key(given: str | None, expected: str | None) -> bool:
    """Compares two keys in constant time. A key that is not set matches nothing."""
    if not given or not expected:
        return False
    return hmac.compare_digest(digest(given), digest(expected))
