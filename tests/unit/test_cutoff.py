"""Which hits are worth showing, and when a passage is still a lead."""

from collections import defaultdict

from commonbrain.search.rules import asking, cutoff
from commonbrain.search.rules.cutoff import Contender
from commonbrain.search.rules.strength import STRONG, Closeness, Judge


def judged(query, text, cosine=None, absent=()):
    asked = asking.asked(query)
    holders = defaultdict(lambda: 3, {need.term: 0 for need in asked.needs if need.word in absent})
    closeness = Closeness() if cosine is None else Closeness(cosine, trust=1)
    return Judge(asked, holders, 100).judge("", text, closeness)


def shown(query, *hits):
    contenders = [Contender(relevance, judged(query, text, cosine), False) for text, relevance, cosine in hits]
    verdicts = cutoff.worth_showing(asking.asked(query), contenders, is_answered=True)
    return [text for (text, _, _), is_shown in zip(hits, verdicts, strict=True) if is_shown]


def test_one_word_of_a_term_in_another_sense_does_not_come_along():
    celery, salary = "Background jobs run on Celery.", "Salaries are reviewed for every job each April."
    redis = "We use Redis for the job queue."
    for query in "background jobs", "What did we decide about background jobs?":
        assert shown(query, (celery, 1, 0.62), (salary, 0.73, 0.28), (redis, 0.48, 0.39)) == [celery, redis]


def test_a_piece_of_a_code_does_not_come_along():
    fixed, audit, refunds = "It was fixed in 2.14.1.", "The SOC 2 audit is due.", "Refunds take 14 days."
    assert shown("2.14.1", (fixed, 1, None), (audit, 0.6, None), (refunds, 0.6, None)) == [fixed]
    assert shown("2.14.1", (fixed, 1, 0.4), (audit, 0.6, 0.1)) == [fixed]


def test_by_words_alone_a_question_keeps_hits_that_fall_further_behind():
    query, best, other = "Where did Ana hold the spring offsite?", "Ana ran the spring offsite.", "Ana booked Lisbon."
    assert shown(query, (best, 1, None), (other, 0.3, None)) == [best, other]
    assert shown(query, (best, 1, 0.7), (other, 0.3, 0.1)) == [best]


def test_a_passage_that_lacks_only_the_time_asked_about_is_a_lead_and_no_answer():
    query, absent = "Which outage hit the checkout in October 2026?", ("october", "2026")
    judgement = judged(query, "The checkout was down for an hour.", absent=absent)
    assert judgement.is_a_lead and judgement.strength < STRONG
    assert not judged(query, "Lunch is at noon.", absent=absent).is_a_lead
