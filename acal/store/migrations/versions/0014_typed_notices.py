"""Two notices ended on a sentence that named a command. They get a typed fix in its place."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

# By topic: how the last sentence began, and the fix that it gave.
_ENDINGS = {
    "pseudonym-key": (
        " Before you publish,",
        {"purpose": "Take new pseudonyms before you publish", "action": "new_pseudonyms"},
    ),
    "tasks-gone": (
        " `acal tasks restore`",
        {"purpose": "Put them back", "action": "restore_tasks"},
    ),
}


def upgrade() -> None:
    notices = sa.table("notices", sa.column("topic"), sa.column("text"))
    for topic, text in op.get_bind().execute(sa.select(notices).distinct()).all():
        if topic in _ENDINGS and _ENDINGS[topic][0] in text:
            ending, fix = _ENDINGS[topic]
            note = {"cause": text.partition(ending)[0], "fixes": [fix | {"target": None}]}
            op.execute(notices.update().where(notices.c.text == text).values(text=json.dumps(note)))
