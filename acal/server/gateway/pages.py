"""An annotator's own pages: logging in, waiting, progress, instructions and withdrawing."""

import time
from collections.abc import Awaitable, Callable
from functools import wraps

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from acal.manage import joining, links
from acal.server.gateway.rendering import notice, render
from acal.server.gateway.state import Gateway, log_in
from acal.server.throttle import client_address
from acal.store.annotators import Status
from acal.store.links import Standing
from acal.views.own_progress import OwnProgress, own_progress, own_summary

Page = Callable[[Request, Standing], Awaitable[Response]]


def _for_annotator(page: Page) -> Callable[[Request], Awaitable[Response]]:
    @wraps(page)
    async def endpoint(request: Request) -> Response:
        standing = await Gateway.of(request).standing(request)
        if standing is None:
            advice = "Open the link that you were given. If it no longer works, ask for a new one."
            return notice("You are not logged in", advice, 401)
        return await page(request, standing)

    return endpoint


async def follow_link(request: Request) -> Response:
    gateway = Gateway.of(request)
    await gateway.limits.count("links", client_address(request))
    key = await run_in_threadpool(
        links.session_key, gateway.workspace, request.path_params["token"]
    )
    if key is None:
        advice = "It has expired or been replaced, or part of it is missing. Ask for a new one."
        return notice("This link does not work", advice, 404)
    # Otherwise any site could send someone to label under another's name.
    unconfirmed = request.method != "POST" and request.session.get("key") != key
    if unconfirmed and (other := await gateway.standing(request)):
        return render("switch.html", email=other.email)
    log_in(request, key)
    return RedirectResponse("/", 303)


@_for_annotator
async def home(request: Request, standing: Standing) -> Response:
    """On to the stream if there is work, and else the reason why not."""
    request.session["renewed"] = int(time.time())
    taken_back = request.query_params.get("note") == "taken-back"
    has_work = standing.status == Status.ACTIVE and Gateway.of(request).has_work(standing)
    if has_work and not taken_back:
        return RedirectResponse(_stream(standing), 303)
    return await _progress_page(request, standing, goes_on=not taken_back, taken_back=taken_back)


@_for_annotator
async def progress(request: Request, standing: Standing) -> Response:
    return await _progress_page(request, standing, goes_on=False, taken_back=False)


@_for_annotator
async def progress_summary(request: Request, standing: Standing) -> Response:
    gateway = Gateway.of(request)
    summary = await run_in_threadpool(lambda: own_summary(gateway.project(standing), standing))
    return JSONResponse({"summary": summary})


@_for_annotator
async def instructions(request: Request, standing: Standing) -> Response:
    own = await _progress(request, standing)
    if standing.status != Status.ACTIVE:
        return RedirectResponse("/", 303)
    return render("instructions.html", own=own)


@_for_annotator
async def finish(request: Request, standing: Standing) -> Response:
    if (await _progress(request, standing)).may_finish:
        await run_in_threadpool(joining.finish_early, Gateway.of(request).workspace, standing)
    return RedirectResponse("/", 303)


@_for_annotator
async def withdraw(request: Request, standing: Standing) -> Response:
    gateway, own = Gateway.of(request), await _progress(request, standing)
    if own.consent is None:
        return notice("Ask your manager", "They added you, and can erase your answers.", 403)
    if request.method != "POST":
        return render("withdraw.html", own=own)
    await run_in_threadpool(joining.withdraw, gateway.workspace, standing)
    gateway.wake(None)
    request.session.clear()
    return notice("You have withdrawn", "Your answers and your details are being erased.")


@_for_annotator
async def log_out(request: Request, standing: Standing) -> Response:
    await run_in_threadpool(links.end_sessions, Gateway.of(request).workspace, standing)
    request.session.clear()
    return notice("You are logged out", "Your personal link logs you in again.")


async def _progress(request: Request, standing: Standing) -> OwnProgress:
    gateway = Gateway.of(request)
    has_work = gateway.has_work(standing)
    return await run_in_threadpool(own_progress, gateway.workspace, standing, has_work)


async def _progress_page(request: Request, standing: Standing, **values: bool) -> Response:
    own = await _progress(request, standing)
    may_go_back = standing.status == Status.ACTIVE and standing.inbox_id and standing.answered
    back = f"{_stream(standing)}#back" if may_go_back else None
    return render("progress.html", own=own, back=back, **values)


def _stream(standing: Standing) -> str:
    return f"/projects/{standing.inbox_id}/data?labeling=1"


ROUTES = [
    Route("/", home),
    Route("/link/{token}", follow_link, methods=["GET", "POST"]),
    Route("/progress", progress),
    Route("/progress.json", progress_summary),
    Route("/instructions", instructions),
    Route("/finish", finish, methods=["POST"]),
    Route("/withdraw", withdraw, methods=["GET", "POST"]),
    Route("/logout", log_out, methods=["POST"]),
]
