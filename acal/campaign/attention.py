"""What a manager should look at now, each as a sentence with its fix."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

import numpy as np

from acal.campaign.campaign import Campaign
from acal.campaign.collected import Collected
from acal.campaign.results import describe_unknown
from acal.store.ledger import Ledger
from acal.store.tables import Answer, Copy, Inbox, Member, Project, Status, Task, now
from acal.strategies.budget import Costing
from acal.strategies.snapshot import PairState, Snapshot

_STALLED_AFTER = timedelta(minutes=3)
_IDLE_HOURS = 24
_LISTED = 8


def needs_attention(
    campaign: Campaign, ledger: Ledger, collected: Collected, snapshot: Snapshot, cost: Costing
) -> list[str]:
    return [
        *_loop(campaign, ledger.project),
        *data_problems(collected),
        *_tasks(campaign, collected, cost),
        *_people(ledger, collected, snapshot),
        *_answers(ledger),
    ]


def data_problems(collected: Collected) -> Iterator[str]:
    pool = collected.pool
    if blank := pool.tasks["studio_id"][pool.in_use & pool.blank].tolist():
        yield f"Tasks with no text are not routed: {listing(blank)}. Give them text or delete them."
    if unknown := collected.unknown_labels():
        yield describe_unknown(unknown)


def listing(values: Sequence[object]) -> str:
    more = f" and {len(values) - _LISTED:,} more" if len(values) > _LISTED else ""
    return ", ".join(map(str, values[:_LISTED])) + more


def loop_problem(campaign: Campaign, project: Project) -> str | None:
    patience = _STALLED_AFTER + timedelta(seconds=campaign.workspace.deployment.poll_seconds)
    if project.error:
        return f"The last pass of the loop failed. {project.error}"
    if not project.passed_at or now() - project.passed_at > patience:
        return "The loop is not running. Start `acal up`, and with REDIS_URL, `acal worker` too."
    return None


def _loop(campaign: Campaign, project: Project) -> Iterator[str]:
    if problem := loop_problem(campaign, project):
        yield problem
    if project.training_error:
        yield f"The model's work failed. {project.training_error}"
    if project.backend_problem:
        yield f"{project.backend_problem} Routing works without it, by polling."


def _tasks(campaign: Campaign, collected: Collected, cost: Costing) -> Iterator[str]:
    pool = collected.pool
    studio_ids = pool.tasks["studio_id"].to_numpy()
    if cost.minimum > cost.budget and collected.policy.min_annotations:
        yield (
            f"The budget of {cost.budget:,} cannot cover every task's minimum and the random "
            f"sample, which need {cost.minimum:,}. Raise budget, or lower min_annotations."
        )
    if len(refused := np.flatnonzero(pool.in_use & pool.tasks["problem"].notna().to_numpy(bool))):
        yield (
            f"Tasks that cannot be copied to an inbox: {listing(studio_ids[refused].tolist())}. "
            f"Edit their data. {pool.tasks['problem'].iloc[refused[0]]}"
        )
    if len(cost.exhausted):
        yield (
            "Tasks that everyone skipped, or that nobody is eligible for: "
            f"{listing(studio_ids[cost.exhausted].tolist())}. Decide them, or add people."
        )
    field = campaign.settings.eligibility_field
    if field and len(pool) and not any(pool.data_field(field)):
        yield f"No task has the data field {field!r}, so eligibility_field restricts nothing."


def _people(ledger: Ledger, collected: Collected, snapshot: Snapshot) -> Iterator[str]:
    pairs, members = snapshot.pairs, collected.members
    waiting = pairs.annotator[
        (pairs.state == PairState.DELIVERED) & (pairs.age_hours > _IDLE_HOURS)
    ]
    assert snapshot.idle_hours is not None
    idle = [members[p].email for p in np.unique(waiting) if snapshot.idle_hours[p] > _IDLE_HOURS]
    if idle:
        yield f"Idle for over a day with work waiting: {listing(idle)}. Remind or pause them."
    if invited := [member.email for member in members if member.status == Status.INVITED]:
        yield f"Not yet signed up in Label Studio: {listing(invited)}. Send them the invite link."
    for inbox in ledger.find(Inbox, problem=Ledger.SET):
        yield f"The inbox of {ledger.get(Member, inbox.member_id).email}: {inbox.problem}"
    for inbox in ledger.find(Inbox, id={copy.inbox_id for copy in ledger.find(Copy, task_id=None)}):
        yield (
            f"The inbox of {ledger.get(Member, inbox.member_id).email} holds tasks that acal did "
            "not put there, and their answers are not collected. Import into the main project."
        )


def _answers(ledger: Ledger) -> Iterator[str]:
    if stuck := ledger.find(Answer, mirror_pending=True, mirror_problem=Ledger.SET):
        yield (
            f"Answers that are stored but not yet in the main project: {len(stuck):,}. They are "
            f"tried again each minute. {stuck[0].mirror_problem}"
        )
    if edited := set(ledger.frame(Answer, "task_id", edited_by_other=True)["task_id"].tolist()):
        tasks = [task.studio_id for task in ledger.find(Task, id=edited)]
        yield (
            f"An account other than the author's changed an answer on these tasks: "
            f"{listing(tasks)}. Each task's history keeps both results."
        )
