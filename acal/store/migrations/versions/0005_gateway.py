"""The gateway: its keys, personal links, joining and attention checks."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "gateway_keys",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("cookie_key", sa.Text(), nullable=False),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("password", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_gateway_keys"),
    )
    op.create_table(
        "checks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("data", sa.JSON(), nullable=False),
        sa.Column("expected", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], ondelete="CASCADE", name="fk_checks_project_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_checks"),
    )
    op.create_table(
        "consent_texts",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], ondelete="CASCADE", name="fk_consent_texts_project_id"
        ),
        sa.PrimaryKeyConstraint("project_id", "version", name="pk_consent_texts"),
    )
    op.create_table(
        "recruitments",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("closes_at", sa.DateTime(), nullable=False),
        sa.Column("terms", sa.JSON(), nullable=False),
        sa.Column("consent_version", sa.Integer(), nullable=False),
        sa.Column("withdrew", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], ondelete="CASCADE", name="fk_recruitments_project_id"
        ),
        sa.PrimaryKeyConstraint("project_id", name="pk_recruitments"),
        sa.UniqueConstraint("token", name="uq_recruitments_token"),
    )
    op.create_table(
        "consents",
        sa.Column("member_id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("given_at", sa.DateTime(), nullable=False),
        sa.Column("participant_id", sa.Text(), nullable=True),
        sa.Column("resume_digest", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["member_id"], ["members.id"], ondelete="CASCADE", name="fk_consents_member_id"
        ),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], ondelete="CASCADE", name="fk_consents_project_id"
        ),
        sa.PrimaryKeyConstraint("member_id", name="pk_consents"),
        sa.UniqueConstraint(
            "project_id", "participant_id", name="uq_consents_project_id_participant_id"
        ),
    )
    op.create_table(
        "links",
        sa.Column("member_id", sa.Integer(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(), nullable=False),
        sa.Column("session_key", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["member_id"], ["members.id"], ondelete="CASCADE", name="fk_links_member_id"
        ),
        sa.PrimaryKeyConstraint("member_id", name="pk_links"),
        sa.UniqueConstraint("session_key", name="uq_links_session_key"),
        sa.UniqueConstraint("token", name="uq_links_token"),
    )
    op.create_table(
        "check_copies",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("member_id", sa.Integer(), nullable=False),
        sa.Column("inbox_id", sa.Integer(), nullable=True),
        sa.Column("studio_id", sa.Integer(), nullable=False),
        sa.Column("data", sa.JSON(), nullable=False),
        sa.Column("expected", sa.JSON(), nullable=False),
        sa.Column("due", sa.Integer(), nullable=False),
        sa.Column("served", sa.Boolean(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.Column("lead_time", sa.Double(), nullable=False),
        sa.Column("answered_at", sa.DateTime(), nullable=True),
        sa.Column("stopped", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["inbox_id"], ["inboxes.id"], ondelete="SET NULL", name="fk_check_copies_inbox_id"
        ),
        sa.ForeignKeyConstraint(
            ["member_id"], ["members.id"], ondelete="CASCADE", name="fk_check_copies_member_id"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_check_copies"),
    )
    op.create_index("ix_check_copies_inbox_id", "check_copies", ["inbox_id"])
    op.create_index("ix_check_copies_member_id", "check_copies", ["member_id"])
