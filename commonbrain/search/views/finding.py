"""Finds the passages that match a query, best first."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.notes.rules import company_files, terms
from commonbrain.core.notes.rules.replacing import Mark
from commonbrain.core.notes.rules.terms import Sought
from commonbrain.core.notes.store import notes
from commonbrain.core.notes.store.notes import Place
from commonbrain.core.rules.embedding import DEFAULT_MODEL, Embedded
from commonbrain.facts.rules.fact import Fact
from commonbrain.search.rules import asking, closeness, holders, ranking
from commonbrain.search.rules.asking import Asked
from commonbrain.search.rules.ranking import Meaning, Occurrences
from commonbrain.search.rules.strength import Closeness
from commonbrain.search.store import catalog, term_cache, vectors
from commonbrain.search.store import hits as hit_store
from commonbrain.search.store.catalog import Catalog
from commonbrain.search.store.hits import FoundPassage
from commonbrain.search.views import corrections
from commonbrain.search.views import meaning as meaning_views
from commonbrain.search.views.answers import SearchGaps, StaleMark
from commonbrain.search.views.filters import Filters
from commonbrain.search.views.past_passages import Past, rewind
from commonbrain.search.views.scope import present_scope, scope


@dataclass(frozen=True)
class Query:
    text: str
    # The query as a vector, or why there is none.
    embedded: Embedded | str
    filters: Filters = field(default_factory=Filters)
    as_of: str | None = None
    # Someone else, whose view is previewed. It only narrows the reader's.
    seen_by: Access | None = None


@dataclass(eq=False)
class Hit:
    passage: FoundPassage
    place: Place
    # How well it matches the query.
    relevance: float = 0
    # Its relevance, adjusted by all else that is known of it. Hits are ordered by this.
    score: float = 0
    # How many other passages that match say the same.
    copies: int = 0
    # How close it is to the query in meaning, if that is known.
    cosine: float | None = None
    # The words of a bare heading above it that matched the query.
    under: str = ""
    # The outdated hit whose place it takes. It answers whatever that one answers.
    stands_for: "Hit | None" = None
    fact: Fact | None = None
    mark: Mark | None = None
    stale: StaleMark | None = None
    # Whether what it says about the query no longer holds.
    is_outdated: bool = False
    # The status of a closed task or blocker.
    closed: str = ""

    @property
    def path(self) -> str:
        """Gives its note's path as answers name it."""
        return company_files.display_name(self.passage.note_id, self.place.path or "")

    @property
    def says(self) -> tuple[int, bool, bool, str]:
        """Gives what is equal for hits that are copies of each other. Marked text is no copy of unmarked."""
        return self.passage.gist, bool(self.mark) and not self.fact, bool(self.stale), self.closed

    def holds_on(self, day: str) -> bool:
        """Tells whether this is unmarked text, or a fact that is current on that day."""
        return not (self.mark or self.stale) and self.is_valid_on(day)

    def is_valid_on(self, day: str) -> bool:
        """Tells whether this is either no fact, or one that is current on that day."""
        return self.fact is None or self.fact.state(day) == "current"


@dataclass
class Found:
    hits: list[Hit]
    matched: int
    asked: Asked
    weights: dict[Sought, float]
    # The last log entry that the search took in.
    log_id: int
    gaps: SearchGaps
    # How many passages were searched, and how many of them hold each term.
    size: int
    holders: dict[Sought, int]
    # The words of the query that nothing holds, each with the word that was searched for instead.
    corrected: dict[str, str] = field(default_factory=dict)
    # The day on which facts are judged.
    day: str = ""


@contextmanager
def snapshot(reader: Reader) -> Iterator[Catalog]:
    """Reads all inside it at one moment, so that a search sees a write whole or not at all."""
    with reader.conn.transaction():
        reader.conn.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield catalog.current(reader.conn, reader.project)


class Searcher:
    """Finds passages among those that a query's filters leave, and that its reader may read."""

    def __init__(self, reader: Reader, passages: Catalog, query: Query) -> None:
        self.reader, self.query, self._catalog = reader, query, passages
        self._readers = [reader.access]
        if query.seen_by:
            self._readers.append(query.seen_by)
        self.log_id, self._past = passages.head, Past()
        if query.as_of:
            self.log_id = reader.log_id(query.as_of)
        if query.as_of and self.log_id < passages.head:
            day = None if reader.is_log_id(query.as_of) else reader.day_of(query.as_of)
            passages, self._past = rewind(reader, self._readers, passages, self.log_id, day)
            self.among = scope(reader, self._readers, passages, query.filters)
        else:
            self.among = present_scope(reader, self._readers, passages, query.filters)
        self._begun: Callable[[], Meaning] | Meaning | str = self._begin_meaning(passages)

    def _begin_meaning(self, passages: Catalog) -> Callable[[], Meaning] | str:
        conn, project, embedded = self.reader.conn, self.reader.project, self.query.embedded
        if isinstance(embedded, str):
            return embedded
        why_not = vectors.why_unusable(conn, project, embedded.model)
        if why_not:
            return why_not
        return meaning_views.of_scope(self.reader, passages, self.among, embedded)

    @property
    def _meaning(self) -> Meaning | str:
        """Gives how close each passage in scope is to the query, or the reason why that is unknown."""
        if callable(self._begun):
            self._begun = self._begun()
        return self._begun

    def closeness(self, hits: list[Hit]) -> list[Closeness]:
        """Tells how near each hit is to the query in meaning."""
        meaning, embedded = self._meaning, self.query.embedded
        if isinstance(meaning, str) or isinstance(embedded, str):
            return [Closeness() for _ in hits]
        is_default_model = embedded.model == DEFAULT_MODEL
        return closeness.of_cosines([hit.cosine for hit in hits], meaning, is_default_model=is_default_model)

    @property
    def gaps(self) -> SearchGaps:
        """Says what a search misses: all meaning, passages not yet embedded, or past notes that were skipped."""
        gaps: SearchGaps = {}
        if isinstance(self._meaning, str):
            gaps["keyword_only"] = self._meaning
        else:
            not_embedded = len(self.among.numbers) - self._meaning.embedded
            if not_embedded:
                gaps["not_embedded"] = not_embedded
        if self._past.skipped:
            gaps["notes_not_searched"] = self._past.skipped
        return gaps

    def hits_at(self, numbers: list[int]) -> dict[int, Hit]:
        """Reads those of these passages that are in scope, and keeps their order. The hits have no score yet."""
        positions = dict(zip(numbers, self.among.locate(np.array(numbers, "i8")).tolist(), strict=True))
        wanted = [number for number, position in positions.items() if position >= 0]
        if not wanted:
            return {}
        if isinstance(self._meaning, Meaning):
            self._meaning.sharpen(np.array([positions[number] for number in wanted]))
        conn, project = self.reader.conn, self.reader.project
        passages = hit_store.passages(conn, project, wanted) | self._past.rows
        places = notes.places(conn, project, {passages[number].section_id for number in wanted})
        hits = {}
        for number in wanted:
            place = places[passages[number].section_id]
            # The scope has decided this already, but from hashes. Text is sent only if access agrees.
            if not all(access.reads(place.chain, place.sensitivity) for access in self._readers):
                continue
            hits[number] = Hit(passages[number], place)
            if isinstance(self._meaning, Meaning) and not np.isnan(self._meaning.cosine[positions[number]]):
                hits[number].cosine = float(self._meaning.cosine[positions[number]])
        return hits

    def _occurrences(self, weights: dict[Sought, float]) -> dict[Sought, Occurrences]:
        found = term_cache.holders_of(self.reader.conn, self.reader.project, self._catalog, list(weights))
        # A word is often the only one with its opening, and the two then have the same holders.
        in_scope = cache(self.among.occurrences)
        occurrences = {}
        for (term, weight), now in zip(weights.items(), found, strict=True):
            if earlier := self._past.entries(term):
                now = holders.together([now, term_cache.unpacked(earlier)])
            occurrences[term] = Occurrences(weight, *in_scope(now))
        return occurrences

    def _corrected(self, asked: Asked, occurrences: dict[Sought, Occurrences]) -> tuple[Asked, dict[str, str]]:
        """Gives the query with another spelling for words that nothing in scope holds, and those spellings."""
        held = {term for term, found in occurrences.items() if len(found.at) and not term.opening}
        missing = [need for need in asked.needs if not need.met_by(held) and corrections.may_be_misspelt(need)]
        names_first = sorted(missing, key=lambda need: not need.is_exact)
        corrected = {}
        for need in names_first[: corrections.MOST_WORDS]:
            meant = corrections.correction(self.reader, self.among, need.word)
            if meant:
                asked = asked.corrected(need, terms.stem(terms.plain(meant)))
                corrected[need.word] = meant
        return asked, corrected

    def _ranked(self, asked: Asked, occurrences: dict[Sought, Occurrences], count: int, *, by_meaning: bool) -> Found:
        # The words come first, since another core may still be working out the meaning.
        keywords = ranking.by_keywords(self.among.shelf, list(occurrences.values()))
        meaning = self._meaning if by_meaning and isinstance(self._meaning, Meaning) else None
        ranked = ranking.rank(self.among.shelf, keywords, meaning, count)
        numbers = self.among.numbers[ranked.at].tolist()
        hits = self.hits_at(numbers)
        for number, score, copies in zip(numbers, ranked.scores, ranked.copies, strict=True):
            if number in hits:
                hits[number].relevance = hits[number].score = score
                hits[number].copies = copies
        return Found(
            hits=list(hits.values()),
            matched=ranked.matched,
            asked=asked,
            weights=dict(zip(occurrences, keywords.weights, strict=True)),
            log_id=self.log_id,
            gaps=self.gaps,
            size=len(self.among.numbers),
            holders={term: len(found.at) for term, found in occurrences.items()},
        )

    def find(self, count: int) -> Found:
        """Gives up to `count` passages, ranked by the query's words and meaning."""
        asked = asking.asked(self.query.text)
        occurrences = self._occurrences(asked.weights)
        asked, corrected = self._corrected(asked, occurrences)
        if corrected:
            occurrences = self._occurrences(asked.weights)
        found = self._ranked(asked, occurrences, count, by_meaning=bool(asked.weights))
        found.corrected = corrected
        return found

    def like(self, text: str, count: int) -> list[Hit]:
        """Gives the passages that share most words with another text than the query."""
        asked = asking.asked(text)
        return self._ranked(asked, self._occurrences(asked.weights), count, by_meaning=False).hits
