"""The gateway's web application."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.errors import ServerErrorMiddleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route, request_response
from starlette.staticfiles import StaticFiles

from acal.campaign.views.links import gateway_url
from acal.campaign.workspace.workspace import Workspace
from acal.errors import AcalError
from acal.web.gateway import joining, pages
from acal.web.gateway.guards import SameOriginOnly
from acal.web.gateway.labelling import labelling
from acal.web.gateway.rendering import render
from acal.web.gateway.state import Gateway
from acal.web.limits import MOST_OPEN_MEGABYTES, BodyLimit

_log = logging.getLogger(__name__)

SESSION_SECONDS = 14 * 86_400


def create_gateway(workspace: Workspace, wake: Callable[[int | None], None]) -> Starlette:
    """`wake` starts a pass of the loop, which reads the inbox that it names."""
    gateway, url = Gateway(workspace, wake), gateway_url(workspace.deployment)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        logging_in = asyncio.create_task(gateway.log_in_early())
        yield
        logging_in.cancel()

    sessions = Middleware(
        SessionMiddleware,
        secret_key=gateway.keys.cookie_key,
        # Cookies ignore ports, and one host can run two installations.
        session_cookie=f"acal_annotator_{workspace.deployment.gateway_port}",
        max_age=SESSION_SECONDS,
        https_only=url.startswith("https:"),
    )
    app = Starlette(
        routes=[
            *pages.ROUTES,
            *joining.ROUTES,
            Route("/health", lambda _: JSONResponse({"status": "UP"})),
            Mount("/acal", StaticFiles(directory=Path(__file__).with_name("assets"))),
            Mount("/", request_response(labelling)),
        ],
        middleware=[
            Middleware(SameOriginOnly, public_url=url),
            # Inside the guard, so that the page of a failure has its headers too.
            Middleware(ServerErrorMiddleware, handler=_failed),
            Middleware(BodyLimit, megabytes=lambda _: MOST_OPEN_MEGABYTES, refuse=_refused),
            sessions,
        ],
        exception_handlers={
            HTTPException: _refused,
            AcalError: _unavailable,
            ClientDisconnect: lambda *_: Response(status_code=400),
        },
        lifespan=lifespan,
    )
    app.state.gateway = gateway
    return app


def _refused(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    is_bare = error.detail == HTTPStatus(error.status_code).phrase
    text = "There is no such page." if is_bare else error.detail
    response = _problem(request, "That did not work", text, error.status_code)
    response.headers.update(error.headers or {})
    return response


def _unavailable(request: Request, error: Exception) -> Response:
    # The cause names private addresses, so only the log has it.
    _log.warning("The gateway could not serve an annotator. %s", error)
    advice = "What you have submitted is safe. This page tries again by itself."
    response = _problem(request, "The server is busy or restarting", advice, 503)
    response.headers["refresh"] = "5"
    return response


def _failed(request: Request, error: Exception) -> Response:
    """The server logs the traceback once this is sent. No address is logged: links are secrets."""
    _log.error("The gateway failed on a request, with %s.", type(error).__name__)
    advice = (
        "The fault is ours, and what you submitted before is safe. Try again, and if this goes on, "
        "tell whoever runs the study."
    )
    return _problem(request, "Something went wrong", advice, 500)


def _problem(request: Request, heading: str, text: str, status: int) -> Response:
    if "text/html" in request.headers.get("accept", ""):
        return render("problem.html", status, heading=heading, text=text)
    return JSONResponse({"detail": text}, status)
