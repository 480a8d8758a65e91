"""Keeping a folder and the server alike. A file is replaced only while it says what the server was last told."""

import json
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from adapters.git.importing import importing
from brain.rules import limits
from brain.rules.refusal import Refusal
from brain.rules.vault import layout
from brain.rules.vault.edits import Verdict
from brain.rules.vault.layout import Commit
from cli.command import Failure
from cli.vault.clone import SERVED, Clone

UNSENT = ".unsent"
RESCUED = f"{UNSENT}/before-restore"
_BATCH_FILES, _BATCH_BYTES = 1000, 8 * limits.MIB
_MANY_REMOVED = 20
_NOT_A_FILE = "link"

Blobs = dict[str, str]
"""The id of each file's content, by path. An empty id stands for no file."""


@dataclass
class State:
    # What the server served, or has been told since. An edit is a difference from this.
    files: Blobs = field(default_factory=dict)
    head: str | None = None
    # A commit that may or may not have arrived. It is sent again as it is, before anything newer.
    sending: str | None = None
    sent: Blobs = field(default_factory=dict)
    pulling: bool = False
    restarted: bool = False


class Folder:
    """Use it while the clone is locked."""

    def __init__(self, clone: Clone) -> None:
        self.clone, self.path = clone, clone.folder
        self._file = clone.git.path / "brain-state.json"
        self._hashed: dict[str, tuple[tuple[int, ...], str]] = {}
        self.state = State()
        # The copies that were made of files which a restore of the server had taken back.
        self.rescued: list[str] = []

    @property
    def is_synced(self) -> bool:
        """False for a plain clone that has not been adopted."""
        return self._file.exists()

    def load(self) -> None:
        git = self.clone.git
        with suppress(FileNotFoundError):
            self.state = State(**json.loads(self._file.read_bytes()))
        if self.state.pulling:
            self._check_out()
        elif (head := git.tip(layout.BRANCH)) != self.state.head and head and (served := git.last_served(head)):
            # Git was used by hand: this is a plain clone, or someone has pulled or committed.
            self.state.files, self.state.head = {path: each.id for path, each in git.files(served.id).items()}, head
            self._save()

    def _save(self) -> None:
        self._replace(self._file, json.dumps(asdict(self.state)).encode())

    def _replace(self, file: Path, data: bytes) -> None:
        draft = self.clone.git.path / "brain-draft"
        draft.write_bytes(data)
        file.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(file)

    def _blob(self, path: str) -> str:
        """What is on disk now."""
        file = self.path / path
        try:
            facts = file.lstat()
            stamp = (facts.st_mtime_ns, facts.st_ctime_ns, facts.st_size, facts.st_ino)
            if (known := self._hashed.get(path)) and known[0] == stamp:
                return known[1]
            if file.is_symlink() or not file.is_file():
                return _NOT_A_FILE
            wanted = path in self.state.files or (
                path.casefold().endswith(".md") and facts.st_size <= limits.NOTE_BYTES
            )
            id = layout.blob_id(file.read_bytes() if wanted else b"%d" % facts.st_size)
        except (FileNotFoundError, NotADirectoryError):
            return ""
        # A second save within one tick of the file system's clock would leave the stamp as it is.
        if facts.st_ctime < time.time() - 2:
            self._hashed[path] = (stamp, id)
        return id

    def _walk(self) -> Iterator[str]:
        def fail(error: OSError) -> None:
            # A folder that cannot be listed must not look like one whose notes were removed.
            raise error

        for folder, folders, files in os.walk(self.path, onerror=fail):
            folders[:] = [name for name in folders if not name.startswith(".")]
            links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
            inside = folder[len(str(self.path)) + 1 :]
            yield from (os.path.join(inside, name) for name in files + links if not name.startswith("."))

    def edits(self) -> Blobs:
        known = {path: id for path, id in self.state.files.items() if not layout.is_hidden(path)}
        found = {path: self._blob(path) for path in self._walk()}
        links = tuple(f"{path}/" for path, id in found.items() if id == _NOT_A_FILE)
        gone = {path: "" for path in known.keys() - found.keys() if "/" in path and not path.startswith(links)}
        return {path: id for path, id in found.items() if id != known.get(path, "")} | gone

    def _read(self, path: str, id: str) -> bytes:
        """Raises Refusal for a file that the server would neither take nor keep."""
        if id == _NOT_A_FILE:
            raise Refusal("INVALID", "A symlink is not a note.")
        layout.note_path(path)
        layout.check_size((self.path / path).stat().st_size)
        data = (self.path / path).read_bytes()
        layout.check_no_credential(path, data)
        layout.text_of(data)
        return data

    def push(self, url: str, key: str, project: str, *, remove_many: bool) -> Iterator[Verdict]:
        yield from self._deliver(url, key)
        edits, files = self.edits(), self.state.files
        arrived = set(edits.values())
        removed = sum(not id and files[path] not in arrived for path, id in edits.items())
        if removed >= _MANY_REMOVED and removed * 2 > len(files) and not remove_many:
            raise Failure(f"{removed} notes are missing from {self.path}. To remove them for everyone, add --yes.")
        batch: dict[str, bytes | None] = {}
        size, last = 0, ""
        known = [path for path in edits if path in files]
        was = (
            dict(zip(known, map(len, self.clone.blobs([files[path] for path in known])), strict=True)) if known else {}
        )
        # By content, so that the two ends of a rename travel together.
        for content, path in sorted((id or files[path], path) for path, id in edits.items()):
            if content != last and (len(batch) >= _BATCH_FILES or size >= _BATCH_BYTES):
                yield from self._send(url, key, project, batch)
                batch, size = {}, 0
            last = content
            try:
                layout.check_size(was.get(path, 0))
                data = self._read(path, edits[path]) if edits[path] else None
            except Refusal as refusal:
                yield Verdict(path, "held", f"{refusal} It stays in the folder, unsent.")
                continue
            # An editor makes a new note empty, before it has a name.
            if data is None or data.strip() or path in files:
                batch[path], size = data, size + len(data or b"") + was.get(path, 0)
        yield from self._send(url, key, project, batch) if batch else ()

    def _send(self, url: str, key: str, project: str, batch: dict[str, bytes | None]) -> Iterator[Verdict]:
        """Two commits that stand alone, the files as they were and as they are: the history may have restarted."""
        git, state, now = self.clone.git, self.state, int(time.time())
        mark = git.log("-1", state.head)[0].mark if state.head else None
        message = layout.message(secrets.token_hex(8), project, mark[1] if mark else 0)
        with importing(git, layout.EDITS, None) as importer:
            importer.commit(Commit(0, now, message, files={p: state.files[p] for p in batch if p in state.files}))
            blobs = {path: None if data is None else importer.blob(data) for path, data in batch.items()}
            importer.commit(Commit(0, now, "Edit", files=blobs))
            state.sending = importer.tip()
        state.sent = {path: "" if data is None else layout.blob_id(data) for path, data in batch.items()}
        self._save()
        yield from self._deliver(url, key)

    def _deliver(self, url: str, key: str) -> list[Verdict]:
        state = self.state
        if state.sending is None:
            return []
        verdicts = self.clone.send(url, key, state.sending)
        for n, verdict in enumerate(verdicts):
            if verdict.unkept and (id := state.sent.get(verdict.path)):
                copy = Path(UNSENT, id[:8], verdict.path)
                self._replace(self.path / copy, *self.clone.blobs([id]))
                verdicts[n] = Verdict(verdict.path, verdict.outcome, f"{verdict.detail} Your text is kept in {copy}")
        state.files = {path: id for path, id in (state.files | state.sent).items() if id}
        state.sending, state.sent = None, {}
        self._save()
        return verdicts

    def pull(self, url: str, key: str) -> list[str]:
        """Gives the paths that it changed."""
        self.state.restarted |= self.clone.fetch(url, key)
        return self._check_out()

    def _check_out(self) -> list[str]:
        git, state = self.clone.git, self.state
        head = git.tip(SERVED)
        assert head
        served = {path: each.id for path, each in git.files(head).items()}
        generated = {path for path in served if "/" not in path and not self._blob(path)}
        stale = {path for path in served.keys() | state.files.keys() if served.get(path) != state.files.get(path)}
        if not stale and not generated and head == state.head and not state.pulling:
            return []
        state.pulling = True
        self._save()
        # Removals first: where the file system ignores case, a new path may be an old one.
        paths = sorted(stale | generated, key=lambda path: (path in served, path))
        contents = self.clone.blobs([served[path] for path in paths if path in served])
        changed, undone = [], self._undone(head)
        for path in paths:
            data, file, new = next(contents) if path in served else None, self.path / path, served.get(path, "")
            inside = not any(part in ("..", ".git") for part in path.casefold().split("/"))
            if not inside or file.parent.resolve() != file.parent:
                continue
            found = self._blob(path)
            if found != new and (found == state.files.get(path, "") or path in generated):
                if undone and found and "/" in path:
                    self.rescued.append(copy := f"{RESCUED}-{undone}/{path}")
                    self._replace(self.path / copy, file.read_bytes())
                self._put(file, data)
                changed.append(path)
            elif found != new:
                continue
            state.files[path] = new
        list(contents)
        git.run("update-ref", layout.BRANCH, head)
        git.run("read-tree", head)
        state.files = {path: id for path, id in state.files.items() if id}
        state.head, state.pulling = head, False
        if state.restarted and state.files == served and not state.sending:
            self.clone.forget_the_past()
            state.restarted = False
        self._save()
        return changed

    def _undone(self, head: str) -> int | None:
        """The log id that the folder had reached, if a restore has lost it. These files may be the last copies."""
        git, state = self.clone.git, self.state
        if not (state.restarted and state.head and (had := git.last_served(state.head)) and (mark := had.mark)):
            return None
        restores = git.log(f"--grep=^{layout.UNDOES}: ", head)
        return mark[1] if any(layout.undoes(each.message, mark[1]) for each in restores) else None

    def _put(self, file: Path, data: bytes | None) -> None:
        if data is not None:
            return self._replace(file, data)
        file.unlink()
        with suppress(OSError):
            os.removedirs(file.parent)
        return None
