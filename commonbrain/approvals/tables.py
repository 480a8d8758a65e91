"""The tables of proposals, approval codes, webhooks, their deliveries and mail."""

from datetime import datetime

from sqlalchemy import Index
from sqlmodel import Field, SQLModel

from commonbrain.core.db.columns import Json, default, jsonb, key, number, partial, text_array


class Proposal(SQLModel, table=True):
    __tablename__ = "proposals"
    __table_args__ = (
        Index("proposals_by_project", "project_id", "created_at"),
        partial("proposals_pending", "project_id", "author_id", where="status = 'pending'"),
    )

    id: str = key()
    project_id: str
    author_id: str
    key_id: str | None
    kind: str
    space: str
    sensitivity: str
    # Who must say yes, in order, and who has so far.
    steps: list[str] = text_array()
    approved_by: list[str] = text_array()
    # The chain of each section that it would write. An approver must read them all.
    chains: list[list[str]] = jsonb(nullable=False)
    # The places whose owners may decide it. Erasure empties this, since it names folders.
    trails: list[list[str]] | None = jsonb()
    about: list[str] = text_array()
    status: str = default("'pending'")
    created_at: datetime
    remind_at: datetime | None
    expires_at: datetime
    decided_at: datetime | None
    decided_by: str | None
    log_id: int | None = number()
    # The change as it was when proposed, and the decider's reason. Erasure empties both.
    frozen: Json | None = jsonb()
    reviewer_note: str | None


class Code(SQLModel, table=True):
    """A person's verdict, waiting to be sent as a signal from the Temporal UI."""

    __tablename__ = "codes"

    digest: str = key()
    project_id: str
    proposal_id: str = Field(index=True)
    person_id: str
    key_id: str | None
    verdict: str
    reason: str
    text_etag: str = default("''")
    expires_at: datetime


class Webhook(SQLModel, table=True):
    __tablename__ = "webhooks"

    id: str = key()
    project_id: str = Field(index=True)
    host: str
    format: str
    # Both sealed: a chat webhook's address is its credential.
    url: str
    secret: str
    space: str | None
    created_at: datetime
    # The last characters of the address, by which two on one host are told apart.
    ends_with: str = default("''")
    # The subject that reads what it is sent. With none, it is sent no place and no title.
    audience: str | None
    delivered_at: datetime | None
    # Why the latest try failed, if it did.
    last_error: str | None
    paused_until: datetime | None
    stopped_at: datetime | None


class Delivery(SQLModel, table=True):
    """A notification that has not been delivered yet."""

    __tablename__ = "deliveries"

    id: str = key()
    project_id: str
    webhook_id: str = Field(index=True)
    payload: Json = jsonb(nullable=False)
    attempts: int = default("0")
    created_at: datetime = default("now()")


class QueuedMail(SQLModel, table=True):
    """Something of which a person is to be told by mail, or lately was."""

    __tablename__ = "mails"

    project_id: str = key()
    job_id: str = key()
    kind: str = key()
    # A proposal's or a webhook's id and then a change's, or a summary's date.
    about: str = key()
    person_id: str
    created_at: datetime = default("now()")
    due_at: datetime = default("now()")
    attempts: int = default("0")
    last_error: str | None
    done: bool = default("false")
    sent_at: datetime | None


class MailChoice(SQLModel, table=True):
    __tablename__ = "mail_choices"

    project_id: str = key()
    person_id: str = key()
    choice: str
