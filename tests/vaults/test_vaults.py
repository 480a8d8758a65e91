"""A clone holds what its principal may read, and nothing else."""

import itertools
import random
import shutil
import stat

import pytest

from tests.support.clients import HTTP, PULSE, ok
from tests.support.clones import Clone, on_disk
from tests.support.organisations import Organisation
from tests.support.servers import eventually

PLAN = "Company/Plan.md"


@pytest.fixture
def clone(project, tmp_path):
    numbers = itertools.count()
    return lambda caller: Clone.of(project, caller, tmp_path / str(next(numbers)))


def test_a_clone_is_what_its_principal_reads_and_credits_the_authors(project, clone):
    ana, bo, sales = project.person("ana", name="Ana Ruiz"), project.person("bo"), project.agent("sales")
    ok(ana.write_file(file_name="People/ana/日記 one.md", content="---\ntitle: Re: budget\n---\n# Mine\n"))
    ok(bo.write_file(file_name="People/bo/quokka.md", content="Wombat"))
    ok(sales.write(PULSE, "Pricing Tiers", "Pro is 49.", summary="Set the Pro price"))
    vault = clone(ana)
    listed = {
        each["file"] if "/" in each["file"] else f"Company/{each['file']}" for each in ana.get_brain_index()["files"]
    }
    assert vault.files == listed | {"AGENTS.md", ".gitignore"}
    for path in (f"Company/{PULSE}", "People/ana/日記 one.md"):
        assert vault[path] == ana.read(path)["content"]
    assert vault.git("log", "-2", "--format=%an: %s").split("\n") == [
        f"{sales.id}: Set the Pro price",
        "Ana Ruiz: Added People/ana/日記 one.md",
    ]
    assert "quokka" not in vault.objects and "Wombat" not in vault.objects
    vault.git("fsck", "--strict")


def test_a_write_elsewhere_is_no_commit(project, clone):
    ana, bo, sales = project.person("ana"), project.person("bo"), project.agent("sales")
    vault = clone(ana)
    before = vault.head
    ok(bo.capture_note(text="Private"))
    ok(sales.log_agent_activity(summary="Called a customer"))
    project.person("cy")
    assert vault.pull().head == before


def test_a_denied_heading_does_not_reach_the_vault(project, clone):
    sales = project.agent("sales")
    project.put(PLAN, "# Plan\n\n## Open\n\nAll see this.\n\n## Layoffs\n\nNarwhal\n\n### Who\n\nOcelot\n")
    ok(project.owner.write(PLAN, "Layoffs", "Pangolin", mode="append", summary="Add the quetzal list"))
    vault = clone(sales)
    blob = vault.git("rev-parse", f"HEAD:{PLAN}")
    project.grant("role:sales", f"{PLAN}#layoffs", "none")
    text = project.owner.read(PLAN)["content"].replace("this.", "that.").replace("Narwhal", "Numbat")
    ok(project.owner.write_file(file_name=PLAN, content=text, compact_summary="Both, with the tapir"))
    fresh = clone(sales)
    assert fresh[PLAN] == "# Plan\n\n## Open\n\nAll see that.\n\n"
    for word in ("Layoffs", "Narwhal", "Ocelot", "Pangolin", "quetzal", "Numbat", "tapir"):
        assert word not in fresh.objects
    assert fresh.run("fetch", "origin", blob).returncode
    assert vault.pull("--rebase").head == fresh.head


def test_a_grant_adds_a_commit_and_does_not_restart_the_history(project, clone):
    ana = project.person("ana")
    project.person("bo", teams=["legal"]).write_file(file_name="Teams/legal/Terms.md", content="Terms\n")
    vault = clone(ana)
    project.grant("person:ana", "Teams/legal", "read")
    assert vault.pull("--ff-only")["Teams/legal/Terms.md"] == "Terms\n"
    ok(project.owner.set_grant(subject="person:ana", target="Teams/legal", level="none"))
    assert "Terms" not in clone(ana).objects


def test_a_grant_to_a_teams_agents_opens_and_closes_their_vaults(project, clone):
    project.person("ana", teams=["eng"])
    helper = project.agent(person="ana")
    project.put(PLAN, "Narwhal\n")
    assert PLAN in clone(helper).files
    project.grant("team-agents:eng", PLAN, "none")
    vault = clone(helper)
    assert "Narwhal" not in vault.objects
    project.grant("team-agents:eng", PLAN, "read")
    assert vault.pull("--ff-only")[PLAN] == "Narwhal\n"


def test_a_raised_label_takes_a_note_out_of_an_agents_history(project, clone):
    ana = project.person("ana")
    helper = project.agent(person="ana")
    ok(ana.write_file(file_name="People/ana/Health.md", content="Axolotl\n"))
    assert clone(helper)["People/ana/Health.md"] == "Axolotl\n"
    ok(ana.label_note(path="People/ana/Health.md", sensitivity="restricted"))
    vault = clone(helper)
    assert "Axolotl" not in vault.objects and "Health" not in vault.objects
    ok(ana.write_file(file_name="People/ana/Health.md", content="Fine\n"))
    ok(ana.label_note(path="People/ana/Health.md", sensitivity="normal"))
    assert vault.pull("--ff-only")["People/ana/Health.md"] == "Fine\n" and "Axolotl" not in vault.objects


def test_erased_text_leaves_every_vault_and_the_servers_disk(project, server, clone):
    ana = project.person("ana")
    vault = clone(ana)
    vault["Company/Gecko.md"] = "Salamander\n"
    vault.push("Add the newt")
    [proposal] = project.owner.list_proposals()["proposals"]
    ok(project.owner.approve_proposal(proposal_id=proposal["proposal_id"]))
    vault.pull()
    clone(project.owner)
    assert "Salamander" in on_disk(server, project)
    ok(project.owner.erase_note(file_name="Company/Gecko.md"))
    eventually(lambda: not list(server.home.glob(f"vaults/{project.id}.*")))
    fresh = clone(ana)
    for word in ("Salamander", "Gecko", "newt"):
        assert word not in fresh.objects + on_disk(server, project)
    with project.database() as conn:
        assert not conn.execute("SELECT FROM pushes WHERE project_id = %s", [project.id]).rowcount


def test_the_cache_is_private_and_goes_with_its_project(project, server, clone):
    clone(project.owner)
    [folder] = server.home.glob(f"vaults/{project.id}.*")
    assert stat.S_IMODE(folder.stat().st_mode) == stat.S_IMODE(folder.parent.stat().st_mode) == 0o700
    ok(project.owner.delete_project(project_id=project.id))
    eventually(lambda: not folder.exists())


def test_a_history_built_afresh_is_the_one_that_was_built_in_steps(project, server, clone):
    ana, bo = project.person("ana", name="Ana"), project.person("bo", teams=["legal"])
    vault = clone(ana)

    def push(path, text):
        vault[path] = text
        vault.push()

    def decide():
        [proposal] = project.owner.list_proposals()["proposals"]
        ok(project.owner.reject_proposal(proposal_id=proposal["proposal_id"], reason="Not now"))

    for step in (
        lambda: project.put(PLAN, "# Plan\n\n## A\n\n1\n\n## B\n\n2\n"),
        lambda: bo.write_file(file_name="Teams/legal/Terms.md", content="Terms\n"),
        lambda: push("People/ana/a.md", "Mine\n"),
        lambda: push("Company/New.md", "Proposed\n"),
        lambda: ok(project.owner.set_person(person_id="ana", name="Ana Ruiz", teams=["legal"])),
        decide,
        lambda: ok(ana.move_note(path="People/ana/a.md", to="b.md")),
        lambda: ok(project.owner.move_note(path=PLAN, to="Trash/")),
        lambda: push("Teams/legal/Terms.md", "Other terms\n"),
    ):
        step()
        vault.pull("--ff-only")
    assert "| rejected | Not now |" in vault["PROPOSALS.md"] and PLAN not in vault.files
    shutil.rmtree(next(server.home.glob(f"vaults/{project.id}.*")))
    assert clone(ana).head == vault.head


def test_a_vault_takes_a_live_key_of_its_own_project(project, clone):
    ana, limited = project.person("ana"), project.agent(tools=["notes"])
    vault = clone(ana)

    def status(key, name=project.id):
        return HTTP.get(f"{ana.url}/git/{name}.git/info/refs?service=git-upload-pack", auth=("me", key)).status_code

    assert [status(ana.key), status("wrong"), status(ana.key, "other"), status(limited.key)] == [200, 401, 404, 403]
    assert HTTP.get(f"{ana.url}/git/{project.id}.git/HEAD", auth=("me", ana.key)).status_code == 404
    ok(project.owner.revoke_key(key_id=ana.key_id))
    assert vault.run("pull").returncode and ana.key not in project.server.log


def test_no_note_can_take_a_name_that_git_refuses_to_check_out(project):
    assert project.owner.write_file(file_name="Company/GIT~1/x.md", content="x")["status"] == "INVALID"


def test_in_a_random_organisation_each_vault_holds_exactly_what_its_member_reads(project, server, clone):
    org = Organisation(project, random.Random(6))
    org.plant()
    org.regrant(15)
    members = org.members[1:]
    for member in members:
        clone(member.caller)
    org.regrant(25)
    vaults = [clone(member.caller) for member in members]
    for member, vault in zip(members, vaults, strict=True):
        objects, files = vault.objects, "".join(vault[path] for path in vault.files)
        for section in org.sections:
            if org.reads(member, section):
                assert all(marker in files for marker in section.markers[:3]), (member, section)
            else:
                assert not any(marker in objects for marker in section.markers), (member, section)
    shutil.rmtree(next(server.home.glob(f"vaults/{project.id}.*")))
    assert all(vault.git("ls-remote", "origin", "main").startswith(vault.head) for vault in vaults)


def test_a_document_is_in_the_vaults_of_its_readers_as_text(project, brain, tmp_path, clone):
    (tmp_path / "prices.txt").write_text("A kakapo costs nine euros.\n")
    brain.text("docs", "add", "prices.txt", "--roles", "sales", "--wait")
    assert "kakapo" in clone(project.agent("sales")).objects and "kakapo" not in clone(project.agent("ops")).objects
