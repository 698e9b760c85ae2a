"""What the manager withdrew gets a state of its own."""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.execute(
        "UPDATE assignments SET state = 6 WHERE state = 5 AND decided_by = 'manager' AND NOT pinned"
    )
