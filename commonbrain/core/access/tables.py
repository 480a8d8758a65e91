"""Who is in a project, and what they may do."""

from datetime import datetime

from sqlmodel import Field, SQLModel

from commonbrain.core.db.columns import default, key, number, text_array


class Principal(SQLModel, table=True):
    __tablename__ = "principals"

    project_id: str = key()
    id: str = key()
    human: bool
    roles: list[str] = text_array()
    teams: list[str] = text_array()
    leads: list[str] = text_array()
    person: str | None
    name: str
    email: str
    local_model: bool
    removed: bool


class Role(SQLModel, table=True):
    __tablename__ = "roles"

    project_id: str = key()
    id: str = key()
    position: int
    watch: list[str] | None = text_array(nullable=True)
    cadence: str


class Space(SQLModel, table=True):
    __tablename__ = "spaces"

    project_id: str = key()
    id: str = key()
    owner: str | None
    second_person: bool


class Grant(SQLModel, table=True):
    __tablename__ = "grants"

    project_id: str = key()
    id: str = key()
    subject: str
    target: str
    level: int
    space: str
    note_id: str | None
    decides: bool = default("false")


class Credential(SQLModel, table=True):
    """A key, of which only the hash is kept, or another way in that stands where a key would."""

    __tablename__ = "credentials"

    id: str = key()
    project_id: str = Field(index=True)
    principal_id: str
    kind: str = default("'key'")
    digest: str = Field(unique=True)
    label: str
    tool_sets: list[str] | None = text_array(nullable=True)
    created_at: datetime
    expires_at: datetime | None
    # Set when the revocation is recorded, before its workflow runs.
    revoked_at: datetime | None
    revoked_by: str | None
    reissued: bool = default("false")
    # Whether its holder ended it, having no more use for it. What it proposed still counts.
    given_up: bool = default("false")
    # Whether it was made for a hosted app, as OAuth's are.
    hosted: bool = default("false")
    cursor: int = number()
    seen_at: datetime | None


class Session(SQLModel, table=True):
    """A browser's cookie or a one-time link. It stands for the key that opened it."""

    __tablename__ = "sessions"

    digest: str = key()
    # Empty for the owner key, which is in no project.
    project_id: str
    key_id: str = Field(index=True)
    link: bool
    browser: str
    created_at: datetime = default("now()")
    expires_at: datetime
