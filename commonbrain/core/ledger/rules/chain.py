"""The ledger's format: revisions, the notes that they fold into, and the hash chain over events.

The chain covers digests of text, never text. Each digest is salted, and the salt is erased with
the text, so what remains cannot confirm a guess at what was there.
"""

import json
import secrets
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any, TypedDict

from commonbrain.core.ledger.rules import splices
from commonbrain.core.ledger.rules.events import ErasableText, Metadata
from commonbrain.core.notes.rules.kinds import Kind, Sensitivity
from commonbrain.core.notes.rules.note import Note, Section
from commonbrain.core.notes.rules.paths import Path
from commonbrain.core.notes.rules.revising import Revision
from commonbrain.core.rules.ids import digest


class Record(TypedDict, total=False):
    """What one edit changed in one section, or in the note itself. Every name here is stored."""

    # In a section's record. Its body is `keep` characters of the earlier body and then a `tail`,
    # unless there are `splices`.
    level: int
    title: str
    head: str
    writers: list[str]
    view: str
    keep: int
    tail: str
    # The only field in the record of a section that is gone.
    deleted: bool

    # In a note's record. It has the whole `order` of its sections, unless there are `splices`.
    space: str
    inside: str
    kind: Kind
    sensitivity: Sensitivity
    author: str
    due: str | None
    due_told: bool
    erased: bool
    # The note's `details`.
    fact: dict[str, Any]
    order: list[str]

    # Of the section's earlier body, or of the note's earlier order.
    splices: list[splices.Splice[Any]]


NOTE_RECORD = ""
"""In place of a section id: the revision holds the note's path, labels and order of sections."""

_ROW_CHARS = 300
"""About what a stored record takes, apart from its text."""

_SHORT_BODY_CHARS = 2000
"""A body up to this long is stored whole, which is quicker than working out its splices."""


def canonical(value: object) -> str:
    """Gives the one JSON text that is hashed for a value."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def new_salt() -> str:
    return secrets.token_hex(16)


def salted(salt: str, value: object) -> str:
    """Gives the digest of a value under a salt."""
    return digest(salt + canonical(value))


def words_digest(salt: str, words: ErasableText, twin: str | None) -> str:
    """Gives the digest of all in an event that erasure empties."""
    return salted(salt, [words, twin])


CHAINED = (
    "seq", "type", "change_id", "author_id", "importance", "department",
    "targets", "spaces", "touched", "facts", "digest",
)  # fmt: skip
"""The columns of `events` that an event's hash covers, after its time."""


def event_hash(previous: str, event: Mapping[str, Any]) -> str:
    """Gives the hash of a row of `events`, which follows the row whose hash is `previous`."""
    time = event["ts"].astimezone(UTC).isoformat()
    return digest(previous + canonical([time, *(event[name] for name in CHAINED)]))


def revisions_digest(rows: list[tuple[str, str, str]]) -> str:
    """Gives one digest of an event's revisions, each a note id, a section id and a digest."""
    return digest(canonical(sorted(rows)))


@dataclass(frozen=True)
class ChainedEvent:
    """A whole row of `events`, under the names that the hash chain uses."""

    seq: int
    ts: datetime
    type: str
    change_id: str
    author_id: str
    importance: str
    department: str | None
    targets: list[str]
    spaces: list[str]
    touched: list[str]
    facts: Metadata
    digest: str
    hash: str
    words: ErasableText | None
    salt: str | None
    twin: str | None

    def follows(self, previous_hash: str) -> bool:
        """Tells whether it matches its hash, as the event after the one with this hash."""
        return event_hash(previous_hash, vars(self)) == self.hash

    def vouches_for(self, revisions: list[tuple[str, str, str]]) -> bool:
        """Tells whether these are exactly its revisions, each a note id, a section id and a digest."""
        stored = revisions_digest(revisions) if revisions else None
        return stored == self.facts.get("revisions")

    @property
    def has_altered_words(self) -> bool:
        return self.words is not None and words_digest(self.salt or "", self.words, self.twin) != self.digest


CHAINED_EVENT_COLUMNS = ", ".join(field.name for field in fields(ChainedEvent))


def _labels(note: Note) -> Record:
    """Gives what a revision records of a note apart from its sections."""
    labels: Record = {
        "space": note.path.space,
        "inside": note.path.inside,
        "kind": note.kind,
        "sensitivity": note.sensitivity,
        "author": note.author,
        "due": note.due.isoformat() if note.due else None,
        "due_told": note.due_told,
        "erased": note.erased,
    }
    if note.details:
        labels["fact"] = note.details
    return labels


def _note_record(before: Note | None, after: Note) -> Record | None:
    """Gives None if the note's path, labels and order of sections are as they were."""
    labels, order = _labels(after), list(after.by_id)
    if before is None:
        return {**labels, "order": order}
    changes = splices.of_ids(list(before.by_id), order)
    if not changes and labels == _labels(before):
        return None
    if sum(len(ids) + 1 for _, _, ids in changes) >= len(order):
        return {**labels, "order": order}
    return {**labels, "splices": changes}


def _body_record(old: str, new: str, seq: int) -> Record:
    """Describes a new body by the old one.

    `keep` is 0 wherever earlier text was replaced, which is how a recall tells that from an append.
    """
    kept = old.rstrip()
    if new.startswith(kept):
        return {"keep": len(kept), "tail": new[len(kept) :]}
    if len(new) > _SHORT_BODY_CHARS:
        changes = splices.of_text(old, new)
        # The whole body is stored with a chance of the edit's size over its own. On average that
        # doubles what an edit takes, and it keeps the records that make up a section about as long
        # as the section.
        if zlib.crc32(str(seq).encode()) % len(new) >= _ROW_CHARS + len(canonical(changes)):
            return {"keep": 0, "splices": changes}
    return {"keep": 0, "tail": new}


def _section_record(old: Section | None, new: Section, seq: int) -> Record:
    """Gives what a revision records of a section, with its body as a change from the old one."""
    return {
        "level": new.level,
        "title": new.title,
        "head": new.head,
        "writers": list(new.writers),
        "view": new.view,
        **_body_record(old.body if old else "", new.body, seq),
    }


def records(revision: Revision, seq: int) -> dict[str, Record]:
    """Gives what to store for the revision that has this log id, by section id."""
    found: dict[str, Record] = {}
    for old, new in revision.rewritten:
        if new:
            found[new.id] = _section_record(old, new, seq)
        elif old:
            found[old.id] = {"deleted": True}
    note_record = _note_record(revision.before, revision.after)
    if note_record:
        found[NOTE_RECORD] = note_record
    return found


class _SectionReplay:
    """Rebuilds one section. Its body is joined only on demand, so an append costs its own length."""

    def __init__(self, section_id: str) -> None:
        self.id = section_id
        self._record: Record = {}
        self._parts: list[str] = []
        self._length = 0
        self._section: Section | None = None

    def apply(self, record: Record) -> None:
        """Applies the section's next record, which splices its body or replaces the end of it."""
        self._record, self._section = record, None
        if "splices" in record:
            self._parts = [splices.applied("".join(self._parts), record["splices"])]
            self._length = len(self._parts[0])
            return
        while self._length > record["keep"]:
            last = self._parts.pop()
            self._length -= len(last)
            if self._length < record["keep"]:
                self._add(last[: record["keep"] - self._length])
        self._add(record["tail"])

    def _add(self, text: str) -> None:
        self._parts.append(text)
        self._length += len(text)

    @property
    def section(self) -> Section:
        """Gives the section as the records so far have left it."""
        if self._section is None:
            record, body = self._record, "".join(self._parts)
            self._parts = [body]
            writers = tuple(record["writers"])
            self._section = Section(
                self.id, record["level"], record["title"], record["head"], body, writers, record["view"]
            )
        return self._section


class Replay:
    """Rebuilds one note from its stored records, which are applied in log order."""

    def __init__(self, note_id: str) -> None:
        self.note_id = note_id
        self.record: Record | None = None
        self._order: list[str] = []
        self._sections: dict[str, _SectionReplay] = {}

    def apply(self, section_id: str, record: Record) -> None:
        """Applies the next record: that of the note itself, or one that writes or deletes a section."""
        if section_id == NOTE_RECORD:
            self.record = record
            if "order" in record:
                self._order = list(record["order"])
            for start, end, ids in reversed(record.get("splices", [])):
                self._order[start:end] = ids
        elif record.get("deleted"):
            self._sections.pop(section_id, None)
        else:
            self._sections.setdefault(section_id, _SectionReplay(section_id)).apply(record)

    def section(self, section_id: str) -> Section | None:
        """Gives the section as it stands so far, if it exists."""
        if section_id not in self._sections:
            return None
        return self._sections[section_id].section

    @property
    def note(self) -> Note | None:
        """Gives the note as it stands so far, if it exists."""
        record = self.record
        if record is None:
            return None
        due = record["due"]
        return Note(
            self.note_id,
            Path(record["space"], record["inside"]),
            tuple(self._sections[section_id].section for section_id in self._order),
            record["kind"],
            record["sensitivity"],
            record["author"],
            datetime.fromisoformat(due) if due else None,
            record["due_told"],
            record["erased"],
            record.get("fact"),
        )
