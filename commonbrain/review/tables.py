"""The review list, how far it has followed the log, and the sketches by which near-duplicates are found."""

from sqlalchemy import ARRAY, BigInteger, Column, Index
from sqlmodel import Field, SQLModel

from commonbrain.core.db.columns import Json, default, jsonb, key, number


class ReviewItem(SQLModel, table=True):
    """Two places that need a person's look. For a stale copy, the other place is the one that changed."""

    __tablename__ = "review_items"
    __table_args__ = (
        Index("review_items_by_note", "project_id", "note_id"),
        Index("review_items_by_other", "project_id", "other_note"),
        Index("review_items_by_question", "project_id", "question"),
    )

    project_id: str = key()
    id: str = key()
    kind: str
    # Equal for items that ask a person the same thing. They are shown once, and dismissed together.
    question: str
    note_id: str
    section_id: str
    other_note: str
    other_section: str
    # The changes that raised it.
    log_ids: list[int] = Field(sa_column=Column(ARRAY(BigInteger), nullable=False))
    # It quotes both notes, so erasing either deletes the row.
    detail: Json = jsonb(nullable=False)
    dismissed: bool = default("false")
    # A digest of the fix that was last proposed. It is empty until then, and null if none is to be.
    proposed: str | None
    proposal_id: str | None


class ReviewCursor(SQLModel, table=True):
    """The last log ids that were searched for changed values, compared, and shown to a model."""

    __tablename__ = "review_cursors"

    project_id: str = key()
    followed: int = number()
    compared: int = number()
    judged: int = number()


class SketchHash(SQLModel, table=True):
    """One of the smallest hashes of a note's pairs of words. Notes that are nearly the same share most of them."""

    __tablename__ = "sketch_hashes"
    __table_args__ = (Index("sketch_hashes_by_age", "project_id", "hash", "first_seq", "note_id"),)

    project_id: str = key()
    note_id: str = key()
    hash: int = number(primary_key=True)
    first_seq: int = number()
    # All of the note's smallest hashes.
    sketch: list[int] = Field(sa_column=Column(ARRAY(BigInteger), nullable=False))
