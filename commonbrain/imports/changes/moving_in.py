"""Imports a whole company from an export of Commonbrain, ai-computer-brain or brainkit, as the round of an import."""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from itertools import count
from typing import IO

from commonbrain.core.db import encryption
from commonbrain.core.db.database import Conn
from commonbrain.core.ledger.changes import recording
from commonbrain.core.ledger.changes.change import Change
from commonbrain.core.notes.rules import paths
from commonbrain.core.notes.store.origins import CAME_BEFORE
from commonbrain.core.rules import ids, limits
from commonbrain.core.rules.jobs import Job
from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.text import check_no_secret, one_line
from commonbrain.documents import store as document_store
from commonbrain.documents.changes import uploading
from commonbrain.documents.extraction import formats
from commonbrain.documents.rules import Filing
from commonbrain.imports import store
from commonbrain.imports.changes import listed_notes
from commonbrain.imports.changes.brainkit import ImportCompany, ImportNote
from commonbrain.imports.changes.computer_brain_agents import (
    EVENTS_AT_ONCE,
    ImportedEdit,
    ImportedKeyHolder,
    ImportKeys,
    ImportLog,
)
from commonbrain.imports.changes.computer_brain_files import ImportFiles
from commonbrain.imports.changes.own_export import GuardDocuments, ImportSpaces
from commonbrain.imports.changes.owners import ImportOwner
from commonbrain.imports.changes.submitting import Answer, Submitter
from commonbrain.imports.readers import brainkit, computer_brain, own_export
from commonbrain.imports.readers.packed import Packed
from commonbrain.imports.rules.old_products import OldEntry, OldNote, OldProposal
from commonbrain.imports.rules.report import Report
from commonbrain.memories.changes.importing import RestoreReplacements
from commonbrain.mirrors import store as mirror_store
from commonbrain.mirrors.changes.attempts import BATCH_FILES, PAUSE_SECONDS, Attempt
from commonbrain.mirrors.trees import opening


class MoveIn(Attempt):
    def work(self) -> None:
        """Runs the product's import, and stores its answer, which may be a refusal."""
        steps = Submitter(self)
        try:
            with opening.sent_zip(self.database, self.settings, self.mirror) as file:
                extras = _IMPORTS[self.mirror.product](steps, file)
        except Refusal as refusal:
            self._keep(refusal.result)
            raise
        self._keep({"status": "ok", "project_id": steps.project, **steps.report.result, **extras})
        self.end("")

    def _keep(self, answer: Answer) -> None:
        # It names notes in private spaces.
        sealed = encryption.seal(self.settings, json.dumps(answer))
        self.guarded(lambda conn: mirror_store.save_report(conn, self.mirror.id, sealed))


def _from_computer_brain(steps: Submitter, file: IO[bytes]) -> Answer:
    report = steps.report
    vault = computer_brain.read(file, report)
    home = vault.home
    steps.step("files", ImportFiles(files=vault.files, roles=vault.roles))
    _import_log(steps, vault.id, vault.log)
    holders: dict[str, ImportedKeyHolder] = steps.step("keys", ImportKeys(origin=vault.id, keys=home.keys))["holders"]
    for proposal in home.proposals:
        _import_proposal(steps, proposal, holders.get(proposal.key_id))
    if home.log is None:
        report.remarks.append("An export has no keys, documents or proposals. Importing the home folder brings those.")
    elif steps.project != vault.id:
        report.remarks.append(f"Agents that pass project_id={vault.id} must now leave it out.")
    return {"holders": holders, "roles": [role.id for role in vault.roles], "importer": steps.attempt.mirror.author_id}


def _import_log(steps: Submitter, origin: str, entries: list[OldEntry]) -> None:
    """Imports the old log entries in batches, starting after the last one that came before."""
    attempt = steps.attempt
    through = attempt.database.run(partial(store.last_imported, project=steps.project, origin=origin)).old_id
    for number in count(1):
        entries = [entry for entry in entries if entry.id > through]
        if not entries:
            return
        op = ImportLog(origin=origin, entries=entries[:EVENTS_AT_ONCE])
        through = steps.step(f"log {through} {number}", op)["through"]


def _import_proposal(steps: Submitter, old: OldProposal, holder: ImportedKeyHolder | None) -> None:
    """Proposes an old proposal again, as the agent that holds its author's key."""
    what, report = f"The proposal {old.id}", steps.report
    if not holder or holder["agent_id"] not in steps.caller().policy.principals:
        report.skip(what, "Its author's key did not come.")
        return
    file, _, heading = old.target.partition("#")
    try:
        edit = ImportedEdit.model_validate({"path": file, "heading": heading, "mode": old.mode, "text": old.text})
        change = Change([edit], one_line(old.summary, limits.SUMMARY_CHARS))
        # The old id is its retry key for good, so a later import does not ask again.
        request = recording.Request(
            ids.new_id("ch"), steps.project, holder["agent_id"], holder["key_id"], change, old.id, f"imported {old.id}"
        )
        [answer] = steps.submit(steps.caller(holder["agent_id"]), [request])
    except Refusal as refusal:
        answer = refusal.result
    except ValueError:
        answer = {"error": "Its mode is unknown."}
    if "error" in answer:
        report.refuse(what, answer["error"])
    else:
        report.counts["proposals"] += int("proposal_id" in answer and not answer["replayed"])


def _from_brainkit(steps: Submitter, file: IO[bytes]) -> Answer:
    report = steps.report
    company = brainkit.read(file, report)
    made = steps.step("company", ImportCompany(people=company.people, spaces=company.spaces))
    spaces = [paths.note(note.path).space for note in company.notes]
    for space, number in Counter(space for space in spaces if space in made["wider_here"]).items():
        report.refuse(f"The notes of {space} ({number})", "More people read that space here than did there.")
    safe = [note for note, space in zip(company.notes, spaces, strict=True) if space not in made["wider_here"]]
    _import_notes(steps, safe)
    if report.counts["spaces"]:
        report.remarks.append("Here admins read team and client spaces, and whoever joins later reads Company.")
    return {"without_key": made["without_key"]}


def _import_notes(steps: Submitter, notes: list[OldNote]) -> None:
    """Imports the notes, each as a change of its own, and adds each outcome to the report."""
    steps.attempt.total += len(notes)
    # The notes of a space that is closed to the import are reported together, by space and reason.
    closed: Counter[tuple[str, str]] = Counter()
    for start in range(0, len(notes), BATCH_FILES):
        batch = notes[start : start + BATCH_FILES]
        steps.attempt.done += len(batch)
        answers = steps.each({f"note {number}": _op_for(note) for number, note in enumerate(batch, start)})
        for note, answer in zip(batch, answers, strict=True):
            if answer.get("closed"):
                closed[paths.note(note.path).space, answer["error"]] += 1
            else:
                _report_note(note, answer, steps.report)
    for (space, why), number in closed.items():
        steps.report.skip(f"The notes of {space} ({number})", why)


def _op_for(note: OldNote) -> ImportNote:
    return ImportNote(
        path=note.path,
        text=note.text,
        kind=note.kind,
        sensitivity=note.sensitivity,
        due=note.due,
        access=note.access,
        old_id=note.old_id,
    )


def _report_note(note: OldNote, answer: Answer, report: Report) -> None:
    if "error" in answer:
        report.refuse(note.name, answer["error"])
    elif "proposal_id" in answer:
        report.alter(note.name, f"It waits for a second person's yes to {answer['proposal_id']}.")
    elif answer.get("came_before"):
        report.skip(note.name, CAME_BEFORE)
    elif answer.get("created"):
        report.counts["notes"] += 1
        for difference in answer.get("differences", ()):
            report.alter(note.name, difference)
    else:
        report.counts["notes_unchanged"] += 1


def _from_export(steps: Submitter, file: IO[bytes], *, with_documents: bool) -> Answer:
    """Imports an export of Commonbrain. Without its documents, it lists them for the caller to upload."""
    caller = steps.caller()
    export = own_export.read(file, caller.policy, caller.who, steps.report, with_documents=with_documents)
    steps.step("spaces", ImportSpaces(roles=export.roles, spaces=export.spaces))
    exported = None
    if export.project_id == steps.project and steps.attempt.database.run(
        lambda conn: store.had_entry_by(conn, steps.project, export.log_id, export.exported_at)
    ):
        exported = export.log_id
    steps.step("files", ImportFiles(files=export.files, roles=[], access=export.file_access, exported=exported))
    _import_notes(steps, export.notes)
    guard = GuardDocuments(
        documents={document.path: document.access for document in export.documents},
        old_ids={document.path: document.old_id for document in export.documents if document.old_id},
    )
    closed = steps.step("documents", guard)["closed"]
    documents = [document for document in export.documents if document.path not in closed]
    document_paths = {document.path for document in export.documents}
    waiting = [each for each in export.successors if any(old.path in document_paths for old in each.replaces)]
    extras: Answer = {
        "documents": [{"member": document.member, "upload": document.upload} for document in documents],
        "successors": [asdict(each) for each in waiting],
    }
    if with_documents:
        extras = {"uploads": _upload_documents(steps, Packed(file, own_export.MARK, "an export"), documents)}
        if waiting or export.owners:
            _wait_until_read(steps.attempt, list(extras["uploads"].values()))
    if export.successors:
        steps.step("replacements", RestoreReplacements(successors=export.successors))
    _import_owners(steps, export.owners)
    return extras


def _import_owners(steps: Submitter, owners: list[own_export.Owner]) -> None:
    for number, owner in enumerate(owners):
        op = ImportOwner(subject=owner.subject, target=owner.target, import_id=steps.attempt.mirror.id)
        [answer] = steps.each({f"owner {number}": op})
        if "error" in answer:
            steps.report.alter(owner.target, f"{owner.subject} is not made an owner of it. {answer['error']}")
        elif "proposal_id" in answer:
            steps.report.alter(owner.target, f"Its owner waits for a second person's yes to {answer['proposal_id']}.")


def _upload_documents(steps: Submitter, packed: Packed, documents: list[own_export.Document]) -> dict[str, str]:
    """Hands each document to its own workflow. Gives the ids of the uploads, by their names in the zip."""
    attempt, report = steps.attempt, steps.report
    attempt.total += len(documents)
    uploads = {}
    for document in documents:
        attempt.done += 1
        try:
            accepted = _upload(steps, packed, document)
        except KeyError:
            report.refuse(document.member, "It is missing.")
        except (Refusal, ValueError) as error:
            if str(error) == CAME_BEFORE:
                report.skip(document.member, CAME_BEFORE)
            else:
                report.refuse(document.member, str(error))
        else:
            if accepted.changed:
                report.counts["documents_being_read"] += 1
                uploads[document.member] = accepted.upload.id
                attempt.start([Job("Document", steps.project, accepted.upload.id)])
            else:
                report.counts["documents_already_here"] += 1
    return uploads


def _upload(steps: Submitter, packed: Packed, document: own_export.Document) -> uploading.Accepted:
    attempt, name = steps.attempt, document.upload["name"]
    check_no_secret(document.path)
    if not formats.is_readable(name):
        raise ValueError(formats.why_unsupported(name))
    data = packed.data(document.member, formats.MAX_BYTES)
    if data is None:
        raise ValueError("It is too large.")
    filing = Filing(name, document.path, sensitivity=document.upload["sensitivity"], imported=True)
    caller, retry_key = replace(steps.caller(), key_id=attempt.mirror.key_id), f"{attempt.mirror.id} {document.member}"
    return attempt.guarded(
        lambda conn: uploading.accept(conn, attempt.settings, caller, filing, data, retry_key, ask=False)
    )


def _wait_until_read(attempt: Attempt, upload_ids: list[str]) -> None:
    def is_being_read(conn: Conn, upload_id: str) -> bool:
        upload = document_store.load(conn, attempt.mirror.project_id, upload_id)
        return upload is not None and upload.status in ("queued", "working")

    for upload_id in upload_ids:
        while attempt.guarded(partial(is_being_read, upload_id=upload_id)):
            attempt.stopping.wait(PAUSE_SECONDS)


_IMPORTS: dict[str, Callable[[Submitter, IO[bytes]], Answer]] = {
    "ai-computer-brain": _from_computer_brain,
    "brainkit": _from_brainkit,
    listed_notes.PRODUCT: listed_notes.bring_in,
    "export": partial(_from_export, with_documents=True),
    "export-notes": partial(_from_export, with_documents=False),
}
