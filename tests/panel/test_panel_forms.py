"""Forms that stood open while the project moved on, and what a person types into them."""

import pytest
from lxml import html

from api.panel import refusals
from tests.support.clients import PULSE, ok
from tests.support.servers import eventually
from tests.support.visitors import agree, fields, sent, visitor

NOTE = "Company/Plans/q3.md"


def test_an_open_form_does_not_lower_a_label_that_was_raised_since(project):
    ok(project.owner.capture_note(text="Call", path=NOTE, due="2099-01-01T09:00:00Z"))
    browser = visitor(project)
    form = fields(browser.text(f"library/{NOTE}"), "/label")
    ok(project.owner.label_note(path=NOTE, sensitivity="restricted"))
    assert browser.post("label", **form | {"due": ""}).status_code == 409
    sent(browser.post("label", **fields(browser.text(f"library/{NOTE}"), "/label") | {"due": ""}))
    note = project.owner.read(NOTE)
    assert (note["sensitivity"], note.get("due")) == ("restricted", None)


def test_an_open_form_does_not_give_back_a_role_that_was_taken_since(project):
    ana, browser = project.person("ana", roles=["admin"]), visitor(project)
    form = fields(browser.text("people/ana"), "/people/ana")
    ok(project.owner.set_person(person_id="ana", roles=["member"]))
    assert browser.post("people/ana", **form | {"name": "Ana"}).status_code == 409
    assert ana.whoami()["role"] == "member"


def test_an_open_form_does_not_share_a_document_again(project):
    ana, browser = project.person("ana"), visitor(project)
    sent(browser.post("documents", {"file": ("rates.csv", "plan,price\nPro,49\n")}))
    [document] = eventually(lambda: project.owner.list_documents()["documents"])
    page = f"documents/{document['doc_id']}"
    sent(browser.post(page, **fields(browser.text(page), page) | {"access": "person:ana"}))
    form = fields(browser.text(page), page)
    ok(project.owner.share_document(doc_id=document["doc_id"], access=["role:sales"]))
    assert browser.post(page, **form).status_code == 409 and ana.list_documents()["documents"] == []


def test_what_waits_for_a_person_is_not_hidden_behind_their_own_proposals(project):
    lead, agent = project.person("lead", leads=["core"]), project.agent(id="leads", person="lead")
    for n in range(20):
        ok(lead.write(PULSE, "Open Decisions", f"- {n}", "append"))
    first, second = (agent.write(f"Teams/core/{n}.md", "", "Text", "create")["proposal_id"] for n in "ab")
    browser = visitor(project, lead)
    assert "Waiting for you" in browser.text()
    assert sent(browser.post(f"approvals/{first}/approve")).endswith(second)


def test_unticking_a_persons_only_role_takes_it_away(project):
    ana, browser = project.person("ana", roles=["admin"]), visitor(project)
    sent(
        agree(browser, browser.post("people/ana", **fields(browser.text("people/ana"), "/people/ana") | {"roles": []}))
    )
    assert ana.whoami()["role"] == "member"


def test_a_roles_name_without_latin_letters_is_refused_and_named(project):
    reply = visitor(project).post("roles", role="営業")
    assert reply.status_code == 400 and "“営業”" in reply.text


def test_a_person_is_not_told_to_cite_an_etag(project):
    project.put(NOTE, "## Plan\n\nShip.\n")
    reply = visitor(project).post("sections", path=NOTE, heading="Plan", mode="delete", expected_etag="old")
    assert "It changed since you read it." in reply.text and "current_" not in reply.text


def test_the_doctor_puts_the_worst_first_and_says_how_many_it_left_out(project):
    project.put(NOTE, " ".join(f"[[Missing {n}]]" for n in range(130)))
    page = visitor(project).text("doctor")
    assert page.index("Broken links") < page.index("Checked, and fine") < page.index("Servers")
    assert "127 more" in page and "the first 100" in page


@pytest.mark.parametrize(
    ("finding", "shown"),
    [
        ("Webhooks that are stopped (`brain webhook list`): 2.", "Webhooks that are stopped: 2."),
        ("It gets nothing. `brain remote show` says why.", "It gets nothing. The page Settings says why."),
        ("pr_0123456789abcdef by ana has waited 4 days.", "the proposal by ana has waited 4 days."),
    ],
)
def test_the_doctors_page_names_no_command_and_no_id(finding, shown):
    assert refusals.reworded(finding) == shown


def test_a_change_of_a_grant_is_shown_with_names_and_in_words(project):
    project.person("ana", name="Ana Lima")
    log_id = ok(project.owner.set_grant(subject="person:ana", target="Company", level="none"))["log_id"]
    lines = html.fromstring(visitor(project).text("undo", log_id=log_id)).xpath("//div[@class='diff']/div/span[2]")
    assert [line.text_content() for line in lines] == ["Ana Lima: no access", "Ana Lima: no rule of their own here"]
