"""One call of an operation, the same from MCP, REST or the panel."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from api.hub import Hub
from api.operation import Malformed, Operation
from brain.changes import recording
from brain.changes.model import Change
from brain.rules import ids
from brain.rules.chain import canonical
from brain.rules.jobs import Job
from brain.rules.policy import OWNER
from brain.rules.receipts import Served
from brain.rules.refusal import Refusal, Result
from brain.rules.text import check_storable
from brain.store import callers
from brain.store.callers import Caller
from brain.store.database import Conn, Row, log_fault
from brain.views import delta, outcomes, reader
from brain.views.reader import Reader

T = TypeVar("T")

log = logging.getLogger(__name__)


@dataclass
class Call:
    hub: Hub
    # None for the owner key, in an operation that is in no project.
    who: Caller | None
    base_url: str
    fingerprint: str = ""
    retry_key: str | None = None
    file: bytes = b""
    served: Served | None = None
    wants_banner: bool = False
    _unread: asyncio.Task[tuple[Result | None, int]] | None = None

    @property
    def caller(self) -> Caller:
        assert self.who
        return self.who

    def require_owner(self) -> None:
        if self.who is not None:
            raise Refusal("FORBIDDEN", "Only the server's owner key can do this.")

    async def enter(self, project: str | None) -> None:
        """Goes on inside a project."""
        self.who = await in_project(self.hub, self.who, project)

    async def read(self, view: Callable[[Reader], T]) -> T:
        def observed(seen_by: Reader) -> tuple[T, Served]:
            return view(seen_by), seen_by.served

        result, served = await self.hub.run(lambda conn: reader.read(conn, self.caller, observed))
        if served.sections or served.query is not None:
            self.served = served
        return result

    async def read_with_receipts(self, view: Callable[[Reader], T]) -> T:
        """For a view of receipts. It sees every call that any API process has answered."""
        await self.hub.run(self.hub.receipts.wait_for_all)
        return await self.read(view)

    async def read_news(self, view: Callable[[Reader], T], *, everywhere: bool) -> T:
        """For a view that tells of recalls. It sees what this process has sent the caller, or what any has."""
        receipts = self.hub.receipts

        def informed(seen_by: Reader) -> T:
            seen_by.unsaved = receipts.unsaved(self.caller)
            if everywhere and not seen_by.who.human:
                receipts.wait_for_others(seen_by.conn)
            return view(seen_by)

        return await self.read(informed)

    async def submit(
        self, change: Change, *, step: str = "", project: str | None = None, job: Job | None = None
    ) -> Result:
        """Records a change and waits for its outcome.

        A call that makes several changes gives each a `step`. The owner names the `project` when it is made or
        deleted. A decision names the `job` that applies it.
        """
        who, writes = self.who, self.hub.writes
        request = recording.Request(
            ids.new_id("ch"),
            project or self.caller.project,
            who.who.id if who else OWNER,
            who.key_id if who else None,
            change,
            self.fingerprint + step,
            self.retry_key and (f"{self.retry_key}\0{step}" if step else self.retry_key),
        )

        def record(conn: Conn) -> Row:
            recording.check(change, who)
            return recording.record(conn, request, who)

        change_id = request.change_id
        try:
            async with asyncio.timeout(self.hub.settings.write_timeout_seconds):
                with writes.watch(change_id) as outcome:
                    row = await self.hub.run(record)
                    change_id = row.id
                    if row.status == "recorded":
                        if self.wants_banner and self._is_behind and not self._unread:
                            # There is time for this while Temporal starts the workflow.
                            self._unread = asyncio.create_task(self._read_unread())
                        row = await writes.apply(
                            request.project, row.id, job, outcome if row.id == request.change_id else None
                        )
        except TimeoutError:
            return outcomes.unconfirmed(change_id) | ({"replayed": True} if change_id != request.change_id else {})
        except Refusal as refusal:
            if refusal.status != "UNAVAILABLE":
                raise
            # The connection may have broken just after the commit, so "nothing was recorded" would be a guess.
            return outcomes.unconfirmed(change_id)
        return await self._present(row, replayed=row.id != request.change_id)

    async def _present(self, row: Row, *, replayed: bool) -> Result:
        result = outcomes.present(None, row, replayed=replayed)
        if self.who and (replayed or result["status"] != "ok"):
            try:
                result = await self.read(lambda old: outcomes.present(_now(old), row, replayed=replayed))
            except Refusal:
                log.debug("Change %s is answered without its details", row.id)
        return result | ({"replayed": True} if replayed else {})

    @property
    def _is_behind(self) -> bool:
        return not self.caller.who.human and self.hub.cursors.of(self.caller) < self.caller.head

    async def _read_unread(self) -> tuple[Result | None, int]:
        cursor, inline = self.hub.cursors.of(self.caller), self.hub.settings.inbox_inline_limit
        try:
            return await self.read_news(lambda r: delta.banner(r, cursor, inline), everywhere=False)
        except Refusal:
            # The answer that it would have ridden on is still true.
            return None, cursor

    async def banner(self) -> Result:
        if not self.wants_banner or not self._is_behind:
            return {}
        banner, cursor = await (self._unread or self._read_unread())
        self.hub.cursors.move(self.caller, cursor)
        return {"sync": banner} if banner else {}


def _now(old: Reader) -> Reader:
    """The reader with the log as it stands after their change."""
    now = Reader(old.conn, callers.as_principal(old.conn, old.project, old.who.id) or old.caller)
    old.served = now.served
    return now


async def in_project(hub: Hub, who: Caller | None, project: Any) -> Caller:
    """A key fixes its project. The owner key names one, unless there is only one."""
    check_storable(project)
    if who is None:
        return await hub.run(lambda conn: callers.owner(conn, str(project).strip().lower() if project else None))
    if project and project != who.project:
        raise Refusal("FORBIDDEN", f"This key belongs to the project {who.project}. Leave the project out.")
    return who


async def perform(
    hub: Hub,
    who: Caller | None,
    operation: Operation,
    arguments: dict[str, Any],
    *,
    base_url: str,
    project: Any = None,
    file: bytes = b"",
    browsing: bool = False,
) -> Result:
    """`who` is what `Hub.identify` gave. Every refusal is a result, but for `Malformed`, which is raised.

    One page of the panel makes many reads, so those of a person who is `browsing` are not counted against their key.
    """
    call, result, began = None, {}, time.perf_counter()
    try:
        if operation.in_project:
            who = await in_project(hub, who, project)
        elif project and operation.picks_project and not arguments.get("project_id"):
            arguments = {**arguments, "project_id": project}
        if who and not operation.open_to(who):
            raise Refusal("FORBIDDEN", f"This key may not use {operation.name}. whoami lists what it may do.")
        if operation.writes or not browsing:
            hub.rates.count(who, writes=operation.writes)
        parsed = operation.parse(arguments)
        given, call = dict(parsed), Call(hub, who, hub.settings.public_url or base_url, file=file)
        call.wants_banner = operation.banner
        if operation.writes:
            call.retry_key = given.pop("idempotency_key")
            sent = parsed.model_dump(mode="json", exclude={"idempotency_key"}, exclude_defaults=True)
            call.fingerprint = ids.digest(canonical([operation.name, sent]))
        result = await operation.run(call, given) | await call.banner()
    except Refusal as refusal:
        result = refusal.result
        if isinstance(refusal, Malformed):
            raise
    except Exception as error:
        log_fault(log, f"{operation.name} failed", error)
        result = Refusal("ERROR", "The server failed, and its log says why. It is safe to send this again.").result
    finally:
        if result:
            hub.meters.call(operation, who, result, time.perf_counter() - began)
        if who and result:
            hub.receipts.note(who, operation.name, result, call.served if call else None, writes=operation.writes)
    return result
