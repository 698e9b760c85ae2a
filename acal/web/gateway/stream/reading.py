"""The requests that read: the page, the project, and tasks."""

import re
import time
from collections.abc import Sequence

from starlette.responses import HTMLResponse, JSONResponse, Response

from acal.errors import AcalError
from acal.web.gateway import ownership
from acal.web.gateway.call import Call, ForbiddenError
from acal.web.gateway.stream import shown
from acal.web.gateway.upstream import Json

GO_TO = "x-acal-go-to"
"""A header that stream.js follows."""

_SETTINGS = re.compile(r'<script id="app-settings".*?</script>', re.DOTALL)
_HOSTNAME = re.compile(r'\bhostname: "([^"]+)"')
_PRIVATE_SETTINGS = re.compile(r"\b(server_id|local_files_document_root|sentry_dsn): .*,")
_OWN_ASSETS = (
    '<link rel="stylesheet" href="/acal/stream.css"><script src="/acal/stream.js"></script>'
)


async def page(call: Call) -> Response:
    """Label Studio's own page, with links that lead back here and a bar of ours for its menus."""
    response = await call.studio.fetch("GET", f"/projects/{call.inbox.id}/data/")
    text = response.text
    if not (response.is_success and _SETTINGS.search(text)):
        raise AcalError(
            f"Label Studio's labelling page for project {call.inbox.id} is not one that the "
            f"gateway knows (HTTP {response.status_code}). Check its log and its version."
        )
    if hostname := _HOSTNAME.search(text):
        call.studio.addresses.add(hostname[1])
        text = text.replace(hostname[1], "")
    text = text.replace(call.studio.account.email.partition("@")[0], "annotator")
    text = _PRIVATE_SETTINGS.sub(r"\1: null,", text)
    return HTMLResponse(_SETTINGS.sub(lambda settings: settings[0] + _OWN_ASSETS, text))


async def whoami(call: Call) -> Response:
    return JSONResponse(shown.user(call) | {"permissions": [], "custom_hotkeys": {}})


async def project(call: Call) -> Response:
    _, record = await call.studio.call("GET", f"/api/projects/{call.inbox.id}/")
    return JSONResponse(shown.project(call, record))


async def columns(call: Call) -> Response:
    _, record = await call.studio.call("GET", f"/api/dm/columns/?project={call.inbox.id}")
    return JSONResponse(shown.columns(record))


async def history(call: Call) -> Response:
    """Going back passes over what has been withdrawn."""
    entries = await ownership.history(call)
    return JSONResponse(
        [
            {"taskId": entry["taskId"], "annotationId": entry["annotationId"]}
            for entry in entries
            if entry["annotationId"] or entry["taskId"] in call.inbox.waiting
        ]
    )


async def task(call: Call) -> Response:
    task_id = call.ids["task"]
    record = await call.read(f"/api/tasks/{task_id}/")
    if record is None or record["project"] != call.inbox.id:
        raise ForbiddenError(ownership.TAKEN_BACK)
    if task_id not in call.inbox.waiting and not await ownership.own_answer(call, task_id):
        if any(map(ownership.is_marker, record["annotations"])):
            raise ForbiddenError(ownership.TAKEN_BACK)
        await ownership.require_late_answer(call, task_id)
    return JSONResponse(shown.task(call, record))


async def next_task(call: Call) -> Response:
    # The same route deletes tasks and annotations, under other ids.
    if call.request.query_params.getlist("id") != ["next_task"]:
        raise ForbiddenError
    inbox, record = call.inbox, None
    if inbox.due_check is not None:
        record = await _first_of(call, [inbox.due_check])
        await call.observer.served(inbox.due_check)
    record = record or await _first_of(call, inbox.waiting)
    if record is None:
        call.seen.exhausted = time.monotonic(), frozenset(inbox.waiting)
        return JSONResponse({"detail": "There is no task just now."}, 404, {GO_TO: "/"})
    call.seen.answered.discard(record["id"])
    await call.observer.served(record["id"])
    return JSONResponse(shown.task(call, record))


async def _first_of(call: Call, tasks: Sequence[int]) -> Json | None:
    """Label Studio's choice among these, leaving out what the annotator has answered."""
    if not tasks:
        return None
    unanswered = {"filter": "filter:tasks:annotators", "operator": "not_contains"}
    unanswered |= {"type": "List", "value": str(call.inbox.owner)}
    body = {
        "selectedItems": {"all": False, "included": list(tasks)},
        "filters": {"conjunction": "and", "items": [unanswered]},
        "ordering": ["tasks:id"],
    }
    path = f"/api/dm/actions/?id=next_task&project={call.inbox.id}"
    record: Json | None = (await call.studio.call("POST", path, body, also=404))[1]
    return record
