"""What a manager should look at now, each as a sentence with its fix."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

import numpy as np

from acal.campaign.campaign import Campaign
from acal.campaign.results import describe_unknown
from acal.campaign.views.outlook import budget_warnings
from acal.campaign.views.pilot import short_pilot
from acal.campaign.views.scope import listing
from acal.errors import Advice
from acal.routing.budget import Costing, allowance, shortfall
from acal.routing.strategies.snapshot import PairState, Snapshot
from acal.routing.strategies.tally import Tally
from acal.store.annotators import Status
from acal.store.projects import Project
from acal.store.rows import now
from acal.store.store import Store

_STALLED_AFTER = timedelta(minutes=3)
_IDLE_HOURS = 24
_FIXED_IN_THE_BROWSER = {
    "LABEL_STUDIO_": ("Check the connection.", "../setup/connect"),
    "`acal rekey`": ("Take new pseudonyms before you publish.", "export#pseudonyms"),
    "`acal tasks restore`": ("Restore them.", "tasks?view=discarded"),
}
"""A stored message has only the terminal's wording. By what that names: the browser's fix."""


def needs_attention(
    store: Store, campaign: Campaign, snapshot: Snapshot, cost: Costing, poll_seconds: float
) -> list[str]:
    if store.project.detached_at:
        return []
    return [
        *map(_with_its_page, store.recovery.notices()),
        *_loop(store.project, poll_seconds),
        *data_problems(campaign),
        *filter(None, [short_pilot(campaign)]),
        *_tasks(campaign, cost),
        *_left_short(campaign, snapshot),
        *_annotators(store, campaign, snapshot),
        *_answers(store),
    ]


def data_problems(campaign: Campaign) -> Iterator[str]:
    pool = campaign.pool
    if blank := pool.tasks["studio_id"][pool.in_use & pool.blank].tolist():
        yield f"Tasks that show nothing are not routed: {listing(blank)}. Edit or delete them."
    if unknown := campaign.unknown_labels():
        yield describe_unknown(unknown)


def loop_problem(project: Project, poll_seconds: float) -> str | None:
    patience = _STALLED_AFTER + timedelta(seconds=poll_seconds)
    if project.error:
        return _with_its_page(f"The last pass of the loop failed. {project.error}")
    if not project.passed_at or now() - project.passed_at > patience:
        return Advice(
            "The loop is not running.",
            terminal="Start `acal up`, and with REDIS_URL, `acal worker` too.",
            browser="If this lasts, ask whoever runs the server to check its workers and its log.",
        )
    return None


def _loop(project: Project, poll_seconds: float) -> Iterator[str]:
    if problem := loop_problem(project, poll_seconds):
        yield problem
    if project.training_error:
        yield f"The model's work failed. {project.training_error}"
    if project.backend_problem:
        yield f"{project.backend_problem} Routing works without it, by polling."


def _tasks(campaign: Campaign, cost: Costing) -> Iterator[str]:
    pool = campaign.pool
    studio_ids = pool.tasks["studio_id"].to_numpy()
    yield from budget_warnings(campaign, cost)
    if len(refused := np.flatnonzero(pool.in_use & pool.tasks["problem"].notna().to_numpy(bool))):
        yield (
            f"Tasks that cannot be copied to an inbox: {listing(studio_ids[refused].tolist())}. "
            f"Edit their data. {pool.tasks['problem'].iloc[refused[0]]}"
        )
    if len(cost.exhausted):
        yield Advice(
            "Tasks that everyone skipped, or that nobody is eligible for: "
            f"{listing(studio_ids[cost.exhausted].tolist())}.",
            terminal="Decide them, or add people.",
            browser="Decide them, or add people.",
            page="adjudication",
        )
    field = campaign.settings.eligibility_field
    if field and len(pool) and not any(pool.data_field(field)):
        yield Advice(
            f"No task has the data field {field!r}, so the eligibility rule restricts nothing.",
            terminal="Correct eligibility_field.",
            browser="Correct the eligibility field.",
            page="settings#eligibility_field",
        )


def _left_short(campaign: Campaign, snapshot: Snapshot) -> Iterator[str]:
    """Routing makes up for answers that are left out, until it runs out of budget or people."""
    if not (campaign.progress.finished and campaign.left_out.any()):
        return
    policy, tally = campaign.policy, Tally(snapshot, snapshot.pairs)
    short = shortfall(tally, policy)
    otherwise = shortfall(Tally(replace(snapshot, left_out=None), snapshot.pairs), policy)
    # A task of the random sample may have had further answers, by routing.
    has_panel = tally.by_item(tally.held) >= max(policy.irr_annotators, policy.min_annotations)
    lacking = (short.ordinary > otherwise.ordinary) | (short.random > otherwise.random) & ~has_panel
    if not lacking.any():
        return
    if not tally.takers(np.flatnonzero(lacking), tally.quota_left > 0).any():
        fix, page = "Add people, or raise a quota, to have them labelled again.", "annotators"
    elif allowance(tally, policy, short) <= 0:
        fix, page = "Raise the budget to have them labelled again.", "settings#budget"
    else:
        return  # The next round gives them out.
    ids = listing(campaign.pool.tasks["studio_id"][lacking].tolist())
    cause = f"Tasks with too few answers, since someone's are left out: {ids}."
    yield Advice(cause, terminal=fix, browser=fix, page=page)


def _annotators(store: Store, campaign: Campaign, snapshot: Snapshot) -> Iterator[str]:
    pairs, annotators = snapshot.pairs, campaign.annotators
    waiting = pairs.annotator[
        (pairs.state == PairState.DELIVERED) & (pairs.age_hours > _IDLE_HOURS)
    ]
    assert snapshot.idle_hours is not None
    idle = [annotators[p].email for p in np.unique(waiting) if snapshot.idle_hours[p] > _IDLE_HOURS]
    if idle:
        yield f"Idle for over a day with work waiting: {listing(idle)}. Remind or pause them."
    if stopped := sorted(store.annotators.get(one).email for one in store.checks.stopped()):
        yield Advice(
            f"Stopped for failing attention checks: {listing(stopped)}. Their answers still count.",
            terminal="Resume them, or leave them out with `acal annotators set --leave-out`.",
            browser="Resume them, or leave their answers out.",
            page="annotators",
        )
    if invited := [
        annotator.email for annotator in annotators if annotator.status == Status.INVITED
    ]:
        yield Advice(
            f"Not yet signed up in Label Studio: {listing(invited)}.",
            terminal="`acal annotators add` prints a link for each.",
            browser="See how they get in.",
            page="annotators",
        )
    for inbox in (inbox for inbox in store.inboxes.all() if inbox.problem):
        yield f"The inbox of {store.inboxes.owner(inbox.id).email}: {inbox.problem}"
    for inbox_id in sorted({copy.inbox_id for copy in store.copies.foreign()}):
        yield (
            f"The inbox of {store.inboxes.owner(inbox_id).email} holds tasks that acal did "
            "not put there, and their answers are not collected. Import into the main project."
        )


def _answers(store: Store) -> Iterator[str]:
    if stuck := store.answers.refused_mirrors():
        yield (
            f"Answers that are stored but not yet in the main project: {len(stuck):,}. They are "
            f"tried again each minute. {stuck[0].mirror_problem}"
        )
    if edited := store.answers.tasks_edited_by_others():
        tasks = [task.studio_id for task in store.tasks.by_id(edited)]
        yield (
            f"An account other than the author's changed an answer on these tasks: "
            f"{listing(tasks)}. Each task's history keeps both results."
        )


def _with_its_page(message: str) -> str:
    for named, (fix, page) in _FIXED_IN_THE_BROWSER.items():
        if named in message:
            return Advice(message, browser=fix, page=page)
    return message
