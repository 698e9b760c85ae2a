"""Taking acal out of a project."""

from fastapi import APIRouter, Response

from acal.errors import AcalError
from acal.manage import detaching
from acal.server.dashboard.request import FromManager
from acal.store.database import BusyError
from acal.views.status import campaign_status

router = APIRouter()

_TRAINING_WAIT_SECONDS = 30


@router.get("/detach")
def detach_form(request: FromManager) -> Response:
    return request.page("detach.html", status=campaign_status(request.project))


@router.post("/detach")
def detach(request: FromManager) -> Response:
    project = request.project
    if not request.field("confirmed"):
        raise AcalError("The project is still attached. To confirm, tick the box.")
    try:
        # Found out now, since a browser or a proxy would not wait for a whole training run.
        with project.training_locked(wait=_TRAINING_WAIT_SECONDS):
            pass
    except BusyError:
        raise AcalError("The model is at work on this project. Try again in a minute.") from None
    record = detaching.detach(project, discard_drafts=bool(request.field("discard_drafts")))
    told = f"Project {project.id} is detached, and keeps its answers in Label Studio."
    return request.done(f"{told} A full record is on the server, in {record}.", "../projects")
