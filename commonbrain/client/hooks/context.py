"""Asks the server what the model should know now, and gives up at a deadline."""

from __future__ import annotations

import re
import time
from contextlib import suppress

from ..connection import Json, Unreachable
from ..deadline import within
from ..profile import Profile
from .dialects import Event
from .plain_http import connection_of
from .session import Session

_PROMPT_CHARS = 12_000
_GIT_SECONDS = 5


def without_credentials(origin: str) -> str:
    """Drops a user, a password and a query from a Git address. A password may hold any character, even `@` or `/`."""
    if origin.startswith(("/", ".", "file://")):
        return origin
    scheme = re.match(r"[A-Za-z][\w+.-]*://", origin)
    start = scheme[0] if scheme else ""
    return start + re.split(r"[?#]", origin[len(start) :].rpartition("@")[2])[0]


def origin_of(folder: str) -> str:
    """Gives the origin of the repository that a folder is in, or nothing."""
    # Imported here, since it is slow to load and a session needs it once for each folder.
    import subprocess

    command = ["git", "-C", folder, "remote", "get-url", "origin"]
    with suppress(OSError, ValueError, subprocess.TimeoutExpired):
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_GIT_SECONDS)
        return without_credentials(done.stdout.decode(errors="replace").strip())
    return ""


def _for_search(prompt: str) -> str:
    """Keeps the start and the end of a long prompt, where the question is. What lies between is usually pasted."""
    if len(prompt) > _PROMPT_CHARS:
        half = _PROMPT_CHARS // 2 - 1
        prompt = f"{prompt[:half]}\n{prompt[-half:]}"
    return prompt.replace("\0", " ").encode(errors="replace").decode()


def fetch(profile: Profile, session: Session, event: Event, prompt: str, deadline: float) -> str:
    """Gives the context, or nothing if it has not come by `deadline`, a time of `time.monotonic`."""

    def ask() -> Json:
        if event.cwd != session.cwd:
            session.repo = origin_of(event.cwd)
            session.cwd = event.cwd
        body = {"prompt": _for_search(prompt), "repo": session.repo, "session": session.id}
        flags = {"restart": session.needs_brief, "missed": session.missed_answer, "subagent": bool(event.subagent)}
        return connection_of(profile).send("POST", "/api/v1/context", {**body, **flags})

    try:
        answer = within(deadline - time.monotonic(), ask)
    except Unreachable as error:
        # The server may count as sent what never arrived, so the next prompt starts over.
        session.missed_answer = session.missed_answer or error.sent
        return ""
    session.key_is_refused = answer.get("status") == "UNAUTHENTICATED"
    if "context" not in answer:
        return ""
    session.needs_brief = session.missed_answer = False
    return str(answer["context"])
