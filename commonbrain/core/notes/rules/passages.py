"""Cuts sections into the passages that search ranks."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from commonbrain.core.ledger.rules.events import ErasableText
from commonbrain.core.notes.rules import company_files, markdown, terms
from commonbrain.core.notes.rules.note import Note, Section
from commonbrain.core.rules.ids import digest
from commonbrain.core.rules.text import fold

CHARS = 1600
# Scripts that take more bytes say more in a character, and cost a model more tokens.
_BYTES = 2600
_HEADER_CHARS = 600
MOST_TIMES = 255
_SAYS_LITTLE_CHARS = 60

_BREAKS = [re.compile(f"(?s).*(?:{mark})") for mark in (r"\n\n", r"\n", r"[.!?]\s|[。！？؟।]", r"\s")]
_TEXT = re.compile(r"\S")
_TABLE_TOP = re.compile(r"(?m)^\|.*\n\|[ \t:|-]*-[ \t:|-]*\n")
# What a template leaves for someone to fill in, a rule across the page, or a comment.
_SAYS_NOTHING = re.compile(
    r"(?is)[\W_]{0,20}(?:|tb[acd]|to ?do|to be (?:written|decided|determined|confirmed|added)|coming soon"
    r"|placeholder|(?:none|nothing)(?: \w+)? yet|\(no[\w ]{0,40} yet\)|<!--(?:(?!-->).)*-->)[\W_]{0,20}"
)
_DATE_OR_TICKET = re.compile(r"\b(?:\d{4}-\d\d-\d\d|[A-Z]{2,10}-\d{1,9})\b")
_NAMING_KEYS = ("title", "aliases", "tags", "description", "summary")
_NAMING_LINE = re.compile(rf"(?im)^(?:{'|'.join(_NAMING_KEYS)}):(.*(?:\n[ -].*)*)")
_NAMING_WORDS = 60
_STARTER_TEXT = {
    section.id: section.own for name in company_files.FILES for section in company_files.note(name).sections
}
_LINES = re.compile(r"(?s).{1,400}[^\n]*")

_count_lines = lru_cache(maxsize=512)(terms.count)


# An append compares a section's last passage with what it was, which the append before has just counted.
@lru_cache(maxsize=128)
def _counted(name: str, heading: str, text: str) -> tuple[Counter[str], int]:
    counts, length = Counter(_count_lines(heading)[0]), 0
    # No term spans two lines, so an append is counted again only in the last of these pieces.
    for lines in _LINES.findall(f"{name}\n{heading}\n{text}"):
        more, words = _count_lines(lines)
        counts.update(more)
        length += words
    return Counter({term: min(times, MOST_TIMES) for term, times in counts.items() if term}), length


@dataclass(frozen=True)
class Passage:
    """A piece of a section that is indexed and ranked by itself."""

    # Where it begins in its section's body.
    start: int
    text: str
    heading: str = ""
    # The words of the note's name that the passage does not say itself.
    name: str = ""

    @property
    def prose(self) -> str:
        """Gives the text to embed. It leaves out a name's codes, which mean nothing to a model."""
        name = " ".join(word for word in self.name.split() if word.isalpha())
        return "\n".join(filter(None, [name, self.heading, self.text]))

    @cached_property
    def digest(self) -> str:
        return digest(f"{self.name}\n{self.heading}\n{self.text}")[:24]

    @cached_property
    def counted(self) -> tuple[Counter[str], int]:
        """Counts each term, those of the heading twice, and also gives the length in words."""
        return _counted(self.name, self.heading, self.text)

    @property
    def gist(self) -> int:
        """Gives a number that is equal for passages that say the same."""
        said = fold(self.text)
        if len(self.text) < _SAYS_LITTLE_CHARS:
            # A short text such as "Status: late" says something else under each heading.
            said = fold(f"{self.heading}\0{self.text or self.name}")
        return int(digest(said)[:15], 16)

    @property
    def asks(self) -> bool:
        """Tells whether the passage ends with a question."""
        return self.text.endswith(("?", "？", "؟"))


def table_top(text: str) -> str:
    """Gives the header of the table that `text` opens with, or "" if it opens with none."""
    found = _TABLE_TOP.match(text)
    if found is None:
        return ""
    return found[0]


def _window(text: str, start: int) -> str:
    """Gives as much text from `start` as fits in a passage, up to the best break if more follows."""
    window = text[start : start + CHARS]
    if not window.isascii():
        window = window.encode()[:_BYTES].decode(errors="ignore")
    if not _TEXT.search(text, start + len(window)):
        return window
    for pattern in _BREAKS:
        found = pattern.match(window, len(window) // 3)
        if found:
            return window[: found.end()]
    return window


def cut(text: str) -> Iterator[tuple[int, str]]:
    """Cuts a text into pieces, and yields each with its start.

    A piece depends only on what precedes its end, so an append changes just the last one. A piece
    that starts inside a table is given the table's header.
    """
    position, header = 0, ""
    while first := _TEXT.search(text, position):
        start = first.start()
        window = _window(text, start)
        piece = window.rstrip()
        if piece.startswith("|") and not table_top(window):
            piece = header + piece
        # The first piece starts at 0, even after blank lines.
        yield (start if position else 0), piece
        if "|" in window:
            for top in _TABLE_TOP.findall(window):
                header = top
        if len(header) > _HEADER_CHARS or window.endswith("\n\n"):
            header = ""
        position = start + len(window)


def name_of(note: Note) -> str:
    """Gives the words of a note's name, without its suffix. Of its numbers, only a date and a ticket's stay."""
    name = re.sub(r"(?i)(\.[a-z]{2,4})?\.md$", "", note.path.name)
    words = [word for word in terms.words(name) if not word.isdigit()]
    # A capture is named for the day on which it was made, and is not about that day.
    if not note.path.inside.startswith("Inbox/"):
        words += _DATE_OR_TICKET.findall(name)
    return " ".join(words)


def _front_matter_chars(section: Section) -> int:
    if section.level:
        return 0
    return len(section.body) - len(markdown.without_front_matter(section.body))


def _says_nothing(text: str) -> bool:
    """Tells whether a text is a placeholder. A lone emoji or symbol may be an answer, and is not."""
    return bool(_SAYS_NOTHING.fullmatch(text)) and (text.isascii() or bool(terms.words(text)))


def _pieces(section: Section) -> list[tuple[int, str]]:
    """Cuts a section's body, and leaves out front matter and placeholders."""
    front = _front_matter_chars(section)
    pieces = []
    for start, text in cut(section.body):
        if start < front:
            text = section.body[front : start + len(text)].strip()
        if not _says_nothing(text):
            pieces.append((start, text))
    return pieces


def of_section(section: Section, name: str, since: int = 0) -> list[Passage]:
    """Gives a section's passages that start at `since` or later.

    They leave out the headings above it, which may be hidden from someone who reads this one. A heading
    with no text has one empty passage, by which search reaches the text beneath it. So has front matter
    that gives a title or tags.
    """
    is_boilerplate = bool(section.own) and _STARTER_TEXT.get(section.id) == section.own
    if section.view or is_boilerplate or (section.vacant and not (section.title and section.writers)):
        return []
    naming = " ".join(_NAMING_LINE.findall(section.body[: _front_matter_chars(section)]))
    names = [*name.split(), *terms.words(naming)[:_NAMING_WORDS]]
    pieces = _pieces(section)
    if not pieces and (section.title or naming):
        pieces = [(0, "")]
    found = []
    for start, text in pieces:
        if start >= since:
            said = f"{section.title}\n{text}".casefold()
            unsaid = " ".join(word for word in names if word not in said)
            found.append(Passage(start, text, section.title, unsaid))
    return found


def of_activity(words: ErasableText) -> Passage:
    """Makes one passage of a logged activity's summary and details."""
    return Passage(0, "\n".join(filter(None, [words.get("summary"), words.get("details")])))


def unchanged_before(old: Section | None, new: Section | None) -> int:
    """Gives a position such that all passages which start before it are the same in both."""
    if old is None or new is None or old.title != new.title:
        return 0
    kept = old.body.rstrip()
    if not new.body.startswith(kept) or _front_matter_chars(old) != _front_matter_chars(new):
        return 0
    return max(0, len(kept) - 2 * CHARS)
