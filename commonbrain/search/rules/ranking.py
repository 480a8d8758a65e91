"""Scores passages. It is given only those that the reader may read, and names each by its position."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_K1, _B = 1.2, 0.5
_CANDIDATES = 200
# Where cosines are estimates, the best passages get exact ones before the candidates are chosen. That is at least
# so many, and more among more: half the square root of their number.
_SCORED_EXACTLY = 300
# The usual length is taken as if there were this many more short passages, since a handful do not show it.
_UNSEEN = 10

# A short passage ("Yes, on Friday.") leans on those around it: their words count a little as its own.
_SHORT_WORDS = 30
_AROUND = np.array([-3, -2, -1, 1, 2, 3])
_LENT = np.array([0.18, 0.3, 0.5, 0.3, 0.18, 0.11])
_FLOWING, _ENOUGH_TO_JUDGE = 0.05, 100
# A passage that ends in a question hands part of its score to the next, which is likelier to hold the answer.
_HANDED_ON, _GIVEN_UP = 0.2, 0.1

# When even the best passage holds less than this share of the query, its words count for less against meaning.
_GOOD_MATCH = 0.3
_MEANING = 1.25
# With no word in common, a passage is a hit if it is this close, or this much closer than is usual.
_CLOSE, _CLOSER = 0.3, 0.25
_JUST_ABOVE_ZERO = 1e-30


@dataclass(frozen=True)
class Shelf:
    """Passages in reading order. Those of a `thread` follow each other; those of a `gist` are copies."""

    length: Array
    thread: Array
    asks: Array
    gist: Array


@dataclass(frozen=True)
class Occurrences:
    """The passages that hold one term of the query, each once, and how often each holds it."""

    weight: float
    at: Array
    times: Array


@dataclass(frozen=True)
class Keywords:
    """How well each passage's own words match the query."""

    # Of each term, in the order given: its weight times its rarity.
    weights: list[float]
    # The terms with those weights, and how dense each is in the passages that hold it.
    terms: list[Occurrences]
    densities: list[Array]
    # Each passage's BM25, as a share of the best or of `least`, whichever is more.
    scores: Array
    least: float


@dataclass(frozen=True)
class Meaning:
    """How close each passage is to the query."""

    # NaN for a passage that has no embedding yet.
    cosine: Array
    # How well the model reads the query's language, up to 1.
    trust: float
    # The exact cosines of the passages that have an embedding, or of some spread evenly among them.
    sample: Array
    embedded: int
    # If some cosines are estimates: what gives the exact ones at some positions, and which those are.
    exact: Callable[[Array], Array] | None = None
    is_estimate: Array | None = None

    @classmethod
    def of_cosines(cls, cosine: Array, trust: float) -> "Meaning":
        known = cosine[~np.isnan(cosine)]
        return cls(cosine, trust, known, len(known))

    def sharpen(self, at: Array) -> None:
        """Makes the cosines at these distinct positions exact."""
        if self.exact is None or self.is_estimate is None:
            return
        at = at[self.is_estimate[at]]
        if len(at):
            self.cosine[at], self.is_estimate[at] = self.exact(at), False


@dataclass(frozen=True)
class Ranked:
    """The positions of the best passages, best first, with their scores."""

    at: list[int]
    scores: list[float]
    # How many other passages that match say the same as each.
    copies: list[int]
    matched: int


def _distinct(at: Array, scores: Array, gist: Array) -> Array:
    """Gives indexes into `at`, best first, one for each gist. Of equals, the later comes first."""
    order = np.lexsort((-at, -scores.round(6)))
    return order[np.sort(np.unique(gist[at[order]], return_index=True)[1])]


def _least_of_highest(scores: Array, count: int) -> float:
    """Gives the lowest of the `count` highest scores, or the lowest above 0 that there can be."""
    if len(scores) <= count:
        return _JUST_ABOVE_ZERO
    return max(float(np.partition(scores, -count)[-count]), _JUST_ABOVE_ZERO)


def _highest(scores: Array, count: int) -> Array:
    """Gives the positions of the `count` highest scores and of their equals, but of none that is 0."""
    # The highest of all are at least as high as the highest of some, which are quicker to find.
    pool = np.flatnonzero(scores >= _least_of_highest(scores[::16], count))
    return np.asarray(pool[scores[pool] >= _least_of_highest(scores[pool], count)])


def _candidates(scores: Array, gist: Array, wanted: int) -> Array:
    """Gives the best that differ, however many copies of one passage lie at the top."""
    count = wanted
    while True:
        pool = _highest(scores, count)
        best: Array = pool[_distinct(pool, scores[pool], gist)]
        if len(best) >= wanted // 2 or len(pool) < count:
            return best[:wanted]
        count *= 8


def _closeness(meaning: Meaning | None, by_keyword: Array, at: Array | slice) -> tuple[Array, Array]:
    """Gives what meaning adds to the scores at some positions, and which of those are hits by meaning alone."""
    by_keyword = by_keyword[at]
    if meaning is None or not len(meaning.sample):
        return np.zeros_like(by_keyword), np.zeros(len(by_keyword), bool)
    usual, cosine = float(meaning.sample.mean()), meaning.cosine[at]
    related = cosine >= min(_CLOSE, usual + _CLOSER) / meaning.trust
    unknown = np.flatnonzero(np.isnan(cosine))
    if len(unknown):
        # A passage that still waits for its embedding is taken to be as close as its words suggest.
        cosine = cosine.copy()
        cosine[unknown] = usual + (max(float(np.nanmax(meaning.cosine)), 0.6) - usual) * by_keyword[unknown]
    return _MEANING * meaning.trust * np.maximum(cosine - min(usual, 0), 0), related


def _first_scores(meaning: Meaning | None, by_keyword: Array) -> tuple[Array, Array]:
    """Scores each passage by its own words and its meaning, and tells which match. The best get exact cosines."""
    closeness, related = _closeness(meaning, by_keyword, slice(None))
    scores = by_keyword + closeness
    if meaning and meaning.exact:
        count = max(_SCORED_EXACTLY, math.isqrt(len(scores)) // 2)
        best = _highest(scores, count)
        best = best[np.argsort(-scores[best], kind="stable")[:count]]
        meaning.sharpen(best)
        closeness, related[best] = _closeness(meaning, by_keyword, best)
        scores[best] = by_keyword[best] + closeness
    return scores, (by_keyword > 0) | related


def _flow(scores: Array) -> float:
    """Measures, from 0 to 1, how far neighbours score alike. At 0 their order means nothing."""
    if len(scores) < _ENOUGH_TO_JUDGE:
        return 1
    off = scores - scores.mean()
    # Where two people take turns, a passage is like the next but one and unlike the next. A sum would cancel out.
    alike = max(np.einsum("i,i", off[:-step], off[step:]) for step in (1, 2)) / (np.einsum("i,i", off, off) or 1)
    return float(np.clip(alike / _FLOWING, 0, 1))


def _replies(shelf: Shelf, at: Array) -> Array:
    """Gives the passages that directly follow those of `at` that end in a question."""
    questions = at[shelf.asks[at] & (at + 1 < len(shelf.asks))]
    return np.asarray(questions[shelf.thread[questions + 1] == shelf.thread[questions]] + 1)


def _rarity(holders: int, size: int) -> float:
    """Gives BM25's inverse document frequency of a term that `holders` of `size` passages hold."""
    return math.log(1 + (size - holders + 0.5) / (holders + 0.5))


def _values_at(wanted: Array, positions: Array, values: Array) -> Array:
    """Gives the value at each wanted position, or 0 if it is not among `positions`, which are in order."""
    nearest = np.minimum(np.searchsorted(positions, wanted), len(positions) - 1)
    return np.where(positions[nearest] == wanted, values[nearest], 0.0)


def _merged(terms: list[Occurrences], weights: list[float]) -> list[Occurrences]:
    """Gives the terms with these weights. A word and its opening often share their arrays, and are then one."""
    by_array: dict[int, Occurrences] = {}
    for term, weight in zip(terms, weights, strict=True):
        earlier = by_array[id(term.at)].weight if id(term.at) in by_array else 0
        by_array[id(term.at)] = replace(term, weight=earlier + weight)
    return list(by_array.values())


def _densities_at(wanted: Array, keywords: Keywords) -> Iterator[Array]:
    """Yields, for each term, its density at each wanted position. That is 0 where a passage lacks it."""
    near, place = np.unique(wanted, return_inverse=True)
    is_near = np.zeros(len(keywords.scores), bool)
    is_near[near] = True
    for term, density in zip(keywords.terms, keywords.densities, strict=True):
        found = np.flatnonzero(is_near.take(term.at))
        of_near = np.zeros(len(near))
        of_near[near.searchsorted(term.at.take(found))] = density.take(found)
        yield of_near.take(place)


def _copies(gist: Array, matches: Array, kept_gists: Array) -> list[int]:
    """Counts, for each passage that is kept, the other matches that say the same."""
    # The low bits rule out nearly all at once, which is several times faster than `isin`.
    marked = np.zeros(1 << 16, bool)
    marked[kept_gists.astype("u2")] = True
    tally = Counter(gist[marked.take(gist.astype("u2")) & matches].tolist())
    return [tally[gist] - 1 for gist in kept_gists.tolist()]


def by_keywords(shelf: Shelf, terms: list[Occurrences]) -> Keywords:
    """Scores each passage by its own words alone."""
    size = len(shelf.length)
    weights = [term.weight * _rarity(len(term.at), size) for term in terms]
    terms = _merged(terms, weights)
    usual_length = (float(shelf.length.sum(dtype="f8")) + _UNSEEN * _SHORT_WORDS) / (size + _UNSEEN)
    densities = [term.times / (1 - _B + _B / usual_length * shelf.length.take(term.at)) for term in terms]
    scores = np.zeros(size, "f4")
    for term, density in zip(terms, densities, strict=True):
        np.add.at(scores, term.at, (term.weight * density / (density + _K1)).astype("f4", copy=False))
    least = _GOOD_MATCH * sum(weights) or 1
    scores /= max(scores.max(initial=0), least)
    return Keywords(weights, terms, densities, scores, least)


def rank(shelf: Shelf, keywords: Keywords, meaning: Meaning | None, count: int) -> Ranked:
    """Gives the best `count` passages. A score is BM25 as a share of its best, plus the cosine.

    Rank fusion would do harm wherever the model is weak.
    """
    size, alone = len(shelf.length), keywords.scores
    if not size:
        return Ranked([], [], [], 0)

    # First each passage is scored alone, to choose the candidates.
    first, matches = _first_scores(meaning, alone)
    best = _candidates(first * matches, shelf.gist, max(_CANDIDATES, 2 * count))
    flow = _flow(first)
    # Neighbours only raise a passage that matches. But where the order is seen to mean something, what follows
    # a question is its reply, and need not repeat its words.
    if flow and size >= _ENOUGH_TO_JUDGE:
        matches[_replies(shelf, best)] = True
    at = np.unique(np.clip(best[:, None] + np.arange(-2, 3), 0, size - 1))
    at = at[matches[at]]
    if not len(at):
        return Ranked([], [], [], 0)

    # Then the candidates are scored again, with a share of their neighbours' words.
    around = np.clip(at[:, None] + _AROUND, 0, size - 1)
    joined = (around == at[:, None] + _AROUND) & (shelf.thread[around] == shelf.thread[at, None])
    lean = flow / (1 + (shelf.length[at] / _SHORT_WORDS) ** 2)
    lent = joined * _LENT * lean[:, None]
    scores = np.zeros(len(at))
    shares = np.column_stack([np.ones(len(at)), lent])
    for term, held in zip(keywords.terms, _densities_at(np.column_stack([at, around]), keywords), strict=True):
        own = np.einsum("ij,ij->i", held, shares)
        scores += term.weight * own / (own + _K1)
    scores /= max(scores.max(), keywords.least)
    if meaning:
        meaning.sharpen(at[_highest(scores + _closeness(meaning, alone, at)[0], 2 * count)])
    scores += _closeness(meaning, alone, at)[0]

    # Last, a question hands part of its score on. Column 2 of `around` is the passage before.
    scores += _HANDED_ON * lean * joined[:, 2] * _values_at(around[:, 2], at, scores * shelf.asks[at])
    scores *= 1 - _GIVEN_UP * lean * shelf.asks[at]
    order = _distinct(at, scores, shelf.gist)[:count]
    copies = _copies(shelf.gist, matches, shelf.gist[at[order]])
    return Ranked(at[order].tolist(), scores[order].tolist(), copies, int(np.count_nonzero(matches)))
