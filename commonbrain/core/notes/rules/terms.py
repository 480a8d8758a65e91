"""Turns text into the terms under which it is indexed and looked up.

No language is set or guessed: each word's script decides how it is stemmed.
"""

import re
import threading
import unicodedata
from collections import Counter
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import regex
import Stemmer

from commonbrain.core.notes.rules import spellings
from commonbrain.core.rules.unicode_forms import normalized

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = r"\p{L}\p{M}\p{N}"
_WORD = regex.compile(rf"(?V1)[[{_UNSPACED}]&&[{_LETTER}]]+|[[{_LETTER}]--[{_UNSPACED}]]+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_DIGIT = re.compile("[0-9]")
_IS_UNSPACED = regex.compile(f"[{_UNSPACED}]")
_IS_HAN = regex.compile(r"\p{Han}")
_SYLLABLE = regex.compile(r"\P{M}\p{M}*")
# Soft hyphens and joiners, and the vowel points of Arabic and Hebrew.
_SILENT = regex.compile(r"[\xad\u200c-\u200f\u2060\ufeff\u0640\u064b-\u065f\u0670\u0591-\u05bd\u05c1\u05c2]")
_CONTRACTION = regex.compile(r"(?<=\w)(?:n['’]t|['’](?:s|re|ve|ll|d|m))\b")
_ACCENT = regex.compile("[\u0300-\u036f]")
_PLAIN = str.maketrans("ıøłđ", "iold")

_LANGUAGES = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "LATIN": "english",
    "TAMIL": "tamil",
}
_stemmers = {script: Stemmer.Stemmer(language, 0) for script, language in _LANGUAGES.items()}
_stemming = threading.Lock()

_LONGEST = 64
OPENING = 5
_MOST_ASKED = 200

_COMMON = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can could did do
    does doing during each for from had has have having he her here hers herself him himself his how i if in into is it
    its itself just many me more most much my myself no nor not of on once only or other our ours out over own same she
    should so some such than that the their theirs them themselves then there these they this those through to too
    until up very was we were what when where which while who whom whose why with would you your yours""".split()  # noqa: SIM905
)

# Stems that frame an English question more than they name its subject. A small project has too
# little text for their frequency to show that.
_WEAK = frozenset(
    """anyon anyth call come current decid decis exampl find get give go happen kind know let like make name need pleas
    put realli say someon someth sort still tell thing take type us use usual want way will""".split()  # noqa: SIM905
)
_HOW = regex.compile(r"(?i)\bhow\s+(?:long|often|far|soon|quickly)\b")
_CAPITALS = regex.compile(r"\b[A-Z]{2,}\b")

# Each entry is a word, and then its irregular forms.
_FORMS = """become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, deal dealt, draw drew drawn, drink drank drunk,
    drive drove driven, eat ate eaten, fall fell fallen, feel felt, fight fought, find found, fly flew flown, foot feet,
    forget forgot forgotten, freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown,
    hear heard, hide hid hidden, hold held, keep kept, know knew known, lead led, learn learnt, lend lent, lose lost,
    make made, man men, mean meant, meet met, pay paid, ride rode ridden, rise risen, run ran, say said, see saw seen,
    seek sought, sell sold, send sent, show shown, sing sang sung, sit sat, sleep slept, speak spoke spoken,
    spend spent, stand stood, steal stole stolen, swim swam, take took taken, teach taught, tell told, think thought,
    throw threw thrown, understand understood, wear wore worn, win won, withdraw withdrew withdrawn, woman women,
    write wrote written"""
_IRREGULAR = {form: base for base, *forms in map(str.split, _FORMS.split(",")) for form in forms}


def _folded(text: str) -> str:
    return str(_SILENT.sub("", normalized("NFKC", text).casefold()))


def words(text: str) -> list[str]:
    """Splits a text into words in lower case. A run of a script that has no spaces is one word."""
    folded = text.lower() if text.isascii() else _folded(text)
    if "'" in folded or "’" in folded:
        folded = _CONTRACTION.sub("", folded)
    if folded.isascii():
        return _ASCII_WORD.findall(folded)
    return list(_WORD.findall(folded))


def _unaccented(word: str) -> str:
    """Drops a word's accents, and writes the digits of any script as 0 to 9."""
    word = "".join(str(unicodedata.decimal(char, char)) for char in word)
    bare = _ACCENT.sub("", unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", bare).translate(_PLAIN)


def plain(word: str) -> str:
    """Gives a word in lower case and without accents."""
    if word.isascii():
        return word.lower()
    return _unaccented(_folded(word))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Gives the term for a word, by the stemmer of its script if there is one."""
    word = _IRREGULAR.get(word, word)
    if not word.isascii():
        word = _unaccented(word)
    if not word:
        return word
    script = unicodedata.name(word[0], "").partition(" ")[0]
    if script not in _stemmers:
        return word
    with _stemming:
        return str(_stemmers[script].stemWord(word)) or word


def _cut(run: str) -> tuple[list[str], list[str]]:
    """Cuts unspaced text into overlapping pairs of syllables, and single ones that are words too."""
    syllables = _SYLLABLE.findall(run)
    pairs = [(first + second)[:_LONGEST] for first, second in pairwise(syllables)]
    if not pairs:
        return [run[:_LONGEST]], []
    return pairs, [syllable[:_LONGEST] for syllable in syllables if _IS_HAN.match(syllable)]


def _respelt(text: str) -> list[str]:
    """Gives the further terms under which a text's identifiers, numbers and dates are found."""
    if not text.isascii():
        text = normalized("NFKC", text)
    found = []
    for identifier in spellings.identifiers(text):
        as_written = words(identifier.written)
        found += [stem(word) for word in [*identifier.parts, identifier.joined] if word not in as_written]
    if _DIGIT.search(text):
        lower_case = text.lower()
        found += spellings.dates(lower_case)
        found += [value for number in spellings.numbers(lower_case) for value in number.values]
    return found


def count(text: str) -> tuple[Counter[str], int]:
    """Counts each term, and also gives the text's length in words, less the common ones."""
    found = _respelt(text)
    length = 0
    for word in words(text):
        if word.isascii() or not _IS_UNSPACED.match(word):
            if word in spellings.NUMBER_WORDS:
                found.append(spellings.NUMBER_WORDS[word])
            found.append(stem(word[:_LONGEST]))
            length += word not in _COMMON
        else:
            pairs, singles = _cut(word)
            found += pairs + singles
            length += len(pairs)
    return Counter(found), length


def terms_in(text: str) -> set[str]:
    """Gives the set of a text's terms. It is quicker than `count`."""
    if not text.isascii():
        return set(count(text)[0])
    held = set(words(text))
    in_figures = {spellings.NUMBER_WORDS[word] for word in held & spellings.NUMBER_WORDS.keys()}
    return {stem(word[:_LONGEST]) for word in held}.union(in_figures, _respelt(text))


class Sought(NamedTuple):
    """A term of a query."""

    term: str
    # Whether it stands for every term that starts with it. That finds inflections and compounds in
    # languages that have no stemmer here.
    opening: bool = False
    # Terms that count as the same, such as the other reading of 04/03/2027.
    others: tuple[str, ...] = ()

    def matches(self, term: str) -> bool:
        if self.opening:
            return term.startswith(self.term)
        return term == self.term or term in self.others


def telling_words(query: str) -> list[str]:
    """Drops a query's common words, unless they are in capitals (IT)."""
    every = words(_HOW.sub("how", query))
    capitals = set()
    if not query.isupper():
        capitals = {word.lower() for word in _CAPITALS.findall(query)}
    return [word for word in every if word not in _COMMON or word in capitals]


def sought(query: str) -> dict[Sought, float]:
    """Gives the terms to look up for a query, with their weights, heaviest first."""
    weights: dict[Sought, float] = {}
    runs_of_singles = []
    for word in telling_words(query) or words(query):
        if _IS_UNSPACED.match(word):
            pairs, singles = _cut(word)
            runs_of_singles.append(singles)
            weights |= dict.fromkeys(map(Sought, pairs), 1.0)
            continue
        term = stem(word[:_LONGEST])
        if term in _WEAK:
            weights[Sought(term)] = 0.4
        elif len(term) < OPENING or any(map(str.isdigit, term)):
            weights[Sought(term)] = 1.5
        else:
            weights |= {Sought(term): 1.0, Sought(term[:OPENING], opening=True): 0.5}
    weights = {Sought(single): 0.5 for run in reversed(runs_of_singles) for single in run} | weights
    heaviest_first = sorted(weights, key=lambda wanted: -weights[wanted])
    return {wanted: weights[wanted] for wanted in heaviest_first[:_MOST_ASKED]}
