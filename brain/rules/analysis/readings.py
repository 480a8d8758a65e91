"""What one file says. Readings are stored, and a local checkout sends them over HTTP: they are a format."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationInfo, field_validator

from brain.rules import secrets
from brain.rules.starters import DESIGN, PULSE, SCHEMA, TECH
from brain.rules.text import one_line, strings_in

VERSION = 2
"""Raise it when a reader changes, so that unchanged files are read again."""

MAX_FILES = 50_000
MAX_PROSE_FILES = 40
MAX_PROSE_CHARS = 40_000

Topic = Literal["stack", "services", "routes", "deployments", "settings", "colors", "typography", "spacing"]

TABLES = f"{SCHEMA}#tables"
EXTRACTED: dict[Topic, str] = {
    "stack": f"{TECH}#stack",
    "services": f"{TECH}#services-endpoints",
    "routes": f"{TECH}#services-endpoints",
    "deployments": f"{TECH}#deployments",
    "settings": f"{TECH}#environments-secrets-policy",
    "colors": f"{DESIGN}#brand-colors",
    "typography": f"{DESIGN}#typography",
    "spacing": f"{DESIGN}#spacing-layout",
}
INTERPRETED = {
    "positioning": f"{PULSE}#mission-positioning",
    "pricing": f"{PULSE}#pricing-tiers",
    "shipped": f"{PULSE}#shipped-recently",
    "priorities": f"{PULSE}#current-priorities",
    "decisions": f"{PULSE}#open-decisions",
    "voice": f"{DESIGN}#tone-of-voice",
}
SECTIONS = (*dict.fromkeys(EXTRACTED.values()), TABLES, *INTERPRETED.values())
"""The only headings that analysis writes under."""

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")

ObjectId = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]


def code(text: object, limit: int = 200) -> str:
    # Half of a credential no longer looks like one.
    whole = harmless(str(text)) if len(str(text)) > limit else str(text)
    return "`" + one_line(whole.replace("`", "'"), limit) + "`"


def plain(text: str, limit: int = 400) -> str:
    """A repository's words as Markdown that holds no link, image, HTML or formatting."""
    return re.sub(r"[\\`*<\[]|(?<![^\W_])_", r"\\\g<0>", one_line(harmless(text), limit))


def listed(items: list[str], most: int = 60) -> str:
    items = list(dict.fromkeys(items))
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def harmless(value: Any) -> Any:
    """Text, or JSON, with no credential and nothing that PostgreSQL cannot store."""
    if isinstance(value, str):
        return secrets.redact(_UNSTORABLE.sub("", value))[0]
    # One scan of everything costs far less than one of each of ten thousand names.
    if not _UNSTORABLE.search(everything := "\n".join(strings_in(value))) and not secrets.find(everything):
        return value
    if isinstance(value, dict):
        return {harmless(key): harmless(each) for key, each in value.items()}
    return [harmless(each) for each in value] if isinstance(value, list) else value


class Statement(BaseModel):
    topic: Topic
    text: str = Field(max_length=40_000)


def shown_default(column: str, default: str) -> str:
    """A password's default is a password, whatever it looks like."""
    secret = re.search(r"(?i)(pass(word|wd|phrase)|secret|token|(api|private|secret)_?key)$", column)
    return secrets.REDACTED if secret and re.search(r"""['"][^'":]+['"]""", default[:1000]) else default


class Column(BaseModel):
    name: str
    type: str = ""
    nullable: bool | None = None
    default: str = ""

    @field_validator("default")
    @classmethod
    def _no_password(cls, default: str, info: ValidationInfo) -> str:
        return shown_default(info.data.get("name", ""), default)


class Key(BaseModel):
    kind: Literal["primary", "unique", "index", "foreign"]
    columns: list[str]
    name: str = ""
    target: str = ""


class Step(BaseModel):
    """One effect of a migration. `name` is the column or key that it acts on."""

    action: Literal[
        "create", "ensure", "drop", "rename", "add", "set", "alter", "drop_column", "rename_column", "key", "drop_key"
    ]
    table: str = ""
    name: str = ""
    to: str = ""
    columns: list[Column] = []
    keys: list[Key] = []
    field: Literal["type", "nullable", "default"] = "type"


class Entity(BaseModel):
    """A Prisma model, or a Python class that may turn out to be a table once its bases are known."""

    name: str
    dialect: Literal["prisma", "sqlalchemy", "django", ""] = ""
    table: str = ""
    abstract: bool = False
    # Dotted paths, as the file imports them.
    bases: list[str] = []
    columns: list[Column] = []
    keys: list[Key] = []
    # Django only: the app's label, and each many-to-many field that has a table of its own, with its target.
    app: str = ""
    joins: dict[str, str] = {}
    # The label that an AppConfig gives to the models in its folder.
    labels_app: str = ""


class Reading(BaseModel):
    statements: list[Statement] = []
    steps: list[Step] = []
    entities: list[Entity] = []
    # Text for a model to read, already redacted.
    prose: str = Field("", max_length=MAX_PROSE_CHARS)
    problem: str = Field("", max_length=300)

    def redacted(self) -> "Reading":
        values = harmless(self.model_dump(exclude_defaults=True))
        return Reading.model_validate(values | {"prose": values.get("prose", "")[:MAX_PROSE_CHARS]})


class Snapshot(BaseModel):
    """A commit: every file of interest with its blob, and a reading of each that the server does not know yet."""

    commit: ObjectId
    committed_at: int = Field(ge=0, lt=2**40)
    version: int
    files: dict[Annotated[str, Field(max_length=1000)], ObjectId] = Field(max_length=MAX_FILES)
    readings: dict[str, Reading]

    def redacted(self) -> "Snapshot":
        """The sender has done this already, if it was our own command."""
        readings = (each.redacted() if each.model_fields_set else each for each in self.readings.values())
        clean = {
            "files": harmless(self.files),
            "readings": dict(zip(harmless([*self.readings]), readings, strict=True)),
        }
        return self.model_copy(update=clean)
