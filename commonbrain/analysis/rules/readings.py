"""What one file says. Readings are stored, and a local checkout sends them over HTTP: they are a format."""

import re
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationInfo, field_validator

from commonbrain.analysis.rules.wiring import Wiring
from commonbrain.core.notes.rules.company_files import DESIGN, PULSE, SCHEMA, TECH
from commonbrain.core.rules import secrets
from commonbrain.core.rules.text import one_line, strings_in

VERSION = 5
"""Raise it when a reader changes, so that unchanged files are read again."""

MAX_FILES = 50_000
MAX_PROSE_FILES = 40
MAX_PROSE_CHARS = 40_000

Topic = Literal["stack", "commands", "services", "routes", "deployments", "settings", "colors", "typography", "spacing"]

TABLES = f"{SCHEMA}#tables"
EXTRACTED: dict[Topic, str] = {
    "stack": f"{TECH}#stack",
    "commands": f"{TECH}#stack",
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

Json = TypeVar("Json")

ObjectId = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]


def code(text: object, limit: int = 200) -> str:
    """Gives a value as inline code, on one line of at most `limit` characters."""
    whole = str(text)
    if len(whole) > limit:
        # Half of a credential no longer looks like one, so it is redacted before the cut.
        whole = harmless(whole)
    return "`" + one_line(whole.replace("`", "'"), limit) + "`"


def plain(text: str, limit: int = 400) -> str:
    """Escapes a repository's words, so that as Markdown they hold no link, image, HTML or formatting."""
    return re.sub(r"[\\`*<\[]|(?<![^\W_])_", r"\\\g<0>", one_line(harmless(text), limit))


def listed(items: list[str], most: int = 60) -> str:
    """Joins the distinct items with commas, and counts those past `most`."""
    items = list(dict.fromkeys(items))
    shown = ", ".join(items[:most])
    if len(items) > most:
        return f"{shown} and {len(items) - most} more"
    return shown


def nearest_first(path: str) -> tuple[int, str]:
    """Gives a sort key that puts the files nearest the top of a repository first."""
    return path.count("/"), path


def harmless(value: Json) -> Json:
    """Gives text, or JSON, without its credentials and without what PostgreSQL cannot store."""
    # The result has the shape of the value, which a type checker cannot follow through JSON.
    result: Json = _harmless(value)
    return result


def _harmless(value: object) -> Any:
    """Gives the value with credentials redacted and unstorable characters removed, at any depth."""
    if isinstance(value, str):
        return secrets.redact(_UNSTORABLE.sub("", value))[0]
    # One scan of everything costs far less than one of each of ten thousand names.
    everything = "\n".join(strings_in(value))
    if not _UNSTORABLE.search(everything) and not secrets.find(everything):
        return value
    if isinstance(value, dict):
        return {_harmless(key): _harmless(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_harmless(member) for member in value]
    return value


class Statement(BaseModel):
    topic: Topic
    text: str = Field(max_length=40_000)


def shown_default(column: str, default: str) -> str:
    """Gives a column's default, or hides it if it is a password, whatever that looks like."""
    is_secret = re.search(r"(?i)(pass(word|wd|phrase)|secret|token|(api|private|secret)_?key)$", column)
    if is_secret and re.search(r"""['"][^'":]+['"]""", default[:1000]):
        return secrets.REDACTED
    return default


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
    """A table, or a class that may turn out to be a table once its bases are known."""

    name: str
    # `named` has its table's name. `gorm_use` is code which shows that the struct of this name is a table.
    # `option` is a setting by which all tables are named, with its value in `table`.
    dialect: Literal[
        "prisma", "sqlalchemy", "django", "named", "sequelize", "jpa", "gorm", "gorm_use", "option", ""
    ] = ""
    table: str = ""
    abstract: bool = False
    # Dotted paths, as the file imports them.
    bases: list[str] = []
    columns: list[Column] = []
    keys: list[Key] = []
    # A Django app's label, and each many-to-many field that has a table of its own, with its target.
    app: str = ""
    joins: dict[str, str] = {}
    # The label that an AppConfig gives to the models in its folder.
    labels_app: str = ""
    # Prisma only: the name of the relation, if it has one, and the type of each field that is a list.
    lists: list[tuple[str, str]] = []
    # JPA only: whether its subclasses have tables of their own.
    splits: bool = False
    remark: str = ""


class Reading(BaseModel):
    statements: list[Statement] = []
    steps: list[Step] = []
    # An Alembic migration's own id, and the ids of those that come just before it.
    revision: str = ""
    follows: list[str] = []
    entities: list[Entity] = []
    wiring: Wiring | None = None
    # The lines that declare routes or tables in a way that was not understood.
    unclear: list[int] = []
    # Text for a model to read, already redacted.
    prose: str = Field("", max_length=MAX_PROSE_CHARS)
    problem: str = Field("", max_length=300)

    def redacted(self) -> "Reading":
        """Gives a copy with no credential."""
        values = harmless(self.model_dump(exclude_defaults=True))
        return Reading.model_validate(values | {"prose": values.get("prose", "")[:MAX_PROSE_CHARS]})


class Checkout(BaseModel):
    """What tells a repository from another of the same name. Either field is empty if it is not known."""

    # A digest of its address, and the first commit of its history, which a shallow clone lacks.
    origin: str = Field("", pattern=r"^[0-9a-f]{0,64}$")
    first_commit: str = Field("", pattern=r"^[0-9a-f]{0,64}$")

    def differs_from(self, other: "Checkout") -> bool:
        """Tells whether these are two repositories.

        A fork has another address, and rewritten history another first commit. Neither alone is a difference.
        """
        pairs = (self.origin, other.origin), (self.first_commit, other.first_commit)
        known = [(mine, theirs) for mine, theirs in pairs if mine and theirs]
        return bool(known) and all(mine != theirs for mine, theirs in known)


class Snapshot(BaseModel):
    """A commit: every file of interest with its blob, and a reading of each that the server does not know yet."""

    commit: ObjectId
    committed_at: int = Field(ge=0, lt=2**40)
    version: int
    files: dict[Annotated[str, Field(max_length=1000)], ObjectId] = Field(max_length=MAX_FILES)
    readings: dict[str, Reading]
    checkout: Checkout | None = None
    # How many files of prose are past the number that a model reads.
    more_prose: int = Field(0, ge=0)

    def redacted(self) -> "Snapshot":
        """Gives a copy with no credential. The sender has done this already, if it was our own command."""
        readings = {}
        for path, reading in zip(harmless(list(self.readings)), self.readings.values(), strict=True):
            # Most readings are empty, and need no scan.
            readings[path] = reading.redacted() if reading.model_fields_set else reading
        return self.model_copy(update={"files": harmless(self.files), "readings": readings})
