"""Writes to a note: one section, or the whole file."""

from dataclasses import replace
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from commonbrain.core.access.changes import previewing
from commonbrain.core.access.changes.grants import keep_departments
from commonbrain.core.access.rules import policy_file
from commonbrain.core.access.rules.policy import Level
from commonbrain.core.ledger.changes.change import Op
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.ledger.rules.outcome import Conflict
from commonbrain.core.notes.changes import creating
from commonbrain.core.notes.rules import company_files, editing, markdown, pages, paths
from commonbrain.core.notes.rules.note import Note, Section, SectionRef
from commonbrain.core.notes.rules.paths import COMPANY
from commonbrain.core.notes.rules.revising import Revision
from commonbrain.core.notes.rules.visible_note import VisibleNote, slug
from commonbrain.core.rules.refusal import Refusal

Mode = Literal["replace", "append", "create", "delete", "rename"]

_SMALL_CHARS = 2000


class SectionWritten(TypedDict):
    """Where an edit landed, with the etags to cite next if its author may read it."""

    file: str
    heading: str
    slug: str
    new_etag: NotRequired[str]
    previous_etag: NotRequired[str]
    file_etag: NotRequired[str]


class _Creation(TypedDict):
    created: NotRequired[bool]


class NoteWritten(SectionWritten, _Creation):
    """Where a whole note was written, and whether it is new."""


def conflict(view: VisibleNote, section: Section, why: str) -> Refusal:
    """Makes a CONFLICT refusal. The section's current text is added when the answer is sent."""
    return Conflict(why, SectionRef(view.note.id, section.id))


def open_to_edit(pending: PendingChange, path: str) -> VisibleNote:
    """Opens a note whose text may be edited. The access file comes with its tables filled in."""
    view = pending.open(paths.note(path))
    note = view.note
    if not note.traits.is_editable:
        raise Refusal("FORBIDDEN", f"A note of kind {note.kind} is not edited as text.", permission=Level.READ.mark)
    if note.kind == "rule":
        creating.check_own_rule(pending, note.path)
    if note.id == company_files.ACCESS:
        return _with_policy_tables(pending, view)
    return view


def _with_policy_tables(pending: PendingChange, view: VisibleNote) -> VisibleNote:
    """Gives the note with its generated sections rendered from the pending policy."""
    tables = policy_file.PolicyFile(pending.policy, pending.starter_views())
    sections = []
    for section in view.note.sections:
        if section.view:
            sections.append(editing.with_generated_text(section, tables.render(section.view)))
        else:
            sections.append(section)
    note = view.note.with_sections(sections)
    return VisibleNote(note, lambda section: section.id in view.readable)


def check_may_write(pending: PendingChange, view: VisibleNote, section: Section) -> None:
    """Refuses an author who may write nothing in or beneath the section.

    Call it before `check_etag`, so that a reader is not told to mend an etag that would not help.
    """
    note = view.note

    def level(part: Section) -> Level:
        return pending.access.level(note.chains[part.id], note.sensitivity)

    if all(level(part) < Level.PROPOSE for part in [section, *view.beneath(section)]):
        pending.require(level(section), note.path.space)


def check_etag(view: VisibleNote, section: Section, expected: str | None) -> None:
    """Refuses an etag that is neither the section's nor the whole note's."""
    if expected and expected != view.etag(section) and expected != view.etag(view.root):
        raise conflict(view, section, "It changed since you read it. Merge your edit into current_content and resend.")


def revise(
    pending: PendingChange, view: VisibleNote, section: Section, after: Note, *, seen: bool, writer: str | None = None
) -> None:
    """Saves an edit made within `section`, if its author may make each part of it.

    Unless `seen` says that the author knows the current text, it may overwrite only their own.
    """
    before = view.note
    revision = Revision(before, after)
    section_ids = revision.edited_ids
    if revision.reordered or not section_ids:
        section_ids.append(section.id)
    if revision.rewritten or revision.reordered:
        chains = map(revision.chain, section_ids)
        lowest = min(pending.access.level(chain, before.sensitivity) for chain in chains)
        pending.require(lowest, before.path.space)
    _check_company_file(pending, revision)
    if not seen and revision.unseen(writer or pending.author.id):
        raise conflict(view, section, "This would overwrite text that you have not cited. Resend with current_etag.")
    revision.check_size()
    revision.check_grants_stay(pending.policy)
    if before.id == company_files.ACCESS:
        after = _apply_policy(pending, revision)
    pending.save(after)


def _check_company_file(pending: PendingChange, revision: Revision) -> None:
    """Protects the generated sections and the main headings of the seven company files."""
    if revision.after.id not in company_files.FILES:
        return
    for old, new in revision.edited:
        if old is None:
            continue
        if old.view and not (new and old.view in policy_file.VIEWS):
            raise Refusal("FORBIDDEN", f"{old.title} is generated, and is neither edited nor removed.", permission="r")
        if not new and old.level <= 2 and not pending.access.admin:
            raise Refusal("FORBIDDEN", "Only an admin removes a main heading from the seven files.", permission="rw")


def _apply_policy(pending: PendingChange, revision: Revision) -> Note:
    """Turns edits of the generated tables into a change of policy, and gives the note without them."""
    edited = {new.view: new for _, new in revision.edited if new and new.view}
    texts = {view: section.own for view, section in edited.items()}
    before = pending.policy
    pending.policy = policy_file.PolicyFile(before, pending.starter_views()).edited(texts)
    previewing.check_removal_opens_nothing(pending, before)
    put, dropped = pending.policy.since(before)
    if put or dropped:
        keep_departments(pending)
        targets = [section.id for section in edited.values()]
        # The summary may name a heading that was just hidden, so its readers decide who sees it.
        for row in [*put, *dropped]:
            target = getattr(row, "target", None)
            if target:
                targets.append(target)
        pending.event.targets |= dict.fromkeys(targets, COMPANY)
    return revision.after.with_sections(map(_without_generated_text, revision.after.sections))


def _without_generated_text(section: Section) -> Section:
    if section.view:
        return replace(section, body="\n", writers=())
    return section


def focus_and_answer(
    pending: PendingChange, before: VisibleNote | None, note_id: str, section: Section
) -> SectionWritten:
    """Makes `section` the focus of the event, and answers with where it is and its etags."""
    note = pending.note(note_id)
    assert note
    written: SectionWritten = {
        "file": company_files.display_name(note.id, note.path),
        "heading": section.title,
        "slug": slug(section.title),
    }
    after = pending.access.view(note)
    if after is None:
        return written
    if note.id == company_files.ACCESS:
        after = open_to_edit(pending, str(note.path))
    etags = pending.focus(before, after, section)
    if "new_etag" in etags:
        written["new_etag"] = etags["new_etag"]
    if "previous_etag" in etags:
        written["previous_etag"] = etags["previous_etag"]
    written["file_etag"] = after.etag(after.root)
    pending.outcome.place = SectionRef(note.id, section.id)
    return written


class EditSection(Op, stored_as="EditSection"):
    """Replaces, appends to, creates, deletes or renames one section."""

    path: str
    heading: str
    mode: Mode
    text: str
    etag: str | None = None
    old_text: str | None = None
    # Whether its author is sent long text in pages, and has not shown that they read them all.
    # An etag from an index or an earlier write then proves nothing about a long section.
    may_have_read_part: bool = False

    @property
    def aim(self) -> str:
        return paths.note(self.path).key

    @property
    def part(self) -> str:
        return f"#{slug(self.heading.rpartition(' > ')[2])}"

    @property
    def adds(self) -> bool:
        return self.mode == "append"

    @property
    def is_small(self) -> bool:
        return len(self.text) + len(self.old_text or "") <= _SMALL_CHARS

    @property
    def new_markdown(self) -> str:
        """Gives nothing for a replaced passage: it may land in a code fence, so it is not judged alone."""
        if self.old_text:
            return ""
        return self.text

    def edited(self, text: str) -> Op:
        if self.mode == "delete":
            return super().edited(text)
        return self.model_copy(update={"text": text})

    def apply(self, pending: PendingChange) -> SectionWritten:
        path = paths.note(self.path)
        if self.mode == "create" and (not self.heading.strip() or creating.is_free(pending, path)):
            return self._create_note(pending, path)
        view = open_to_edit(pending, self.path)
        if self.mode == "create":
            return self._create_heading(pending, view)
        section = view.find(self.heading)
        check_may_write(pending, view, section)
        check_etag(view, section, self.etag)
        if not section.level and self.mode in ("delete", "rename"):
            raise Refusal("INVALID", "Name a heading. To rename or remove the whole note, use move_note.")
        after = self._edit(view, section, pending.author.id)
        revise(pending, view, section, after, seen=self._knows_the_text(view, section))
        if self.mode == "delete":
            pending.event.metadata.setdefault("shape", "section_deleted")
        else:
            pending.event.metadata.setdefault("shape", "section_updated")
        return focus_and_answer(pending, view, after.id, after.by_id.get(section.id, section))

    def preview(self, view: VisibleNote, writer: str) -> tuple[Section, Note]:
        """Gives the section that it names, and the note as it would leave it. It checks no right to write."""
        section = view.find(self.heading)
        return section, self._edit(view, section, writer)

    def _knows_the_text(self, view: VisibleNote, section: Section) -> bool:
        """Tells whether the author has shown that they know all that the edit overwrites."""
        if self.old_text or self.mode in ("append", "rename"):
            return True
        if not self.etag or not self.may_have_read_part:
            return bool(self.etag)
        cited = section if self.etag == view.etag(section) else view.root
        return not pages.is_long(view.content(cited))

    def _edit(self, view: VisibleNote, section: Section, writer: str) -> Note:
        """Gives the edited note, without saving it. Refuses an `old_text` that does not match exactly once."""
        if self.mode == "append":
            return editing.append(view, section, self.text, writer)
        if self.mode == "delete":
            return editing.delete(view, section)
        if self.mode == "rename":
            return editing.rename(view, section, self.text, writer)
        if not self.old_text:
            return editing.replace(view, section, self.text, writer)
        after = editing.replace_passage(view, section, self.old_text, self.text, writer)
        if after is None:
            why = "old_text must match exactly once. Quote it from current_content."
            raise conflict(view, section, why)
        return after

    def _create_heading(self, pending: PendingChange, view: VisibleNote) -> SectionWritten:
        existing = view.matches(self.heading)
        if existing:
            raise conflict(view, existing[0], "That heading exists. Replace it with current_etag, or append to it.")
        after, section_id = editing.create(view, self.heading, self.text, pending.author.id)
        # All that it overwrites is a parent's placeholder.
        revise(pending, view, view.root, after, seen=True)
        pending.event.metadata.setdefault("shape", "section_created")
        return focus_and_answer(pending, view, after.id, after.by_id[section_id])

    def _create_note(self, pending: PendingChange, path: paths.Path) -> SectionWritten:
        note = Note.new(path, "", pending.author.id)
        blank = VisibleNote(note, lambda _: True)
        if self.heading.strip():
            note, section_id = editing.create(blank, self.heading, self.text, pending.author.id)
        else:
            note = editing.replace(blank, note.root, self.text, pending.author.id)
            section_id = note.id
        creating.create(pending, note)
        return focus_and_answer(pending, None, note.id, note.by_id[section_id])


class WriteNote(Op, stored_as="WriteNote"):
    """Writes the whole text of a note, new or not. Each section's edit is checked by itself."""

    path: str
    text: str
    etag: str | None = None

    @property
    def aim(self) -> str:
        return paths.note(self.path).key

    def edited(self, text: str) -> Op:
        return self.model_copy(update={"text": text})

    def apply(self, pending: PendingChange) -> NoteWritten:
        path = paths.note(self.path)
        markdown.check_heading_count(self.text)
        creation: _Creation = {}
        if creating.is_free(pending, path):
            written = self._create(pending, path)
            creation["created"] = True
        else:
            written = self._overwrite(pending)
        return {**written, **creation}

    def preview(self, view: VisibleNote, writer: str) -> tuple[Section, Note]:
        """Does as `EditSection.preview`, for a note that exists."""
        return view.root, editing.replace(view, view.root, self.text, writer, complete=True)

    def _create(self, pending: PendingChange, path: paths.Path) -> SectionWritten:
        if self.etag:
            raise Refusal("NOT_FOUND", "The note that this etag came from is no longer there. Send it with none.")
        note = Note.new(path, self.text, pending.author.id)
        creating.create(pending, note)
        pending.event.erasable_text.setdefault("summary", f"Added {path}")
        return focus_and_answer(pending, None, note.id, note.root)

    def _overwrite(self, pending: PendingChange) -> SectionWritten:
        """Replaces the visible text of an existing note. If the text is the same, writes nothing and checks no etag."""
        view = open_to_edit(pending, self.path)
        if self.text != view.content(view.root):
            check_may_write(pending, view, view.root)
            check_etag(view, view.root, self.etag)
            _, after = self.preview(view, pending.author.id)
            revise(pending, view, view.root, after, seen=bool(self.etag))
            name = company_files.display_name(after.id, after.path)
            pending.event.erasable_text.setdefault("summary", f"Updated {name}")
        return focus_and_answer(pending, view, view.note.id, view.root)
