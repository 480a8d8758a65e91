"""Recognises the queries that ask what has changed, or what is open, and not for some words."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from commonbrain.core.notes.rules import terms
from commonbrain.core.rules import periods
from commonbrain.core.rules.periods import Period

_LONGEST_QUERY = 200
_LONGEST_PERIOD = 5
_TOKEN = re.compile(r"\w+(?:[-:/.+'’]\w+)*")
_FILLER = "anything everything list show tell please us brain company team project things currently now right left"
_OF_CHANGE = "changed changes change new news happened updated updates latest recent recently lately missed miss catch"
_OF_OPENNESS = "open outstanding unresolved unfinished remaining todo todos"
_OF_WORK = "still tasks task blockers blocker work items issues"
_FILLER_WORDS, _CHANGE_WORDS = set(_FILLER.split()), set(_OF_CHANGE.split())
_OPEN_WORDS, _WORK_WORDS = set(_OF_OPENNESS.split()), set(_OF_WORK.split())
# Only these make a period a filter on a topic. "The new hires in March" is about text, whenever it was written.
_ASKS_WHAT_CHANGED = re.compile(r"(?i)\bwhat(?:['’]s| has| have| is| was)? (?:changed|new|been updated|updated)\b")
_ASKS_WHAT_WAS_DECIDED = re.compile(r"(?i)\s*what (?:did we decide|have we decided|was decided) (?!about\b)")

Wants = Literal["words", "recent", "open"]


@dataclass(frozen=True)
class Intent:
    wants: Wants
    # The words to search for.
    text: str
    period: Period = field(default_factory=Period)
    kind: str | None = None


def _take_period(tokens: list[str], now: datetime) -> tuple[list[str], Period]:
    """Takes the longest run of tokens that names a period out of a query."""
    for length in range(_LONGEST_PERIOD, 0, -1):
        for start in range(len(tokens) - length + 1):
            words = " ".join(tokens[start : start + length])
            period = periods.named(words, now)
            if period is None or words == "now":
                continue
            before, after = tokens[:start], tokens[start + length :]
            # Whoever asks about last week wants to catch up, and would miss what came since.
            runs_to_now = before[-1:] == ["since"] or words.startswith("last ") or period.start == period.end
            rest = [token for token in before if token != "since"] + after
            return rest, Period(period.start) if runs_to_now else period
    return tokens, Period()


def _names_a_date(query: str, period: Period) -> bool:
    """Tells whether the period is a date, as "4 March" is. A text that gives it may answer, however old."""
    return period.end is not None and any(map(str.isdigit, query))


def read(query: str, now: datetime) -> Intent:
    """Says what a query wants. `now` is in the asker's zone."""
    if len(query) > _LONGEST_QUERY:
        return Intent("words", query)
    words = set(terms.telling_words(query)) - _FILLER_WORDS
    if words & _OPEN_WORDS and words <= _OPEN_WORDS | _WORK_WORDS and len(query.split()) > 1:
        return Intent("open", query)
    decided = _ASKS_WHAT_WAS_DECIDED.match(query)
    if decided:
        rest, period = _take_period(_TOKEN.findall(query[decided.end() :].lower()), now)
        if period and not terms.telling_words(" ".join(rest)) and not _names_a_date(query, period):
            return Intent("recent", query, period, "decision")
    if not words & _CHANGE_WORDS:
        return Intent("words", query)
    rest, period = _take_period(_TOKEN.findall(query.lower()), now)
    topic = [token for token in rest if set(terms.telling_words(token)) - _FILLER_WORDS - _CHANGE_WORDS]
    asks_what_changed = bool(_ASKS_WHAT_CHANGED.search(query))
    names_a_date = "happened" in words and _names_a_date(query, period)
    if not topic and not names_a_date and len(query.split()) > 1:
        return Intent("recent", query, period)
    if topic and period and asks_what_changed:
        return Intent("words", " ".join(topic), period)
    return Intent("words", query)
