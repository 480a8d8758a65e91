"""A row for each hash of a sketch, so that a hash which thousands of notes have is read only in part."""

import sqlalchemy as sa
from alembic import op

revision = "sketch_hashes"
down_revision = "given_up_keys"


def upgrade() -> None:
    op.create_table(
        "sketch_hashes",
        sa.Column("project_id", sa.String(), nullable=False),
        sa.Column("note_id", sa.String(), nullable=False),
        sa.Column("hash", sa.BigInteger(), nullable=False),
        sa.Column("first_seq", sa.BigInteger(), nullable=False),
        sa.Column("sketch", sa.ARRAY(sa.BigInteger()), nullable=False),
        sa.PrimaryKeyConstraint("project_id", "note_id", "hash"),
    )
    op.execute("""INSERT INTO sketch_hashes SELECT s.project_id, note_id, unnest(hashes), first_seq, hashes
                  FROM sketches s JOIN notes n ON n.project_id = s.project_id AND n.id = s.note_id""")
    op.create_index("sketch_hashes_by_age", "sketch_hashes", ["project_id", "hash", "first_seq", "note_id"])
    op.drop_table("sketches")
