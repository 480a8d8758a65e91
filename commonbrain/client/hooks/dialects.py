"""Reads each client's hook input, and writes the output that it expects."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from ..connection import Json


class Event:
    """What a client told a hook. Cursor has its own names for some fields."""

    def __init__(self, client: str, given: Json) -> None:
        self.client, self._given = client, given
        self.session_id = self._text("conversation_id") or self._text("session_id") or self._text("sessionId")
        # A subagent has a window of its own, so what it is sent has not reached its parent.
        self.subagent = self._text("agent_id")
        self.cwd = self._text("cwd") or str((given.get("workspace_roots") or [os.getcwd()])[0])
        self.tool = self._text("tool_name")
        # An unattended Gemini puts what earlier hooks gave in front of the prompt.
        self.prompt = re.sub(r"(?s)\A\s*<hook_context>.*</hook_context>", "", self._text("prompt")).strip()
        self.source = self._text("source")
        was_cut_short = given.get("status") in ("aborted", "error")
        self.may_be_prolonged = not (given.get("stop_hook_active") or given.get("loop_count") or was_cut_short)

    def _text(self, name: str) -> str:
        return str(self._given.get(name) or "")

    @property
    def real_client(self) -> str:
        """Gives the client that is running. Cursor and VS Code also run the hooks in Claude Code's settings."""
        if self.client == "claude-code" and "cursor_version" in self._given:
            return "cursor"
        if self.client == "claude-code" and "timestamp" in self._given:
            return "vscode"
        return self.client

    @property
    def summary_mark(self) -> str:
        """Gives a value that changes when Gemini or Hermes compacts a conversation, which no event of theirs says."""
        if self.client == "gemini":
            with suppress(OSError), open(self._text("transcript_path"), "rb") as transcript:
                recorded = transcript.read()
                start = recorded.rfind(b"<state_snapshot>")
                if start >= 0:
                    from zlib import crc32

                    return str(crc32(recorded[start : recorded.find(b"</state_snapshot>", start)]))
        return self._text("summary_mark")

    @property
    def last_message_is_the_result(self) -> bool:
        """Says whether a script reads only the model's last message, as with `claude -p` and `codex exec`."""
        if self.client == "codex":
            with suppress(OSError), open(self._text("transcript_path"), "rb") as transcript:
                return b'"source":"exec"' in transcript.readline()
        if self.client == "claude-code":
            return os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk")
        return self.client == "hermes"


def with_context(client: str, step: str, context: str) -> Json:
    """Gives the output that adds text to what the model reads."""
    if client == "cursor":
        return {"continue": True, "additional_context": context}
    if step == "start":
        name = "SessionStart"
    elif step == "subagent":
        name = "SubagentStart"
    elif client == "gemini":
        name = "BeforeAgent"
    else:
        name = "UserPromptSubmit"
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}}


def with_one_more_turn(client: str, question: str) -> Json:
    """Gives the output that has the model answer a question before it stops."""
    if client == "cursor":
        return {"followup_message": question}
    if client == "vscode":
        return {"hookSpecificOutput": {"hookEventName": "Stop", "decision": "block", "reason": question}}
    return {"decision": "block", "reason": question}
