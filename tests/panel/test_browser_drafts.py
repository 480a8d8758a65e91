"""Drafts, conflicts and questions, in Chromium."""

from playwright.sync_api import expect

from tests.support.browsers import sign_in
from tests.support.clients import ok
from tests.support.pages import NOTE, address, button
from tests.support.servers import eventually
from tests.support.uploads import add

# Done in the page, since a browser whose requests Playwright has intercepted sometimes never closes.
LOSE_THE_ANSWER = """() => {
    const send = window.fetch;
    window.fetch = async (address, options) => {
        const reply = await send(address, options);
        if (String(address).endsWith("/captures")) throw new TypeError("Failed to fetch");
        return reply;
    };
}"""
# The next form gets this answer, once `answer()` is called.
HOLD_AN_ANSWER = """([status, type, body]) => {
    const send = window.fetch;
    window.fetch = (address, options) => {
        if (options.method !== "POST") return send(address, options);
        window.fetch = send;
        const reply = new Response(body, { status, headers: { "content-type": type } });
        return new Promise((resolve) => (window.answer = () => resolve(reply)));
    };
}"""
TOO_MANY = [429, "application/json", '{"error": "Too many requests."}']
FROM_A_PROXY = [502, "text/html", "<main>Back soon</main>"]


def test_a_draft_keeps_its_folder_and_its_label(tab, project):
    ana = project.person("ana", teams=["sales"])
    page = sign_in(tab(), address(project, "new?folder=Teams/sales"), ana.key)
    page.get_by_label("Title").fill("Raise")
    page.get_by_label("Text, in Markdown").fill("Ask for more.")
    page.get_by_role("textbox", name="Folder").fill("People/ana")
    page.get_by_label("Sensitivity").select_option("restricted")
    page.reload()
    expect(page.get_by_text("Your draft is back")).to_be_visible()
    button(page, "Save").click()
    page.wait_for_url("**/library/**")
    assert ana.read("People/ana/Raise.md").get("sensitivity") == "restricted"


def test_a_capture_whose_answer_was_lost_is_saved_once_and_as_its_kind(tab, project):
    page = sign_in(tab(), address(project), project.owner.key)
    page.get_by_label("A note to capture").fill("Never promise a date.")
    page.get_by_label("Kind").select_option("rule")
    page.evaluate(LOSE_THE_ANSWER)
    button(page, "Capture").click()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    assert len(project.owner.get_brain_index(within="People/owner")["files"]) == 1
    for answer, said in (TOO_MANY, "Too many"), (FROM_A_PROXY, "did not answer"):
        page.evaluate(HOLD_AN_ANSWER, answer)
        page.get_by_label("A note to capture").press("Control+Enter")
        # A yes would empty the form, so it takes no more text while it waits.
        page.keyboard.type("More")
        page.evaluate("answer()")
        expect(page.get_by_role("alert")).to_contain_text(said)
    page.reload()
    page.locator("form.capture [name=csrf]").evaluate("box => box.value = 'of an earlier sign-in'")
    button(page, "Capture").click()
    expect(page.get_by_role("alert")).to_contain_text("earlier sign-in")
    page.reload()
    expect(page.get_by_label("A note to capture")).to_have_value("Never promise a date.")
    button(page, "Capture").click()
    expect(page.get_by_role("status")).to_contain_text("Saved as")
    [saved] = project.owner.get_brain_index(within="People/owner")["files"]
    assert "/Rules/" in saved["file"]


def test_one_tab_neither_overwrites_nor_discards_what_another_has_typed(tab, project):
    first = sign_in(tab(), address(project), project.owner.key)
    second = first.context.new_page()
    second.goto(address(project))
    for page, text in (first, "Call"), (second, "Book"), (first, "Call Globex."), (second, "Book a room."):
        page.get_by_label("A note to capture").fill(text)
    first.close()
    button(second, "Capture").click()
    expect(second.get_by_role("status")).to_contain_text("Saved as")
    second.goto(address(project, "library"))
    expect(second.locator("#drafts pre")).to_have_text(["Call Globex."])


def test_a_conflict_stands_through_a_reload(tab, project):
    project.put(NOTE, "## Plan\n\nShip in May.\n")
    page = sign_in(tab(), address(project, f"edit?path={NOTE}&heading=Plan"), project.owner.key)
    page.get_by_label("Text, in Markdown").fill("Ship in June.")
    ok(project.owner.write(NOTE, "Plan", "Ship in July."))
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Someone changed this")
    page.get_by_label("Text, in Markdown").fill("Ship in June or so.")
    for _ in range(2):
        page.reload()
        expect(page.get_by_role("alert")).to_contain_text("saving replaces what they wrote", timeout=10_000)
        expect(page.locator(".diff .added")).to_contain_text("July")
        expect(page.get_by_label("Text, in Markdown")).to_have_value("Ship in June or so.")
    assert project.owner.read(NOTE, "Plan")["content"] == "Ship in July."
    button(page, "Save").click()
    page.wait_for_url("**/library/**")
    assert project.owner.read(NOTE, "Plan")["content"] == "Ship in June or so."


def test_a_dropped_file_with_a_taken_name_asks_and_names_the_readers(tab, project):
    project.person("lee", teams=["legal"])
    first = add(project.owner, "contract.txt", "With Acme", access="team:legal")
    page = sign_in(tab(), address(project, "documents"), project.owner.key)
    file = {"name": "contract.txt", "mimeType": "text/plain", "buffer": b"With Globex"}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.locator("#sending")).to_contain_text("team:legal", timeout=10_000)
    assert "Acme" in project.owner.read_document(doc_id=first["doc_id"])["content"]
    with page.expect_event("dialog", lambda asked: asked.type == "beforeunload"):
        page.reload()
    page.locator("input[type=file]").set_input_files(file)
    button(page, "Upload it").click()
    eventually(lambda: "Globex" in project.owner.read_document(doc_id=first["doc_id"])["content"])
