"""What a stranger does to their own part: being here, answering, finishing and withdrawing."""

from dataclasses import replace
from datetime import timedelta

from acal.campaign.seats import AWAY
from acal.campaign.views.own_progress import (
    OwnProgress,
    earned_so_far,
    own_progress,
    unread_answers,
)
from acal.campaign.workspace.project import AttachedProject
from acal.store.annotators import Status
from acal.store.links import Standing
from acal.store.parts import UNFINISHED, Part, PartState, Reason
from acal.store.rows import now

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
