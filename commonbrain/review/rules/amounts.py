"""Reads numbers, prices, dates and times in their common spellings, and writes those spellings out."""

import calendar
import re
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import NamedTuple

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_WORDS = {word: number for number, word in enumerate(_SMALL)}
for _index, _ten in enumerate(_TENS, 2):
    _WORDS[_ten] = 10 * _index
    _WORDS |= {f"{_ten}-{_SMALL[one]}": 10 * _index + one for one in range(1, 10)}
_SPELT = {number: word for word, number in _WORDS.items()}

_SCALES = {"hundred": 100, "k": 10**3, "thousand": 10**3, "m": 10**6, "million": 10**6, "bn": 10**9, "billion": 10**9}
_CURRENCIES = {
    "$": "$", "us$": "$", "usd": "$", "dollar": "$", "€": "€", "eur": "€", "euro": "€", "£": "£", "gbp": "£",
    "¥": "¥", "jpy": "¥", "yen": "¥", "円": "¥", "₹": "₹", "inr": "₹", "chf": "chf", "cad": "cad", "aud": "aud",
}  # fmt: skip
# Each unit, with the unit that it is counted in and how many of that it holds.
_UNITS = {
    "%": ("%", 1), "percent": ("%", 1), "per cent": ("%", 1), "ms": ("ms", 1), "s": ("second", 1),
    "sec": ("second", 1), "second": ("second", 1), "min": ("second", 60), "minute": ("second", 60),
    "h": ("second", 3600), "hr": ("second", 3600), "hour": ("second", 3600), "d": ("day", 1), "day": ("day", 1),
    "week": ("day", 7), "month": ("month", 1), "year": ("month", 12), "kb": ("kb", 1), "mb": ("mb", 1),
    "gb": ("gb", 1), "tb": ("tb", 1),
}  # fmt: skip
CURRENCIES = frozenset(_CURRENCIES.values())
MEASURES = CURRENCIES | {unit for unit, _ in _UNITS.values()}

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH = rf"(?:(?=[A-Z])(?i:{'|'.join(_MONTHS)}|(?:{'|'.join(month[:3] for month in _MONTHS)}|sept)\b\.?))"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b"
_YEAR = r"(?:19|20)\d\d\b"

DATE = (
    rf"\d{{4}}[-/]\d\d?[-/]\d\d?\b|\d\d?[/.]\d\d?[/.]{_YEAR}|{_MONTH}\s+{_DAY}(?:,?\s+{_YEAR})?"
    rf"|{_DAY}\s+(?:of\s+)?{_MONTH}(?![a-z])(?:,?\s+{_YEAR})?|{_MONTH},?\s+{_YEAR}"
)
TIME = r"\d\d?(?::\d\d)?\s?(?i:[ap]m\b|[ap]\.m\.)|\d\d?:\d\d\b"

_DIGITS = r"\d{1,3}(?:[,\u202f\xa0]\d{3}){1,5}(?:\.\d{1,6})?|\d{1,3}(?:\.\d{3})*,\d\d?(?!\d)|\d{1,18}(?:\.\d{1,6})?"
_IN_WORDS = rf"(?:{'|'.join(_TENS)})(?:[-\s](?:{'|'.join(_SMALL[1:10])})\b)?|{'|'.join(reversed(_SMALL))}"
AMOUNT = (
    rf"(?i:(?P<sign>(?:US)?\$|[€£¥₹]|(?:USD|EUR|GBP|CHF|JPY|INR|CAD|AUD))?(?(sign)\s?)"
    rf"(?P<figure>{_DIGITS}|(?:{_IN_WORDS})\b)"
    r"(?P<scale>(?:k|(?-i:M)|bn|\s(?:hundred|thousand|million|billion))\b)?"
    r"(?:[\s-]?(?P<unit>[%€円]|(?:percent|per cent|usd|eur|gbp|chf|jpy|inr|cad|aud|yen|ms|[kmgt]b"
    r"|(?:dollar|euro|second|sec|minute|min|hour|hr|day|week|month|year)s?|(?<=\d)(?<!\d{3}0)(?-i:[shd]))\b))?)"
)


def plain(number: Decimal) -> str:
    """Writes a number with no exponent and no needless zeros."""
    return f"{number.normalize():f}"


def _figure(text: str) -> Decimal:
    word = re.sub(r"\s", "-", text.lower())
    if word in _WORDS:
        return Decimal(_WORDS[word])
    if re.search(r",\d\d?$", text):
        return Decimal(text.replace(".", "").replace(",", "."))
    return Decimal(re.sub(r"[^\d.]", "", text) or 0)


def _number(found: re.Match[str]) -> Decimal:
    return _figure(found["figure"]) * _SCALES.get((found["scale"] or "").strip().lower(), 1)


def amount(found: re.Match[str]) -> tuple[str, str]:
    """Gives the number in a match of `AMOUNT`, and its currency or measure if it has one."""
    number = _number(found)
    written = (found["sign"] or found["unit"] or "").lower()
    for unit in written, written.removesuffix("s"):
        if unit in _CURRENCIES:
            return plain(number), _CURRENCIES[unit]
        if unit in _UNITS:
            counted_in, times = _UNITS[unit]
            return plain(number * times), counted_in
    return plain(number), ""


class _Written(NamedTuple):
    """An amount's number as it is written, and what `amount` makes of the whole."""

    number: str
    key: str
    unit: str
    # Whether the key counts another unit than the text does, as it counts days for "3 weeks".
    is_converted: bool


def _written(text: str) -> _Written:
    found = re.fullmatch(AMOUNT, text)
    assert found
    key, unit = amount(found)
    return _Written(found["figure"] + (found["scale"] or ""), key, unit, key != plain(_number(found)))


def without_measure(text: str) -> str:
    """Gives an amount's number alone: 3 million for "$3 million", and 21 for "3 weeks"."""
    written = _written(text)
    return written.key if written.is_converted else written.number


def with_number(text: str, number: str) -> str:
    """Gives an amount with another number, which counts what its key does: "2 weeks" with 20 is "20 days"."""
    written = _written(text)
    if not written.is_converted:
        return text.replace(written.number, number, 1)
    if number == "1":
        return f"1 {written.unit}"
    return f"{number} {written.unit}s"


def amount_spellings(key: str, unit: str) -> set[str]:
    """Gives the ways in which an amount's number may be written."""
    numbers = {Decimal(key)}
    numbers |= {Decimal(key) / times for base, times in _UNITS.values() if base == unit and not Decimal(key) % times}
    spellings = set()
    for number in numbers:
        grouped = f"{number.normalize():,f}"
        spellings |= {plain(number), grouped, f"{number:.2f}", f"{number:,.2f}", grouped.replace(".", ",")}
        spellings |= {plain(number) + short for short, (base, _) in _UNITS.items() if base == unit and len(short) < 4}
        for name, scale in [("", 1), *_SCALES.items()]:
            part = number / scale
            if part < 1 or part != round(part, 2):
                continue
            gap = " " if len(name) > 2 else ""
            spellings.add(f"{plain(part)}{gap}{name}")
            if part == int(part) and int(part) in _SPELT:
                spellings.add(f"{_SPELT[int(part)]} {name}")
    return spellings


def day(text: str) -> str:
    """Gives a match of `DATE` as year-month-day, with any part that it lacks left empty.

    In a date such as 3/4/2027 the month comes first, unless it cannot or the parts are joined by dots.
    """
    numbers = [int(digits) for digits in re.findall(r"\d+", text)]
    named = [index for index, month in enumerate(_MONTHS, 1) if month[:3] in text.lower()]
    year = next((str(number) for number in numbers if number > 99), "")
    small = [number for number in numbers if number <= 99]
    if not named and numbers[0] <= 99 and ("." in text or small[0] > 12):
        small.reverse()
    month, day_of_month, *_ = [*named[:1], *small, "", ""]
    return f"{year}-{month}-{day_of_month}"


def same_day(first: str, second: str) -> bool:
    """Tells whether two results of `day` agree. A year that only one of them gives does not count."""
    (first_year, _, first_rest), (second_year, _, second_rest) = first.partition("-"), second.partition("-")
    return first_rest == second_rest and (first_year == second_year or not first_year or not second_year)


def day_spellings(key: str) -> set[str]:
    """Gives the ways in which a result of `day` may be written."""
    year, month, number = key.split("-")
    if not month or not 1 <= int(month) <= 12:
        return set()
    name = _MONTHS[int(month) - 1]
    names = {name, name[:3], name[:4]}
    if not number:
        return {f"{name} {year}" for name in names}
    spellings = {f"{name} {number}{ending}" for name in names for ending in ("", "st", "nd", "rd", "th")}
    spellings |= {f"{month} {number} {year}", f"{int(month):02} {int(number):02} {year}"}
    with suppress(ValueError):
        spellings.add(date(int(year or calendar.EPOCH), int(month), int(number)).isoformat()[0 if year else 5 :])
    return spellings


def time(text: str) -> str:
    """Gives a match of `TIME` on the 24-hour clock."""
    hour, minute, *_ = [*map(int, re.findall(r"\d+", text)), 0]
    if "m" in text.lower():
        hour = hour % 12 + 12 * ("p" in text.lower())
    return f"{hour}:{minute:02}"


def time_spellings(key: str) -> set[str]:
    """Gives the ways in which a result of `time` may be written."""
    hour, minute = map(int, key.split(":"))
    half = "pm" if hour >= 12 else "am"
    clock = [f"{hour % 12 or 12}:{minute:02}"]
    if not minute:
        clock.append(str(hour % 12 or 12))
    endings = (half, f" {half}", f" {half[0]}.m.")
    return {key, f"{hour:02}:{minute:02}", *(start + ending for start in clock for ending in endings)}
