"""Reads the main project: its config, its tasks and the annotations on them."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from acal.campaign.campaign import Campaign, parse_config
from acal.errors import AcalError
from acal.label_config import chosen_values
from acal.routing import marks
from acal.routing.assignments import withdraw_open
from acal.routing.sync.recorder import Recorder
from acal.store.ledger import Ledger
from acal.store.tables import Answer, ConfigVersion, Copy, Task, Verdict
from acal.studio.projects import StudioProject
from acal.studio.tasks import StudioTask

OVERLAP = timedelta(seconds=10)
"""A change is stamped before it is committed, so each read starts before the last one did."""

_SWEPT_TASKS = 200


def main_project(campaign: Campaign) -> StudioProject:
    found = campaign.studio.projects.get(campaign.id)
    if found is None or found.uid != campaign.uid:
        raise AcalError(
            f"The attached project {campaign.id} is not in the Label Studio at "
            f"{campaign.workspace.studio_url}. Check LABEL_STUDIO_URL. If the project was "
            "deleted, `acal export` still has its answers."
        )
    return found


def sync_config(campaign: Campaign, ledger: Ledger) -> str | None:
    """Note a new config or new instructions. Returns why a new config cannot be used, if so."""
    project, found = ledger.project, main_project(campaign)
    project.title, project.show_instructions = found.title, found.show_instructions
    last = campaign.config_version(ledger)
    if (found.label_config, found.instructions) != (last.label_config, last.instructions):
        try:
            parse_config(found.label_config)
        except AcalError as error:
            return f"{error} The inboxes keep the earlier config."
        project.config_version += 1
        version = ConfigVersion(number=project.config_version, since=campaign.studio.server_time)
        version.label_config, version.instructions = found.label_config, found.instructions
        ledger.add(version)
        for task in ledger.find(Task, problem=Ledger.SET):
            task.problem = None
    ledger.commit()
    return None


def sync_tasks(campaign: Campaign, ledger: Ledger, tasks_there: int) -> None:
    """Read the tasks that changed. `tasks_there` is Label Studio's count from just before."""
    studio, project = campaign.studio, ledger.project
    started = studio.server_time
    if project.cursor is None:
        pages = studio.tasks.survey(campaign.id)
    else:
        pages = studio.tasks.changed(campaign.id, project.cursor - OVERLAP)
    for page in pages:
        _store(campaign, ledger, page)
    # A deleted task shows in no list of changes, and neither may a slow import.
    if ledger.count(Task, deleted=False) != tasks_there:
        known = set(ledger.frame(Task, "studio_id", deleted=False)["studio_id"].tolist())
        read_tasks(campaign, ledger, known ^ studio.tasks.ids(campaign.id))
    project.cursor = started
    ledger.commit()


def sweep_tasks(campaign: Campaign, ledger: Ledger) -> None:
    """Read the next few tasks in turn, changed or not, to mend whatever the cursor missed."""
    studio_ids = ledger.studio_ids_after(ledger.project.swept_task, _SWEPT_TASKS)
    read_tasks(campaign, ledger, studio_ids)
    ledger.project.swept_task = studio_ids[-1] if len(studio_ids) == _SWEPT_TASKS else 0
    ledger.commit()


def read_tasks(campaign: Campaign, ledger: Ledger, studio_ids: Collection[int]) -> None:
    found = campaign.studio.tasks.get(campaign.id, sorted(studio_ids))
    gone = set(studio_ids) - {task.id for task in found}
    _retire(ledger, ledger.find(Task, studio_id=gone, deleted=False))
    _store(campaign, ledger, found)


def _store(
    campaign: Campaign, ledger: Ledger, page: Sequence[StudioTask], confirmed: bool = False
) -> None:
    tasks = _match(campaign, ledger, page)
    recorder = Recorder(campaign, ledger, [task.id for task in tasks])
    doubtful = []
    for task, found in zip(tasks, page, strict=True):
        mirrors, direct = {}, []
        for annotation in found.annotations:
            if source := marks.mirrored_source(annotation):
                mirrors[source] = annotation
            elif not marks.is_final(annotation):
                direct.append(annotation)
        for annotation in direct:
            recorder.submitted(task, annotation)
        recorder.mirrors(task, mirrors)
        for answer in recorder.vanished(task, direct, copy=None):
            if confirmed:
                recorder.delete(answer)
            else:
                doubtful.append(found.id)
    recorder.settle()
    ledger.commit()
    # A task that is being deleted can be listed without its annotations, so look again.
    if doubtful:
        again = campaign.studio.tasks.get(campaign.id, sorted(set(doubtful)))
        _store(campaign, ledger, again, confirmed=True)


def _match(campaign: Campaign, ledger: Ledger, page: Sequence[StudioTask]) -> list[Task]:
    """The stored task for each of these, added or brought up to date."""
    keys = {marks.task_key(found) for found in page} | set(map(_restored_key, page))
    by_key = {task.key: task for task in ledger.find(Task, key=keys)}
    holders = ledger.find(Task, studio_id={found.id for found in page}, deleted=False)
    tasks, edited = [], []
    for found in page:
        key = _restored_key(found)
        rival = by_key.get(key)
        if not key or (rival and not rival.deleted and rival.studio_id != found.id):
            key = marks.task_key(found)
        task = by_key.get(key)
        if task is None:
            task = by_key[key] = ledger.add(_new_task(campaign, ledger, key, found))
        elif task.data != found.data:
            task.data, task.problem = found.data, None
            edited.append(task.id)
        task.studio_id, task.deleted = found.id, False
        tasks.append(task)
    matched = {task.key for task in tasks}
    _retire(ledger, [task for task in holders if task.key not in matched])
    for copy in ledger.find(Copy, task_id=edited):
        copy.outdated = True
    ledger.flush()
    return tasks


def _restored_key(found: StudioTask) -> str:
    return str(marks.mark_in(found.meta).get("key", ""))


def _new_task(campaign: Campaign, ledger: Ledger, key: str, found: StudioTask) -> Task:
    task = Task(key=key, data=found.data)
    mark = marks.mark_in(found.meta)
    if final := next(filter(marks.is_final, found.annotations), None):
        task.verdict = Verdict.FINAL
        task.final_labels = campaign.config(ledger).answers(chosen_values(final.result))
    for verdict in (Verdict.DISAGREEMENT, Verdict.DISCARDED):
        if mark.get(verdict):
            task.verdict = verdict
    return task


def _retire(ledger: Ledger, tasks: Sequence[Task]) -> None:
    """Note tasks as deleted. Their answers stay, ready to be written back if one is restored."""
    ids = [task.id for task in tasks]
    for task in tasks:
        task.deleted = True
    withdraw_open(ledger, task_id=ids)
    for answer in ledger.find(Answer, task_id=ids):
        answer.mirror_id, answer.direct, answer.mirror_pending = None, False, False
