"""Mends the store when either side has been taken back to a backup, and tells the manager.

Whatever notices it makes a `Repair` due. All is then read again before anything is written.
"""

from collections.abc import Collection, Iterator

from acal.campaign import marks
from acal.campaign.loop.accounts import sync_accounts
from acal.campaign.loop.changes import read_answers, read_tasks
from acal.campaign.loop.inboxes import follow_marks, match_inboxes
from acal.campaign.loop.recorder import Forms, canonical_choices
from acal.labelstudio.client import Studio
from acal.store.answers import Answer
from acal.store.database import Database
from acal.store.projects import PilotState
from acal.store.recovery import Repair
from acal.store.register import Due
from acal.store.register_copies import relink_checks
from acal.store.store import Store

ROLLBACKS = (Repair.STUDIO_BEHIND, Repair.STORE_BEHIND, Repair.STORE_LOST)

_ROWS_A_REQUEST = 1000
_ONLY_IN_THE_STORE = (
    "priorities, tasks assigned or withdrawn by hand, a pause of routing or a pilot, imported "
    "labels of other models, remembered answers, and the history of edits"
)


def reconcile(studio: Studio, store: Store, database: Database) -> None:
    """Safe to repeat: the repairs stay due until it has ended."""
    recovery, project = store.recovery, store.project
    if recovery.is_due(Repair.STUDIO_BEHIND):
        _recheck_detached(database)
    present = [task.id for task in store.tasks.all() if not task.deleted]
    sync_accounts(studio, store)
    match_inboxes(studio, store)
    with store.transaction():
        if recovery.is_due(Repair.STORE_BEHIND, Repair.STORE_LOST):
            relink_checks(store)
        project.cursor, project.copies_digest = None, ""
        for inbox in store.inboxes.all():
            inbox.cursor, inbox.settings_digest, inbox.watched_by = None, "", None
    read_answers(studio, store, (), thorough=True)
    then = f"{project.passed_at:%F %H:%M} UTC" if project.passed_at else "the start"
    with store.transaction():
        if recovery.is_due(Repair.STUDIO_BEHIND):
            lost = [task.id for task in store.tasks.by_id(present) if task.deleted]
            unanswered = len(lost) - _import_answered(studio, store, lost)
            store.shared_predictions.outdate_all()
            recovery.notify(Repair.STUDIO_BEHIND, " ".join(_studio_losses(store, unanswered, then)))
        else:
            follow_marks(studio, store)
        project.round = max(project.round, store.assignments.last_round())
        if recovery.is_due(Repair.STORE_LOST):
            if project.round:
                project.set_pilot(PilotState.DONE, 0, None)
            recovery.notify(
                Repair.STORE_LOST,
                "The database was rebuilt from Label Studio, with the answers, people, open work "
                f"and decisions. It does not hold these, so they are gone: {_ONLY_IN_THE_STORE}. "
                "Every answer is now read under the present config and instructions.",
            )
        elif recovery.is_due(Repair.STORE_BEHIND):
            recovery.notify(
                Repair.STORE_BEHIND,
                f"The database was taken back to its state of {then}. The answers, people, open "
                "work and decisions that Label Studio holds were read back. It does not hold "
                f"these, so later changes to them are gone: {_ONLY_IN_THE_STORE}.",
            )
        recovery.complete(*ROLLBACKS)


def _recheck_detached(database: Database) -> None:
    """Nothing reads them, so only another project can tell that they have gone back too."""
    for row in (row for row in database.projects() if row.detached_at):
        with database.store(row.id) as store:
            for key in store.register.erasures():
                store.register.set_due(key, Due.IN_STUDIO)


def _import_answered(studio: Studio, store: Store, task_ids: Collection[int]) -> int:
    """Put back those of these lost tasks that have answers. The rest may be gone on purpose."""
    answers = [answer for answer in store.answers.of_tasks(task_ids) if answer.current]
    tasks = store.tasks.by_id({answer.task_id for answer in answers})
    with store.transaction():
        for answer in answers:
            answer.mirror_pending = True
        store.shared_predictions.delete(task_ids)
    records = [marks.restored_task(task) for task in tasks]
    for start in range(0, len(records), _ROWS_A_REQUEST):
        part = records[start : start + _ROWS_A_REQUEST]
        read_tasks(studio, store, studio.tasks.create_once(store.project.id, part))
    return len(tasks)


def _studio_losses(store: Store, unanswered: int, then: str) -> Iterator[str]:
    yield "Label Studio was taken back to an earlier state."
    if lost := store.answers.count_unmirrored():
        yield f"Answers that it lost, and that acal writes back under their authors: {lost:,}."
    if unanswered:
        yield f"Unanswered tasks that it lost, to import again if you want them: {unanswered:,}."
    if emails := [a.email for a in store.annotators.all() if a.user_id is None]:
        yield f"These have no account there, and carry on once they sign up: {', '.join(emails)}."
    yield (
        f"Drafts cannot be recovered, and neither may answers given after the pass of {then}. "
        "The config, the instructions and the tasks' data are as in its backup."
    )


def mend_misread(store: Store) -> None:
    """Read again what an earlier release stored, and have the rest read from Label Studio."""
    forms = Forms(store.configs.all())
    answers = sorted(store.answers.all(), key=lambda answer: answer.created_at)
    released = [answer.config_version for answer in answers]
    previous: dict[tuple[int, bool], Answer] = {}
    with store.transaction():
        for answer in answers if forms.differ else ():
            place = answer.annotator_id, answer.direct
            first = answer.history[0]["result"] if answer.history else answer.result
            answer.config_version = forms.submitted_on(answer, first, previous.get(place))
            previous[place] = answer
        for answer, before in zip(answers, released, strict=True):
            answer.choices = canonical_choices(answer.result)
            if answer.history:
                submitted = answer.config_version
                answer.config_version = forms.showing(answer.result, submitted, answer.updated_at)
            answer.mirror_pending |= answer.config_version != before and not answer.direct
        store.project.cursor = None
        for inbox in store.inboxes.all():
            inbox.cursor = None
        store.recovery.complete(Repair.MISREAD)
