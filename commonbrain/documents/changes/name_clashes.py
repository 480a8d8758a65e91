"""Asks the uploader before a file takes another document's name, and so its place or its readers."""

from commonbrain.core.access.rules import readers
from commonbrain.core.access.store.live_keys import keyless_agents
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.notes.rules import paths
from commonbrain.core.notes.rules.kinds import Sensitivity, is_stricter
from commonbrain.core.notes.rules.note import Chain, Note
from commonbrain.core.rules.refusal import Refusal
from commonbrain.documents import rules, store
from commonbrain.documents.changes import documents
from commonbrain.documents.rules import Filing


def _readers_at(pending: PendingChange, chain: Chain, label: Sensitivity) -> str:
    return readers.in_words(pending.policy, chain, label, keyless_agents(pending.connection(), pending.project))


def _read_by(pending: PendingChange, note: Note) -> str:
    """Names a document's readers to a person. An agent is not told who reads what."""
    if not pending.author.human:
        return "those who read it now"
    return _readers_at(pending, (note.id, note.path.space), note.sensitivity)


def _question(question: str, note: Note, etag: str) -> Refusal:
    error = f"{question} To go on, send current_etag as expected_etag."
    return Refusal("CONFLICT", error, question=question, doc_id=note.id, current_etag=etag)


def _is_shared_beyond_its_space(pending: PendingChange, note: Note) -> bool:
    of_document = readers.of(pending.policy, (note.id, note.path.space), note.sensitivity)
    of_space = readers.of(pending.policy, (note.path.space,), "normal")
    return not set(of_document) <= set(of_space)


def check_new_version(pending: PendingChange, old: Note, filing: Filing, *, ask: bool) -> str:
    """Refuses with a question if the uploader must agree first. Otherwise gives a remark, if any.

    Without `ask`, one's own document is replaced at once, unless it is shared beyond its space.
    """
    documents.check_may_replace(pending, old)
    version = store.current_version(pending.connection(), pending.project, old.id)
    etag = store.version_etag(version, old.id)
    if filing.etag == etag:
        return ""
    if filing.access is None:
        who_reads = f"It keeps its readers: {_read_by(pending, old)}."
    else:
        named = readers.listed(filing.access) or f"all who read {old.path.space}"
        who_reads = f"It is shared with {named}."
    try:
        documents.check_version_seen(pending, old, filing.etag, "replace")
    except Refusal:
        whose = "a newer" if filing.etag else "someone else's"
        question = f"This replaces {whose} version of {old.path}. {who_reads}"
        raise _question(question, old, etag) from None
    remark = f"This replaces {old.path}. {who_reads}"
    if ask or (filing.access is None and _is_shared_beyond_its_space(pending, old)):
        raise _question(remark, old, etag)
    return remark


def check_new_document(pending: PendingChange, filing: Filing) -> None:
    """Refuses with a question if the last document uploaded to this path has fewer readers."""
    path = paths.note(filing.path)
    earlier_id = store.last_published_at(pending.connection(), pending.project, path.key)
    if earlier_id is None:
        return
    earlier = pending.note(earlier_id)
    if earlier is None or pending.access.view(earlier) is None:
        return
    label = filing.sensitivity or "normal"
    shuts_some_out = not all(pending.policy.grants.get(earlier.id, {}).values())
    loses_grants = filing.access is None and shuts_some_out
    loses_label = filing.sensitivity is None and is_stricter(earlier.sensitivity, than=label)
    etag = rules.etag(earlier.id.partition("_")[2])
    if filing.etag == etag or not (loses_grants or loses_label):
        return
    question = f"An earlier {filing.name}, now {earlier.path}, "
    question += "has fewer readers than this one would have."
    if pending.author.human:
        question += f" That one is read by {_read_by(pending, earlier)}."
        if filing.access is None:
            would_read = _readers_at(pending, (path.space,), label)
            question += f" This one would be read by {would_read}."
    raise _question(question, earlier, etag)
