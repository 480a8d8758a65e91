"""Tells a key that was given up from one that was taken away, and ties an approval code to the text that was seen."""

import sqlalchemy as sa
from alembic import op

revision = "given_up_keys"
down_revision = "first_paths"


def upgrade() -> None:
    op.add_column("credentials", sa.Column("given_up", sa.Boolean(), server_default=sa.text("false"), nullable=False))
    op.add_column("codes", sa.Column("text_etag", sa.String(), server_default=sa.text("''"), nullable=False))
