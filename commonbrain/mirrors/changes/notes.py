"""The operations by which a file's note is made, brought up to date and withdrawn."""

from typing_extensions import TypedDict

from commonbrain.core.ledger.changes.change import Op
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.notes.changes import creating, sections
from commonbrain.core.notes.changes.importing import forget_request, with_id
from commonbrain.core.notes.changes.whole_notes import LabelNote, MoveNote
from commonbrain.core.notes.rules import paths
from commonbrain.core.notes.rules.kinds import Sensitivity, is_stricter
from commonbrain.core.notes.rules.note import Note
from commonbrain.core.notes.store import origins
from commonbrain.core.rules.refusal import Refusal
from commonbrain.mirrors.marks import Marks

EDITED = "The note has been edited in the brain, and is kept."


class Mirrored(TypedDict):
    """Where the note is, and the mark of what it says."""

    path: str
    version: str


def _answer(pending: PendingChange, note_id: str) -> Mirrored:
    note = pending.note(note_id)
    assert note
    return {"path": str(note.path), "version": Marks(pending.settings, pending.project).version(note)}


class AddCopy(Op, stored_as="AddCopy"):
    """Makes the note of a file, under an id that no note has had."""

    note_id: str
    path: str
    text: str
    sensitivity: Sensitivity = "normal"

    @property
    def aim(self) -> str:
        return self.note_id

    def edited(self, text: str) -> Op:
        return self.model_copy(update={"text": text})

    def apply(self, pending: PendingChange) -> Mirrored:
        path = paths.note(self.path)
        if pending.ever_existed(self.note_id):
            forget_request(pending, path)
            raise Refusal("CONFLICT", origins.CAME_BEFORE)
        note = with_id(Note.new(path, self.text, pending.author.id, sensitivity=self.sensitivity), self.note_id)
        creating.create(pending, note)
        pending.event.erasable_text.setdefault("summary", f"Added {path}")
        sections.focus_and_answer(pending, None, note.id, note.root)
        return _answer(pending, note.id)


class UpdateCopy(Op, stored_as="UpdateCopy"):
    """Moves the note of a file, raises its label, or gives it new text."""

    note_id: str
    # If set, the note must still say what this marks.
    version: str = ""
    to: str | None = None
    text: str | None = None
    sensitivity: Sensitivity | None = None
    # Whether the text is an import's with a date of its own, which then counts in place of this change's time.
    is_dated: bool = False

    @property
    def aim(self) -> str:
        return self.note_id

    def edited(self, text: str) -> Op:
        return self.model_copy(update={"text": text})

    def apply(self, pending: PendingChange) -> Mirrored:
        note = pending.note(self.note_id)
        if note is None:
            raise Refusal("CONFLICT", origins.CAME_BEFORE)
        view = pending.open(note.path)
        if self.version and self.version != _answer(pending, note.id)["version"]:
            raise Refusal("CONFLICT", EDITED)
        path = str(note.path)
        if self.is_dated:
            pending.log("imported_update", f"Updated {self.to or path}")
        if self.to:
            path = MoveNote(path=path, to=self.to).apply(pending)["path"]
            view = pending.open(paths.note(path))
        if self.text is not None:
            sections.WriteNote(path=path, text=self.text, etag=view.etag(view.root)).apply(pending)
        if self.sensitivity and is_stricter(self.sensitivity, than=note.sensitivity):
            LabelNote(path=path, sensitivity=self.sensitivity).apply(pending)
        return _answer(pending, note.id)
