"""A source or an import, and what it records of each file and each note."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

from commonbrain.core.access.rules.access import Access
from commonbrain.core.notes.rules import paths
from commonbrain.core.notes.rules.kinds import Sensitivity
from commonbrain.core.rules.jobs import Job

SourceKind = Literal["folder", "git", "rclone"]
Kind = Literal[SourceKind, "import"]
Product = Literal["export", "ai-computer-brain", "brainkit"]
State = Literal["receiving", "queued", "working", "current", "failing"]
Outcome = Literal[
    "added", "updated", "renamed", "removed", "unchanged", "proposed", "reading", "skipped", "kept", "refused"
]  # fmt: skip
"""What became of a file. `skipped` is on purpose. `kept` means that a different note here was left as it is."""

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
LEFT_OUT: tuple[Outcome, ...] = ("kept", "refused", "skipped")

NO_SUCH_SOURCE = "No such source. `brain source list` shows them."


def job(project: str, mirror_id: str) -> Job:
    return Job("Source", project, mirror_id)


@dataclass(frozen=True)
class Mirror:
    """A tree of files, and the folder that it fills. An import is one whose tree was uploaded, and is read once."""

    id: str
    project_id: str
    kind: Kind
    # A path, a URL or a remote, with no credential. For an import, the name of the file that was sent.
    address: str
    into_folder: str
    # The person as whom it writes.
    author_id: str
    key_id: str | None = None
    branch: str = ""
    patterns: list[str] = field(default_factory=list)
    sensitivity: Sensitivity = "normal"
    # A Git token or an rclone configuration, encrypted.
    credential: str = field(default="", repr=False)
    every_seconds: int = 0
    # For an import of one file: when that was last changed.
    modified_at: datetime | None = None
    # For the import of a whole company: the product that it comes from, and at the end its answer, encrypted.
    product: str = ""
    report: str = field(default="", repr=False)
    state: State = "queued"
    reason: str = ""
    # Whether the source is being removed, and its notes are to go into the trash first.
    is_leaving: bool = False
    # How many rounds people have asked for, and how many of those requests have been served.
    asked: int = 1
    served: int = 0
    # How many rounds have ended.
    rounds: int = 0
    # Etags of notes that a person has read and lets the next round replace, by place.
    seen: dict[str, str] = field(default_factory=dict)
    # What the tree was at the last round that did not fail.
    version: str = ""
    done: int = 0
    total: int = 0
    synced_at: datetime | None = None
    # When it is next polled, or its round is due. None once an import has ended.
    next_at: datetime | None = None

    @property
    def into(self) -> paths.Path:
        return paths.folder(self.into_folder)

    @property
    def is_import(self) -> bool:
        return self.kind == "import"

    @property
    def was_asked(self) -> bool:
        return self.asked > self.served


@dataclass(frozen=True)
class FileRecord:
    """What became of one file. `key` and `stamp` are keyed digests, and erasure empties `name`."""

    key: str
    name: str
    stamp: str
    outcome: Outcome
    reason: str = ""
    note_id: str | None = None
    # The upload of a document that is being read, or the proposal that a note waits in.
    waits_for: str | None = None


@dataclass(frozen=True)
class Copy:
    """A note that came from a file. It outlasts its import or source, so that a later one can update the note.

    All but the ids are keyed digests, so it holds no text.
    """

    note_id: str
    mirror_id: str
    # The path that the file calls for. The note is elsewhere if someone has moved it.
    place: str
    space: str
    identity: str
    # The file's content.
    content: str
    # The versions of the note that came from the file. Any other holds an edit that was made here.
    written: list[str]
    # Whether the note went into the trash because of its file, and so returns with it.
    is_withdrawn: bool = False


def is_shown(mirror: Mirror, access: Access) -> bool:
    """Tells whether someone may know of a mirror: its author may, and of a source any admin who reads its space."""
    if mirror.author_id == access.who.id:
        return True
    return not mirror.is_import and access.manages and access.reads((mirror.into.space,))
