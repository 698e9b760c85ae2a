"""Writes inbox answers and the manager's decisions to the main project."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from acal.campaign import marks
from acal.campaign.campaign import current_config
from acal.campaign.loop.changes import Poller, read_tasks
from acal.campaign.rollback import detect_rollback
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError
from acal.labelstudio.client import Studio
from acal.labelstudio.connection import RefusedError
from acal.labelstudio.tasks import StudioTask
from acal.routing.delivery import low_stock
from acal.store.annotators import Annotator, Status
from acal.store.answers import Answer
from acal.store.inboxes import Inbox
from acal.store.store import Store
from acal.store.tasks import Decision, Task

_BATCH = 50


def mirror(
    project: AttachedProject,
    poller: Poller | None = None,
    give_way: Callable[[], bool] = lambda: False,
) -> None:
    studio, low = project.studio, 0
    with suppress(AcalError):  # A bad setting stops refills, but never this.
        low = low_stock(project.settings.inbox_depth)
    with project.store() as store:
        mirror_answers(studio, store, poller or Poller(studio), give_way, low)
        _mirror_decisions(studio, store)


def mirror_answers(
    studio: Studio, store: Store, poller: Poller, give_way: Callable[[], bool], low: int
) -> None:
    """Until it should give way, or an inbox with `low` copies or fewer could be refilled."""
    written = False
    for answer in _pending(store):
        _mirror_pair(studio, store, answer.task_id, answer.annotator_id)
        written = True
        moved = poller.poll(store)
        if any(_runs_low(store, inbox, low) for inbox in moved) or give_way():
            break
    if written:
        detect_rollback(studio, store)


def _pending(store: Store) -> Iterator[Answer]:
    while batch := store.answers.to_mirror(_BATCH):
        yield from (answer for answer in batch if answer.mirror_pending)


def _runs_low(store: Store, inbox: Inbox, low: int) -> bool:
    stock = len(store.copies.open_in(inbox.id))
    return stock <= low and store.assignments.any_planned(inbox.annotator_id)


def _mirror_pair(studio: Studio, store: Store, task_id: int, annotator_id: int) -> None:
    task, author = store.tasks.get(task_id), store.annotators.get(annotator_id)
    answers = store.answers.unmirrored_of_pair(task_id, annotator_id)
    if not task.deleted and any(answer.mirror_id for answer in answers):
        # After a restore, a mirror's id can be that of somebody else's annotation.
        read_tasks(studio, store, [task.studio_id])
        answers = store.answers.unmirrored_of_pair(task_id, annotator_id)
    # A pair has one idempotency key, so an outdated mirror goes before its successor comes.
    for answer in sorted(answers, key=lambda answer: answer.current):
        with store.transaction():
            try:
                if not task.deleted and author.status != Status.ERASING:
                    _write_mirror(studio, store, answer, task, author)
                answer.mirror_pending, answer.mirror_problem = False, None
            except RefusedError as error:
                known = answer.mirror_id
                if error.status in (404, 409):
                    # An earlier attempt went through unseen, or someone deleted the task or mirror.
                    read_tasks(studio, store, [task.studio_id])
                if answer.mirror_pending and answer.mirror_id == known:
                    answer.mirror_problem = str(error)


def _write_mirror(
    studio: Studio, store: Store, answer: Answer, task: Task, author: Annotator
) -> None:
    tasks = studio.tasks
    if answer.direct or not answer.current:
        if answer.mirror_id is not None:
            tasks.delete_annotation(answer.mirror_id)
            answer.mirror_id = None
        return
    if author.user_id is None:
        raise RefusedError(
            f"{author.email} has no account in Label Studio. Have them sign up.", 400
        )
    assignment = store.assignments.of_pair(task.id, author.id)
    assert assignment is not None
    fields = {
        "result": marks.marked_result(answer.result, marks.mirror_mark(answer, assignment)),
        "was_cancelled": answer.skipped,
        "lead_time": answer.lead_time,
    }
    if answer.mirror_id is not None:
        tasks.update_annotation(answer.mirror_id, **fields)
        return
    answer.mirror_id = tasks.annotate(
        task.studio_id,
        completed_by=author.user_id,
        import_id=marks.mirror_import_id(answer),
        unique_id=marks.unique_id(store.project, task, author),
        **fields,
    )


def _mirror_decisions(studio: Studio, store: Store) -> None:
    decided = store.tasks.with_pending_decision()
    for task in decided:
        for found in studio.tasks.get(store.project.id, [task.studio_id]):
            if task.key in (marks.task_key(found), marks.mark_in(found.meta).get("key")):
                _write_decision(studio, store, task, found)
        with store.transaction():
            task.decision_pending = False
    if decided:
        detect_rollback(studio, store)


def _write_decision(studio: Studio, store: Store, task: Task, found: StudioTask) -> None:
    for earlier in filter(marks.is_final, found.annotations):
        studio.tasks.delete_annotation(earlier.id)
    if task.decision == Decision.FINAL and task.final_labels:
        result = current_config(store).result(task.final_labels)
        try:
            studio.tasks.annotate(
                task.studio_id,
                result=marks.marked_result(result, {"final": True}),
                ground_truth=True,
                import_id=marks.FINAL,
                unique_id=marks.unique_id(store.project, task, None),
            )
        except RefusedError as error:
            # Label Studio answers a write that it replayed as one that was there already.
            if error.status != 409:
                raise
    shown = marks.mark_in(found.meta)
    mark = {key: value for key, value in shown.items() if key == "key"} | marks.decision_mark(task)
    if mark != shown:
        studio.tasks.update(task.studio_id, meta=marks.with_mark(found.meta, mark))
