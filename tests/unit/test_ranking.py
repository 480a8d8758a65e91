"""What a passage gains from its neighbours, and which spellings of a number find it."""

import numpy as np
import pytest

from commonbrain.core.notes.rules import terms
from commonbrain.search.rules import asking, ranking

TALK = ["The offsite is booked.", "The offsite is in May.", "Where is the offsite?", "In Lisbon.", "Hello all."]


def ranked(word, texts, threads=None):
    shelf = ranking.Shelf(
        length=np.full(len(texts), 5.0),
        thread=np.array(threads or [0] * len(texts)),
        asks=np.array([text.endswith("?") for text in texts]),
        gist=np.arange(len(texts)),
    )
    at = np.flatnonzero([word in text for text in texts])
    keywords = ranking.by_keywords(shelf, [ranking.Occurrences(1, at, np.ones(len(at)))])
    return {texts[n] for n in ranking.rank(shelf, keywords, None, 10).at}


def test_in_a_conversation_a_reply_needs_no_word_of_its_question():
    assert ranked("offsite", ["Lunch."] * 100 + TALK) == set(TALK[:4])
    assert ranked("offsite", ["Lunch."] * 100 + TALK[:3]) == set(TALK[:3])


def test_a_note_that_only_happens_to_follow_a_question_is_no_reply():
    assert ranked("offsite", TALK) == set(TALK[:3])
    assert ranked("offsite", ["Lunch."] * 100 + TALK[2:]) == {TALK[2]}
    assert ranked("offsite", ["Lunch."] * 100 + TALK, threads=[0] * 103 + [1, 1]) == set(TALK[:3])


@pytest.mark.parametrize(
    ("query", "text", "is_met"),
    [
        ("09:30", "Standup is at 9:30am.", True),
        ("2:30", "Backups run at 02:30.", True),
        ("ADR 7", "See ADR-0007.", True),
        ("inv-00734", "INV-734 is paid.", True),
        ("ADR-7", "See ADR-0070.", False),
        ("3 retries", "Retries began on 2027-03-04.", False),
    ],
)
def test_zeros_before_an_hour_or_a_tickets_number_do_not_matter(query, text, is_met):
    asked = asking.asked(query)
    held = asking.held_in(terms.terms_in(text), asked.weights)
    assert all(need.met_by(held) for need in asked.needs) is is_met
