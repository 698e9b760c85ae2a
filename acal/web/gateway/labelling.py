"""Hands a logged-in, active annotator's request to the stream's rules."""

import asyncio
import logging
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from acal.campaign import checks, parts
from acal.errors import AcalError
from acal.store.joining import PartState
from acal.store.links import Standing
from acal.web.gateway.call import Call, ForbiddenError, Inbox
from acal.web.gateway.rules import respond
from acal.web.gateway.state import Gateway
from acal.web.gateway.stream.bodies import SentAnswer
from acal.web.gateway.stream.reading import GO_TO

_log = logging.getLogger(__name__)


async def labelling(request: Request) -> Response:
    gateway = Gateway.of(request)
    standing = await gateway.standing(request)
    if standing is None:
        return _refusal(request, 401, "/")
    if not standing.may_label or not (standing.inbox_id and standing.user_id):
        return _refusal(request, 403, "/")
    inbox = Inbox(
        id=standing.inbox_id,
        owner=standing.user_id,
        name=standing.email,
        waiting=standing.servable,
        under_quota=standing.under_quota,
        due_check=standing.due_check,
    )
    observer = _Observer(gateway, standing)
    try:
        return await respond(Call(request, inbox, gateway.studio, observer, gateway.seen(standing)))
    except ForbiddenError as refused:
        return _refusal(request, 403, refused.go_to)


def _refusal(request: Request, status: int, go_to: str | None) -> Response:
    if "text/html" in request.headers.get("accept", ""):
        return RedirectResponse(go_to or "/", 303)
    headers = {GO_TO: go_to} if go_to else None
    return JSONResponse({"detail": "That is not open to you."}, status, headers)


@dataclass
class _Observer:
    gateway: Gateway
    standing: Standing

    async def served(self, task: int) -> None:
        standing, placing = self.standing, self.gateway.placing_check
        if task == standing.due_check:
            await run_in_threadpool(checks.note_served, self.gateway.workspace, standing)
        elif standing.project_has_checks and not (
            standing.check or standing.annotator_id in placing
        ):
            # Ahead of its turn and apart from this request, so that no delay gives it away.
            placing[standing.annotator_id] = asyncio.create_task(self._place_check())

    async def answering(self, task: int, submission: SentAnswer) -> None:
        part = self.standing.part
        if task in self.standing.waiting:
            if part and part.state == PartState.JOINED and not submission.was_cancelled:
                project = self.gateway.project(self.standing)
                await run_in_threadpool(parts.note_answer, project, self.standing)
        else:
            result = None if submission.was_cancelled else submission.result
            arguments = (self.gateway.workspace, self.standing, task, result, submission.seconds)
            await run_in_threadpool(checks.grade, *arguments)

    def changed(self, *, is_new: bool = False) -> None:
        self.gateway.wake(None if is_new else self.standing.inbox_id)

    async def _place_check(self) -> None:
        try:
            await run_in_threadpool(checks.place_next, self.gateway.workspace, self.standing)
        except AcalError as error:
            _log.warning("An attention check could not be delivered. %s", error)
            await asyncio.sleep(60)
        finally:
            del self.gateway.placing_check[self.standing.annotator_id]
