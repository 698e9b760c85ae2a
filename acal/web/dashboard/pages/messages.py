"""Where the manager and the annotators are sent messages."""

from fastapi import APIRouter, Response

from acal.campaign import messages
from acal.web.dashboard.request import FromManager

router = APIRouter()


@router.get("/messages")
def channels(request: FromManager) -> Response:
    workspace = request.services.workspace
    return request.page(
        "messages.html",
        manager=messages.manager_channels(workspace),
        annotators=bool(messages.addresses(workspace.deployment.notify_annotators)),
    )


@router.post("/messages")
def save(request: FromManager) -> Response:
    workspace, typed = request.services.workspace, request.field("addresses")
    if request.field("annotators"):
        test_to = request.field("test_to").strip()
        return request.done(messages.set_mail_server(workspace, typed, test_to))
    return request.done(messages.add_addresses(workspace, typed))


@router.post("/messages/remove")
def remove(request: FromManager) -> Response:
    workspace = request.services.workspace
    return request.done(messages.remove_address(workspace, request.field("address")))
