"""An export comes back with the same notes at the same paths, for no more readers, and each exception is named."""

import io
import json
import zipfile

import pytest

from tests.support import uploads
from tests.support.clients import HTTP, PULSE, Project, ok
from tests.support.clones import Clone
from tests.support.commands import Shell
from tests.support.evidence import POLICY, REFUNDS, fact, hits
from tests.support.servers import eventually
from tests.support.stored.history import post
from tests.support.visitors import visitor

PAY = "Company/Pay.md"
PAY_TEXT = "# Pay\n\n## Notes\n\nMonthly\n\n## Bands\n\n### Notes\n\nquokka\n"


def exported(caller):
    query = {"project": caller.project} if caller.project else {}
    return HTTP.get(f"{caller.url}/api/v1/export", params=query, headers=caller.headers).content


def without_grants(export):
    """As a member's export is, and as every export of release 56a6111 was."""
    with zipfile.ZipFile(io.BytesIO(export)) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if name.endswith("export.json"):
                manifest = {
                    key: value for key, value in json.loads(data).items() if key not in ("roles", "spaces", "owners")
                }
                for file in manifest["files"]:
                    file.pop("guards", None), file.pop("id", None)
                data = json.dumps(manifest)
            new.writestr(name, data)
    return buffer.getvalue()


def named(report):
    return {each["what"] for each in report["altered"]}


def text(caller, path):
    return caller.read(path).get("content")


@pytest.fixture
def other(project):
    return Project(project.server)


@pytest.fixture
def company(project):
    project.person("ana", teams=["crew"])
    ok(project.owner.add_role(role="legal"))
    ok(project.owner.write(PULSE, "Pricing Tiers", "### Pro\n\n- $59"))
    ok(project.owner.write(PULSE, "Salaries", "wombat", "create"))
    project.put(PAY, PAY_TEXT)
    project.grant("team:crew", "Teams/crew", "write")
    project.grant("person:owner", "Teams/crew", "write")
    project.put("Teams/crew/Guide.md", "Nine to five, numbat")
    project.grant("role:sales", f"{PULSE}#Salaries", "none")
    project.grant("role:legal", f"{PAY}#Bands > Notes", "none")
    uploads.add(project.owner, "board.txt", "bilby", access="role:legal")
    return project


@pytest.mark.parametrize("surface", ["command", "panel"])
def test_an_admins_export_gives_each_role_and_team_what_it_read_before(company, other, surface, tmp_path):
    if surface == "command":
        (tmp_path / "all.zip").write_bytes(exported(company.owner))
        assert Shell(other, tmp_path).json("import", "all.zip")["altered"] == []
    else:
        page = visitor(other, other.owner).post("import", {"file": ("a.zip", exported(company.owner))}, source="export")
        assert page.status_code == 200 and "difference" not in page.text
    eventually(lambda: hits(other.owner, "bilby"))
    paths = PULSE, PAY, "Teams/crew/Guide.md", "Company/Documents/board.txt.md"
    assert [text(other.owner, path) for path in paths] == [text(company.owner, path) for path in paths]
    for n, who in enumerate([{"roles": ["sales"]}, {"roles": ["legal"]}, {"teams": ["crew"]}]):
        here, there = other.person(f"p{n}", **who), company.person(f"p{n}", **who)
        assert [text(here, path) for path in paths] == [text(there, path) for path in paths]
    assert other.owner.get_brain_index(within="People/owner").get("files", []) == []
    assert not other.owner.compare_projections()["differences"]


def owners(project, space="Company"):
    return {(each["subject"], each["target"]) for each in ok(project.owner.get_owners(target=space))["owners"]}


def test_owners_come_with_what_an_import_brings_and_only_once(project, other):
    for each in project, other:
        each.person("lee", teams=["crew"])
        each.person("bo")
    project.person("ana")
    project.put(PAY, PAY_TEXT)
    for folder in "Plans", "Used":
        project.put(f"Company/{folder}/q3.md", f"{folder} for the quarter")
    other.put("Company/Used/own.md", "Written here")
    other.grant("person:bo", "Company", "none")
    coming = [("person:lee", "Company/Plans/"), ("team:crew", f"{PAY}#Bands"), ("person:lee", f"{PULSE}#Pricing Tiers")]
    for subject, target in coming:
        project.grant(subject, target, "decide")
    expected = owners(project)
    for subject, target in ("person:ana", "Company/Plans/q3.md"), ("person:lee", "Company/Used/"), ("person:bo", PAY):
        project.grant(subject, target, "decide")
    report = post(other, "imports/export", export := exported(project.owner))
    assert owners(other) == expected and len(expected) == 3
    left_out = {each["what"] for each in report["altered"] if "not made an owner" in each["why"]}
    assert left_out == {"Company/Plans/q3.md", "Company/Used/", PAY}
    for subject, target in coming:
        ok(other.owner.remove_grant(subject=subject, target=target))
    post(other, "imports/export", export + b"\0")
    assert owners(other) == set()


def test_an_export_without_grants_keeps_its_paths_and_closes_what_was_hidden(company, other):
    report = post(other, "imports/export", without_grants(exported(company.owner)))
    assert named(report) == {PULSE, PAY, "Company/Documents/board.txt.md"}
    for path in PULSE, PAY, "Teams/crew/Guide.md":
        assert text(other.owner, path) == text(company.owner, path)
    sales = other.agent("sales")
    assert not hits(sales, "wombat quokka numbat") and "Open Decisions" in text(sales, PULSE)


def test_a_role_or_a_person_that_was_kept_from_the_whole_space_is_kept_from_its_notes(project, other):
    project.put(PAY, "quokka")
    ok(project.owner.write(PULSE, "Mission & Positioning", "wombat"))
    project.person("bo")
    ok(project.owner.remove_grant(subject="role:sales", target="Company"))
    project.grant("person:bo", "Company", "none")
    bo = other.person("bo")
    report = post(other, "imports/export", exported(project.owner))
    assert [bool(hits(who, "quokka")) for who in (other.agent("sales"), bo, other.agent("ops"))] == [False, False, True]
    assert not hits(bo, "wombat") and {PAY, PULSE} <= named(report)


def test_a_denial_waits_for_someone_who_has_not_joined_and_a_share_does_not(project, other):
    for name in "ana", "bo":
        project.person(name)
    project.put(PAY, "quokka")
    project.put("Company/Board.md", "wombat")
    project.grant("person:bo", PAY, "none")
    project.grant("everyone", "Company/Board.md", "none")
    project.grant("person:ana", "Company/Board.md", "read")
    assert named(post(other, "imports/export", exported(project.owner))) == {"Company/Board.md"}
    ok(other.owner.get_access(target=PAY))
    ana, bo = other.person("ana"), other.person("bo")
    assert not hits(bo, "quokka") and hits(ana, "quokka") and not hits(ana, "wombat")


def test_an_import_neither_opens_what_is_closed_here_nor_closes_again_what_was_opened(company, other):
    other.grant("role:ops", PULSE, "none")
    post(other, "imports/export", export := exported(company.owner))
    assert text(other.agent("ops"), PULSE) is None
    ok(other.owner.remove_grant(subject="role:sales", target=f"{PULSE}#Salaries"))
    post(other, "imports/export", export + b"\0")
    assert "wombat" in text(other.agent("sales"), PULSE)


def test_facts_and_private_notes_are_named_and_a_retracted_fact_stays_out(project, other):
    project.put(REFUNDS, POLICY)
    true, false = fact(project, "Refunds take 14 days."), fact(project, "Refunds take a year.")
    ok(project.owner.retract_fact(path=false, reason="Misread"))
    ana = project.person("ana", roles=["admin"])
    ok(ana.capture_note(text="wombat", path="People/ana/Diary.md"))
    report = post(other, "imports/export", exported(ana))
    assert named(report) == {true, "People/ana/Diary.md"}
    assert false in [each["what"] for each in report["skipped"]] and text(other.owner, false) is None


def test_a_projects_own_export_brings_back_nothing_that_was_put_away_since(company, tmp_path):
    ok(company.owner.write("TECH_AND_INFRA.md", "Stack", "platypus"))
    (tmp_path / "all.zip").write_bytes(exported(company.owner))
    for path in PAY, "TECH_AND_INFRA.md", "Company/Documents/board.txt.md":
        ok(company.owner.erase_note(file_name=path))
    ok(company.owner.move_note(path="Teams/crew/Guide.md", to="Trash/"))
    ok(company.owner.write(PULSE, "Salaries", "", "delete", expected_etag=company.owner.read(PULSE)["etag"]))
    Shell(company, tmp_path).text("import", "all.zip")
    assert not hits(company.owner, "quokka platypus bilby numbat wombat")


def test_a_different_document_at_the_same_path_is_named_by_the_command(project, other, tmp_path):
    uploads.add(project.owner, "board.txt", "bilby")
    uploads.add(other.owner, "board.txt", "another")
    (tmp_path / "all.zip").write_bytes(exported(project.owner))
    done = Shell(other, tmp_path).run("import", "all.zip")
    assert done.returncode == 1 and "board.txt: A different document" in done.stdout


def test_grants_for_a_document_or_a_person_that_has_not_come_break_nothing(company, other, tmp_path):
    company.grant("person:ana", PULSE, "none")
    company.grant("team:crew", f"{PAY}#Bands", "none")
    post(other, "imports/export", exported(company.owner))
    policy = ok(other.owner.read("ACCESS_PERMISSIONS.md"))
    edited = policy["content"].replace("Never store credentials", "Store no credentials")
    ok(other.owner.write_file(file_name="ACCESS_PERMISSIONS.md", content=edited, expected_etag=policy["etag"]))
    browser = visitor(other)
    assert {browser.get(page).status_code for page in ("access", "roles", "documents", "activity", "people")} == {200}
    assert PAY in Clone.of(other, other.owner, tmp_path / "clone").files
    assert not other.owner.compare_projections()["differences"]
    ok(other.owner.remove_role(role="legal"))
