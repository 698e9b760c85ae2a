"""Restores are noticed, an annotation's id no longer names its author, and answers are reread."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "recovery_states",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("due", sa.JSON(), nullable=False),
        sa.Column("witnesses", sa.JSON(), nullable=False),
        sa.Column("accounts_read_at", sa.DateTime(), nullable=True),
        _owned_by_project("recovery_states"),
        sa.PrimaryKeyConstraint("project_id", name="pk_recovery_states"),
    )
    op.create_table(
        "notices",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        _owned_by_project("notices"),
        sa.PrimaryKeyConstraint("project_id", "topic", name="pk_notices"),
    )
    op.add_column("tasks", sa.Column("verdict_before_discard", sa.Text(), nullable=True))
    op.execute(
        "UPDATE tasks SET verdict_before_discard = 'final' "
        "WHERE verdict = 'discarded' AND final_labels IS NOT NULL"
    )
    # SQLite makes the table anew for this. No other table refers to it yet.
    with op.batch_alter_table("answers") as answers:
        answers.drop_constraint("uq_answers_task_id_source_id", type_="unique")
        answers.create_unique_constraint(
            "uq_answers_task_id_source_id_member_id", ["task_id", "source_id", "member_id"]
        )
    op.execute(
        "INSERT INTO recovery_states (project_id, due, witnesses, accounts_read_at) "
        """SELECT id, '["misread"]', '{}', swept_at FROM projects"""
    )


def _owned_by_project(table: str) -> sa.ForeignKeyConstraint:
    name = f"fk_{table}_project_id"
    return sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name=name, ondelete="CASCADE")
