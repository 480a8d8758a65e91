"""The panel in Chromium."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browsers import PHONE, sign_in
from tests.support.clients import HTTP, PULSE, Caller, ok
from tests.support.pages import NOTE, address, button
from tests.support.servers import Server, eventually
from tests.support.showcase import Showcase

expect.set_options(timeout=30_000)


def propose(agent, heading, text):
    return ok(agent.write(PULSE, heading, text, "append", f"Add {text}"))["proposal_id"]


def test_from_an_empty_server_to_a_connected_agent(tab):
    with Server() as server:
        page = tab()
        page.goto(Caller(server.url, server.owner_key).create_sign_in_link()["url"])
        page.get_by_label("Company name").fill("Acme Ltd")
        button(page, "Create project").click()
        page.get_by_label("The agent's name").fill("Sales Hermes")
        button(page, "Make its key").click()
        key = page.locator("#key pre").inner_text()
        page.get_by_text("Codex", exact=True).click()
        expect(page.get_by_role("group", name="the set-up for Codex")).to_contain_text(key)
        expect(page.locator("#connection")).to_contain_text("Waiting")
        assert Caller(server.url, key, agent=True).whoami()["role"] == "sales"
        expect(page.locator("#connection")).to_contain_text("Connected")
        page.get_by_role("link", name="Home").click()
        expect(page.locator("#health")).to_contain_text("1 of 1 current")
        assert key not in page.content() and not page.locator("#steps").count()

        with HTTP.stream("GET", f"{server.url}/events", headers={"authorization": f"Bearer {key}"}):
            assert server.stop() == 0
        expect(page.locator("#offline")).to_be_visible()
        assert "Traceback" not in server.log
        page.close()


def test_a_notification_leads_through_sign_in_to_a_proposal_that_one_more_tap_approves(tab, project):
    heard = Queue()

    class Channel(BaseHTTPRequestHandler):
        def do_POST(self):
            heard.put(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response_only(204)
            self.end_headers()

    ana, agent = project.person("ana", roles=["admin"]), project.agent()
    with ThreadingHTTPServer(("127.0.0.1", 0), Channel) as channel:
        threading.Thread(target=channel.serve_forever, args=(0.01,), daemon=True).start()
        hook = ok(ana.add_webhook(url=f"http://127.0.0.1:{channel.server_port}/"))
        first = propose(agent, "Pricing Tiers", "Pro is $59")
        link = heard.get(timeout=60)["data"]["url"]
        ok(ana.remove_webhook(webhook_id=hook["webhook_id"]))
        channel.shutdown()
    second = propose(agent, "Open Decisions", "an office on the moon")

    page = sign_in(tab(**PHONE), link, ana.key)
    expect(page.locator(".diff .added")).to_contain_text("Pro is $59")
    expect(button(page, "Approve")).to_be_in_viewport()
    button(page, "Approve").tap()
    expect(page.locator("h1")).to_have_text("Add an office on the moon")
    button(page, "Approve").tap(trial=True)
    beneath = button(page, "Approve").bounding_box()
    button(page, "Reject").tap()
    page.touchscreen.tap(beneath["x"] + 50, beneath["y"] + 20)
    expect(page.get_by_role("dialog")).to_be_hidden()
    button(page, "Reject").tap()
    button(page, "It needs a source.").tap()
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    assert agent.get_proposal(proposal_id=first)["status"] == "approved"
    assert agent.get_proposal(proposal_id=second)["reviewer_note"] == "It needs a source."


def test_several_are_decided_at_once_but_not_one_that_arrived_after_the_choice(tab, project):
    agent = project.agent()
    chosen = [propose(agent, "Open Decisions", f"idea {n}") for n in range(2)]
    page = sign_in(tab(), address(project, "approvals"), project.owner.key)
    page.get_by_label("Choose all").check()
    late = propose(agent, "Open Decisions", "a late idea")
    expect(page.get_by_role("link", name="Add a late idea")).to_be_visible()
    expect(page.locator("#waiting")).to_have_text("3")
    expect(page.get_by_label("Choose all")).not_to_be_checked()
    button(page, "Reject").click()
    expect(page.get_by_role("alert")).to_contain_text("Give a reason")
    button(page, "Approve").click()
    expect(page.get_by_role("status")).to_have_text("2 approved.")
    states = [agent.get_proposal(proposal_id=each)["status"] for each in [*chosen, late]]
    assert states == ["approved", "approved", "pending"]


def test_on_a_phone_the_buttons_keep_their_places_and_sizes(tab, project):
    proposal = propose(project.agent(), "Open Decisions", "an idea")
    page = sign_in(
        tab(**PHONE | {"viewport": {"width": 320, "height": 640}}), address(project, "approvals"), project.owner.key
    )
    page.get_by_label("Choose all").check()
    approve, card = button(page, "Approve").bounding_box(), page.locator("#proposals").bounding_box()
    assert approve["x"] + approve["width"] < card["x"] + card["width"]

    page.goto(address(project, f"approvals/{proposal}"))
    before = [button(page, name).bounding_box() for name in ("Edit", "Reject", "Approve")]
    page.context.set_offline(True)
    button(page, "Approve").tap()
    expect(page.get_by_role("alert")).to_be_in_viewport()
    assert [button(page, name).bounding_box() for name in ("Edit", "Reject", "Approve")] == before


def test_arrow_keys_set_no_grant_until_enter_and_tab_stays_in_a_dialog(tab, project):
    page = sign_in(tab(), address(project, "roles"), project.owner.key)
    level, before = page.get_by_label("sales on Design System"), project.owner.whoami()["latest_log_id"]
    level.focus()
    for key in "ArrowUp", "ArrowDown", "ArrowDown", "Enter":
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text("Set: the role sales may propose changes to Design System.")
    expect(level).to_be_focused()
    assert project.owner.whoami()["latest_log_id"] == before + 1
    level.press("ArrowUp")
    level.blur()
    project.grant("role:sales", level.locator("..").locator("[name=target]").input_value(), "write")
    expect(level).to_have_value("write", timeout=20_000)

    button(page, "Add a role").press("Enter")
    expect(page.get_by_label("Name")).to_be_focused()
    for _ in range(3):
        page.keyboard.press("Tab")
    expect(button(page, "Close")).to_be_focused()


def test_a_draft_outlives_a_closed_tab_and_a_conflict(tab, project):
    project.put(NOTE, "# Q3\n\n## Plan\n\nShip in May.\n")
    page = sign_in(tab(), address(project, f"library/{NOTE}"), project.owner.key)
    page.get_by_role("link", name="Edit Plan").click()
    page.get_by_label("Text, in Markdown").fill("Ship in **June**.")
    editor, context = page.url, page.context
    page.close()
    ok(project.owner.write(NOTE, "Plan", "Ship in July."))

    page = context.new_page()
    page.goto(editor)
    expect(page.get_by_label("Text, in Markdown")).to_have_value("Ship in **June**.")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Someone changed this")
    expect(page.locator(".diff ins")).to_have_text("July")
    assert project.owner.read(NOTE, "Plan")["content"] == "Ship in July."
    button(page, "Preview").click()
    expect(page.locator("[data-preview] strong")).to_have_text("June")
    button(page, "Save").click()
    expect(page.locator("article strong")).to_have_text("June")
    assert page.evaluate("localStorage.length") == 0


def test_a_file_is_uploaded_and_then_found_with_the_keyboard(tab, project):
    page = sign_in(tab(), address(project, "documents"), project.owner.key)
    files = {"travel.txt": b"Zeppelin tickets are paid back within a week.", "tool.exe": b"MZ"}
    page.set_input_files("[type=file]", [{"name": n, "mimeType": "text/plain", "buffer": b} for n, b in files.items()])
    expect(page.locator("#sending")).to_contain_text("not supported")
    expect(page.get_by_role("link", name="travel", exact=True)).to_be_visible(timeout=90_000)
    page.keyboard.type("/zeppelin\n")
    expect(page.locator("mark")).to_have_text("Zeppelin")
    page.wait_for_load_state()
    page.keyboard.type("j\n")
    expect(page.locator("article")).to_contain_text("paid back within a week")


def test_activity_is_live_and_ends_with_the_key(tab, project):
    ana, sales = project.person("ana"), project.agent("sales")
    page = sign_in(tab(), address(project, "activity"), ana.key)
    ok(sales.write(PULSE, "Pricing Tiers", "- Pro: $49", summary="Priced the Pro plan"))
    expect(page.locator(".entry").first).to_contain_text(re.compile(r"Priced the Pro plan.*Pro: \$49", re.DOTALL))
    ok(project.owner.revoke_key(key_id=ana.key_id))
    expect(page.get_by_label("Your key")).to_be_visible()


def test_script_in_a_note_a_heading_a_summary_and_a_file_name_stays_text(tab, project):
    def attack(name):
        return f"\"'><img src=x onerror=alert('{name}')>"

    path, agent = f"Company/{attack('path')}.md", project.agent()
    text = f"# T\n\n## {attack('heading')}\n\n<script>alert(1)</script> ![a](https://example.com/a.png) </textarea>\n"
    ok(project.owner.write_file(file_name=path, content=text, compact_summary=attack("summary")))
    proposal = ok(agent.write(path, attack("heading"), attack("patch"), "append", attack("reason")))["proposal_id"]
    page = sign_in(tab(), address(project, "documents"), project.owner.key)
    page.set_input_files("[type=file]", {"name": f"{attack('file')[1:]}.txt", "mimeType": "text/html", "buffer": b"Hi"})
    eventually(lambda: project.owner.list_documents()["documents"])
    shown = {
        "documents": ["file"],
        "library/Company": ["path"],
        f"library/{path}": ["path", "heading"],
        f"history?path={path}": ["summary", "heading"],
        f"edit?path={path}": ["path"],
        "activity": ["summary", "heading", "file"],
        "search?q=alert": ["heading"],
        f"approvals/{proposal}": ["reason", "patch"],
        "map": ["path", "file"],
    }
    for where, names in shown.items():
        page.goto(address(project, where))
        if where == "map":
            expect(page.locator("#map-count")).to_contain_text("9 notes")
            page.get_by_label("Find a note on the map").fill("onerror")
        for name in names:
            expect(page.locator("main")).to_contain_text(f"<img src=x onerror=alert('{name}')>")
        assert not page.locator("main img, main script").count(), where


@pytest.fixture(scope="module")
def company(server):
    return Showcase(server)


@pytest.mark.parametrize("look", [{"color_scheme": "light"}, PHONE | {"color_scheme": "dark"}], ids=["desk", "phone"])
@pytest.mark.parametrize("half", [0, 1])
def test_every_page_fits_its_screen_and_axe_finds_nothing_serious(tab, company, look, half):
    project, faults, axe = company.project, [], Axe()
    page = sign_in(tab(**look), address(project), project.owner.key)
    others = [f"{project.server.url}/admin/{each}" for each in ("sign-in", "projects")]
    for url in [*(address(project, each) for each in company.pages().values()), *others][half::2]:
        assert page.goto(url).status == 200, url
        if page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]:
            faults.append((url, "too wide"))
        found = axe.run(page).response["violations"]
        faults += [(url, v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")]
    assert not faults, "\n".join(map(str, faults))
