"""Where the manager and the annotators are sent messages."""

from fastapi import APIRouter, Response

from acal.manage import channels
from acal.server.dashboard.request import FromManager

router = APIRouter()


@router.get("/messages")
def messages(request: FromManager) -> Response:
    """An address holds a password, so only its kind is shown."""
    deployment = request.services.workspace.deployment
    manager, annotators = (
        [address.partition(":")[0][:20] for address in channels.addresses(setting)]
        for setting in (deployment.notify, deployment.notify_annotators)
    )
    return request.page("messages.html", manager=manager, annotators=annotators)


@router.post("/messages")
def save(request: FromManager) -> Response:
    variable = channels.ANNOTATORS if request.field("annotators") else channels.MANAGER
    typed, test_to = request.field("addresses"), request.field("test_to").strip()
    return request.done(
        channels.save_channels(request.services.workspace, variable, typed, test_to)
    )
