"""Writes the shared form of a private memory, once a person has said yes."""

from commonbrain.approvals.changes import proposing
from commonbrain.approvals.rules import Asked
from commonbrain.core.access.rules.access import audience
from commonbrain.core.access.rules.policy import Level
from commonbrain.core.ledger.changes.change import Op
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.notes.rules.kinds import Sensitivity, strictest
from commonbrain.core.notes.rules.note import Citation, Note
from commonbrain.core.notes.rules.replacing import Replaced
from commonbrain.core.rules import ids
from commonbrain.core.rules.refusal import Refusal
from commonbrain.facts.rules.handles import ACTIVITY, Source
from commonbrain.memories.changes import saving
from commonbrain.memories.changes.saving import Remembered
from commonbrain.memories.rules import spaces
from commonbrain.memories.rules.memory import Memory, MemoryKind
from commonbrain.memories.views import old_text
from commonbrain.memories.views.old_text import OldText

_SHOWN_CHARS = 4000


class OfferMemory(Op, stored_as="OfferMemory"):
    """Writes the shared form of a private memory. It is only ever stored as a proposal."""

    text: str
    kind: MemoryKind
    repo: str
    sensitivity: Sensitivity
    space: str
    replaces: list[Replaced]
    twin: Replaced

    def edited(self, text: str) -> Op:
        return self.model_copy(update={"text": text})

    def apply(self, pending: PendingChange) -> Remembered:
        olds = self._standing_olds(pending)
        self._check_allowed(pending, olds)
        pending.event.metadata["source"] = self.twin.note_id
        pending.about.add(f"note:{self.twin.note_id}")
        memory = Memory(self.text, self.kind, self.repo, self.sensitivity)
        note = saving.create(pending, memory, self.space, [self.twin, *saving.with_history(olds, self.space)])

        # The author's own earlier notes are no business of the approver's.
        others = [old for old in olds if old.space != pending.author.home]
        for old in others:
            _show_approver(pending, old, note)
        first, *further = saving.spaces_to_ask(pending.access, self.space, others) or [self.space]
        pending.approval.kind = "memory"
        pending.approval.wait_for(first, [f"stewards:{space}" for space in (first, *further)])
        for space in further:
            _check_further_step(pending, space)
        return {"path": str(note.path)}

    def _standing_olds(self, pending: PendingChange) -> list[OldText]:
        """Gives the texts to replace. Refuses if one has changed, or another shared note has replaced it first."""
        if not self.replaces:
            return []
        reader, home = pending.reader(), pending.author.home
        olds = []
        for replaced in self.replaces:
            note = pending.note(replaced.note_id)
            if note is None or (note.path.space == home and note.path.trashed):
                continue
            old = old_text.standing(reader, replaced)
            for successor in old_text.successors(reader, old):
                if successor.path.space != home:
                    raise old_text.already_replaced(reader, successor)
            olds.append(old)
        return olds

    def _check_allowed(self, pending: PendingChange, olds: list[OldText]) -> None:
        """Refuses if the author has lost the right to offer this, has removed it, or a label has been raised."""
        access, twin = pending.access, pending.note(self.twin.note_id)
        is_open = self.space in spaces.open_to(access) or any(old.space == self.space for old in olds)
        labels = [old.note.sensitivity for old in olds]
        if twin:
            labels.append(twin.sensitivity)
        if (
            not is_open
            or any(saving.level_on(access, old) < Level.PROPOSE for old in olds)
            or (twin and twin.path.trashed)
            or strictest(self.sensitivity, *labels) != self.sensitivity
        ):
            raise Refusal("FORBIDDEN", "The memory has been removed or labelled, or its author's access has changed.")


def _check_further_step(pending: PendingChange, space: str) -> None:
    """Refuses an offer whose second step, for the space of the old text, nobody could answer."""
    chains = proposing.written_chains(pending)
    asked = Asked(pending.author.id, space, f"stewards:{space}", chains, pending.approval.sensitivity)
    if pending.policy.spaces[space].second_person or not asked.approvers(pending.policy):
        raise Refusal("INVALID", f"Text in {space} can be replaced only by a memory that is shared there.")


def _show_approver(pending: PendingChange, old: OldText, new: Note) -> None:
    """Shows the old text to whoever decides, who must be able to read it, and rests the offer on it."""
    needs = pending.approval
    lines = [f"-{line}" for line in old.text[:_SHOWN_CHARS].splitlines()]
    old_readers = audience(pending.policy, old.chains[0], old.note.sensitivity)
    if not set(audience(pending.policy, new.chains[new.id], new.sensitivity)) <= set(old_readers):
        lines.append(" (Some who will read the new text may not read this one.)")
    needs.shown.append({"file": old.file, "heading": old.heading, "diff": "\n".join(lines)})
    needs.reaches += old.chains
    needs.copied.append(old.spot.section_id)
    needs.rests_on.append([old.note.id, ids.digest(old.text)])
    pending.about.add(f"note:{old.note.id}")
    if old.spot.entry:
        # Erasing a logged entry finds the proposals that cite it.
        handle = str(Source(ACTIVITY, old.spot.entry))
        needs.cites.append(Citation(handle, old.note.id, old.spot.section_id, old.spot.entry))
