"""The operations that erase text for good: a note, a log entry, a proposal or a task's report."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from typing_extensions import TypedDict

from commonbrain.approvals.changes import ending
from commonbrain.approvals.rules import author_of
from commonbrain.approvals.store import proposals
from commonbrain.approvals.store.proposals import Proposal
from commonbrain.core.access.rules.access import Access
from commonbrain.core.ledger.changes.change import Op
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.notes.rules import company_files, paths
from commonbrain.core.notes.rules.note import Note, Section
from commonbrain.core.notes.rules.paths import Path
from commonbrain.core.rules.refusal import Refusal
from commonbrain.corrections import store
from commonbrain.corrections.changes import scrubbing
from commonbrain.facts.changes import erasing as fact_erasing
from commonbrain.mirrors.changes.erased import keep_sample
from commonbrain.receipts.store import closed_tasks

OUT_OF_REACH = [
    "backups and exports made before now",
    "the server's daily backups (`backups` in its home, or BACKUP_DIR), until newer ones replace them",
    "Git remotes and clones that already hold it",
    "what agents and people have already read",
    "PostgreSQL's write-ahead log and freed pages, until it reuses them",
]


class Erased(TypedDict):
    """An erasure, with the places where the server cannot remove the text."""

    erased: bool
    out_of_reach: list[str]


class EntryErased(Erased):
    """An erasure, with what became of the facts that cited the text."""

    facts_erased: int
    facts_kept: list[str]


class NoteErased(EntryErased):
    """A note's erasure. Its shared copies belong to their own spaces, and must be erased there."""

    shared_copies: list[str]


class Erasure(Op):
    """Any operation that erases text."""

    # Nothing is kept of what was erased, so a repeat may well be about a new note at the same path.
    knows_repeats: ClassVar[bool] = True

    def authorise(self, access: Access) -> None:
        if not access.who.human:
            raise Refusal("FORBIDDEN", "Only a person erases. To remove a note, move it into Trash/.")


class EraseNote(Erasure, stored_as="EraseNote"):
    """Erases a note, with the proposals about it and the facts that have no other source."""

    path: str

    def apply(self, pending: PendingChange) -> NoteErased:
        view = pending.open(paths.note(self.path))
        note, space = view.note, view.note.path.space
        if not pending.access.stewards(space) or len(view.readable) < len(note.sections):
            raise Refusal("FORBIDDEN", f"Only a person who manages {space}, and reads all of it, erases a note.")
        copies = _shared_copies(pending, note)
        facts = fact_erasing.citing_note(pending, note.id)
        about = _known_as(pending, [note, *facts.erased])
        keep_sample(pending, note)
        _empty_note(pending, note)
        return {
            **_erase(pending, note.id, about, facts.erased),
            "shared_copies": copies,
            "facts_erased": len(facts.erased),
            "facts_kept": facts.kept_names(pending),
        }


class EraseEntry(Erasure, stored_as="EraseEntry"):
    """Erases one entry of logged activity, with the proposals and facts that may quote it."""

    log_id: int

    def apply(self, pending: PendingChange) -> EntryErased:
        project = pending.project
        changelog = pending.note(company_files.CHANGELOG)
        assert changelog
        entry = store.unerased_activity(pending.connection(), project, self.log_id)
        if entry is None or not pending.access.reads(changelog.chains[entry.targets[0]]):
            raise Refusal("NOT_FOUND", "That log id is no logged activity that you can see.")
        author = pending.policy.principals.get(entry.author_id)
        is_own = author is not None and author.answers_to == pending.author.id
        if not is_own and not pending.access.stewards(paths.COMPANY):
            raise Refusal("FORBIDDEN", "Only an admin, or the person that it was logged for, erases an entry.")

        facts = fact_erasing.citing_entry(pending, self.log_id)
        handle = fact_erasing.entry_handle(self.log_id)
        proposal_ids = proposals.citing(pending.connection(), project, handle, [fact.id for fact in facts.kept])
        if "proposal_id" in entry.metadata:
            proposal_ids.append(entry.metadata["proposal_id"])

        # Proposals and changes are found by what they are about, so those to erase are marked
        # first.
        erased_id = f"entry:{self.log_id}"
        pending.then(lambda conn: proposals.add_about(conn, proposal_ids, [erased_id]))
        if "imported" not in entry.metadata:
            pending.then(lambda conn: store.add_about(conn, entry.change_id, erased_id))
        pending.then(lambda conn: scrubbing.scrub_entry(conn, project, self.log_id, erased_id))

        section_id = entry.targets[0]
        summary = f"Erased entry {self.log_id}"
        pending.log("note_erased", summary, focus=section_id, affects=entry.metadata["affects"])
        pending.event.targets[section_id] = paths.COMPANY
        about = [erased_id, *_known_as(pending, facts.erased)]
        return {
            **_erase(pending, erased_id, about, facts.erased, proposal_ids),
            "facts_erased": len(facts.erased),
            "facts_kept": facts.kept_names(pending),
        }


class EraseProposal(Erasure, stored_as="EraseProposal"):
    """Erases a proposal's text, which may never have become a note."""

    proposal_id: str

    def apply(self, pending: PendingChange) -> Erased:
        proposal = proposals.load(pending.connection(), pending.project, self.proposal_id)
        if proposal is None or not _may_erase_proposal(pending, proposal):
            raise Refusal("NOT_FOUND", "No such proposal of yours.")
        pending.log("note_erased", f"Erased the text of {proposal.id}")
        author = author_of(pending.policy, proposal.author_id)
        pending.tell(author.answers_to, pending.author.id, urgently=False)
        erased = _erase(pending, proposal.id, [])
        if proposal.status == "approved":
            written = f"what its approval wrote in change {proposal.log_id}: erase that note or entry too"
            erased["out_of_reach"] = [written, *OUT_OF_REACH]
        return erased


def _may_erase_proposal(pending: PendingChange, proposal: Proposal) -> bool:
    author = author_of(pending.policy, proposal.author_id)
    return author.answers_to == pending.author.id or pending.access.stewards(proposal.space)


class EraseTask(Erasure, stored_as="EraseTask"):
    """Erases what an agent reported of a closed task."""

    task_id: str

    def apply(self, pending: PendingChange) -> Erased:
        task = closed_tasks.by_id(pending.connection(), pending.project, self.task_id)
        if task is None or not _answers_for(pending, task.author_id):
            raise Refusal("NOT_FOUND", "No such task of an agent that answers to you.")
        pending.log("note_erased", f"Erased the report of {self.task_id}")
        pending.tell(pending.author.id, urgently=False)
        return _erase(pending, self.task_id, [])


def _answers_for(pending: PendingChange, agent_id: str) -> bool:
    """Tells whether the author is the agent's person, or an admin if it has none."""
    agent = pending.policy.principals[agent_id]
    if agent.person:
        return agent.person == pending.author.id
    return pending.access.manages


def _erase(
    pending: PendingChange,
    erased_id: str,
    about: list[str],
    facts: Sequence[Note] = (),
    proposal_ids: Sequence[str] = (),
) -> Erased:
    """Follows the change with three steps: empty the facts, end the proposals, then scrub the tables."""
    project, log_id = pending.project, pending.head + 1
    waiting = proposals.waiting_about(pending.connection(), project, about, [erased_id, *proposal_ids])
    pending.event.metadata["erased"] = erased_id

    def empty_fact(fact: Note) -> PendingChange:
        # It gets an event of its own, since its readers may not be those of its source.
        follower = pending.another()
        _empty_note(follower, fact)
        return follower

    def scrub() -> PendingChange:
        follower = pending.another()
        fact_ids = [fact.id for fact in facts]
        follower.then(lambda conn: scrubbing.scrub(conn, project, erased_id, fact_ids, about, log_id))
        return follower

    for fact in facts:
        pending.follow_with(partial(empty_fact, fact))
    ending.end_all(pending, waiting, "superseded", "a note that it rests on was erased")
    pending.follow_with(scrub)
    # The erasure's own record must not keep the path.
    pending.about = set()
    return {"erased": True, "out_of_reach": OUT_OF_REACH}


def _empty_note(pending: PendingChange, note: Note) -> None:
    """Saves a note with none of its text, and logs that it was erased."""
    if note.id in company_files.FILES:
        emptied, name = _with_placeholders(note), note.id
    else:
        emptied, name = _tombstone(note), "a note"
    pending.save(emptied, afresh=True)
    pending.log("note_erased", f"Erased {name}", focus=note.id, affects=[], erased=note.id)


def _tombstone(note: Note) -> Note:
    """Gives a note that keeps only its id, its space and its labels."""
    path = Path(note.path.space, paths.ERASED)
    root = Section(note.id, 0, "", "", "")
    return replace(note, path=path, sections=(root,), due=None, erased=True, details=None)


def _with_placeholders(note: Note) -> Note:
    """Gives a starter file as it was at first, with the headings of roles that were added since."""
    fresh = company_files.note(note.id)
    later_roles = [
        section for section in note.sections if section.view == "department" and section.id not in fresh.by_id
    ]
    # The changelog's last two headings follow those of the roles.
    return fresh.with_sections([*fresh.sections[:-2], *later_roles, *fresh.sections[-2:]])


def _known_as(pending: PendingChange, erased: list[Note]) -> list[str]:
    """Gives the names by which changes and proposals may know these notes.

    A refused write, or a proposal to create a note, may know it only by a path that it had earlier.
    A path that another note has taken since is left out.
    """
    names = []
    for note in erased:
        names.append(f"note:{note.id}")
        for path in store.paths_ever(pending.connection(), pending.project, note.id):
            occupant = pending.note_at(path)
            if occupant is None or occupant.id == note.id:
                names.append(f"path:{path.key}")
    return names


def _shared_copies(pending: PendingChange, note: Note) -> list[str]:
    """Names the notes into which this one was shared."""
    names = set()
    for touched_id in store.touched_by_shares(pending.connection(), pending.project, note.id):
        copy = pending.note(touched_id)
        if copy is None or copy.id == note.id:
            continue
        if pending.access.view(copy):
            names.add(str(copy.path))
        else:
            names.add("a note that you cannot read")
    return sorted(names)
