"""Tells whether two texts nearly repeat or contradict each other, by their words or by their meaning.

Both cases look the same: a sentence in each is about the same things, whatever values they give.
"""

import math
import re
from itertools import product
from typing import NamedTuple

from commonbrain.core.notes.rules import terms
from commonbrain.memories.rules import blocks
from commonbrain.search.rules.strength import Closeness

COMPARED_CHARS = 2000
LEAST_SCORE = 0.55

# A longer passage is close to any text on its subject, whatever each says.
_ONE_STATEMENT_CHARS = 400
_SAME_MEANING = 0.6
# Shared words bring any two texts closer. Without one, less closeness says as much.
_SAME_IN_OTHER_WORDS = 0.5

_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?=[^a-z])|(?<=[。！？؟।])")
_BEFORE_REASON = re.compile(r"(?i);\s|\s(?:because|since|so that)\s|,\s(?:so|as|which)\s")
_LINK_ADDRESS = re.compile(r"\]\([^()\s]*\)")
_CURRENCY = re.compile(r"(?i)[$€£¥₹円元]|\b(?:usd|eur|gbp|dollars?|euros?|pounds?|yen)\b")
_ENTRY_KIND = re.compile(r"^\[(?:task|finding|decision|blocker)\] ")
# Words with which any decision or correction is told, and which say nothing of its subject.
_FILLER = terms.terms_in(
    """actually again agree always anymore change choose convention correction currently decide decision every
    gotcha instead keep longer make move must need never new note now old only please prefer previously rather
    remember should still switch todo update use via"""
)


class Resemblance(NamedTuple):
    # From 0 to 1.
    score: float
    # The sentence of the old text that fits best.
    sentence: str


class _Subject(NamedTuple):
    words: set[str]
    numbers: set[str]
    has_a_price: bool


def sentences(text: str) -> list[str]:
    found = []
    for start, end in blocks.spans(text):
        found += [part.strip() for part in _SENTENCE_BREAK.split(text[start:end]) if part.strip()]
    return found


def _subject(sentence: str) -> _Subject:
    plain = _ENTRY_KIND.sub("", _LINK_ADDRESS.sub("]", sentence))
    telling = {sought.term for sought, weight in terms.sought(plain).items() if not sought.opening and weight >= 0.5}
    numbers = {term for term in telling if any(map(str.isdigit, term))}
    return _Subject(telling - numbers - _FILLER, numbers, bool(_CURRENCY.search(plain)))


def _subjects(sentence: str) -> list[_Subject]:
    """Gives the subject of a sentence and, if it goes on to give a reason, that of its claim alone."""
    claim = _BEFORE_REASON.split(sentence, maxsplit=1)[0]
    return [_subject(text) for text in dict.fromkeys([sentence, claim])]


def _score(new: _Subject, old: _Subject, heading: _Subject) -> float:
    """Scores two sentences by the share of each that the other holds. A heading can supply the old one's subject."""
    old_words = old.words | (heading.words & new.words)
    shared = len(new.words & old_words)
    fewest, most = sorted((len(new.words), len(old_words)))
    has_rival_numbers = bool(new.numbers and old.numbers) and new.has_a_price == old.has_a_price
    if not new.words & old.words and not has_rival_numbers:
        return 0
    # That both give a number is as good as a shared word: it is the same value, or a rival one.
    if has_rival_numbers:
        shared, fewest, most = shared + 1, fewest + 1, most + 1
    if shared < 2:
        return 0
    return math.pow(shared / fewest, 0.65) * math.pow(shared / most, 0.35)


def _means_the_same(new: str, old: str, closeness: Closeness) -> bool:
    if not closeness.is_trusted or closeness.value < _SAME_IN_OTHER_WORDS or len(old) > _ONE_STATEMENT_CHARS:
        return False
    if closeness.value >= _SAME_MEANING:
        return True
    return closeness.stands_out and _subject(new).words.isdisjoint(_subject(old).words)


def resemblance(new: str, old: str, heading: str = "", closeness: Closeness | None = None) -> Resemblance:
    """Finds the sentence of `old` that is most like any sentence of `new`. `closeness` is theirs in meaning."""
    subjects = [subject for sentence in sentences(new[:COMPARED_CHARS]) for subject in _subjects(sentence)]
    above = _subject(heading)
    best = Resemblance(0, "")
    for sentence in sentences(old):
        score = max((_score(*pair, above) for pair in product(subjects, _subjects(sentence))), default=0)
        if score > best.score:
            best = Resemblance(score, sentence)
    if best.score < LEAST_SCORE and closeness and _means_the_same(new, old, closeness):
        return Resemblance(LEAST_SCORE, best.sentence or old)
    return best
