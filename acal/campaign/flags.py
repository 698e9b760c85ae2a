"""Flags: an annotator reports a task, and the manager keeps or discards it.

The skip that goes with a flag keeps the task from its author. The loader holds a task back from
everyone once it has `flags_to_hold` of them.
"""

from collections.abc import Iterator, Sequence

from acal.campaign.campaign import Campaign
from acal.campaign.checks import served_copy
from acal.campaign.tasks import changing_tasks, require_in_use
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError, Action, Do, Note
from acal.numbers import count, listing, printable
from acal.store.flags import FlagReason
from acal.store.links import Standing
from acal.store.store import Store

LONGEST_COMMENT = 1000


def raise_flag(
    project: AttachedProject, standing: Standing, task: int, reason: FlagReason, comment: str
) -> None:
    """`task` is Label Studio's id of a copy in their inbox."""
    # PostgreSQL stores no NUL.
    comment = " ".join(printable(comment).split())[:LONGEST_COMMENT]
    with project.store() as store:
        store.parts.lock_project()
        if check := served_copy(store, standing, task):
            # Its explanation would show it to them again.
            check.flag, check.explained = ": ".join(filter(None, (reason, comment))), True
        for copy in store.copies.by_studio_id(standing.inbox_id or 0, [task]):
            if copy.task_id:
                flagged = store.tasks.get(copy.task_id)
                store.flags.put(standing.annotator_id, flagged, reason, comment)


def keep(project: AttachedProject, names: Sequence[str], seen: int | None = None) -> str:
    """Dismiss their flags, of which the manager has `seen` so many."""
    with changing_tasks(project, names) as (store, tasks):
        for task in tasks:
            require_in_use(task)
            if not (flags := store.flags.of_task(task)):
                raise AcalError(f"Nobody has flagged task {task.studio_id}, so it is in use.")
            if seen is not None and len(flags) > seen:
                raise AcalError(
                    f"Task {task.studio_id} has been flagged again since that page was shown.",
                    Do("Look at it, and decide again", Action.SHOW_TASK, task.studio_id),
                )
            for flag in flags:
                flag.dismissed = True
    return f"Kept {count(len(tasks), 'task')} in use, for all but those who flagged."


def flag_problems(campaign: Campaign) -> Iterator[Note]:
    pool, decide = campaign.pool, Do("Keep or discard them", Action.REVIEW_FLAGS)
    for tasks, words in (
        (pool.held_back, "Flagged, and held back from everyone"),
        (campaign.flagged & ~pool.held_back, "Flagged, and still given to others"),
    ):
        if tasks.any():
            ids = pool.tasks["studio_id"][tasks].tolist()
            yield Note(f"{words}: task{'s' * (len(ids) > 1)} {listing(ids)}.", decide)


def flagged_checks(store: Store, campaign: Campaign) -> Iterator[Note]:
    """They are in no queue, and stay flagged until they are replaced."""
    for copy in store.checks.flagged():
        kind = "A practice task" if copy.attempt else "An attention check"
        text = " ".join(campaign.config.text(copy.data))[:60]
        who = store.annotators.get(copy.annotator_id).email
        yield Note(f"{kind}{f', “{text}”,' if text else ''} was flagged by {who} as {copy.flag}")
