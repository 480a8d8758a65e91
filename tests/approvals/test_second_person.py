"""What an approver's edit shows, and spaces in which nothing goes live on one person's word."""

import json
from functools import partial
from types import SimpleNamespace

import pytest
from temporalio.client import Client

from tests.support.clients import HTTP, PULSE, ok
from tests.support.visitors import visitor

SPACE, PLAN = "Teams/core", "Teams/core/Plan.md"


@pytest.fixture
def team(project):
    lead, ana = project.person("lead", leads=["core"]), project.person("ana", teams=["core"])
    ok(lead.write(PLAN, "Goals", "- Ship", "create"))
    ok(lead.set_space(space=SPACE, second_person=True))
    return SimpleNamespace(lead=lead, ana=ana, owner=project.owner, bo=project.person("bo"))


def approve(person, asked, **more):
    assert asked["status"] == "PENDING_APPROVAL", asked
    decided = person.approve_proposal(proposal_id=asked["proposal_id"], **more)
    return decided.get("proposal_status", decided["status"])


def test_everyone_sees_the_text_that_landed_and_who_changed_it(project):
    agent, ops = project.agent("member", "helper"), project.agent("ops")
    asked = agent.write(PULSE, "Pricing Tiers", "- Pro: $590", summary="Pro costs $590")
    assert approve(project.owner, asked, text="- Pro: $59") == "approved"

    for reader in agent, project.owner:
        shown = reader.get_proposal(proposal_id=asked["proposal_id"])
        assert (shown["patch_content"], shown["edited_by"]) == ("- Pro: $59", ["owner"])
        assert "$590" not in str([shown, reader.list_proposals(status="all"), reader.get_history(file_name=PULSE)])
    for reader in agent, ops:
        entry = reader.news()[-1]
        assert (entry["diff"], entry["edited_by"]) == ("+- Pro: $59", ["owner"]) and "edited" in entry["hint"]
    browser = visitor(project)
    for page in "", "activity", f"approvals/{asked['proposal_id']}":
        text = browser.text(page)
        assert "$590" not in text and "edited by" in text.lower(), page


def test_an_agent_does_not_overwrite_its_approvers_words_unseen(project):
    agent = project.agent("member")
    approve(project.owner, agent.write(PULSE, "Pricing Tiers", "- Pro: $590"), text="- Pro: $59")
    assert agent.write(PULSE, "Pricing Tiers", "- Pro: $590 again")["status"] == "CONFLICT"


def test_a_recipients_edit_of_a_gift_stays_in_their_space(project):
    ana, bo = project.person("ana"), project.person("bo")
    ok(ana.capture_note(text="An idea", path="idea"))
    asked = ana.share_note(source="People/ana/idea.md", target="People/bo")
    assert approve(bo, asked, text="A zebra of an idea") == "approved"
    assert "zebra" not in str([ana.get_proposal(proposal_id=asked["proposal_id"]), ana.news()])


def test_a_lead_or_a_member_who_saves_there_waits_for_someone_else(team):
    for writer in team.lead, team.ana:
        asked = writer.write(PLAN, "Goals", f"- {writer.id}", "append")
        assert approve(writer, asked) == "FORBIDDEN" and writer.id not in team.ana.read(PLAN)["content"]
        assert approve(team.owner, asked) == "approved"
    assert team.lead.move_note(path=PLAN, to="Other.md")["status"] == "PENDING_APPROVAL"


def test_an_approver_who_edits_becomes_an_author(team):
    asked = team.ana.write(PLAN, "Goals", "- Hire", "append")
    assert approve(team.lead, asked, text="- Fire") == "pending"
    assert approve(team.lead, asked) == "FORBIDDEN" and team.ana.read(PLAN, "Goals")["content"] == "- Ship"
    shown = team.owner.get_proposal(proposal_id=asked["proposal_id"])
    assert "+- Fire" in shown["diffs"][0]["diff"]
    assert approve(team.owner, asked, text="- Wait", text_etag=shown["text_etag"]) == "pending"
    shown = team.lead.get_proposal(proposal_id=asked["proposal_id"])
    assert approve(team.lead, asked, text_etag=shown["text_etag"]) == "approved"
    assert team.ana.read(PLAN, "Goals")["content"] == "- Ship\n- Wait"


def test_a_yes_to_the_proposed_text_is_no_yes_to_anothers_edit(project, team, brain):
    asked = team.ana.write(PLAN, "Goals", "- Hire", "append")
    proposal = asked["proposal_id"]
    before = team.owner.get_proposal(proposal_id=proposal)
    assert approve(team.lead, asked, text="- Fire") == "pending"
    assert approve(team.owner, asked) == "CONFLICT"
    assert approve(team.owner, asked, text_etag=before["text_etag"]) == "CONFLICT"
    [result] = team.owner.decide_proposals(proposal_ids=[proposal], verdict="approve")["results"]
    assert result["status"] == "CONFLICT" and team.ana.read(PLAN, "Goals")["content"] == "- Ship"

    etag = team.owner.get_proposal(proposal_id=proposal)["text_etag"]
    assert etag in brain.text("approvals", "show", proposal)
    assert "approved" in brain.text("approvals", "approve", proposal, "--text-etag", etag, terminal=True)


@pytest.mark.anyio
async def test_a_code_approves_only_the_text_that_its_person_has_seen(project, team, brain):
    asked = team.ana.write(PLAN, "Goals", "- Hire", "append")
    proposal = asked["proposal_id"]
    get_code = partial(team.owner.get_approval_code, proposal_id=proposal)
    before, early = team.owner.get_proposal(proposal_id=proposal), ok(get_code())
    assert approve(team.lead, asked, text="- Fire") == "pending"
    assert get_code()["status"] == get_code(text_etag=before["text_etag"])["status"] == "CONFLICT"
    ok(get_code(verdict="reject", reason="No"))

    etag = team.owner.get_proposal(proposal_id=proposal)["text_etag"]
    printed = brain.text("approvals", "code", proposal, "--text-etag", etag, terminal=True)
    temporal = await Client.connect(project.server.temporal_address)
    workflow = temporal.get_workflow_handle(early["workflow_id"])
    await workflow.signal("decide", json.loads(printed[printed.index("{") :]))
    assert await workflow.result() == "approved"
    assert team.ana.read(PLAN, "Goals")["content"] == "- Ship\n- Fire"


def test_an_agent_with_no_person_needs_two_people(project, team):
    agent = project.agent(id="bot")
    assert approve(team.owner, team.lead.set_grant(subject="agent:bot", target=SPACE, level="write")) == "approved"
    asked = agent.write(PLAN, "Goals", "- Bot", "append")
    assert [approve(each, asked) for each in (team.lead, team.lead, team.owner)] == ["pending", "FORBIDDEN", "approved"]


def test_one_admin_does_not_give_both_steps_of_a_share(team):
    asked = team.ana.share_space(space=SPACE, subject="everyone", access="read")
    assert [approve(team.owner, asked), approve(team.owner, asked)] == ["pending", "FORBIDDEN"]
    assert team.bo.read(PLAN)["status"] == "NOT_FOUND"
    assert approve(team.lead, asked) == "approved" and team.bo.read(PLAN)["status"] == "ok"


def test_access_widens_with_two_people_and_narrows_at_once(team):
    assert team.lead.set_grant(subject="person:ana", target=f"{PLAN}#Goals", level="none")["status"] == "ok"
    lifted = team.lead.remove_grant(subject="person:ana", target=f"{PLAN}#Goals")
    given = team.lead.set_grant(subject="person:bo", target=PLAN, level="read")
    assert "Ship" not in str([team.ana.read(PLAN), team.bo.read(PLAN)])
    assert "person:bo" in str(team.owner.get_proposal(proposal_id=given["proposal_id"])["diffs"])
    assert approve(team.owner, given) == "approved" and "Ship" in team.bo.read(PLAN)["content"]
    ok(team.lead.set_grant(subject="person:ana", target=f"{PLAN}#Goals", level="read"))
    assert approve(team.owner, lifted) == "approved"


def test_a_waiting_grant_does_not_undo_a_later_denial(team):
    given = team.lead.set_grant(subject="person:bo", target=PLAN, level="read")
    ok(team.lead.set_grant(subject="person:bo", target=PLAN, level="none"))
    assert approve(team.owner, given) == "superseded"


def test_an_undo_and_switching_it_off_need_the_second_person_too(team):
    log_id = team.owner.approve_proposal(proposal_id=team.lead.write(PLAN, "Goals", "- Hire", "append")["proposal_id"])[
        "log_id"
    ]
    asked = team.lead.undo(log_id=log_id, expected_etag=team.lead.preview_undo(log_id=log_id)["etag"])
    assert "Hire" in team.ana.read(PLAN)["content"]
    assert approve(team.owner, asked) == "approved" and "Hire" not in team.ana.read(PLAN)["content"]
    assert approve(team.owner, team.lead.set_space(space=SPACE, second_person=False)) == "approved"
    assert team.lead.write(PLAN, "Goals", "- Alone", "append")["status"] == "ok"


def test_a_sole_admin_is_not_locked_out_of_the_company(project):
    ok(project.owner.set_space(space="Company", second_person=True))
    assert "second person" in project.owner.write(PULSE, "Pricing Tiers", "- Pro")["error"]
    assert project.agent("sales").log_agent_activity(summary="On one word")["status"] != "ok"
    assert project.owner.set_space(space="Company", second_person=False)["status"] == "ok"


def test_a_recipient_is_not_the_second_person_for_a_leads_share(team):
    asked = team.lead.share_space(space=SPACE, subject="person:bo", access="read")
    assert approve(team.bo, asked) != "approved" and team.bo.read(PLAN)["status"] == "NOT_FOUND"
    assert [approve(team.owner, asked), approve(team.bo, asked)] == ["pending", "approved"]


def test_whoever_asks_for_a_share_may_still_accept_it(team):
    asked = team.ana.share_space(space=SPACE, subject="person:ana", access="read")
    assert [approve(team.lead, asked), approve(team.ana, asked)] == ["pending", "approved"]
    asked = team.owner.share_space(space=SPACE, subject="everyone", access="read")
    assert [approve(each, asked) for each in (team.owner, team.lead, team.owner)] == [
        "FORBIDDEN",
        "pending",
        "approved",
    ]


def test_a_lead_and_an_admin_are_enough_to_share_with_everyone(team):
    assert approve(team.owner, team.lead.share_space(space=SPACE, subject="everyone", access="read")) == "approved"


def test_a_refused_upload_names_the_rule(team):
    address = f"{team.lead.url}/api/v1/documents"
    reply = HTTP.post(address, params={"name": "a.txt", "into": SPACE}, content=b"Hello", headers=team.lead.headers)
    assert "needs a second person" in reply.json()["error"]
