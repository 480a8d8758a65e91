"""The prompt, and the questions of a first run."""

import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from typing import Any

from prompt_toolkit import PromptSession, prompt
from prompt_toolkit.shortcuts import clear

from brain.home import Home
from cli import background, output
from cli.command import Failure
from cli.console import box, slashes
from cli.console.completion import Slashes
from cli.console.hosting import Hosted
from cli.serve.state import running
from cli.session import Result, Session

_HINT = "Type / for commands, or a question to search for. Ctrl-D leaves."


def _agrees(question: str) -> bool:
    return prompt(f"{question} [y/N] ").strip().lower() in ("y", "yes")


class Console:
    def __init__(self, project: str | None) -> None:
        self.home, self.project = Home.find(), project
        self.hosted = Hosted(self.home)
        self._remote = bool(os.environ.get("BRAIN_URL", "").strip())

    def get(self, route: str, **query: Any) -> Result:
        """On a new session each time, since a command may have changed the port or the owner key."""
        with closing(Session(False, self.project)) as session:
            return session.call("GET", route, **query)

    def status(self) -> Result:
        """Also settles the project: the one in use may have been deleted, and a lone one needs no choosing."""
        try:
            status = self.get("/status")
        except (Failure, OSError) as error:
            return {"error": str(error)}
        known = [each["project_id"] for each in status["projects"]] if "projects" in status else [status["project_id"]]
        if self.project not in known:
            self.project = known[0] if len(known) == 1 else None
        return status

    def show_status(self) -> None:
        status = self.status()
        runs = "" if self._remote else "until you leave this console" if self.hosted.running else "on its own"
        box.show(status, self.project, runs)

    def brain(self, *words: str) -> bool:
        """In a process of its own, which Ctrl-C ends, and which has the code that is installed now."""
        project = ["--project", self.project] if self.project else []
        before = signal.signal(signal.SIGINT, lambda *_: os.write(1, b"\n"))
        try:
            return not subprocess.run([sys.executable, "-P", "-m", "cli", *project, *words]).returncode
        finally:
            signal.signal(signal.SIGINT, before)

    def _serve(self) -> None:
        if self._remote or running(self.home) or "error" not in self.status():
            return
        if background.unit(self.home).file.exists():
            self.brain("service", "start")
        else:
            self.hosted.start()

    def _install_service(self, words: list[str]) -> None:
        """The service takes over from the console's own server, which comes back if it cannot."""
        was_hosted = self.hosted.running
        self.hosted.stop()
        if not self.brain(*words) and was_hosted and not running(self.home):
            self.hosted.start()

    def _first_run(self) -> None:
        output.say("Welcome to Commonbrain. Three questions, and your first agent can connect. Ctrl-C skips them.", "")
        while not (company := prompt("Your company or project: ").strip()):
            pass
        agent = prompt("Your first agent, such as Sales Hermes [Assistant]: ").strip() or "Assistant"
        in_background = self.hosted.running and _agrees("Keep the server running in the background, from now on?")
        if in_background:
            self._install_service(["service", "install"])
        output.say("")
        self.brain("key", "quick", f"--project-name={company}", "--", agent)

    def _help(self, words: list[str]) -> None:
        if words and (about := slashes.lengthened([words[0].lstrip("/"), *words[1:]]))[0] not in slashes.OWN:
            self.brain(*[word for word in about if not word.startswith("-")], "--help")
        else:
            output.say(*(f"/{name:<12}{about}" for name, about in slashes.firsts().items()), "", _HINT)

    def _use(self, words: list[str]) -> None:
        if not words:
            self.brain("project", "list")
            raise Failure("Name one: /use ID")
        self.project = self.get("/whoami", project=words[0])["project_id"]
        self.show_status()

    def _new(self, words: list[str]) -> None:
        """`/new Acme Ltd` makes the id from the name, and goes on in the new project."""
        from brain.rules.text import identifier_from

        if not any(word.startswith("-") for word in words):
            name = " ".join(words) or prompt("Its name: ").strip()
            words = [
                identifier_from(name) or prompt("An id for it, of a-z, 0-9 and hyphens: ").strip(),
                f"--name={name}",
            ]
        if self.brain("project", "create", *words) and not words[0].startswith("-"):
            self.project = words[0].lower()

    def obey(self, words: list[str]) -> None:
        match words:
            case ["help", *rest]:
                self._help(rest)
            case ["use", *rest]:
                self._use(rest)
            case ["clear", *_]:
                clear()
            case ["status"]:
                self.show_status()
            case ["serve"]:
                self._serve()
                self.show_status()
            case ["project", "create", *rest]:
                self._new(rest)
            case ["service", "install"] | ["service", "install", "--user"] | ["service", "start"]:
                self._install_service(words)
            case _:
                self.brain(*words)
                if words[0] == "project":
                    self.status()

    def run(self) -> None:
        try:
            self._serve()
        except Failure as failure:
            # The prompt is where a bad setting is mended.
            output.warn(f"{failure} /serve tries again.")
        if self.status().get("projects") == []:
            with suppress(KeyboardInterrupt, EOFError):
                self._first_run()
        self.show_status()
        output.say(_HINT)
        completer = Slashes(self.get)
        # The history stays in memory: what is typed here may be private, and erasure would not reach a file.
        lines: PromptSession[str] = PromptSession(completer=completer, complete_in_thread=True)
        while True:
            completer.known.clear()
            try:
                if line := lines.prompt(f"{self.project or 'brain'}> ").strip():
                    if (words := slashes.words_of(line))[0] == "quit":
                        return
                    self.obey(words)
            except EOFError:
                return
            except KeyboardInterrupt:
                continue
            except (Failure, OSError) as error:
                output.warn(str(error))


def run(project: str | None) -> int:
    console = Console(project)
    # A closed terminal stops the console's server too.
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit(0))
    try:
        console.run()
    finally:
        if console.hosted.running:
            with suppress(OSError):
                output.say("Stopping the server. `brain service install` keeps it running.")
            console.hosted.stop()
    return 0
