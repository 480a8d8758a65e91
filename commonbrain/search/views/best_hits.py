"""Gives a reader's best hits for a text, each with its place, its author and its marks."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

from commonbrain.core.access.views.reader import Reader
from commonbrain.core.ledger.views.authorship import Written
from commonbrain.core.notes.rules.terms import Sought
from commonbrain.core.notes.rules.visible_note import VisibleNote
from commonbrain.core.notes.store.notes import Place
from commonbrain.documents import rules as document_rules
from commonbrain.facts.rules.handles import ACTIVITY, Source
from commonbrain.search.rules import cutoff, excerpts, strength
from commonbrain.search.rules.cutoff import Contender
from commonbrain.search.rules.strength import Closeness, Judgement, Match
from commonbrain.search.store import hits as hit_store
from commonbrain.search.store.hits import FoundPassage
from commonbrain.search.views import fact_ranking, judging
from commonbrain.search.views.answers import HitMarks, HitPlace, SearchHit
from commonbrain.search.views.dating import written_of
from commonbrain.search.views.finding import Found, Hit, Query, Searcher, snapshot


@dataclass(frozen=True)
class BestHit:
    """A passage that the reader may read, with all that an answer says of it."""

    passage: FoundPassage
    place: Place
    # Its path and heading, as answers name them.
    where: HitPlace
    source: str
    written: Written
    marks: HitMarks
    # For ranking within one search.
    score: float
    closeness: Closeness
    # False from where the scores fall away, and for every hit if nothing matches.
    is_worth_showing: bool

    @property
    def text(self) -> str:
        """Gives what an excerpt is cut from. Only an open task may have no more than a heading."""
        return self.passage.text or self.passage.heading

    def excerpt(self, weights: dict[Sought, float], most_bytes: int) -> str:
        """Gives the sentences that best fit the query, within so many bytes of JSON."""
        return excerpts.excerpt(self.text, weights, most_bytes)

    def shown(self, excerpt: str) -> SearchHit:
        return {**self.where, **self.marks, "excerpt": excerpt, **self.written.shown(), "source": self.source}


@dataclass(frozen=True)
class BestHits:
    hits: list[BestHit]
    match: Match
    # The query's terms with their weights, the count of passages, and what else the search saw.
    found: Found


def _place(hit: Hit, head: str, view: VisibleNote | None) -> HitPlace:
    """Says where a hit is. With its note's `view`, the heading is one that a write can name."""
    passage = hit.passage
    place = HitPlace(path=hit.path, heading=passage.heading)
    if passage.activity:
        place["heading"] = hit.place.title
    elif hit.place.kind == "document":
        place["doc_id"] = passage.note_id
        page = document_rules.page(head)
        if page:
            place["page"] = page
    elif view and passage.section_id in view.readable:
        place["heading"] = view.address(view.note.by_id[passage.section_id])
    return place


def _marks(hit: Hit, day: str) -> HitMarks:
    marks = fact_ranking.marks(hit, day)
    if hit.mark and hit.mark.replaced_by:
        marks["replaced_by"] = hit.mark.replaced_by
    if hit.mark and hit.mark.status:
        marks["outdated"] = hit.mark.status
    if hit.stale:
        marks["stale"] = hit.stale
    if hit.closed:
        marks["status"] = hit.closed
    return marks


def _described(searcher: Searcher, found: Found, judged: dict[Hit, Judgement], shown: set[Hit]) -> list[BestHit]:
    """Gives each hit with its address, its source, and when and by whom it was written."""
    reader = searcher.reader
    versions = hit_store.section_versions(
        reader.conn, reader.project, [hit.passage for hit in found.hits], found.log_id
    )
    written = written_of(searcher, found.hits)
    headed = {hit.passage.note_id for hit in found.hits if hit.passage.heading and hit.place.kind != "document"}
    views = {}
    if headed and not searcher.query.as_of:
        views = reader.views(headed)
    hits = []
    for hit, version in zip(found.hits, versions, strict=True):
        passage = hit.passage
        source = Source(passage.section_id, version.revised, passage.start)
        if passage.activity:
            source = Source(ACTIVITY, passage.seq)
        hits.append(
            BestHit(
                passage=passage,
                place=hit.place,
                where=_place(hit, version.head or "", views.get(passage.note_id)),
                source=str(source),
                written=written[hit],
                marks=_marks(hit, found.day),
                score=hit.score,
                closeness=judged[hit].closeness,
                is_worth_showing=hit in shown,
            )
        )
    return hits


def _match(found: Found, judged: dict[Hit, Judgement]) -> Match:
    """Says how well the hits answer the query. Text that no longer holds is at best a weak answer."""
    holding = [hit for hit in found.hits if not hit.is_outdated and hit.is_valid_on(found.day)]
    if any(judged[hit].strength >= strength.STRONG for hit in holding):
        return "strong"
    if any(judged[hit].is_a_lead for hit in found.hits):
        return "weak"
    return "none"


def _worth_showing(found: Found, judged: dict[Hit, Judgement], match: Match) -> set[Hit]:
    if match == "none":
        return set()
    contenders = [Contender(hit.relevance, judged[hit], bool(hit.passage.heading)) for hit in found.hits]
    return set(compress(found.hits, cutoff.worth_showing(found.asked, contenders, is_answered=match == "strong")))


def matching(searcher: Searcher, limit: int) -> BestHits:
    """Gives up to `limit` hits for the searcher's query, best first."""
    found, judged = judging.judged(searcher, limit)
    match = _match(found, judged)
    shown = _worth_showing(found, judged, match)
    return BestHits(_described(searcher, found, judged, shown), match, found)


def listed(searcher: Searcher, limit: int, listing: Callable[[Searcher, int], Found]) -> BestHits:
    """Gives what a listing finds as hits. They are just what was asked for, so the match is strong."""
    found = listing(searcher, limit)
    hits = _described(searcher, found, dict.fromkeys(found.hits, strength.CERTAIN), set(found.hits))
    return BestHits(hits, "strong" if hits else "none", found)


def best_hits(reader: Reader, query: Query, limit: int) -> BestHits:
    """Describes what `judging.judged_hits` gives."""
    with snapshot(reader) as catalog:
        return matching(Searcher(reader, catalog, query), limit)
