"""Keeps a receipt of each agent's call. A call adds to a list, and a thread saves it in batches."""

import logging
import random
import threading
import time
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import psycopg

from api.responses import Answer
from commonbrain.core.access.rules.served import Served
from commonbrain.core.access.store.callers import Caller
from commonbrain.core.db.database import PASSING_ERRORS, Conn, first_value, is_outage, log_fault
from commonbrain.core.rules.ids import new_id
from commonbrain.receipts import rules as receipt_rules
from commonbrain.receipts.rules import Receipt
from commonbrain.receipts.store import saving as receipt_store

log = logging.getLogger(__name__)

_SAVE_SECONDS = 0.25
_EXPIRE_SECONDS = 3600
_WAIT_SECONDS = 2
_MOST_UNSAVED = 10_000

Batch = dict[tuple[str, str], list[Receipt]]
"""By project and agent."""


class Receipts:
    def __init__(self, url: str, retention_days: float) -> None:
        self._url, self._keep = url, timedelta(days=retention_days)
        self._lock = threading.Lock()
        self._new: Batch = defaultdict(list)
        self._saving: Batch = {}
        # By key: until when its RATE_LIMITED answers get no receipt.
        self._limited: dict[str | None, float] = {}
        self._backend_pid = 0

    def kept_for(self, caller: Caller) -> bool:
        """Says whether this caller's calls get receipts."""
        return bool(self._keep) and not caller.who.human

    def note(
        self,
        caller: Caller,
        operation: str,
        answer: Answer,
        served: Served | None,
        *,
        writes: bool,
    ) -> None:
        """Adds a receipt for a call that has been answered."""
        # Every agent asks for an empty delta all day, which says no more than its key's last use.
        is_empty_delta = answer.get("count") == 0 and "latest_id" in answer
        if is_empty_delta or not self.kept_for(caller):
            return
        # The status in a read's answer can be that of the thing which it read.
        status = "ok"
        if writes or "error" in answer:
            status = answer.get("status", "ok")
        if status == "RATE_LIMITED":
            # Nothing else bounds how many of these there are.
            if time.monotonic() < self._limited.get(caller.key_id, 0):
                return
            self._limited[caller.key_id] = time.monotonic() + 1
        served_or_nothing = served or Served(caller.head)
        receipt = Receipt(
            caller.project,
            served_or_nothing.retrieval_id or new_id("r"),
            datetime.now(UTC),
            caller.who.id,
            caller.key_id,
            receipt_rules.kind(answer, served, writes=writes),
            operation,
            status,
            answer.get("change_id") if writes else None,
            served_or_nothing,
            caller.head,
        )
        with self._lock:
            waiting = self._new[caller.project, caller.who.id]
            if len(waiting) < _MOST_UNSAVED:
                waiting.append(receipt)

    def unsaved(self, caller: Caller) -> list[Served]:
        """Gives what the caller has been sent that may not be in PostgreSQL yet.

        Ask before looking there: what leaves this list has been saved by then.
        """
        key = (caller.project, caller.who.id)
        with self._lock:
            receipts = [*self._saving.get(key, ()), *self._new.get(key, ())]
        return [receipt.served for receipt in receipts]

    def wait_for_all(self, conn: Conn) -> None:
        """Waits until every API process has saved its receipts."""
        receipt_store.wait_for_savers(conn, 0, _WAIT_SECONDS)

    def wait_for_others(self, conn: Conn) -> None:
        """Waits until the other API processes have saved their receipts."""
        receipt_store.wait_for_savers(conn, self._backend_pid, _WAIT_SECONDS)

    def start(self) -> None:
        threading.Thread(target=self._keep_saving, name="receipts", daemon=True).start()

    def _keep_saving(self) -> None:
        """Saves on a connection of its own: the requests that wait for it may hold the whole pool."""
        while True:
            with (
                suppress(*PASSING_ERRORS),
                psycopg.connect(self._url, autocommit=True, connect_timeout=5) as conn,
            ):
                self._save_until_outage(conn)
            time.sleep(_SAVE_SECONDS)

    def _save_until_outage(self, conn: Conn) -> None:
        """Saves receipts at intervals or when asked, and deletes expired ones, until the connection fails."""
        conn.execute("SET synchronous_commit = off; SET jit = off")
        conn.execute(f"LISTEN {receipt_store.CHANNEL}")
        self._backend_pid = first_value(conn, int, "SELECT pg_backend_pid()") or 0
        held, expire_at = random.getrandbits(31), 0.0
        receipt_store.hold(conn, held)
        while True:
            asked = list(conn.notifies(timeout=_SAVE_SECONDS, stop_after=1))
            if asked:
                # The next lock comes first, so that whoever asks during this save waits for the
                # one after it.
                done, held = held, random.getrandbits(31)
                receipt_store.hold(conn, held)
            self._save(conn)
            if asked:
                receipt_store.release(conn, done)
            if time.monotonic() > expire_at:
                receipt_store.expire(conn, self._keep)
                pause = self._keep.total_seconds() / 10 or _EXPIRE_SECONDS
                expire_at = time.monotonic() + min(pause, _EXPIRE_SECONDS)

    def _save(self, conn: Conn) -> None:
        """Stores the waiting receipts. An outage keeps them for the next try; any other fault drops that project's."""
        with self._lock:
            # A batch that an outage cut off is still here.
            for key, new in self._new.items():
                self._saving[key] = (self._saving.get(key, []) + new)[-_MOST_UNSAVED:]
            self._new = defaultdict(list)
        projects: dict[str, list[Receipt]] = defaultdict(list)
        for (project, _), receipts in self._saving.items():
            projects[project] += receipts
        for project, batch in projects.items():
            try:
                receipt_store.save(conn, project, batch)
            except Exception as error:
                if is_outage(error):
                    raise
                log_fault(log, "Receipts could not be saved", error)
        with self._lock:
            self._saving = {}
