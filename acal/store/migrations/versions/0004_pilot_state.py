"""The pilot becomes a state, and a withdrawn copy is hidden from the queue of postponed tasks."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("projects", sa.Column("pilot", sa.Text(), nullable=False, server_default="none"))
    op.add_column(
        "projects", sa.Column("pilot_round", sa.Integer(), nullable=False, server_default="0")
    )
    op.add_column("projects", sa.Column("pilot_size", sa.Integer()))
    op.execute("UPDATE projects SET pilot_size = 0 WHERE NOT pilot_done")
    op.execute(
        "UPDATE projects SET pilot = "
        "CASE WHEN paused LIKE 'The pilot is complete%' THEN 'review' ELSE 'done' END "
        "WHERE pilot_done"
    )
    op.drop_column("projects", "pilot_done")
    op.add_column(
        "copies", sa.Column("to_hide", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index("ix_copies_to_hide", "copies", ["to_hide"])
    op.execute("UPDATE copies SET to_hide = true WHERE has_draft AND NOT open")
