"""Says which of a search's hits come before the scores fall away."""

from typing import NamedTuple

from commonbrain.search.rules import strength
from commonbrain.search.rules.asking import Asked
from commonbrain.search.rules.strength import Judgement

# Against the best hit's relevance: any hit this good is shown, and a lead if it is nearly as good.
_KEEPS_UP, _LEAD_KEEPS_UP = 0.5, 0.4
# By words alone, an answer that is put in other words falls much further behind.
_KEEPS_UP_BY_WORDS = 0.25
_WORDS_OF_A_TERM = 3
# Shares of the query: all of it but for words that frame a question, and only a part of that.
_ALL, _PART = 0.8, 0.6


class Contender(NamedTuple):
    relevance: float
    judgement: Judgement
    has_heading: bool


def _is_a_term(asked: Asked) -> bool:
    """Tells whether a query names one thing in a few plain words, as "background jobs" does."""
    telling = [need for need in asked.needs if need.importance == 1]
    return len(telling) <= _WORDS_OF_A_TERM and not any(need.is_exact for need in telling)


def worth_showing(asked: Asked, hits: list[Contender], *, is_answered: bool) -> list[bool]:
    """Tells of each hit whether it keeps up with the best, or is an answer by itself."""
    best = max(hit.relevance for hit in hits)
    fullest = max(hit.judgement.share for hit in hits)
    has_the_term = (asked.is_a_code or _is_a_term(asked)) and fullest >= _ALL

    def is_shown(hit: Contender) -> bool:
        judgement = hit.judgement
        knows_meaning = judgement.closeness.is_trusted
        has_a_part = has_the_term and 0 < judgement.share <= _PART * fullest
        if has_a_part and (knows_meaning or asked.is_a_code) and judgement.closeness.value < strength.RELATED:
            # It has one of the words in another sense, as a note on salaries has "job", or "SOC 2" the 2 of "v2.14".
            return False
        if judgement.strength >= strength.STRONG:
            return True
        if is_answered and hit.has_heading and not judgement.is_a_lead:
            # Its score may be all borrowed from its neighbours, as only a turn of a conversation may be.
            return False
        if not knows_meaning and not has_the_term:
            return hit.relevance >= _KEEPS_UP_BY_WORDS * best
        return hit.relevance >= (_LEAD_KEEPS_UP if judgement.is_a_lead else _KEEPS_UP) * best

    return [is_shown(hit) for hit in hits]
