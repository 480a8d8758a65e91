from tests.support.clients import Caller, ok
from tests.support.commands import Shell
from tests.support.visitors import visitor

TEXTS = ["Run migrations with <b>make db</b>.", "Flags live in flags.toml.", "The cache is warmed at boot."]


def notices(agent):
    return [entry for entry in agent.news() if entry["type"] == "proposal_created"]


def test_offers_interrupt_a_lead_once_and_are_decided_on_one_page(team):
    leads_agent = team.project.agent(person="lea")
    authors = [team.anas, team.bobs, team.anas]
    ids = [
        ok(agent.remember(text=text, share="team"))["proposal_id"] for agent, text in zip(authors, TEXTS, strict=True)
    ]
    assert [entry["proposal_id"] for entry in notices(leads_agent)] == ids[:1]
    assert [offer["text"] for offer in ok(team.lead.list_offers())["offers"]] == TEXTS
    assert ok(team.ana.list_offers())["offers"] == []

    browser = visitor(team.project, team.lead)
    page = browser.get("offers").text
    assert "&lt;b&gt;make db" in page and TEXTS[2] in page
    browser.post("approvals", proposal_id=ids, verdict="approve")
    assert {ok(team.lead.get_proposal(proposal_id=each))["status"] for each in ids} == {"approved"}

    following = ok(team.bobs.remember(text="Logs are kept for a week.", share="team"))["proposal_id"]
    assert [entry["proposal_id"] for entry in notices(leads_agent)] == [following]


def test_a_person_remembers_and_decides_offers_one_by_one_at_a_terminal(team, tmp_path):
    brain = Shell(team.project, tmp_path, team.lead.key)
    ids = [ok(team.anas.remember(text=text, share="team"))["proposal_id"] for text in TEXTS]
    shown = brain.text("approvals", "offers", terminal=True, input="e\na\nr\nWrong file\n\n")
    assert all(text in shown for text in TEXTS)
    assert [team.lead.get_proposal(proposal_id=each)["status"] for each in ids] == ["approved", "rejected", "pending"]

    said = brain.text("remember", "Run migrations with make migrate.", "--share", "team", "--kind", "convention")
    assert said.startswith("Saved Teams/eng/Conventions/run-migrations-with-make-migrate.md.")
    assert TEXTS[0] in said and "--replaces" in said


def test_an_offer_still_lands_after_its_laptop_is_connected_again(team):
    made = ok(team.ana.create_connection(client="codex", machine="laptop"))
    laptop = Caller(team.ana.url, made["key"], agent=True)
    offered = ok(laptop.remember(text=TEXTS[1], share="team"))
    ok(team.ana.create_connection(client="codex", machine="laptop", idempotency_key="again"))
    assert laptop.rest("get_context").status_code == 401
    assert team.approve(offered).startswith("Teams/eng/")
