"""Activity, agents, people, teams and settings, as their pages show them."""

import re
import subprocess

import pytest
from lxml import html

from tests.support.clients import PULSE, Caller, ok
from tests.support.jargon import jargon_in, words_of
from tests.support.servers import eventually
from tests.support.showcase import Showcase
from tests.support.visitors import agree, fields, sent, visitor

NOTE = "Company/Plans/q3.md"


def test_activity_offers_undo_only_where_there_is_something_to_undo_and_marks_what_was_undone(project):
    ana, agent, owner = project.person("ana"), project.agent("sales"), project.owner
    ok(owner.add_role(role="support"))
    ok(owner.set_space(space="People/owner", second_person=False))
    project.grant("person:ana", PULSE, "read")
    ok(agent.log_agent_activity(summary="Rang the bank"))
    ok(ana.write_file(file_name="People/ana/plan.md", content="Mine"))
    project.put("Company/Gone.md", "Erased")
    ok(owner.erase_note(file_name="Company/Gone.md"))
    edit = ok(owner.write_file(file_name=NOTE, content="Text", compact_summary="Wrote the plan"))["log_id"]
    ok(owner.undo(log_id=edit, expected_etag=owner.preview_undo(log_id=edit)["etag"]))
    for caller in owner, ana:
        entries = caller.get_feed()["entries"]
        works = {each["id"] for each in entries if caller.preview_undo(log_id=each["id"]).get("changes")}
        offered = re.findall(r"undo\?log_id=(\d+)", visitor(project, caller).text("activity"))
        assert works and set(map(int, offered)) == works
    browser = visitor(project)
    page = html.fromstring(browser.text("activity"))
    assert "Undone" in page.get_element_by_id(f"entry-{edit}").text_content()
    assert "Undid “Wrote the plan”" in page.text_content()
    assert "nothing to undo" in browser.text("undo", log_id=edit)


def test_a_reissued_key_waits_for_its_first_call_and_its_person_is_told_what_it_reads(project):
    ana, browser = project.person("ana", name="Ana"), visitor(project)
    agent = project.agent(person="ana")
    spare = project.agent(id=agent.id, person="ana", label="Spare")
    agent.whoami(), spare.whoami()
    eventually(lambda: all(key["seen_at"] for key in project.owner.list_keys()["keys"] if not key["human"]))
    page = html.fromstring(browser.post(f"keys/{agent.key_id}/reissue").text)
    assert "reads the private notes of Ana" in page.text_content()
    follows = page.get_element_by_id("connection").get("data-live-from")
    assert "Waiting for its first call" in browser.text(follows)
    ok(project.owner.revoke_key(key_id=spare.key_id))
    assert project.owner.list_agents()["agents"][0]["state"] == "unconnected"
    ok(Caller(project.server.url, page.xpath("//*[@id='key']//pre")[0].text, agent=True).whoami())
    eventually(lambda: "Connected, last seen" in browser.text(follows))
    told = "has a new key. Owner was shown the key, which reads the private notes of Ana"
    assert told in visitor(project, ana).text()


def test_an_old_key_that_still_works_is_listed_behind_many_newer_ones(project):
    agent = project.agent()
    for number in range(10):
        project.agent(id=agent.id, label=f"Spare {number}")
    page = html.fromstring(visitor(project).get(f"agents/{agent.id}").text)
    assert "Revoke" in page.get_element_by_id(f"key-{agent.key_id}").text_content()


def test_an_expired_key_is_not_called_revoked(project):
    agent = project.agent()
    with project.database() as conn:
        conn.execute("UPDATE credentials SET expires_at = now() WHERE id = %s", [agent.key_id])
    for page in "agents", f"agents/{agent.id}":
        shown = visitor(project).text(page)
        assert "Expired" in shown and "Revoked" not in shown


def test_a_lead_who_is_taken_out_of_a_team_is_out_of_it(project):
    project.person("ana", leads=["sales"])
    browser = visitor(project)
    form = fields(browser.text("people/ana"), "/people/ana")
    assert form["teams"] == form["leads"] == "sales"
    sent(agree(browser, browser.post("people/ana", **form | {"teams": []})))
    ana = project.owner.list_people()["people"][0]
    assert ana["teams"] == ana["leads"] == []


def test_an_admin_is_asked_before_giving_up_their_own_role(project):
    ana = project.person("ana", roles=["admin"])
    browser = visitor(project, ana)
    asked = browser.post("people/ana", **fields(browser.text("people/ana"), "/people/ana") | {"roles": []})
    assert "Give up your own admin role?" in asked.text and ana.whoami()["role"] == "admin"
    assert "Saved." in browser.text(sent(agree(browser, asked))) and ana.whoami()["role"] == "member"


@pytest.mark.parametrize(("name", "team"), [("李明", "営業"), ("Ольга (HR)", "बिक्री")])
def test_people_teams_and_agents_are_named_in_any_script(project, name, team):
    browser = visitor(project)
    preview = browser.post("people", name=name, new_teams=team, leads_new_teams="true")
    assert name in preview.text and not jargon_in(words_of(preview.text))
    lead = Caller(project.server.url, re.search(r"bp_[\w-]+", agree(browser, preview).text)[0])
    assert "bp_" in agree(browser, browser.post("people", name="Иван (HR)")).text
    [person] = [each for each in project.owner.list_people()["people"] if each["name"] == name]
    assert person["leads"] == [team]

    made = visitor(project, lead).post("agents", name="助手", person=person["person_id"])
    agent = Caller(project.server.url, re.search(r"sb_[\w-]+", made.text)[0], agent=True)
    offer = ok(agent.remember(text="Quote prices without tax.", share=team))
    assert ok(lead.approve_proposal(proposal_id=offer["proposal_id"]))["proposal_status"] == "approved"
    assert agent.search_brain(query="prices tax", within=f"Teams/{team}")["hits"]
    project.grant(f"team:{team}", PULSE, "write")
    for page in (
        "people",
        "activity",
        "agents",
        "library",
        f"library/People/{person['person_id']}",
        "account",
        f"approvals/{offer['proposal_id']}",
    ):
        words = words_of(visitor(project, lead).text(page))
        assert name in words and not jargon_in(words), page


def test_a_mistyped_team_is_removed_but_not_one_that_has_notes(project):
    ana, browser = project.person("ana", leads=["saels", "sales"]), visitor(project)
    project.put(NOTE, "Text")
    project.grant("team:saels", NOTE, "none")
    ok(ana.write_file(file_name="Teams/sales/Calls.md", content="Calls"))
    assert browser.post("teams/remove", team="sales").status_code == 409
    assert project.owner.remove_team(team="saels")["status"] == "CONFLICT"
    assert ana.remove_team(team="saels")["status"] == "FORBIDDEN"
    preview = browser.post("teams/remove", team="saels")
    assert "It opens" in preview.text and sent(agree(browser, preview))
    assert "saels" not in browser.text("people") + browser.text("library") + browser.text("access", target=NOTE)
    assert ok(ana.read(NOTE)) and "Removed the team saels" in browser.text("activity")
    ok(project.owner.set_person(person_id="ana", teams=["saels"]))
    ok(ana.write_file(file_name="Teams/saels/Back.md", content="It can be made again."))


@pytest.mark.parametrize("name", ["", "  ", "\u200b", "--"])
def test_a_project_needs_a_name(project, name):
    assert visitor(project).post("/admin/projects", name=name).status_code == 400


def test_the_remotes_form_holds_its_address_and_branch_and_keeps_its_token(project, tmp_path):
    browser, folder = visitor(project), str(tmp_path / "copy.git")
    subprocess.run(["git", "init", "--quiet", "--bare", folder], check=True)
    sent(browser.post("remote", where=folder, branch="brain", token="a-token"))
    form = fields(browser.text("settings"), "/remote")
    assert (form["where"], form["branch"], form["token"]) == (folder, "brain", "")

    def has_token():
        with project.database() as conn:
            return bool(conn.execute("SELECT token FROM remotes WHERE project_id = %s", [project.id]).fetchone().token)

    sent(browser.post("remote", **form | {"branch": "other"}))
    assert has_token()
    sent(browser.post("remote", **form | {"where": str(tmp_path / "elsewhere.git")}))
    assert not has_token()
    sent(browser.post("remote/disconnect"))


def test_two_webhooks_on_one_host_are_told_apart_without_showing_their_addresses(project):
    for secret in "T0123/B0456/first-address-wxyz", "T0123/B0456/other-address-abcd":
        ok(project.owner.add_webhook(url=f"{project.server.url}/services/{secret}", format="slack"))
    page = visitor(project).text("settings")
    assert "wxyz" in page and "abcd" in page and "B0456" not in page


def test_no_page_and_no_empty_form_speaks_of_flags_fields_commands_or_ids(server):
    company = Showcase(server)
    ok(company.admin.reject_proposal(proposal_id=company.cited["proposal_id"], reason="No"))
    company.project.grant("team:sales", PULSE, "write")
    ok(company.agents[0].log_agent_activity(summary="The bank is closed", kind="blocker"))
    pages = [
        *company.pages().values(),
        "work",
        "review",
        "offers",
        "owners",
        "mail",
        "approvals?status=all",
        "undo?log_id=x",
        "nowhere",
    ]
    found, actions = {}, set()
    for browser in visitor(company.project, company.member), visitor(company.project):
        for address in pages:
            page = browser.get(address).text
            found[address] = found.get(address) or jargon_in(words_of(page))
            actions.update(html.fromstring(page).xpath("//form[@method='post'][.//*[@required]]/@action"))
    assert len(actions) > 15
    for action in actions:
        found[action] = jargon_in(words_of(browser.post(action).text or "<p>"))
    assert {where: words for where, words in found.items() if words} == {}
