"""Reads a query: the terms to look up, and the things that an answer has to mention."""

import re
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass, field, replace

from commonbrain.core.notes.rules import spellings, terms
from commonbrain.core.notes.rules.terms import Sought
from commonbrain.core.rules import written_dates
from commonbrain.core.rules.unicode_forms import normalized
from commonbrain.core.rules.written_dates import WrittenDate

_VALUE_WEIGHT = 1.5
_JOINED_WEIGHT = 0.75
# Prose hyphenates words as it likes, so there the joined form says little more than its parts.
_HYPHENATED_WEIGHT = 0.15
_MONTH_WEIGHT = 0.3
_FRAMING_IMPORTANCE = 0.25
# How far a word with the same first letters, or with one letter changed, stands for the word asked for.
_OPENING_CREDIT = 0.7
_CORRECTED_CREDIT = 0.9
# Short names are often one letter from each other, as Maria is from Mario.
_SHORT_WORD, _SHORT_CORRECTED_CREDIT = 5, 0.6
_MOST_VALUES = 50

_ONLY_ENGLISH = frozenset(
    {"the", "is", "are", "of", "for", "to", "and", "do", "does", "did", "what", "who", "how", "when", "where", "why"}
)
_HYPHENATED = re.compile(r"[a-z]+(?:-[a-z]+)+")
_CAPITALISED = re.compile(r"(?<=[^.!?:\s])\s+[\"'“‘(]?([^\W\d_]\w*)")
# Such as "404 500", where "12 500" and "120 000" are likelier one.
_TWO_NUMBERS = re.compile(r"\d{3} (?!000)\d{3}")
_TIME = re.compile(rf"(?:19|20)\d\d|{'|'.join(written_dates.MONTHS)}")
# The hour of 09:30, and the number of ADR-0007.
_MAY_BE_PADDED = re.compile(r"\b\d\d?(?=:\d\d)|(?:(?<=[A-Za-z]{2}-)|(?<=[A-Z]{2} ))\d{1,5}\b", re.ASCII)
_WIDEST_PADDING = 6
_WORDS_OF_A_CODE = 2
_MORE_OF_A_VERSION = re.compile(r"\.\d")


@dataclass(frozen=True)
class Need:
    """One thing that the query asks about."""

    term: Sought
    # 1, or less for a word that only frames the question.
    importance: float = 1
    # Other terms that meet the need, each with how fully.
    stand_ins: Mapping[Sought, float] = field(default_factory=dict)
    # Whether it is a name, a number or a date, for which an answer has no other words.
    is_exact: bool = False
    # The word as it was typed, in lower case. It is empty for a number or a date.
    word: str = ""
    # Whether it is a day, a month or a year. A text need not say when it was written.
    is_a_time: bool = False

    def met_by(self, held: Collection[Sought]) -> float:
        """Tells how fully, from 0 to 1, a text with these terms meets the need."""
        if self.term in held:
            return 1
        best: float = 0
        for term, credit in self.stand_ins.items():
            if credit > best and term in held:
                best = credit
        return best


@dataclass(frozen=True)
class Asked:
    # The terms by which passages are ranked, each with its weight.
    weights: dict[Sought, float]
    needs: list[Need]
    # Whether it is no more than a code or a value, such as "v2.14.1" or "50 MB", whose pieces mean little alone.
    is_a_code: bool = False

    @property
    def has_a_subject(self) -> bool:
        """Tells whether the query has more than words such as "what is it"."""
        return any(need.importance for need in self.needs)

    def without_times(self) -> "Asked":
        return Asked(self.weights, [need for need in self.needs if not need.is_a_time])

    def with_stand_in(self, need: Need, term: Sought, credit: float, weight: float) -> "Asked":
        changed = replace(need, stand_ins={**need.stand_ins, term: credit})
        needs = [changed if each is need else each for each in self.needs]
        return replace(self, weights={term: weight, **self.weights}, needs=needs)

    def corrected(self, need: Need, term: str) -> "Asked":
        """Gives this query with another spelling of one of its words."""
        credit = _SHORT_CORRECTED_CREDIT if len(need.word) <= _SHORT_WORD else _CORRECTED_CREDIT
        return self.with_stand_in(need, Sought(term), credit, self.weights[need.term])


def _any_of(spelt: list[str]) -> Sought:
    return Sought(spelt[0], others=tuple(spelt[1:]))


def _day(readings: list[WrittenDate]) -> Sought:
    """Gives the term for a day. Where either side leaves out the year, any year will do."""
    spelt = []
    for date in readings:
        if date.year:
            spelt += [spellings.date_term(date), spellings.date_term(date._replace(year=0))]
        else:
            spelt.append(spellings.anniversary_term(date))
    return _any_of(spelt)


def _blanked(text: str, start: int, end: int) -> str:
    return text[:start] + " " * (end - start) + text[end:]


def _same_length_lower_case(text: str) -> str:
    return "".join(char.lower()[0] for char in text)


def _take_values(query: str) -> tuple[str, Asked]:
    """Takes the days and the numbers out of a query, since their pieces mean nothing alone."""
    weights: dict[Sought, float] = {}
    needs = []
    for found in list(written_dates.find(_same_length_lower_case(query)))[:_MOST_VALUES]:
        first = found.readings[0]
        if first.day:
            query = _blanked(query, found.start, found.end)
            weights[_day(found.readings)] = _VALUE_WEIGHT
            needs.append(Need(_day(found.readings), is_exact=True, is_a_time=True))
        if first.year:
            weights[Sought(spellings.date_term(first._replace(day=0)))] = _MONTH_WEIGHT
    for number in list(spellings.numbers(_same_length_lower_case(query)))[:_MOST_VALUES]:
        is_ambiguous = _TWO_NUMBERS.fullmatch(query, number.start, number.end)
        if not is_ambiguous and not _MORE_OF_A_VERSION.match(query, number.end):
            query = _blanked(query, number.start, number.end)
            weights[_any_of(number.values)] = _VALUE_WEIGHT
            needs.append(Need(_any_of(number.values), is_exact=True))
    return query, Asked(weights, needs)


def _names(query: str) -> set[str]:
    """Gives the words that are capitalised within an English sentence. In German every noun is."""
    inner = _CAPITALISED.findall(query)
    names = [word for word in inner if word[0].isupper()]
    is_a_title = len(names) == len(inner)
    if is_a_title or _ONLY_ENGLISH.isdisjoint(terms.words(query)):
        return set()
    return set(terms.words(" ".join(names)))


def _of_words(query: str) -> Asked:
    weights = terms.sought(query)
    typed = {terms.stem(word): word for word in terms.words(query)}
    names = _names(query)
    has_a_subject = bool(terms.telling_words(query))
    needs = []
    for term, weight in weights.items():
        word = typed.get(term.term, "")
        if term.opening:
            continue
        opening = Sought(term.term[: terms.OPENING], opening=True)
        stand_ins = {opening: _OPENING_CREDIT} if opening in weights else {}
        importance = 1 if weight >= 1 else _FRAMING_IMPORTANCE
        if not has_a_subject:
            importance = 0
        needs.append(
            Need(term, importance, stand_ins, word in names or word.isdigit(), word, bool(_TIME.fullmatch(word)))
        )
    return Asked(weights, needs)


def _with_whole(asked: Asked, parts: Collection[str], whole: Sought, weight: float) -> Asked:
    """Lets one term stand in for each of some words of the query."""
    stems = {terms.stem(part) for part in parts}
    for need in [need for need in asked.needs if need.term.term in stems]:
        asked = asked.with_stand_in(need, whole, 1, weight)
    return Asked({whole: weight, **asked.weights}, asked.needs)


def _paddings(digits: str) -> Sought:
    """Gives the term for a number with any other count of zeros in front."""
    spelt = {str(int(digits)).zfill(width) for width in range(1, _WIDEST_PADDING + 1)}
    return _any_of(sorted(spelt - {digits}))


def asked(query: str) -> Asked:
    """Reads a query, so that its numbers, dates and identifiers match however they are spelt."""
    query = normalized("NFKC", query)
    rest, values = _take_values(query)
    padded = [found[0] for found in _MAY_BE_PADDED.finditer(rest)][:_MOST_VALUES]
    identifiers = list(spellings.identifiers(rest))[:_MOST_VALUES]
    for identifier in identifiers:
        rest = re.sub(rf"(?<![^\W_]){identifier.written}(?![^\W_])", " ".join(identifier.parts), rest)
    if values.needs and not terms.telling_words(rest):
        rest = ""
    words = _of_words(rest)
    for identifier in identifiers:
        weight = _HYPHENATED_WEIGHT if _HYPHENATED.fullmatch(identifier.written) else _JOINED_WEIGHT
        words = _with_whole(words, identifier.parts, Sought(terms.stem(identifier.joined)), weight)
        # In a text it may be a piece of something too long to be split, as 5b04 is of a UUID.
        for piece in spellings.identifiers(identifier.written.replace("-", " ")):
            words = _with_whole(words, piece.parts, Sought(terms.stem(piece.joined)), weight)
    for digits in padded:
        words = _with_whole(words, [digits], _paddings(digits), _JOINED_WEIGHT)
    # Only as a count of something: "two" alone would find every numbered list.
    for word in sorted(spellings.NUMBER_WORDS.keys() & terms.words(rest)[:-1]):
        words = _with_whole(words, [word], Sought(spellings.NUMBER_WORDS[word]), _JOINED_WEIGHT)
    for month in written_dates.find(rest.lower()):
        term = Sought(spellings.date_term(month.readings[0]))
        words = _with_whole(words, terms.words(rest.lower()[month.start : month.end]), term, _JOINED_WEIGHT)
    is_a_code = len(query.split()) <= _WORDS_OF_A_CODE and any(map(str.isdigit, query)) and query.isascii()
    return Asked(values.weights | words.weights, values.needs + words.needs, is_a_code)


def held_in(text_terms: Set[str], sought: Collection[Sought]) -> set[Sought]:
    """Gives those of a query's terms that a text with these terms holds."""
    openings = {term[: terms.OPENING] for term in text_terms}
    held = set()
    for wanted in sought:
        term, is_an_opening, others = wanted
        among = openings if is_an_opening else text_terms
        if term in among or (others and not among.isdisjoint(others)):
            held.add(wanted)
    return held
