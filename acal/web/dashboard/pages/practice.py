"""Practice tasks: uploading them, picking them from a pilot, and how newcomers have done."""

from fastapi import APIRouter, Response

from acal.campaign import practice
from acal.campaign.adjustments import change_settings
from acal.campaign.status import is_unstarted
from acal.campaign.tasks import task_lines
from acal.errors import AcalError
from acal.web.dashboard.request import FromManager
from acal.web.dashboard.settings_form import titled

router = APIRouter()
_CARDS_A_PAGE = 10


@router.get("/practice")
def show(request: FromManager) -> Response:
    project, campaign = request.project, request.project.campaign()
    status = practice.practice_status(project)
    page = request.page_of(practice.candidates(campaign, status), _CARDS_A_PAGE)
    lines = task_lines(campaign, project.models, None, page.rows)
    given = (practice.given_labels(campaign, item) for item in page.rows)
    return request.page(
        "practice.html",
        status=status,
        page=page,
        candidates=list(zip(lines, given, strict=True)),
        asked=campaign.questions,
        fields=sorted(campaign.config.shown_fields),
        pass_mark=campaign.settings.practice_pass,
        is_unstarted=is_unstarted(campaign),
    )


@router.post("/practice/upload")
def upload(request: FromManager) -> Response:
    with request.upload("file").reading() as path:
        return request.done(practice.set_practice(request.project, path))


@router.post("/practice/pass-mark")
def set_pass_mark(request: FromManager) -> Response:
    try:
        change_settings(request.project, {"practice_pass": request.field("percent").strip() or 0})
    except AcalError as error:
        return request.refused(titled(error))
    return request.done("The pass mark is saved.")


@router.post("/practice/pick")
def pick(request: FromManager) -> Response:
    project, name = request.project, request.field("task")
    accepted = {q.name: request.fields(f"accept:{q.name}") for q in project.campaign().questions}
    explanation = request.field("explanation").replace("\r\n", "\n")
    return request.done(practice.pick_practice(project, name, explanation, accepted))


@router.post("/practice/remove")
def remove(request: FromManager) -> Response:
    return request.done(practice.remove_practice(request.project, request.field("id") or None))
