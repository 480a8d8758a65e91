"""The format of a backup: a zip file.

It holds `tables/NAME.tsv` in the text format of PostgreSQL's COPY, the home's private files under
`home/`, `manifest.json`, and last `SHA256SUMS`, which covers all the others.

Every later release must read it, so fields may be added and none may change its meaning.
"""

import hashlib
import json
import lzma
import os
import tempfile
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypedDict

from commonbrain.core.rules.refusal import Refusal
from commonbrain.core.rules.zipping import Member, zipped

FORMAT = 1
MANIFEST = "manifest.json"
OWNER_KEY = "home/owner.key"
SEALING_KEY = "home/sealing.key"
SETTINGS = "home/settings.env"
PIECE = 1024 * 1024
_SUMS = "SHA256SUMS"

DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, KeyError, ValueError, OSError, RuntimeError)
"""What reading a zip file raises, by where the bad byte is."""


class TableSummary(TypedDict):
    columns: list[str]
    rows: int


class Manifest(TypedDict):
    format: int
    # The release that made the backup, and the last migration that it had applied.
    version: str
    revision: str
    taken_at: str
    # Each project's last log id.
    projects: dict[str, int]
    tables: dict[str, TableSummary]
    sequences: dict[str, int]
    sealing_key_digest: str


def table_member(table: str) -> str:
    return f"tables/{table}.tsv"


def written(members: Iterable[Member]) -> Generator[bytes]:
    """Gives a zip file of these members piece by piece, with their checksums at its end."""
    sums = []

    def summed(name: str, pieces: Iterable[bytes]) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for piece in pieces:
            digest.update(piece)
            yield piece
        sums.append(f"{digest.hexdigest()}  {name}\n".encode())

    def with_checksums() -> Iterator[Member]:
        for name, pieces in members:
            yield name, summed(name, pieces)
        yield _SUMS, sums

    return zipped(with_checksums())


class Archive:
    """A backup of which every byte has been checked."""

    def __init__(self, file: IO[bytes]) -> None:
        """Opens a backup and checks its checksums. Refuses one that is damaged or of a newer format."""
        try:
            self._zip = zipfile.ZipFile(file)
            self._check_sums()
            self.manifest: Manifest = json.loads(self._zip.read(MANIFEST))
            newer = self.manifest["format"] > FORMAT
        except DAMAGE:
            raise Refusal("INVALID", "The file is cut short or damaged, or is not a backup.") from None
        if newer:
            raise self.too_new()

    def _check_sums(self) -> None:
        """Refuses the backup unless its files are exactly those listed, and each matches its checksum."""
        names = set(self._zip.namelist())
        if _SUMS not in names:
            why = "This zip file is not a backup. An export comes in with `brain import`."
            raise Refusal("INVALID", why)
        # A line is 64 digits, two spaces and a name.
        listed = {line[66:]: line[:64] for line in self._zip.read(_SUMS).decode().splitlines()}
        for name in sorted({*listed, *names} - {_SUMS}):
            if name not in names or self._checksum(name) != listed.get(name):
                why = f"The backup is damaged: {name} does not match its checksum."
                raise Refusal("INVALID", why)

    def _checksum(self, name: str) -> str:
        digest = hashlib.sha256()
        for piece in self.pieces(name):
            digest.update(piece)
        return digest.hexdigest()

    def too_new(self) -> Refusal:
        """Gives the refusal for a backup that a later release made."""
        return Refusal("INVALID", f"A later Commonbrain ({self.manifest['version']}) made this backup. Update first.")

    def pieces(self, name: str) -> Iterator[bytes]:
        with self._zip.open(name) as member:
            while piece := member.read(PIECE):
                yield piece

    def text(self, name: str) -> str:
        """Gives a member's text, or "" if the backup does not hold it."""
        if name not in self._zip.namelist():
            return ""
        return self._zip.read(name).decode()


@contextmanager
def drafted(path: Path) -> Iterator[IO[bytes]]:
    """Opens a file that only its owner reads, and that gets its name once it is safely on disk."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".part")
    try:
        with open(descriptor, "w+b") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    finally:
        Path(draft).unlink(missing_ok=True)
