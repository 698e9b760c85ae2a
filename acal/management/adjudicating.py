"""The manager's verdicts on tasks. None of them changes anybody's answer."""

from collections.abc import Mapping, Sequence

from acal.campaign.campaign import Campaign
from acal.campaign.search import known_label
from acal.errors import AcalError
from acal.management.assigning import find_tasks
from acal.report.numbers import count
from acal.routing import marks
from acal.routing.assignments import withdraw_open
from acal.routing.cycle import sync
from acal.store.ledger import Ledger
from acal.store.tables import Answer, SharedPrediction, Task, Verdict


def settle(campaign: Campaign, name: str, labels: Mapping[str, str]) -> str:
    """Store a final label for each of some questions, beside the individual answers."""
    with campaign.exclusively(), campaign.ledger() as ledger:
        questions = {question.name: question for question in campaign.questions(ledger)}
        if not labels:
            raise AcalError("No final label was chosen. Choose one.")
        if unknown := labels.keys() - questions.keys():
            raise AcalError(
                f"There is no question {min(unknown)!r}. Choose one of: {', '.join(questions)}."
            )
        final = {key: known_label(questions[key], label) for key, label in labels.items()}
        task = _decide(campaign, ledger, name, Verdict.FINAL, final)
    return f"Task {task.studio_id} has the final label {', '.join(final.values())}."


def keep_disagreement(campaign: Campaign, name: str) -> str:
    with campaign.exclusively(), campaign.ledger() as ledger:
        task = _decide(campaign, ledger, name, Verdict.DISAGREEMENT, None)
    return f"Task {task.studio_id} is kept as a real disagreement."


def undo_decision(campaign: Campaign, name: str) -> str:
    with campaign.exclusively(), campaign.ledger() as ledger:
        task = _decide(campaign, ledger, name, None, None)
    return f"Task {task.studio_id} is undecided again."


def discard(campaign: Campaign, names: Sequence[str]) -> str:
    with campaign.exclusively(), campaign.ledger() as ledger:
        tasks = find_tasks(campaign, ledger, names)
        for task in tasks:
            task.verdict, task.verdict_pending = Verdict.DISCARDED, True
        withdraw_open(ledger, task_id=[task.id for task in tasks])
    return f"Discarded {count(len(tasks), 'task')}. Answers are kept, in case you restore."


def restore(campaign: Campaign, names: Sequence[str]) -> str:
    """Undo a discard, and put back into the main project what was deleted from it."""
    with campaign.exclusively():
        with campaign.ledger() as ledger:
            tasks = find_tasks(campaign, ledger, names)
        for task in tasks:
            if not task.deleted and task.verdict != Verdict.DISCARDED:
                raise AcalError(f"Task {task.studio_id} is neither discarded nor deleted.")
        ids = [task.id for task in tasks]
        if any(task.deleted for task in tasks):
            _import_again(campaign, ids)
        with campaign.ledger() as ledger:
            for task in ledger.find(Task, id=ids, verdict=Verdict.DISCARDED):
                task.verdict = Verdict.FINAL if task.final_labels else None
                task.verdict_pending = True
            numbers = [str(task.studio_id) for task in ledger.find(Task, id=ids)]
    return f"Restored {count(len(ids), 'task')}: {', '.join(numbers)}."


def _decide(
    campaign: Campaign,
    ledger: Ledger,
    name: str,
    verdict: Verdict | None,
    final_labels: dict[str, str] | None,
) -> Task:
    (task,) = find_tasks(campaign, ledger, [name])
    if task.deleted or task.verdict == Verdict.DISCARDED:
        raise AcalError(f"Task {task.studio_id} is discarded or deleted. Restore it first.")
    task.verdict, task.final_labels, task.verdict_pending = verdict, final_labels, True
    return task


def _import_again(campaign: Campaign, ids: Sequence[int]) -> None:
    # An earlier attempt may have imported them, and died before it saw them again.
    sync(campaign)
    with campaign.ledger() as ledger:
        tasks = ledger.find(Task, id=ids, deleted=True)
        # Noted first, so that the loop completes the work if this process dies.
        for answer in ledger.find(Answer, task_id=ids, current=True):
            answer.mirror_pending = True
        for task in tasks:
            task.verdict_pending = task.verdict is not None
        ledger.remove(SharedPrediction, task_id=[task.id for task in tasks])
    records = [{"data": t.data, "meta": marks.with_mark({}, {"key": t.key})} for t in tasks]
    if records:
        campaign.studio.tasks.create(campaign.id, records)
        sync(campaign)
