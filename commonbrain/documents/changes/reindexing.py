"""Leaves the indexing of a large document to its workflow, when it is renamed or an earlier version comes back."""

from dataclasses import replace
from functools import partial

from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.notes.rules import passages
from commonbrain.core.notes.rules.revising import Revision
from commonbrain.core.rules.jobs import Job
from commonbrain.documents import rules, store

# About as many passages as a long job writes in one turn at the lock.
_LARGE_CHARS = 100_000


def _changes_many_passages(revision: Revision) -> bool:
    before, note = revision.before, revision.after
    if before is None or note.kind != "document":
        return False
    if sum(len(section.body) for section in note.sections[1:]) <= _LARGE_CHARS:
        return False
    return note.sections[1].id not in before.by_id or passages.name_of(before) != passages.name_of(note)


def index_later(pending: PendingChange) -> None:
    """Starts the workflow of each such document's upload again. One that is only now published is indexed already."""
    for revision in list(filter(_changes_many_passages, pending.revisions.values())):
        note = revision.after
        upload = store.load(pending.connection(), pending.project, rules.upload_of(note.sections[1].id))
        if upload and upload.status == "ready":
            pending.revisions[note.id] = replace(revision, indexed_later=True)
            pending.then(partial(store.mark_unindexed, upload_id=upload.id))
            pending.effects.jobs.append(Job("Document", pending.project, upload.id))
