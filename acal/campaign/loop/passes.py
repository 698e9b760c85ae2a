"""One pass of the loop: sync, plan, deliver, mirror. Predictions are shared between passes.

Each step stores its intent before it calls Label Studio, so any of them can be killed or repeated.
"""

import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from acal.campaign.campaign import Campaign
from acal.campaign.erasure import finish_erasures
from acal.campaign.learning.predictions import Unshared, find_unshared, share_predictions
from acal.campaign.loop.changes import Poller, read_copies
from acal.campaign.loop.delivery import deliver
from acal.campaign.loop.mirror import mirror
from acal.campaign.loop.routing import copies_to_expire, decide, deliveries, store_routing
from acal.campaign.loop.sync import sync, waiting_newcomers
from acal.campaign.practice import bar_practised
from acal.campaign.seats import time_out
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError, describe
from acal.store.database import BusyError
from acal.store.rows import now

_REPLAN_SECONDS = 30
_SHARE_SECONDS = 2.4
_SHARED_AT_A_TIME = 2
_SHARED_IN_A_LONE_PASS = 50


@dataclass
class Pacing:
    """For a process that runs pass after pass: how long each step may take, and what it keeps."""

    poll_seconds: float = 1
    """How often new answers are read while a pass writes."""
    top_up_seconds: float = 3
    mirror_seconds: float = 3
    """Or as long as the rest of the pass took."""
    newcomers_at_once: int = 10
    resync_seconds: float = 30
    """While newcomers keep coming, a pass goes on for this long after its sync."""

    planned_for: tuple[Campaign, int | None] | None = None
    planned_at: float = -math.inf
    unshared: Unshared | None = None
    shared_at: float = -math.inf


def run_pass(
    project: AttachedProject, pacing: Pacing | None = None, nudged: Collection[int] = ()
) -> None:
    """The caller holds the project's lock.

    A lone pass reads every inbox and writes all there is. A paced one goes by counters and by the
    projects that webhooks `nudged`. It goes on reading answers while it writes, serves newcomers
    as they come, and leaves a long backlog of top-ups, mirrors or erasures to later passes.
    """
    if project.is_detached:
        finish_erasures(project)
        return
    with _recording_outcome(project):
        started = time.monotonic()
        problem = sync(project, nudged, thorough=pacing is None)
        if pacing is None:
            _route_everything(project)
        else:
            _route_in_time(project, pacing, started)
        if problem:
            raise AcalError(problem)
        if pacing is None:
            share(project, Pacing(), _SHARED_IN_A_LONE_PASS)


def _route_everything(project: AttachedProject) -> None:
    try:
        admitted = waiting_newcomers(project)
        plan(project, Pacing())
        deliver(project, Poller(project.studio), admitted, math.inf)
    finally:
        # Collected answers go on to the main project even if a bad setting stops routing.
        mirror(project)


def _route_in_time(project: AttachedProject, pacing: Pacing, started: float) -> None:
    poller, needs_sync = Poller(project.studio, pacing.poll_seconds), _after(pacing.resync_seconds)

    def starts_over() -> bool:
        return not needs_sync() and bool(waiting_newcomers(project))

    while True:
        try:
            # Chosen before the plan, so that nobody gets an inbox with no work planned for them.
            admitted = waiting_newcomers(project)[: pacing.newcomers_at_once]
            plan(project, pacing)
            is_filled = deliver(project, poller, admitted, pacing.top_up_seconds)
        except Exception:
            mirror(project, poller, _after(pacing.mirror_seconds))
            raise
        if not starts_over():
            seconds = max(pacing.mirror_seconds, time.monotonic() - started) if is_filled else 0
            mirror(project, poller, _after(seconds, lambda: bool(waiting_newcomers(project))))
            if not starts_over():
                return
        started = time.monotonic()


def _after(seconds: float, or_once: Callable[[], bool] = lambda: False) -> Callable[[], bool]:
    deadline = time.monotonic() + seconds
    return lambda: time.monotonic() > deadline or or_once()


def plan(project: AttachedProject, pacing: Pacing) -> None:
    """Decide who labels what, and store that as intent."""
    with project.store() as store:
        time_out(store)
    circumstances = project.campaign(), project.models.scored_at()
    # With nothing changed, only the clock can alter a plan: by expiry, or by a daily cap.
    if (
        pacing.planned_for == circumstances
        and time.monotonic() - pacing.planned_at < _REPLAN_SECONDS
    ):
        return
    with project.store() as store:
        campaign = circumstances[0]
        decided = decide(campaign, project.models, store.copies.drafted_pairs())
        # A draft shows only when its copy is read, and work that has one must not expire.
        if expiring := copies_to_expire(store, decided):
            read_copies(project.studio, store, expiring)
            campaign = project.campaign()
            decided = decide(campaign, project.models, store.copies.drafted_pairs())
        store_routing(store, campaign, decided)
        bar_practised(store, campaign.pool)
    with project.store() as store:
        going_in, coming_out = deliveries(project.campaign(), store.copies.drafted_pairs())
        store.assignments.deliver(store.assignments.by_id(going_in))
        store.assignments.hold_back(store.assignments.by_id(coming_out))
    project.save_tables()
    pacing.planned_for, pacing.planned_at = circumstances, time.monotonic()


def share(project: AttachedProject, pacing: Pacing, most_singly: int = _SHARED_AT_A_TIME) -> None:
    """It needs no project lock, so a manager never waits for a large import.

    Call it between passes: on SQLite, a delivery that meets it is put off for 3 s or longer.
    """
    if (
        not project.settings.share_predictions
        or time.monotonic() - pacing.shared_at < _SHARE_SECONDS
        or project.is_detached
    ):
        return
    campaign, pacing.shared_at = project.campaign(), time.monotonic()
    if not campaign.questions:
        return
    lock = project.workspace.database.lock(f"sharing-{project.id}")
    with suppress(BusyError), lock, project.store() as store:
        if not store.answers.to_mirror(1):
            pacing.unshared = find_unshared(store, campaign, project.models, pacing.unshared)
            if pacing.unshared:
                share_predictions(project.studio, store, campaign, pacing.unshared, most_singly)


@contextmanager
def _recording_outcome(project: AttachedProject) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        with suppress(AcalError), project.store() as store:
            store.project.error = describe(error)
        raise
    with project.store() as store:
        store.project.error, store.project.passed_at = None, now()
