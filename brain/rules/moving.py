"""What is read from another product when a company moves in, and the account that is given of it.

These classes are fields of recorded changes, so they are a format.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from brain.rules import secrets
from brain.rules.refusal import Result
from brain.rules.text import one_line

CAME_BEFORE = "It came before, and has since been moved, removed or erased here."


def plain_slug(title: str) -> str:
    """As ai-computer-brain addresses a heading."""
    return "-".join(re.findall("[a-z0-9]+", title.casefold()))


@dataclass(frozen=True)
class OldRole:
    id: str
    # By file name, and by `FILE#slug`.
    levels: dict[str, int]
    watch: list[str] | None = None
    cadence: str = "every-turn"


@dataclass(frozen=True)
class OldEntry:
    id: int
    ts: datetime
    type: str
    role: str
    agent: str
    # `FILE`, `FILE#slug`, or anything else for what is not in the seven files.
    target: str
    summary: str
    importance: str = "normal"
    subagent: str = ""
    details: str = ""
    affects: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class OldKey:
    id: str
    digest: str
    agent: str
    role: str
    label: str = ""
    revoked: bool = False
    cursor: int = 0


@dataclass(frozen=True)
class OldProposal:
    id: str
    key_id: str
    target: str
    mode: str
    text: str
    summary: str


@dataclass(frozen=True)
class OldPerson:
    id: str
    name: str
    email: str
    roles: list[str]
    teams: list[str]
    leads: list[str]


@dataclass(frozen=True)
class OldSpace:
    id: str
    owner: str | None
    # Levels by subject, and what they came to for each person.
    grants: dict[str, int]
    levels: dict[str, int]


@dataclass(frozen=True)
class OldNote:
    name: str
    path: str
    text: str
    kind: str = "page"
    sensitivity: str = "normal"
    due: datetime | None = None


@dataclass
class Report:
    """What is `skipped` has no place here, or is here already. What is `refused` is content that did not come."""

    counts: Counter[str] = field(default_factory=Counter)
    skipped: list[Result] = field(default_factory=list)
    refused: list[Result] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def skip(self, what: str, why: str) -> None:
        self.skipped.append({"what": one_line(what, 400), "why": why})

    def refuse(self, what: str, why: str) -> None:
        self.refused.append({"what": one_line(what, 400), "why": why})

    def redacted(self, what: str, text: str) -> str:
        text, found = secrets.redact(text)
        if found:
            self.skip(f"Credentials in {what} ({found})", "They are not stored. The text around them is.")
        return text

    def add(self, result: Result) -> None:
        self.counts.update(result.get("counts", {}))
        for name in ("skipped", "refused", "remarks"):
            getattr(self, name).extend(result.get(name, ()))

    @property
    def result(self) -> Result:
        return {**vars(self), "counts": dict(self.counts)}
