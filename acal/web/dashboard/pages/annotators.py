"""The team: its pages, and what a manager does to it."""

from collections.abc import Callable, Sequence

import numpy as np
from fastapi import APIRouter, HTTPException, Response

from acal.campaign import history
from acal.campaign.erasure import erase_annotator
from acal.campaign.joining import joiners
from acal.campaign.links import issue_links
from acal.campaign.practice import not_passed
from acal.campaign.tasks import task_lines
from acal.campaign.team import roster
from acal.campaign.team.work import annotator_figures, label_counts
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError
from acal.numbers import listing
from acal.store.annotators import Status, tidy_emails
from acal.store.assignments import OPEN
from acal.web.dashboard.request import FromManager, ManagerRequest

router = APIRouter()

_MOVES_ON = "Their answers stay, and their open work moves on."
_ROSTER_CHANGES: dict[str, tuple[Callable[[AttachedProject, Sequence[str]], None], str]] = {
    "pause": (roster.pause_annotators, f"is paused. {_MOVES_ON}"),
    "resume": (roster.resume_annotators, "gets work again."),
    "remove": (roster.remove_annotators, f"is off the team. {_MOVES_ON}"),
}


@router.get("/annotators")
def annotators(request: FromManager) -> Response:
    project, campaign = request.project, request.project.campaign()
    invite = invite_problem = None
    if campaign.with_status(Status.INVITED).any():
        try:
            invite = roster.invite_link(project)
        except AcalError as error:
            invite_problem = error.note
    return request.figures_page(
        "annotators.html",
        campaign,
        team=annotator_figures(project, campaign, request.question(campaign)),
        **_parts(project),
        seats=campaign.progress.expected_annotators,
        invite=invite,
        invite_problem=invite_problem,
        earlier=roster.other_teams(project),
        remembered=history.remembered_sources(project),
    )


@router.get("/annotators/{number}")
def annotator(request: FromManager, number: str) -> Response:
    project, campaign = request.project, request.project.campaign()
    question, rows = request.question(campaign), campaign.assignments
    team = annotator_figures(project, campaign, question)
    figures = next((one for one in team if str(one.annotator.id) == number), None)
    if figures is None:
        raise HTTPException(404, "This person is not in the campaign, or has been erased.")
    own = rows[(rows["annotator_id"] == figures.annotator.id) & rows["state"].isin(OPEN)]
    page = request.page_of(
        own.sort_values(["state", "since"], ascending=[False, True])["item"].to_numpy(np.int64), 8
    )
    return request.page(
        "annotator.html",
        question=question,
        questions=campaign.questions,
        figures=figures,
        **_parts(project),
        team_counts=label_counts(campaign, question),
        page=page,
        lines=task_lines(campaign, project.models, question, page.rows),
        daily_cap=project.settings.daily_cap,
    )


@router.post("/annotators/add")
def add(request: FromManager) -> Response:
    emails = tidy_emails(request.fields("emails"))
    if not emails:
        raise AcalError("Nobody was named. Give one or more email addresses.")
    paused = roster.add_annotators(request.project, emails, invite=bool(request.field("invite")))
    added, told = [email for email in emails if email not in paused], []
    if added:
        told.append(f"Added {listing(added)}. Send each of them their link.")
    if paused:
        told.append(f"Still paused, until you resume them: {listing(paused)}.")
    return request.done(" ".join(told))


@router.post("/annotators/attributes")
def attributes(request: FromManager) -> Response:
    upload = request.upload("file")
    with upload.reading() as path:
        return request.done(roster.attach_attributes(request.project, path))


@router.post("/annotators/copy")
def copy_team(request: FromManager) -> Response:
    return request.done(roster.copy_team(_earlier_project(request), request.project))


@router.post("/annotators/remember")
def remember(request: FromManager) -> Response:
    return request.done(history.remember_project(request.project, _earlier_project(request)))


@router.post("/annotators/forget")
def forget(request: FromManager) -> Response:
    return request.done(history.forget_history(request.project))


@router.post("/annotators/importer")
def importer(request: FromManager) -> Response:
    email, undo = request.field("email"), bool(request.field("undo"))
    roster.mark_importers(request.project, [email], undo=undo)
    if undo:
        return request.done(f"{email} counts as a person again.")
    return request.done(f"The labels of {email} train the model, but count as nobody's answers.")


@router.post("/annotators/link")
def new_link(request: FromManager) -> Response:
    issue_links(request.project, [email := request.field("email")], new=True)
    return request.done(f"The old link of {email} no longer works. Send them the new one.")


@router.post("/annotators/limits")
def limits(request: FromManager) -> Response:
    given = {name: request.field(name) for name in ("quota", "daily_cap")}
    return request.done(roster.set_limits(request.project, [request.field("email")], given))


@router.post("/annotators/leave-out")
def leave_out(request: FromManager) -> Response:
    emails, left_out = [request.field("email")], not request.field("undo")
    return request.done(roster.leave_out(request.project, emails, left_out))


@router.post("/annotators/erase")
def erase(request: FromManager) -> Response:
    email = request.field("email")
    if request.field("confirmation").strip().lower() != email:
        raise AcalError(f"Nothing was erased. To confirm, type {email} in full.")
    return request.done(erase_annotator(request.project, email), "annotators")


@router.post("/annotators/{change}")
def change_roster(request: FromManager, change: str) -> Response:
    if change not in _ROSTER_CHANGES:
        raise HTTPException(404)
    (act, outcome), email = _ROSTER_CHANGES[change], request.field("email")
    act(request.project, [email])
    return request.done(f"{email} {outcome}", "annotators" if change == "remove" else "")


def _parts(project: AttachedProject) -> dict[str, object]:
    with project.store() as store:
        by_email = {one.email: one for one in joiners(store, project.settings)}
        stopped = dict.fromkeys(not_passed(store), "failed practice")
        stopped |= dict.fromkeys(store.checks.stopped(), "failed checks")
        return {"joiners": by_email, "stopped": stopped}


def _earlier_project(request: ManagerRequest) -> AttachedProject:
    for project in request.project.workspace.all_projects():
        if str(project.id) == request.field("project"):
            return project
    raise AcalError("That campaign is not attached any more.")
