"""Gives what an export brought the owners that it had."""

from typing import ClassVar

from commonbrain.core.access.changes.grants import SavedGrant, SetGrant
from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.rules.policy import Grant, Level, Policy, is_folder
from commonbrain.core.access.store import granted
from commonbrain.core.ledger.changes.change import AdminOp
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.notes.rules import paths
from commonbrain.core.rules.refusal import Refusal
from commonbrain.imports import store
from commonbrain.imports.rules.access import stand_in


class ImportOwner(AdminOp, stored_as="ImportOwner"):
    """Makes someone an owner of a place that this import brought, if that opens it to nobody."""

    subject: str
    target: str
    import_id: str

    knows_repeats: ClassVar[bool] = True

    def apply(self, pending: PendingChange) -> SavedGrant:
        before = pending.policy
        if stand_in(before, self.subject) is None:
            raise Refusal("NOT_FOUND", "They are not in this project.")
        saved = SetGrant(subject=self.subject, target=self.target, level=Level.WRITE, owns=True).apply(pending)
        for grant in pending.policy.since(before)[0]:
            assert isinstance(grant, Grant)
            if store.were_in_use_before(pending.connection(), pending.project, _held(pending, grant), self.import_id):
                raise Refusal("CONFLICT", "It was in use here before this import, so its owners stay as they are.")
            if _opens(pending, before, grant):
                raise Refusal("CONFLICT", "As an owner they would read what they cannot read here.")
        return saved


def _held(pending: PendingChange, grant: Grant) -> list[str]:
    """Gives the ids of the notes that a grant is on."""
    if grant.note_id:
        return [grant.note_id]
    return store.note_ids_under(pending.connection(), pending.project, paths.folder(grant.target))


def _opens(pending: PendingChange, before: Policy, grant: Grant) -> bool:
    """Tells whether anyone reads a grant's target who did not before it."""
    if is_folder(grant.target):
        return False
    chain = granted.chains(pending.connection(), pending.project, pending.policy, grant)[grant.target]
    everyone = filter(None, [*before.principals.values(), stand_in(before, grant.subject)])
    return any(Access(pending.policy, who).reads(chain) and not Access(before, who).reads(chain) for who in everyone)
