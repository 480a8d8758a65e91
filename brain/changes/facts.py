"""Proposing a fact, and what people do to one afterwards."""

from dataclasses import replace
from datetime import date, timedelta
from typing import Literal

from brain.changes import creating
from brain.changes.grants import known_space
from brain.changes.model import Op
from brain.changes.work import Work
from brain.rules import facts, paths
from brain.rules.access import Access
from brain.rules.citing import Passages
from brain.rules.facts import Fact
from brain.rules.notes import Note, Section, strictest
from brain.rules.paths import Path
from brain.rules.policy import Level
from brain.rules.refusal import Refusal, Result
from brain.rules.sources import Source
from brain.rules.text import one_line
from brain.store import revisions, sources
from brain.store.sources import Cited

FOLDER = "Facts"
_QUOTED = 160


def new_note(work: Work, id: str, path: Path, fact: Fact, sensitivity: str) -> Note:
    root = Section(id, 0, "", "", fact.text, (work.author.id,))
    return Note(id, path, (root,), "fact", sensitivity, work.author.id, fact=fact)


def with_fact(note: Note, fact: Fact) -> Note:
    fact.check_span()
    return replace(note.with_section(replace(note.root, body=fact.text)), fact=fact)


def open_fact(work: Work, name: str) -> tuple[Note, Fact]:
    """By its path, or by the handle of a hit."""
    cited = sources.follow(work.conn, work.project, work.access, name)
    note = work.open(cited.place.path if cited and cited.place.path else paths.note(name)).note
    if note.fact is None:
        raise Refusal("INVALID", "That note is not a fact.")
    return note, note.fact


def check_decides(work: Work, chain: tuple[str, ...]) -> None:
    """Only a person who would approve it changes a fact at once. Anyone else who may write there proposes."""
    space = chain[-1]
    if not work.access.stewards(space) or work.policy.spaces[space].second_person:
        work.require(min(work.access.level(chain), Level.PROPOSE), space)
        work.proposal_kind = "fact"


def _handle(work: Work, evidence: str, statement: str) -> str:
    """A path, or `path#heading`, stands for its passage that is closest to the statement."""
    if Source.parse(evidence):
        return evidence
    file, heading = paths.split_target(evidence)
    view = work.open(paths.note(file))
    section = view.find(heading)
    if (found := Passages([section, *view.beneath(section)]).closest(statement)) is None:
        raise Refusal("INVALID", "The evidence has no text to cite.")
    seq = revisions.latest(work.conn, work.project, view.note.id, found[0], work.ledger.head)
    return str(Source(found[0], seq or 0, found[1]))


def _follow(work: Work, handle: str) -> Cited:
    cited = sources.follow(work.conn, work.project, work.access, handle)
    if cited is None:
        raise sources.no_such_source()
    work.about.add(f"note:{cited.citation.note_id}")
    if cited.place.kind == "fact":
        raise Refusal("INVALID", "A fact is no evidence. Cite the passage behind it, which get_source gives.")
    return cited


class ProposeFact(Op):
    statement: str
    evidence: list[str]
    space: str | None = None
    confidence: float
    valid_from: str | None = None
    valid_until: str | None = None
    supersedes: str | None = None

    def frozen(self, work: Work) -> "ProposeFact":
        handles = [_handle(work, each, self.statement) for each in self.evidence]
        return self.model_copy(update={"evidence": handles})

    def edited(self, text: str) -> Op:
        return self.model_copy(update={"statement": facts.statement(text)})

    def apply(self, work: Work) -> Result:
        cited = [_follow(work, handle) for handle in self.frozen(work).evidence]
        old = open_fact(work, self.supersedes) if self.supersedes else None
        space = known_space(work, self.space or (old[0].path.space if old else paths.COMPANY))
        work.cites = list(dict.fromkeys(each.citation for each in cited))
        span = (self.valid_from, self.valid_until)
        fact = Fact(self.statement, tuple(work.cites), work.now.date().isoformat(), self.confidence, *span)
        fact.check_span()
        # The name says nothing, so that it is as true after a correction. Both follow from the change, to be the same
        # when it is approved.
        digits = work.change_id.partition("_")[2]
        path = creating.first_free(work, Path(space, f"{FOLDER}/{digits[:8]}.md"))
        label = strictest(*(each.place.sensitivity for each in cited))
        note = new_note(work, f"n_{digits}", path, replace(fact, supersedes=old and old[0].id), label)
        creating.create(work, note)
        if old:
            self._supersede(work, *old, note)
        work.wait_for(space, [f"stewards:{space}"])
        work.proposal_kind = "fact"
        work.entry.words.setdefault("summary", f"New fact: {one_line(self.statement, _QUOTED)}")
        return {"path": str(path)}

    def _supersede(self, work: Work, note: Note, old: Fact, by: Note) -> None:
        if note.path.space != by.path.space:
            raise Refusal("INVALID", f"A fact supersedes one in its own space. That one is in {note.path.space}.")
        if old.superseded_by or old.retracted_on:
            raise Refusal("CONFLICT", "That fact was superseded or retracted already. Search for the current one.")
        work.require(work.access.level((note.id, note.path.space)), note.path.space)
        ended = replace(old, superseded_by=by.id, superseded_on=self.valid_from or work.now.date().isoformat())
        if self.valid_from and (old.valid_from or "") < self.valid_from:
            eve = (date.fromisoformat(self.valid_from) - timedelta(days=1)).isoformat()
            ended = replace(ended, valid_until=min(eve, old.valid_until or eve))
        work.save(with_fact(note, ended))


class AmendFact(Op):
    """An empty day takes that end of the span away."""

    path: str
    action: Literal["correct", "pin", "unpin", "demote", "retract"]
    statement: str | None = None
    valid_from: str | None = None
    valid_until: str | None = None
    confidence: float | None = None
    reason: str = ""
    etag: str | None = None

    @property
    def aim(self) -> str:
        return self.path.casefold()

    def authorise(self, access: Access) -> None:
        if not access.who.human:
            raise Refusal("FORBIDDEN", "Only a person changes a fact. You can propose one that supersedes it.")

    def edited(self, text: str) -> Op:
        correcting = self.action == "correct"
        return self.model_copy(update={"statement": facts.statement(text)}) if correcting else super().edited(text)

    def _amended(self, fact: Fact, today: str) -> Fact:
        if self.action == "retract":
            return replace(fact, retracted_on=today, reason=self.reason, pinned=False)
        if self.action == "demote":
            return replace(fact, confidence=min(fact.confidence, facts.DEMOTED), pinned=False)
        if self.action != "correct":
            return replace(fact, pinned=self.action == "pin")
        return replace(
            fact,
            statement=self.statement or fact.statement,
            confidence=fact.confidence if self.confidence is None else self.confidence,
            valid_from=fact.valid_from if self.valid_from is None else self.valid_from or None,
            valid_until=fact.valid_until if self.valid_until is None else self.valid_until or None,
        )

    def apply(self, work: Work) -> Result:
        note, fact = open_fact(work, self.path)
        view = work.open(note.path)
        check_decides(work, (note.id, note.path.space))
        if fact.retracted_on and self.action != "retract":
            raise Refusal("CONFLICT", "This fact was retracted. Undo that, or propose a new one.", _at=[note.id] * 2)
        unseen = self.action == "correct" and not self.etag and note.root.writers != (work.author.id,)
        if unseen or self.etag not in (None, view.etag(view.root)):
            raise Refusal("CONFLICT", "Resend with current_etag, once you have seen this text.", _at=[note.id] * 2)
        amended = fact if fact.retracted_on else self._amended(fact, work.now.date().isoformat())
        if amended != fact:
            corrected = fact.corrected or self.action in ("correct", "demote")
            after = with_fact(note, replace(amended, corrected=corrected))
            if self.action == "correct":
                after = after.with_section(replace(after.root, writers=(work.author.id,)))
            work.save(after)
            done = {"pin": "pinned", "unpin": "unpinned", "demote": "demoted"}.get(self.action, f"{self.action}ed")
            work.log(f"fact_{done}", f"{done.capitalize()} the fact: {one_line(amended.statement, _QUOTED)}")
            if amended.text == fact.text:
                work.entry.importance = "low"
            if changed := [name for name in ("pinned", "confidence") if getattr(fact, name) != getattr(amended, name)]:
                diff = "\n".join(f"-{n}: {getattr(fact, n)}\n+{n}: {getattr(amended, n)}" for n in changed)
                work.shown.append({"file": str(note.path), "heading": "", "diff": diff})
        now = work.open(note.path)
        work.focus(view, now, note.root)
        return {"path": str(note.path), "etag": now.etag(now.root), "_at": [note.id] * 2}
