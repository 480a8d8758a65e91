"""Finds the notes that began at a path without reading every revision."""

import sqlalchemy as sa
from alembic import op

revision = "first_paths"
down_revision = "embedding_batches"


def upgrade() -> None:
    op.create_index(
        "revisions_by_path",
        "revisions",
        ["project_id", sa.literal_column("lower(record ->> 'inside')")],
        unique=False,
        postgresql_where=sa.text("section_id = ''"),
    )
