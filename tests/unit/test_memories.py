import pytest

from commonbrain.core.access.rules.access import Access
from commonbrain.core.access.rules.policy import Grant, Level, Principal, Space
from commonbrain.core.notes.rules import company_files, paths
from commonbrain.core.rules.refusal import Refusal
from commonbrain.memories.rules import similarity, spaces
from commonbrain.memories.rules.memory import Memory
from commonbrain.search.rules.strength import Closeness


def agent_in(*teams):
    person = Principal("ana", human=True, roles=("member",), teams=teams)
    agent = Principal("anas", human=False, roles=("member",), person="ana")
    rows = [person, agent, Space("People/ana", owner="ana")]
    for team in teams:
        rows += [Space(f"Teams/{team}"), Grant(f"team:{team}", f"Teams/{team}", Level.WRITE, f"Teams/{team}")]
    return Access(company_files.policy().changed(rows), agent)


@pytest.mark.parametrize(
    "share", ["Teams/eng", "teams/Eng/", "team:eng", "eng", "the eng team", "team", "My team", "True"]
)
def test_a_team_is_named_as_a_model_would_name_it(share):
    assert spaces.meant(agent_in("eng"), share) == "Teams/eng"


def test_team_is_the_company_for_someone_in_none_and_a_question_for_someone_in_two():
    assert spaces.meant(agent_in(), "team") == spaces.meant(agent_in("eng"), "everyone") == "Company"
    assert spaces.meant(agent_in("eng"), "private") == "People/ana"
    assert spaces.meant(agent_in("eng", "ops"), "team", also="Teams/ops") == "Teams/ops"
    with pytest.raises(Refusal, match="Teams/eng or Teams/ops"):
        spaces.meant(agent_in("eng", "ops"), "team")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("# Don't use v1.2 of libfoo. It leaks.", "dont-use-v1-2-of-libfoo"),
        ("Релизы выходят по вторникам", "релизы-выходят-по-вторникам"),
        ("任务队列使用 Redis。因为已经部署。", "任务队列使用-redis"),
        ("𠀀" * 200, "𠀀" * 56),
        ("../../.git/config", "git-config"),
        ("🎉", ""),
    ],
)
def test_a_memory_is_named_by_its_first_words_in_any_script(text, name):
    memory = Memory(text, "gotcha", "", "normal")
    assert memory.name == name
    if name:
        paths.check_new(paths.note(str(memory.path_in("Company"))))


@pytest.mark.parametrize(
    ("old", "new", "is_similar"),
    [
        ("The Pro plan costs $49 a month.", "Pro is now $59 per month.", True),
        ("Intro.\n\n- Logs are kept for 30 days.\n- Other.", "We keep logs for 90 days.", True),
        ("任务队列使用 Redis。", "任务队列改用 Kafka。", True),
        ("We decided to always use Redis.", "We decided to always use tabs.", False),
        ("The Pro plan costs $49 a month.", "The office has 49 desks.", False),
    ],
)
def test_texts_are_similar_if_they_share_a_subject(old, new, is_similar):
    assert (similarity.resemblance(new, old).score >= similarity.LEAST_SCORE) is is_similar


def test_a_short_text_that_is_close_in_meaning_is_similar_in_any_words():
    new, old = "Inactive users are removed after six months.", "Accounts are deleted after a year without a login."
    assert similarity.resemblance(new, old, closeness=Closeness(0.64, 1)) == (similarity.LEAST_SCORE, old)
    assert similarity.resemblance(new, old, closeness=Closeness(0.45, 1)).score < similarity.LEAST_SCORE
    assert similarity.resemblance(new, f"{old} " * 10, closeness=Closeness(0.64, 1)).score < similarity.LEAST_SCORE


def test_less_closeness_will_do_if_it_stands_out_and_no_shared_word_explains_it():
    def is_similar(new, *, stands_out):
        old = "The database is copied to another region every night."
        return similarity.resemblance(new, old, closeness=Closeness(0.53, 1, stands_out)).score > 0

    assert is_similar("Offsite DB backups run hourly.", stands_out=True)
    assert not is_similar("Offsite DB backups run hourly.", stands_out=False)
    assert not is_similar("The database has a read replica for reports.", stands_out=True)


def test_a_price_is_the_rival_of_a_price_and_not_of_a_time():
    price = "We offer a $5,000 referral bonus for any new hire that comes from an employee's own network."
    old = f"The employee is paid within 90 days.\n\n{price}"
    assert similarity.resemblance("The referral bonus is $6,000.", old, "Referral Bonuses").sentence == price
