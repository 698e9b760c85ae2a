"""A project holds the rules of its random sample, and one from version 0.1.0 keeps those it had."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    for column in (
        sa.Column("fewest_sampled", sa.Integer(), nullable=False, server_default="25"),
        sa.Column("sample_on_top", sa.Boolean(), nullable=False, server_default=sa.false()),
    ):
        op.add_column("projects", column)
    op.execute("UPDATE projects SET fewest_sampled = 0, sample_on_top = true WHERE first_release")
