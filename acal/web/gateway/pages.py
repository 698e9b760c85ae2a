"""An annotator's own pages: logging in, waiting, progress, instructions and withdrawing."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import wraps

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from acal.campaign import links, parts
from acal.campaign.parts import PATIENCE, OwnProgress, own_progress, own_summary
from acal.store.links import Standing
from acal.store.rows import now
from acal.web.gateway.rendering import notice, render
from acal.web.gateway.state import Gateway, log_in
from acal.web.guards import client_address

Page = Callable[[Request, Standing], Awaitable[Response]]

HOLD_SECONDS = 10
"""A newcomer's request waits this long for their first task, before the waiting page is shown."""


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
    gateway, until = Gateway.of(request), time.monotonic() + HOLD_SECONDS
    while not taken_back:
        if standing.may_label and gateway.has_work(standing):
            return RedirectResponse(_stream(standing), 303)
        if time.monotonic() >= until or not _is_newcomer(standing):
            break
        await asyncio.sleep(0.2)
        if (latest := await gateway.standing(request)) is None:
            return RedirectResponse("/", 303)
        standing = latest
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
    if not standing.may_label:
        return RedirectResponse("/", 303)
    return render("instructions.html", own=own)


@_for_annotator
async def finish(request: Request, standing: Standing) -> Response:
    gateway = Gateway.of(request)
    project, has_work = gateway.project(standing), gateway.has_work(standing)
    await run_in_threadpool(parts.stop_waiting, project, standing, has_work)
    gateway.wake(None)
    return RedirectResponse("/", 303)


@_for_annotator
async def withdraw(request: Request, standing: Standing) -> Response:
    gateway, own = Gateway.of(request), await _progress(request, standing)
    if own.consent is None or own.part is None:
        return notice("Ask your manager", "They added you, and can erase your answers.", 403)
    if request.method != "POST":
        return render("withdraw.html", own=own)
    part, earned = await run_in_threadpool(parts.withdraw, gateway.project(standing), standing)
    gateway.wake(None)
    request.session.clear()
    request.session["withdrawn"] = part.key
    return render("withdrawn.html", part=part, earned=earned)


@_for_annotator
async def log_out(request: Request, standing: Standing) -> Response:
    await run_in_threadpool(links.end_sessions, Gateway.of(request).workspace, standing)
    request.session.clear()
    return notice("You are logged out", "Your personal link logs you in again.")


async def _progress(request: Request, standing: Standing) -> OwnProgress:
    gateway = Gateway.of(request)
    has_work = gateway.has_work(standing)
    return await run_in_threadpool(own_progress, gateway.project(standing), standing, has_work)


async def _progress_page(request: Request, standing: Standing, **values: bool) -> Response:
    """The only page with the completion code, and so the only place where a part becomes done."""
    gateway = Gateway.of(request)
    project, has_work = gateway.project(standing), gateway.has_work(standing)
    own = await run_in_threadpool(parts.show_progress, project, standing, has_work)
    may_go_back = standing.may_label and standing.inbox_id and standing.answered
    back = f"{_stream(standing)}#back" if may_go_back else None
    return render("progress.html", own=own, back=back, **values)


def _is_newcomer(standing: Standing) -> bool:
    part = standing.part
    is_new = part is not None and now() - part.since < PATIENCE
    return is_new and standing.may_label and not standing.answered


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
