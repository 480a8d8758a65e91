"""Reading a query: its spellings, its periods, and what it wants."""

from datetime import UTC, date, datetime, timedelta
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from commonbrain.core.notes.rules import terms
from commonbrain.core.rules import periods
from commonbrain.core.rules.refusal import Refusal
from commonbrain.search.rules import asking, budget, excerpts, intents, reversals, sentences

# A Wednesday, three days after the clocks went forward.
NOW = datetime(2027, 3, 31, 10, 30, tzinfo=ZoneInfo("Europe/Berlin"))

SPELLINGS = [
    ["12500", "12,500", "12.5k", "$12,500.00", "12 500", "12.500", "12_500", "12.5 thousand", "１２５００"],
    ["1200000", "1.2M", "1.2 million", "1,200,000", "12,00,000"],
    ["2027-03-04", "4 March 2027", "March 4th, 2027", "4th of Mar. 2027", "4.3.2027", "2027/3/4", "2027年3月4日"],
    ["retry_count", "retryCount", "RetryCount", "retry-count", "RETRY_COUNT"],
    ["JIRA-4821", "jira4821", "Jira_4821"],
    ["HTTPServer", "http_server", "httpServer"],
    ["12 weeks", "twelve weeks"],
]


@given(st.uuids())
@example(UUID("314b0a30-5b04-470b-b9f7-eed2c2bec74a"))
def test_a_uuid_is_found_whole_and_by_its_first_groups(uuid):
    text = f"The order {uuid} failed."
    assert is_met(str(uuid), text) and is_met(str(uuid)[:13], text)


def is_met(query, text):
    asked = asking.asked(query)
    held = asking.held_in(terms.count(text)[0].keys(), asked.weights)
    return all(need.met_by(held) == 1 for need in asked.needs)


@pytest.mark.parametrize("same", SPELLINGS, ids=lambda same: same[0])
def test_every_spelling_finds_every_other(same):
    assert [(query, text) for query in same for text in same if not is_met(query, f"We said {text}.")] == []


@pytest.mark.parametrize(
    ("query", "text", "found"),
    [
        ("retry count", "retryCount", True),
        ("retrycount", "retry_count", True),
        ("email", "e-mail", True),
        ("4 March", "2027-03-04T09:00:00Z", True),
        ("2027-03-04", "on March 4", True),
        ("March 2027", "2027-03-04", True),
        ("2027-03-04", "04/03/2027", True),
        ("2027-03-04", "2027-04-03", False),
        ("2027-03-04", "4 March 2026", False),
        ("12,500", "12 people and 500 chairs", False),
        ("12.5k", "12.5", False),
        ("JIRA-4821", "JIRA-4812", False),
    ],
)
def test_a_value_is_found_only_where_it_is_meant(query, text, found):
    assert is_met(query, text) == found


@given(st.lists(st.sampled_from([*"19 0,.-_/kMaZé年İ", "march", "000", "2027", "twelve"]), max_size=30).map("".join))
def test_any_text_can_be_asked_for_and_its_terms_hold_no_space(text):
    asked = asking.asked(text)
    assert all(term in asked.weights for need in asked.needs for term in [need.term, *need.stand_ins])
    counts = terms.count(text)[0]
    assert set(counts) == terms.terms_in(text) and not any(" " in term for term in counts)


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2027-03-28", "2027-03-27T23:00", "2027-03-28T22:00"),
        ("4 March", "2027-03-03T23:00", "2027-03-04T23:00"),
        ("Yesterday", "2027-03-29T22:00", "2027-03-30T22:00"),
        ("monday", "2027-03-28T22:00", "2027-03-29T22:00"),
        ("last week", "2027-03-21T23:00", "2027-03-28T22:00"),
        ("this quarter", "2026-12-31T23:00", "2027-03-31T22:00"),
        ("december", "2026-11-30T23:00", "2026-12-31T23:00"),
        ("2026", "2025-12-31T23:00", "2026-12-31T23:00"),
        ("7d", "2027-03-24T08:30", "2027-03-24T08:30"),
        ("past week", "2027-03-24T08:30", "2027-03-24T08:30"),
        ("two hours ago", "2027-03-31T06:30", "2027-03-31T06:30"),
        ("2027-03-04T09:00", "2027-03-04T08:00", "2027-03-04T08:00:01"),
        ("2027-03-04T09:00:00+09:00", "2027-03-04T00:00", "2027-03-04T00:00:01"),
        ("2027-03-04T09:00:00 09:00", "2027-03-04T00:00", "2027-03-04T00:00:01"),
    ],
)
def test_a_period_is_read_in_the_askers_zone(text, start, end):
    period = periods.named(text, NOW)
    expected = [datetime.fromisoformat(each).replace(tzinfo=UTC) for each in (start, end)]
    assert [period.start, period.end] == expected


@pytest.mark.parametrize("since", ["soon", "2027-02-30", "04/03/2027", "99999y", "0001-01-01", "d"])
def test_what_names_no_one_period_is_refused(since):
    with pytest.raises(Refusal, match="since"):
        periods.between(since, None, NOW)


def test_a_zone_is_a_name_or_an_offset():
    assert periods.zone("-03:30").utcoffset(None) == -timedelta(hours=3, minutes=30)
    for name in "Mars/Olympus", "../../etc/passwd", "+99", "Europe", "":
        with pytest.raises(Refusal):
            periods.zone(name)


@pytest.mark.parametrize(
    ("query", "wants", "text", "since"),
    [
        ("What changed last week?", "recent", None, date(2027, 3, 22)),
        ("what's new since Monday", "recent", None, date(2027, 3, 29)),
        ("What happened yesterday?", "recent", None, date(2027, 3, 30)),
        ("any updates in the last 3 days?", "recent", None, date(2027, 3, 28)),
        ("What changed recently?", "recent", None, None),
        ("What changed in pricing last week?", "words", "pricing", date(2027, 3, 22)),
        ("What is still open?", "open", None, None),
        ("open tasks", "open", None, None),
        ("Is the office open on Monday?", "words", None, None),
        ("Who are the new hires in March?", "words", None, None),
        ("What happened on 2027-03-04?", "words", None, None),
        ("changes", "words", None, None),
        ("What did we decide last week?", "recent", None, date(2027, 3, 22)),
        ("What did we decide on pricing last week?", "words", None, None),
        ("What was decided on 4 March?", "words", None, None),
    ],
)
def test_only_a_plain_question_about_changes_or_open_work_is_a_listing(query, wants, text, since):
    intent = intents.read(query, NOW)
    assert (intent.wants, intent.text) == (wants, text or query)
    assert (intent.period.start and intent.period.start.date()) == since


@pytest.mark.parametrize(
    ("later", "reverses"),
    [
        ("We are dropping Celery for Temporal.", True),
        ("Use Temporal instead of Celery.", True),
        ("We moved the workers off Celery.", True),
        ("Celery is being retired.", True),
        ("We cancelled the nightly builds.", True),
        ("Celery needs more workers.", False),
        ("We are dropping Jenkins.", False),
        ("Drop the background colour.", False),
        ("We moved off Cron long ago.", False),
    ],
)
def test_a_reversal_gives_up_what_the_earlier_text_chose(later, reverses):
    earlier = "Background jobs and nightly builds run on Celery instead of Cron."
    assert reversals.reverses(later, earlier) == reverses


def test_a_sentence_survives_abbreviations_and_wrapped_lines():
    parts = [
        "Dr. J. Smith pays $4.50, e.g. for tea. ",
        "This sentence was wrapped by an editor at some seventy\nor eighty characters.\n\n".replace(
            "some", "about some"
        ),
        "1. First item\n",
        "| a. b | c |\n",
        "报销。",
        "End",
    ]
    assert sentences.split("".join(parts)) == parts


def test_an_excerpt_is_whole_sentences_around_the_answer():
    text = "Nothing of note is said here. " * 20 + "The kiwi bonus is $5,000 a year. " + "Nor is it said here. " * 20
    for most in range(45, 600, 7):
        shown = excerpts.excerpt(text, asking.asked("kiwi bonus").weights, most).strip("…")
        assert "The kiwi bonus is $5,000 a year." in shown and shown[0].isupper() and shown.endswith(".")


@given(st.lists(st.tuples(st.integers(20, 1600), st.integers(0, 1600), st.floats(0, 2))), st.integers(0, 7000))
def test_hits_never_get_more_than_the_room(sizes, room):
    claims = [budget.Claim(150, least, least + more, score) for least, more, score in sizes]
    given_bytes = budget.allot(claims, lambda shown: room)
    assert sum(given_bytes) + 150 * len(given_bytes) <= room
