"""One pass of the loop: sync, plan, deliver, mirror, share predictions."""

import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial

from acal.campaign.campaign import Campaign
from acal.campaign.erasure import finish_erasures
from acal.campaign.learning.predictions import Unshared, find_unshared, share_predictions
from acal.campaign.loop.changes import Poller, read_copies
from acal.campaign.loop.delivery import fill_inboxes, watch_inboxes
from acal.campaign.loop.inboxes import maintain_inboxes
from acal.campaign.loop.mirror import mirror_answers, mirror_decisions
from acal.campaign.loop.routing import copies_to_expire, decide, deliveries, store_routing
from acal.campaign.loop.sync import sync, waiting_newcomers
from acal.campaign.seats import time_out
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError, describe
from acal.routing.delivery import low_stock
from acal.store.database import BusyError
from acal.store.rows import now

_LISTEN_SECONDS = 1
_TOP_UP_SECONDS = 3
_MIRROR_SECONDS = 3
"""Or as long as the rest of the pass took."""
_NEWCOMERS_AT_ONCE = 10
_RESYNC_SECONDS = 30
"""While newcomers keep coming, a pass goes on for this long after its sync."""
_REPLAN_SECONDS = 30
_SHARE_SECONDS = 2.4
_WRITTEN_A_TURN = 2
_WRITTEN_IN_A_LONE_PASS = 50


@dataclass
class Pacing:
    """What a process that runs pass after pass keeps between them, so as to do less in each."""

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
            share(project, Pacing(), _WRITTEN_IN_A_LONE_PASS)


def _route_everything(project: AttachedProject) -> None:
    try:
        admitted = waiting_newcomers(project)
        plan(project, Pacing())
        deliver(project, Poller(project.studio, None), admitted, math.inf)
    finally:
        # Collected answers go on to the main project even if a bad setting stops routing.
        mirror(project)


def _route_in_time(project: AttachedProject, pacing: Pacing, started: float) -> None:
    listener, needs_sync = Poller(project.studio, _LISTEN_SECONDS), _after(_RESYNC_SECONDS)

    def starts_over() -> bool:
        return not needs_sync() and bool(waiting_newcomers(project))

    while True:
        try:
            # Chosen before the plan, so that nobody gets an inbox with no work planned for them.
            admitted = waiting_newcomers(project)[:_NEWCOMERS_AT_ONCE]
            plan(project, pacing)
            is_filled = deliver(project, listener, admitted, _TOP_UP_SECONDS)
        except Exception:
            mirror(project, listener, _after(_MIRROR_SECONDS))
            raise
        if not starts_over():
            seconds = max(_MIRROR_SECONDS, time.monotonic() - started) if is_filled else 0
            mirror(project, listener, _after(seconds, lambda: bool(waiting_newcomers(project))))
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
    with project.store() as store:
        going_in, coming_out = deliveries(project.campaign(), store.copies.drafted_pairs())
        store.assignments.deliver(store.assignments.by_id(going_in))
        store.assignments.hold_back(store.assignments.by_id(coming_out))
    project.save_tables()
    pacing.planned_for, pacing.planned_at = circumstances, time.monotonic()


def deliver(
    project: AttachedProject, listener: Poller, admitted: Collection[int], seconds: float
) -> bool:
    """Make Label Studio's inboxes match the stored intent. Returns whether they all do."""
    studio, settings = project.studio, project.settings
    embedder = partial(project.models.text_embedder, project.campaign())
    # Newcomers have nothing to do meanwhile, so they go before the gateway's writes.
    with project.store() as store, studio.turns.kept() if admitted else nullcontext():
        maintain_inboxes(studio, store, settings, admitted)
        is_filled = fill_inboxes(studio, store, settings, embedder, listener, seconds)
        if is_filled:
            watch_inboxes(studio, store, listener)
    return is_filled


def mirror(
    project: AttachedProject,
    listener: Poller | None = None,
    give_way: Callable[[], bool] = lambda: False,
) -> None:
    studio, low = project.studio, 0
    with suppress(AcalError):  # A bad setting stops refills, but never this.
        low = low_stock(project.settings.inbox_depth)
    with project.store() as store:
        mirror_answers(studio, store, listener or Poller(studio, None), give_way, low)
        mirror_decisions(studio, store)


def share(project: AttachedProject, pacing: Pacing, most_singly: int = _WRITTEN_A_TURN) -> None:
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
