"""Saves a memory: privately, in a shared space, or privately while its offer to a space waits."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

from commonbrain.approvals.changes import ending, proposing
from commonbrain.approvals.store import proposals
from commonbrain.approvals.store.proposals import Proposal
from commonbrain.core.access.rules.policy import Level
from commonbrain.core.ledger.changes.change import Change, Op
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.notes.rules import about, replacing
from commonbrain.core.notes.rules.kinds import Sensitivity, strictest
from commonbrain.core.notes.rules.note import Note, SectionRef
from commonbrain.core.notes.rules.replacing import Replaced
from commonbrain.core.rules import ids
from commonbrain.core.rules.refusal import Refusal
from commonbrain.memories.changes import saving
from commonbrain.memories.changes.offering import OfferMemory
from commonbrain.memories.changes.saving import Remembered
from commonbrain.memories.rules import memory as memory_rules
from commonbrain.memories.rules import spaces
from commonbrain.memories.rules.memory import Memory, MemoryKind
from commonbrain.memories.views import old_text
from commonbrain.memories.views.old_text import OldText

# How many notes of one name are looked through for a memory's first try.
_NAMESAKES = 4


class Offered(Remembered):
    status: Literal["PENDING_APPROVAL"]
    space: str
    proposal_id: str
    approvers: list[str]


class Remember(Op, stored_as="Remember"):
    """Saves a memory. Whatever is None is taken from the text that it replaces."""

    text: str
    kind: MemoryKind | None = None
    repo: str = ""
    share: str | None = None
    sensitivity: Sensitivity = "normal"
    replaces: str | None = None
    # What `replaces` stands for, if that was worked out before the project's lock.
    found: Replaced | None = None

    @property
    def part(self) -> str:
        return self.text

    def apply(self, pending: PendingChange) -> Remembered | Offered:
        home = pending.author.home
        named = self._named_text(pending)
        memory = self._memory(named)
        space = self._space(pending, named)
        if named and space != home and saving.level_on(pending.access, named) < Level.PROPOSE:
            why = "Nothing was saved. You only read that text, so you can replace it just for yourself: share=private."
            raise Refusal("FORBIDDEN", why, permission="r")
        olds = _with_what_they_replace(pending, [*filter(None, [named]), *self._first_tries(pending, memory, space)])
        memory = replace(memory, sensitivity=strictest(memory.sensitivity, *(old.note.sensitivity for old in olds)))
        earlier_offers = filter(None, (_waiting_offer(pending, old) for old in olds))
        ending.end_all(pending, list(earlier_offers), "withdrawn", "its author has replaced it")
        if space == home:
            saved = _save_privately(pending, memory, olds)
            if named and named.space != home:
                saved["message"] = "Only you see this. For everyone else the old text is still current."
            return saved

        shared = [old for old in olds if saving.level_on(pending.access, old) >= Level.PROPOSE]
        # Text leaves its author's space unasked only with a person's yes.
        always_asks = self.share is None
        if not always_asks and not saving.spaces_to_ask(pending.access, space, shared):
            return _answer(pending, saving.create(pending, memory, space, saving.with_history(shared, space)))
        offer = OfferMemory(
            text=memory.text,
            kind=memory.kind,
            repo=memory.repo,
            sensitivity=memory.sensitivity,
            space=space,
            replaces=[old.replaced for old in shared],
            twin=Replaced("copy", saving.own_id(pending), saving.own_id(pending), pending.head + 1),
        )
        return _save_and_offer(pending, memory, olds, offer)

    def _named_text(self, pending: PendingChange) -> OldText | None:
        """Gives the text that `replaces` names. Refuses if something has replaced it already."""
        if not self.replaces:
            return None
        reader = pending.reader()
        old = old_text.standing(reader, self.found or old_text.find(reader, self.replaces, self.text))
        pending.about.add(f"note:{old.note.id}")
        successors = old_text.successors(reader, old)
        if successors:
            conflict = old_text.already_replaced(reader, successors[0])
            pending.about.add(f"note:{conflict.place.note_id}")
            raise conflict
        return old

    def _memory(self, named: OldText | None) -> Memory:
        """Fills in what the caller left out, from the text's own front matter or from what it replaces."""
        said = about.of_text(self.text)
        kind = self.kind or next((kind for kind in memory_rules.KINDS if kind == said.kind), None)
        repo = self.repo or said.repo
        if named and named.note.id in named.view.readable:
            kind = kind or memory_rules.kind_of(named.note)
            repo = repo or named.note.about.repo
        return Memory(self.text, kind or "note", repo, self.sensitivity)

    def _space(self, pending: PendingChange, named: OldText | None) -> str:
        """Gives the space to share with. A correction goes where the old text is or waits, unless `share` says."""
        access, home = pending.access, pending.author.home
        old_space = None
        if named and named.space != home and saving.level_on(access, named) >= Level.PROPOSE:
            old_space = named.space
        elif named:
            offer = _waiting_offer(pending, named)
            if offer and offer.space in spaces.open_to(access):
                old_space = offer.space
        if self.share is None:
            return old_space or home
        return spaces.meant(access, self.share, also=old_space)

    def _first_tries(self, pending: PendingChange, memory: Memory, space: str) -> list[OldText]:
        """Gives the notes in which the author saved these very words before adding `replaces` or `share`.

        `similar` invites such a second call, which must not leave the memory there twice.
        """
        home = pending.author.home
        if not memory.name or not (self.replaces or space != home):
            return []
        found = []
        for place in dict.fromkeys([home, space] if self.replaces else [home]):
            note = _with_same_words(pending, memory, place)
            if note is None:
                continue
            reader = pending.reader()
            old = old_text.standing(reader, Replaced("copy", note.id, note.id, pending.head))
            offer = _waiting_offer(pending, old)
            takes_over_offer = offer is None or (self.replaces and offer.space == space)
            if takes_over_offer and not old_text.successors(reader, old):
                found.append(old)
        return found


def _with_same_words(pending: PendingChange, memory: Memory, space: str) -> Note | None:
    """Gives the author's latest note in a space that has a memory's name and its text, with nothing hidden."""
    about_before = set(pending.about)
    namesakes = [pending.note_at(memory.path_in(space).numbered(number)) for number in range(_NAMESAKES, 0, -1)]
    # The change is not about the notes that were merely looked at.
    pending.about = about_before
    for note in filter(None, namesakes):
        view = pending.access.view(note)
        is_own = view and note.author == pending.author.id and len(view.readable) == len(note.sections)
        if is_own and note.text == memory.as_note(note.path, note.author).text:
            return note
    return None


def _with_what_they_replace(pending: PendingChange, olds: list[OldText]) -> list[OldText]:
    """Adds what the author's private notes among these replace, since their successor takes that over."""
    found = {old.spot: old for old in reversed(olds)}
    for old in olds:
        if old.space != pending.author.home:
            continue
        for replaced in replacing.replaced_by_note(old.note):
            reader = pending.reader()
            with suppress(Refusal):
                earlier = old_text.standing(reader, replaced)
                if old_text.successors(reader, earlier)[:1] == [old.note]:
                    found.setdefault(earlier.spot, earlier)
    return list(found.values())


def _waiting_offer(pending: PendingChange, old: OldText) -> Proposal | None:
    """Gives the offer of a private note that is being replaced, if it still waits."""
    if old.space != pending.author.home or old.replaced.extent == "passage":
        return None
    offer = proposals.load(pending.connection(), pending.project, ids.proposal_id(old.note.id))
    if offer and offer.kind == "memory" and offer.status == "pending":
        return offer
    return None


def _answer(pending: PendingChange, note: Note) -> Remembered:
    saved: Remembered = {"path": str(note.path)}
    if note.sensitivity != "normal":
        saved["sensitivity"] = note.sensitivity
    view = pending.access.view(note)
    if view:
        pending.focus(None, view, note.root)
        pending.outcome.place = SectionRef(note.id, note.id)
    return saved


def _save_privately(
    pending: PendingChange, memory: Memory, olds: list[OldText], offer: str | None = None
) -> Remembered:
    replaced = [old.replaced for old in olds]
    return _answer(pending, saving.create(pending, memory, pending.author.home, replaced, offer))


def _save_and_offer(
    pending: PendingChange, memory: Memory, olds: list[OldText], offer: OfferMemory
) -> Remembered | Offered:
    """Saves the private note, and follows it with the proposal. An offer that cannot be made loses nothing."""
    change, tried = Change([offer]), pending.another()
    try:
        change.run(tried)
        proposed = proposing.hold_if_needed(tried, change)
    except Refusal as refusal:
        saved = _save_privately(pending, memory, olds)
        saved["message"] = f"Saved for you alone, and not offered to {offer.space}. {refusal}"
        return saved
    proposal_id = proposed.outcome.answer["proposal_id"]
    saved = _save_privately(pending, memory, olds, proposal_id)
    pending.follow_with(lambda: proposed)
    return {
        **saved,
        "status": "PENDING_APPROVAL",
        "space": offer.space,
        "proposal_id": proposal_id,
        "approvers": proposed.outcome.answer["approvers"],
        "message": f"Saved for you, and offered to {offer.space}, which gets it once a person approves. Do not resend.",
    }
