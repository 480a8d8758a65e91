"""Judges how likely a passage is to answer a query.

A ranking score only orders the passages of one search. Every signal here has the same scale in a brain
of ten notes and of a hundred thousand, so one cut-off serves both. docs/search.md says how the weights
were fitted.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

from commonbrain.core.notes.rules import terms
from commonbrain.core.notes.rules.terms import Sought
from commonbrain.search.rules import asking, sentences
from commonbrain.search.rules.asking import Asked

Match = Literal["strong", "weak", "none"]

STRONG = 0.5

# Rarity is counted as if there were this many more passages, since a handful say little about a word.
_UNSEEN_PASSAGES = 20
# Two sentences with this share of the query have all of it, allowing for one corrected word.
_WHOLE_QUERY = 0.89
# A passage is not strong if it lacks this much of the query in names, of which the brain lacks one too.
_MAIN_SUBJECT, _NEARLY_STRONG = 0.3, 0.4
# A passage is no lead if it is this unlikely. Words alone can rule out less than meaning can.
_UNLIKELY, _UNLIKELY_WITH_MEANING = 0.03, 0.15
_READS_THE_LANGUAGE = 0.9
# Nor is it if it has one word of the query, and that is this little of it.
_SCRAP = 0.28
# But it is one if it is this close in meaning, whatever its words, or this close and far closer than the rest.
RELATED, _RELATED_AND_ALONE = 0.33, 0.2


class Signals(NamedTuple):
    """What speaks for and against a passage. The same tuple holds the weight of each signal."""

    base: float
    # The share of the query that its best two adjacent sentences hold, with its heading.
    share: float
    # How much of the query it holds in all, as the logarithm of a count of rare words.
    amount: float
    # The share of the query that is names, numbers and dates which it lacks.
    lacks_exact: float
    # 1 if one of those is nowhere in the brain.
    names_unknown: float
    # The logarithm of its length. A long passage holds more words by chance.
    length: float
    closeness: float


_BY_WORDS = Signals(base=-2.8, share=7.5, amount=6, lacks_exact=-3, names_unknown=-2.5, length=-1.1, closeness=0)
_WITH_MEANING = Signals(base=-7.3, share=6, amount=2.5, lacks_exact=-3, names_unknown=-2.5, length=-0.3, closeness=14)


@dataclass(frozen=True)
class Closeness:
    """How near a passage is to the query in meaning, on the scale of the default model's cosine."""

    value: float = 0
    # How far that can be relied on, from 0 to 1.
    trust: float = 0
    # Whether it is much nearer than the other passages are.
    stands_out: bool = False

    @property
    def is_trusted(self) -> bool:
        return self.trust >= _READS_THE_LANGUAGE


@dataclass(frozen=True)
class Judgement:
    # From 0 to 1.
    strength: float
    # The share of the query that its best two adjacent sentences hold.
    share: float
    closeness: Closeness
    # False if it is not worth showing for its own sake.
    is_a_lead: bool


CERTAIN = Judgement(1, 1, Closeness(), is_a_lead=True)
"""For a passage that is listed because it is just what was asked for."""


def dot(weights: Sequence[float], values: Sequence[float]) -> float:
    return sum(weight * value for weight, value in zip(weights, values, strict=True))


class Judge:
    """Judges passages for one query, given how many of the `size` readable passages hold each term."""

    def __init__(self, asked: Asked, holders: Mapping[Sought, int], size: int) -> None:
        self._asked = asked
        total = size + _UNSEEN_PASSAGES
        self._weights: list[float] = []
        self._names_unknown = False
        for need in asked.needs:
            count = max(holders[term] for term in [need.term, *need.stand_ins])
            rarity = math.log(total / (count + 0.5)) / math.log(total / 0.5)
            self._weights.append(need.importance * rarity)
            if need.is_exact and not count:
                self._names_unknown = True
        self._whole = sum(self._weights) or 1
        timeless = asked.without_times()
        self._timeless = None
        if timeless.needs != asked.needs and timeless.has_a_subject:
            self._timeless = Judge(timeless, holders, size)

    def _met(self, held: set[Sought]) -> list[float]:
        return [need.met_by(held) for need in self._asked.needs]

    def _signals(self, held: list[set[Sought]], words: int, closeness: float) -> Signals:
        """Measures a passage, given the terms of the query that each of its sentences holds."""
        met = self._met(set().union(*held))
        pairs = [first | second for first, second in pairwise(held)] or held
        lacked = [need.is_exact * (1 - credit) for need, credit in zip(self._asked.needs, met, strict=True)]
        return Signals(
            base=1,
            share=max(dot(self._weights, self._met(pair)) for pair in pairs) / self._whole,
            amount=math.log1p(dot(self._weights, met)),
            lacks_exact=dot(self._weights, lacked) / self._whole,
            names_unknown=self._names_unknown,
            length=math.log(words + 5),
            closeness=closeness,
        )

    def judge(self, title: str, text: str, closeness: Closeness) -> Judgement:
        """Judges a text that stands under a title, such as its heading and its note's name.

        One that lacks only the time that was asked about is a lead, since it may have been written then.
        """
        judgement = self._judged(title, text, closeness)
        if not judgement.is_a_lead and self._timeless and self._timeless.judge(title, text, closeness).is_a_lead:
            return replace(judgement, is_a_lead=True)
        return judgement

    def _judged(self, title: str, text: str, closeness: Closeness) -> Judgement:
        sought = self._asked.weights
        in_title = asking.held_in(terms.terms_in(title), sought)
        parts = sentences.with_terms(text)
        held = [in_title | asking.held_in(sentence.terms, sought) for sentence in parts] or [in_title]
        signals = self._signals(held, sum(sentence.words for sentence in parts), closeness.value)
        reliance = closeness.trust**2
        by_words = dot(_BY_WORDS, signals)
        strength = _chance(reliance * dot(_WITH_MEANING, signals) + (1 - reliance) * by_words)
        if not self._asked.has_a_subject:
            return Judgement(0, signals.share, closeness, is_a_lead=True)
        if signals.share >= _WHOLE_QUERY:
            # A model sees no meaning in a ticket's number, and need not agree.
            strength = max(strength, STRONG)
        elif signals.names_unknown and signals.lacks_exact >= _MAIN_SUBJECT:
            # "Who manages Initech?" is not answered by who manages Globex, however alike they read.
            strength = min(strength, _NEARLY_STRONG)
        is_a_scrap = signals.share < _SCRAP and sum(map(bool, self._met(set().union(*held)))) <= 1
        near_enough = _RELATED_AND_ALONE if closeness.stands_out else RELATED
        is_related = closeness.value >= near_enough and signals.lacks_exact < _WHOLE_QUERY
        is_likely_enough = _chance(by_words) >= _UNLIKELY
        if closeness.is_trusted:
            is_likely_enough = strength >= _UNLIKELY_WITH_MEANING
        is_a_lead = strength >= STRONG or is_related or (is_likely_enough and not is_a_scrap)
        return Judgement(strength, signals.share, closeness, is_a_lead)


def _chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
