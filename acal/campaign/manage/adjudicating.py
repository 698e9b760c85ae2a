"""The manager's decisions on tasks. None of them changes anybody's answer."""

from collections.abc import Mapping, Sequence

from acal.campaign.loop import marks
from acal.campaign.loop.cycle import sync
from acal.campaign.manage.assigning import assign, find_tasks
from acal.campaign.views.final_labels import decision_stamp, read_final_labels
from acal.campaign.workspace.project import AttachedProject
from acal.errors import AcalError
from acal.store.assignments import State
from acal.store.store import Store
from acal.store.tasks import Decision, Task
from acal.web.report.numbers import count


def settle(
    project: AttachedProject, name: str, labels: Mapping[str, str], seen: str | None = None
) -> str:
    """Store a final label for each of some questions, beside those that the others have.

    `seen`, here and below, is the `decision_stamp` of what the manager was looking at.
    """
    with project.locked(), project.store() as store:
        final = read_final_labels(project.campaign(), labels)
        task = _task_to_decide(project, store, name)
        _decide(store, task, Decision.FINAL, (task.final_labels or {}) | final, seen)
    return f"Task {task.studio_id} has the final label {', '.join(final.values())}."


def keep_disagreement(project: AttachedProject, name: str, seen: str | None = None) -> str:
    with project.locked(), project.store() as store:
        task = _task_to_decide(project, store, name)
        _decide(store, task, Decision.DISAGREEMENT, None, seen)
    return f"Task {task.studio_id} is kept as a real disagreement."


def undo_decision(project: AttachedProject, name: str, seen: str | None = None) -> str:
    with project.locked(), project.store() as store:
        task = _task_to_decide(project, store, name)
        _decide(store, task, None, None, seen)
    return f"Task {task.studio_id} is undecided again."


def discard(project: AttachedProject, names: Sequence[str], seen: str | None = None) -> str:
    with project.locked(), project.store() as store:
        tasks = find_tasks(project.campaign(), store, names)
        for task in (task for task in tasks if task.decision != Decision.DISCARDED):
            _require_seen(task, seen)
            store.tasks.discard(task)
    return f"Discarded {count(len(tasks), 'task')}. Answers are kept, in case you restore."


def restore(project: AttachedProject, names: Sequence[str]) -> str:
    """Undo a discard or a deletion. What was assigned by hand is assigned again."""
    with project.locked():
        with project.store() as store:
            tasks = find_tasks(project.campaign(), store, names)
        ids = [task.id for task in tasks if task.deleted or task.decision == Decision.DISCARDED]
        if not ids:
            return f"In use already: {', '.join(str(task.studio_id) for task in tasks)}."
        if any(task.deleted for task in tasks):
            _import_again(project, ids)
        with project.store() as store:
            for task in (tasks := store.tasks.by_id(ids)):
                store.tasks.undo_discard(task)
            numbers = {task.id: str(task.studio_id) for task in tasks}
            by_hand = [
                (numbers[row.task_id], store.annotators.get(row.annotator_id).email)
                for row in store.assignments.of_tasks(ids)
                if row.state == State.WITHDRAWN and row.by_hand
            ]
    told = [f"Restored {count(len(ids), 'task')}: {', '.join(numbers.values())}."]
    for number, email in by_hand:
        try:
            told.append(assign(project, number, [email]))
        except AcalError as error:
            told.append(f"Task {number} could not go back to {email}. {error}")
    return " ".join(told)


def _task_to_decide(project: AttachedProject, store: Store, name: str) -> Task:
    (task,) = find_tasks(project.campaign(), store, [name])
    if task.deleted or task.decision == Decision.DISCARDED:
        raise AcalError(f"Task {task.studio_id} is discarded or deleted. Restore it first.")
    return task


def _decide(
    store: Store,
    task: Task,
    decision: Decision | None,
    labels: dict[str, str] | None,
    seen: str | None,
) -> None:
    if decision_stamp(decision, labels) != decision_stamp(task.decision, task.final_labels):
        _require_seen(task, seen)
        store.tasks.decide(task, decision, labels)


def _require_seen(task: Task, seen: str | None) -> None:
    if seen not in (None, decision_stamp(task.decision, task.final_labels)):
        raise AcalError(
            f"The decision on task {task.studio_id} has changed since that page was shown.",
            browser="Look at it, and decide again.",
            page=f"tasks/{task.studio_id}",
        )


def _import_again(project: AttachedProject, ids: Sequence[int]) -> None:
    # An earlier attempt may have imported them, and died before it saw them again.
    sync(project)
    with project.store() as store:
        tasks = [task for task in store.tasks.by_id(ids) if task.deleted]
        # Noted first, so that the loop completes the work if this process dies.
        for answer in store.answers.of_tasks(ids):
            answer.mirror_pending |= answer.current
        for task in tasks:
            task.decision_pending = task.decision is not None
        store.shared_predictions.delete([task.id for task in tasks])
    records = [marks.restored_task(task) for task in tasks]
    if records:
        project.studio.tasks.create_once(project.id, records)
        sync(project)
