"""Where the manager and the annotators are sent messages."""

from fastapi import APIRouter, Response

from acal.campaign import messages as channels
from acal.digests import digest
from acal.web.dashboard.request import FromManager

router = APIRouter()


@router.get("/messages")
def messages(request: FromManager) -> Response:
    deployment = request.services.workspace.deployment
    manager = {digest(a): channels.channel_name(a) for a in channels.addresses(deployment.notify)}
    annotators = bool(channels.addresses(deployment.notify_annotators))
    return request.page("messages.html", manager=manager, annotators=annotators)


@router.post("/messages")
def save(request: FromManager) -> Response:
    workspace, typed = request.services.workspace, request.field("addresses")
    if request.field("annotators"):
        test_to = request.field("test_to").strip()
        return request.done(channels.set_mail_server(workspace, typed, test_to))
    return request.done(channels.add_addresses(workspace, typed))


@router.post("/messages/remove")
def remove(request: FromManager) -> Response:
    workspace = request.services.workspace
    return request.done(channels.remove_address(workspace, request.field("address")))
