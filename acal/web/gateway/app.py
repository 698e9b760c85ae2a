"""The gateway's web application, and the thread on which it runs beside the rest of `acal up`."""

import asyncio
import logging
import socket
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.errors import ServerErrorMiddleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route, request_response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from acal.campaign.links import gateway_url, issue_missing_links
from acal.campaign.settings.fields import GATEWAY_SETTINGS, Deployment
from acal.campaign.workspace import Workspace
from acal.errors import AcalError, describe
from acal.web.gateway import flags, pages, practice, rules
from acal.web.gateway.state import Gateway, Limits, Wake
from acal.web.guards import MOST_OPEN_MEGABYTES, BodyLimit
from acal.web.ports import listen

_log = logging.getLogger(__name__)

_SESSION_SECONDS = 14 * 86_400
_STOP_SECONDS = 5
_FOLLOW_SECONDS = 0.5
_SPARE_PORTS = 100
_LIMITS = Limits()
_HEADERS = {
    "cache-control": "no-store",
    # A link holds a secret, which no other site may learn.
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "SAMEORIGIN",
    "cross-origin-resource-policy": "same-origin",
    "x-robots-tag": "noindex",
}
_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")


def create_gateway(workspace: Workspace, wake: Wake, limits: Limits = _LIMITS) -> Starlette:
    gateway, url = Gateway(workspace, wake, limits), gateway_url(workspace.deployment)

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
        max_age=_SESSION_SECONDS,
        https_only=url.startswith("https:"),
    )
    app = Starlette(
        routes=[
            *pages.ROUTES,
            *practice.ROUTES,
            *flags.ROUTES,
            Route("/health", lambda _: JSONResponse({"status": "UP"})),
            Mount("/acal", StaticFiles(directory=Path(__file__).with_name("assets"))),
            Mount("/", request_response(rules.respond)),
        ],
        middleware=[
            Middleware(_SameOriginOnly, public_url=url),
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


class _SameOriginOnly:
    """Another site may link to a page, and do nothing else."""

    def __init__(self, app: ASGIApp, public_url: str) -> None:
        self._app, self._host = app, urlsplit(public_url).netloc

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] == "http" and not self._allows(scope["method"], Headers(scope=scope)):
            refusal = PlainTextResponse("Only this site's own pages may ask for that.", 403)
            await refusal(scope, receive, with_headers)
        else:
            await self._app(scope, receive, with_headers)

    def _allows(self, method: str, headers: Headers) -> bool:
        if any(name in headers for name in _OVERRIDES):
            return False
        if site := headers.get("sec-fetch-site"):
            is_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
            return is_link or site in ("same-origin", "none")
        # Browsers send that header only to HTTPS and loopback, but always an origin with a write.
        origin = headers.get("origin")
        return origin is None or origin.partition("://")[2] in (headers.get("host"), self._host)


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
        return pages.render("notice.html", status, heading=heading, text=text, way_back=True)
    return JSONResponse({"detail": text}, status)


@contextmanager
def serving_gateway(
    workspace: Workspace, wake: Wake, limits: Limits = _LIMITS
) -> Iterator[str | None]:
    """Its address, or None if it is off. It starts again whenever its settings change."""
    stopping = threading.Event()
    with ExitStack() as server:
        served = server.enter_context(_serving(workspace, wake, limits))

        def follow(served: Deployment | None) -> None:
            problem = None
            while not stopping.wait(_FOLLOW_SECONDS):
                if served and _place(served) == _place(workspace.deployment):
                    continue
                server.close()
                try:
                    served, problem = server.enter_context(_serving(workspace, wake, limits)), None
                except Exception as error:
                    if describe(error) != problem:
                        unforeseen = not isinstance(error, AcalError)
                        _log.error("The gateway is down. %s", error, exc_info=unforeseen)
                    served, problem = None, describe(error)
                else:
                    _log.info("The gateway is %s.", served.gateway_address or "off")

        follower = threading.Thread(target=follow, args=(served,), name="gateway-settings")
        follower.start()
        try:
            yield served.gateway_address
        finally:
            stopping.set()
            follower.join()


def _place(deployment: Deployment) -> tuple[object, ...]:
    return deployment.gateway_is_set_up, *(getattr(deployment, name) for name in GATEWAY_SETTINGS)


@contextmanager
def _serving(workspace: Workspace, wake: Wake, limits: Limits) -> Iterator[Deployment]:
    """On a thread and an event loop of its own, so that no slow dashboard page holds it up."""
    deployment = workspace.deployment
    if deployment.gateway_port is None:
        yield deployment
        return
    with _open_port(deployment, deployment.gateway_port) as listener:
        if (port := listener.getsockname()[1]) != deployment.gateway_port:
            _log.info("Port %s is in use, so the gateway moves.", deployment.gateway_port)
            workspace.settings_file.remember_gateway_port(port)
            deployment = workspace.deployment
        for project in workspace.projects() if deployment.gateway_is_set_up else ():
            issue_missing_links(project)
        config = uvicorn.Config(
            create_gateway(workspace, wake, limits),
            log_level="warning",
            access_log=False,  # Links are secrets.
            server_header=False,
            ws="none",
            # Longer than a proxy keeps a connection, or it could send on one that is closing.
            timeout_keep_alive=150,
            timeout_graceful_shutdown=_STOP_SECONDS,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(
            target=server.run, args=([listener],), name="gateway", daemon=True
        )
        thread.start()
        try:
            yield deployment
        finally:
            server.should_exit = True
            thread.join(_STOP_SECONDS + 1)


def _open_port(deployment: Deployment, port: int) -> socket.socket:
    """Until it is set up, no proxy and no other machine counts on its port, so any will do."""
    host, names = deployment.gateway_host, ("gateway_host", "gateway_port")
    for spare in () if deployment.gateway_is_set_up else range(port, 65536)[:_SPARE_PORTS]:
        with suppress(AcalError):
            return listen(host, spare, *names)
    return listen(host, port, *names)
