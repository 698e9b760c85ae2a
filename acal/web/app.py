"""The web application of `acal up`, and serving it until it is stopped."""

import signal
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.types import Scope

from acal.campaign.workspace import Workspace
from acal.errors import AcalError
from acal.web import backend, guards, monitoring
from acal.web.dashboard.app import mount, refuse_body
from acal.web.dashboard.fixes import as_text
from acal.web.dashboard.rendering import ROOT
from acal.web.services import Services

_REFUSALS = {
    400: "The body cannot be read.",
    401: "The password is missing or wrong.",
    413: "The body is too large.",
    429: "There have been too many wrong passwords.",
    503: "A part of acal does not work just now.",
}


def create_app(workspace: Workspace) -> FastAPI:
    services = Services(workspace, as_text)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        services.start()
        try:
            yield
        finally:
            services.stop()

    refusals: dict[int | str, dict[str, Any]] = {
        status: {"description": meaning} for status, meaning in _REFUSALS.items()
    }
    # The interactive docs would load scripts from a CDN.
    app = FastAPI(
        title="acal", lifespan=lifespan, docs_url=None, redoc_url=None, responses=refusals
    )
    app.state.services = services
    app.add_middleware(guards.BodyLimit, megabytes=_most_megabytes, refuse=refuse_body)
    app.include_router(backend.router)
    app.include_router(monitoring.router)
    mount(app, services)

    @app.exception_handler(AcalError)
    async def unavailable(_: Request, error: AcalError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 503)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        # The stock answer repeats the request, which can hold a token or be unencodable.
        problems = [{key: p[key] for key in ("loc", "msg", "type")} for p in error.errors()[:10]]
        return JSONResponse({"detail": problems}, 422)

    return app


def _most_megabytes(scope: Scope) -> int:
    """Every other route that reads a body has checked a password or a session by then."""
    is_login = scope["path"] == f"{ROOT}/login"
    return guards.MOST_OPEN_MEGABYTES if is_login else guards.MOST_MEGABYTES


def serve(app: FastAPI, listener: socket.socket) -> None:
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)
    # uvicorn raises the signal again once it has shut down, and a stop is no failure.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run(sockets=[listener])
