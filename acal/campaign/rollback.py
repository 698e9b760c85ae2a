"""Notices that Label Studio was taken back to a backup, before any of its ids is trusted.

Every mirror and decision moves a main task's `updated_at`, and only a restore moves one back.
"""

from datetime import datetime

from acal.errors import Action, Do, Note
from acal.labelstudio.client import Studio
from acal.store.recovery import Repair
from acal.store.store import Store

_TASKS_COMPARED = 20
_TASKS_GONE = Note(
    "The tasks that changed last are gone from the main project: they were deleted, or Label "
    "Studio was restored from before their import. Their answers are kept.",
    Do("Put them back", Action.RESTORE_TASKS),
)


def detect_rollback(studio: Studio, store: Store) -> None:
    """Compare the tasks that had changed last with how they are now, and choose the next ones."""
    state, project_id = store.recovery.state, store.project.id
    known = {int(task): datetime.fromisoformat(at) for task, at in state.last_changed.items()}
    latest = studio.tasks.last_changed(project_id, _TASKS_COMPARED)
    found = latest
    if known and max(known.values()) not in latest.values():
        found = studio.tasks.changed_at(project_id, list(known))
    with store.transaction():
        if any(found[task] < known[task] for task in known.keys() & found.keys()):
            store.recovery.require(Repair.STUDIO_BEHIND)
        elif len(known) > 1 and not found:
            store.recovery.notify("tasks-gone", _TASKS_GONE)
        state.last_changed = {str(task): at.isoformat() for task, at in latest.items()}
