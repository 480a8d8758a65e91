"""Finds the best hits for a query, and judges how likely each is to answer it."""

from dataclasses import replace
from typing import NamedTuple

from commonbrain.core.access.views.reader import Reader
from commonbrain.search.rules.strength import Judge, Judgement
from commonbrain.search.views import decisions, fact_ranking, ordering
from commonbrain.search.views.finding import Found, Hit, Query, Searcher, snapshot

# However few hits are wanted, this many are looked at for a later decision.
_LOOKED_AT = 10


class JudgedHits(NamedTuple):
    found: Found
    judgements: dict[Hit, Judgement]


def _judgements(searcher: Searcher, found: Found, hits: list[Hit]) -> dict[Hit, Judgement]:
    """Judges each hit. One that takes another's place is as good an answer as that was."""
    judge = Judge(found.asked, found.holders, found.size)
    every = list(dict.fromkeys([*hits, *(hit.stands_for for hit in hits if hit.stands_for)]))
    own = {
        hit: judge.judge(f"{hit.under}{hit.passage.name}\n{hit.passage.heading}", hit.passage.text, closeness)
        for hit, closeness in zip(every, searcher.closeness(every), strict=True)
    }
    return {hit: max(own[hit], own[hit.stands_for or hit], key=lambda each: each.strength) for hit in hits}


def judged(searcher: Searcher, limit: int) -> JudgedHits:
    """Gives up to `limit` hits for the searcher's query, best first."""
    found = ordering.ordered(searcher, max(limit, _LOOKED_AT))
    judgements = _judgements(searcher, found, found.hits)
    if found.hits and judgements[found.hits[0]].is_a_lead:
        hits = decisions.newest_first(searcher, found.hits, {hit: each.share for hit, each in judgements.items()})
        if hits != found.hits:
            fact_ranking.attach_facts(searcher, found, [hit for hit in hits if hit not in judgements])
            judgements = _judgements(searcher, found, hits)
            found.hits = [hit for hit in hits if not (hit.fact and hit.fact.retracted_on)]
    found = replace(found, hits=found.hits[:limit])
    found.matched = max(found.matched, sum(1 + hit.copies for hit in found.hits))
    return JudgedHits(found, judgements)


def judged_hits(reader: Reader, query: Query, limit: int) -> JudgedHits:
    """Gives up to `limit` hits, best first, weak ones too. It leaves no trace in the reader's receipt."""
    with snapshot(reader) as catalog:
        return judged(Searcher(reader, catalog, query), limit)
