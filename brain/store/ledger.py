"""Appending to a project's log, under its lock, inside the caller's transaction."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from psycopg.types.json import Json, Jsonb

from brain.rules import chain
from brain.rules.ids import new_id
from brain.rules.notes import Note
from brain.rules.paths import Path
from brain.rules.policy import Policy
from brain.rules.refusal import Result
from brain.rules.revising import Revision
from brain.store import database, index, links, notes, policies
from brain.store.database import CHANNEL, Conn


@dataclass
class Entry:
    """An event before it has a number. `facts` are ids and labels; `words` are text, and can be erased."""

    type: str = ""
    importance: str = "normal"
    department: str | None = None
    # Sections, notes or spaces, each with its space. Their readers see the event.
    targets: dict[str, str] = field(default_factory=dict)
    touched: set[str] = field(default_factory=set)
    facts: dict[str, Any] = field(default_factory=dict)
    words: dict[str, Any] = field(default_factory=dict)
    twin: str | None = None
    # For history that is imported. Anything else happens now.
    ts: datetime | None = None


_EVENT = (*chain.CHAINED, "project_id", "ts", "hash", "words", "salt", "twin")
_INSERT_EVENT = f"INSERT INTO events ({', '.join(_EVENT)}) VALUES ({', '.join(f'%({name})s' for name in _EVENT)})"
_INSERT_REVISION = """INSERT INTO revisions (project_id, note_id, seq, section_id, digest, record, salt)
                      VALUES (%s, %s, %s, %s, %s, %s, %s)"""
_SETTLE = """UPDATE changes SET status = %s, outcome = %s, about = %s, log_id = %s, workflow_id = %s, payload = NULL
             WHERE id = %s"""


class Settled(NamedTuple):
    """A change's row, as far as its caller waits for it."""

    id: str
    project_id: str
    status: str
    outcome: Result


class Ledger:
    """Holds rows back until `flush`, so that changes which arrive together cost one round of statements."""

    def __init__(self, conn: Conn, project: str, *, lock: bool = True) -> None:
        """Without the lock it is good for a preview, and must not be flushed."""
        self.conn, self.project = conn, project
        if lock:
            # Numbers are given out under this lock and it is held to the commit, so they are in commit order.
            database.lock(conn, project)
        [row] = conn.execute(
            "SELECT p.*, clock_timestamp() AS now FROM (SELECT) AS one LEFT JOIN projects p ON project_id = %s",
            [project],
        )
        self.now: datetime = row.now
        self.exists: bool = row.project_id is not None
        self.head: int = row.head or 0
        self._hash: str = row.head_hash or ""
        self._policy_version: str = row.policy_version or ""
        self.policy = self._saved_policy = policies.load(conn, project, row.policy_version) if self.exists else Policy()
        self._notes: dict[str, Note] = {}
        self._paths: dict[str, str | None] = {}
        self._unsaved: dict[str, tuple[int, Revision]] = {}
        self._events: list[dict[str, Any]] = []
        self._revisions: list[list[Any]] = []
        self._settled: list[list[Any]] = []
        self.outcomes: list[Settled] = []

    def found(self, name: str) -> None:
        self.conn.execute(
            """INSERT INTO projects (project_id, name, head, head_hash, policy_version, created_at)
               VALUES (%s, %s, 0, '', '', %s)""",
            [self.project, name, self.now],
        )
        self.exists = True

    def forget(self) -> None:
        """After the project's rows are deleted."""
        self.exists, self.head, self._hash = False, 0, ""
        self.policy = self._saved_policy = Policy()
        self._notes, self._paths = {}, {}

    def note(self, note_id: str) -> Note | None:
        if note_id not in self._notes:
            self._notes |= notes.by_ids(self.conn, self.project, [note_id])
        note = self._notes.get(note_id)
        return None if note is None or note.erased else note

    def note_at(self, path: Path) -> Note | None:
        if path.key not in self._paths:
            found = notes.at(self.conn, self.project, path)
            self._paths[path.key] = self._notes.setdefault(found.id, found).id if found else None
        note_id = self._paths[path.key]
        note = self.note(note_id) if note_id else None
        return note if note and note.path.key == path.key else None

    def append(self, entry: Entry, change_id: str, author: str, revisions: list[Revision], policy: Policy) -> int:
        self.head += 1
        digests = []
        for revision in revisions:
            note = revision.after
            for section_id, record in chain.records(revision).items():
                salt = chain.new_salt()
                digest = chain.salted(salt, record)
                digests.append((note.id, section_id, digest))
                self._revisions.append([self.project, note.id, self.head, section_id, digest, Jsonb(record), salt])
            self._hold(revision)
        put, dropped = policy.since(self.policy)
        replaced = [row for row in self.policy.since(policy)[0] if row not in dropped]
        self.policy = policy
        facts = dict(entry.facts)
        if digests:
            facts["revisions"] = chain.revisions_digest(digests)
        if put or dropped:
            rows = {"put": put, "dropped": dropped, "replaced": replaced}
            facts["policy"] = {name: policies.described(each) for name, each in rows.items()}
        salt = chain.new_salt()
        event = {
            "project_id": self.project,
            "seq": self.head,
            "ts": entry.ts or self.now,
            "type": entry.type,
            "change_id": change_id,
            "author_id": author,
            "importance": entry.importance,
            "department": entry.department,
            "targets": list(entry.targets),
            "spaces": sorted(set(entry.targets.values())),
            "touched": [*entry.touched, *(revision.after.id for revision in revisions)],
            "facts": facts,
            "digest": chain.words_digest(salt, entry.words, entry.twin),
            "salt": salt,
            "twin": entry.twin,
        }
        self._hash = chain.event_hash(self._hash, event)
        self._events.append({**event, "hash": self._hash, "facts": Jsonb(facts), "words": Jsonb(entry.words)})
        return self.head

    def _hold(self, revision: Revision) -> None:
        note, before = revision.after, revision.before
        earlier = self._unsaved.get(note.id)
        if earlier and earlier[1].before and before and before.chains == note.chains and before.path == note.path:
            revision = Revision(earlier[1].before, note)
        elif earlier:
            # Only edits of text merge. A new note needs its own log id, a section that comes and goes needs its row,
            # and paths must free up in order.
            self._save_notes()
        self._unsaved[note.id] = (self.head, revision)
        self._notes[note.id] = note
        self._paths[note.path.key] = note.id

    def settle(
        self, change_id: str, status: str, outcome: Result, about: set[str], log_id: int | None, workflow_id: str
    ) -> None:
        self._settled.append([status, Json(outcome), list(about), log_id, workflow_id, change_id])
        self.outcomes.append(Settled(change_id, self.project, status, outcome))

    def _save_notes(self) -> None:
        for seq, revision in self._unsaved.values():
            notes.save(self.conn, self.project, seq, revision)
        index.notes_changed(self.conn, self.project, self._unsaved.values())
        links.notes_changed(self.conn, self.project, self._unsaved.values())
        self._unsaved.clear()

    def flush(self) -> None:
        if not self._events and not self._settled:
            return
        conn = self.conn
        self._save_notes()
        index.events_logged(conn, self.project, self._events)
        links.events_logged(conn, self.project, self._events)
        with conn.pipeline():
            if self.policy is not self._saved_policy:
                policies.save(conn, self.project, self._saved_policy, self.policy)
                self._policy_version = new_id("v")
                self._saved_policy = policies.remember(self.project, self._policy_version, self.policy)
            cursor = conn.cursor()
            cursor.executemany(_INSERT_REVISION, self._revisions)
            cursor.executemany(_INSERT_EVENT, self._events)
            cursor.executemany(_SETTLE, self._settled)
            if self._events:
                conn.execute(
                    "UPDATE projects SET head = %s, head_hash = %s, policy_version = %s WHERE project_id = %s",
                    [self.head, self._hash, self._policy_version, self.project],
                )
            conn.execute("SELECT pg_notify(%s, %s)", [CHANNEL, self.project])
        self._events, self._revisions, self._settled = [], [], []
