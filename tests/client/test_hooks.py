"""The hooks, run as a client runs them. A listener takes the server's place, to show what is sent and to misbehave."""

import json
import shutil
from pathlib import Path

import pytest

from commonbrain.client.calls import request
from tests.support.laptops import PYTHON, Laptop
from tests.support.listener import Listener
from tests.support.servers import free_port


@pytest.fixture
def listener():
    with Listener() as running:
        yield running
        running.ended.set()


@pytest.fixture
def laptop(listener, tmp_path):
    laptop = Laptop(tmp_path, listener.address, "sb_acme_member_bot_secret")
    laptop.key_file = Path(laptop.connect("claude-code")["key_file"])
    return laptop


def change_profile(laptop, **changes):
    laptop.write(laptop.key_file, json.dumps(laptop.read(laptop.key_file) | changes))


def work(laptop, *tools, **given):
    for tool in tools:
        assert laptop.hook("PostToolUse", tool_name=tool, tool_input="wombat", **given) == {}


def test_the_brief_comes_at_the_start_and_again_after_compaction(laptop, listener):
    for source in ("startup", "resume", "compact", "clear"):
        output = laptop.hook("SessionStart", source=source)
        assert output == {
            "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "Prices are in €."}
        }
    listener.reply["context"] = ""
    assert laptop.hook("UserPromptSubmit", prompt="Hello") == {}
    assert [body["restart"] for body in listener.bodies] == [False, False, True, True, False]
    assert listener.headers["user-agent"] == "commonbrain-client"


def test_a_subagent_is_briefed_in_a_session_of_its_own(laptop, listener):
    laptop.hook("SessionStart")
    output = laptop.hook("SubagentStart", agent_id="a1")["hookSpecificOutput"]
    assert output == {"hookEventName": "SubagentStart", "additionalContext": "Prices are in €."}
    parent, subagent = listener.bodies
    assert subagent["subagent"] and not parent["subagent"] and subagent["session"] != parent["session"]


def test_a_prompt_goes_with_its_repository_and_no_credentials_and_is_not_stored(laptop, listener):
    shop = laptop.clone("shop", "https://ana:hunter2@github.com/acme/shop.git")
    (shop / "src").mkdir()
    author = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com"]
    laptop.run("git", *author, "commit", "--allow-empty", "-m", "Start", cwd=shop)
    laptop.run("git", "worktree", "add", "../branch", cwd=shop)
    for folder in (shop / "src", laptop.home / "branch", laptop.home, laptop.home / "gone"):
        laptop.hook("UserPromptSubmit", cwd=folder, prompt="The wombat\0 \ud83d" + "x" * 100_000 + " is where?")
    assert [body["repo"] for body in listener.bodies] == ["https://github.com/acme/shop.git"] * 2 + [""] * 2
    prompt = listener.bodies[0]["prompt"]
    assert prompt.startswith("The wombat  ?") and prompt.endswith("is where?") and len(prompt) <= 12_000
    work(laptop, "Edit")
    sessions = b"".join(file.read_bytes() for file in (laptop.key_file.parent / "sessions").iterdir())
    assert b"wombat" not in sessions and b"hunter2" not in sessions


def test_a_prompt_goes_on_without_a_server_that_dribbles_and_the_next_makes_up_for_it(laptop, listener):
    laptop.hook("SessionStart")
    listener.dribbles = True
    change_profile(laptop, wait_seconds=0.5)
    assert laptop.hook("UserPromptSubmit", prompt="Hello") == {}
    listener.dribbles = False
    change_profile(laptop, wait_seconds=45)
    assert laptop.hook("UserPromptSubmit", prompt="Again")
    assert next(body for body in listener.bodies if body["prompt"] == "Again")["missed"]
    laptop.hook("UserPromptSubmit", prompt="Once more")
    assert not listener.bodies[-1]["missed"]


def test_a_hook_takes_an_answer_in_chunks_and_uses_the_stored_proxy(laptop, listener):
    listener.in_chunks = True
    assert laptop.hook("SessionStart")["hookSpecificOutput"]["additionalContext"] == "Prices are in €."
    change_profile(laptop, url=f"http://127.0.0.1:{free_port()}", proxy=listener.address)
    assert laptop.hook("SessionStart")["hookSpecificOutput"]["additionalContext"] == "Prices are in €."


def test_a_client_starts_with_the_tools_that_it_last_had_while_the_server_dribbles(laptop, listener):
    listener.dribbles = True
    change_profile(laptop, wait_seconds=0.1)
    server = laptop.read(".claude.json")["mcpServers"]["company-brain"]
    asked = [request("initialize", protocolVersion="2025-06-18"), request("tools/list")]
    done = laptop.run(server["command"], *server["args"], input="\n".join(map(json.dumps, asked)))
    hello, listing = (json.loads(line)["result"] for line in done.stdout.splitlines())
    assert (hello["protocolVersion"], listing["tools"]) == ("2025-06-18", [])


def test_nothing_that_goes_wrong_blocks_a_prompt(laptop, listener):
    for listener.reply in ({"status": "RATE_LIMITED", "error": "Slow down."}, {"message": "Bad gateway"}, []):
        assert laptop.hook("UserPromptSubmit", prompt="Hello") == {}
    listener.reply = {"status": "UNAUTHENTICATED", "error": "Revoked."}
    assert "no longer accepts the key of bot" in laptop.hook("SessionStart")["systemMessage"]
    work(laptop, "Edit", "Edit", "Edit")
    assert laptop.hook("Stop") == {}
    change_profile(laptop, url=f"http://127.0.0.1:{free_port()}")
    assert laptop.hook("UserPromptSubmit", prompt="Hello") == {}
    command = laptop.read(".claude/settings.json")["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
    assert laptop.run("sh", "-c", command, input="not JSON").stderr == ""
    shutil.rmtree(laptop.key_file.parent)
    assert laptop.run("sh", "-c", command).returncode == 0


def test_the_model_is_asked_once_after_real_work_and_nothing_leaves_the_laptop(laptop, listener):
    for _ in range(3):
        laptop.hook("UserPromptSubmit", prompt="Thanks", cwd=laptop.home)
        assert laptop.hook("Stop") == {}
    work(laptop, "Grep", "Read", "Edit", "mcp__company-brain__search_brain")
    assert laptop.hook("Stop") == {}
    work(laptop, "Edit", "Bash")
    assert laptop.hook("Stop", stop_hook_active=True) == {}
    asked = laptop.hook("Stop")
    assert asked["decision"] == "block" and "`remember`" in asked["reason"]
    assert laptop.hook("UserPromptSubmit", prompt=asked["reason"]) == {}
    work(laptop, "Edit", "Edit", "Edit")
    assert laptop.hook("Stop") == laptop.hook("Stop") == {}
    assert [body["prompt"] for body in listener.bodies] == ["Thanks"] * 3


def test_work_that_was_saved_is_not_asked_about_but_a_long_stretch_after_it_is(laptop):
    work(laptop, "mcp__company-brain__remember", "Edit", "Edit", "Edit")
    assert laptop.hook("Stop") == {}
    work(laptop, *["Edit"] * 15)
    assert laptop.hook("Stop")["decision"] == "block"


def test_cursor_and_vs_code_are_answered_in_their_own_words_and_only_once(laptop, listener):
    cursor = {"conversation_id": "c", "cursor_version": "3", "workspace_roots": [laptop.clone("a", "host:a/b")]}
    laptop.connect("cursor")
    laptop.connect("vscode")
    in_cursor, in_code = ".cursor/hooks.json", ".copilot/hooks/commonbrain.json"
    assert laptop.hook("preCompact", in_cursor, **cursor) == {}
    assert laptop.hook("beforeSubmitPrompt", in_cursor, prompt="Hi", **cursor)["additional_context"]
    flags = {"restart": True, "missed": False, "subagent": False}
    assert listener.bodies == [{"prompt": "Hi", "repo": "host:a/b", "session": "c", **flags}]
    # Both also run the hooks in Claude Code's settings.
    assert laptop.hook("UserPromptSubmit", **cursor) == laptop.hook("UserPromptSubmit", timestamp="now") == {}
    for _ in range(3):
        laptop.hook("postToolUse", in_cursor, tool_name="Write", **cursor)
        laptop.hook("PostToolUse", in_code, tool_name="editFiles")
    assert laptop.hook("stop", in_cursor, status="aborted", **cursor) == {}
    assert 'repo "host:a/b"' in laptop.hook("stop", in_cursor, status="completed", **cursor)["followup_message"]
    assert laptop.hook("Stop", in_code)["hookSpecificOutput"]["decision"] == "block"


def test_a_prompts_hook_runs_from_bytecode_and_imports_nothing_slow(laptop):
    laptop.hook("SessionStart")
    launcher = laptop.key_file.with_name("commonbrain-client.py")
    done = laptop.run(PYTHON, "-IS", "-X", "importtime", launcher, "hook", "prompt", input='{"session_id": "one"}')
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "Prices" in done.stdout and "json" in imported
    assert not imported & {
        "argparse",
        "dataclasses",
        "http.client",
        "pathlib",
        "subprocess",
        "urllib.request",
        "zipfile",
    }
    assert list(launcher.parent.glob("bridge/hooks/__pycache__/steps.*.pyc"))
