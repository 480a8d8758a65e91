"""Decides what to do about one file, with no lock held. Each operation checks again what could have changed."""

import hashlib
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import PurePosixPath

from commonbrain.core.access.store.callers import Caller
from commonbrain.core.db.database import Conn
from commonbrain.core.ledger.changes.change import Op
from commonbrain.core.notes.changes.sections import WriteNote
from commonbrain.core.notes.rules import about, company_files, paths
from commonbrain.core.notes.rules.kinds import Kind, is_stricter
from commonbrain.core.notes.rules.note import Note
from commonbrain.core.notes.rules.paths import Path
from commonbrain.core.notes.store import notes, origins
from commonbrain.core.rules import encoding, ids, limits
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import check_no_secret, check_storable
from commonbrain.documents import store as document_store
from commonbrain.documents.rules import Filing
from commonbrain.mirrors.changes.matching import Known
from commonbrain.mirrors.changes.notes import EDITED, AddCopy, UpdateCopy
from commonbrain.mirrors.marks import Marks
from commonbrain.mirrors.rules import note_text, placing
from commonbrain.mirrors.rules.files import Entry, Unreadable
from commonbrain.mirrors.rules.mirror import Copy, FileRecord, Mirror, Outcome
from commonbrain.mirrors.rules.placing import Placed
from commonbrain.settings import Settings

TRY_AGAIN = ""
"""The stamp of a file that the next round reads again, though it has not changed."""

_IN_THE_WAY = "A different note is at that path, and is kept."
_NOW_IN_THE_TRASH = "Its earlier text is now in the trash."


@dataclass(frozen=True)
class Step:
    """What to do about one file: apply `op`, then upload `data`. `record` and `copy` hold if both succeed."""

    record: FileRecord
    copy: Copy | None = None
    op: Op | None = None
    filing: Filing | None = None
    data: bytes = b""


@dataclass(frozen=True)
class Origin:
    """What a whole tree says of where it is from."""

    repo: str = ""
    # As `note_text.own_pages` gives them.
    own_pages: tuple[str, ...] = ()


@dataclass(frozen=True)
class Content:
    """What was read for an entry, or why it could not be."""

    data: bytes = b""
    # For a note: the file's own text.
    text: str = ""
    problem: Unreadable | None = None


def read(placed: Placed) -> Content:
    """Reads an entry that has a path, and checks that a note's text may be stored."""
    if placed.entry.problem:
        return Content(problem=Unreadable(placed.entry.problem))
    if placed.path is None:
        return Content()
    try:
        data = placed.entry.read()
        if not placed.is_note:
            return Content(data)
        text = encoding.decode(data)
        limits.check_size("It", text, limits.NOTE_BYTES)
        check_storable(text)
        check_no_secret(text)
    except Unreadable as problem:
        return Content(problem=problem)
    except (Refusal, ValueError) as error:
        return Content(problem=Unreadable(str(error)))
    return Content(data, text)


def blank_record(marks: Marks, entry: Entry) -> FileRecord:
    """Gives an entry's record as if nothing had changed."""
    stamp = marks.of(entry.stamp, entry.path, entry.problem, entry.skipped)
    return FileRecord(marks.of("name", entry.name), placing.shown(entry.name), stamp, "unchanged")


@dataclass(frozen=True)
class _Case:
    """A file with a path, and its record so far."""

    placed: Placed
    path: Path
    content: Content
    record: FileRecord

    def ends(self, outcome: Outcome, reason: str = "", note_id: str | None = None) -> FileRecord:
        return replace(self.record, outcome=outcome, reason=reason, note_id=note_id)


class Decider:
    def __init__(
        self, conn: Conn, settings: Settings, caller: Caller, mirror: Mirror, known: Known, origin: Origin
    ) -> None:
        self._conn, self._settings, self._caller = conn, settings, caller
        self._mirror, self._known, self._origin = mirror, known, origin
        self._project = mirror.project_id
        self._marks = Marks(settings, self._project)

    def about_file(self, placed: Placed, content: Content, copy: Copy | None) -> Step:
        """Decides about a file that is new or has changed. `copy` is what came from it before."""
        entry = placed.entry
        record = blank_record(self._marks, entry)
        if entry.skipped:
            return Step(replace(record, outcome="skipped", reason=entry.skipped))
        if placed.path is None:
            return Step(replace(record, outcome="refused", reason=entry.problem))
        case = _Case(placed, placed.path, content, record)
        step = self._about_known(case, copy) if copy else self._about_unknown(case)
        if step.op:
            try:
                # `read` has looked for credentials.
                step.op.check()
            except Refusal as refusal:
                return Step(case.ends("refused", refusal.error, copy.note_id if copy else None))
        return step

    def about_gone(self, copy: Copy, record: FileRecord) -> Step | None:
        """Decides about a note whose file is gone. Gives None if there is nothing to do or to say."""
        note = self._note(copy.note_id)
        if note is None or note.path.trashed:
            return None
        if self._marks.version(note) not in copy.written:
            why = "Its file is gone, but the note has been edited in the brain, and is kept."
            return Step(replace(record, outcome="kept", reason=why, stamp=TRY_AGAIN))
        return self._withdraw(note, copy, replace(record, outcome="removed", reason="", stamp=TRY_AGAIN))

    def about_unread(self, copy: Copy, record: FileRecord) -> Step | None:
        """Withdraws a source's document whose new version could not be read. Gives None if it has to stay."""
        note = self._note(copy.note_id)
        if note is None or note.path.trashed or self._marks.version(note) not in copy.written:
            return None
        return self._withdraw(note, copy, replace(record, reason=f"{record.reason} {_NOW_IN_THE_TRASH}"))

    def _note(self, note_id: str) -> Note | None:
        return notes.by_ids(self._conn, self._project, [note_id]).get(note_id)

    def _withdraw(self, note: Note, copy: Copy, record: FileRecord) -> Step:
        to = f"{note.path.space}/{paths.TRASH}/{note.path.inside}"
        op = UpdateCopy(note_id=note.id, version=self._marks.version(note), to=to)
        return Step(record, replace(copy, is_withdrawn=True), op)

    def _copy_of(self, case: _Case, note_id: str, written: list[str]) -> Copy:
        marks = self._marks
        identity, content = marks.identity(case.placed.entry.identity), marks.content(case.content.data)
        return Copy(note_id, self._mirror.id, marks.place(case.path), case.path.space, identity, content, written)

    def _about_unknown(self, case: _Case) -> Step:
        """Decides about a file from which no note is known to have come."""
        there = notes.at(self._conn, self._project, case.path)
        if there is None:
            earlier_id = self._came_before(case)
            if earlier_id:
                return Step(case.ends("skipped", origins.CAME_BEFORE, earlier_id))
        if case.content.problem:
            return Step(_refused(case, case.content.problem, None))
        if there:
            return self._about_occupied(case, there)
        note_id = origins.note_id(self._settings, self._project, case.path.key)
        is_first_here = not notes.ever_existed(self._conn, self._project, note_id)
        if not is_first_here:
            note_id = ids.new_id("n")
        record, copy = case.ends("added", note_id=note_id), self._copy_of(case, note_id, [])
        if not case.placed.is_note:
            filing = replace(
                self._filing(case, case.path), sensitivity=self._mirror.sensitivity, from_folder=is_first_here
            )
            return Step(record, copy, filing=filing, data=case.content.data)
        op = AddCopy(note_id=note_id, path=str(case.path), text=self._text(case), sensitivity=self._mirror.sensitivity)
        return Step(record, copy, op)

    def _came_before(self, case: _Case) -> str | None:
        """Gives the id of a note that was erased with this very content, or that was put at this path and is gone."""
        erased_twin = self._known.erased_by_content.get(self._marks.content(case.content.data))
        if erased_twin:
            return erased_twin.note_id
        kind: Kind = "page" if case.placed.is_note else "document"
        candidates = (
            origins.note_id(self._settings, self._project, case.path.key),
            ids.imported_note(case.path.key),
            origins.first_put_at(self._conn, self._project, case.path, kind),
        )
        for note_id in filter(None, candidates):
            # A copy that began here and is known by another place has followed its file there.
            has_followed = note_id in self._known.ids and note_id not in self._known.erased_ids
            if not has_followed and notes.ever_existed(self._conn, self._project, note_id):
                return note_id
        return None

    def _about_occupied(self, case: _Case, there: Note) -> Step:
        """Decides about a file whose path holds a note that is not its copy. One that is the same becomes its copy."""
        view = self._caller.access.view(there)
        if view is None:
            return Step(case.ends("refused", "You may not write at this path."))
        if there.id in company_files.FILES:
            if not self._mirror.is_import:
                return Step(case.ends("refused", "A source does not write the seven company files."))
            etag = self._mirror.seen.get(self._marks.place(there.path))
            op = WriteNote(path=str(there.path), text=case.content.text, etag=etag)
            return Step(case.ends("updated", note_id=there.id), op=op)
        if there.id in self._known.ids or not (self._is_like_its_file(case, there) or self._was_seen(there)):
            return Step(case.ends("kept", _IN_THE_WAY, there.id))
        adopted = self._copy_of(case, there.id, [self._marks.version(there)])
        return self._about_known(case, replace(adopted, content=self._marks.text(there.text)))

    def _is_like_its_file(self, case: _Case, note: Note) -> bool:
        """Tells whether a note says what the file does, or is an earlier import's that nobody has touched."""
        if note.id == origins.note_id(self._settings, self._project, case.path.key):
            is_changed = notes.first_log_id_if_changed(self._conn, self._project, note.id)
            if not is_changed:
                return True
        if case.placed.is_note:
            return note.text in (case.content.text, self._text(case))
        version = document_store.current_version(self._conn, self._project, note.id)
        return version is not None and version.digest == hashlib.sha256(case.content.data).hexdigest()

    def _was_seen(self, note: Note) -> bool:
        """Tells whether a person has read the note as it is now, and lets this round replace it."""
        etag = self._mirror.seen.get(self._marks.place(note.path))
        view = self._caller.access.view(note)
        return view is not None and etag == view.etag(view.root)

    def _about_known(self, case: _Case, old: Copy) -> Step:
        """Decides about a file from which a note came before."""
        if old.mirror_id in self._known.other_source_ids:
            return Step(case.ends("refused", "A source keeps the note at that path in step.", old.note_id))
        # As the copy is if its text stays.
        followed = replace(self._copy_of(case, old.note_id, old.written), content=old.content)
        note = self._note(old.note_id)
        if note is None or (note.path.trashed and not old.is_withdrawn):
            return Step(case.ends("skipped", origins.CAME_BEFORE, old.note_id), followed)
        if self._caller.access.view(note) is None:
            return Step(case.ends("refused", "You may not write at this path."))
        if case.content.problem:
            return self._about_unreadable(case, case.content.problem, note, followed)
        if case.placed.is_note == (note.kind == "document"):
            return Step(case.ends("kept", _IN_THE_WAY, note.id))
        return self._bring_up_to_date(case, note, old, followed)

    def _about_unreadable(self, case: _Case, problem: Unreadable, note: Note, copy: Copy) -> Step:
        """Withdraws the note of a source's file that has changed and cannot come in, since it is out of date."""
        record = _refused(case, problem, note.id)
        is_edited = self._marks.version(note) not in copy.written
        if self._mirror.is_import or problem.may_pass or is_edited or note.path.trashed:
            return Step(record)
        return self._withdraw(note, copy, replace(record, reason=f"{record.reason} {_NOW_IN_THE_TRASH}"))

    def _bring_up_to_date(self, case: _Case, note: Note, old: Copy, followed: Copy) -> Step:
        """Moves and labels a note after its file, and gives it the file's text unless that would overwrite an edit."""
        is_moved_here = not note.path.trashed and self._marks.place(note.path) != old.place
        to = label = refiling = None
        outcome: Outcome = "updated"
        if not is_moved_here and str(note.path) != str(case.path):
            to = str(case.path)
            outcome = "added" if note.path.trashed else "renamed"
        if is_stricter(self._mirror.sensitivity, than=note.sensitivity):
            label = self._mirror.sensitivity
        if to or label:
            refiling = UpdateCopy(note_id=note.id, to=to, sensitivity=label)
        version = self._marks.version(note)
        new = self._copy_of(case, note.id, [version])
        is_same_file = new.content == old.content
        may_replace = version in old.written or self._was_seen(note)
        # A source's note names its original, which changes with the file's name and with the source.
        has_same_origin = old.place == new.place and (self._mirror.is_import or old.mirror_id == self._mirror.id)
        if is_same_file and (has_same_origin or not may_replace):
            if refiling:
                return Step(case.ends(outcome, note_id=note.id), followed, refiling)
            if is_moved_here and self._mirror.is_import:
                return Step(case.ends("skipped", origins.CAME_BEFORE, note.id), followed)
            return Step(case.ends("unchanged", note_id=note.id), followed)
        if not may_replace and not self._is_like_its_file(case, note):
            return Step(case.ends("kept", EDITED, note.id), followed, refiling)
        record = case.ends(outcome, note_id=note.id)
        if not case.placed.is_note:
            current = document_store.current_version(self._conn, self._project, note.id)
            filing = self._filing(case, case.path if to else note.path)
            filing = replace(filing, etag=document_store.version_etag(current, note.id))
            return Step(record, new, refiling, filing, case.content.data)
        text = self._text(case)
        if not refiling and (text == note.text or (self._mirror.is_import and case.content.text == note.text)):
            return Step(case.ends("unchanged", note_id=note.id), new)
        is_dated = self._mirror.is_import and "date" in about.front_matter(text)
        update = UpdateCopy(note_id=note.id, version=version, to=to, text=text, sensitivity=label, is_dated=is_dated)
        return Step(record, new, update)

    def _about(self, entry: Entry) -> dict[str, str]:
        """Gives the front matter that says where a text is from, and when."""
        date = ""
        # The time of an import says as much as the time of a file that has just been written.
        if entry.date and (not self._mirror.is_import or datetime.now(UTC) - entry.date > timedelta(days=1)):
            date = entry.date.astimezone(UTC).date().isoformat()
        fields = {"date": date, "source": entry.address, "repo": self._origin.repo}
        return {key: value for key, value in fields.items() if value}

    def _text(self, case: _Case) -> str:
        entry = case.placed.entry
        return note_text.of_file(case.content.text, entry.path, self._about(entry), self._origin.own_pages)

    def _filing(self, case: _Case, path: Path) -> Filing:
        entry = case.placed.entry
        return Filing(PurePosixPath(entry.path).name, str(path), about=self._about(entry))


def _refused(case: _Case, problem: Unreadable, note_id: str | None) -> FileRecord:
    record = case.ends("refused", str(problem), note_id)
    if problem.may_pass:
        return replace(record, stamp=TRY_AGAIN)
    return record
