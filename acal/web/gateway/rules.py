"""Everything that an annotator may ask of Label Studio. What is not listed is refused.

A `{name}` in a route, and any id in the query or the body, must belong to the annotator's inbox:
`ownership` checks each before the handler runs. No request is passed on as it came. A handler
makes a new one from the checked ids, and shows only the listed fields of the reply.
"""

import re
from collections.abc import Awaitable, Callable

from starlette.responses import JSONResponse, Response

from acal.web.gateway import files, ownership
from acal.web.gateway.call import Call, ForbiddenError
from acal.web.gateway.stream import reading, writing
from acal.web.gateway.stream.bodies import read_json

Handler = Callable[[Call], Awaitable[Response]]


def _own_reply(content: object) -> Handler:
    """Label Studio is not asked."""

    async def reply(_: Call) -> Response:
        return JSONResponse(content)

    return reply


_TAB = {"id": 1, "data": {"title": "Tasks", "type": "list", "target": "tasks"}}
_NO_TASKS = {"tasks": [], "total": 0, "total_annotations": 0, "total_predictions": 0}

RULES: tuple[tuple[str, str, Handler], ...] = (
    ("POST", "/api/dm/actions", reading.next_task),
    ("POST", "/api/tasks/{task}/annotations", writing.submit),
    ("PATCH", "/api/annotations/{annotation}", writing.correct),
    ("DELETE", "/api/annotations/{annotation}", writing.cancel_skip),
    ("POST", "/api/tasks/{task}/drafts", writing.start_draft),
    ("POST", "/api/tasks/{task}/annotations/{annotation}/drafts", writing.start_draft),
    ("PATCH", "/api/drafts/{draft}", writing.change_draft),
    ("DELETE", "/api/drafts/{draft}", writing.delete_draft),
    ("GET", "/api/tasks/{task}", reading.task),
    ("GET", "/api/projects/{project}/label-stream-history", reading.history),
    ("GET", "/api/projects/{project}", reading.project),
    ("GET", "/api/dm/project", reading.project),
    ("GET", "/api/dm/columns", reading.columns),
    ("GET", "/api/current-user/whoami", reading.whoami),
    ("GET", "/projects/{project}/data", reading.page),
    ("GET", r"/(?:static|react-app)(?:/[\w@-][\w@.-]*)+", files.static),
    ("GET", files.MEDIA, files.media),
    ("GET", "/api/users", _own_reply([])),
    ("GET", "/api/ml", _own_reply([])),
    ("GET", "/api/tasks", _own_reply(_NO_TASKS)),
    ("GET", "/api/label_links", _own_reply({"count": 0, "results": []})),
    ("GET", "/api/version", _own_reply({})),
    ("GET", "/api/dm/views", _own_reply([_TAB])),
    ("PATCH", "/api/dm/views/1", _own_reply(_TAB)),
)


def _pattern(route: str) -> re.Pattern[str]:
    with_ids = re.sub(r"\{(\w+)\}", r"(?P<\1>[1-9][0-9]{0,9})", route)
    return re.compile(f"(?:{with_ids})/?", re.ASCII)


_PATTERNS = [(method, _pattern(route), handler) for method, route, handler in RULES]


def find_rule(method: str, raw_path: bytes) -> tuple[Handler, dict[str, int]] | None:
    """The path is matched as it was sent, so no encoding can make it mean another."""
    path = raw_path.decode("ascii", "replace")
    for allowed, pattern, handler in _PATTERNS:
        if method == allowed and path.isascii() and (found := pattern.fullmatch(path)):
            return handler, {name: int(value) for name, value in found.groupdict().items()}
    return None


async def respond(call: Call) -> Response:
    rule = find_rule(call.request.method, call.request.scope["raw_path"])
    if rule is None:
        raise ForbiddenError
    handler, call.ids = rule
    call.body = read_json(await call.request.body())
    await ownership.require_own_ids(call)
    return await handler(call)
