"""Nothing crosses a boundary without a person's yes, and no agent can give it."""

import asyncio
from functools import partial
from types import SimpleNamespace

import pytest
from temporalio.client import Client

from tests.support.clients import PULSE, ok, together

PLAN = "Teams/core/Plan.md"


@pytest.fixture
def team(project):
    people = {"ana": project.person("ana", teams=["core"]), "lead": project.person("lead", leads=["core"])}
    people["bo"] = project.person("bo", teams=["core"], leads=["other"])
    agents = {f"{name}s": project.agent(id=f"{name}s", person=name) for name in people}
    ok(agents["anas"].capture_note(text="The zebra idea", path="idea"))
    return SimpleNamespace(**people, **agents)


def offer(team, target="Teams/core/Idea.md", **more):
    result = team.anas.share_note(source="People/ana/idea.md", target=target, reason="For the team", **more)
    assert result["status"] == "PENDING_APPROVAL", result
    return result["proposal_id"]


def test_a_shared_note_goes_live_when_the_lead_approves_and_everyone_hears(project, team):
    proposal = offer(team)
    assert team.bos.read("Teams/core/Idea.md")["status"] == "NOT_FOUND"
    asked = team.leads.news()[-1]
    assert (asked["proposal_id"], asked["relevance"]) == (proposal, "affects_you")
    assert "zebra" not in str([asked, team.leads.get_proposal(proposal_id=proposal)])
    assert (
        team.bo.get_proposal(proposal_id=proposal)["status"] == "NOT_FOUND"
        and not team.bo.list_proposals()["proposals"]
    )

    shown = team.lead.get_proposal(proposal_id=proposal)
    assert (shown["agent_id"], shown["compact_summary"], shown["diffs"][0]["diff"]) == (
        "anas",
        "For the team",
        "+The zebra idea",
    )
    assert {"person:bo", "agent:bos"} < set(shown["audience"]) and "source" not in shown
    ok(team.ana.write("People/ana/idea.md", "", "Changed since", old_text="The zebra idea"))
    assert team.lead.approve_proposal(proposal_id=proposal)["proposal_status"] == "approved"

    theirs, mine = team.bos.news()[-1], team.anas.news()[-1]
    assert (theirs["diff"], theirs["actor"], theirs["approved_by"]) == ("+The zebra idea", "member/anas", ["lead"])
    assert "source" not in theirs and mine["source"] == "People/ana/idea.md"
    assert mine["relevance"] == "affects_you" and "is live" in mine["hint"]
    assert team.bos.get_history(file_name="Teams/core/Idea.md")["revisions"][0]["approved_by"] == ["lead"]


def test_two_people_who_approve_at_once_apply_it_once(project, team):
    ok(team.lead.write(PLAN, "Ideas", "- first", "create"))
    proposal = offer(team, PLAN, mode="append", heading="Ideas")
    results = together(*(partial(who.approve_proposal, proposal_id=proposal) for who in (team.lead, project.owner)))
    assert sorted(each["status"] for each in results) == ["CONFLICT", "ok"]
    assert team.bo.read(PLAN)["content"].count("zebra") == 1


@pytest.mark.parametrize("meanwhile", ["edited", "erased", "denied", "revoked"])
def test_a_proposal_whose_ground_has_moved_is_superseded_and_its_author_told(project, team, meanwhile):
    etag = ok(team.lead.write(PLAN, "Goals", "old", "create"))["new_etag"]
    proposal = team.anas.write(PLAN, "Goals", "proposed", expected_etag=etag)["proposal_id"]
    ok(
        {
            "edited": lambda: team.lead.write(PLAN, "Goals", "newer"),
            "erased": lambda: team.lead.erase_note(file_name=PLAN),
            "denied": lambda: team.lead.set_grant(subject="person:ana", target=PLAN, level="read"),
            "revoked": lambda: project.owner.revoke_key(key_id=team.anas.key_id),
        }[meanwhile]()
    )
    assert team.lead.approve_proposal(proposal_id=proposal)["proposal_status"] == "superseded"
    assert "proposed" not in str(team.lead.read(PLAN))
    told = [entry for entry in team.ana.news() if entry["type"] == "proposal_superseded"]
    assert [(entry["proposal_id"], entry["relevance"]) for entry in told] == [(proposal, "affects_you")]


def test_an_offer_outlasts_a_disconnect_unless_a_person_then_revokes_the_key(project, team):
    kept, distrusted = (offer(team, f"Teams/core/{name}.md") for name in "ab")
    ok(team.anas.delete_connection())
    assert team.lead.approve_proposal(proposal_id=kept)["proposal_status"] == "approved"
    ok(project.owner.revoke_key(key_id=team.anas.key_id))
    assert team.lead.approve_proposal(proposal_id=distrusted)["proposal_status"] == "superseded"


def test_only_the_right_person_decides(project, team):
    proposal = offer(team)
    for agent in project.agent("admin"), team.leads, team.anas:
        for decide in agent.approve_proposal, agent.reject_proposal, agent.get_approval_code:
            assert decide(proposal_id=proposal, reason="Because")["status"] == "FORBIDDEN"
    assert team.bo.approve_proposal(proposal_id=proposal)["status"] == "NOT_FOUND"
    assert team.ana.approve_proposal(proposal_id=proposal)["status"] == "FORBIDDEN"
    assert team.anas.get_proposal(proposal_id=proposal)["status"] == "pending"


def test_deciding_takes_reading_the_target(project, team):
    ok(team.lead.write(PLAN, "Pay", "bands", "create"))
    proposal = team.anas.write(PLAN, "Pay", "more", "append")["proposal_id"]
    project.grant("person:lead", f"{PLAN}#pay", "none")
    assert team.lead.approve_proposal(proposal_id=proposal)["status"] == "NOT_FOUND"


def test_an_approver_edits_or_rejects_with_a_reason_and_an_author_withdraws(team):
    edited, rejected, withdrawn = (offer(team, f"Teams/core/{name}.md") for name in "abc")
    ok(team.lead.approve_proposal(proposal_id=edited, text="The horse idea\n"))
    assert team.bo.read("Teams/core/a.md")["content"] == "The horse idea\n"
    assert team.lead.reject_proposal(proposal_id=rejected)["status"] == "INVALID"
    ok(team.lead.reject_proposal(proposal_id=rejected, reason="Too early"))
    assert (
        team.anas.news()[-1]["reason"] == team.anas.get_proposal(proposal_id=rejected)["reviewer_note"] == "Too early"
    )
    assert team.bos.withdraw_proposal(proposal_id=withdrawn)["status"] == "NOT_FOUND"
    ok(team.anas.withdraw_proposal(proposal_id=withdrawn))
    assert team.lead.approve_proposal(proposal_id=withdrawn)["proposal_status"] == "withdrawn"
    assert [each["file"] for each in team.bo.get_brain_index(within="Teams/core")["files"]] == ["Teams/core/a.md"]


def test_a_resent_proposal_or_decision_counts_once(project, team):
    proposal = offer(team)
    assert offer(team) == proposal
    first, again = (team.lead.approve_proposal(proposal_id=proposal, idempotency_key="k") for _ in range(2))
    assert again == first | {"replayed": True}


def test_several_proposals_are_decided_in_one_go(project):
    member = project.agent()
    ids = [member.write(PULSE, "Open Decisions", f"- {n}", "append")["proposal_id"] for n in range(3)]
    page = project.owner.list_proposals(limit=2)
    assert [
        each["proposal_id"] for each in page["proposals"] + project.owner.list_proposals(after=ids[1])["proposals"]
    ] == ids
    results = project.owner.decide_proposals(proposal_ids=[ids[0], "pr_none", *ids[1:]], verdict="approve")["results"]
    assert [each["status"] for each in results] == ["ok", "NOT_FOUND", "ok", "ok"]
    assert member.read(PULSE, "Open Decisions")["content"] == "- 0\n- 1\n- 2"


def test_a_space_can_require_a_second_person(project, team):
    ok(team.lead.set_space(space="Teams/core", second_person=True))
    proposal = team.leads.write(PLAN, "Goals", "Ship", "create")
    assert proposal["approvers"] == ["owner"]
    assert team.lead.approve_proposal(proposal_id=proposal["proposal_id"])["status"] == "FORBIDDEN"
    assert project.owner.approve_proposal(proposal_id=proposal["proposal_id"])["proposal_status"] == "approved"


def test_a_note_offered_to_a_person_is_theirs_to_accept(project, team):
    proposal = offer(team, "People/bo")
    assert project.owner.approve_proposal(proposal_id=proposal)["status"] == "NOT_FOUND"
    ok(team.bo.approve_proposal(proposal_id=proposal))
    assert team.bos.read("People/bo/idea.md")["content"] == "The zebra idea\n"
    told = team.anas.news()[-1]
    assert (told["proposal_id"], told["relevance"]) == (proposal, "affects_you") and "is live" in told["hint"]


def test_sharing_a_space_takes_its_owner_and_then_its_recipient(team):
    proposal = team.anas.share_space(space="People/ana", subject="person:bo", access="write")["proposal_id"]
    assert team.bo.approve_proposal(proposal_id=proposal)["status"] == "NOT_FOUND"
    assert team.ana.approve_proposal(proposal_id=proposal)["approvers"] == ["bo"]
    assert team.bo.read("People/ana/idea.md")["status"] == "NOT_FOUND"
    ok(team.bo.approve_proposal(proposal_id=proposal))
    ok(team.bo.write("People/ana/idea.md", "", "Agreed", "append"))
    assert team.bo.share_space(space="People/ana", subject="person:ana", access="none")["status"] == "FORBIDDEN"
    assert team.bo.set_grant(subject="everyone", target="People/ana", level="read")["status"] == "FORBIDDEN"
    assert team.anas.share_space(space="People/ana", subject="person:bo", access="none")["status"] == "ok"
    assert team.bo.read("People/ana/idea.md")["status"] == "NOT_FOUND"


def test_a_shared_note_keeps_its_label(team):
    ok(team.ana.label_note(path="People/ana/idea.md", sensitivity="confidential"))
    proposal = team.ana.share_note(source="People/ana/idea.md", target="Teams/core")["proposal_id"]
    assert "zebra" not in str(team.anas.get_proposal(proposal_id=proposal))
    ok(team.lead.approve_proposal(proposal_id=proposal))
    assert (team.bo.read("Teams/core/idea.md")["sensitivity"], team.bos.read("Teams/core/idea.md")["status"]) == (
        "confidential",
        "NOT_FOUND",
    )


@pytest.mark.anyio
async def test_a_signal_counts_only_with_a_fresh_code_for_that_proposal_and_verdict(project, team):
    temporal = await Client.connect(project.server.temporal_address)
    proposal, other, spent = (offer(team, f"Teams/core/{name}.md") for name in "abc")
    code, others, used, late = (
        team.lead.get_approval_code(proposal_id=id) for id in (proposal, other, spent, proposal)
    )
    query = f'BrainProject = "{project.id}" AND BrainKind = "share_note" AND BrainSpace = "Teams/core"'
    while (await temporal.count_workflows(query)).count < 3:
        await asyncio.sleep(0.1)
    workflow, finished = (temporal.get_workflow_handle(each["workflow_id"]) for each in (code, used))
    assert "waits for a person" in await (await workflow.describe()).static_summary()
    await finished.signal("decide", {"verdict": "approve", "code": used["code"]})
    assert await finished.result() == "approved"
    with project.database() as conn:
        conn.execute(
            "UPDATE codes SET expires_at = now() WHERE digest = encode(sha256(%s), 'hex')", [late["code"].encode()]
        )

    forged = [{"verdict": "approve", "code": each["code"]} for each in (others, used, late)]
    forged += [{"verdict": "approve"}, {"verdict": "reject", "code": code["code"]}, {"decision": "ch_\0"}, "approve", 7]
    for payload in forged:
        await workflow.signal("decide", payload)
    await workflow.signal("decide")
    await workflow.signal("decide", args=[1, 2])
    # Signals are taken in order, so this is the first that counts only if all of those were ignored.
    reject = team.lead.get_approval_code(proposal_id=proposal, verdict="reject", reason="Not the zebra")
    await workflow.signal("decide", {"verdict": "reject", "code": reject["code"]})
    assert await workflow.result() == "rejected"
    assert team.anas.get_proposal(proposal_id=proposal)["reviewer_note"] == "Not the zebra"
    assert team.anas.get_proposal(proposal_id=other)["status"] == "pending"
    assert "Ignored a decide signal" in project.server.log


@pytest.mark.parametrize("meanwhile", ["labelled", "hidden", "partly hidden"])
def test_an_offer_does_not_outlast_a_stricter_label_or_a_denial_on_its_source(project, team, meanwhile):
    ok(team.lead.write(PLAN, "Ideas", "- zebra", "create"))
    proposal = team.anas.share_note(source=PLAN, target="Company/Plan.md")["proposal_id"]
    if meanwhile == "labelled":
        ok(team.lead.label_note(path=PLAN, sensitivity="restricted"))
    else:
        project.grant("person:ana", PLAN if meanwhile == "hidden" else f"{PLAN}#Ideas", "none")
    assert "zebra" not in str(team.anas.get_proposal(proposal_id=proposal))
    assert project.owner.approve_proposal(proposal_id=proposal)["proposal_status"] == "superseded"
    assert team.bos.read("Company/Plan.md")["status"] == "NOT_FOUND"


def test_taking_access_away_also_ends_an_offer_of_it_that_still_waits(team):
    share = partial(team.ana.share_space, space="People/ana", subject="person:bo")
    grant = partial(team.ana.set_grant, target="People/ana", subject="person:bo")
    for revoke in partial(share, access="none"), partial(share, access="none"), partial(grant, level="none"):
        proposal = share(access="read")["proposal_id"]
        ok(revoke())
        assert team.bo.approve_proposal(proposal_id=proposal)["proposal_status"] == "superseded"
        assert team.bo.read("People/ana/idea.md")["status"] == "NOT_FOUND"


def test_a_proposal_shows_its_approver_no_heading_that_is_hidden_from_them(project, team):
    text = "## Ideas\n\nfirst\n\n## Review of the lead\n\nzebra\n"
    ok(team.ana.write_file(file_name=PLAN, content=text))
    project.grant("person:lead", f"{PLAN}#Review of the lead", "none")
    etag = team.anas.read(PLAN)["etag"]
    proposal = team.anas.write(PLAN, "", text.replace("first", "second"), expected_etag=etag)["proposal_id"]
    shown = team.lead.get_proposal(proposal_id=proposal)
    assert "+second" in shown["diffs"][0]["diff"] and "zebra" not in str(shown)
    assert "zebra" in project.owner.get_proposal(proposal_id=proposal)["patch_content"]


def test_an_agents_proposal_keeps_no_copy_of_a_note_that_was_labelled_out_of_its_reach(team):
    ok(team.lead.write(PLAN, "Ideas", "- zebra", "create"))
    etag = team.anas.read(PLAN)["etag"]
    proposal = team.anas.write(PLAN, "Ideas", "- zebra\n- more", expected_etag=etag)["proposal_id"]
    assert "zebra" in team.anas.get_proposal(proposal_id=proposal)["patch_content"]
    ok(team.lead.label_note(path=PLAN, sensitivity="restricted"))
    shown = str([team.anas.get_proposal(proposal_id=proposal), team.anas.list_proposals()])
    assert "zebra" not in shown and "Plan" not in shown


def test_a_proposal_does_not_follow_a_name_to_another_heading(team):
    ok(team.lead.write(PLAN, "Goals", "old", "create"))
    proposal = team.anas.write(PLAN, "Goals", "proposed", "append")["proposal_id"]
    ok(team.lead.write(PLAN, "Goals", "Past goals", "rename"))
    ok(team.lead.write(PLAN, "Goals", "new", "create"))
    assert team.lead.approve_proposal(proposal_id=proposal)["proposal_status"] == "superseded"


def test_a_proposed_removal_is_superseded_when_the_note_gains_text(team):
    ok(team.lead.write(PLAN, "Goals", "old", "create"))
    proposal = team.anas.move_note(path=PLAN, to="Trash/")["proposal_id"]
    ok(team.bo.write(PLAN, "Goals", "worth keeping", "append"))
    assert team.lead.approve_proposal(proposal_id=proposal)["proposal_status"] == "superseded"


def test_what_no_person_could_approve_is_refused_at_once(project):
    agent, other = project.agent(), project.agent()
    home = f"Agents/{agent.id}"
    source = ok(agent.capture_note(text="The zebra idea"))["path"]
    refused = agent.share_note(source=source, target=f"{home}/Copy.md")
    assert refused["status"] == "INVALID" and f"nobody who decides for {home}" in refused["error"]
    assert other.list_proposals()["proposals"] == agent.list_proposals()["proposals"] == []

    opened = agent.share_space(space=home, subject="everyone", access="propose")["proposal_id"]
    assert project.owner.approve_proposal(proposal_id=opened)["proposal_status"] == "approved"
    assert other.write(source, "", "More", "append")["approvers"] == ["owner"]


def test_a_proposal_into_the_space_of_a_person_who_left_is_refused(project, team):
    offered = team.ana.share_space(space="People/ana", subject="person:bo", access="propose")["proposal_id"]
    ok(team.bo.approve_proposal(proposal_id=offered))
    ok(project.owner.remove_person(person_id="ana"))
    assert team.bo.write("People/ana/idea.md", "", "More", "append")["status"] == "INVALID"


def test_the_terminal_shows_an_approver_what_only_a_model_would_read(project, brain):
    proposal = project.agent().write(PULSE, "Open Decisions", "- Hire\U000e0041\u200b", "append")["proposal_id"]
    assert "+- Hire<U+E0041><U+200B>" in brain.run("approvals", "show", proposal).stdout


def test_a_link_to_a_private_note_is_not_said_to_be_seen_by_the_company(team):
    link = team.anas.propose_link(from_path=PULSE, to_path="People/ana/idea.md", kind="related", reason="Mine")
    assert team.ana.get_proposal(proposal_id=link["proposal_id"])["audience"] == ["agent:anas", "person:ana"]
