"""Remember the files that jobs have written."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "outputs",
        sa.Column("place", sa.String, primary_key=True),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("done", sa.Integer, nullable=False),
    )
