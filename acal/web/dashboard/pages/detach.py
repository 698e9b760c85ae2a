"""Taking acal out of a project, and attaching it again."""

from fastapi import APIRouter, Response

from acal.campaign import attachment
from acal.campaign.status import campaign_status
from acal.errors import AcalError, Action, Do
from acal.web.dashboard.request import FromManager

router = APIRouter()


@router.get("/detach")
def detach_form(request: FromManager) -> Response:
    project = request.project
    return request.page(
        "detach.html",
        status=campaign_status(project),
        has_model=project.models.versions.latest() is not None,
    )


@router.post("/detach")
def detach(request: FromManager) -> Response:
    if not request.field("confirmed"):
        raise AcalError("The project is still attached. To confirm, tick the box.")
    discard_drafts = bool(request.field("discard_drafts"))
    return request.done(attachment.detach(request.project, discard_drafts=discard_drafts), "detach")


@router.post("/attach")
def attach(request: FromManager) -> Response:
    project = request.project
    if project.find_main_project() is None:
        raise AcalError(
            "Label Studio does not have this project any more, so it cannot be attached.",
            Do("Export its answers", Action.EXPORT),
        )
    attachment.attach(project.workspace, project.id, paused=True)
    return request.done("The project is attached.", "start")
