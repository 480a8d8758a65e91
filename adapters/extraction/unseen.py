"""What a file holds besides the text that it shows: scripts, comments, and deletions that Word has tracked."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress

from brain.rules import encoding
from brain.rules.limits import MIB

_MEMBER = re.compile(r"word/[^/]+\.xml|(?i:.*comment.*\.xml)")
_MEMBER_BYTES = 32 * MIB
_PARAGRAPH_END = re.compile(r"</(?:\w+:)?(?:p|text)>|<w:(?:tab|br)/>")
_TAG = re.compile(r"<[^<>]*>")


def unseen(name: str, data: bytes) -> Iterator[str]:
    """Some of the shown text comes with it. For a file that has been read, and so is known to be no zip bomb."""
    if not name.lower().endswith((".docx", ".pptx", ".xlsx")):
        with suppress(ValueError):
            yield encoding.decode(data)
        return
    with suppress(zipfile.BadZipFile, zlib.error), zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist():
            if _MEMBER.fullmatch(member.filename) and member.file_size <= _MEMBER_BYTES:
                yield _TAG.sub("", _PARAGRAPH_END.sub("\n", archive.read(member).decode(errors="replace")))
