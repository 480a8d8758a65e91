"""The server of this machine, as commands act on it: its settings file, and its process."""

import os
import signal
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import dotenv
import httpx2
import psutil

from brain.home import Home
from brain.settings import Settings
from cli.command import Failure
from cli.serve.child import alive
from cli.serve.children import Children
from cli.serve.configuration import checked_settings
from cli.serve.console import CannotStart
from cli.serve.launch import RESTART_SIGNAL
from cli.serve.state import hold, read_json, running, write_private

T = TypeVar("T")

START_SECONDS = 600
"""A first start downloads PostgreSQL and Temporal."""


def require_here() -> None:
    if os.environ.get("BRAIN_URL", "").strip():
        raise Failure(
            "This acts on the server of this machine, and BRAIN_URL names another. Run it there, or unset that."
        )


def waited(check: Callable[[], T], seconds: float) -> T:
    """The first true value that `check` gives, or its last."""
    deadline = time.monotonic() + seconds
    while not (value := check()) and time.monotonic() < deadline:
        time.sleep(0.1)
    return value


def settings(home: Home) -> Settings:
    try:
        return checked_settings(home)
    except CannotStart as error:
        raise Failure(str(error)) from None


def _fault(home: Home, draft: Path | None) -> str:
    try:
        checked_settings(home, draft)
    except CannotStart as error:
        return str(error)
    return ""


def exported() -> list[str]:
    """The settings that this process has from its environment, which overrides `.env`."""
    return sorted(name.upper() for name, value in os.environ.items() if value and name.lower() in Settings.model_fields)


def stored(home: Home) -> dict[str, str]:
    try:
        values = dotenv.dotenv_values(home.env_file, encoding="utf-8-sig")
    except UnicodeError:
        raise Failure(f"{home.env_file} is not UTF-8 text.") from None
    return {name: value for name, value in values.items() if value is not None}


def store(home: Home, changes: Mapping[str, str]) -> None:
    """Changes `.env`, keeping its other lines, unless the server would not start on the result. Empty unsets."""
    require_here()
    if hidden := [name for name in changes if name in exported()]:
        raise Failure(f"{hidden[0]} is set in the environment, which overrides {home.env_file}. Change it there.")
    home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    before = stored(home)
    with tempfile.TemporaryDirectory(dir=home.path) as folder:
        draft = Path(folder) / "env"
        draft.write_text(home.env_file.read_text("utf-8-sig") if home.env_file.exists() else "", "utf-8")
        for name, value in changes.items():
            for spelling in [each for each in before if each.upper() == name and (each != name or not value)]:
                dotenv.unset_key(draft, spelling)
            if value:
                dotenv.set_key(draft, name, value)
                if dotenv.dotenv_values(draft).get(name) != value:
                    raise Failure(f"A .env file would not give that value back as it is. Export {name} instead.")
        # Mistakes that were there before are mended one at a time.
        if (fault := _fault(home, draft)) and (any(name in fault for name in changes) or not _fault(home, None)):
            raise Failure(fault)
        write_private(home.env_file, draft.read_text("utf-8"))


def _process(home: Home) -> tuple[psutil.Process, dict[str, Any]]:
    require_here()
    if not (facts := running(home)):
        raise Failure(
            f"No `brain serve` is running on {home.path}. In Compose, use `docker compose restart` or `stop`."
        )
    return psutil.Process(facts["pid"]), facts


def ready(home: Home, since: float = 0) -> dict[str, Any]:
    """The server file, once a server that started after `since` can write."""
    facts = read_json(home.server_file)
    return running(home) if facts.get("ready") and facts.get("started", 0) > since else {}


def restart(home: Home) -> dict[str, Any]:
    process, before = _process(home)
    settings(home)
    os.kill(process.pid, RESTART_SIGNAL)
    waited(lambda: ready(home, before["started"]) or not alive(process), 120)
    if not (facts := ready(home, before["started"])):
        raise Failure("The server has not come back. Its output says why; for a service, `brain service logs`.")
    return facts


def stop(home: Home) -> None:
    require_here()
    if "pid" in read_json(home.server_file) and not running(home):
        # It was killed, and its children may be serving on. To be stopped, they need none of its settings.
        try:
            with hold(home) as mark:
                return Children(home, mark, Settings.model_construct()).clear()
        except CannotStart as error:
            raise Failure(str(error)) from None
    process, _ = _process(home)
    os.kill(process.pid, signal.SIGTERM)
    if not waited(lambda: not alive(process), 90):
        raise Failure(f"The server (pid {process.pid}) is still stopping.")
    return None


def refuses(home: Home, key: str) -> bool:
    """Whether a server runs on this home, and does not know the key."""
    if not (url := read_json(home.server_file).get("url")):
        return False
    try:
        reply = httpx2.get(f"{url}/api/v1/projects", headers={"authorization": f"Bearer {key}"}, trust_env=False)
    except httpx2.TransportError:
        return False
    return reply.status_code == 401
