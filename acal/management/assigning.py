"""Routing by hand: the front of the queue, and who gets a task."""

from collections.abc import Sequence

from acal.campaign.campaign import Campaign
from acal.campaign.pool import load_pool
from acal.campaign.tasks import find_item
from acal.errors import AcalError
from acal.management.roster import find_member, tidy_emails
from acal.report.numbers import count
from acal.routing.assignments import OPEN, Offer, move, store_offers
from acal.store.ledger import Ledger
from acal.store.tables import Assignment, Member, Status, Task
from acal.strategies.snapshot import PairState

MANAGER = "manager"
_HELD = (*OPEN, PairState.ANSWERED)


def find_tasks(campaign: Campaign, ledger: Ledger, names: Sequence[str]) -> list[Task]:
    if not names:
        raise AcalError("No task was chosen. Choose one or more.")
    pool = load_pool(campaign, ledger)
    items = dict.fromkeys(find_item(pool, name) for name in names)
    return [ledger.get(Task, pool.task_id(item)) for item in items]


def prioritise(campaign: Campaign, names: Sequence[str], first: bool = True) -> str:
    with campaign.exclusively(), campaign.ledger() as ledger:
        tasks = find_tasks(campaign, ledger, names)
        for task in tasks:
            if first:
                _require_routable(campaign, ledger, task)
        for task in tasks:
            task.prioritised = first
    tally = count(len(tasks), "task")
    return f"Sent {tally} to the front of the queue." if first else f"Put {tally} back in line."


def assign(campaign: Campaign, name: str, emails: Sequence[str]) -> str:
    """It goes ahead of their planned work, never expires, and is delivered even in a pause."""
    emails = tidy_emails(emails)
    with campaign.exclusively(), campaign.ledger() as ledger:
        (task,) = find_tasks(campaign, ledger, [name])
        _require_routable(campaign, ledger, task)
        for email in emails:
            _assign(campaign, ledger, task, find_member(ledger, email))
    return f"Task {task.studio_id} is assigned to {', '.join(emails)}."


def withdraw(campaign: Campaign, name: str, emails: Sequence[str] = ()) -> str:
    """Take it from these people, or from all who hold it. Routing does not give it back to them."""
    with campaign.exclusively(), campaign.ledger() as ledger:
        (task,) = find_tasks(campaign, ledger, [name])
        holders = {
            ledger.get(Member, row.member_id).email: row
            for row in ledger.find(Assignment, task_id=task.id, state=OPEN)
        }
        emails = tidy_emails(emails) or list(holders)
        if not emails or any(email not in holders for email in emails):
            who = f"only with {', '.join(holders)}" if holders else "with nobody"
            raise AcalError(f"Task {task.studio_id} is open {who}, so nothing was withdrawn.")
        rows = [holders[email] for email in emails]
        move(rows, PairState.WITHDRAWN)
        for row in rows:
            row.decided_by, row.reason, row.pinned = MANAGER, "The manager withdrew it.", False
    return f"Task {task.studio_id} is withdrawn from {', '.join(emails)}."


def _assign(campaign: Campaign, ledger: Ledger, task: Task, member: Member) -> None:
    if member.status != Status.ACTIVE:
        raise AcalError(f"{member.email} has the status {member.status}. Choose someone active.")
    pair = ledger.first(Assignment, task_id=task.id, member_id=member.id)
    if pair and pair.state in OPEN:
        pair.pinned = True
        return
    if pair and pair.state in (PairState.ANSWERED, PairState.SKIPPED):
        done = PairState(pair.state).name.lower()
        raise AcalError(f"{member.email} has {done} task {task.studio_id}. Choose someone else.")
    held = ledger.count(Assignment, member_id=member.id, state=_HELD)
    if member.quota is not None and held >= member.quota:
        raise AcalError(
            f"The quota of {member.email}, {member.quota:,}, is answered or assigned. "
            "Raise it, or withdraw another of their tasks."
        )
    budget = campaign.settings.budget
    if budget is not None and ledger.count(Assignment, state=_HELD, charged=True) >= budget:
        raise AcalError(
            f"The budget of {budget:,} is spent or assigned. Raise it, or withdraw another task."
        )
    offer = Offer(task.id, member.id, "by-hand", MANAGER, "The manager assigned it.", pinned=True)
    store_offers(ledger, [offer])


def _require_routable(campaign: Campaign, ledger: Ledger, task: Task) -> None:
    pool = load_pool(campaign, ledger)
    (item,) = pool.positions([task.id])
    if not pool.in_use[item]:
        raise AcalError(f"Task {task.studio_id} is discarded or deleted. Restore it first.")
    if not pool.routable[item]:
        problem = task.problem or "It has no text."
        raise AcalError(f"Task {task.studio_id} cannot be routed. {problem} Edit its data.")
