"""Changes as they were sent, and the log that they became."""

from datetime import datetime

from sqlalchemy import JSON, BigInteger, Column, Identity, Index, UniqueConstraint, text
from sqlmodel import Field, SQLModel

from commonbrain.core.db.columns import Json, default, jsonb, key, number, partial, text_array


class Project(SQLModel, table=True):
    """A project, with the last event of its log."""

    __tablename__ = "projects"

    project_id: str = key()
    name: str
    head: int = number()
    head_hash: str
    # Random, not counted: a cache must not mistake a rolled-back or deleted state for a later one.
    policy_version: str
    created_at: datetime


class Change(SQLModel, table=True):
    """A request to write, and its outcome once it has one."""

    __tablename__ = "changes"
    __table_args__ = (
        UniqueConstraint("project_id", "author_id", "retry_key"),
        Index("changes_by_fingerprint", "fingerprint", "ordinal"),
        partial("changes_unfinished", "project_id", "ordinal", where="status = 'recorded'"),
    )

    id: str = key()
    ordinal: int = Field(sa_column=Column(BigInteger, Identity(), nullable=False))
    project_id: str
    author_id: str
    key_id: str | None
    retry_key: str
    fingerprint: str | None
    aim: str | None
    # Set on a decision, which its proposal's workflow applies.
    decides: str | None
    # recorded, then applied, refused or pending (a proposal).
    status: str = default("'recorded'")
    # Dropped once the change is settled: refused text is stored nowhere.
    payload: Json | None = jsonb()
    outcome: Json | None = Field(sa_column=Column(JSON))
    about: list[str] | None = text_array(nullable=True)
    log_id: int | None = number()
    workflow_id: str | None
    created_at: datetime = default("clock_timestamp()")


class Event(SQLModel, table=True):
    """An entry of the log. `rules.events` says what `facts` and `words` hold."""

    __tablename__ = "events"
    __table_args__ = (
        Index("events_by_time", "project_id", "ts"),
        Index("events_by_type", "project_id", "type", "seq"),
        partial("events_by_department", "project_id", "department", "seq", where="department IS NOT NULL"),
        Index("tasks_by_use", "touched", postgresql_using="gin", postgresql_where=text("type = 'task_closed'")),
        partial("events_by_twin", "project_id", "twin", where="twin IS NOT NULL"),
    )

    project_id: str = key()
    seq: int = number(primary_key=True)
    ts: datetime
    type: str
    change_id: str
    author_id: str
    importance: str
    department: str | None
    targets: list[str] = text_array()
    spaces: list[str] = text_array()
    touched: list[str] = text_array()
    facts: Json = jsonb(nullable=False)
    digest: str
    hash: str
    # The three that erasure empties.
    words: Json | None = jsonb()
    salt: str | None
    twin: str | None


class Revision(SQLModel, table=True):
    """What an event changed in one section. `rules.chain` says what `record` holds."""

    __tablename__ = "revisions"
    __table_args__ = (
        Index("revisions_by_event", "project_id", "seq"),
        Index("revisions_by_section", "project_id", "note_id", "section_id", "seq"),
        Index(
            "revisions_by_path",
            "project_id",
            text("lower(record ->> 'inside')"),
            postgresql_where=text("section_id = ''"),
        ),
    )

    project_id: str = key()
    note_id: str = key()
    seq: int = number(primary_key=True)
    section_id: str = key()
    digest: str
    # The two that erasure empties.
    record: Json | None = jsonb()
    salt: str | None
