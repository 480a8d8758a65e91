"""Finds the few passages that really bear on a prompt."""

from dataclasses import dataclass

from commonbrain.context.rules import sentences
from commonbrain.context.rules.bearing import Judge
from commonbrain.context.rules.layout import Group, Item
from commonbrain.context.rules.prompts import Question
from commonbrain.context.rules.sentences import Sentence
from commonbrain.context.views.briefing import items, news
from commonbrain.context.views.briefing.items import Occasion, Quote
from commonbrain.core.ledger.views import entries, marks
from commonbrain.core.notes.rules import passages
from commonbrain.core.notes.rules.replacing import Spot
from commonbrain.core.notes.rules.visible_note import VisibleNote
from commonbrain.search.views.filters import Filters
from commonbrain.search.views.finding import Hit, Query
from commonbrain.search.views.judging import judged_hits

_HITS = 10
_QUOTE_CHARS = (1000, 450, 350)
"""How much is quoted of the best passage, and of each that follows."""
# A passage that is this much less sure than the best is left out.
_FALLS_BEHIND = 4
# Once one passage bears on the prompt, another may be a little less sure.
_LEAST_BESIDE = -1


@dataclass(frozen=True)
class _Bearing:
    hit: Hit
    # False for text that was replaced or is stale, and for a fact that does not hold.
    is_current: bool
    judge: Judge
    margin: float


def _judged(occasion: Occasion, question: Question) -> list[_Bearing]:
    filters = Filters(repo=occasion.repo or None, or_no_repo=bool(occasion.repo))
    found, judgements = judged_hits(occasion.reader, Query(question.text, question.embedded, filters), _HITS)
    judge = Judge(question.text, found.holders, found.size)
    judged = []
    for hit in found.hits:
        passage, judgement = hit.passage, judgements[hit]
        margin = judge.margin(hit.path, passage.heading, passage.text, judgement.closeness, judgement.strength)
        judged.append(_Bearing(hit, hit.holds_on(found.day), judge, margin))
    return judged


def _successor(occasion: Occasion, hit: Hit, chars: int) -> Quote | None:
    """Quotes what took a passage's place. The prompt may share words only with the old text."""
    passage = hit.passage
    spot = Spot(passage.note_id, passage.section_id, passage.start, passage.start + len(passage.text))
    if passage.activity:
        spot = Spot(passage.note_id, passage.section_id, entry=passage.seq)
    mark = marks.of_spots(occasion.reader, [spot]).get(spot)
    if mark is None or mark.successor_id is None:
        return None
    view = occasion.reader.views([mark.successor_id]).get(mark.successor_id)
    if view is None or occasion.is_elsewhere(view):
        return None
    return items.opening(view, chars)


def _table_header(hit: Hit, run: list[Sentence]) -> list[Sentence]:
    """Gives the header of the table in whose middle a run begins, if it does."""
    row = run[0].text.strip()
    before, found, _ = hit.passage.text.partition(row)
    if not found or not row.startswith("|"):
        return []
    table = before.rpartition("\n\n")[2]
    header = passages.table_top(table[max(table.find("|"), 0) :])
    return [Sentence(header)] if header else []


def _quote(occasion: Occasion, found: _Bearing, view: VisibleNote | None, chars: int) -> Quote | None:
    passage = found.hit.passage
    if view is None or passage.section_id not in view.readable or occasion.lapse(view):
        return None
    section = view.note.by_id[passage.section_id]
    # A note's first passage starts at 0, but its text begins after any front matter.
    start = max(section.body.find(passage.text, passage.start), passage.start)
    whole = sentences.of_section(view.note, section, start, start + len(passage.text))
    run = found.judge.best_run(whole, chars)
    if not run:
        return None
    remark = ""
    if items.is_closed_task(view):
        remark = "a task that is closed"
    elif view.note.kind == "evidence":
        remark = "evidence, kept as it came"
    is_cut = bool(section.body[run[-1].end :].strip())
    return Quote(view, [*_table_header(found.hit, run), *run], remark, is_cut)


def _items(occasion: Occasion, batch: list[tuple[_Bearing, int]]) -> dict[int, Item]:
    """Makes an item of each passage that has one, in so many characters. Gives them by their place in the batch."""
    reader = occasion.reader
    views = reader.views({found.hit.passage.note_id for found, _ in batch})
    logged: dict[int, Item] = {}
    quotes: dict[int, Quote | None] = {}
    for number, (found, chars) in enumerate(batch):
        passage = found.hit.passage
        if not found.is_current:
            quotes[number] = _successor(occasion, found.hit, chars)
        elif passage.activity:
            for entry in news.standing_entries(occasion, list(entries.scan(reader, passage.seq - 1, passage.seq))):
                logged[number] = items.of_entry(occasion, Group.PASSAGES, entry)
        else:
            quotes[number] = _quote(occasion, found, views.get(passage.note_id), chars)
    return logged | items.of_current(occasion, Group.PASSAGES, quotes)


def bearing_on(occasion: Occasion, questions: list[Question]) -> list[Item]:
    """Gives up to three items, best first. Most prompts have none."""
    judged = [each for question in questions for each in _judged(occasion, question)]
    waiting = sorted(judged, key=lambda each: -each.margin)
    least_beside = max(_LEAST_BESIDE, max((each.margin for each in judged), default=0) - _FALLS_BEHIND)
    chosen: list[Item] = []
    while waiting and len(chosen) < len(_QUOTE_CHARS) and waiting[0].margin > (least_beside if chosen else 0):
        likely = [waiting[0], *(each for each in waiting[1:] if each.margin > least_beside)]
        batch = list(zip(likely, _QUOTE_CHARS[len(chosen) :], strict=False))
        made = _items(occasion, batch)
        for number in range(len(batch)):
            del waiting[0]
            item = made.get(number)
            if item is None or any(set(item.sentences) <= set(earlier.sentences) for earlier in chosen):
                # Those behind it move up and have more room, so they are quoted again.
                break
            chosen.append(item)
    return chosen
