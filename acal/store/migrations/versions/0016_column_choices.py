"""A project remembers which columns of its files went to which fields."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column(
        "projects", sa.Column("column_choices", sa.JSON(), nullable=False, server_default="[]")
    )
