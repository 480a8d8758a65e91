"""What the server remembers of one conversation. It is ids and offsets, and never text."""

from dataclasses import dataclass, field
from typing import Any

MOST_SECTIONS = 400
MOST_ENTRIES = 400
MOST_OWED = 200
_MOST_SPANS = 40
# How many of the latest entries are told again after a restart.
_RETOLD = 10

Span = tuple[int, int]
"""The start and the end of some text in a section's body."""


@dataclass
class Sent:
    """A section that the conversation was sent."""

    note_id: str
    # The point in the log as of which it knows the section.
    log_id: int
    # The parts that it still has word for word.
    spans: list[Span] = field(default_factory=list)
    # What it has been told makes the section void: the ids of successors, or a word such as "removed".
    voided_by: list[str] = field(default_factory=list)


def _dumped(sections: list[tuple[str, Sent]]) -> list[list[Any]]:
    """Gives a list, because PostgreSQL does not keep the order of an object's keys."""
    return [
        [section_id, sent.note_id, sent.log_id, [list(span) for span in sent.spans[-_MOST_SPANS:]], sent.voided_by]
        for section_id, sent in sections
    ]


def _loaded(sections: list[list[Any]]) -> dict[str, Sent]:
    return {
        section_id: Sent(note_id, log_id, [(start, end) for start, end in spans], voided_by)
        for section_id, note_id, log_id, spans, voided_by in sections
    }


@dataclass
class Corrected:
    """What an answer's corrections were about, as it stood before them."""

    sections: dict[str, Sent] = field(default_factory=dict)
    entries: list[int] = field(default_factory=list)
    stale_ids: list[str] = field(default_factory=list)


@dataclass
class Session:
    """One conversation of one caller."""

    # The log id up to which entries have been sent, passed over, or put in `owed_entries`.
    cursor: int
    repo: str = ""
    is_briefed: bool = False
    # By section id, least recently sent first.
    sections: dict[str, Sent] = field(default_factory=dict)
    # The log entries that it was sent.
    entries: list[int] = field(default_factory=list)
    # What must reach it and has not fitted yet.
    owed_entries: list[int] = field(default_factory=list)
    owed_notes: list[str] = field(default_factory=list)
    # The stale values that it has been warned of.
    stale_ids: list[str] = field(default_factory=list)
    # Of the last answer, which may turn out not to have arrived.
    corrected: Corrected = field(default_factory=Corrected)

    def dump(self) -> dict[str, Any]:
        """Gives the JSON that is stored, without the oldest of what was sent if there is too much."""
        corrected = self.corrected
        return {
            "cursor": self.cursor,
            "repo": self.repo,
            "is_briefed": self.is_briefed,
            "sections": _dumped(list(self.sections.items())[-MOST_SECTIONS:]),
            "entries": self.entries[-MOST_ENTRIES:],
            "owed_entries": self.owed_entries[:MOST_OWED],
            "owed_notes": self.owed_notes[:MOST_OWED],
            "stale_ids": self.stale_ids[-MOST_SECTIONS:],
            "corrected": [_dumped(list(corrected.sections.items())), corrected.entries, corrected.stale_ids],
        }

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Session":
        sections, entries, stale_ids = stored.get("corrected", ([], [], []))
        corrected = Corrected(_loaded(sections), entries, stale_ids)
        lists = {name: list(stored.get(name, ())) for name in ("entries", "owed_entries", "owed_notes", "stale_ids")}
        return cls(**{**stored, **lists, "sections": _loaded(stored["sections"]), "corrected": corrected})

    def owe_corrections_again(self) -> None:
        """Counts the last answer's corrections as not sent."""
        self.sections |= self.corrected.sections
        self.entries += self.corrected.entries
        self.stale_ids = [stale_id for stale_id in self.stale_ids if stale_id not in self.corrected.stale_ids]

    def restart(self) -> None:
        """Lets everything be sent again. A summary may keep the gist of it, so corrections go on."""
        self.is_briefed = False
        self.owed_entries = [*self.owed_entries, *self.entries[-_RETOLD:]]
        self.entries = []
        for sent in self.sections.values():
            sent.spans = []

    def note_sent(self, note_id: str, section_id: str, log_id: int, span: Span) -> None:
        """Adds a span to what was sent of a section, joining it to one that it touches."""
        sent = self.sections.pop(section_id, None) or Sent(note_id, log_id)
        self.sections[section_id] = sent
        if sent.log_id < log_id:
            # A correction of it is still owed, and its spans are those of the earlier text.
            return
        sent.spans = joined([*sent.spans, span])


def joined(spans: list[Span]) -> list[Span]:
    """Sorts spans, and makes one of those that touch."""
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start <= found[-1][1]:
            found[-1] = (found[-1][0], max(end, found[-1][1]))
        else:
            found.append((start, end))
    return found
