"""What the gateway does with each request that the rules allow: reading, and then writing.

A handler makes a new request to Label Studio, always in the annotator's name, and shows them only
the listed fields of the reply.
"""

import asyncio
import logging
import re
import time
import uuid
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse, JSONResponse, Response

from acal.campaign import checks, parts, practice
from acal.errors import AcalError
from acal.store.joining import PartState
from acal.store.links import Standing
from acal.web.gateway import files, ownership
from acal.web.gateway.state import Call, ForbiddenError, Gateway
from acal.web.gateway.upstream import Json

_log = logging.getLogger(__name__)

GO_TO = "x-acal-go-to"
"""A header that stream.js follows."""

_SETTINGS = re.compile(r'<script id="app-settings".*?</script>', re.DOTALL)
_HOSTNAME = re.compile(r'\bhostname: "([^"]+)"')
_PRIVATE_SETTINGS = re.compile(r"\b(server_id|local_files_document_root|sentry_dsn): .*,")
_OWN_ASSETS = (
    '<link rel="stylesheet" href="/acal/stream.css"><script src="/acal/stream.js"></script>'
)
_PROJECT = (
    *("id", "title", "label_config", "expert_instruction", "show_instruction"),
    *("show_skip_button", "enable_empty_annotation", "config_has_control_tags"),
)
_WORK = ("id", "result", "lead_time", "task", "created_at", "updated_at", "created_ago")
_COLUMN = ("id", "title", "type", "target", "parent", "children", "visibility_defaults")
_NAMESPACE = uuid.UUID("7c1f3b52-9a0e-4d7b-8b64-2f0d5c9e1a37")
_YEAR_SECONDS = 365 * 86_400


async def page(call: Call) -> Response:
    """Label Studio's own page, with links that lead back here and a bar of ours for its menus."""
    response = await call.studio.fetch("GET", f"/projects/{call.inbox}/data/")
    text = response.text
    if not (response.is_success and _SETTINGS.search(text)):
        raise AcalError(
            f"Label Studio's labelling page for project {call.inbox} is not one that the "
            f"gateway knows (HTTP {response.status_code}). Check its log and its version."
        )
    if hostname := _HOSTNAME.search(text):
        call.studio.addresses.add(hostname[1])
        text = text.replace(hostname[1], "")
    text = text.replace(call.studio.credentials.email.partition("@")[0], "annotator")
    text = _PRIVATE_SETTINGS.sub(r"\1: null,", text)
    return HTMLResponse(_SETTINGS.sub(lambda settings: settings[0] + _OWN_ASSETS, text))


async def whoami(call: Call) -> Response:
    return JSONResponse(_shown_user(call) | {"permissions": [], "custom_hotkeys": {}})


async def project(call: Call) -> Response:
    _, record = await call.studio.call("GET", f"/api/projects/{call.inbox}/")
    return JSONResponse(files.admit(call, _only(record, _PROJECT)))


async def columns(call: Call) -> Response:
    _, record = await call.studio.call("GET", f"/api/dm/columns/?project={call.inbox}")
    # The others list the project's annotators and models.
    kept = (c for c in record["columns"] if c["id"] in ("id", "data") or c.get("parent") == "data")
    return JSONResponse({"columns": [_only(column, _COLUMN) for column in kept]})


async def history(call: Call) -> Response:
    """Going back passes over what has been withdrawn or flagged, and over practice."""
    entries, left = await ownership.history(call), await run_in_threadpool(_left_behind, call)
    return JSONResponse(
        [
            {"taskId": entry["taskId"], "annotationId": entry["annotationId"]}
            for entry in entries
            if entry["taskId"] in call.standing.servable or entry["annotationId"]
            if entry["taskId"] not in left
        ]
    )


def _left_behind(call: Call) -> set[int]:
    own = call.standing.annotator_id
    with call.gateway.project(call.standing).store() as store:
        practised = store.checks.copies(own, practice=True)
        left = {one.studio_id for one in practised if one.outcome and one.inbox_id == call.inbox}
        return left | store.flags.copies_in(call.inbox, own)


async def task(call: Call) -> Response:
    task_id = call.ids["task"]
    record = await call.read(f"/api/tasks/{task_id}/")
    if record is None or record["project"] != call.inbox:
        raise ForbiddenError(ownership.TAKEN_BACK)
    if task_id not in call.standing.servable and not await ownership.own_answer(call, task_id):
        if any(map(ownership.is_marker, record["annotations"])):
            raise ForbiddenError(ownership.TAKEN_BACK)
        await ownership.require_late_answer(call, task_id)
    return JSONResponse(_shown_task(call, record))


async def next_task(call: Call) -> Response:
    # The same route deletes tasks and annotations, under other ids.
    if call.request.query_params.getlist("id") != ["next_task"]:
        raise ForbiddenError
    standing, record = call.standing, None
    if page := await call.gateway.page_before_task(standing):
        return _no_task(page)
    if standing.due_check is not None:
        record = await _first_of(call, [standing.due_check])
        await _note_served(call, standing.due_check)
    record = record or await _first_of(call, standing.servable)
    if record is None:
        if standing.is_practising:
            await run_in_threadpool(practice.note_lost, call.gateway.project(standing), standing)
        call.seen.exhausted = time.monotonic(), frozenset(standing.servable)
        return _no_task("/")
    call.seen.answered.discard(record["id"])
    await _note_served(call, record["id"])
    return JSONResponse(_shown_task(call, record))


def _no_task(go_to: str) -> Response:
    return JSONResponse({"detail": "There is no task just now."}, 404, {GO_TO: go_to})


async def _first_of(call: Call, tasks: Sequence[int]) -> Json | None:
    """Label Studio's choice among these, leaving out what the annotator has answered."""
    if not tasks:
        return None
    unanswered = {"filter": "filter:tasks:annotators", "operator": "not_contains"}
    unanswered |= {"type": "List", "value": str(call.owner)}
    body = {
        "selectedItems": {"all": False, "included": list(tasks)},
        "filters": {"conjunction": "and", "items": [unanswered]},
        "ordering": ["tasks:id"],
    }
    path = f"/api/dm/actions/?id=next_task&project={call.inbox}"
    record: Json | None = (await call.studio.call("POST", path, body, also=404))[1]
    return record


async def _note_served(call: Call, task: int) -> None:
    gateway, standing = call.gateway, call.standing
    if task == standing.due_check:
        await run_in_threadpool(checks.note_served, gateway.project(standing), standing, task)
    elif standing.project_has_checks and not (
        standing.check or standing.is_practising or standing.annotator_id in gateway.placing_check
    ):
        # Ahead of its time and apart from this request, so that no delay gives it away.
        placing = asyncio.create_task(_place_check(gateway, standing))
        gateway.placing_check[standing.annotator_id] = placing


async def _place_check(gateway: Gateway, standing: Standing) -> None:
    try:
        await run_in_threadpool(checks.place_next, gateway.project(standing), standing)
    except AcalError as error:
        _log.warning("An attention check could not be delivered. %s", error)
        await asyncio.sleep(60)
    finally:
        del gateway.placing_check[standing.annotator_id]


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow")


class _Value(_Strict):
    """The fields that acal reads later. A wrong type there would stop the loop for everyone."""

    choices: list[str] | list[list[str]] = []
    taxonomy: list[list[str]] = []
    text: list[str] | str = ""
    rating: Annotated[int, Field(ge=0, le=1000)] | None = None
    number: Annotated[float, Field(gt=-1e15, lt=1e15)] | None = None


class _Region(_Strict):
    type: str
    from_name: str = ""
    to_name: str = ""
    value: _Value = _Value()
    meta: dict[str, Any] | None = None


class SentAnswer(BaseModel, strict=True):
    """An answer, a skip or a draft. Label Studio accepts many more fields, and none goes on."""

    result: list[dict[str, Any]]
    lead_time: Annotated[float, Field(ge=-_YEAR_SECONDS, le=_YEAR_SECONDS)] | None = None
    was_cancelled: bool = False
    was_postponed: bool = False

    @property
    def seconds(self) -> float:
        return max(self.lead_time or 0, 0)


def _sent(body: dict[str, Any]) -> SentAnswer:
    try:
        sent = SentAnswer.model_validate(body)
        for part in sent.result:
            # acal's own marks stand there, such as that of a final label.
            if _Region.model_validate(part).meta:
                part["meta"].pop("acal", None)
    except ValidationError:
        raise HTTPException(400, "That is not an answer as Label Studio's form makes it.") from None
    return sent


async def submit(call: Call) -> Response:
    """Sent twice, from two tabs or after a lost reply, it still makes one annotation."""
    task, sent = call.ids["task"], _sent(call.body)
    if task not in call.standing.servable:
        if earlier := await ownership.own_answer(call, task):
            return await _repeat(call, earlier, sent)
        await ownership.require_late_answer(call, task)
    await _note_answer(call, task, sent, 0)
    body = _fields(sent) | {
        "completed_by": call.owner,
        "unique_id": str(uuid.uuid5(_NAMESPACE, f"{call.inbox}/{task}/{call.owner}")),
        "draft_id": int(call.body.get("draft_id") or 0),
    }
    _, record = await call.studio.call("POST", f"/api/tasks/{task}/annotations/", body, also=409)
    if record is None:
        current = await call.studio.read(f"/api/tasks/{task}/")
        own = (a for a in current["annotations"] if ownership.is_own_answer(call, a))
        if (earlier := next(own, None)) is None:
            raise ForbiddenError(ownership.TAKEN_BACK)
        return await _repeat(call, earlier, sent)
    call.seen.drafts.discard(body["draft_id"])
    if not sent.was_cancelled:
        call.seen.answered.add(task)
    call.gateway.wake(None)  # It moves the inbox's counters, by which the loop finds it unaided.
    return JSONResponse(_shown_answer(call, record), 201)


async def correct(call: Call) -> Response:
    earlier = await ownership.annotation_record(call, call.ids["annotation"])
    return await _replace(call, earlier, _sent(call.body))


async def cancel_skip(call: Call) -> Response:
    """The stream deletes a skip to answer after all. It never deletes an answer."""
    path = f"/api/annotations/{call.ids['annotation']}/"
    skip = await ownership.annotation_record(call, call.ids["annotation"])
    if not skip["was_cancelled"]:
        raise ForbiddenError
    await ownership.require_late_answer(call, skip["task"])
    await call.studio.call("DELETE", path, also=404)
    call.gateway.wake(call.inbox)
    return Response(status_code=204)


async def start_draft(call: Call) -> Response:
    of_answer = f"/annotations/{call.ids['annotation']}" if "annotation" in call.ids else ""
    path = f"/api/tasks/{call.ids['task']}{of_answer}/drafts"
    _, record = await call.studio.call("POST", path, _draft_fields(call))
    return JSONResponse(_shown_draft(call, record), 201)


async def change_draft(call: Call) -> Response:
    # Cancelling a skip detaches its draft, and sends nothing else.
    detaching = "result" not in call.body and "annotation" in call.body
    body = {"annotation": None} if detaching else _draft_fields(call)
    _, record = await call.studio.call("PATCH", f"/api/drafts/{call.ids['draft']}/", body, also=404)
    if record is None:
        raise ForbiddenError
    return JSONResponse(_shown_draft(call, record))


async def delete_draft(call: Call) -> Response:
    await call.studio.call("DELETE", f"/api/drafts/{call.ids['draft']}/", also=404)
    call.seen.drafts.discard(call.ids["draft"])
    return Response(status_code=204)


async def _repeat(call: Call, earlier: Json, sent: SentAnswer) -> Response:
    if sent.result == earlier["result"] and not earlier["was_cancelled"]:
        return JSONResponse(_shown_answer(call, earlier))
    return await _replace(call, earlier, sent)


async def _replace(call: Call, earlier: Json, sent: SentAnswer) -> Response:
    # Skip on an earlier task only moves on. An answer is paid work, and it stays.
    if sent.was_cancelled:
        return JSONResponse(_shown_answer(call, earlier))
    if earlier["was_cancelled"]:
        await ownership.require_late_answer(call, earlier["task"])
    await _note_answer(call, earlier["task"], sent, earlier.get("lead_time") or 0)
    path = f"/api/annotations/{earlier['id']}/"
    _, record = await call.studio.call("PATCH", path, _fields(sent))
    call.gateway.wake(call.inbox)
    return JSONResponse(_shown_answer(call, record))


async def _note_answer(call: Call, task: int, sent: SentAnswer, stored_seconds: float) -> None:
    """Before Label Studio has it. A task that is not among their assignments may be a check."""
    sent.lead_time = call.seen.stopwatch.believed(task, sent.seconds, stored_seconds)
    standing, project = call.standing, call.gateway.project(call.standing)
    if task not in standing.waiting:
        result = None if sent.was_cancelled else sent.result
        await run_in_threadpool(checks.grade, project, standing, task, result, sent.seconds)
    elif standing.part and standing.part.state == PartState.JOINED and not sent.was_cancelled:
        await run_in_threadpool(parts.note_answer, project, standing)


def _fields(sent: SentAnswer) -> Json:
    return {"result": sent.result, "lead_time": sent.seconds, "was_cancelled": sent.was_cancelled}


def _draft_fields(call: Call) -> Json:
    sent = _sent(call.body)
    postponed = {"was_postponed": True} if sent.was_postponed else {}
    return {"result": sent.result, "lead_time": sent.seconds} | postponed


def _shown_user(call: Call) -> Json:
    name = call.standing.email
    names = {"email": name, "username": name, "first_name": "", "last_name": ""}
    return {"id": call.owner, **names, "initials": name[:2], "avatar": None}


def _shown_task(call: Call, record: Json) -> Json:
    """Its `meta` would tell the random sample and the attention checks from other tasks."""
    account = call.studio.credentials.email
    return {
        **_only(record, ("id", "project", "allow_postpone")),
        "data": files.admit(call, record["data"]),
        "annotations": [
            _shown_answer(call, a)
            for a in record["annotations"]
            if ownership.is_own_answer(call, a)
        ],
        "drafts": [_shown_draft(call, d) for d in record["drafts"] if d["user"] == account],
        "predictions": [],
    }


def _shown_answer(call: Call, record: Json) -> Json:
    call.seen.last_answer = None if record["was_cancelled"] else (time.monotonic(), record)
    author = {"completed_by": _shown_user(call), "created_username": call.standing.email}
    return _only(record, (*_WORK, "was_cancelled")) | author


def _shown_draft(call: Call, record: Json) -> Json:
    call.seen.drafts.add(record["id"])
    author = dict.fromkeys(("user", "created_username"), call.standing.email)
    return _only(record, (*_WORK, "annotation", "was_postponed")) | author


def _only(record: Json, fields: Iterable[str]) -> Json:
    return {name: record[name] for name in fields if name in record}
