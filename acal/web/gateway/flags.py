"""The page on which an annotator flags the task that they have on screen."""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from acal.campaign.flags import LONGEST_COMMENT, raise_flag
from acal.store.flags import FlagReason
from acal.store.links import Standing
from acal.web.gateway import ownership, stream
from acal.web.gateway.pages import for_annotator, number_in, own_form, render
from acal.web.gateway.state import Call, ForbiddenError, Gateway


@for_annotator
async def flag(request: Request, standing: Standing) -> Response:
    """The task comes by POST, as its id in an address could give an attention check away."""
    form = await own_form(request)
    task, seconds = number_in(form, "task"), number_in(form, "seconds") or 0
    if not (task and standing.may_label and standing.inbox_id and standing.user_id):
        return RedirectResponse("/", 303)
    if form.get("reason") not in tuple(FlagReason):
        return render("flag.html", task=task, seconds=seconds, longest=LONGEST_COMMENT)
    gateway = Gateway.of(request)
    skip = {"result": [], "was_cancelled": True, "lead_time": seconds}
    call = Call(
        request, gateway, standing, standing.inbox_id, standing.user_id, {"task": task}, skip
    )
    try:
        await ownership.require_own_ids(call)
        # An answer that they gave before they went back to flag it stays.
        await stream.submit(call)
    except ForbiddenError as refused:
        return RedirectResponse(refused.go_to or "/", 303)
    reason, comment = FlagReason(str(form["reason"])), str(form.get("comment", ""))
    await run_in_threadpool(raise_flag, gateway.project(standing), standing, task, reason, comment)
    gateway.wake(None)
    return RedirectResponse("/#flagged", 303)


ROUTES = [Route("/flag", flag, methods=["GET", "POST"])]
