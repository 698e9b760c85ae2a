"""What the gateway tells an annotator of themselves."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from acal.campaign.links import personal_link
from acal.campaign.pay import earnings, has_rates, money
from acal.campaign.seats import AWAY, is_catching_up, stored_terms
from acal.campaign.workspace import AttachedProject
from acal.store.annotators import Status
from acal.store.joining import UNFINISHED, Consent, Part, PartState, Reason
from acal.store.links import Standing
from acal.store.pay import PaidWork
from acal.store.projects import PilotState
from acal.store.rows import now
from acal.store.store import Store

State = Literal[
    "working", "waiting", "rested", "paused", "stopped", "removed", "returned", "ended", "done"
]

PATIENCE = timedelta(seconds=60)
"""Someone who came by the join link, and has had nothing to do for this long, may stop waiting."""


@dataclass(frozen=True)
class OwnProgress:
    title: str
    instructions: str
    state: State
    answered: int
    quota: int | None
    earned: str | None
    link: str | None
    refresh_seconds: int
    part: Part | None
    way_out: PartState | None
    """What their part becomes if they stop waiting."""
    consent: Consent | None
    consent_text: str
    completion_code: str | None
    completion_url: str | None
    """Both only once their part is stored as done."""


def own_summary(project: AttachedProject, standing: Standing) -> str:
    """One line, which the stream asks for after every answer."""
    count = f"{standing.answered} of {standing.quota}" if standing.quota else standing.answered
    earned = earned_so_far(project, standing)
    return f"{count} answered" + (f" · {earned}" if earned else "")


def own_progress(project: AttachedProject, standing: Standing, has_work: bool) -> OwnProgress:
    own, part, deployment = standing.annotator_id, standing.part, project.workspace.deployment
    earned, lately = earned_so_far(project, standing), now() - PATIENCE
    with project.store() as store:
        state = _state(project, store, standing, has_work)
        consent, link = store.joining.consent_of(own), store.links.of(own)
        terms = stored_terms(store) if part and part.state == PartState.DONE else None
        is_idle = not ((part and part.since > lately) or store.work.seen_since(own, lately))
        may_stop = is_idle or state in ("paused", "ended")
        passed = lately - timedelta(seconds=deployment.poll_seconds)
        is_valid = link is not None and link.expires_at > now()
        return OwnProgress(
            title=store.project.title,
            instructions=store.configs.current().instructions,
            state=state,
            answered=standing.answered,
            quota=standing.quota,
            earned=earned,
            link=personal_link(deployment, link) if link and is_valid else None,
            refresh_seconds=10 if is_idle and not store.work.has_open(own) else 1,
            part=part,
            way_out=_way_out(store, standing, state, passed) if may_stop else None,
            consent=consent,
            consent_text=store.joining.consent_text(consent.version).text if consent else "",
            completion_code=terms.completion_code if terms else None,
            completion_url=terms.completion_url if terms else None,
        )


def earned_so_far(project: AttachedProject, standing: Standing) -> str | None:
    settings = project.settings
    if not has_rates(settings):
        return None
    with project.store() as store:
        work = store.work.paid(standing.annotator_id) + PaidWork(unread_answers(store, standing))
    return money(settings, earnings(settings, work) or 0)


def unread_answers(store: Store, standing: Standing) -> int:
    """The loop may have read the newest answers since the standing was read."""
    unread = standing.unread and standing.answered - store.work.answered(standing.annotator_id)
    return min(max(unread, 0), standing.unread)


def _state(project: AttachedProject, store: Store, standing: Standing, has_work: bool) -> State:
    own, part, row = standing.annotator_id, standing.part, store.project
    if standing.may_label and has_work:
        return "working"
    if part and part.state == PartState.DONE:
        return "done"
    if part and part.state == PartState.RETURNED:
        return "returned"
    if part and part.state == PartState.STOPPED:
        return "stopped" if part.reason == Reason.CHECKS else "removed"
    if standing.status == Status.INVITED or is_catching_up(store):
        return "waiting"
    annotator = store.annotators.get(own)
    if standing.status not in (Status.ACTIVE, Status.PAUSED) or annotator.left_out:
        return "removed"
    if standing.status == Status.PAUSED and own in store.checks.stopped():
        return "stopped"
    if not standing.under_quota and (standing.answered or part is None):
        return "done"
    if standing.status == Status.PAUSED:
        return "paused"
    if row.finished and not store.work.has_open(own):
        if part and part.state == PartState.WORKING and standing.answered:
            return "done"
        # A campaign that had finished can find work for a newcomer, at the loop's next pass.
        has_had_a_pass = _has_passed(store, part.since) if part else standing.inbox_id
        if has_had_a_pass or row.detached_at:
            return "ended" if part else "done"
    cap = annotator.daily_cap or project.settings.daily_cap
    if cap and store.work.seen_since(own, now() - timedelta(hours=24)) >= cap:
        return "rested"
    return "paused" if row.paused else "waiting"


def _way_out(store: Store, standing: Standing, state: State, passed: datetime) -> PartState | None:
    """They are done only if they have worked, and a healthy loop has nothing more for them."""
    part = standing.part
    if part is None or part.state not in UNFINISHED or state not in ("waiting", "paused", "ended"):
        return None
    if (
        (state, part.state) == ("waiting", PartState.WORKING)
        and _has_passed(store, passed)
        and store.project.pilot != PilotState.RUNNING
        and not (is_catching_up(store) or store.work.has_open(standing.annotator_id))
        and standing.answered
    ):
        return PartState.DONE
    return PartState.RETURNED if part.on_platform else None


def _has_passed(store: Store, moment: datetime) -> bool:
    row = store.project
    return row.error is None and row.passed_at is not None and row.passed_at > moment


_HEARTBEAT = timedelta(minutes=1)


def is_news(part: Part) -> bool:
    """Whether a request from them tells something that is not stored."""
    is_stale = part.state in UNFINISHED and now() - part.seen_at > _HEARTBEAT
    return is_stale or part.state == PartState.TIMED_OUT


def note_presence(project: AttachedProject, standing: Standing) -> Part | None:
    """Someone who walked away may carry on, but what they did before finishes nothing."""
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
    return part


def note_answer(project: AttachedProject, standing: Standing) -> None:
    with project.store() as store:
        part = store.parts.lock(standing.annotator_id)
        if part and part.state == PartState.JOINED:
            part.move(PartState.WORKING)


def show_progress(project: AttachedProject, standing: Standing, has_work: bool) -> OwnProgress:
    """If they are to be shown that they are done, that is stored first."""
    own = own_progress(project, standing, has_work)
    if own.part is None or own.part.state not in UNFINISHED:
        return own
    if own.state == "done":
        return show_progress(project, _move(project, standing, PartState.DONE), has_work)
    if own.state == "paused" and own.part.state == PartState.WORKING:
        _move(project, standing, PartState.JOINED)
    return own


def stop_waiting(project: AttachedProject, standing: Standing, has_work: bool) -> None:
    own = own_progress(project, standing, has_work)
    if own.way_out == PartState.DONE:
        _move(project, standing, PartState.DONE, is_final=True)
    elif own.way_out:
        reason = Reason.PAUSED if own.state == "paused" else Reason.NO_WORK
        _move(project, standing, own.way_out, reason)


def withdraw(project: AttachedProject, standing: Standing) -> tuple[Part, str]:
    """Their part, and what they have earned in words. The loop's next pass erases the rest."""
    earned, own = earned_so_far(project, standing), standing.annotator_id
    with project.store() as store:
        annotator = store.annotators.get(own)
        store.payments.keep_work(annotator, unread_answers(store, standing))
        store.links.revoke(own)
        store.annotators.set_status(annotator, Status.ERASING)
        part = store.parts.of(own)
    assert part is not None
    return part, earned if earned and standing.answered else ""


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
