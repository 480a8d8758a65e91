"""Makes, moves, removes and restores folders, each whole or not at all.

A note that the author may not read is no part of the folder for them, and stays where it is.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from typing_extensions import TypedDict

from commonbrain.core.access.changes import owners
from commonbrain.core.access.views.reader import Reader
from commonbrain.core.ledger.changes.change import Op
from commonbrain.core.ledger.changes.pending_change import PendingChange
from commonbrain.core.notes.changes import creating
from commonbrain.core.notes.changes.whole_notes import MoveNote, RestoreNote
from commonbrain.core.notes.rules import markdown, paths
from commonbrain.core.notes.rules.note import Note
from commonbrain.core.notes.rules.paths import Path
from commonbrain.core.notes.store.notes import ListedNote
from commonbrain.core.notes.views import folders
from commonbrain.core.rules.refusal import Refusal

# The project's other writes wait while a folder moves.
_MOST_NOTES = 1000


class FolderSaved(TypedDict):
    """Where a folder is now, and how many notes went with it."""

    path: str
    notes: int


def _named_folder(text: str) -> Path:
    """Parses the path of a folder. Refuses a space and its trash, which keep their places."""
    folder = paths.folder(text)
    if not folder.inside or paths.is_trash(folder.inside, folder.space):
        raise Refusal("INVALID", "A space and its trash stay as they are. Name a folder inside one.")
    return folder


def _open(reader: Reader, folder: Path) -> list[ListedNote]:
    """Lists what a change of this folder takes along, or refuses."""
    listed = folders.contents(reader, folder)
    if not listed:
        raise Refusal("NOT_FOUND", "No such folder.")
    if len(listed) > _MOST_NOTES:
        raise Refusal("TOO_LARGE", f"At most {_MOST_NOTES:,} notes move at once. Move its folders one by one.")
    return listed


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Says in a refusal which note held up the folder."""
    try:
        yield
    except Refusal as refusal:
        raise Refusal(refusal.status, f"Nothing was moved, because of {path}. {refusal.error}") from None


def _beneath(folder: Path, note: Path) -> str:
    """Gives the part of a note's path that follows the folder's."""
    return "/".join(note.inside.split("/")[folder.inside.count("/") + 1 :])


def _describe(pending: PendingChange, summary: str) -> None:
    """Logs the change as one of the folder. Call it first, or the first note's summary is kept."""
    pending.event.erasable_text.setdefault("summary", summary)
    pending.event.metadata["focus"] = None


class MakeFolder(Op, stored_as="MakeFolder"):
    """Makes a folder by writing its README, which vaults, exports and links take for the folder's own note."""

    path: str
    text: str = ""

    @property
    def aim(self) -> str:
        return paths.folder(self.path).key

    def apply(self, pending: PendingChange) -> FolderSaved:
        folder = _named_folder(self.path)
        readme = paths.note(f"{folder}/{paths.README}")
        if readme.trashed:
            raise Refusal("INVALID", "A folder is not made in the trash.")
        if folders.exists(pending.reader(), folder):
            raise Refusal("CONFLICT", "A folder of that name is there already.")
        text = markdown.heading(1, folder.name)
        if self.text.strip():
            text += f"\n{self.text.strip()}\n"
        creating.create(pending, Note.new(readme, text, pending.author.id))
        _describe(pending, f"Made the folder {folder}")
        return {"path": str(folder), "notes": 1}


class MoveFolder(Op, stored_as="MoveFolder"):
    """Gives a folder another path in its space. If a folder is there already, the two are joined."""

    path: str
    to: str
    # Without it, others' words go into the trash only by approval.
    etag: str | None = None

    @property
    def aim(self) -> str:
        return paths.folder(self.path).key

    def apply(self, pending: PendingChange) -> FolderSaved:
        source, reader = _named_folder(self.path), pending.reader()
        listed = _open(reader, source)
        if self.etag and self.etag != folders.etag(reader, listed):
            raise Refusal("CONFLICT", "Something in this folder has changed since you saw it. Look at it again.")
        to = self._destination(reader, source)
        if to.trashed and not source.trashed:
            _describe(pending, f"Removed the folder {source}")
        else:
            _describe(pending, f"Moved the folder {source} to {to}")
        # The shallowest go first: when a folder moves up, a deeper note may take the place of one of them.
        for row in sorted(listed, key=lambda row: row.inside.count("/")):
            path = Path(row.space, row.inside)
            move = MoveNote(path=str(path), to=f"{to}/{_beneath(source, path)}", guards_unseen=not self.etag)
            with _naming(path):
                move.apply(pending)
        owners.follow_folder(pending, source, to)
        return {"path": str(to), "notes": len(listed)}

    def _destination(self, reader: Reader, source: Path) -> Path:
        """Gives the folder's new path. In the trash it is never joined with another."""
        to = paths.folder_within(self.to, source.space)
        if to.space != source.space:
            raise Refusal("INVALID", f"A folder moves only within {source.space}, so that it keeps its readers.")
        if self.to.rstrip().endswith("/") or paths.is_trash(to.inside, to.space):
            to = paths.folder(f"{to}/{source.name}")
        if to.key.startswith(f"{source.key}/"):
            raise Refusal("INVALID", "A folder cannot go inside itself.")
        free, number = to, 1
        while to.trashed and free.key != source.key and folders.exists(reader, free):
            number += 1
            free = replace(to, inside=f"{to.inside}-{number}")
        return free


class RestoreFolder(Op, stored_as="RestoreFolder"):
    """Moves each note of a folder in the trash to where it was."""

    path: str

    @property
    def aim(self) -> str:
        return paths.folder(self.path).key

    def apply(self, pending: PendingChange) -> FolderSaved:
        source = _named_folder(self.path)
        listed = _open(pending.reader(), source)
        if not source.trashed:
            raise Refusal("INVALID", "This folder is not in the trash.")
        _describe(pending, f"Restored the folder {source.name}")
        for row in listed:
            path = Path(row.space, row.inside)
            with _naming(path):
                restored = paths.note(RestoreNote(path=str(path)).apply(pending)["path"])
        # The folder is as far above the last note as it was in the trash.
        folder = "/".join(restored.inside.split("/")[: -1 - _beneath(source, path).count("/")])
        return {"path": str(Path(source.space, folder)), "notes": len(listed)}
