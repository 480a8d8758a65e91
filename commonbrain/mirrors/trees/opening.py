"""Opens the tree of a source or an import, with a private folder that is thrown away afterwards."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from commonbrain.core.db import encryption
from commonbrain.core.db.database import Conn, Database
from commonbrain.home import Home
from commonbrain.mirrors import store
from commonbrain.mirrors.rules.files import Unreachable
from commonbrain.mirrors.rules.mirror import Mirror
from commonbrain.mirrors.trees.folder import Folder
from commonbrain.mirrors.trees.rclone import Remote
from commonbrain.mirrors.trees.tree import Tree
from commonbrain.mirrors.trees.upload import Upload, check_directory_size
from commonbrain.settings import Settings


def sweep(mirror_id: str) -> None:
    """Removes the folders that a mirror's rounds and polls have left, if their process was killed."""
    for folder in Path(tempfile.gettempdir()).glob(f"commonbrain-{mirror_id}-*"):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _scratch(mirror: Mirror) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=f"commonbrain-{mirror.id}-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextmanager
def sent_zip(database: Database, settings: Settings, mirror: Mirror) -> Iterator[IO[bytes]]:
    """Opens the zip of an import that reads it in its own way."""
    with _scratch(mirror) as scratch:
        file = _put_together(database, settings, mirror, scratch)
        check_directory_size(file)
        with file.open("rb") as sent:
            yield sent


@contextmanager
def opened(database: Database, settings: Settings, mirror: Mirror) -> Iterator[Tree]:
    with _scratch(mirror) as scratch, closing(_tree(database, settings, mirror, scratch)) as tree:
        try:
            yield tree
        finally:
            renewed = tree.renewed_credential()
            if renewed:
                database.run(lambda conn: store.renew_credential(conn, mirror, encryption.seal(settings, renewed)))


def _tree(database: Database, settings: Settings, mirror: Mirror, scratch: Path) -> Tree:
    credential = ""
    if mirror.credential:
        credential = encryption.unseal(settings, mirror.credential)
    if mirror.kind == "folder":
        return Folder(mirror.address, without=Home.find().path)
    if mirror.kind == "rclone":
        return Remote(mirror.address, credential, scratch)
    if mirror.kind == "git":
        if not shutil.which("git"):
            raise Unreachable("Git is not installed where the worker runs.")
        # GitPython refuses to be imported where there is no Git.
        from commonbrain.mirrors.trees.repository import Repository

        return Repository(mirror.address, mirror.branch, credential, scratch)
    return Upload(_put_together(database, settings, mirror, scratch), mirror.address, mirror.modified_at)


def _put_together(database: Database, settings: Settings, mirror: Mirror, scratch: Path) -> Path:
    """Writes an import's parts into one file."""

    def write(conn: Conn) -> None:
        with (scratch / "sent").open("wb") as file:
            for sealed in store.sealed_parts(conn, mirror.id):
                file.write(encryption.unseal_file(settings, sealed))

    database.run(write)
    return scratch / "sent"
