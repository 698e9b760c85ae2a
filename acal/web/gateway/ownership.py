"""Whether what a request names belongs to the annotator's inbox."""

import re
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from acal.campaign import marks
from acal.web.gateway.state import Call, ForbiddenError
from acal.web.gateway.upstream import Json

TAKEN_BACK = "/?note=taken-back"
LATELY_SHOWN = 10
"""How far back a task may still get a first answer once it has left the stream."""

_FRESH_SECONDS = 60  # Less than a restore takes, after which an id can name another answer.
_MOST_IDS = 10  # Each can cost a request to Label Studio.
_ID = re.compile(r"[0-9]{1,10}")


async def require_own_ids(call: Call) -> None:
    """Refuse unless every id in the path, the query and the body is the annotator's."""
    named = list(_named(call))
    if len(named) > _MOST_IDS:
        raise ForbiddenError
    for name, value in named:
        if not (_ID.fullmatch(str(value)) and await _OWNS[name](call, int(str(value)))):
            raise ForbiddenError


def is_own_answer(call: Call, annotation: Json) -> bool:
    """A withdrawn copy has a skip in its owner's name too, which is not theirs to touch."""
    author = annotation["completed_by"]
    author = author.get("id") if isinstance(author, dict) else author
    return author == call.owner and not is_marker(annotation)


def is_marker(annotation: Json) -> bool:
    return bool(annotation.get("import_id") == marks.WITHDRAWN and annotation["was_cancelled"])


async def own_answer(call: Call, task: int) -> Json | None:
    record = await call.read(f"/api/tasks/{task}/")
    own = [a for a in record["annotations"] if is_own_answer(call, a)] if record else []
    return max(own, key=lambda answer: (not answer["was_cancelled"], answer["id"]), default=None)


async def annotation_record(call: Call, annotation: int) -> Any:
    if call.seen.last_answer:
        shown_at, record = call.seen.last_answer
        if record["id"] == annotation and time.monotonic() - shown_at < _FRESH_SECONDS:
            return record
    return await call.read(f"/api/annotations/{annotation}/")


async def history(call: Call) -> list[Json]:
    """The tasks that the gateway has served from this inbox, oldest first."""
    return await call.read(f"/api/projects/{call.inbox}/label-stream-history/") or []


async def require_late_answer(call: Call, task: int) -> None:
    """A task that was on screen when it was withdrawn, or skipped just now, can be answered.

    No other that has left the stream can, or an annotator could get round their limits.
    """
    lately = [entry["taskId"] for entry in (await history(call))[-LATELY_SHOWN:]]
    if task not in lately or not call.standing.under_quota:
        raise ForbiddenError(TAKEN_BACK)


async def _project(call: Call, project: int) -> bool:
    return project == call.inbox


async def _user(call: Call, user: int) -> bool:
    return user == call.owner


async def _task(call: Call, task: int) -> bool:
    if task in call.standing.servable:
        return True
    record = await call.read(f"/api/tasks/{task}/")
    return record is not None and record["project"] == call.inbox


async def _annotation(call: Call, annotation: int) -> bool:
    record = await annotation_record(call, annotation)
    if record is None or record["project"] != call.inbox:
        return False
    return is_own_answer(call, record) and call.ids.get("task", record["task"]) == record["task"]


async def _draft(call: Call, draft: int) -> bool:
    if draft in call.seen.drafts:
        return True
    record = await call.read(f"/api/drafts/{draft}/")
    if record is None or record["user"] != call.studio.credentials.email:
        return False
    return await _task(call, record["task"])


async def _draft_or_none(call: Call, draft: int) -> bool:
    """An answer names its draft, and must not be lost because that has gone."""
    return await _draft(call, draft) or await call.read(f"/api/drafts/{draft}/") is None


async def _never(call: Call, _: int) -> bool:
    return False


# Each name under which Label Studio or its pages pass an id.
_OWNS: dict[str, Callable[[Call, int], Awaitable[bool]]] = {
    **dict.fromkeys(("project", "projectId"), _project),
    **dict.fromkeys(("task", "taskID"), _task),
    **dict.fromkeys(("annotation", "annotationID", "parent_annotation"), _annotation),
    **dict.fromkeys(("completed_by", "updated_by", "last_created_by", "user"), _user),
    "draft": _draft,
    "draft_id": _draft_or_none,
    "parent_prediction": _never,
}


def _named(call: Call) -> Iterator[tuple[str, object]]:
    yield from call.ids.items()
    for name, value in (*call.request.query_params.multi_items(), *call.body.items()):
        if name in _OWNS and value not in (None, 0):
            yield name, value
