"""Gives an operation what it needs during one call: to read, to write, and to know its caller."""

import asyncio
import logging
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import partial
from typing import TypeVar

from api import timezones
from api.hub import Hub
from api.limits import shares
from api.responses import Answer, WithNews
from api.state.reads import KeptRead
from commonbrain.context.views import delta
from commonbrain.core.access.rules.policy import OWNER
from commonbrain.core.access.rules.served import Served
from commonbrain.core.access.store import callers
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.access.views import reader as readers
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.db.database import Conn
from commonbrain.core.ledger.changes import recording
from commonbrain.core.ledger.changes.change import Change
from commonbrain.core.ledger.store.changes import Recorded
from commonbrain.core.ledger.store.ledger import Settled
from commonbrain.core.ledger.views import outcomes
from commonbrain.core.rules import ids
from commonbrain.core.rules.jobs import Job
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import check_storable

T = TypeVar("T")

log = logging.getLogger(__name__)


@dataclass
class Call:
    """One call of an operation. It is the same from MCP, REST and the panel."""

    hub: Hub
    # None for the owner key, in an operation that is in no project.
    who: Caller | None
    base_url: str
    # For a write: a digest of what was sent, and the caller's idempotency key.
    fingerprint: str = ""
    retry_key: str | None = None
    file: bytes = b""
    # The time zone that the caller's client has named.
    client_zone: tzinfo | None = None
    # What the call has sent of the notes, for its receipt.
    served: Served | None = None
    wants_banner: bool = False
    _unread: asyncio.Task[tuple[WithNews, int]] | None = None
    # The log id of a small edit that the call has made. That is no news to its author.
    _own_edit: int | None = None

    @property
    def caller(self) -> Caller:
        assert self.who
        return self.who

    def now(self, timezone: str | None = None) -> datetime:
        """Gives the present time in the asker's zone, or in the one that an argument names."""
        return timezones.now(timezone, self.client_zone, self.hub.settings.timezone)

    def require_owner(self) -> None:
        if self.who is not None:
            raise Refusal("FORBIDDEN", "Only the server's owner key can do this.")

    async def enter(self, project: str | None) -> None:
        """Goes on inside a project."""
        self.who = await in_project(self.hub, self.who, project)

    async def read(self, view: Callable[[Reader], T]) -> T:
        """Runs a view for the caller. It runs on a thread, and may run twice."""
        return await self._read(view)

    async def read_steady(self, request: Hashable, view: Callable[[Reader], Answer]) -> Answer:
        """Runs a view, unless the caller has made the same request and nothing has changed since."""
        kept = self.hub.reads.get(self.caller, request)
        if kept:
            self.served = kept.served
            return kept.answer
        answer = await self._read(view)
        self.hub.reads.put(self.caller, request, KeptRead(answer, self.served))
        return answer

    async def read_with_receipts(self, view: Callable[[Reader], T]) -> T:
        """Runs a view of receipts, which sees every call that any API process has answered."""
        await self.hub.run(self.hub.receipts.wait_for_all)
        return await self._read(view)

    async def search(self, view: Callable[[Reader], T], *, with_own_receipts: bool = False) -> T:
        """Runs a view that searches, in its turn among the others. It may need the caller's receipts to be saved."""
        if with_own_receipts and self.hub.receipts.unsaved(self.caller):
            await self.hub.run(self.hub.receipts.wait_for_all)
        return await self._read(view, after_others=with_own_receipts, is_a_search=True)

    async def read_news(self, view: Callable[[Reader], T], *, everywhere: bool) -> T:
        """Runs a view that tells of recalls.

        It sees what this process has sent the caller, or with `everywhere` what any process has.
        """
        unsaved = self.hub.receipts.unsaved(self.caller)

        def with_unsaved(reader: Reader) -> T:
            reader.unsaved = unsaved
            return view(reader)

        return await self._read(with_unsaved, after_others=everywhere and not self.caller.who.human)

    async def _read(self, view: Callable[[Reader], T], *, after_others: bool = False, is_a_search: bool = False) -> T:
        """Runs a view as the caller, and keeps what it served for the call's receipt."""

        def with_served(reader: Reader) -> tuple[T, Served]:
            return view(reader), reader.served

        def job(conn: Conn) -> tuple[T, Served]:
            if after_others:
                # Before the view, which may run in a snapshot that would not see what they save.
                self.hub.receipts.wait_for_others(conn)
            return readers.read(conn, self.caller, with_served)

        result, served = await self.hub.run(job, is_a_search=is_a_search)
        if served.sections or served.query is not None:
            self.served = served
        return result

    async def submit(
        self,
        change: Change,
        *,
        step: str = "",
        project: str | None = None,
        job: Job | None = None,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Answer:
        """Records a change and waits for its outcome.

        A call that makes several changes gives each a `step`. The owner names the `project` when it
        is made or deleted. A decision names the `job` that applies it. `meanwhile` is called once
        the change has passed its checks, to start work while it is applied.
        """
        self.hub.disk.check(change)
        ticket = shares.ticket()
        ticket.finish_anyway()
        request = self._request(change, step, project or self.caller.project)
        # For a retry, this becomes the id of the first try.
        change_id = request.change_id
        try:
            async with asyncio.timeout(self.hub.settings.write_timeout_seconds):
                with self.hub.writes.watch(change_id) as outcome:
                    stored = await self._record(request, meanwhile)
                    change_id = stored.id
                    if isinstance(stored, Recorded):
                        self._start_reading_unread()
                        watched = outcome if change_id == request.change_id else None
                        stored = await self.hub.writes.apply(request.project, change_id, job, watched)
        except TimeoutError:
            unconfirmed = outcomes.unconfirmed(change_id)
            if change_id != request.change_id:
                unconfirmed["replayed"] = True
            return dict(unconfirmed)
        except Refusal as refusal:
            if refusal.status != "UNAVAILABLE":
                raise
            # The connection may have broken just after the commit, so "nothing was recorded" would
            # be a guess.
            return dict(outcomes.unconfirmed(change_id))
        # Storing a change takes about as long again as working it out. If another process applied
        # it, the time is not known here, and is zero.
        ticket.charge(2 * stored.seconds)
        answer = await self._present(stored, replayed=change_id != request.change_id)
        if change.is_small and answer["status"] == "ok":
            self._own_edit = answer.get("log_id")
        return answer

    async def _record(self, request: recording.Request, meanwhile: Callable[[], object]) -> Recorded | Settled:
        """Checks a change, and records it or finds that it is a retry."""

        def check_and_record(conn: Conn) -> Recorded | Settled:
            recording.check(request.change, self.who)
            return recording.record(conn, request, self.who)

        if not request.change.is_small:
            stored = await self.hub.run(check_and_record)
            if isinstance(stored, Recorded):
                meanwhile()
            return stored
        recording.check(request.change, self.who)
        with self.hub.writes.starting_early(request.project, request.change_id):
            meanwhile()
            if await self.hub.first_tries.row(request.change_id, recording.first_try(request)) is not None:
                return Recorded(request.change_id)
            return await self.hub.run(partial(recording.record, request=request, caller=self.who))

    def _request(self, change: Change, step: str, project: str) -> recording.Request:
        """Builds the request that records a change. Each `step` of a call gets a retry key of its own."""
        author_id, key_id = OWNER, None
        if self.who:
            author_id, key_id = self.who.who.id, self.who.key_id
        retry_key = self.retry_key
        if retry_key and step:
            retry_key = f"{retry_key}\0{step}"
        change_id, fingerprint = ids.new_id("ch"), self.fingerprint + step
        return recording.Request(change_id, project, author_id, key_id, change, fingerprint, retry_key)

    async def _present(self, settled: Settled, *, replayed: bool) -> Answer:
        """Gives the answer to a change. All but a plain success need a look at what its author may see."""

        def with_details(before: Reader) -> Answer:
            return outcomes.present(_up_to_date(before), settled, replayed=replayed)

        answer = outcomes.present(None, settled, replayed=replayed)
        if self.who and (replayed or answer["status"] != "ok"):
            try:
                answer = await self.read(with_details)
            except Refusal:
                log.debug("Change %s is answered without its details", settled.id)
        if replayed:
            answer["replayed"] = True
        return answer

    async def news(self) -> WithNews:
        """Gives the `sync` banner if the call is to have one, and moves the key's cursor past it."""
        news: WithNews = {}
        if self._needs_banner():
            news, cursor = await (self._unread or self._read_unread())
            self.hub.cursors.move(self.caller, cursor)
        if self._own_edit and self._is_told_news() and self._own_edit == self.hub.cursors.of(self.caller) + 1:
            self.hub.cursors.move(self.caller, self._own_edit)
        return news

    def _is_told_news(self) -> bool:
        return self.wants_banner and not self.caller.who.human

    def _needs_banner(self) -> bool:
        return self._is_told_news() and self.hub.cursors.of(self.caller) < self.caller.head

    def _start_reading_unread(self) -> None:
        """Reads the banner in the background. There is time while Temporal starts the workflow."""
        if self._needs_banner() and not self._unread:
            self._unread = asyncio.create_task(self._read_unread())

    async def _read_unread(self) -> tuple[WithNews, int]:
        """Gives the banner, and where the cursor stands once it has been sent."""
        cursor = self.hub.cursors.of(self.caller)
        full = delta.banner_if_full(self.caller, cursor)
        if full:
            return {"sync": full}, cursor
        inline = self.hub.settings.inbox_inline_limit
        try:
            banner, moved = await self.read_news(
                lambda reader: delta.banner(reader, cursor, inline),
                everywhere=False,
            )
        except Refusal:
            # The answer is still true without its banner.
            return {}, cursor
        if banner is None:
            return {}, moved
        return {"sync": banner}, moved


def _up_to_date(before: Reader) -> Reader:
    """Gives the same reader with the log as it stands after their change."""
    caller = callers.as_principal(before.conn, before.project, before.who.id)
    now = Reader(before.conn, before.caller.brought_up_to(caller or before.caller))
    before.served = now.served
    return now


async def in_project(hub: Hub, who: Caller | None, project: object) -> Caller:
    """Gives the caller in a project.

    A key has its own project. The owner key names one, unless the server has only one.
    """
    if project:
        check_storable(project)
    if who is None:
        named = str(project).strip().lower() if project else None
        return await hub.run(lambda conn: callers.owner(conn, named))
    if project and project != who.project:
        error = f"This key belongs to the project {who.project}. Leave the project out."
        raise Refusal("FORBIDDEN", error)
    return who
