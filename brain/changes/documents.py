"""Making an upload's text a document, and saying who reads it."""

from dataclasses import replace

from brain.changes import creating, describing
from brain.changes.grants import check_manages
from brain.changes.model import Op
from brain.changes.work import Work
from brain.rules import documents, paths
from brain.rules.access import Access
from brain.rules.documents import Filing
from brain.rules.notes import Note, Section, strictest
from brain.rules.policy import EVERYONE, Grant, Level
from brain.rules.refusal import Refusal, Result
from brain.store import notes, uploads
from brain.store.database import Row


def _share(work: Work, note: Note, subjects: list[str]) -> None:
    """Sets all the grants on a document. With no subjects, it is read by those who read its space."""
    space, before = note.path.space, work.policy
    chain = (note.id, space)
    named = {work.policy.known_subject(each) for each in subjects}
    levels = dict.fromkeys(named, Level.READ)
    if EVERYONE in named:
        levels = {} if space == paths.COMPANY else {EVERYONE: Level.READ}
    elif named:
        levels[EVERYONE] = Level.NONE
    old = [each for each in before.grant_rows.values() if each.target == note.id]
    policy = before.changed(drop=old).changed(Grant(who, note.id, n, space, note.id) for who, n in levels.items())
    if levels and Access(policy, work.author).level(chain) < (own := work.access.level(chain)):
        policy = policy.changed([Grant(work.author.subject, note.id, own, space, note.id)])
    if any(policy.since(before)):
        check_manages(work, space)
        work.policy = policy
    for agent in (policy.principals[each.removeprefix("agent:")] for each in named if each.startswith("agent:")):
        if agent.person and not Access(policy, agent).reads(chain):
            raise Refusal("INVALID", f"{agent.id} reads only what {agent.person} may. Share it with that person too.")


def _require_write(work: Work, level: Level, space: str) -> None:
    if level < Level.WRITE:
        raise Refusal(
            "FORBIDDEN",
            f"You may not write documents in {space}. Upload it into {work.author.home}, or ask whoever manages it.",
            permission=level.mark,
        )


def _check_replaces(work: Work, note: Note, current: Row, filing: Filing) -> None:
    _require_write(work, work.access.level((note.id, note.path.space), note.sensitivity), note.path.space)
    if note.id in work.policy.guarded_notes:
        raise Refusal("INVALID", "Headings in this document have grants of their own, which a new version would lose.")
    etag = documents.etag(current.digest) if current else documents.etag(note.id)
    if filing.etag != etag if filing.etag else not current or current.author_id != work.author.id:
        why = "has changed since you read it" if filing.etag else "is someone else's"
        raise Refusal(
            "CONFLICT",
            f"The document at this path {why}. To replace it, send current_etag as expected_etag.",
            doc_id=note.id,
            current_etag=etag,
        )


def at(work: Work, filing: Filing) -> Note | None:
    """The document that this would be a new version of."""
    note = work.note_at(paths.note(filing.path))
    return note if note and note.kind == "document" and work.access.view(note) else None


def file(work: Work, filing: Filing, note_id: str, sections: list[Section] | None) -> Note:
    """With no `sections`, the text stays as it is."""
    path = paths.note(filing.path)
    if old := at(work, filing):
        current = uploads.behind(work.conn, work.project, [old.id]).get(old.id)
        if sections or filing.sensitivity not in (None, old.sensitivity):
            _check_replaces(work, old, current, filing)
        note = replace(old, sections=tuple(sections or old.sections), sensitivity=filing.sensitivity or old.sensitivity)
        if strictest(note.sensitivity, old.sensitivity) != note.sensitivity and not work.author.human:
            raise Refusal("FORBIDDEN", "Only a person can lower a note's sensitivity.")
    else:
        _require_write(work, work.access.level((path.space,)), path.space)
        creating.check_vacant(work, path)
        note = Note(note_id, path, tuple(sections or ()), "document", filing.sensitivity or "normal", work.author.id)
    if path.space.startswith("Agents/") and note.sensitivity not in work.access.labels:
        raise Refusal("INVALID", f"Nobody could read a {note.sensitivity} document in {path.space}. Keep it normal.")
    work.save(note)
    if filing.access is not None:
        _share(work, note, filing.access)
    return note


class PublishDocument(Op):
    """The uploader's own change, which the document's workflow records for them once the text has been read."""

    upload_id: str

    def apply(self, work: Work) -> Result:
        upload = uploads.load(work.conn, work.project, self.upload_id)
        text = upload and uploads.text(work.conn, upload.id)
        if not text:
            raise Refusal("NOT_FOUND", "The document was erased.")
        filing = Filing(**upload.filing)
        old = at(work, filing)
        if old.id != upload.note_id if old else notes.ever_was(work.conn, work.project, upload.note_id):
            raise Refusal("CONFLICT", "The document was moved or removed while this version was read. Upload it again.")
        current = uploads.behind(work.conn, work.project, [upload.note_id]).get(upload.note_id)
        if current and current.ordinal > upload.ordinal:
            raise Refusal("CONFLICT", "A later upload to the same path has replaced this one.")
        note = file(work, filing, upload.note_id, text.sections(upload.note_id, upload.id, work.author.id))
        what = "Updated" if old else "Added"
        work.log(f"document_{what.lower()}", f"{what} the document {filing.name}", focus=note.id, doc_id=note.id)
        work.later("UPDATE uploads SET status = 'ready', extracted = NULL WHERE id = %s", [upload.id])
        describing.ask_for(work, note, upload.id)
        return {"doc_id": note.id}


def _open(work: Work, doc_id: str) -> Note:
    note = work.note(doc_id)
    if note is None or note.kind != "document" or note.path.trashed or work.access.view(note) is None:
        raise Refusal("NOT_FOUND", "No such document. list_documents gives those that you can read.")
    work.about.add(f"note:{note.id}")
    return note


class ShareDocument(Op):
    doc_id: str
    access: list[str]

    @property
    def aim(self) -> str:
        return self.doc_id

    def apply(self, work: Work) -> Result:
        note = _open(work, self.doc_id)
        check_manages(work, note.path.space)
        before = work.policy
        _share(work, note, self.access)
        if any(work.policy.since(before)):
            work.log("document_updated", f"Changed who reads {note.path}", focus=note.id, doc_id=note.id)
            work.entry.targets[note.id] = note.path.space
            work.entry.touched.add(note.id)
        return {"doc_id": note.id, "access": documents.readers(work.policy, note.id)}


class RemoveDocument(Op):
    doc_id: str

    @property
    def aim(self) -> str:
        return self.doc_id

    def apply(self, work: Work) -> Result:
        note = _open(work, self.doc_id)
        _require_write(work, work.access.level((note.id, note.path.space), note.sensitivity), note.path.space)
        trashed = creating.first_free(work, paths.Path(note.path.space, f"{paths.TRASH}/{note.path.name}"))
        work.save(replace(note, path=trashed))
        work.log("document_removed", f"Removed the document {note.path}", focus=note.id, doc_id=note.id)
        return {"doc_id": note.id, "path": str(trashed)}
