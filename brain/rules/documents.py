"""A document as a note: its title, then a section for each page, slide, sheet or headed part."""

import json
import re
from dataclasses import dataclass

from brain.rules import limits, markdown, paths, secrets
from brain.rules.access import Access
from brain.rules.notes import Section
from brain.rules.paths import Path
from brain.rules.policy import Level, Policy
from brain.rules.text import one_line

FOLDER = "Documents"

Part = tuple[str, str, int | None]
"""A heading, the text beneath it, and its page."""

_PAGE = re.compile(r"<!-- page (\d+) -->\n")


@dataclass(frozen=True)
class Filing:
    """What an uploader asks for. A new version keeps the `access` and the `sensitivity` that are left out."""

    name: str
    path: str
    title: str = ""
    access: list[str] | None = None
    sensitivity: str | None = None
    etag: str | None = None
    imported: bool = False


@dataclass(frozen=True)
class Text:
    title: str
    parts: list[Part]

    def dump(self) -> bytes:
        return json.dumps([self.title, self.parts], ensure_ascii=False).encode()

    @classmethod
    def load(cls, stored: bytes) -> "Text":
        return cls(*json.loads(stored))

    def redacted(self) -> tuple["Text", int]:
        """Scanned as one text, so that a credential which runs over the end of a page is still seen."""
        pieces = [self.title, *(each for heading, text, _ in self.parts for each in (heading, text))]
        (title, *rest), count = secrets.redact_across(pieces)
        return Text(title, list(zip(rest[::2], rest[1::2], (page for *_, page in self.parts), strict=True))), count

    def sections(self, note_id: str, upload_id: str, writer: str) -> list[Section]:
        """Their ids follow from the upload's, so they are the same on every attempt and new in every version."""
        first, title = first_section(upload_id), one_line(self.title, limits.NAME_CHARS)
        found = [Section(note_id, 0, "", "", ""), Section(first, 1, title, markdown.heading(1, title), "\n", (writer,))]
        for n, (heading, text, page) in enumerate(self.parts, 1):
            heading = one_line(heading, limits.NAME_CHARS)
            head = (f"<!-- page {page} -->\n" if page else "") + (markdown.heading(2, heading) if heading else "")
            body = "\n" if text == heading else f"{text}\n\n"
            found.append(Section(f"{first}.{n}", 2, heading, head, body, (writer,)))
        return found


def first_section(upload_id: str) -> str:
    return "s_" + upload_id.partition("_")[2]


def upload_of(first_section: str) -> str:
    return "up_" + first_section.partition("_")[2]


def etag(digest: str) -> str:
    return digest[:8]


def may_publish(access: Access) -> bool:
    return access.level((paths.COMPANY,)) == Level.WRITE


def readers(policy: Policy, note_id: str) -> list[str]:
    """Those whom a document is shared with. With none, it is read by those who read its space."""
    return sorted(subject for subject, level in policy.grants.get(note_id, {}).items() if level)


def page(head: str) -> int | None:
    return int(found[1]) if (found := _PAGE.match(head)) else None


def path(name: str, folder: str) -> Path:
    """Where the file `name`, which may hold folders, goes in `folder`. Like any note's, the path ends in `.md`."""
    into = paths.folder(folder)
    return paths.note(f"{into if into.inside else Path(into.space, FOLDER)}/{name}")
