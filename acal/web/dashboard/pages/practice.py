"""Practice tasks: uploading them, picking them from a pilot, and how newcomers have done."""

from fastapi import APIRouter, Response

from acal.campaign import practice
from acal.campaign.tasks import task_lines
from acal.web.dashboard.request import FromManager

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
    )


@router.post("/practice/upload")
def upload(request: FromManager) -> Response:
    with request.upload("file").reading() as path:
        return request.done(practice.set_practice(request.project, path))


@router.post("/practice/pick")
def pick(request: FromManager) -> Response:
    project, name = request.project, request.field("task")
    accepted = {q.name: request.fields(f"accept:{q.name}") for q in project.campaign().questions}
    explanation = request.field("explanation").replace("\r\n", "\n")
    return request.done(practice.pick_practice(project, name, explanation, accepted))


@router.post("/practice/remove")
def remove(request: FromManager) -> Response:
    return request.done(practice.remove_practice(request.project, request.field("id") or None))
