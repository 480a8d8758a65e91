"""Decides whether a passage bears on a prompt, and which of its sentences to send.

Search's strength alone is for a question that was put to the brain. Most prompts are not that: they are
tasks about the code at hand, in words that any notes share. docs/context.md says how the weights
here were fitted.
"""

import math
import re
from collections.abc import Iterator, Set
from itertools import chain, pairwise
from typing import NamedTuple

from commonbrain.context.rules import everyday_words, sentences
from commonbrain.context.rules.sentences import Sentence
from commonbrain.core.notes.rules import terms
from commonbrain.core.notes.rules.terms import Sought
from commonbrain.search.rules import asking
from commonbrain.search.rules import sentences as prose
from commonbrain.search.rules.strength import Closeness, dot

_POINTS_AT_SOMETHING = re.compile(r"(?i)\b(?:this|these|those|here)\b")
_HISTORY = re.compile(r"(?i)(?:^|/)(?:change.?log|release.?notes|changes|history|news)\.[a-z.]+$")
# Rarity is counted as if there were this many more passages, since a handful say little about a word.
_UNSEEN_PASSAGES = 20
# The weights were fitted on smaller brains, and are not stretched further.
_LARGEST = 1500
_USUAL_WORDS = 60


class Signals(NamedTuple):
    """What speaks for and against a passage. The same tuple holds the weight of each signal."""

    base: float
    # The logarithm of the number of passages. The best of many matches better by chance.
    size: float
    # 1 in a changelog, which mentions everything and tells what was.
    is_history: float
    # 1 if the prompt says "this" or "here", and so is likely about something on the screen.
    points: float
    # How telling the best two words are that stand together in both.
    phrase: float
    # The share of the prompt that its best sentence holds, with its title.
    share: float
    # How much it dwells on the prompt's rare words.
    emphasis: float
    # The share of the prompt that its heading and its note's name hold.
    title: float
    closeness: float
    # How likely search thinks it is to answer the prompt, taken as a question.
    strength: float


_BY_WORDS = Signals(-2.8, -0.5, -4, -1.3, phrase=1.4, share=6.8, emphasis=5.6, title=5, closeness=0, strength=1)
_WITH_MEANING = Signals(-2.6, -0.7, -4, -1.3, phrase=1.4, share=6.4, emphasis=1.3, title=2.5, closeness=9.8, strength=1)


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    return pairwise(map(terms.stem, terms.telling_words(text)))


class Judge:
    """Judges passages for one prompt, given how many of the `size` readable passages hold each term."""

    def __init__(self, prompt: str, holders: dict[Sought, int], size: int) -> None:
        # Without search's respellings: most words that a brain lacks are not typing errors.
        asked = asking.asked(prompt)
        self._prompt, self._asked, self._size = prompt, asked, size + _UNSEEN_PASSAGES
        self._pairs = set(_pairs(prompt))
        self._telling = [min(need.importance, everyday_words.telling(need.term.term)) for need in asked.needs]
        self._weights = []
        for need, telling in zip(asked.needs, self._telling, strict=True):
            count = holders[need.term] or max((holders[term] for term in need.stand_ins), default=0)
            rarity = math.log(self._size / (count + 0.5)) / math.log(self._size / 0.5)
            self._weights.append(telling * rarity)

    def _met(self, text_terms: Set[str]) -> list[float]:
        """Tells how fully a text with these terms holds each word of the prompt."""
        held = asking.held_in(text_terms, self._asked.weights)
        return [need.met_by(held) for need in self._asked.needs]

    def _emphasis(self, parts: list[prose.Sentence]) -> float:
        words = sum(part.words for part in parts)
        times = [sum([part.counts.get(need.term.term, 0) for part in parts]) for need in self._asked.needs]
        return math.log1p(dot(self._weights, [count / (count + 0.5 + words / _USUAL_WORDS) for count in times]))

    def signals(self, path: str, heading: str, text: str, closeness: float, strength: float) -> Signals:
        name = path.rpartition("/")[2].removesuffix(".md")
        in_title = terms.terms_in(f"{heading} {name}")
        parts = [prose.counted(each.text) for each in sentences.split(text)]
        in_sentences = (self._met(part.terms | in_title) for part in parts)
        shared_pairs = self._pairs.intersection(chain(_pairs(heading), _pairs(text)))
        return Signals(
            base=1,
            size=math.log(min(self._size, _LARGEST)),
            is_history=bool(_HISTORY.search(path)),
            points=bool(_POINTS_AT_SOMETHING.search(self._prompt)),
            phrase=min(max((sum(map(everyday_words.telling, pair)) for pair in shared_pairs), default=0), 1.5),
            # The constants keep a prompt of one or two everyday words from having a full share anywhere.
            share=max((dot(self._telling, met) for met in in_sentences), default=0) / (sum(self._telling) + 0.5),
            emphasis=self._emphasis(parts),
            title=dot(self._weights, self._met(in_title)) / (sum(self._weights) + 0.2),
            closeness=closeness,
            strength=strength,
        )

    def margin(self, path: str, heading: str, text: str, closeness: Closeness, strength: float) -> float:
        """Gives a number that is above 0 if the passage is worth sending unasked. The higher, the surer."""
        if not self._asked.has_a_subject:
            return -math.inf
        signals = self.signals(path, heading, text, closeness.value, strength)
        reliance = closeness.trust**2
        return reliance * dot(_WITH_MEANING, signals) + (1 - reliance) * dot(_BY_WORDS, signals)

    def best_run(self, found: list[Sentence], chars: int) -> list[Sentence]:
        """Gives the adjacent sentences that fit in so many characters and hold most of the prompt."""
        if sentences.length(found) <= chars:
            return found
        met = [self._met(prose.counted(sentence.text).terms) for sentence in found]

        def worth(start: int) -> float:
            end = start + len(sentences.first(found[start:], chars))
            in_run = [max(credits) for credits in zip(*met[start:end], strict=True)]
            # Of runs that hold the same words, the one that opens on them shows most of what follows.
            return dot(self._weights, in_run) + 0.1 * dot(self._weights, met[start])

        start = max(range(len(found)), key=worth)
        run = sentences.first(found[start:], chars)
        while start and sentences.length([found[start - 1], *run]) <= chars:
            start -= 1
            run.insert(0, found[start])
        return run
