"""Gives one spelling to the numbers, dates and identifiers that can be written in several ways."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from commonbrain.core.rules import written_dates
from commonbrain.core.rules.written_dates import WrittenDate

_POWERS = {"k": 3, "thousand": 3, "m": 6, "mn": 6, "million": 6, "b": 9, "bn": 9, "billion": 9, "trillion": 12}
_NUMBER = re.compile(
    r"""(?<![a-z0-9])(?<!\d[.,])
        (?P<whole> [1-9]\d{0,2} (?P<mark>[,.'’_\ ]) \d{3} (?:(?P=mark)\d{3}){0,5} (?!\d)
                 | [1-9]\d? (?:,\d\d){1,3} ,\d{3} (?!\d)
                 | \d{1,18} (?!\d) )
        (?: [.,] (?P<fraction>\d{1,9}) (?!\d) )?
        (?: (?P<power> k | mn? | bn? | \ (?:thousand|million|billion|trillion|bn) ) \b )?""",
    re.VERBOSE | re.ASCII,
)

_UP_TO_TWENTY = """two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty"""
_TENS = "thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: str(number) for number, word in enumerate(_UP_TO_TWENTY.split(), 2)}
NUMBER_WORDS |= {word: f"{number}0" for number, word in enumerate(_TENS.split(), 3)}

# Letters and digits, joined by hyphens or underscores. A plain word, with at most its first letter a capital, is none.
_RUN = re.compile(r"(?<![^\W_])(?![A-Z]?[a-z]+(?![\w-]))[^\W_]+(?:[-_]{1,2}[^\W_]+)*")
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_MOST_PARTS = 8
_LONGEST = 64


class Number(NamedTuple):
    start: int
    end: int
    # Each value that it may have, such as 12500 and 12.5 for "12.500".
    values: list[str]


def _values(found: re.Match[str]) -> list[str]:
    whole, fraction = found["whole"], found["fraction"] or ""
    readings = [f"{re.sub('[^0-9]', '', whole)}.{fraction}"]
    if whole.count(".") == 1 and not fraction:
        readings.append(whole)
    power = _POWERS.get((found["power"] or "").strip(), 0)
    return [f"{Decimal(reading).scaleb(power).normalize():f}" for reading in readings]


def numbers(lower_case: str) -> Iterator[Number]:
    """Yields the numbers that are written with more than digits, such as 12,500 or 12.5k."""
    for found in _NUMBER.finditer(lower_case):
        if not found[0].isdigit():
            yield Number(found.start(), found.end(), _values(found))


def date_term(date: WrittenDate) -> str:
    """Writes a date as 2027-03-04, with zeros for a year or a day that is not given."""
    return f"{date.year:04}-{date.month:02}-{date.day:02}"


def anniversary_term(date: WrittenDate) -> str:
    """Gives the term that a day of a month has in every year."""
    return f"--{date.month:02}-{date.day:02}"


def dates(lower_case: str) -> Iterator[str]:
    """Yields each date's term, and those of its month and of its day in any year."""
    for found in written_dates.find(lower_case):
        for date in found.readings:
            yield date_term(date)
            if date.day:
                yield anniversary_term(date)
            if date.day and date.year:
                yield date_term(date._replace(day=0))


class Identifier(NamedTuple):
    """A word of several parts, such as retryCount, retry_count, retry-count or JIRA-4821."""

    written: str
    # In lower case.
    parts: list[str]

    @property
    def joined(self) -> str:
        return "".join(self.parts)


def identifiers(text: str) -> Iterator[Identifier]:
    """Yields the identifiers of a text, whose case must be as it was written."""
    for run in _RUN.findall(text):
        if len(run) > _LONGEST or not run.isascii():
            continue
        parts = [part.lower() for part in _PART.findall(run)]
        # Many parts make a hash, and digits alone a range or a date.
        if 1 < len(parts) <= _MOST_PARTS and not "".join(parts).isdigit():
            yield Identifier(run, parts)
