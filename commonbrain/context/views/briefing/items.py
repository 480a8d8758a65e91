"""Makes items of notes and of log entries, each with its path, date, author and approval."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from commonbrain.context.rules import quoting, sentences
from commonbrain.context.rules.layout import Group, Item
from commonbrain.context.rules.sentences import Sentence
from commonbrain.context.views.briefing import stale
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.ledger.views import authorship, marks
from commonbrain.core.ledger.views.authorship import Written
from commonbrain.core.ledger.views.entries import Entry
from commonbrain.core.notes.rules import company_files, tasks
from commonbrain.core.notes.rules.note import Section
from commonbrain.core.notes.rules.replacing import Mark, Spot
from commonbrain.core.notes.rules.visible_note import VisibleNote
from commonbrain.core.rules import repos
from commonbrain.core.rules.text import fold
from commonbrain.facts.rules.fact import Fact
from commonbrain.memories.views import rejected
from commonbrain.work import rules as work_rules

Key = TypeVar("Key")

_HEADING_CHARS = 80
_DECISION_HEADINGS = ("decision", "decision outcome")
_ENTRY_CHARS = 700
_MOST_WARNINGS = 3


@dataclass(frozen=True)
class Occasion:
    """Who is asking, in which repository, and when by their own clock."""

    reader: Reader
    repo: str
    now: datetime

    def is_elsewhere(self, view: VisibleNote) -> bool:
        """Tells whether a note is about another repository than the one at hand."""
        repo = repo_of(view)
        return bool(repo and self.repo) and not repos.same(repo, self.repo)

    def lapse(self, view: VisibleNote) -> str:
        """Gives the word for why a note does not hold by itself, such as removed or retracted, or else ""."""
        if view.note.path.trashed:
            return "removed"
        fact = Fact.of(view.note) if view.note.kind == "fact" else None
        if fact is None or fact.state(self.now.date().isoformat()) in ("current", "upcoming"):
            return ""
        return fact.state(self.now.date().isoformat())


@dataclass(frozen=True)
class Quote:
    """Some sentences of a note, and what the server has to say of them."""

    view: VisibleNote
    sentences: list[Sentence]
    remark: str = ""
    is_cut: bool = False

    @property
    def section_ids(self) -> list[str]:
        quoted = dict.fromkeys(sentence.section_id for sentence in self.sentences if sentence.section_id)
        return list(quoted) or [readable_sections(self.view)[0].id]


def repo_of(view: VisibleNote) -> str:
    """Gives the repository that a note is about, if the reader may read where it says so."""
    if view.note.id not in view.readable:
        return ""
    return view.note.about.repo


def is_closed_task(view: VisibleNote) -> bool:
    return view.note.id in view.readable and tasks.is_closed(view.note)


def readable_sections(view: VisibleNote) -> list[Section]:
    return [section for section in view.note.sections if section.id in view.readable]


def place(view: VisibleNote, section_id: str = "") -> str:
    """Names a note, and one of its headings as a read takes it."""
    name = quoting.name(company_files.display_name(view.note.id, view.note.path))
    section = view.note.by_id.get(section_id)
    if section is None or not section.level or section.id not in view.readable:
        return name
    return f"{name} under {quoting.name(view.address(section), _HEADING_CHARS)}"


def opening(view: VisibleNote, chars: int) -> Quote:
    """Quotes the start of a note, or of its decision if it is laid out as a decision record."""
    sections = readable_sections(view)
    decided = [section for section in sections if fold(section.title[:_HEADING_CHARS]) in _DECISION_HEADINGS]
    if decided:
        sections = [decided[0], *view.beneath(decided[0])]
    found: list[Sentence] = []
    for section in sections:
        found += sentences.of_section(view.note, section, 0, chars + 8 * sentences.LONGEST)
        if sentences.length(found) > chars:
            break
    kept = sentences.first(found, chars)
    return Quote(view, kept, is_cut=len(kept) < len(found))


def current(reader: Reader, quotes: Mapping[Key, Quote | None]) -> dict[Key, Quote]:
    """Takes out the sentences that have been replaced, and the quotes of which nothing is left."""
    given = {key: quote for key, quote in quotes.items() if quote}

    def spot(sentence: Sentence) -> Spot:
        return Spot(sentence.note_id, sentence.section_id, sentence.start, sentence.start + len(sentence.text.rstrip()))

    def whole(quote: Quote) -> Spot:
        return Spot(quote.view.note.id, quote.view.note.id, 0, 0)

    spots = [spot(sentence) for quote in given.values() for sentence in quote.sentences if sentence.section_id]
    marked = marks.of_spots(reader, [*spots, *map(whole, given.values())])
    kept = {}
    for key, quote in given.items():
        left = [sentence for sentence in quote.sentences if spot(sentence) not in marked]
        if whole(quote) not in marked and (left or not quote.sentences):
            kept[key] = Quote(quote.view, left, quote.remark, quote.is_cut)
    return kept


def _is_person(reader: Reader, principal_id: str) -> bool:
    principal = reader.policy.principals.get(principal_id)
    return principal is not None and principal.human


def byline(occasion: Occasion, written: Written) -> str:
    """Says when a text was written, by whom, and whether a person approved it."""
    moment = written.updated
    if not written.is_whole_day:
        moment = moment.astimezone(occasion.now.tzinfo)
    is_person = _is_person(occasion.reader, written.by)
    parts = [moment.date().isoformat(), f"by {written.by}, {'a person' if is_person else 'an agent'}"]
    if written.approved_by:
        parts.append(f"approved by {' and '.join(written.approved_by)}")
    elif not is_person:
        parts.append("no person approved it")
    return " · ".join(parts)


def _least_vouched(reader: Reader, written: list[Written]) -> Written:
    """Gives the newest change that no person stands behind, or else the newest of all."""
    unvouched = [each for each in written if not each.approved_by and not _is_person(reader, each.by)]
    return max(unvouched or written, key=lambda each: each.log_id)


def _with_headings(quote: Quote) -> list[Sentence]:
    """Puts each section's heading before its sentences, where a quote runs over several."""
    found = []
    section_id = ""
    for sentence in quote.sentences:
        section = quote.view.note.by_id.get(sentence.section_id)
        if section and section.level and section.id != section_id:
            found.append(Sentence(f"{section.title[:_HEADING_CHARS]}:"))
        section_id = sentence.section_id
        found.append(sentence)
    return found


def of_quotes(occasion: Occasion, group: Group, quotes: list[Quote]) -> list[Item]:
    """Makes an item of each quote, in order."""
    if not quotes:
        return []
    reader = occasion.reader
    note_ids = [quote.view.note.id for quote in quotes]
    stale_values = stale.in_notes(reader, note_ids)
    own_ids = [quote.view.note.id for quote in quotes if quote.view.note.path.space == reader.who.home]
    rejected_by = {each.note_id: each.decided_by for each in rejected.among(reader, own_ids)}
    written = authorship.of_sections(reader, (section_id for quote in quotes for section_id in quote.section_ids))
    items = []
    for quote in quotes:
        view, section_ids, quoted = quote.view, quote.section_ids, quote.sentences
        where = place(view, section_ids[0])
        if len(section_ids) > 1:
            where, quoted = place(view), _with_headings(quote)
        last = _least_vouched(reader, [written[section_id] for section_id in section_ids])
        parts = [where, byline(occasion, last)]
        if repo_of(view) and not occasion.repo:
            parts.append(f"for {quoting.name(repo_of(view))}")
        if view.note.id in rejected_by and quote.sentences:
            parts.append(f"private: {rejected_by[view.note.id]} rejected the offer to share it")
        warnings = {value.id: value.warning for value in stale_values if any(map(value.is_in, quote.sentences))}
        parts += list(dict.fromkeys(warnings.values()))[:_MOST_WARNINGS]
        if quote.remark:
            parts.append(quote.remark)
        items.append(Item(group, " · ".join(parts), quoted, quote.is_cut, author=last.by, stale_ids=tuple(warnings)))
    return items


def of_current(occasion: Occasion, group: Group, quotes: Mapping[Key, Quote | None]) -> dict[Key, Item]:
    """Makes an item of what still holds of each quote. Many take as few queries as one."""
    kept = current(occasion.reader, quotes)
    return dict(zip(kept, of_quotes(occasion, group, list(kept.values())), strict=True))


def entry_byline(occasion: Occasion, entry: Entry) -> str:
    event = entry.event
    return byline(occasion, Written(entry.id, event.ts, event.author_id, tuple(event.metadata.get("approved_by", ()))))


def of_entry(occasion: Occasion, group: Group, entry: Entry) -> Item:
    """Makes an item that quotes what an entry's author wrote in the log. A blocker must still be open."""
    parts = [quoting.name(entry.name), entry_byline(occasion, entry), f"log entry {entry.id}"]
    if entry.event.importance == "high":
        parts.append("high importance")
    if entry.event.type == "activity_blocker":
        parts.append(f"open as {work_rules.blocker_id(entry.id)}")
    words = "\n\n".join(filter(None, [entry.summary, entry.erasable_text.get("details")]))
    found = sentences.split(words)
    kept = sentences.first(found, _ENTRY_CHARS)
    return Item(group, " · ".join(parts), kept, len(kept) < len(found), entry_ids=(entry.id,))


def entry_marks(reader: Reader, logged: list[Entry]) -> dict[int, Mark]:
    """Gives, by log id, the marks on those entries of logged activity that a note has replaced."""
    spots = [
        Spot(company_files.CHANGELOG, company_files.department_id(entry.event.department or ""), entry=entry.id)
        for entry in logged
        if entry.event.type.startswith("activity_") and entry.places
    ]
    return {spot.entry or 0: mark for spot, mark in marks.of_spots(reader, spots).items()}
