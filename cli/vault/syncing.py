"""One round of `brain sync`, and many."""

import time
from dataclasses import asdict
from pathlib import Path

from adapters.git.repository import GitFailed
from brain.rules.refusal import Refusal
from brain.rules.vault.edits import Verdict
from cli import output
from cli.command import Failure
from cli.session import Result, Session
from cli.vault.clone import Clone
from cli.vault.folder import Blobs, Folder

_TICK_SECONDS = 0.5
_QUIET_SECONDS = 1.5


class Syncing:
    def __init__(self, session: Session, path: Path, *, remove_many: bool = False) -> None:
        self.session, self.remove_many = session, remove_many
        self.clone = Clone(path)
        self.folder = Folder(self.clone)
        self._held: set[Verdict] = set()

    def ask(self) -> Result:
        vault = self.session.call("GET", "/vault")
        # The address that this machine reaches, which need not be the public one.
        return vault | {"url": f"{self.session.url}/git/{vault['project_id']}.git"}

    def once(self, vault: Result) -> bool:
        """Whether everything went through."""
        url, key, folder = vault["url"], self.session.key, self.folder
        verdicts: list[Verdict] = []
        try:
            self.clone.prepare(url, vault["project_id"], vault["principal"])
            with self.clone.locked():
                folder.load()
                # In a folder that is new, files which the server has already are not to be sent as new.
                pulled = [] if folder.state.head else folder.pull(url, key)
                for verdict in folder.push(url, key, vault["project_id"], remove_many=self.remove_many):
                    verdicts.append(verdict)
                    if not self.session.as_json and verdict not in self._held:
                        output.say(verdict.line)
                pulled += folder.pull(url, key)
        except GitFailed as error:
            raise Failure(f"In {folder.path}, {error}: {error.said}") from None
        except Refusal as refusal:
            raise Failure(str(refusal), refusal.result) from None
        while folder.rescued:
            output.warn(
                f"The server was restored from a backup. The file that you had is kept in {folder.rescued.pop(0)}"
            )
        (folder.path / vault["home"]).mkdir(parents=True, exist_ok=True)
        self._held = {each for each in verdicts if each.outcome == "held"}
        result = {"status": "ok", "folder": str(folder.path), "sent": [*map(asdict, verdicts)], "pulled": pulled}
        named = ", ".join(pulled) if len(pulled) <= 3 else f"{len(pulled)} files"
        self.session.show(result, lambda: output.say(f"pulled   {named}") if pulled else None)
        return all(each.outcome in ("applied", "proposed") for each in verdicts)

    def watch(self) -> None:
        """Edits go once the folder has been quiet for a moment, and wait for as long as the server is away."""
        seen: Blobs = {}
        settled: tuple[Blobs, int] | None = None
        quiet_from, trouble = 0.0, ""
        while True:
            try:
                vault = self.ask()
                if settled and (edits := self.folder.edits()) != seen:
                    seen, quiet_from = edits, time.monotonic() + _QUIET_SECONDS
                if settled != (seen, vault["latest_log_id"]) and time.monotonic() >= quiet_from:
                    before = self.folder.edits() if settled else {}
                    self.once(vault)
                    seen = self.folder.edits()
                    # What was saved during the round is still to be sent.
                    settled = (
                        {path: id for path, id in seen.items() if before.get(path) == id},
                        vault["latest_log_id"],
                    )
                trouble = ""
            except (Failure, FileNotFoundError) as failure:
                away = not isinstance(failure, Failure) or failure.result["status"] == "UNAVAILABLE"
                if not away:
                    raise
                if str(failure) != trouble:
                    output.warn(f"{failure} Edits wait in the folder.")
                trouble = str(failure)
                time.sleep(1)
            time.sleep(_TICK_SECONDS)
