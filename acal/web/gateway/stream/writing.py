"""The requests that write: answers, skips and drafts, always in the annotator's name."""

import uuid

from starlette.responses import JSONResponse, Response

from acal.web.gateway import ownership
from acal.web.gateway.call import Call, ForbiddenError
from acal.web.gateway.stream import shown
from acal.web.gateway.stream.bodies import SentAnswer, submission
from acal.web.gateway.upstream import Json

_NAMESPACE = uuid.UUID("7c1f3b52-9a0e-4d7b-8b64-2f0d5c9e1a37")


async def submit(call: Call) -> Response:
    """Sent twice, from two tabs or after a lost reply, it still makes one annotation."""
    task, inbox, sent = call.ids["task"], call.inbox, submission(call.body)
    if task not in inbox.waiting:
        if earlier := await ownership.own_answer(call, task):
            return await _repeat(call, earlier, sent)
        await ownership.require_late_answer(call, task)
    _hold_time(call, task, sent, 0)
    await call.observer.answering(task, sent)
    body = _fields(sent) | {
        "completed_by": inbox.owner,
        "unique_id": str(uuid.uuid5(_NAMESPACE, f"{inbox.id}/{task}/{inbox.owner}")),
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
    call.observer.changed(is_new=True)
    return JSONResponse(shown.answer(call, record), 201)


async def correct(call: Call) -> Response:
    earlier = await ownership.annotation_record(call, call.ids["annotation"])
    return await _replace(call, earlier, submission(call.body))


async def cancel_skip(call: Call) -> Response:
    """The stream deletes a skip to answer after all. It never deletes an answer."""
    path = f"/api/annotations/{call.ids['annotation']}/"
    skip = await ownership.annotation_record(call, call.ids["annotation"])
    if not skip["was_cancelled"]:
        raise ForbiddenError
    await ownership.require_late_answer(call, skip["task"])
    await call.studio.call("DELETE", path, also=404)
    call.observer.changed()
    return Response(status_code=204)


async def start_draft(call: Call) -> Response:
    of_answer = f"/annotations/{call.ids['annotation']}" if "annotation" in call.ids else ""
    path = f"/api/tasks/{call.ids['task']}{of_answer}/drafts"
    _, record = await call.studio.call("POST", path, _draft_fields(call))
    return JSONResponse(shown.draft(call, record), 201)


async def change_draft(call: Call) -> Response:
    # Cancelling a skip detaches its draft, and sends nothing else.
    detaching = "result" not in call.body and "annotation" in call.body
    body = {"annotation": None} if detaching else _draft_fields(call)
    _, record = await call.studio.call("PATCH", f"/api/drafts/{call.ids['draft']}/", body, also=404)
    if record is None:
        raise ForbiddenError
    return JSONResponse(shown.draft(call, record))


async def delete_draft(call: Call) -> Response:
    await call.studio.call("DELETE", f"/api/drafts/{call.ids['draft']}/", also=404)
    call.seen.drafts.discard(call.ids["draft"])
    return Response(status_code=204)


async def _repeat(call: Call, earlier: Json, sent: SentAnswer) -> Response:
    if sent.result == earlier["result"] and not earlier["was_cancelled"]:
        return JSONResponse(shown.answer(call, earlier))
    return await _replace(call, earlier, sent)


async def _replace(call: Call, earlier: Json, sent: SentAnswer) -> Response:
    # Skip on an earlier task only moves on. An answer is paid work, and it stays.
    if sent.was_cancelled:
        return JSONResponse(shown.answer(call, earlier))
    if earlier["was_cancelled"]:
        await ownership.require_late_answer(call, earlier["task"])
    _hold_time(call, earlier["task"], sent, earlier.get("lead_time") or 0)
    await call.observer.answering(earlier["task"], sent)
    path = f"/api/annotations/{earlier['id']}/"
    _, record = await call.studio.call("PATCH", path, _fields(sent))
    call.observer.changed()
    return JSONResponse(shown.answer(call, record))


def _hold_time(call: Call, task: int, sent: SentAnswer, stored: float) -> None:
    sent.lead_time = call.seen.stopwatch.believed(task, sent.seconds, stored)


def _fields(sent: SentAnswer) -> Json:
    return {"result": sent.result, "lead_time": sent.seconds, "was_cancelled": sent.was_cancelled}


def _draft_fields(call: Call) -> Json:
    sent = submission(call.body)
    postponed = {"was_postponed": True} if sent.was_postponed else {}
    return {"result": sent.result, "lead_time": sent.seconds} | postponed
