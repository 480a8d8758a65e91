"""Stores a pending change: its event, its revisions, and the effects that it asked for."""

from collections.abc import Callable

from commonbrain.core.access.rules.access import holder_of
from commonbrain.core.access.rules.policy import ADMIN, EVERYTHING
from commonbrain.core.access.store import callers
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.ledger.store.ledger import Ledger
from commonbrain.core.notes.rules import company_files
from commonbrain.core.notes.rules.note import Chain
from commonbrain.core.notes.rules.revising import section_diff
from commonbrain.core.rules.hooks import Hook

FOLLOW_UPS: Hook[Callable[[PendingChange], None]] = Hook()
"""Looks at a change that is about to be stored, and may give it followers."""

_DIFF_CHARS = 600


def append(ledger: Ledger, pending: PendingChange) -> int | None:
    """Stores the change and its followers. Gives its log id, or None if nothing happened."""
    for follow_up in FOLLOW_UPS:
        follow_up(pending)
    ledger.close_queries()
    log_id = _append_event(ledger, pending)
    for ledger_step in pending.effects.ledger_steps:
        ledger_step(ledger)
    if pending.effects.statements:
        ledger.flush()
    for statement in pending.effects.statements:
        statement(ledger.conn)
    for make in pending.effects.followers:
        follower = make()
        append(ledger, follower)
        pending.effects.jobs += follower.effects.jobs
    return log_id


def _append_event(ledger: Ledger, pending: PendingChange) -> int | None:
    """Appends the change's event and revisions to the ledger. Gives the log id, or None if there is nothing to log."""
    put, dropped = pending.policy.since(ledger.policy)
    if pending.revisions or put or dropped:
        pending.log("admin_edit" if pending.author.human else "agent_update", "Changed a note")
    event = pending.event
    if event.type is None:
        return None
    _add_targets_and_diffs(pending)
    _add_affected_roles(pending)
    event.metadata["role"] = pending.author.role
    event.touched |= {row.id for row in [*put, *dropped]}
    pending.about |= event.touched | event.targets.keys()
    revisions = list(pending.revisions.values())
    return ledger.append(event, pending.change_id, pending.author.id, revisions, pending.policy)


def _add_targets_and_diffs(pending: PendingChange) -> None:
    """Makes each edited section a target of the event. Keeps the diffs if they are short in all."""
    diffs: dict[str, str] = {}
    room = _DIFF_CHARS
    for revision in pending.revisions.values():
        note = revision.after
        if note.traits.has_versions:
            pending.event.targets[note.id] = note.path.space
            continue
        pending.event.targets |= dict.fromkeys(revision.edited_ids or [note.id], note.path.space)
        for section_id, (old, new) in zip(revision.edited_ids, revision.edited, strict=True):
            if room >= 0:
                diffs[section_id] = section_diff(old, new)
                room -= len(diffs[section_id])
    if room >= 0 and any(diffs.values()):
        pending.event.erasable_text["diffs"] = diffs


def _add_affected_roles(pending: PendingChange) -> None:
    """Names the roles that watch, and read, a part of the company files that has changed."""
    chains: list[Chain] = []
    for revision in pending.revisions.values():
        if revision.after.id in company_files.FILES:
            section_ids = revision.edited_ids or [revision.after.id]
            chains += map(revision.chain, section_ids)
    affected = [role for role in pending.policy.role_names if _is_affected(pending, role, chains)]
    if affected:
        pending.event.metadata.setdefault("affects", affected)


def _is_affected(pending: PendingChange, role: str, chains: list[Chain]) -> bool:
    if role in (ADMIN, pending.author.role):
        return False
    watch = set(pending.policy.roles[role].watch or ())
    watched = [chain for chain in chains if EVERYTHING in watch or not watch.isdisjoint(chain)]
    holder = callers.access(pending.project, pending.policy, holder_of(role))
    return any(holder.reads(chain) for chain in watched)
