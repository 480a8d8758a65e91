"""Answers the queries that have no words to match: what has changed, and what is open."""

from commonbrain.search.rules import asking
from commonbrain.search.store import hits as hit_store
from commonbrain.search.views import fact_ranking, leads
from commonbrain.search.views.dating import written_of
from commonbrain.search.views.finding import Found, Hit, Searcher
from commonbrain.work import views as work

# Open work is listed before the search's filters narrow it.
_MOST_OPEN = 200


def _found(searcher: Searcher, hits: list[Hit], matched: int, limit: int) -> Found:
    """Makes the result of a listing. It has each thing once, and text that still holds first."""
    size = len(searcher.among.numbers)
    found = Found(hits, matched, asking.asked(""), {}, searcher.log_id, {}, size, {})
    fact_ranking.weigh(searcher, found)
    leads.mark(searcher, found.hits)
    leads.drop_twins(found)
    found.hits = sorted(found.hits, key=lambda hit: bool(hit.mark))[:limit]
    return found


def recent(searcher: Searcher, limit: int) -> Found:
    """Gives the sections and the logged activity that were written last, newest first."""
    reader = searcher.reader
    newest = hit_store.newest(reader.conn, reader.project, searcher.among.numbers.tolist(), 2 * limit + 5)
    hits = list(searcher.hits_at([row.number for row in newest]).values())
    written = written_of(searcher, hits)
    hits.sort(key=lambda hit: (written[hit].updated, written[hit].log_id), reverse=True)
    return _found(searcher, hits, newest[0].total if newest else 0, limit)


def open_work(searcher: Searcher, limit: int) -> Found:
    """Gives the first passage of each open task and blocker, the most pressing first."""
    reader = searcher.reader
    numbers = []
    for item in work.open_work(reader, limit=_MOST_OPEN):
        if item.view:
            numbers += searcher.among.in_note(item.view.note.id)[:3]
        elif item.log_id:
            numbers += hit_store.activity_at(reader.conn, reader.project, [item.log_id])
    firsts: dict[object, Hit] = {}
    for hit in searcher.hits_at(numbers).values():
        item_key = hit.passage.seq if hit.passage.activity else hit.passage.note_id
        # A task may be no more than its title.
        if item_key not in firsts or (hit.passage.text and not firsts[item_key].passage.text):
            firsts[item_key] = hit
    return _found(searcher, list(firsts.values()), len(firsts), limit)
