"""A source's notes follow its files, and lose nothing that was done here."""

import os
import secrets
import shutil
import subprocess

import pytest

from commonbrain.adapters.programs.install import installed
from commonbrain.core.notes.rules import about
from commonbrain.mirrors.trees.rclone import RCLONE
from tests.support.clients import ok
from tests.support.evidence import hits
from tests.support.mirrors import Source, changes, imported, outcomes, write, zipped
from tests.support.repositories import TOKEN, Forge, Repository
from tests.support.servers import eventually, free_port

KEY = "sk-ant-api03-" + "Zq7vT2mXw9Lp4Rk8Nc3Hs6Jd1Bf5Gy0A" * 3
PAY = "# Pay\n\nBands are reviewed in March.\n\nThe bilby band is the highest.\n\nAsk finance.\n"


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path / "docs", {"pay.md": PAY, "team/leave.md": "# Leave\n\nTwelve quokka weeks.\n"})


def text(person, name):
    return ok(person.read(f"Company/Docs/{name}"))["content"]


def test_edits_renames_and_deletions_are_followed_and_a_renamed_note_keeps_its_history_and_grants(project, folder):
    os.utime(folder / "pay.md", (1_600_000_000, 1_600_000_000))
    source, sales = Source(project.owner, folder), project.agent("sales")
    said = about.of_text(text(sales, "pay.md"))
    assert (said.source, f"{said.date:%F}") == ((folder / "pay.md").as_uri(), "2020-09-13")
    project.grant("role:sales", "Company/Docs/pay.md", "none")
    head = project.owner.whoami()["latest_log_id"]
    os.utime(folder / "pay.md")
    assert changes(source.sync()) == {"unchanged": 1} and changes(source.sync()) == {}
    assert project.owner.whoami()["latest_log_id"] == head

    write(folder, {"pay.md": None, "hr/salary.md": PAY.replace("March", "April"), "team/leave.md": None, "n.md": "New"})
    assert changes(source.sync()) == {"renamed": 1, "removed": 1, "added": 1}
    assert "April" in text(project.owner, "hr/salary.md") and not hits(sales, "bilby") and not hits(sales, "quokka")
    assert len(ok(project.owner.get_history(file_name="Company/Docs/hr/salary.md"))["revisions"]) == 2

    write(folder, {"team/leave.md": "# Leave\n\nSixteen quokka weeks.\n"})
    assert changes(source.sync()) == {"added": 1} and "Sixteen" in text(sales, "team/leave.md")
    assert len(ok(project.owner.get_history(file_name="Company/Docs/team/leave.md"))["revisions"]) > 1


def test_a_source_that_is_added_again_keeps_its_label_and_what_it_leaves_out(project, folder):
    Source(project.owner, folder, only=["!pay.md"], sensitivity="restricted", every_seconds=900)
    again = Source(project.owner, write(folder, {"new.md": "A wombat."})).first
    assert (again["only"], again["every_seconds"]) == (["!pay.md"], 900)
    assert set(outcomes(again)) == {"new.md", "team/leave.md"}
    assert "wombat" in text(project.owner, "new.md") and not hits(project.agent("sales"), "wombat bilby quokka")


def test_a_stricter_label_reaches_the_notes_that_a_source_or_an_import_brought_before(project, folder):
    sales, files = project.agent("sales"), {"same.md": "A numbat.", "rates.csv": "dingo,1", "new.md": "First."}
    Source(project.owner, folder)
    imported(project.owner, zipped(files), into="Company/Sent")
    assert len(hits(sales, "quokka")) == len(hits(sales, "numbat")) == len(hits(sales, "dingo")) == 1
    Source(project.owner, folder, sensitivity="restricted")
    imported(project.owner, zipped(files | {"new.md": "A wombat."}), into="Company/Sent", sensitivity="restricted")
    for word in "quokka", "numbat", "dingo", "wombat":
        assert hits(project.owner, word) and not hits(sales, word)


def test_a_source_is_looked_at_without_being_asked(project, folder):
    Source(project.owner, folder, every_seconds=1)
    write(folder, {"new.md": "A wombat"})
    eventually(lambda: hits(project.owner, "wombat"))
    [source] = project.owner.list_sources()["sources"]
    ok(project.owner.remove_source(source_id=source["id"]))


def test_a_source_that_is_empty_or_gone_removes_nothing(project, folder):
    source = Source(project.owner, folder)
    shutil.rmtree(folder)
    assert "cannot be read" in source.sync()["reason"]
    findings = ok(project.owner.run_doctor(project_id=project.id))["findings"]
    assert any("not been in step" in each["message"] for each in findings)
    write(folder, {".DS_Store": "x"})
    assert "empty" in source.sync()["reason"] and hits(project.owner, "quokka") and hits(project.owner, "bilby")
    write(folder, {"pay.md": PAY})
    assert source.sync()["state"] == "current" and not hits(project.owner, "quokka")


def test_an_edit_made_here_is_kept_and_reported_until_someone_who_has_read_it_gives_it_up(project, folder):
    source = Source(project.owner, folder)
    for name in "pay.md", "team/leave.md":
        ok(project.owner.write(f"Company/Docs/{name}", "", "Our numbat", mode="append"))
    write(folder, {"pay.md": "# Pay\n\nAll new.\n", "team/leave.md": None})
    assert outcomes(source.sync()) == {"pay.md": "kept", "team/leave.md": "kept"}
    assert "numbat" in text(project.owner, "pay.md") and "numbat" in text(project.owner, "team/leave.md")
    assert outcomes(source.sync(replace=[{"path": "Company/Docs/pay.md", "etag": "stale"}]))["pay.md"] == "kept"
    etag = project.owner.read("Company/Docs/pay.md")["etag"]
    assert outcomes(source.sync(replace=[{"path": "Company/Docs/pay.md", "etag": etag}]))["pay.md"] == "updated"
    assert "numbat" not in text(project.owner, "pay.md")


def test_a_note_that_was_moved_here_is_updated_there_and_one_written_here_is_not_taken_over(project, folder):
    project.put("Company/Docs/own.md", "By hand")
    source = Source(project.owner, write(folder, {"own.md": "From the file"}))
    ok(project.owner.move_note(path="Company/Docs/pay.md", to="Company/Pay.md"))
    write(folder, {"pay.md": "All new", "own.md": None})
    assert outcomes(source.first)["own.md"] == "kept" and changes(source.sync()) == {"updated": 1}
    assert "All new" in project.owner.read("Company/Pay.md")["content"] and text(project.owner, "own.md") == "By hand"


def test_what_was_erased_never_comes_back_under_any_name_and_leaves_no_trace(project, folder):
    word = "".join(secrets.choice("bcdfghjklm") for _ in range(12))
    source = Source(project.owner, write(folder, {f"{word}.md": f"About {word}"}))
    ok(project.owner.erase_note(file_name=f"Company/Docs/{word}.md"))
    assert project.tables_holding(word) == []
    for files in (
        {f"{word}.md": f"More about {word}"},
        {f"{word}.md": None, f"old/{word}.md": f"About {word}"},
        {f"{word}.md": f"Again about {word}"},
    ):
        write(folder, files)
        assert set(changes(source.sync())) == {"skipped"} and project.tables_holding(word) == []
    again = imported(project.owner, zipped({"other.md": f"About {word}"}), into="Company/Elsewhere")
    assert changes(again) == {"skipped": 1} and project.tables_holding(word) == []


@pytest.mark.parametrize(("name", "note"), [("pay.md", "pay.md"), ("pay.txt", "pay.txt.md")])
def test_an_erased_file_stays_away_when_it_is_renamed_and_edited_at_once(project, tmp_path, name, note):
    folder = write(tmp_path, {name: PAY, "leave.md": "Twelve weeks of leave."})
    source = Source(project.owner, folder)
    ok(project.owner.erase_note(file_name=f"Company/Docs/{note}"))
    write(folder, {name: None, f"old/{name}": PAY.replace("March", "May"), "new.md": "The numbat rota is weekly."})
    assert changes(source.sync()) == {"skipped": 1, "added": 1}
    write(folder, {f"old/{name}": "Only the bilby band is left."})
    assert changes(source.sync()) == {"skipped": 1} and project.tables_holding("bilby") == []


def test_a_newer_zip_brings_back_no_erased_file_but_one_from_the_same_template_comes_by_itself(project):
    leave = {"leave.md": "Twelve weeks of leave."}
    imported(project.owner, zipped({"pay.md": PAY, **leave}))
    ok(project.owner.erase_note(file_name="Company/Docs/pay.md"))
    alone = imported(project.owner, zipped({"rates.md": PAY.replace("bilby", "numbat")}))
    newer = imported(project.owner, zipped({"bands.md": f"{PAY}\nA line more.", **leave}))
    assert changes(alone) == {"added": 1} and changes(newer) == {"skipped": 1, "unchanged": 1}
    assert project.tables_holding("bilby") == []


def test_a_file_that_cannot_come_is_named_and_stops_no_other(project, folder, tmp_path):
    (folder / "link.md").symlink_to(write(tmp_path, {"outside.md": "A numbat"}) / "outside.md")
    (folder / "linked").symlink_to(tmp_path)
    source = Source(project.owner, write(folder, {"keys.md": f"# Keys\n\n{KEY}", "run.sh": "x", f"{KEY}.md": "x"}))
    reasons = {file["file"]: file.get("reason") for file in source.first["files"]}
    assert "Line 3" in reasons["keys.md"] and "link" in reasons["link.md"] and ".sh" in reasons["run.sh"]
    assert source.first["counts"]["added"] == 2 and not hits(project.owner, "numbat")
    write(folder, {"pay.md": PAY + KEY})
    assert outcomes(source.sync())["pay.md"] == "refused" and not hits(project.owner, "bilby")
    write(folder, {"pay.md": PAY})
    assert outcomes(source.sync())["pay.md"] == "added" and hits(project.owner, "bilby")
    assert project.tables_holding(KEY[:40]) == []


def test_a_document_is_updated_renamed_and_removed_with_its_file(project, folder):
    source = Source(project.owner, write(folder, {"prices.csv": "plan,price\nPro,49\n"}))
    [first] = project.owner.list_documents()["documents"]
    write(folder, {"prices.csv": "plan,price\nPro,59\n"})
    assert changes(source.sync()) == {"updated": 1}
    (folder / "prices.csv").rename(folder / "team/rates.csv")
    assert changes(source.sync()) == {"renamed": 1}
    document = ok(project.owner.read_document(doc_id=first["doc_id"]))
    assert "59" in document["content"] and document["file"] == "Company/Docs/team/rates.csv.md"
    write(folder, {"team/rates.csv": None})
    assert changes(source.sync()) == {"removed": 1} and not project.owner.list_documents()["documents"]


def test_a_document_whose_new_version_cannot_be_read_stops_answering_until_it_is_mended(project, tmp_path):
    source = Source(project.owner, write(tmp_path, {"plans.json": '{"numbat": 49}'}))
    write(tmp_path, {"plans.json": '{"numbat": 59'})
    [file] = source.sync()["files"]
    assert file["outcome"] == "refused" and "trash" in file["reason"] and not hits(project.owner, "numbat")
    write(tmp_path, {"plans.json": '{"numbat": 59}'})
    assert changes(source.sync()) == {"added": 1}
    assert "59" in text(project.owner, "plans.json.md")


def test_a_repository_gives_its_notes_their_repo_date_and_page_and_keeps_its_token_to_itself(project, tmp_path):
    repository = Repository(tmp_path / "shop", {"docs/pay.md": PAY, "gone.md": PAY.upper(), "package.json": "{}"})
    repository.git("commit", "--amend", "--no-edit", "--date=2021-05-06T12:00:00Z")
    with Forge(tmp_path) as forge:
        admin = project.person("ana", roles=["admin"])
        assert "token" in Source(admin, forge.url).first["reason"]
        source = Source(admin, forge.url, token=TOKEN)
        assert outcomes(source.first) == {"docs/pay.md": "added", "gone.md": "added", "package.json": "skipped"}
        ok(project.owner.erase_note(file_name="Company/Docs/gone.md"))
        repository.commit({"docs/pay.md": None, "pay.md": PAY, "gone.md": None, "back.md": PAY.upper() + "More\n"})
        assert changes(source.sync()) == {"renamed": 1, "skipped": 2}
    said = about.of_text(text(admin, "pay.md"))
    assert (said.repo, f"{said.date:%F}") == ("127.0.0.1/shop", "2021-05-06")
    assert said.source == f"{forge.url}/blob/HEAD/pay.md" and project.tables_holding(TOKEN) == []


@pytest.fixture
def webdav(folder):
    """The address of a WebDAV server over the folder, with its options."""
    rclone, port, password = installed(RCLONE) / "rclone", free_port(), secrets.token_hex(12)
    options = ["--addr", f"127.0.0.1:{port}", "--dir-cache-time=0s", "--user=ana", f"--pass={password}", "--config="]
    obscured = subprocess.check_output([rclone, "obscure", "--config=", password], text=True).strip()
    with subprocess.Popen([rclone, "serve", "webdav", folder, *options], stderr=subprocess.PIPE) as server:
        try:
            assert any(b"started on" in line for line in server.stderr)
            yield server, f"http://127.0.0.1:{port}", obscured
        finally:
            server.kill()


def test_an_rclone_remote_is_followed_and_its_password_is_kept_encrypted(project, brain, folder, webdav, tmp_path):
    server, url, password = webdav
    write(tmp_path, {"rclone.conf": f"[dav]\ntype = webdav\nurl = {url}\nuser = ana\npass = {password}\n"})
    into = ("--into", "Company/Docs", "--wait")
    added = brain.json("source", "add", "dav:", *into, RCLONE_CONFIG=str(tmp_path / "rclone.conf"))
    assert added["counts"]["added"] == 2 and about.of_text(text(project.owner, "pay.md")).source == f"{url}/pay.md"
    inline = Source(project.owner, f":webdav,url='{url}',user=ana,pass='{password}':team", "Company/Team")
    assert inline.first["address"] == ":webdav:team" and outcomes(inline.first) == {"leave.md": "added"}
    assert "credential" in Source(project.owner, f":webdav,url='{url}':", "Company/Closed").first["reason"]
    write(folder, {"pay.md": None, "salary.md": PAY, "team/leave.md": "Sixteen weeks"})
    assert "1 updated, 1 renamed" in brain.text("source", "sync", "dav:", "--wait")
    assert changes(Source(project.owner, f":local:{folder}", "Company/Local").first) == {"added": 2}
    server.kill()
    assert "could not be reached" in inline.sync()["reason"] and ok(project.owner.read("Company/Team/leave.md"))
    assert project.tables_holding(password) == [] and password not in project.server.log


def test_only_the_owner_points_the_server_at_its_disk_and_only_admins_know_of_sources(project, folder):
    admin, member = project.person("ana", roles=["admin"]), project.person("bo")
    for address in folder, f"file://{folder}", folder / "missing", f":local:{folder}":
        assert admin.add_source(address=str(address), into="Company")["status"] == "FORBIDDEN"
    assert project.owner.add_source(address=str(folder / "missing"), into="Company")["status"] == "NOT_FOUND"
    assert project.owner.add_source(address=str(project.server.home), into="Company")["status"] == "INVALID"
    assert project.owner.add_source(address=str(folder), into="People/bo")["status"] == "FORBIDDEN"
    private, shared = Source(project.owner, folder, "People/owner"), Source(project.owner, folder)
    assert member.list_sources()["status"] == project.agent("admin").list_sources()["status"] == "FORBIDDEN"
    assert [source["id"] for source in admin.list_sources()["sources"]] == [shared.id]
    for operation in admin.get_source_files, admin.sync_source, admin.remove_source:
        assert operation(source_id=private.id)["status"] == "NOT_FOUND"


def test_the_command_names_the_readers_and_removing_a_source_keeps_or_trashes_its_notes(project, brain, folder):
    project.person("ana")
    first, last = brain.text("source", "add", "docs", "--into", "Company/Docs", "--wait").splitlines()
    assert "ana and owner" in first and last.endswith("2 added.")
    assert "2 here" in brain.text("source", "list")
    brain.text("source", "remove", "docs", "--yes")
    assert project.owner.list_sources()["sources"] == [] and hits(project.owner, "quokka")
    source = Source(project.owner, write(folder, {"team/leave.md": None}))
    assert changes(source.first) == {"unchanged": 1, "removed": 1}
    ok(project.owner.remove_source(source_id=source.id, trash=True))
    eventually(lambda: project.owner.list_sources()["sources"] == [])
    assert not hits(project.owner, "bilby")
