"""Routing by hand: the front of the queue, and who gets a task."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from acal.campaign.campaign import Campaign
from acal.campaign.manage.roster import find_annotator, tidy_emails
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.snapshot import bare_snapshot
from acal.campaign.workspace.project import AttachedProject
from acal.errors import AcalError
from acal.routing.budget import budget_left, optional_pairs, shortfall
from acal.routing.strategies.tally import Tally
from acal.store.annotators import Annotator, Status
from acal.store.assignments import BY_HAND, DONE, MANAGER, OPEN, Offer, State
from acal.store.store import Store
from acal.store.tasks import Task
from acal.web.report.numbers import count


def find_tasks(campaign: Campaign, store: Store, names: Sequence[str]) -> list[Task]:
    if not names:
        raise AcalError("No task was chosen. Choose one or more.")
    pool = campaign.pool
    items = dict.fromkeys(pool.find(name) for name in names)
    return [store.tasks.get(pool.task_id(item)) for item in items]


def prioritise(project: AttachedProject, names: Sequence[str], first: bool = True) -> str:
    """They are served next, in a pause or a pilot too, until they have the answers they are due."""
    with project.locked(), project.store() as store:
        campaign = project.campaign()
        tasks = find_tasks(campaign, store, names)
        if not first:
            for task in tasks:
                task.prioritised = False
            return f"Put {count(len(tasks), 'task')} back in line."
        for task in tasks:
            _require_routable(campaign, task)
        obstacles = _obstacles(campaign, tasks)
        told = " ".join(
            f"Not sent to the front, as {why}: {', '.join(ids)}." for why, ids in obstacles.items()
        )
        stuck = {name for ids in obstacles.values() for name in ids}
        sent = [task for task in tasks if str(task.studio_id) not in stuck]
        if not sent:
            raise AcalError(f"{told} Assign a task by hand to get another answer to it.")
        for task in sent:
            task.prioritised = True
    return f"Sent {count(len(sent), 'task')} to the front of the queue. {told}".strip()


def assign(project: AttachedProject, name: str, emails: Sequence[str]) -> str:
    """It goes ahead of their planned work, never expires, and is delivered even in a pause."""
    project.require_attached()
    emails = tidy_emails(emails)
    with project.locked(), project.store() as store:
        (task,) = find_tasks(project.campaign(), store, [name])
        _require_routable(project.campaign(), task)
        for email in emails:
            _assign(project.settings, store, task, find_annotator(store, email))
    return f"Task {task.studio_id} is assigned to {', '.join(emails)}."


def withdraw(project: AttachedProject, name: str, emails: Sequence[str] = ()) -> str:
    """Take it from these people, or from all who hold it. Routing does not give it back to them."""
    with project.locked(), project.store() as store:
        (task,) = find_tasks(project.campaign(), store, [name])
        rows = {
            store.annotators.get(row.annotator_id).email: row
            for row in store.assignments.of_tasks([task.id])
            if row.state in (*OPEN, State.BARRED)
        }
        holders = [email for email, row in rows.items() if row.state in OPEN]
        emails = tidy_emails(emails) or holders or list(rows)
        if not emails or any(email not in rows for email in emails):
            who = f"only with {', '.join(holders)}" if holders else "with nobody"
            raise AcalError(f"Task {task.studio_id} is open {who}, so nothing was withdrawn.")
        for email in set(emails) & set(holders):
            store.assignments.bar(rows[email])
    return f"Task {task.studio_id} is withdrawn from {', '.join(emails)}."


def _assign(settings: CampaignSettings, store: Store, task: Task, annotator: Annotator) -> None:
    if annotator.status != Status.ACTIVE:
        raise AcalError(
            f"{annotator.email} has the status {annotator.status}. Choose someone active."
        )
    if annotator.left_out:
        raise AcalError(f"The answers of {annotator.email} are left out. Choose someone else.")
    pair = store.assignments.of_pair(task.id, annotator.id)
    if pair and pair.state in OPEN:
        store.assignments.pin(pair)
        return
    if pair and pair.state in DONE:
        done = State(pair.state).name.lower()
        raise AcalError(f"{annotator.email} has {done} task {task.studio_id}. Choose someone else.")
    held = store.assignments.count_held(annotator.id)
    if annotator.quota is not None and held >= annotator.quota:
        raise AcalError(
            f"The quota of {annotator.email}, {annotator.quota:,}, is answered or assigned. "
            "Raise it, or withdraw another of their tasks."
        )
    budget = settings.budget
    if budget is not None and store.assignments.count_charged() >= budget:
        raise AcalError(
            f"The budget of {budget:,} is spent or assigned. Raise it, or withdraw another task."
        )
    offer = Offer(task.id, annotator.id, BY_HAND, MANAGER, "The manager assigned it.", pinned=True)
    store.assignments.plan([offer])


def _obstacles(campaign: Campaign, tasks: Sequence[Task]) -> dict[str, list[str]]:
    """The ids of those that would get no answer by being first, by the reason."""
    items = campaign.pool.positions([task.id for task in tasks])
    prioritised = campaign.pool.flag("prioritised") | np.isin(np.arange(len(campaign.pool)), items)
    snapshot, policy = replace(bare_snapshot(campaign), prioritised=prioritised), campaign.policy
    tally = Tally(snapshot, snapshot.pairs)
    short, is_open = shortfall(tally, policy), tally.by_item(tally.open) > 0
    takers = tally.takers(items, tally.quota_left > 0)
    # Open work that no task's minimum needs gives way to them.
    loose = tally.open & snapshot.pairs.charged & ~snapshot.pairs.pinned
    room = budget_left(tally, policy) + len(optional_pairs(tally, policy, loose))
    found = defaultdict(list)
    for task, item, free in zip(tasks, items, takers, strict=True):
        if is_open[item]:
            continue
        if not short.ordinary[item] + short.random[item]:
            found["they have their answers"].append(str(task.studio_id))
        elif snapshot.active.any() and not free:
            found["nobody is left to ask"].append(str(task.studio_id))
        elif policy.budget is not None and (room := room - 1) < 0:
            found["the whole budget is spent or assigned"].append(str(task.studio_id))
    return found


def _require_routable(campaign: Campaign, task: Task) -> None:
    pool = campaign.pool
    (item,) = pool.positions([task.id])
    if not pool.in_use[item]:
        raise AcalError(f"Task {task.studio_id} is discarded or deleted. Restore it first.")
    if not pool.routable[item]:
        problem = task.problem or "It has no text."
        raise AcalError(f"Task {task.studio_id} cannot be routed. {problem} Edit its data.")
