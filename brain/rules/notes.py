"""A note is a list of sections with stable ids. The first has level 0 and stands for the note itself."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from brain.rules import markdown
from brain.rules.facts import Fact
from brain.rules.ids import new_id
from brain.rules.paths import Path

KINDS = ("page", "capture", "task", "evidence", "fact", "rule", "document")
SENSITIVITIES = ("normal", "confidential", "restricted")

Chain = tuple[str, ...]
"""What a grant may name to reach a section, narrowest first: itself, the headings above it, its note, its space."""

_PLACEHOLDER = re.compile(r"- \(no[^\n]* yet\)")


def strictest(*labels: str) -> str:
    return max(labels, key=SENSITIVITIES.index)


@dataclass(frozen=True, slots=True)
class Section:
    id: str
    level: int
    title: str
    head: str
    body: str
    # Everyone whose words may still be in the body.
    writers: tuple[str, ...] = ()
    # The name of the view that fills this section for each reader, if it holds no text of its own.
    view: str = ""

    @classmethod
    def new(cls, block: markdown.Block, writers: tuple[str, ...], id: str | None = None) -> "Section":
        return cls(id or new_id("s"), block.level, block.title, block.head, block.body, writers)

    @property
    def text(self) -> str:
        return self.head + self.body

    @property
    def own(self) -> str:
        return markdown.trim(self.body)

    @property
    def vacant(self) -> bool:
        """Empty, or a placeholder that nobody wrote."""
        return not self.body.strip() or (not self.writers and bool(_PLACEHOLDER.fullmatch(self.own)))


@dataclass(frozen=True)
class Note:
    id: str
    path: Path
    sections: tuple[Section, ...]
    kind: str = "page"
    sensitivity: str = "normal"
    author: str = ""
    due: datetime | None = None
    due_told: bool = False
    erased: bool = False
    fact: Fact | None = None

    @classmethod
    def new(cls, path: Path, text: str, author: str, *, kind: str = "page", sensitivity: str = "normal") -> "Note":
        markdown.refuse_a_flood_of_headings(text)
        note_id = new_id("n")
        sections = (Section.new(block, (author,), None if block.level else note_id) for block in markdown.split(text))
        return cls(note_id, path, tuple(sections), kind, sensitivity, author)

    def with_sections(self, sections: Iterable[Section]) -> "Note":
        note = replace(self, sections=tuple(sections))
        if [(each.id, each.level) for each in note.sections] == [(each.id, each.level) for each in self.sections]:
            # Most edits leave the outline alone, so what was worked out from it still holds.
            vars(note).update({name: vars(self)[name] for name in ("chains", "positions") if name in vars(self)})
        return note

    def with_section(self, changed: Section) -> "Note":
        return self.with_sections(changed if section.id == changed.id else section for section in self.sections)

    @property
    def root(self) -> Section:
        return self.sections[0]

    @property
    def text(self) -> str:
        return "".join(section.text for section in self.sections)

    @cached_property
    def by_id(self) -> dict[str, Section]:
        return {section.id: section for section in self.sections}

    @cached_property
    def chains(self) -> dict[str, Chain]:
        chains: dict[str, Chain] = {}
        above: list[Section] = []
        for section in self.sections:
            while above and above[-1].level >= section.level:
                above.pop()
            chains[section.id] = (section.id, *(chains[above[-1].id] if above else (self.path.space,)))
            above.append(section)
        return chains

    @cached_property
    def positions(self) -> dict[str, int]:
        return {section.id: n for n, section in enumerate(self.sections)}

    def span(self, section: Section) -> tuple[int, int]:
        """Where the section and its descendants start and end."""
        start = self.positions[section.id]
        end = start + 1
        while end < len(self.sections) and self.sections[end].level > section.level:
            end += 1
        return start, end
