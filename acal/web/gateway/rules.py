"""Everything that an annotator may ask of Label Studio. What is not listed is refused.

A `{name}` in a route, and any id in the query or the body, must belong to the annotator's inbox:
`ownership` checks each before the handler runs. No request is passed on as it came. A handler
makes a new one from the checked ids, and shows only the listed fields of the reply.
"""

import json
import re
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from acal.web.gateway import files, ownership, stream
from acal.web.gateway.state import Call, ForbiddenError, Gateway

Handler = Callable[[Call], Awaitable[Response]]


def _own_reply(content: object) -> Handler:
    """Label Studio is not asked."""

    async def reply(_: Call) -> Response:
        return JSONResponse(content)

    return reply


_TAB = {"id": 1, "data": {"title": "Tasks", "type": "list", "target": "tasks"}}
# The least on which the page's script does not fail.
_VERSION = {"label-studio-os-package": {"version": "", "latest_version_upload_time": 0}}
_NO_TASKS = {"tasks": [], "total": 0, "total_annotations": 0, "total_predictions": 0}

RULES: tuple[tuple[str, str, Handler], ...] = (
    ("POST", "/api/dm/actions", stream.next_task),
    ("POST", "/api/tasks/{task}/annotations", stream.submit),
    ("PATCH", "/api/annotations/{annotation}", stream.correct),
    ("DELETE", "/api/annotations/{annotation}", stream.cancel_skip),
    ("POST", "/api/tasks/{task}/drafts", stream.start_draft),
    ("POST", "/api/tasks/{task}/annotations/{annotation}/drafts", stream.start_draft),
    ("PATCH", "/api/drafts/{draft}", stream.change_draft),
    ("DELETE", "/api/drafts/{draft}", stream.delete_draft),
    ("GET", "/api/tasks/{task}", stream.task),
    ("GET", "/api/projects/{project}/label-stream-history", stream.history),
    ("GET", "/api/projects/{project}", stream.project),
    ("GET", "/api/dm/project", stream.project),
    ("GET", "/api/dm/columns", stream.columns),
    ("GET", "/api/current-user/whoami", stream.whoami),
    ("GET", "/projects/{project}/data", stream.page),
    ("GET", r"/(?:static|react-app)(?:/[\w@-][\w@.-]*)+", files.static),
    ("GET", files.MEDIA, files.media),
    ("GET", "/api/users", _own_reply([])),
    ("GET", "/api/ml", _own_reply([])),
    ("GET", "/api/tasks", _own_reply(_NO_TASKS)),
    ("GET", "/api/label_links", _own_reply({"count": 0, "results": []})),
    ("GET", "/api/version", _own_reply(_VERSION)),
    ("GET", "/api/dm/views", _own_reply([_TAB])),
    ("PATCH", "/api/dm/views/1", _own_reply(_TAB)),
)


def _pattern(route: str) -> re.Pattern[str]:
    with_ids = re.sub(r"\{(\w+)\}", r"(?P<\1>[1-9][0-9]{0,9})", route)
    return re.compile(f"(?:{with_ids})/?", re.ASCII)


_PATTERNS = [(method, _pattern(route), handler) for method, route, handler in RULES]


async def respond(request: Request) -> Response:
    """Answer any request that is not for one of the gateway's own pages."""
    gateway = Gateway.of(request)
    standing = await gateway.standing(request)
    if standing is None:
        return _refusal(request, 401, "/")
    if not (standing.may_label and standing.inbox_id and standing.user_id):
        return _refusal(request, 403, "/")
    try:
        handler, ids = _rule(request.method, request.scope["raw_path"])
        body = _json(await request.body())
        call = Call(request, gateway, standing, standing.inbox_id, standing.user_id, ids, body)
        await ownership.require_own_ids(call)
        return await handler(call)
    except ForbiddenError as refused:
        return _refusal(request, 403, refused.go_to)


def _rule(method: str, raw_path: bytes) -> tuple[Handler, dict[str, int]]:
    """The path is matched as it was sent, so no encoding can make it mean another."""
    path = raw_path.decode("ascii", "replace")
    for allowed, pattern, handler in _PATTERNS:
        if method == allowed and path.isascii() and (found := pattern.fullmatch(path)):
            return handler, {name: int(value) for name, value in found.groupdict().items()}
    raise ForbiddenError


def _json(content: bytes) -> dict[str, Any]:
    try:
        body = from_json(content or b"{}", allow_inf_nan=False)
        # PostgreSQL stores no NUL, and an exponent can still overflow.
        storable = "\\u0000" not in json.dumps(body, allow_nan=False).replace("\\\\", "")
    except ValueError:
        storable = False
    if not storable or not isinstance(body, dict):
        raise HTTPException(400, "The body is not a JSON object that can be stored.")
    return body


def _refusal(request: Request, status: int, go_to: str | None) -> Response:
    if "text/html" in request.headers.get("accept", ""):
        return RedirectResponse(go_to or "/", 303)
    headers = {stream.GO_TO: go_to} if go_to else None
    return JSONResponse({"detail": "That is not open to you."}, status, headers)
