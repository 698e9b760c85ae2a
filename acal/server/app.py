"""The web application of `acal up`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from importlib.util import find_spec

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from acal.campaign.workspace import Workspace
from acal.errors import AcalError
from acal.server import backend, monitoring
from acal.server.limits import BodyLimit
from acal.server.services import Services


def create_app(workspace: Workspace) -> FastAPI:
    services = Services(workspace)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        services.start()
        try:
            yield
        finally:
            services.stop()

    # The interactive docs would load scripts from a CDN.
    app = FastAPI(title="acal", lifespan=lifespan, docs_url=None, redoc_url=None)
    app.state.services = services
    app.add_middleware(BodyLimit)
    app.include_router(backend.router)
    app.include_router(monitoring.router)
    if find_spec("acal.server.dashboard") and find_spec("acal.server.dashboard.app"):
        import_module("acal.server.dashboard.app").mount(app, services)

    @app.exception_handler(AcalError)
    async def unavailable(_: Request, error: AcalError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 503)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        # The stock answer repeats the request, which can hold a token or be unencodable.
        problems = [{key: p[key] for key in ("loc", "msg", "type")} for p in error.errors()[:10]]
        return JSONResponse({"detail": problems}, 422)

    return app
