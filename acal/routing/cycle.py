"""One pass of the loop: sync, plan, deliver, mirror, share predictions."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from acal.campaign.campaign import Campaign
from acal.errors import AcalError
from acal.routing.delivery import deliver
from acal.routing.erasure import finish_erasures
from acal.routing.inboxes import maintain_inboxes, refresh_copies_on_change, watch_inboxes
from acal.routing.mirror import mirror_answers, mirror_verdicts
from acal.routing.planning import plan_work
from acal.routing.sharing import share_predictions
from acal.routing.sync.inboxes import sync_inboxes
from acal.routing.sync.main_project import sweep_tasks, sync_config, sync_tasks
from acal.routing.sync.roster import sync_roster
from acal.store.ledger import Ledger
from acal.store.tables import Answer, Inbox, Member, Status, now

_SWEEP_EVERY = timedelta(seconds=60)
_LEAST_MIRROR_SECONDS = 2


def run_pass(campaign: Campaign, nudged: Collection[int] = (), *, thorough: bool = True) -> None:
    """The caller holds the campaign's lock.

    A thorough pass reads every inbox and mirrors all there is. Otherwise it goes by counters and
    by the projects that webhooks `nudged`, and leaves a long backlog of mirrors to later passes.
    """
    started = time.monotonic()
    with _recording_outcome(campaign):
        problem = sync(campaign, nudged, thorough=thorough)
        try:
            route(campaign, thorough=thorough)
        finally:
            # Collected answers go on to the main project even if a bad setting stops routing.
            # They get as long as the rest took, so a slow server does not leave them behind.
            share = max(time.monotonic() - started, _LEAST_MIRROR_SECONDS)
            mirror(campaign, None if thorough else share)
        if problem:
            raise AcalError(problem)
        # Within the pass, so that it never writes at the same time as a delivery: on SQLite,
        # Label Studio would then put the delivery off for 3 s, 9 s or longer.
        with campaign.ledger() as ledger:
            share_predictions(campaign, ledger, thorough)


def sync(campaign: Campaign, nudged: Collection[int] = (), *, thorough: bool = True) -> str | None:
    """Bring the store up to date. Returns why a changed config cannot be used, if so."""
    with campaign.ledger() as ledger:
        project = ledger.project
        problem = sync_config(campaign, ledger)
        sweep = thorough or not project.swept_at or now() - project.swept_at > _SWEEP_EVERY
        if sweep or ledger.first(Member, status=Status.INVITED):
            sync_roster(campaign, ledger)
        counts = campaign.studio.projects.counts([campaign.id, *(i.id for i in ledger.find(Inbox))])
        if campaign.id not in counts:
            raise AcalError(f"Project {campaign.id} has just been deleted from Label Studio.")
        sync_tasks(campaign, ledger, counts[campaign.id].tasks)
        sync_inboxes(campaign, ledger, counts, nudged, thorough)
        if sweep:
            sweep_tasks(campaign, ledger)
            _retry_refused(ledger)
            project.swept_at = now()
        finish_erasures(campaign, ledger)
    return problem


def route(campaign: Campaign, *, thorough: bool = True) -> None:
    # A ledger for each step, so that each sees what a manager has changed meanwhile.
    with campaign.ledger() as ledger:
        maintain_inboxes(campaign, ledger)
        refresh_copies_on_change(campaign, ledger)
    with campaign.ledger() as ledger:
        plan_work(campaign, ledger, thorough)
    with campaign.ledger() as ledger:
        deliver(campaign, ledger)
        watch_inboxes(campaign, ledger)


def mirror(campaign: Campaign, seconds: float | None = None) -> None:
    with campaign.ledger() as ledger:
        mirror_answers(campaign, ledger, seconds)
        mirror_verdicts(campaign, ledger)


def _retry_refused(ledger: Ledger) -> None:
    for answer in ledger.find(Answer, mirror_pending=True, mirror_problem=Ledger.SET):
        answer.mirror_problem = None
    for inbox in ledger.find(Inbox, problem=Ledger.SET):
        inbox.settings_digest = ""


@contextmanager
def _recording_outcome(campaign: Campaign) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        with suppress(AcalError), campaign.ledger() as ledger:
            ledger.project.error = describe(error)
        raise
    with campaign.ledger() as ledger:
        ledger.project.error, ledger.project.passed_at = None, now()


def describe(error: Exception) -> str:
    """For the status. An unforeseen error's own text stays in the log."""
    if isinstance(error, AcalError):
        return str(error)
    return f"An unexpected {type(error).__name__} occurred. The log has the details."
