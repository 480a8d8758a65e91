"""One caller, reading."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from brain.rules import starters
from brain.rules.notes import Section
from brain.rules.paths import Path
from brain.rules.receipts import Served
from brain.rules.refusal import Refusal
from brain.rules.text import moment
from brain.rules.view import View
from brain.store import callers, leaps, notes
from brain.store.callers import Caller
from brain.store.database import Conn
from brain.store.notes import Place

T = TypeVar("T")


class Reader:
    def __init__(self, conn: Conn, caller: Caller) -> None:
        self._conn, self.caller, self.asked = conn, caller, False
        self.project, self.head, self.policy = caller.project, caller.head, caller.policy
        self.who, self.access = caller.who, caller.access
        self.served = Served(self.head)
        # What this process has sent the reader and not saved yet, for those views that tell of recalls.
        self.unsaved: list[Served] = []

    @property
    def conn(self) -> Conn:
        self.asked = True
        return self._conn

    def serve(self, view: View, section: Section) -> None:
        """Notes for the receipt that a section is being sent, with what lies beneath it."""
        for each in [section, *view.beneath(section)]:
            if not each.view and each.id in view.readable:
                self.served.sections[each.id] = view.note.id

    def is_me(self, principals: Iterable[str]) -> bool:
        """Whether these name the reader, or the person that the reader acts for."""
        return any(each in (self.who.id, self.who.person) for each in principals)

    def places(self, ids: Iterable[str]) -> dict[str, Place]:
        """Those of these spaces, notes and sections that the reader may read, where they are now."""
        wanted = set(ids)
        found = {id: Place((id,)) for id in wanted if id in self.policy.spaces}
        if rest := wanted - found.keys():
            found |= notes.places(self.conn, self.project, rest)
        return {id: place for id, place in found.items() if self.access.reads(place.chain, place.sensitivity)}

    def views(self, note_ids: Iterable[str]) -> dict[str, View]:
        """The readable ones of these notes, in the order given. Generated sections are left empty."""
        ids = list(note_ids)
        found = notes.by_ids(self.conn, self.project, ids)
        return {id: view for id in ids if id in found and (view := self.access.view(found[id]))}

    @cached_property
    def starters(self) -> dict[str, View]:
        return self.views(starters.FILES)

    def open(self, path: Path) -> View:
        note = notes.at(self.conn, self.project, path)
        if note is None or (view := self.access.view(note)) is None:
            raise self.no_such_note()
        return view

    def no_such_note(self) -> Refusal:
        """The same answer for what is hidden and for what is not there."""
        message = "No such note. get_brain_index lists those that you can read."
        return Refusal("NOT_FOUND", message, files=list(self.starters))

    @staticmethod
    def is_log_id(as_of: str) -> bool:
        return as_of.strip().isascii() and as_of.strip().isdigit() and len(as_of) < 19

    def day_of(self, as_of: str) -> str:
        if not self.is_log_id(as_of):
            return moment("as_of", as_of).date().isoformat()
        query = "SELECT ts::date FROM events WHERE project_id = %s AND seq <= %s ORDER BY seq DESC LIMIT 1"
        [(day,)] = self.conn.execute(query, [self.project, max(self.log_id(as_of), 1)])
        return str(day)

    def log_id(self, as_of: str) -> int:
        """The last entry at a log id or a time."""
        if self.is_log_id(as_of):
            return min(int(as_of), self.head)
        return self.last_before(moment("as_of, unless it is a log id,", as_of), inclusive=True)

    def step(self, log_id: int, entries: int) -> int:
        """The id that lies so many entries later or earlier, or else that end of the log."""
        if 0 < log_id + entries < self.head:
            return min(leaps.load(self.conn, self.project).step(log_id, entries), self.head)
        return self.head if log_id + entries > 0 else 0

    def last_before(self, time: datetime, *, inclusive: bool = False) -> int:
        # Times are shown in whole seconds, so one that is cited back must take in the whole of its second.
        slack = 1 if inclusive and not time.microsecond else 0
        row = self.conn.execute(
            """SELECT seq FROM events WHERE project_id = %s AND ts < %s + make_interval(secs => %s)
               ORDER BY ts DESC, seq DESC LIMIT 1""",
            [self.project, time, slack],
        ).fetchone()
        return min(int(row.seq), self.head) if row else 0


def read(conn: Conn, caller: Caller, view: Callable[[Reader], T]) -> T:
    """Runs a view, and runs it again if access changed meanwhile: new text must not be read under an old policy."""
    while True:
        reader = Reader(conn, caller)
        try:
            result: T | Refusal = view(reader)
        except Refusal as refusal:
            result = refusal
        same = "SELECT FROM projects WHERE project_id = %s AND policy_version = %s"
        if not reader.asked or conn.execute(same, [caller.project, caller.policy_version]).rowcount:
            if isinstance(result, Refusal):
                raise result
            return result
        now = callers.as_principal(conn, caller.project, caller.who.id)
        if now is None:
            raise Refusal("NOT_FOUND", "The project was deleted.")
        caller = replace(now, key_id=caller.key_id, tool_sets=caller.tool_sets, cursor=caller.cursor)
