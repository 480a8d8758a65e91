"""Appends to a project's log, under its lock, inside the caller's transaction."""

import time
from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, NamedTuple, Protocol

from commonbrain.core.access.rules.policy import Policy
from commonbrain.core.access.store import policies
from commonbrain.core.db import database
from commonbrain.core.db.database import CHANNEL, Conn, as_json, rows
from commonbrain.core.ledger.rules import chain
from commonbrain.core.ledger.rules.events import Event, NewEvent
from commonbrain.core.ledger.store import written_ahead
from commonbrain.core.notes.rules.note import Note
from commonbrain.core.notes.rules.paths import Path
from commonbrain.core.notes.rules.revising import Revision
from commonbrain.core.notes.store import notes
from commonbrain.core.rules.hooks import Hook
from commonbrain.core.rules.ids import new_id


class Projection(Protocol):
    """Keeps tables that a feature derives from the ledger in step, in the same transaction."""

    def notes_changed(self, conn: Conn, project: str, changes: Iterable[tuple[int, Revision]]) -> None: ...

    def events_logged(self, conn: Conn, project: str, events: list[Event]) -> None: ...


PROJECTIONS: Hook[Projection] = Hook()

_INSERT_EVENTS = "INSERT INTO events SELECT * FROM json_populate_recordset(NULL::events, %s)"
# The ids are given twice, so that the planner goes by the key and not through the table.
_SETTLE = """UPDATE changes c SET status = k.status, outcome = k.outcome, about = k.about, log_id = k.log_id,
                                  workflow_id = k.workflow_id, payload = NULL
             FROM json_populate_recordset(NULL::changes, %s) AS k
             WHERE c.id = k.id AND c.id = ANY(string_to_array(%s, ' '))"""
# Gives a row, with the time, even if there is no such project.
_PROJECT = """SELECT clock_timestamp() AS now, project_id IS NOT NULL AS exists,
                     coalesce(head, 0) AS head, coalesce(head_hash, '') AS head_hash,
                     coalesce(policy_version, '') AS policy_version
              FROM (SELECT) AS one LEFT JOIN projects ON project_id = %s"""


SettledStatus = Literal["applied", "refused", "pending"]
"""A change that is pending has become a proposal."""


class Settled(NamedTuple):
    """A change that has an outcome."""

    id: str
    project_id: str
    status: SettledStatus
    # As `Outcome.dump` gave it.
    outcome: dict[str, Any]
    # The processor time that applying it took. The API charges that to its key.
    seconds: float = 0


class _ProjectState(NamedTuple):
    now: datetime
    exists: bool
    head: int
    head_hash: str
    policy_version: str


class Ledger:
    """Holds rows back until `flush`, so that changes which come together share their statements."""

    def __init__(self, conn: Conn, project: str, *, lock: bool = True) -> None:
        """Takes the project's lock. One without it serves a preview, and must not be flushed."""
        self.conn, self.project = conn, project
        self._is_locked, self._is_read_only = lock, False
        if lock:
            # The lock is held until the commit, so log ids are given out in commit order.
            database.lock(conn, project)
        [state] = rows(conn, _ProjectState, _PROJECT, [project])
        self.now, self.exists, self.head = state.now, state.exists, state.head
        self._hash, self._policy_version = state.head_hash, state.policy_version
        self.policy = policies.load(conn, project, state.policy_version) if self.exists else Policy()
        self._saved_policy = self.policy
        self._clock = time.thread_time()
        # The notes that have been read or written, and their ids by path.
        self._notes: dict[str, Note] = {}
        self._paths: dict[str, str | None] = {}
        # What is held back.
        self._unsaved: dict[str, tuple[int, Revision]] = {}
        self._events: list[dict[str, object]] = []
        self._logged: list[Event] = []
        self._revisions: list[dict[str, object]] = []
        self._settled: list[dict[str, Any]] = []
        self.outcomes: list[Settled] = []

    def open_for_queries(self) -> Conn:
        """Stores what is held back, and gives the connection, read-only until `close_queries`."""
        if self._is_locked and not self._is_read_only:
            self.flush()
            self.conn.execute("SAVEPOINT queries; SET LOCAL transaction_read_only = on")
            self._is_read_only = True
        return self.conn

    def close_queries(self) -> None:
        if self._is_read_only:
            self.conn.execute("ROLLBACK TO SAVEPOINT queries; RELEASE SAVEPOINT queries")
            self._is_read_only = False

    def forget_fingerprint(self, change_id: str) -> None:
        """Drops the digests of a request, which could confirm a guess at erased text."""
        was_read_only = self._is_read_only
        self.close_queries()
        query = """UPDATE changes SET fingerprint = NULL, aim = NULL,
                       retry_key = CASE WHEN retry_key LIKE '=%%' THEN retry_key ELSE id END WHERE id = %s"""
        self.conn.execute(query, [change_id])
        if was_read_only:
            self.open_for_queries()

    def create_project(self, name: str) -> None:
        self.conn.execute(
            """INSERT INTO projects (project_id, name, head, head_hash, policy_version, created_at)
               VALUES (%s, %s, 0, '', '', %s)""",
            [self.project, name, self.now],
        )
        self.exists = True

    def forget(self) -> None:
        """Drops all that is known of the project. Call it after the project's rows are deleted."""
        self.exists, self.head, self._hash = False, 0, ""
        self.policy = self._saved_policy = Policy()
        self._notes, self._paths = {}, {}

    def note(self, note_id: str) -> Note | None:
        """Gives a note as it stands, with what is held back. An erased one does not exist."""
        if note_id not in self._notes:
            self._notes |= notes.by_ids(self.conn, self.project, [note_id])
        note = self._notes.get(note_id)
        if note is None or note.erased:
            return None
        return note

    def ever_existed(self, note_id: str) -> bool:
        return note_id in self._notes or notes.ever_existed(self.conn, self.project, note_id)

    def note_at(self, path: Path) -> Note | None:
        if path.key not in self._paths:
            found = notes.at(self.conn, self.project, path)
            self._paths[path.key] = None
            if found:
                self._paths[path.key] = found.id
                self._notes.setdefault(found.id, found)
        note_id = self._paths[path.key]
        if note_id is None:
            return None
        note = self.note(note_id)
        # It may have moved away since its path was looked up.
        if note is None or note.path.key != path.key:
            return None
        return note

    def append(self, event: NewEvent, change_id: str, author: str, revisions: list[Revision], policy: Policy) -> int:
        """Adds an event with its revisions and the policy that it leaves. Gives its log id."""
        assert event.type
        self.head += 1
        metadata = event.metadata.copy()
        digests = self._add_revisions(revisions)
        if digests:
            metadata["revisions"] = chain.revisions_digest(digests)
        policy_rows = policies.difference(self.policy, policy)
        if policy_rows:
            metadata["policy"] = policy_rows
        self.policy = policy
        logged = Event(
            self.head,
            event.ts or self.now,
            event.type,
            change_id,
            author,
            event.importance,
            event.department,
            list(event.targets),
            metadata,
            event.erasable_text,
        )
        self._logged.append(logged)
        salt = chain.new_salt()
        row: dict[str, object] = {
            "project_id": self.project,
            "seq": logged.seq,
            "ts": logged.ts,
            "type": logged.type,
            "change_id": change_id,
            "author_id": author,
            "importance": logged.importance,
            "department": logged.department,
            "targets": logged.targets,
            "spaces": sorted(set(event.targets.values())),
            "touched": [*event.touched, *(revision.after.id for revision in revisions)],
            "facts": metadata,
            "digest": chain.words_digest(salt, event.erasable_text, event.twin),
            "salt": salt,
            "twin": event.twin,
        }
        self._hash = chain.event_hash(self._hash, row)
        row.update(hash=self._hash, words=event.erasable_text)
        self._events.append(row)
        return self.head

    def _add_revisions(self, revisions: list[Revision]) -> list[tuple[str, str, str]]:
        """Adds revisions under the newest log id. Gives each record's note, section and digest."""
        digests = []
        for revision in revisions:
            note_id = revision.after.id
            for section_id, record in chain.records(revision, self.head).items():
                salt = chain.new_salt()
                digest = chain.salted(salt, record)
                digests.append((note_id, section_id, digest))
                where = {"project_id": self.project, "note_id": note_id, "seq": self.head, "section_id": section_id}
                self._revisions.append({**where, "digest": digest, "record": record, "salt": salt})
            if revision.written_ahead:
                digests += written_ahead.finish(self.conn, self.project, self.head, revision)
            self._hold_back(revision)
        return digests

    def _hold_back(self, revision: Revision) -> None:
        """Keeps a note's new state for `flush`, merged with an earlier edit of it where that is safe."""
        note, before = revision.after, revision.before
        if note.id in self._unsaved:
            _, earlier = self._unsaved[note.id]
            is_text_edit = before and before.chains == note.chains and before.path == note.path
            if earlier.before and is_text_edit:
                revision = Revision(earlier.before, note)
            else:
                # Only edits of text merge. A new note needs its own log id, a section that comes
                # and goes needs its row, and paths must free up in order.
                self._save_notes()
        self._unsaved[note.id] = (self.head, revision)
        self._notes[note.id] = note
        self._paths[note.path.key] = note.id

    def settle(
        self,
        change_id: str,
        status: SettledStatus,
        outcome: dict[str, Any],
        about: set[str],
        log_id: int | None,
        workflow_id: str,
    ) -> None:
        """Gives a recorded change its outcome, and drops its payload."""
        result = {"status": status, "outcome": outcome, "about": list(about), "log_id": log_id}
        self._settled.append({"id": change_id, **result, "workflow_id": workflow_id})
        began, self._clock = self._clock, time.thread_time()
        self.outcomes.append(Settled(change_id, self.project, status, outcome, self._clock - began))

    def _save_notes(self) -> None:
        """Stores the notes that are held back, and brings every projection in step with them."""
        for seq, revision in self._unsaved.values():
            notes.save(self.conn, self.project, seq, revision)
        for projection in PROJECTIONS:
            projection.notes_changed(self.conn, self.project, self._unsaved.values())
        self._unsaved.clear()

    def flush(self) -> None:
        """Stores all that is held back."""
        if not self._events and not self._settled:
            return
        conn = self.conn
        with conn.pipeline():
            if self.policy is not self._saved_policy:
                policies.save(conn, self.project, self._saved_policy, self.policy)
                self._policy_version = new_id("v")
                self._saved_policy = policies.remember(self.project, self._policy_version, self.policy)
            if self._settled:
                conn.execute(_SETTLE, [as_json(self._settled), " ".join(row["id"] for row in self._settled)])
            if self._events:
                conn.execute(written_ahead.INSERT_REVISIONS, [as_json(self._revisions)])
                conn.execute(_INSERT_EVENTS, [as_json(self._events)])
                query = """UPDATE projects SET head = %s, head_hash = %s, policy_version = %s
                           WHERE project_id = %s"""
                conn.execute(query, [self.head, self._hash, self._policy_version, self.project])
            # Last, so that PostgreSQL stores the rows above while the projections are worked out.
            self._save_notes()
            for projection in PROJECTIONS:
                projection.events_logged(conn, self.project, self._logged)
            conn.execute("SELECT pg_notify(%s, %s)", [CHANNEL, self.project])
        self._events, self._logged, self._revisions, self._settled = [], [], [], []
