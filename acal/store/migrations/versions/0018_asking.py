"""A project can ask a language model, and keeps its replies."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    _create(
        "askings",
        [],
        sa.Column("setup", sa.JSON(), nullable=True),
        sa.Column("judge", sa.Text(), nullable=True),
        sa.Column("approved", sa.Text(), nullable=False),
        sa.Column("attachment", sa.Text(), nullable=True),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("retry_at", sa.DateTime(), nullable=True),
        sa.Column("published_at", sa.DateTime(), nullable=True),
        sa.Column("spent", sa.Double(), nullable=False),
    )
    _create("replies", ["key"], sa.Column("reply", sa.JSON(), nullable=False))
    _create("reply_claims", ["key"], sa.Column("slot", sa.Integer(), nullable=False))


def _create(table: str, keys: list[str], *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        table,
        sa.Column("project_id", sa.Integer(), nullable=False),
        *(sa.Column(key, sa.Text(), nullable=False) for key in keys),
        *columns,
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=f"fk_{table}_project_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", *keys, name=f"pk_{table}"),
    )
