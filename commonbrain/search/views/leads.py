"""Follows hits to the text that a reader should get in their place.

A bare heading leads to the text beneath it, and outdated text to its successor. Only passages that are
in the search's scope are ever reached.
"""

from commonbrain.core.ledger.views import marks
from commonbrain.core.notes.rules import passages, paths, tasks
from commonbrain.core.notes.rules.replacing import Spot
from commonbrain.core.rules.refusal import Refusal
from commonbrain.search.rules import excerpts
from commonbrain.search.store import hits as hit_store
from commonbrain.search.views import marks as search_marks
from commonbrain.search.views.answers import StaleMark
from commonbrain.search.views.finding import Found, Hit, Searcher
from commonbrain.work import store as work_store

_MOST_FOLLOWED = 10
_SECTIONS_BENEATH = 4
_COPIES_CHECKED = 4
_PASSAGES_OF_A_SUCCESSOR = 30
# The first text beneath a heading gets this share of the heading's score, and each next one as much of that.
_BENEATH = 0.85
_OUTDATED, _CLOSED = 0.6, 0.7


def _join(found: Found, reached: Hit, relevance: float) -> Hit:
    """Puts a passage among the hits unless it is there, and gives it at least this relevance."""
    hit = next((hit for hit in found.hits if hit.passage.number == reached.passage.number), None)
    if hit is None:
        hit = reached
        found.hits.append(hit)
    hit.score += max(relevance - hit.relevance, 0)
    hit.relevance = max(hit.relevance, relevance)
    return hit


def open_headings(searcher: Searcher, found: Found) -> None:
    """Puts the first texts beneath each bare heading in its place."""
    bare = [hit for hit in found.hits if not hit.passage.text]
    found.hits = [hit for hit in found.hits if hit.passage.text]
    found.matched -= sum(1 + hit.copies for hit in bare)
    bare = bare[:_MOST_FOLLOWED]
    views = searcher.reader.views({hit.passage.note_id for hit in bare}) if bare else {}
    beneath: dict[Hit, list[int]] = {}
    for heading in bare:
        view = views.get(heading.passage.note_id)
        if view and heading.passage.section_id in view.note.by_id:
            sections = view.beneath(view.note.by_id[heading.passage.section_id])
            section_ids = [section.id for section in sections if section.id in view.readable and not section.vacant]
            beneath[heading] = searcher.among.in_sections(section_ids[:_SECTIONS_BENEATH])[:_SECTIONS_BENEATH]
    reached = searcher.hits_at([number for numbers in beneath.values() for number in numbers])
    for heading, numbers in beneath.items():
        texts = [reached[number] for number in numbers if number in reached and reached[number].passage.text]
        for depth, text in enumerate(texts, 1):
            hit = _join(found, text, heading.relevance * _BENEATH**depth)
            hit.under += f"{heading.passage.name} {heading.passage.heading}\n"


def _spot(hit: Hit) -> Spot:
    passage = hit.passage
    if passage.activity:
        return Spot(passage.note_id, passage.section_id, entry=passage.seq)
    start = passage.start + passage.skipped
    return Spot(passage.note_id, passage.section_id, start, start + len(passage.text))


def _mark_closed(searcher: Searcher, hits: list[Hit]) -> None:
    reader = searcher.reader
    note_ids = list({hit.passage.note_id for hit in hits if not hit.passage.activity})
    statuses = hit_store.task_statuses(reader.conn, reader.project, note_ids, searcher.log_id)
    # The status is in the note's own section, which may be hidden from a reader of one heading.
    readable = reader.places(statuses)
    closed_blockers = {}
    if any(hit.passage.activity and hit.passage.text.startswith("[blocker]") for hit in hits):
        closed_blockers = work_store.closed_blockers(reader.conn, reader.project)
    for hit in hits:
        passage = hit.passage
        if passage.activity and closed_blockers.get(passage.seq, searcher.log_id + 1) <= searcher.log_id:
            hit.closed = "done"
        elif passage.note_id in readable and statuses[passage.note_id] in tasks.CLOSED_STATUSES:
            hit.closed = statuses[passage.note_id]


def mark(searcher: Searcher, hits: list[Hit]) -> None:
    """Notes on each hit whether it was replaced, is stale, or is work that has been closed."""
    if not hits:
        return
    reader, is_past = searcher.reader, bool(searcher.query.as_of)
    replaced = marks.of_spots(reader, map(_spot, hits), searcher.log_id if is_past else None)
    stale: dict[int, StaleMark] = {}
    if not is_past:
        for find in search_marks.STALE:
            stale |= find(reader, [hit.passage for hit in hits])
    for hit in hits:
        hit.mark, hit.stale = replaced.get(_spot(hit)), stale.get(hit.passage.number)
    _mark_closed(searcher, hits)


def _marked_copies(searcher: Searcher, found: Found) -> None:
    """Marks the hits, and adds those of their copies that are marked otherwise. Neither may hide the other."""
    originals = [hit for hit in found.hits if hit.copies][:_MOST_FOLLOWED]
    numbers = {hit: searcher.among.copies_of(hit.passage.number)[-_COPIES_CHECKED:] for hit in originals}
    copies = searcher.hits_at([number for some in numbers.values() for number in some])
    mark(searcher, [*found.hits, *copies.values()])
    for original, some in numbers.items():
        for copy in filter(None, map(copies.get, some)):
            if copy.says != original.says:
                original.copies -= 1
                _join(found, copy, original.relevance)


def _stale_successor(searcher: Searcher, stale: StaleMark) -> list[int]:
    """Gives the numbers of the passages of the section that has the new value."""
    try:
        section = searcher.reader.open(paths.note(stale["path"])).find(stale["heading"])
    except Refusal:
        return []
    return searcher.among.in_sections([section.id])


def _successor(searcher: Searcher, found: Found, old: Hit) -> Hit | None:
    """Gives the passage of a hit's successor that best fits the query, if the search may look at one."""
    numbers, new_value = [], ""
    if old.mark and old.mark.successor_id:
        numbers = searcher.among.in_note(old.mark.successor_id)
    elif old.stale:
        numbers, new_value = _stale_successor(searcher, old.stale), old.stale["new"]
    matching = [hit for hit in found.hits if hit.passage.number in numbers and new_value in hit.passage.text]
    if matching:
        return max(matching, key=lambda hit: hit.score)
    texts = [hit for hit in searcher.hits_at(numbers[:_PASSAGES_OF_A_SUCCESSOR]).values() if hit.passage.text]
    if not texts:
        return None
    best = max(texts, key=lambda hit: (new_value in hit.passage.text, excerpts.worth(hit.passage.text, found.weights)))
    mark(searcher, [best])
    return best


def _focus(hit: Hit, found: Found) -> Spot:
    """Gives the part of a hit's passage that the query is about, from its first best sentence to its last."""
    whole = _spot(hit)
    if whole.entry or passages.table_top(hit.passage.text):
        # A table's header may be repeated from an earlier passage, which shifts the offsets.
        return whole
    start, end = excerpts.focus(hit.passage.text, found.weights)
    return whole._replace(start=whole.start + start, end=whole.start + end)


def _outdated(searcher: Searcher, found: Found) -> list[Hit]:
    """Picks the marked hits whose mark is on what the query asks about, and not on a line beside it."""
    focuses = {hit: _focus(hit, found) for hit in found.hits if hit.mark}
    narrower = [spot for hit, spot in focuses.items() if spot != _spot(hit)]
    replaced = marks.of_spots(searcher.reader, narrower, searcher.log_id if searcher.query.as_of else None)
    outdated = [hit for hit, spot in focuses.items() if spot in replaced or spot not in narrower]
    for hit in found.hits:
        if (
            hit.stale
            and hit not in outdated
            and excerpts.is_in_focus(hit.stale["old"], hit.passage.text, found.weights)
        ):
            outdated.append(hit)
    return outdated


def drop_twins(found: Found) -> None:
    """Leaves out an author's own copy of a shared note, if the shared one is among the hits."""
    note_ids = {hit.passage.note_id for hit in found.hits}
    twins = [hit for hit in found.hits if hit.mark and hit.mark.is_twin and hit.mark.successor_id in note_ids]
    found.hits = [hit for hit in found.hits if hit not in twins]
    found.matched -= len(twins)


def follow_marks(searcher: Searcher, found: Found) -> None:
    """Marks the hits, and puts the successor of each outdated one above it."""
    _marked_copies(searcher, found)
    outdated = _outdated(searcher, found)
    for position, old in enumerate(sorted(outdated, key=lambda hit: -hit.relevance)):
        old.is_outdated = True
        successor = _successor(searcher, found, old) if position < _MOST_FOLLOWED else None
        if successor and successor is not old:
            successor = _join(found, successor, old.relevance)
            successor.score = max(successor.score, old.score)
            successor.stands_for = successor.stands_for or old
    drop_twins(found)
    for hit in found.hits:
        if hit.is_outdated:
            hit.score *= _OUTDATED
        elif hit.closed:
            hit.score *= _CLOSED
