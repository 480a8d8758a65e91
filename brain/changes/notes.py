"""Capturing, moving and labelling notes."""

from dataclasses import replace
from datetime import datetime

from brain.changes import creating, facts
from brain.changes.model import Op
from brain.changes.work import Work
from brain.rules import markdown, paths, starters
from brain.rules.notes import Note, strictest
from brain.rules.paths import Path
from brain.rules.refusal import Refusal, Result
from brain.rules.text import one_line, stamp
from brain.rules.view import View


def _answer(work: Work, note: Note) -> Result:
    result: Result = {"path": str(note.path)}
    if view := work.access.view(note):
        work.focus(None, view, note.root)
        result |= {"etag": view.etag(view.root), "_at": [note.id, note.id]}
    return result


def open_whole(work: Work, path: str) -> View:
    """A note that the author may change as a whole."""
    view = work.open(paths.note(path))
    note = view.note
    if note.id in starters.FILES:
        raise Refusal("FORBIDDEN", "The seven company files keep their place and their label.")
    if note.kind == "rule":
        creating.check_own_rule(work, note.path)
    work.require(work.access.level((note.id, note.path.space), note.sensitivity), note.path.space)
    return view


class Capture(Op):
    text: str
    title: str = ""
    path: str | None = None
    kind: str = "capture"
    sensitivity: str = "normal"
    due: datetime | None = None

    def edited(self, text: str) -> Op:
        return self.model_copy(update={"text": text})

    def apply(self, work: Work) -> Result:
        text = self.text if self.text.endswith("\n") else self.text + "\n"
        preamble, *blocks = markdown.split(text)
        if self.title and not preamble.body.startswith("---") and not (blocks and blocks[0].title == self.title):
            text = f"{markdown.heading(1, self.title)}\n{text}"
        path = self._path(work)
        note = Note.new(path, text, work.author.id, kind=self.kind, sensitivity=self.sensitivity)
        note = replace(note, due=self.due)
        creating.create(work, note)
        work.entry.words.setdefault("summary", f"New {self.kind}: {one_line(self.title or self.text, 80)}")
        return _answer(work, note)

    def _path(self, work: Work) -> Path:
        home = work.author.home
        if self.path:
            return paths.note(self.path, within=home)
        # A path is shown to its writer, who may be unable to read a labelled note back: it takes no words of one.
        about = (self.title or self.text) if self.sensitivity == "normal" else ""
        return creating.dated(work, home, "Rules" if self.kind == "rule" else "Inbox", about)


class MoveNote(Op):
    path: str
    to: str

    @property
    def aim(self) -> str:
        return paths.note(self.path).key

    def apply(self, work: Work) -> Result:
        note = open_whole(work, self.path).note
        if note.fact and not work.author.human:
            raise Refusal("FORBIDDEN", "Only a person moves or removes a fact. You can propose one that supersedes it.")
        space = note.path.space
        if note.fact:
            facts.check_decides(work, (note.id, space))
        into_folder = self.to.rstrip().endswith("/") or paths.is_trash(self.to, space)
        to = paths.note(f"{self.to.strip().rstrip('/')}/{note.path.name}" if into_folder else self.to, within=space)
        if to.space != space:
            raise Refusal("INVALID", f"A note moves only within {space}. To offer it elsewhere, use share_note.")
        if to.trashed and not note.path.trashed:
            # A heading that the author may not write is not theirs to remove along with its note.
            work.require(min(work.access.level(chain, note.sensitivity) for chain in note.chains.values()), space)
        if to.key != note.path.key:
            to = creating.first_free(work, to) if to.trashed else to
            creating.check_vacant(work, to)
        moved = replace(note, path=to)
        work.save(moved)
        if moved != note:
            work.log("note_moved", f"Removed {note.path}" if to.trashed else f"Moved {note.path} to {to}")
        return _answer(work, moved)


class LabelNote(Op):
    path: str
    sensitivity: str | None = None
    due: datetime | None = None
    clear_due: bool = False

    @property
    def aim(self) -> str:
        return paths.note(self.path).key

    def apply(self, work: Work) -> Result:
        note = labelled = open_whole(work, self.path).note
        said, also = [], {}
        if self.sensitivity and self.sensitivity != note.sensitivity:
            lowered = strictest(self.sensitivity, note.sensitivity) == note.sensitivity
            if lowered and not work.author.human:
                raise Refusal("FORBIDDEN", "Only a person can lower a note's sensitivity.")
            if lowered and note.fact:
                facts.check_decides(work, (note.id, note.path.space))
            if note.path.space.startswith("Agents/") and self.sensitivity not in work.access.labels:
                raise Refusal("INVALID", f"Nobody could read a {self.sensitivity} note in {note.path.space}.")
            labelled = replace(labelled, sensitivity=self.sensitivity)
            said.append(self.sensitivity)
            if not lowered and (cite := [str(f.path) for f in work.facts_below(labelled) if work.access.view(f)]):
                also["message"] = f"The facts that cite it are {self.sensitivity} too: {one_line(', '.join(cite), 300)}"
        if (self.due or self.clear_due) and self.due != note.due:
            if note.kind != "task":
                raise Refusal("INVALID", "Only a note of kind task has a due time.")
            labelled = replace(labelled, due=self.due, due_told=False)
            said.append(f"due {stamp(self.due)}" if self.due else "no longer due")
        work.save(labelled)
        if said:
            work.log("note_labelled", f"{note.path} is {' and '.join(said)}")
        return _answer(work, labelled) | also


class TellDue(Op):
    """The server's own change, when a task's time has come."""

    note_id: str

    def apply(self, work: Work) -> Result:
        note = work.note(self.note_id)
        if note and note.due and note.due <= work.now and not note.due_told and not note.path.trashed:
            work.save(replace(note, due_told=True))
            work.jobs.clear()
            owner = work.policy.spaces[note.path.space].owner or work.policy.principals[note.author].answers_to
            work.log("task_due", f"Due now: {note.path}", focus=note.id, notify=[owner])
        return {}
