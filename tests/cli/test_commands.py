"""The `brain` command."""

import json
import subprocess
import sys
import tomllib

import pytest

from tests.support.clients import PULSE, Caller, ok
from tests.support.commands import BRAIN, Shell


def test_help_loads_no_heavy_library():
    code = "import sys, commonbrain.cli.main; commonbrain.cli.main.run(['--help']); print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "commonbrain.cli.commands.keys" in loaded
    assert not loaded & {"pydantic", "httpx2", "psycopg", "temporalio", "fastapi", "markdown_it", "git", "numpy"}


def test_a_quick_key_makes_its_project_and_its_snippets_work(brain, project):
    name = f"Café {project.id}"
    command = [BRAIN, "key", "quick", "Sales Hermes", "--project-name", name, "--json"]
    first, second = (json.loads(subprocess.check_output(command, env=brain.env)) for _ in range(2))
    assert (first["project_id"], first["role"]) == (f"cafe-{project.id}", "sales")
    assert (first["agent_id"], second["agent_id"]) == ("sales-hermes", "sales-hermes-2")
    snippets = first["snippets"]
    assert "'sales-hermes'" in subprocess.check_output([sys.executable, "-c", snippets["python"]], text=True)
    assert tomllib.loads(snippets["codex"])["mcp_servers"]["company-brain"]["url"] == first["mcp_url"]
    assert json.loads(snippets["cursor"])["mcpServers"]["company-brain"]["url"] == first["mcp_url"]
    printed = brain.text("key", "quick", "Admin Bot")
    assert all(
        client in printed for client in ("Claude Code", "Codex", "Cursor", "Hermes", "OpenClaw", "Python", "curl")
    )
    assert "admin-bot has the role member" in printed


def test_a_refusal_points_to_a_command_and_not_to_a_tool(brain):
    assert "`brain show` lists" in brain.fails("show", "Company/Missing.md")
    assert "`brain work` gives" in brain.fails("close", "blocker-999")


def test_keys_are_listed_reissued_and_revoked(brain, project):
    made = brain.json("key", "create", "--role", "sales", "--agent", "sam", "--tools", "sync,notes")
    assert "--yes" in brain.fails("key", "reissue", made["key_id"])
    new = brain.json("key", "reissue", made["key_id"], "--yes")
    old_agent, new_agent = (Caller(project.server.url, each["key"], agent=True) for each in (made, new))
    assert (old_agent.whoami()["status"], new_agent.whoami()["agent_id"]) == ("UNAUTHENTICATED", "sam")
    listed = brain.text("key", "list")
    assert new["key_id"] in listed and made["key_id"] not in listed and new["key"] not in listed
    assert brain.run("key", "revoke", new["key_id"], terminal=True, input=b"n\n").returncode == 1
    brain.text("key", "revoke", new["key_id"], terminal=True, input=b"y\n")
    assert new_agent.whoami()["status"] == "UNAUTHENTICATED"


def test_the_handbook_is_uploaded_read_back_unchanged_and_edited(brain, project, data):
    files = sorted((data / "handbook").rglob("*.md"))
    names = [f"Company/Handbook/{file.relative_to(data / 'handbook')}" for file in files]
    for file, name in list(zip(files, names, strict=True))[:3]:
        assert brain.json("upload", file, name)["created"]
    for file, name in list(zip(files, names, strict=True))[3:]:
        project.put(name, file.read_text())
    agent = project.agent("admin")
    assert [agent.read_whole(name) for name in names] == [file.read_text() for file in files]
    name = next(name for name in names if len(agent.read(name)["sections"]) > 2)
    before = agent.read(name)
    last = before["sections"][-1]
    old = agent.read(name, last["heading"])["content"]
    ok(agent.write(name, last["heading"], "Ask your lead.", expected_etag=last["etag"]))
    assert brain.text("show", name) == before["content"].replace(old, "Ask your lead.")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_uploads_as_the_clean_one_does(brain, encoding):
    text = "---\ntitle: Re: budget\n---\n# Plän\n\n## 価格\nten\n"
    (brain.folder / "My plan.md").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    brain.text("upload", "My plan.md", "Company/Plans/")
    assert brain.text("show", "Company/Plans/My plan.md") == text


def test_an_upload_overwrites_only_what_its_user_has_seen(brain, project):
    sales, file = project.agent("sales"), brain.folder / "pulse.md"
    file.write_text(brain.text("show", PULSE).replace("- (nothing recorded yet)", "- Ours", 1))
    ok(sales.write(PULSE, "Pricing Tiers", "- Pro: $59"))
    assert "have not seen" in brain.fails("upload", file, PULSE)
    file.write_text(brain.text("show", PULSE).replace("$59", "$69"))
    assert "Updated" in brain.text("upload", file, PULSE)
    assert "Nothing to change" in brain.text("upload", file, PULSE)
    assert brain.text("show", f"{PULSE}#pricing-tiers") == "- Pro: $69\n"
    assert "-- Pro: $59\n  +- Pro: $69" in brain.text("history", PULSE, "Pricing Tiers")


def test_a_failure_is_one_line_that_names_its_cause(brain, project):
    (brain.folder / "latin.md").write_bytes("café".encode("cp1252"))
    assert "UTF-8" in brain.fails("upload", "latin.md", "Company/a.md")
    assert "No such file" in brain.fails("upload", "missing.md", "Company/a.md")
    assert "Pricing Tiers" in brain.fails("show", PULSE, "Prices")
    assert "required" in brain.fails("grant", "role:sales")
    assert "unknown, revoked or expired" in Shell(project, brain.folder, "sb_wrong").fails("status")
    brain.env["BRAIN_URL"] = project.server.url
    assert "BRAIN_KEY" in brain.fails("status")


def test_a_note_cannot_steer_the_terminal(brain, project):
    ok(project.agent("sales").write(PULSE, "Pricing Tiers", "\x1b[2Jgone", summary="Hi \x1b]0;title\x07"))
    for printed in brain.text("log", "tail"), brain.text("history", PULSE), brain.text("show", PULSE, "Pricing Tiers"):
        assert "\x1b" not in printed and "\\x1b" in printed


def test_the_log_is_followed_as_it_grows(brain, project):
    command = [BRAIN, "log", "tail", "--follow", "--json", "--project", project.id]
    with subprocess.Popen(command, env=brain.env, stdout=subprocess.PIPE) as tail:
        try:
            assert json.loads(tail.stdout.readline())["id"] == 1
            ok(project.owner.write(PULSE, "Pricing Tiers", "- Pro", summary="A price"))
            assert json.loads(tail.stdout.readline())["summary"] == "A price"
        finally:
            tail.terminate()


def test_the_stored_owner_key_decides_only_at_a_terminal(brain, project):
    member = project.agent()
    ids = [member.write(PULSE, "Open Decisions", f"- {n}", "append")["proposal_id"] for n in range(3)]
    assert "+- 0" in brain.text("approvals", "show", ids[0]) and ids[2] in brain.text("approvals", "list")
    for words in ("approve", ids[0]), ("code", ids[0]), ("reject", ids[0], "--reason", "No"):
        assert "terminal" in brain.fails("approvals", *words)
    assert brain.text("approvals", "approve", *ids[:2], terminal=True).count("approved") == 2
    ana = Shell(project, brain.folder, brain.json("person", "add", "ana", "--role", "admin")["key"])
    assert ana.json("approvals", "code", ids[2])["workflow_id"] == f"approval-{ids[2]}"
    assert "rejected" in ana.text("approvals", "reject", ids[2], "--reason", "Not now")
    assert member.read(PULSE, "Open Decisions")["content"] == "- 0\n- 1"


def test_a_person_captures_shares_undoes_and_erases(brain, project):
    ana = Shell(project, brain.folder, project.person("ana", leads=["core"]).key)
    note = ana.json("capture", "--title", "Call", input=b"Bo wants SSO")["path"]
    assert note in ana.text("show", "People/ana")
    proposal = ana.json("share", note, "Teams/core")["proposal_id"]
    log_id = ana.json("approvals", "approve", proposal)["log_id"]
    assert "Nothing was changed" in ana.text("undo", log_id, "--preview")
    assert "Undone" in ana.text("undo", log_id, "--yes")
    assert "backups" in ana.text("erase", note, "--yes")
    assert "intact" in brain.text("log", "verify")


def test_access_is_granted_and_shown(brain, project):
    sales = project.agent("sales", "sam")
    assert "role:sales has propose" in brain.text("grant", "role:sales", f"{PULSE}#pricing-tiers", "propose")
    assert brain.json("access", f"{PULSE}#pricing-tiers")["access"]["agent:sam"] == "propose"
    assert sales.write(PULSE, "Pricing Tiers", "- Pro")["status"] == "PENDING_APPROVAL"
    assert set(brain.json("status")["temporal"]) == {"address", "namespace", "ui"}
    brain.text("project", "delete", project.id, "--yes")
    assert project.id not in brain.text("project", "list")
