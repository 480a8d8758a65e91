"""Makes a memory's note, and works out whose yes it needs."""

from dataclasses import replace
from typing import NotRequired

from typing_extensions import TypedDict

from commonbrain.core.access.rules import reporting
from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.rules.policy import Level
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.notes.changes import creating
from commonbrain.core.notes.changes.importing import with_id
from commonbrain.core.notes.rules import company_files, replacing
from commonbrain.core.notes.rules.kinds import Sensitivity
from commonbrain.core.notes.rules.note import Note
from commonbrain.core.notes.rules.replacing import Replaced
from commonbrain.memories.rules.memory import Memory
from commonbrain.memories.views.old_text import OldText


class Remembered(TypedDict):
    """Where a memory is now. While an offer waits, that is its author's own space."""

    path: str
    # Only if it is not normal.
    sensitivity: NotRequired[Sensitivity]
    message: NotRequired[str]


def own_id(pending: PendingChange) -> str:
    """Gives the id of the private note that this change saves. It shares its digits with its offer."""
    return f"n_{pending.change_id.partition('_')[2]}"


def level_on(access: Access, old: OldText) -> Level:
    """Gives what the author may do to the old text, which is what they may do to mark it for others."""
    level = min(access.level(chain, old.note.sensitivity) for chain in old.chains)
    if old.replaced.extent == "entry" and old.spot.section_id == company_files.department_id(access.who.role):
        level = max(level, reporting.level(access))
    if old.note.traits.needs_approval and not access.stewards(old.space):
        return min(level, Level.PROPOSE)
    return level


def spaces_to_ask(access: Access, space: str, olds: list[OldText]) -> list[str]:
    """Lists the spaces in which the author may only propose this: the memory's own first."""
    asked = [old.space for old in olds if level_on(access, old) < Level.WRITE]
    if space in asked or access.level((space,)) < Level.WRITE:
        asked.insert(0, space)
    return list(dict.fromkeys(asked))


def with_history(olds: list[OldText], space: str) -> list[Replaced]:
    """Adds what these texts replaced within the same space, so that removing one of a chain revives nothing."""
    replaced = [old.replaced for old in olds]
    for old in olds:
        if old.space == space and old.replaced.extent in ("note", "copy"):
            replaced += replacing.replaced_by_note(old.note)
    return list(dict.fromkeys(replaced))


def create(
    pending: PendingChange, memory: Memory, space: str, replaced: list[Replaced], offer: str | None = None
) -> Note:
    """Saves the memory's note. The caller has seen to the grants of any space but the author's own."""
    if memory.name:
        path = creating.first_free_path(pending, memory.path_in(space))
    else:
        path = creating.dated_path(pending, space, memory.folder, "")
    note = replace(memory.as_note(path, pending.author.id), details=replacing.details(replaced, offer))
    is_own = space == pending.author.home
    if is_own:
        note = with_id(note, own_id(pending))
        if any(_is_rule_in(pending, space, each.note_id) for each in replaced):
            note = replace(note, kind="rule")
        if pending.access.level((space,)) < Level.WRITE:
            pending.require(Level.NONE, space)
    creating.create(pending, note, offered=not is_own)
    pending.event.erasable_text.setdefault("summary", memory.summary)
    # Sharing a note replaces nothing that its author was sent.
    recalled = [list(each) for each in replacing.replaced_by_note(note) if each.note_id != own_id(pending)]
    if recalled:
        pending.event.metadata["replaces"] = recalled
    return note


def _is_rule_in(pending: PendingChange, space: str, note_id: str) -> bool:
    note = pending.note(note_id)
    return note is not None and note.kind == "rule" and note.path.space == space
