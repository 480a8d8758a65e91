"""What deciders and authors are shown of a proposal as the project moves on."""

from lxml import html

from tests.support.clients import ok
from tests.support.jargon import words_of
from tests.support.visitors import sent, visitor

NOTE = "Company/Plans/q3.md"


def text_of(page, element_id):
    return " ".join(html.fromstring(page).get_element_by_id(element_id).text_content().split())


def propose(agent, text, mode="replace", heading="Plan"):
    etag = agent.read(NOTE, heading)["etag"] if mode == "replace" else None
    return ok(agent.write(NOTE, heading, text, mode, f"Say {text}", expected_etag=etag))["proposal_id"]


def rewrite(project, text):
    ok(project.owner.write(NOTE, "Plan", text, expected_etag=project.owner.read(NOTE, "Plan")["etag"]))


def test_a_rejection_reaches_its_author_and_the_other_deciders_by_title_and_link(project):
    project.put(NOTE, "## Plan\n\nMay.\n")
    ana, ben = project.person("ana", name="Ana Silva", roles=["admin"]), project.person("ben")
    proposal = propose(ben, "June")
    ok(ana.reject_proposal(proposal_id=proposal, reason="Too late"))
    for page in visitor(project, ben).text(), visitor(project).text("activity"):
        links = {link.text_content(): link.get("href") for link in html.fromstring(page).iter("a")}
        assert links["“Say June” was rejected by Ana Silva"].endswith(proposal) and "Too late" in page
    assert "Say June" not in visitor(project, project.person("cy")).text("activity")


def test_a_title_is_kept_from_an_author_who_may_no_longer_read_the_note(project):
    project.put(NOTE, "## Plan\n\nMay.\n")
    ben = project.person("ben")
    ok(project.owner.reject_proposal(proposal_id=propose(ben, "June"), reason="No"))
    project.grant("person:ben", NOTE, "none")
    page = visitor(project, ben).text("activity")
    assert "A proposal was rejected" in page and "June" not in page


def test_a_proposal_whose_text_has_moved_says_so_and_a_late_edit_is_handed_back(project):
    project.put(NOTE, "## Plan\n\nMay.\n")
    agent, browser = project.agent(), visitor(project)
    proposal = propose(agent, "June")
    address = f"approvals/{proposal}"
    assert "Out of date" not in browser.text(address) + browser.text("approvals")
    rewrite(project, "July.")
    page = browser.text(address)
    assert "July." in text_of(page, "current") and "/approve" not in page and "Send it back" in page
    assert "Out of date" in browser.text("approvals")
    assert project.person("ben").preview_proposals(proposal_ids=[proposal])["previews"] == {}

    late = browser.post(f"{address}/approve", text="The end of June")
    assert late.status_code == 409 and "The end of June" in text_of(late.text, "unsaved")
    assert "July." in text_of(late.text, "current") and project.owner.read(NOTE, "Plan")["content"] == "July."


def test_an_append_is_shown_beside_the_text_as_it_is_now(project):
    project.put(NOTE, "## Plan\n\n- Lisbon\n")
    proposal = propose(project.agent(), "- Porto", "append")
    rewrite(project, "- Madrid")
    page = visitor(project).text(f"approvals/{proposal}")
    assert "Madrid" in page and "Lisbon" not in page and "/approve" in page


def test_nobody_approves_a_text_that_was_edited_after_their_page_was_loaded(project):
    project.put(NOTE, "## Plan\n\nMay.\n")
    ana, agent, browser = project.person("ana", roles=["admin"]), project.agent(), visitor(project)
    ok(project.owner.set_space(space="Company", second_person=True))
    proposal = propose(agent, "June")
    [seen] = set(html.fromstring(browser.text(f"approvals/{proposal}")).xpath("//input[@name='text_etag']/@value"))
    ok(ana.approve_proposal(proposal_id=proposal, text="Never"))
    assert browser.post(f"approvals/{proposal}/approve", text_etag=seen).status_code == 409
    assert browser.post(f"approvals/{proposal}/code", verdict="approve", text_etag=seen).status_code == 409
    assert agent.get_proposal(proposal_id=proposal)["status"] == "pending"


def test_deciding_several_names_those_that_went_another_way(project):
    project.put(NOTE, "## Plan\n\nMay.\n")
    agent, browser = project.agent(), visitor(project)
    chosen = [propose(agent, month) for month in ("June", "July", "August")]
    ok(agent.withdraw_proposal(proposal_id=chosen[2]))
    page = browser.text(sent(browser.post("approvals", proposal_id=chosen, verdict="approve")))
    missed = text_of(page, "missed")
    assert text_of(page, "said") == "1 approved." and "June" not in missed
    assert "Say July Not applied" in missed and "Say August Its author had withdrawn it" in missed


def test_where_leads_to_the_proposals_own_note_when_another_has_its_name(project):
    project.put(NOTE, "## Plan\n\nMay.\n")
    agent, browser = project.agent(), visitor(project)
    edit = propose(agent, "June")
    new = ok(agent.write_file(file_name="Company/Idea.md", content="Mine"))["proposal_id"]
    project.put("Company/Idea.md", "Someone else's")
    ok(project.owner.approve_proposal(proposal_id=edit))
    ok(project.owner.move_note(path=NOTE, to="Company/Old.md", expected_etag=project.owner.read(NOTE)["etag"]))
    project.put(NOTE, "## Plan\n\nAnother note.\n")

    def where(proposal):
        return html.fromstring(browser.text(f"approvals/{proposal}")).xpath("//dt[.='Where']/../dd/a/@href")

    assert "/library/Company/Old.md?" in where(edit)[0] and where(new) == []


def test_agents_with_no_working_key_are_not_counted_as_readers(project):
    project.put(NOTE, "## Plan\n\nMay.\n")
    author, gone, lapsed = project.agent(), project.agent(), project.agent()
    proposal = propose(author, "June")
    ok(project.owner.revoke_key(key_id=gone.key_id))
    with project.database() as conn:
        conn.execute("UPDATE credentials SET expires_at = now() WHERE id = %s", [lapsed.key_id])
    readers = {"person:owner", f"agent:{author.id}"}
    assert set(project.owner.get_proposal(proposal_id=proposal)["audience"]) == readers
    assert set(project.owner.get_access(target=NOTE)["access"]) == readers
    assert "1 person and 1 agent will see it" in words_of(visitor(project).text(f"approvals/{proposal}"))


def test_sending_back_an_outdated_proposal_tells_its_author_why(project):
    project.put(NOTE, "## Plan\n\nMay.\n")
    agent, browser = project.agent(), visitor(project)
    proposal = propose(agent, "June")
    rewrite(project, "July.")
    [reason] = html.fromstring(browser.text(f"approvals/{proposal}")).xpath("//*[@id='send-back']/button/@value")
    sent(browser.post(f"approvals/{proposal}/reject", ready_reason=reason))
    assert "out of date" in agent.get_proposal(proposal_id=proposal)["reviewer_note"]
