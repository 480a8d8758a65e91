"""One command's connection to a server."""

import json
import os
import re
import secrets
import sys
import time
from collections.abc import Callable
from functools import cached_property
from io import StringIO
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from brain.home import Home
from cli import output
from cli.command import Failure

if TYPE_CHECKING:
    import httpx2

Result = dict[str, Any]

_ATTEMPTS = 3
_URL_ADVICE = "BRAIN_URL should look like https://brain.example.com."
# The server's advice names tools.
_COMMANDS = {"get_brain_index": "`brain show`", "list_documents": "`brain docs list`"}
_LISTS = ("candidates", "available")


def path(*parts: str) -> str:
    """`path("files", name)`. Each part stays one part, whatever it holds."""
    if any(not part.strip(". ") for part in parts):
        raise Failure("A name cannot be empty, or only dots.")
    return "/" + "/".join(quote(part, safe="", errors="replace") for part in parts)


def failure(result: Result) -> Failure:
    listed = next((result[name] for name in _LISTS if result.get(name)), None)
    why = re.sub(r"\w+", lambda word: _COMMANDS.get(word[0], word[0]), result["error"])
    return Failure(why + (f" ({'; '.join(listed)})" if listed else ""), result)


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


class Session:
    def __init__(self, as_json: bool, project: str | None) -> None:
        self.as_json, self.project, self.home = as_json, project, Home.find()

    @cached_property
    def url(self) -> str:
        if url := os.environ.get("BRAIN_URL", "").strip():
            if not url.startswith(("http://", "https://")):
                raise Failure(_URL_ADVICE)
            return url.rstrip("/").removesuffix("/mcp")
        try:
            return str(json.loads(self.home.server_file.read_bytes())["url"])
        except FileNotFoundError:
            why = f"No server is running on {self.home.path}. Run `brain serve`, or set BRAIN_URL and BRAIN_KEY."
            raise Failure(why, {"status": "UNAVAILABLE", "error": why}) from None

    @property
    def has_own_key(self) -> bool:
        return bool(os.environ.get("BRAIN_KEY", "").strip())

    @cached_property
    def key(self) -> str:
        if self.has_own_key:
            return os.environ["BRAIN_KEY"].strip()
        if os.environ.get("BRAIN_URL", "").strip():
            raise Failure(
                "BRAIN_URL is set, so set BRAIN_KEY too. This machine's owner key is sent to no other server."
            )
        given: dict[str, str | None] = {}
        if self.home.env_file.exists():
            from dotenv import dotenv_values

            # This setting alone: a mistake in another must not lock commands out of a server that is running.
            given = dotenv_values(stream=StringIO(self.home.env_file.read_text("utf-8-sig", "replace")))
        for name, value in [*os.environ.items(), *given.items()]:
            if name.upper() == "ADMIN_MASTER_KEY" and value:
                return value
        try:
            return self.home.owner_key_file.read_text().strip()
        except FileNotFoundError:
            raise Failure(f"There is no owner key in {self.home.path}. Set BRAIN_KEY, or BRAIN_HOME.") from None

    @cached_property
    def http(self) -> "httpx2.Client":
        import httpx2

        try:
            url = httpx2.URL(self.url)
        except httpx2.InvalidURL:
            raise Failure(_URL_ADVICE) from None
        if not (self.key.isascii() and self.key.isprintable()):
            raise Failure("BRAIN_KEY holds a character that no key has. Copy it again.")
        return httpx2.Client(
            base_url=url,
            headers={"authorization": f"Bearer {self.key}"},
            params={"project": self.project} if self.project else None,
            timeout=httpx2.Timeout(180, connect=10),
            # A proxy in the environment is for other machines, and must not be handed a key for this one.
            trust_env=url.host not in ("127.0.0.1", "localhost", "::1"),
        )

    def close(self) -> None:
        if "http" in vars(self):
            self.http.close()

    def attempt(self, method: str, route: str, /, *, body: bytes | None = None, **arguments: Any) -> Result:
        """A result or a refusal. A write carries a retry key, and is sent again if no outcome comes back."""
        import httpx2

        given = {name: value for name, value in arguments.items() if value is not None}
        in_query = method in ("GET", "DELETE") or body is not None
        request = self.http.build_request(
            method,
            f"/api/v1{route}",
            params=given if in_query else None,
            content=body if in_query else json.dumps(given),
            headers={} if method == "GET" else {"idempotency-key": secrets.token_hex(16)},
        )
        result: Result = {}
        attempts = 0
        while attempts < _ATTEMPTS:
            try:
                reply = self.http.send(request)
                # A new key is in the first answer alone.
                result = {name: result[name] for name in ("key", "snippets", "secret") if name in result} | reply.json()
            except httpx2.TransportError as error:
                result = {**result, "status": "UNAVAILABLE", "error": f"No answer from {self.url} ({error})."}
                if isinstance(error, httpx2.ConnectError) and not attempts:
                    break
            except (ValueError, TypeError):
                why = f"{self.url} answered HTTP {reply.status_code}, and not as Commonbrain does."
                # A proxy in front of a server that is down answers so.
                raise Failure(why, {"status": "UNAVAILABLE", "error": why} if reply.is_server_error else None) from None
            status = result.get("status")
            if status not in ("UNCONFIRMED", "UNAVAILABLE", "RATE_LIMITED"):
                break
            if status == "RATE_LIMITED":
                output.warn(result["error"])
            attempts += status != "RATE_LIMITED"
            time.sleep(result.get("retry_after", 0.5))
        return result

    def call(self, method: str, route: str, /, **arguments: Any) -> Result:
        result = self.attempt(method, route, **arguments)
        if result.get("status") == "UNCONFIRMED":
            check = f"`brain approvals show {result['change_id']}` gives its outcome"
            raise Failure(f"The change is not confirmed yet. It applies once, when the server can; {check}.", result)
        if "error" in result:
            raise failure(result)
        return result

    def show(self, result: Result, readable: str | Callable[[], object]) -> None:
        """Prints a result as JSON, or else for a person."""
        if self.as_json:
            output.as_json(result)
        elif result.get("status") == "PENDING_APPROVAL":
            output.say(f"Proposed as {result['proposal_id']}. It waits for {output.cell(result['approvers'])}.")
        elif isinstance(readable, str):
            output.say(*filter(None, [readable, result.get("message")]))
        else:
            readable()

    def confirm(self, question: str, yes: bool) -> None:
        if yes:
            return
        if not at_terminal():
            raise Failure(f"{question} There is no terminal to ask at, so add --yes.")
        print(f"{output.safe(question)} [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Failure("Nothing was changed.")

    def secret(self, what: str) -> str:
        """A credential is never an argument, which every user of the machine could list."""
        from getpass import getpass

        given = getpass(f"{what}: ") if sys.stdin.isatty() else sys.stdin.read(5000)
        if not (given := given.removeprefix("\ufeff").strip()):
            raise Failure(f"{what}: none was given. Type it when asked, or pipe it in.")
        return given

    def require_person(self) -> None:
        """An agent with a shell on the server's machine must not approve by accident."""
        if not self.has_own_key and not at_terminal():
            raise Failure("The stored owner key does this only at a terminal. In a script, a person sets BRAIN_KEY.")
