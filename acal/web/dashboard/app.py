"""Puts the dashboard into the server, with its login, its headers and its error pages."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlencode

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from starlette.exceptions import HTTPException

from acal.errors import AcalError, describe
from acal.labelstudio.connection import UnavailableError
from acal.store.database import BusyError, DamagedError, UnreachableError
from acal.web.dashboard import pages
from acal.web.dashboard.pages import setup
from acal.web.dashboard.rendering import ROOT, render
from acal.web.dashboard.request import (
    Actions,
    LoggedIn,
    NotLoggedInError,
    RepeatError,
    SessionRequest,
    cookie_name,
    own_path,
    require_own_origin,
)
from acal.web.dashboard.sessions import SESSION_SECONDS, Sessions
from acal.web.dashboard.settings_form import titled
from acal.web.guards import as_json, client_address
from acal.web.services import Services

_HEADERS = {
    # Figures are drawn with style attributes. No script but our own file may run.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
        "img-src 'self' data:; media-src 'self'; form-action 'self'; frame-ancestors 'none'; "
        "base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_OUTAGES = (BusyError, DamagedError, UnreachableError, UnavailableError)

_log = logging.getLogger(__name__)
_entrance = APIRouter()


def mount(app: FastAPI, services: Services) -> None:
    dashboard = FastAPI(openapi_url=None)
    dashboard.state.services, dashboard.state.sessions = services, Sessions(services.workspace)
    dashboard.state.actions = Actions()
    dashboard.middleware("http")(_with_headers)
    dashboard.exception_handler(RepeatError)(_repeat)
    dashboard.exception_handler(NotLoggedInError)(_to_login)
    dashboard.exception_handler(AcalError)(_refusal)
    dashboard.exception_handler(HTTPException)(_problem)
    dashboard.exception_handler(Exception)(_failure)
    dashboard.include_router(_entrance)
    dashboard.include_router(setup.projectless)
    for router in pages.routers():
        dashboard.include_router(router, prefix="/{project}")
    app.mount(ROOT, dashboard)
    app.get("/", include_in_schema=False)(lambda: RedirectResponse(f"{ROOT}/"))


@_entrance.get("/dashboard.js")
def script() -> Response:
    return FileResponse(Path(__file__).with_name("dashboard.js"), media_type="text/javascript")


@_entrance.get("/login")
def login_form(next: str = "") -> Response:
    return render("login.html", next=next, problem=None)


@_entrance.post("/login")
async def log_in(request: Request) -> Response:
    require_own_origin(request)
    form = await request.form(max_files=0, max_fields=5)
    sessions: Sessions = request.app.state.sessions
    wanted = str(form.get("next", ""))
    try:
        token = sessions.log_in(client_address(request), str(form.get("password", "")))
    except HTTPException as refusal:
        return render("login.html", refusal.status_code, next=wanted, problem=refusal.detail)
    if token is None:
        return render("login.html", 401, next=wanted, problem="That is not the password.")
    response = RedirectResponse(own_path(wanted, f"{ROOT}/"), 303)
    # The path keeps the cookie from Label Studio, when that is another port of this host.
    secure = request.url.scheme == "https"
    response.set_cookie(
        cookie_name(request), token, SESSION_SECONDS, path=ROOT, secure=secure, httponly=True
    )
    return response


@_entrance.post("/logout")
def log_out(request: Request, _: LoggedIn) -> Response:
    request.app.state.sessions.log_out(request.cookies[cookie_name(request)])
    response = RedirectResponse(f"{ROOT}/login", 303)
    response.delete_cookie(cookie_name(request), path=ROOT)
    return response


async def _with_headers(
    request: Request, respond: Callable[[Request], Awaitable[Response]]
) -> Response:
    response = await respond(request)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _to_login(request: Request, _: NotLoggedInError) -> Response:
    wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
    query = f"?{urlencode({'next': wanted})}" if request.method == "GET" else ""
    return RedirectResponse(f"{ROOT}/login{query}", 303)


def _repeat(request: Request, repeat: RepeatError) -> Response:
    asking: SessionRequest = request.state.from_manager
    return asking.told(repeat.message, repeat.to)


def _refusal(request: Request, error: AcalError) -> Response:
    asking: SessionRequest | None = getattr(request.state, "from_manager", None)
    is_outage = isinstance(error, _OUTAGES)
    if is_outage or asking is None:
        _log.warning("The dashboard could not answer %s. %s", _named(request), error)
    if asking and request.method == "POST":
        return asking.refused(titled(error))
    return _error_page(request, 400 if asking and not is_outage else 503, titled(error))


def refuse_body(request: Request, error: HTTPException) -> Response:
    """For the server's limit on a body: a page, unless the caller is a program."""
    refuse = _problem if request.url.path.startswith(f"{ROOT}/") else as_json
    return refuse(request, error)


def _problem(request: Request, error: HTTPException) -> Response:
    is_bare = error.detail == HTTPStatus(error.status_code).phrase
    problem = "There is no such page." if is_bare else error.detail
    return _error_page(request, error.status_code, problem)


def _failure(request: Request, error: Exception) -> Response:
    """The server logs the traceback once this is sent."""
    _log.error("The dashboard failed on %s, with %s.", _named(request), type(error).__name__)
    caution = "" if request.method == "GET" else " See whether it was done before you try again."
    return _error_page(request, 500, describe(error) + caution)


def _error_page(request: Request, status: int, problem: str) -> Response:
    """With the menu around it, unless that fails too."""
    asking: SessionRequest | None = getattr(request.state, "from_manager", None)
    may_pass = status >= 500 and request.method == "GET"
    response = None
    if asking:
        with suppress(Exception):
            response = asking.page("refusal.html", status, problem=problem, may_pass=may_pass)
    response = response or render("problem.html", status, problem=problem)
    # An unforeseen error is answered outside the middleware that adds these.
    response.headers.update(_HEADERS)
    return response


def _named(request: Request) -> str:
    return f"{request.method} {request.url.path!r}"
