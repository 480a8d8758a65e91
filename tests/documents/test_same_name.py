"""A different file with a name that is taken reaches that one's readers only after a question."""

from tests.support.clients import ok
from tests.support.commands import Shell
from tests.support.uploads import add, send, settled
from tests.support.visitors import visitor


def text_of(project, upload):
    return project.owner.read_document(doc_id=upload["doc_id"])["content"]


def test_the_panel_asks_before_it_replaces_your_own_document(project):
    project.person("lee", teams=["legal"])
    first, browser = add(project.owner, "contract.txt", "With Acme", access="team:legal"), visitor(project)
    reply = browser.post("documents", {"file": ("contract.txt", "With Globex")})
    assert reply.status_code == 409 and "team:legal" in reply.text and "lee" in reply.text
    assert "Acme" in text_of(project, first)
    assert browser.post("documents", {"file": ("contract.txt", "With Acme")}).status_code == 303


def test_the_command_asks_at_a_terminal_and_tells_a_script(project, brain):
    project.person("lee", teams=["legal"])
    first = add(project.owner, "contract.txt", "With Acme", access="team:legal")
    (brain.folder / "contract.txt").write_text("With Globex")
    done = brain.run("docs", "add", "contract.txt", "--wait", input="n\n", terminal=True)
    assert done.returncode == 1 and "team:legal" in done.stderr and "Acme" in text_of(project, first)
    done = brain.run("docs", "add", "contract.txt", "--wait")
    assert done.returncode == 0 and "team:legal" in done.stderr and "Globex" in text_of(project, first)


def test_no_program_sends_a_new_version_beyond_its_space_unasked(project):
    ana, _ = project.person("ana"), project.person("bo")
    add(ana, "cv.txt", "For Bo", access="person:bo")
    asked = send(ana, "cv.txt", "Private")
    assert asked["status"] == "CONFLICT" and "bo" in asked["question"]
    assert settled(ana, send(ana, "cv.txt", "For Bo again", expected_etag=asked["current_etag"]))["state"] == "ready"


def test_no_sentence_names_an_agent_with_no_working_key_as_a_reader(project):
    here, gone = project.agent(), project.agent()
    ok(project.owner.revoke_key(key_id=gone.key_id))
    add(project.owner, "terms.txt", "First")
    for sentence in (
        send(project.owner, "terms.txt", "Second", ask=True)["question"],
        project.owner.get_access(target="Company")["readers"],
        project.owner.get_readers(into="Company/Wiki")["in_words"],
    ):
        assert here.id in sentence and gone.id not in sentence


def test_an_uploaded_note_names_the_readers_of_the_one_that_it_would_replace(project, tmp_path):
    ana, _ = project.person("ana"), project.person("bo")
    shell, path = Shell(project, tmp_path, ana.key), "People/ana/cv.md"
    (tmp_path / "cv.md").write_text("For Bo\n")
    shell.text("upload", "cv.md", "People/ana/")
    ok(ana.set_grant(subject="person:bo", target=path, level="read"))
    (tmp_path / "cv.md").write_text("Private\n")
    done = shell.run("upload", "cv.md", "People/ana/", input="n\n", terminal=True)
    assert done.returncode == 1 and "ana and bo" in done.stderr
    assert (
        "ana and bo" in visitor(project, ana).post("upload", {"file": ("cv.md", "Private")}, folder="People/ana").text
    )
    assert ana.read(path)["content"] == "For Bo\n"


def test_the_command_does_not_put_a_restricted_note_back_as_a_normal_one(project, brain):
    (brain.folder / "pay.md").write_text("Salaries\n")
    brain.text("upload", "pay.md", "Company/pay.md")
    ok(project.owner.label_note(path="Company/pay.md", sensitivity="restricted"))
    ok(project.owner.move_note(path="Company/pay.md", to="HR/"))
    assert "moved or removed" in brain.fails("upload", "pay.md", "Company/pay.md")
    assert "Added" in brain.text("upload", "pay.md", "Company/pay.md", "--yes")
