"""Writes inbox answers and the manager's verdicts to the main project."""

import time

from acal.campaign.campaign import Campaign
from acal.routing import marks
from acal.routing.sync.main_project import read_tasks
from acal.store.ledger import Ledger
from acal.store.tables import Answer, Assignment, Member, Status, Task, Verdict
from acal.studio.connection import RefusedError

_BATCH = 50


def mirror_answers(campaign: Campaign, ledger: Ledger, seconds: float | None) -> None:
    """Mirror pending answers for about this long, or all of them."""
    deadline = None if seconds is None else time.monotonic() + seconds
    while pending := ledger.find(Answer, _BATCH, mirror_pending=True, mirror_problem=None):
        for answer in pending:
            if answer.mirror_pending:
                _mirror_pair(campaign, ledger, answer.task_id, answer.member_id)
            if deadline and time.monotonic() > deadline:
                return


def mirror_verdicts(campaign: Campaign, ledger: Ledger) -> None:
    tasks = campaign.studio.tasks
    for task in ledger.find(Task, verdict_pending=True, deleted=False):
        for found in tasks.get(campaign.id, [task.studio_id]):
            if task.key not in (marks.task_key(found), marks.mark_in(found.meta).get("key")):
                continue
            for earlier in filter(marks.is_final, found.annotations):
                tasks.delete_annotation(earlier.id)
            if task.verdict == Verdict.FINAL and task.final_labels:
                result = campaign.config(ledger).result(task.final_labels)
                tasks.annotate(
                    task.studio_id,
                    result=marks.marked_result(result, {"final": True}),
                    ground_truth=True,
                    import_id=marks.FINAL,
                    unique_id=marks.unique_id(ledger.project, task, None),
                )
            mark = {key: value for key, value in marks.mark_in(found.meta).items() if key == "key"}
            if task.verdict in (Verdict.DISAGREEMENT, Verdict.DISCARDED):
                mark[task.verdict] = True
            if mark != marks.mark_in(found.meta):
                tasks.update(task.studio_id, meta=marks.with_mark(found.meta, mark))
        task.verdict_pending = False
        ledger.commit()


def _mirror_pair(campaign: Campaign, ledger: Ledger, task_id: int, member_id: int) -> None:
    task, author = ledger.get(Task, task_id), ledger.get(Member, member_id)
    answers = ledger.find(Answer, task_id=task_id, member_id=member_id, mirror_pending=True)
    # A pair has one idempotency key, so an outdated mirror goes before its successor comes.
    for answer in sorted(answers, key=lambda answer: answer.current):
        try:
            if not task.deleted and author.status != Status.ERASING:
                _write(campaign, ledger, answer, task, author)
            answer.mirror_pending, answer.mirror_problem = False, None
        except RefusedError as error:
            known = answer.mirror_id
            if error.status in (404, 409):
                # An earlier attempt went through unseen, or someone deleted the task or mirror.
                read_tasks(campaign, ledger, [task.studio_id])
            if answer.mirror_pending and answer.mirror_id == known:
                answer.mirror_problem = str(error)
        ledger.commit()


def _write(campaign: Campaign, ledger: Ledger, answer: Answer, task: Task, author: Member) -> None:
    tasks = campaign.studio.tasks
    if answer.direct or not answer.current:
        if answer.mirror_id is not None:
            tasks.delete_annotation(answer.mirror_id)
            answer.mirror_id = None
        return
    assignment = ledger.first(Assignment, task_id=task.id, member_id=author.id)
    assert assignment is not None
    mark = marks.routing_mark(assignment) | {
        "answered_at": answer.created_at.isoformat(),
        "instructions_version": answer.config_version,
        "saw_suggestions": answer.saw_suggestions,
    }
    fields = {
        "result": marks.marked_result(answer.result, mark),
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
        unique_id=marks.unique_id(ledger.project, task, author),
        **fields,
    )
