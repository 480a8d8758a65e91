"""What get_context sends after the brief."""

import re
from functools import partial

import pytest

from tests.support.clients import PULSE, ok, together
from tests.support.conversations import SHOP, Conversation, note, undo

JOBS = "Company/Jobs.md"
SENTENCES = [
    f"Step {number} of the runbook says to check gauge number {number} and write it down." for number in range(40)
]


@pytest.fixture
def talk(project):
    """A conversation whose brief held one decision."""
    project.put(JOBS, note("Background jobs run on Celery."))
    talk = Conversation(project.agent("engineering"))
    assert "Celery" in talk.ask()
    return talk


def rewrite(project, path, text):
    etag = project.owner.read(path)["etag"]
    return ok(project.owner.write_file(file_name=path, content=text, expected_etag=etag))


def told_once(talk):
    told = talk.ask("thanks")
    assert talk.ask("thanks") == ""
    return told


def test_an_edit_is_corrected_with_its_last_text_whatever_the_prompt_and_counts_as_a_recall(project, talk):
    talk.agent.news()
    rewrite(project, JOBS, note("Background jobs run on RQ."))
    rewrite(project, JOBS, note("Background jobs run on Temporal."))
    assert talk.agent.news()[0]["recall"]
    told = told_once(talk)
    assert "## Corrections" in told and told.count("Temporal") == 1 and "RQ" not in told and "Celery" not in told
    rewrite(project, JOBS, note("Background jobs run on Celery."))
    assert "Celery" in told_once(talk)


def test_a_replacement_and_its_undoing_are_corrected(project, talk):
    new = ok(project.owner.remember(text="Use Temporal.", kind="decision", repo=SHOP, share="Company", replaces=JOBS))
    told = told_once(talk)
    assert f'replaces "{JOBS}"' in told and told.count("Use Temporal.") == 1 and "Celery" not in told
    assert "Celery" not in Conversation(talk.agent).ask("do background jobs run on Celery?")
    undo(project, new)
    told = told_once(talk)
    assert "holds again" in told and "Celery" in told and "no longer holds" in told


@pytest.mark.parametrize("how", ["removed", "deprecated", "erased"])
def test_a_note_that_ends_is_taken_back_without_its_text(project, talk, how):
    if how == "removed":
        ok(project.owner.move_note(path=JOBS, to="Company/Trash/Jobs.md"))
    elif how == "deprecated":
        rewrite(project, JOBS, note("Background jobs run on Celery.", status="deprecated"))
    else:
        ok(project.owner.erase_note(file_name=JOBS))
    told = told_once(talk)
    assert how in told and "Celery" not in told


def test_nothing_is_said_of_a_note_once_it_is_hidden(project, talk):
    project.grant("role:engineering", JOBS, "none")
    rewrite(project, JOBS, note("Background jobs run on Temporal."))
    assert talk.ask("background jobs") == ""


def test_what_was_read_with_another_tool_is_corrected_with_only_the_part_that_changed(project, talk):
    project.put("Company/Runbook.md", "## Steps\n\n" + " ".join(SENTENCES))
    ok(talk.agent.read("Company/Runbook.md"))
    assert talk.ask() == ""
    rewrite(project, "Company/Runbook.md", "## Steps\n\n" + " ".join(SENTENCES).replace("gauge number 31", "the valve"))
    told = told_once(talk)
    assert [line for line in told.splitlines() if line.startswith("  >")] == [
        "  > Step 31 of the runbook says to check the valve and write it down."
    ]


def test_news_comes_once_to_each_conversation_and_what_does_not_fit_comes_next(project, talk):
    other, ops = Conversation(talk.agent), project.agent("ops")
    other.ask()
    for number in range(30):
        ok(ops.log_agent_activity(summary=f"Host {number} is being moved", kind="finding", affects=["engineering"]))
    ok(ops.write(PULSE, "Pricing Tiers", "- Pro: $59"))
    ok(ops.write(PULSE, "Current Priorities", "- Moving hosts"))
    project.put("Company/Mail.md", note("Mail goes out through Postmark.", kind="gotcha"))
    project.put("Company/Fonts.md", note("Invoices use Noto.", repo="acme/billing"))

    at_once = together(*[talk.ask] * 6)
    in_turn = list(iter(other.ask, ""))
    for answers in at_once, in_turn:
        told = "".join(answers)
        assert max(map(len, answers)) <= 2000
        assert sorted(map(int, re.findall(r"Host (\d+)", told))) == list(range(30))
        assert [told.count(words) for words in ("Moving hosts", "Postmark", "$59", "Noto")] == [1, 1, 0, 0]


def test_a_warning_that_is_withdrawn_is_taken_back(project, talk):
    logged = ok(project.agent("ops").log_agent_activity(summary="The queue is down", affects=["all"]))
    assert "queue is down" in told_once(talk)
    undo(project, logged)
    assert f"log entry {logged['log_id']} · has been withdrawn" in told_once(talk)


def test_corrections_that_did_not_arrive_come_again(project, talk):
    logged = ok(project.agent("ops").log_agent_activity(summary="The queue is down", affects=["all"]))
    assert "queue is down" in talk.ask()
    undo(project, logged)
    ok(project.owner.move_note(path=JOBS, to="Trash/"))
    for told in talk.ask(), talk.ask(missed=True), talk.ask(missed=True):
        assert "has been withdrawn" in told and "is now removed" in told
    assert "## Corrections" not in talk.ask(restart=True)


def test_news_that_only_a_subagent_heard_reaches_the_next_session(project, talk):
    ok(project.agent("ops").log_agent_activity(summary="The queue is down", affects=["all"]))
    brief = Conversation(talk.agent).ask(subagent=True)
    assert "Celery" in brief and "queue is down" in brief
    assert "queue is down" in Conversation(talk.agent).ask()


def test_an_agent_hears_how_its_offers_ended(project):
    project.person("ana")
    agent = project.agent("member", person="ana")
    talk = Conversation(agent)
    assert talk.ask() == ""
    offer = partial(agent.remember, kind="decision", repo=SHOP, share="Company")
    kept, refused = (ok(offer(text=text))["proposal_id"] for text in ("Mail goes by Postmark.", "Tabs, not spaces."))
    assert talk.ask() == ""
    ok(project.owner.approve_proposal(proposal_id=kept))
    ok(project.owner.reject_proposal(proposal_id=refused, reason="The formatter decides that."))
    told = told_once(talk)
    assert f"Your offer {kept} was approved by owner" in told
    assert f"Your offer {refused} was rejected by owner, because:\n  > The formatter decides that." in told


def test_a_prompt_gets_the_whole_sentence_that_answers_it_once(project, talk):
    answer = "The pager rotation changes hands on Tuesdays, e.g. at 9.30 in Lisbon."
    project.put("Company/Runbook.md", "## Steps\n\n" + " ".join([*SENTENCES[:15], answer, *SENTENCES[15:]]))
    project.put("Company/Copy.md", answer)
    told = talk.ask("When does the pager rotation change hands?")
    assert told.count(answer) == 1 and len(told) <= 2000
    assert talk.ask("When does the pager rotation change hands?") == ""
    assert talk.ask("Which queue do background jobs run on?") == ""
    assert talk.ask("rename this variable") == ""


def test_a_long_prompt_is_answered_from_what_was_typed_and_is_stored_nowhere(project, talk):
    project.put("Company/Pager.md", "The pager rotation changes hands on Tuesdays.")
    pasted = "2026-01-01 12:00:00 INFO zqpasted request served\n" * 20_000
    prompt = f"```\n{pasted}```\nWhen does the pager rotation change hands?"
    assert "Tuesdays" in talk.ask(prompt)
    Conversation(talk.agent, session="zqsession").ask("zqtyped pager")
    # Asking for receipts waits until they are saved.
    assert "get_context" in str(ok(project.owner.list_receipts(agent=talk.agent.id)))
    for marker in "zqpasted", "zqtyped", "zqsession":
        assert not project.tables_holding(marker) and marker not in project.server.log


def test_old_conversations_are_forgotten(project, talk):
    with project.database() as conn:
        conn.execute(
            "UPDATE conversations SET used_at = now() - interval '15 days' WHERE project_id = %s", [project.id]
        )
        conn.execute(
            """INSERT INTO conversations SELECT project_id, caller_id, n::text, 1, state, now() - interval '1 day'
               FROM conversations, generate_series(1, 150) n WHERE project_id = %s""",
            [project.id],
        )
        Conversation(talk.agent).ask()
        [(count,)] = conn.execute("SELECT count(*) FROM conversations WHERE project_id = %s", [project.id])
    assert count == 100
    assert "Celery" in talk.ask()
