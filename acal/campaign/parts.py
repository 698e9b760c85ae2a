"""An annotator's own part: what the gateway tells them of it, and what they can do to it.

`_situation` alone decides whether someone is done. A stranger's part is stored as done in the
request that tells them so, before they can be shown the completion code.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from acal.campaign.links import personal_link
from acal.campaign.pay import earnings, has_rates
from acal.campaign.practice import not_passed, own_practice
from acal.campaign.seats import AWAY, Terms, is_catching_up, stored_terms
from acal.campaign.workspace import AttachedProject
from acal.numbers import money
from acal.store.annotators import Status
from acal.store.joining import UNFINISHED, Consent, Part, PartState, Reason
from acal.store.links import Standing
from acal.store.pay import PaidWork
from acal.store.projects import PilotState
from acal.store.rows import now
from acal.store.store import Store

PATIENCE = timedelta(seconds=60)
"""Someone who came by the join link, and has had nothing to do for this long, may stop waiting."""
_HEARTBEAT = timedelta(minutes=1)

Situation = Literal[
    "working",
    "waiting",
    "ran_out",  # Waiting, with the choice to finish.
    "rested",
    "paused",
    "stopped",
    "not_passed",
    "removed",
    "returned",
    "ended",
    "done",
]


@dataclass(frozen=True)
class OwnProgress:
    standing: Standing
    title: str
    situation: Situation
    earned: str | None
    has_worked: bool
    """They have done something that is paid, if only practice."""
    link: str | None
    refresh_seconds: int
    may_leave: bool
    """They may stop waiting, and return the study to their platform."""
    consent: Consent | None
    consent_text: str
    completed: Terms | None
    """The terms with the completion code, only once their part is stored as done."""
    screen_out_code: str | None


def own_summary(project: AttachedProject, standing: Standing) -> str:
    """One line, which the stream asks for after every answer."""
    count = f"{standing.answered} of {standing.quota}" if standing.quota else standing.answered
    said, earned = f"{count} answered", _earned(project, standing)
    if standing.is_practising:
        said = f"Practice: {len(own_practice(project, standing).left)} left"
    return said + (f" · {earned}" if earned else "")


def own_progress(project: AttachedProject, standing: Standing, has_work: bool) -> OwnProgress:
    """It changes nothing."""
    own, part, deployment = standing.annotator_id, standing.part, project.workspace.deployment
    earned, lately = _earned(project, standing), now() - PATIENCE
    with project.store() as store:
        is_idle = not ((part and part.since > lately) or store.work.seen_since(own, lately))
        situation = _situation(project, store, standing, has_work, is_idle)
        is_stuck = situation in ("paused", "ended") or (situation == "waiting" and is_idle)
        consent, link = store.joining.consent_of(own), store.links.of(own)
        terms = stored_terms(store) if part else None
        return OwnProgress(
            standing=standing,
            title=store.project.title,
            situation=situation,
            earned=earned,
            has_worked=_has_worked(store, standing),
            link=personal_link(deployment, link) if link and link.expires_at > now() else None,
            refresh_seconds=10 if is_idle and not store.work.has_open(own) else 1,
            may_leave=bool(is_stuck and part and part.on_platform and part.state in UNFINISHED),
            consent=consent,
            consent_text=store.joining.consent_text(consent.version).text if consent else "",
            completed=terms if part and part.state == PartState.DONE else None,
            screen_out_code=terms.screen_out_code if terms and situation == "not_passed" else None,
        )


def _situation(
    project: AttachedProject, store: Store, standing: Standing, has_work: bool, is_idle: bool
) -> Situation:
    """Short of their quota, a stranger is done only if the work runs out while they are working."""
    own, part, row = standing.annotator_id, standing.part, store.project
    if standing.may_label and has_work:
        return "working"
    if part and part.state == PartState.DONE:
        return "done"
    if part and part.state == PartState.RETURNED:
        return "returned"
    if part and part.state == PartState.STOPPED:
        return "stopped" if part.reason == Reason.CHECKS else "removed"
    if part and part.state == PartState.SCREENED_OUT:
        return "not_passed"
    if standing.status == Status.INVITED or is_catching_up(store):
        return "waiting"
    annotator = store.annotators.get(own)
    if standing.status not in (Status.ACTIVE, Status.PAUSED) or annotator.left_out:
        return "removed"
    if standing.status == Status.PAUSED and own in store.checks.stopped():
        return "stopped"
    if standing.status == Status.PAUSED and own in not_passed(store):
        return "not_passed"
    if not standing.under_quota and (standing.answered or part is None):
        return "done"
    if standing.status == Status.PAUSED:
        return "paused"
    was_working = part and part.state == PartState.WORKING and standing.answered
    if row.finished and not store.work.has_open(own):
        if was_working:
            return "done"
        # A campaign that had finished can find work for a newcomer, at the loop's next pass.
        has_had_a_pass = _has_passed(store, part.since) if part else standing.inbox_id
        if has_had_a_pass or row.detached_at:
            return "ended" if part else "done"
    cap = annotator.daily_cap or project.settings.daily_cap
    if cap and store.work.seen_since(own, now() - timedelta(hours=24)) >= cap:
        return "rested"
    if row.paused:
        return "paused"
    if was_working and is_idle and row.pilot != PilotState.RUNNING:
        # An outage is no way to finish: a healthy loop must have had nothing for them.
        poll = timedelta(seconds=project.workspace.deployment.poll_seconds)
        if _has_passed(store, now() - PATIENCE - poll) and not store.work.has_open(own):
            return "ran_out"
    return "waiting"


def _has_passed(store: Store, moment: datetime) -> bool:
    row = store.project
    return row.error is None and row.passed_at is not None and row.passed_at > moment


def _earned(project: AttachedProject, standing: Standing) -> str | None:
    settings = project.settings
    if not has_rates(settings):
        return None
    with project.store() as store:
        work = store.work.paid(standing.annotator_id) + PaidWork(_unread(store, standing))
    return money(earnings(settings, work) or 0, settings.currency)


def _has_worked(store: Store, standing: Standing) -> bool:
    return bool(standing.answered) or store.work.paid(standing.annotator_id) != PaidWork()


def _unread(store: Store, standing: Standing) -> int:
    """The loop may have read the newest answers since the standing was read."""
    unread = standing.unread and standing.answered - store.work.answered(standing.annotator_id)
    return min(max(unread, 0), standing.unread)


def note_presence(project: AttachedProject, standing: Standing) -> Standing:
    """At each request. Someone who walked away may carry on, but as if they had just come."""
    if (known := standing.part) is None:
        return standing
    is_stale = known.state in UNFINISHED and now() - known.seen_at > _HEARTBEAT
    if not is_stale and known.state != PartState.TIMED_OUT:
        return standing
    with project.store() as store:
        if part := store.parts.lock(standing.annotator_id):
            was_away = now() - part.seen_at > AWAY
            if part.state == PartState.TIMED_OUT:
                # Someone who was here all along was replaced by mistake, and loses nothing by it.
                is_mistake = part.reason == Reason.REPLACED and standing.answered and not was_away
                part.move(PartState.WORKING if is_mistake else PartState.JOINED)
            elif was_away and part.state == PartState.WORKING:
                part.move(PartState.JOINED)
            part.seen_at = now()
    return replace(standing, part=part)


def note_answer(project: AttachedProject, standing: Standing) -> None:
    with project.store() as store:
        part = store.parts.lock(standing.annotator_id)
        if part and part.state == PartState.JOINED:
            part.move(PartState.WORKING)


def show_progress(project: AttachedProject, standing: Standing, has_work: bool) -> OwnProgress:
    """If they are to be shown that they are done, that is stored first."""
    own = own_progress(project, standing, has_work)
    if standing.part is None or standing.part.state not in UNFINISHED:
        return own
    if own.situation == "done":
        return show_progress(project, _move(project, standing, PartState.DONE), has_work)
    if own.situation == "paused" and standing.part.state == PartState.WORKING:
        _move(project, standing, PartState.JOINED)
    return own


def stop_waiting(project: AttachedProject, standing: Standing, has_work: bool) -> None:
    own = own_progress(project, standing, has_work)
    if own.situation == "ran_out":
        _move(project, standing, PartState.DONE, is_final=True)
    elif own.may_leave:
        reason = Reason.PAUSED if own.situation == "paused" else Reason.NO_WORK
        _move(project, standing, PartState.RETURNED, reason)


def withdraw(project: AttachedProject, standing: Standing) -> tuple[Part, str]:
    """Their part, and what they have earned in words. The loop's next pass erases the rest."""
    earned, own = _earned(project, standing), standing.annotator_id
    with project.store() as store:
        annotator, has_worked = store.annotators.get(own), _has_worked(store, standing)
        store.payments.keep_work(annotator, _unread(store, standing))
        store.links.revoke(own)
        store.annotators.set_status(annotator, Status.ERASING)
        part = store.parts.of(own)
    assert part is not None
    return part, earned if earned and has_worked else ""


def _move(
    project: AttachedProject,
    standing: Standing,
    state: PartState,
    reason: Reason | None = None,
    *,
    is_final: bool = False,
) -> Standing:
    """Unless another process has moved it since the standing was read."""
    with project.store() as store:
        part = store.parts.lock(standing.annotator_id)
        if part and standing.part and part.since == standing.part.since:
            part.move(state, reason)
            if state == PartState.DONE and (is_final or part.on_platform) and standing.under_quota:
                # They leave with their code, so no more work should wait for them.
                store.annotators.get(standing.annotator_id).quota = standing.answered
    return replace(standing, part=part)
