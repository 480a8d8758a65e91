"""What the hooks note about one conversation. It holds no prompt, and nothing that a tool was given or gave."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

_KEPT_SECONDS = 30 * 86400


class Session:
    def __init__(self, profile_folder: str, session_id: str) -> None:
        self.id = "".join(letter for letter in session_id if letter.isascii() and (letter.isalnum() or letter in "-_"))
        self.id = self.id[-100:] or "unnamed"
        self._folder = os.path.join(profile_folder, "sessions")
        self._file = os.path.join(self._folder, f"{self.id}.json")
        self._tally = os.path.join(self._folder, f"{self.id}.tally")
        stored = {}
        with suppress(OSError, ValueError), open(self._file, "rb") as file:
            stored = json.load(file)
        self.cwd: str = stored.get("cwd", "")
        self.repo: str = stored.get("repo", "")
        # The model lacks something that the server counts as sent: it was compacted away, or else it came too late.
        self.needs_brief: bool = stored.get("needs_brief", False)
        self.missed_answer: bool = stored.get("missed_answer", False)
        # Changes at each compaction, for a client that has no event for one.
        self.summary_mark: str = stored.get("summary_mark", "")
        # The model has been asked what to keep, or has saved without being asked.
        self.has_reviewed: bool = stored.get("has_reviewed", False)
        self.key_is_refused: bool = stored.get("key_is_refused", False)

    def save(self) -> None:
        os.makedirs(self._folder, 0o700, exist_ok=True)
        draft = f"{self._file}.{os.getpid()}"
        with open(draft, "w", encoding="utf-8") as file:
            json.dump({name: value for name, value in vars(self).items() if not name.startswith("_")}, file)
        os.replace(draft, self._file)

    def add_to_tally(self, marks: str) -> None:
        """Appends, since a client may run several tools, and so several hooks, at once."""
        os.makedirs(self._folder, 0o700, exist_ok=True)
        with open(self._tally, "a", encoding="ascii") as file:
            file.write(marks)

    def tally(self) -> str:
        with suppress(FileNotFoundError), open(self._tally, encoding="ascii") as file:
            return file.read()
        return ""

    def clear_tally(self) -> None:
        os.remove(self._tally)

    def remove_old_sessions(self) -> None:
        with suppress(OSError), os.scandir(self._folder) as files:
            for file in files:
                if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    os.remove(file)
