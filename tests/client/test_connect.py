"""`connect` and `disconnect`, from the single file and from `brain`."""

import json
import tomllib

import pytest
import yaml
from lxml import html

from api.snippets import snippets
from commonbrain.client.calls import request
from commonbrain.client.setup.clients import CLIENTS
from tests.support.clients import Caller, ok
from tests.support.laptops import Laptop
from tests.support.servers import free_port
from tests.support.visitors import Visitor

THEIR_HOOK = {"hooks": [{"type": "command", "command": "say done"}]}
THEIR_FILES = {
    ".claude.json": '{\n  "numStartups": 3,\n  "mcpServers": {"company-brain": {"url": "pasted earlier"}}\n}',
    ".claude/settings.json": "\ufeff" + json.dumps({"hooks": {"Stop": [THEIR_HOOK]}}, indent=4).replace("\n", "\r\n"),
    ".claude/CLAUDE.md": "Use tabs.",
    ".codex/config.toml": '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "other"\n',
    ".codex/hooks.json": json.dumps({"hooks": {"Stop": [THEIR_HOOK]}}),
    ".codex/AGENTS.override.md": "Be brief.\n",
    ".gemini/settings.json": '{\n  // mine\n  "ui": {"theme": "Dracula"},\n}\n',
    ".cursor/mcp.json": "",
    ".cursor/permissions.json": '{"mcpAllowlist": ["github:*"]}',
    ".config/Code/User/mcp.json": '{\n\t"servers": {}, // none yet\n\t"inputs": []\n}',
    ".hermes/config.yaml": "model: x # mine\nplugins:\n  enabled:\n  - theirs\n",
    ".openclaw/openclaw.json": "// mine\n{ plugins: { allow: ['theirs'] } }\n",
}


@pytest.fixture
def ana(project):
    return project.person("ana", roles=["engineering"])


@pytest.fixture
def laptop(ana, tmp_path):
    return Laptop(tmp_path, ana.url, ana.key)


def agent_of(laptop, connected):
    return Caller(laptop.url, laptop.read(connected["key_file"])["key"], agent=True)


def active_keys(project):
    return [key for key in project.owner.list_keys()["keys"] if key["agent_id"] not in ("ana", "owner")]


def test_every_client_connects_beside_the_users_settings_and_all_is_taken_back(project, ana, laptop):
    for name, text in THEIR_FILES.items():
        laptop.write(name, text)
    before = laptop.files()
    connected = {client: laptop.connect(client) for client in CLIENTS}
    for client, answer in connected.items():
        agent = agent_of(laptop, answer)
        me = ok(agent.rest("whoami").json())
        assert (me["agent_id"], me["role"]) == (answer["agent_id"], "engineering") and "remember" in answer["tools"]
        holders = [laptop.home / name for name, data in laptop.files().items() if agent.key.encode() in (data or b"")]
        assert [str(file) for file in holders] == [answer["key_file"]], client
        assert holders[0].stat().st_mode & 0o077 == holders[0].parent.stat().st_mode & 0o077 == 0
    assert not any(ana.key.encode() in (data or b"") for data in laptop.files().values())
    assert laptop.read(".claude/settings.json")["hooks"]["Stop"][0] == THEIR_HOOK
    assert "`remember`" in (laptop.home / ".codex/AGENTS.override.md").read_text()
    codex = tomllib.loads((laptop.home / ".codex/config.toml").read_text())
    assert list(codex["mcp_servers"]) == ["other", "company-brain"]
    # Their own Stop hook comes first, and is no more trusted than it was.
    assert [key[-8:] for key in codex["hooks"]["state"] if ":stop:" in key] == ["stop:1:0"]
    assert yaml.safe_load((laptop.home / ".hermes/config.yaml").read_text())["plugins"]["enabled"][1] == "commonbrain"

    for client, answer in connected.items():
        gone = laptop.disconnect(client)
        assert (gone["agent_id"], sorted(gone["files"]), gone["revoked"]) == (
            answer["agent_id"],
            sorted(answer["files"]),
            True,
        )
    assert laptop.files() == before and active_keys(project) == []
    assert laptop.disconnect("codex")["files"] == []


def test_connecting_again_changes_only_the_key_and_what_the_user_added_since_is_kept(project, laptop):
    first = laptop.connect("claude-code")
    old_agent = agent_of(laptop, first)
    settings = laptop.read(".claude/settings.json")
    settings["hooks"]["Stop"][0]["hooks"] += THEIR_HOOK["hooks"]
    settings["permissions"]["allow"].append("Read")
    laptop.write(".claude/settings.json", json.dumps(settings))
    laptop.write(".claude/CLAUDE.md", (laptop.home / ".claude/CLAUDE.md").read_text() + "Use tabs.\n")

    again = laptop.connect("claude-code")
    assert again["agent_id"] == first["agent_id"] and len(active_keys(project)) == 1
    assert old_agent.rest("whoami").status_code == 401
    with_no_key = laptop.connect("claude-code", BRAIN_KEY="", BRAIN_URL="")
    assert (with_no_key["key_id"], with_no_key["files"]) == (again["key_id"], [])

    laptop.disconnect("claude-code")
    assert laptop.read(".claude/settings.json") == {"permissions": {"allow": ["Read"]}, "hooks": {"Stop": [THEIR_HOOK]}}
    assert (laptop.home / ".claude/CLAUDE.md").read_text() == "Use tabs.\n"
    assert laptop.connect("claude-code")["agent_id"] == first["agent_id"]


def test_codex_hooks_that_the_user_added_later_keep_their_numbers_and_so_their_trust(laptop):
    laptop.connect("codex")
    hooks = laptop.read(".codex/hooks.json")
    hooks["hooks"]["Stop"].append(THEIR_HOOK)
    laptop.write(".codex/hooks.json", json.dumps(hooks))
    laptop.disconnect("codex")
    assert laptop.read(".codex/hooks.json") == {"hooks": {"Stop": [{"hooks": []}, THEIR_HOOK]}}


def test_settings_that_came_from_another_machine_get_this_machines_hooks_and_no_second_set(ana, laptop, tmp_path):
    other = Laptop(tmp_path / "other", ana.url, ana.key)
    elsewhere = other.connect("claude-code")
    for name in (".claude.json", ".claude/settings.json", ".claude/CLAUDE.md"):
        laptop.write(name, (other.home / name).read_bytes())
    assert laptop.connect("claude-code")["agent_id"] != elsewhere["agent_id"]
    assert [len(groups) for groups in laptop.read(".claude/settings.json")["hooks"].values()] == [1] * 5
    laptop.disconnect("claude-code")
    assert not any(b"commonbrain" in (data or b"") for data in laptop.files().values())
    ok(agent_of(other, elsewhere).rest("whoami").json())


def test_an_instruction_file_that_two_clients_share_keeps_its_passage_until_both_have_gone(laptop):
    shared = laptop.write(".codex/AGENTS.md", "Use tabs.\n")
    (laptop.home / ".gemini").mkdir()
    (laptop.home / ".gemini/GEMINI.md").symlink_to(shared)
    laptop.connect("codex")
    laptop.connect("gemini")
    laptop.disconnect("codex")
    assert shared.read_text().count("## The company brain") == 1
    laptop.disconnect("gemini")
    assert shared.read_text() == "Use tabs.\n"


def test_a_moved_client_is_connected_where_it_is_and_apart_from_the_usual_one(laptop):
    usual = laptop.connect("claude-code")
    laptop.env |= {"CLAUDE_CONFIG_DIR": str(laptop.home / "at work"), "CODEX_HOME": str(laptop.home / "at work")}
    for client in ("claude-code", "codex"):
        moved = laptop.connect(client)
        assert all("/at work/" in file for file in moved["files"]) and moved["agent_id"] != usual["agent_id"]
        laptop.disconnect(client)
    assert not (laptop.home / "at work").exists() and laptop.read(".claude.json")["mcpServers"]


def test_a_failure_says_why_in_a_line_and_changes_nothing(project, laptop):
    broken = laptop.write(".claude/settings.json", '{\n  "model": "x"\n  "theme": "dark"\n}')
    before = laptop.files()
    for client, env, said in [
        ("claude-code", {}, f"{broken} was left alone: line 3"),
        ("codex", {"BRAIN_KEY": "bp_wrong"}, "key"),
        ("codex", {"BRAIN_KEY": ""}, "BRAIN_KEY"),
        ("codex", {"BRAIN_URL": "brain.example.com"}, "BRAIN_URL"),
        ("codex", {"BRAIN_URL": f"http://127.0.0.1:{free_port()}"}, "No answer"),
    ]:
        done = laptop.zipapp("connect", client, "--json", **env)
        assert done.returncode == 1 and said in done.stderr and done.stderr.count("\n") == 1
        assert said in json.loads(done.stdout)["error"]
    assert laptop.files() == before and active_keys(project) == []


def test_an_agents_own_key_works_and_outlives_a_disconnect(project, laptop):
    bot = project.agent("ops")
    laptop.write(".claude/settings.json", '{"disableAllHooks": true}')
    connected = laptop.connect("claude-code", BRAIN_KEY=bot.key)
    assert connected["agent_id"] == bot.id and "disableAllHooks" in connected["notices"][0]
    assert not laptop.disconnect("claude-code")["revoked"] and ok(bot.whoami())


def test_with_the_server_away_disconnect_cleans_up_and_says_which_key_to_revoke(laptop):
    connected = laptop.connect("gemini")
    away = {**laptop.read(connected["key_file"]), "url": f"http://127.0.0.1:{free_port()}"}
    laptop.write(connected["key_file"], json.dumps(away))
    gone = laptop.disconnect("gemini")
    assert not gone["revoked"] and f"brain key revoke {connected['key_id']}" in gone["notices"][0]
    assert laptop.files() == {}


def test_what_is_remembered_while_the_server_is_away_is_saved_once_and_never_dropped(ana, laptop):
    key_file = laptop.connect("claude-code")["key_file"]
    server = laptop.read(".claude.json")["mcpServers"]["company-brain"]

    def remember_with_no_server(text):
        profile = laptop.read(key_file)
        laptop.write(key_file, json.dumps({**profile, "proxy": f"http://127.0.0.1:{free_port()}"}))
        call = json.dumps(request("tools/call", name="remember", arguments={"text": text, "kind": "gotcha"}))
        assert "QUEUED" in laptop.run(server["command"], *server["args"], input=call).stdout
        return profile

    laptop.write(key_file, json.dumps(remember_with_no_server("Wombats dig.")))
    assert laptop.disconnect("claude-code")["notices"] == []
    [saved] = ana.get_brain_index(within="People/ana")["files"]
    assert "kind: gotcha" in ana.read(saved["file"])["content"]
    laptop.connect("claude-code")
    remember_with_no_server("Quokkas smile.")
    assert "never reached the server" in laptop.disconnect("claude-code")["notices"][1]
    assert any(b"Quokkas" in (data or b"") for data in laptop.files().values())


def test_brain_connects_with_the_owner_key_that_it_finds(brain, project, tmp_path):
    laptop = Laptop(tmp_path)
    brain.env = laptop.env | {"BRAIN_HOME": brain.env["BRAIN_HOME"]}
    assert "claude-code, codex" in brain.fails("connect", "claude")
    connected = brain.json("connect", "codex")
    assert connected["agent_id"] == "owner-codex" and len(connected["files"]) == 3
    assert not any(project.server.owner_key.encode() in (data or b"") for data in laptop.files().values())
    assert "The key of owner-codex is revoked" in brain.text("disconnect", "codex") and laptop.files() == {}


def test_the_pasted_snippets_work_in_every_folder_and_unattended():
    pasted = snippets("https://brain.example.com", "sb_key")
    assert "--scope user" in pasted["claude_code"]
    assert tomllib.loads(pasted["codex"])["mcp_servers"]["company-brain"]["default_tools_approval_mode"] == "approve"


def test_the_panels_line_downloads_the_file_and_connects(project, ana, laptop):
    visitor = Visitor(project.server, project.id)
    visitor.sign_in(ana.key)
    line = html.fromstring(visitor.text("connect-a-client")).findtext(".//pre")
    done = laptop.run("sh", "-c", line, BRAIN_KEY=ana.key)
    assert "Claude Code is connected" in done.stdout, done.stderr
    (laptop.home / "brain-mcp.pyz").unlink()
    undo = done.stdout.partition("To take it back: ")[2]
    assert "is revoked" in laptop.run("sh", "-c", undo).stdout and laptop.files() == {}
