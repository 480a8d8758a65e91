"""The file that was sent for an import: a zip as people make them, or any other file by itself.

Nothing is unpacked to disk but a zip inside the zip, and never under a name that the zip gives.
"""

import re
import shutil
import stat
import struct
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from commonbrain.core.rules import limits
from commonbrain.mirrors.rules import files
from commonbrain.mirrors.rules.files import File, Unreachable, Unreadable
from commonbrain.mirrors.trees.tree import Tree

UNPACKED_BYTES = 4096 * limits.MIB

_DEEPEST = 3
_DIRECTORY_BYTES = 32 * limits.MIB
_UTF8_NAME, _ENCRYPTED = 0x800, 0x1
_UNICODE_PATH = 0x7075
_CODE_PAGES = ["cp437", "cp866", "cp932", "gb18030", "cp949", "big5"]
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, struct.error)
# As Notion and Google name the pieces of one large export.
_PART = re.compile(r"(?i)(part[-_ ]?\d+|-\d{3})\.zip$")

Members = dict[str, zipfile.ZipInfo]


class Upload(Tree):
    def __init__(self, file: Path, name: str, modified_at: datetime | None) -> None:
        """`file` holds what was sent as `name`. Its folder takes the zips that are inside it."""
        self._file, self._name, self._modified_at = file, name, modified_at
        self._open = ExitStack()
        self._members = self._bytes = 0

    def list_files(self) -> list[File]:
        if not self._name.lower().endswith(".zip"):
            if self._file.stat().st_size > files.FILE_BYTES:
                return [File(self._name, problem=files.TOO_LARGE)]
            return [File(self._name, "sent", self._file.read_bytes, self._modified_at)]
        try:
            listed = self._list_zip(self._file, 1)
        except _DAMAGE:
            raise Unreachable("The file is not a zip file, or is cut short.") from None
        return list({file.name: file for file in listed}.values())

    def close(self) -> None:
        self._open.close()

    def _list_zip(self, file: Path, depth: int, part_name: str = "") -> list[File]:
        """Lists a zip without its wrapping folder. A zip inside it is a folder, unless it is a part of the whole."""
        check_directory_size(file)
        archive = self._open.enter_context(zipfile.ZipFile(file))
        members = _unwrapped(_by_name(archive), part_name)
        self._count(members)
        visible = [name for name in members if not File(name).is_hidden]
        listed = []
        for name, info in members.items():
            member = _member(archive, name, info)
            is_readable_zip = name.lower().endswith(".zip") and member.problem in ("", files.TOO_LARGE)
            if not is_readable_zip or member.is_hidden or depth == _DEEPEST:
                listed.append(member)
            elif len(visible) == 1 or _PART.search(name):
                listed += self._list_inner(archive, name, info, name[: name.rfind("/") + 1], depth)
            else:
                listed += self._list_inner(archive, name, info, f"{name[: -len('.zip')]}/", depth)
        return listed

    def _list_inner(
        self, archive: zipfile.ZipFile, name: str, info: zipfile.ZipInfo, folder: str, depth: int
    ) -> Iterator[File]:
        """Yields the files of a zip that is inside another, as if they were in `folder`."""
        copy = self._file.with_name(f"inner-{depth}-{self._members}-{info.header_offset}")
        try:
            with archive.open(info) as packed, copy.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
            inside = self._list_zip(copy, depth + 1, name if _PART.search(name) else "")
        except _DAMAGE:
            yield File(f"{name}/", problem="It is not a zip file, or is damaged.")
            return
        for file in inside:
            yield replace(file, name=folder + file.name)

    def _count(self, members: Members) -> None:
        """Refuses too much in all. Reading a member never gives more than the size that it states."""
        self._members += len(members)
        self._bytes += sum(info.file_size for info in members.values())
        if self._members > files.MOST_FILES:
            raise Unreachable(files.TOO_MANY)
        if self._bytes > UNPACKED_BYTES:
            raise Unreachable(f"It unpacks to over {limits.size_name(UNPACKED_BYTES)}. Bring it in parts.")


def check_directory_size(file: Path) -> None:
    """Refuses a zip whose list of members alone would fill the memory, since opening it reads that whole."""
    end = None
    with file.open("rb") as opened, suppress(*_DAMAGE):
        end = zipfile._EndRecData(opened)  # type: ignore[attr-defined]
    if end and end[zipfile._ECD_SIZE] > _DIRECTORY_BYTES:  # type: ignore[attr-defined]
        raise Unreachable(files.TOO_MANY)


def _by_name(archive: zipfile.ZipFile) -> Members:
    """Gives the files by their names in one form, whichever system wrote them."""
    infos = archive.infolist()
    legacy = [_raw_name(info) for info in infos if _stated_name(info) is None]
    code_page = _code_page(legacy)
    members = {}
    for info in infos:
        name = _stated_name(info) or _raw_name(info).decode(code_page, "replace")
        name = unicodedata.normalize("NFC", name).replace("\\", "/")
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if parts and not name.endswith("/") and "__MACOSX" not in parts:
            members["/".join(parts)] = info
    return members


def _raw_name(info: zipfile.ZipInfo) -> bytes:
    return info.orig_filename.encode("cp437")


def _stated_name(info: zipfile.ZipInfo) -> str | None:
    """Gives a name that is known to be Unicode. macOS writes UTF-8 without the flag that says so."""
    if info.flag_bits & _UTF8_NAME:
        return info.filename
    extra = info.extra
    while len(extra) >= 4:
        kind, size = struct.unpack("<HH", extra[:4])
        if kind == _UNICODE_PATH:
            # A version and a checksum come before the name.
            return extra[9 : 4 + size].decode(errors="replace")
        extra = extra[4 + size :]
    with suppress(UnicodeError):
        return _raw_name(info).decode()
    return None


def _code_page(names: list[bytes]) -> str:
    """Guesses the code page in which Windows wrote these names. The zip format's own is the default."""
    sample = b"\n".join(names[:1000])
    # In a Western name an accented letter stands alone among plain ones. Other scripts come in runs.
    if not re.search(rb"[\x80-\xff]{3}|(?:[\x81-\x9f][\x40-\xfc]){3}", sample):
        return "cp437"
    # It takes megabytes, and few archives need it.
    import chardet

    return chardet.detect(sample, include_encodings=_CODE_PAGES)["encoding"] or "cp437"


def _unwrapped(members: Members, part_name: str) -> Members:
    """Drops the one folder that holds everything, which zipping a folder puts there.

    One part of an export may just happen to hold one folder, so there it must be named as the part is.
    """
    tops = {name[: name.find("/") + 1] for name in members if "/" in name or not File(name).is_hidden}
    if len(tops) != 1 or min(tops).startswith("."):
        return members
    top = tops.pop()
    if part_name and _first_word(top) != _first_word(part_name.rpartition("/")[2]):
        return members
    return {name.removeprefix(top): info for name, info in members.items() if name.startswith(top)}


def _first_word(name: str) -> str:
    return re.split(r"[-_ /.]", name.lower())[0]


def _member(archive: zipfile.ZipFile, name: str, info: zipfile.ZipInfo) -> File:
    if ".." in name.split("/"):
        return File(name, problem="Its name leads out of the zip's folder.")
    if stat.S_ISLNK(info.external_attr >> 16):
        return File(name, problem=files.IS_A_LINK)
    if info.flag_bits & _ENCRYPTED:
        return File(name, problem="It has a password. Zip it without one.")
    # Python puts no bound on what the other methods unpack in one step.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return File(name, problem="It is packed by a method other than Deflate. Zip it again with that.")
    if info.file_size > files.FILE_BYTES:
        return File(name, problem=files.TOO_LARGE)
    return File(name, f"{info.file_size} {info.CRC}", partial(_read, archive, info), _date(info))


def _date(info: zipfile.ZipInfo) -> datetime | None:
    """Gives a member's time. A program that knows none writes the format's first year."""
    if info.date_time[0] == 1980:
        return None
    with suppress(ValueError):
        return datetime(*info.date_time, tzinfo=UTC)
    return None


def _read(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(info) as member:
            return member.read(info.file_size)
    except _DAMAGE:
        raise Unreadable("It is damaged in the zip file.") from None
