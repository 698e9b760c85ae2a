"""Practice tasks, flags, and the version of the instructions that each annotator has read."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    for table, column in (
        ("checks", sa.Column("likeness", sa.Text(), nullable=False, server_default="")),
        ("checks", _switch("practice")),
        ("checks", sa.Column("explanation", sa.Text(), nullable=False, server_default="")),
        ("check_copies", sa.Column("likeness", sa.Text(), nullable=False, server_default="")),
        ("check_copies", sa.Column("attempt", sa.Integer(), nullable=False, server_default="0")),
        ("check_copies", sa.Column("given", sa.JSON(), nullable=True)),
        ("check_copies", _switch("explained")),
        ("check_copies", sa.Column("flag", sa.Text(), nullable=True)),
        ("inboxes", sa.Column("read_version", sa.Integer(), nullable=True)),
    ):
        op.add_column(table, column)
    op.execute(
        "UPDATE inboxes SET read_version = "
        "(SELECT max(config_version) FROM answers WHERE answers.member_id = inboxes.member_id)"
    )
    op.create_table(
        "flags",
        sa.Column("member_id", sa.Integer(), nullable=False),
        sa.Column("task_key", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("dismissed", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["member_id"], ["members.id"], name="fk_flags_member_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("member_id", "task_key", name="pk_flags"),
    )


def _switch(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
