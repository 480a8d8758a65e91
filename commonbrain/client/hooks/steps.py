"""What each hook does. A hook never fails: whatever goes wrong, the client goes on without it."""

from __future__ import annotations

import json
import os
import sys
from contextlib import suppress

from ..connection import Json, Unreachable
from ..profile import Profile
from . import context, dialects, saving
from .dialects import Event
from .plain_http import connection_of
from .session import Session

_END_BRIEFLY = "Then stop, with at most one short line."
_END_WITH_ANSWER = "Your last message is the result of this run, so end by giving your last answer again, unchanged."
_GO_ON = "Then go on to the user's message."


class Hook:
    def __init__(self, profile: Profile, event: Event, session: Session, began: float) -> None:
        self.profile, self.event = profile, event
        self.session = session
        self._knew_key_is_refused = session.key_is_refused
        self.deadline = began + profile.wait_seconds

    def _context(self, prompt: str) -> str:
        text = context.fetch(self.profile, self.session, self.event, prompt, self.deadline)
        # A full disk must not cost the model what the server now counts as sent.
        with suppress(OSError):
            self.session.save()
        return text

    def _output(self, step: str, parts: list[str]) -> Json:
        if self.session.key_is_refused and not self._knew_key_is_refused:
            again = "To connect again, see the panel's Agents page."
            return {"systemMessage": f"Commonbrain no longer accepts the key of {self.profile.agent_id}. {again}"}
        if not any(parts):
            return {}
        return dialects.with_context(self.event.client, step, "\n\n".join(filter(None, parts)))

    def start(self) -> Json:
        """Gives the brief when a session starts, and again after it was compacted or cleared."""
        self.session.remove_old_sessions()
        if self.event.source in ("compact", "clear"):
            self.session.needs_brief = True
        if self.event.client == "gemini":
            # When Gemini resumes a session it drops what this hook gave, and the first prompt with it.
            # What a prompt's hook gives is kept, so the brief waits for that.
            self.session.save()
            return {}
        return self._output("start", [self._context("")])

    def subagent(self) -> Json:
        """Gives a subagent the brief. It starts with none of what its parent was sent."""
        return self._output("subagent", [self._context("")])

    def prompt(self) -> Json:
        """Gives the news, and what bears on the prompt."""
        event, session = self.event, self.session
        if event.prompt.startswith(saving.OPENING):
            return {}
        mark = event.summary_mark
        if mark != session.summary_mark:
            session.summary_mark, session.needs_brief = mark, True
        if event.client == "openclaw":
            # It shows the model what a plugin adds for one turn only.
            session.needs_brief = True
        parts = [self._context(event.prompt)]
        with suppress(OSError):
            # OpenClaw cannot prolong a turn that changed anything, so it is asked with the next prompt.
            if event.client == "openclaw" and saving.is_time_to_ask(session):
                parts.append(saving.question(session.repo, _GO_ON))
            saving.note_prompt(session, event.prompt)
        return self._output("prompt", parts)

    def compact(self) -> Json:
        """Has the next prompt carry the brief, for a client that takes no context at a compaction."""
        self.session.needs_brief = True
        self.session.save()
        return {}

    def tool(self) -> Json:
        saving.note_tool(self.session, self.event.tool)
        return {}

    def stop(self) -> Json:
        """Asks the model what is worth keeping, if a stretch of work has ended with nothing saved."""
        if not self.event.may_be_prolonged:
            # A save in answer to the question must not stand for work that comes later.
            saving.end_stretch_if_saved(self.session)
            return {}
        if not saving.is_time_to_ask(self.session):
            return {}
        ending = _END_WITH_ANSWER if self.event.last_message_is_the_result else _END_BRIEFLY
        return dialects.with_one_more_turn(self.event.client, saving.question(self.session.repo, ending))

    def check(self) -> Json:
        """Shows `connect` that a hook reaches the server."""
        try:
            return connection_of(self.profile).send("GET", "/api/v1/whoami")
        except Unreachable as error:
            return {"status": "UNAVAILABLE", "error": str(error)}


_STEPS = {
    step.__name__: step
    for step in (Hook.start, Hook.subagent, Hook.prompt, Hook.compact, Hook.tool, Hook.stop, Hook.check)
}


def _answer(folder: str, step: str, began: float) -> Json:
    profile = Profile.load(folder)
    event = Event(profile.client, json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace")))
    # Windows looks for `git` in the current folder first, and that is a repository of anybody's.
    os.chdir(folder)
    has_its_own_hooks = os.path.isdir(os.path.join(os.path.dirname(folder), event.real_client))
    if event.real_client != profile.client and has_its_own_hooks:
        return {}
    # A subagent's tools count as its parent's work.
    session = Session(folder, event.session_id if step == "tool" else event.session_id + event.subagent)
    return _STEPS[step](Hook(profile, event, session, began))


def run(folder: str, step: str, began: float) -> None:
    """Runs one hook and ends the process, without waiting for a request that is still under way."""
    with suppress(Exception):
        output = _answer(folder, step, began)
        if output:
            print(json.dumps(output), flush=True)
    os._exit(0)
