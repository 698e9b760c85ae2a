"""Puts the dashboard into the server, with its login, its headers and its error pages."""

import math
from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import urlencode

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from starlette.exceptions import HTTPException

from acal.errors import AcalError
from acal.server.dashboard import figure_pages, people_pages, steering_pages, task_pages
from acal.server.dashboard.login import SESSION_SECONDS, Door
from acal.server.dashboard.rendering import ROOT, render
from acal.server.dashboard.visit import (
    LoggedIn,
    NotLoggedInError,
    Visit,
    cookie_name,
    own_path,
    require_own_origin,
)
from acal.server.services import Services

_HEADERS = {
    # Figures are drawn with style attributes. No script but our own file may run.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
        "img-src data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_entrance = APIRouter()


def mount(app: FastAPI, services: Services) -> None:
    dashboard = FastAPI(openapi_url=None)
    dashboard.state.services, dashboard.state.door = services, Door(services.workspace)
    dashboard.middleware("http")(_with_headers)
    dashboard.exception_handler(NotLoggedInError)(_to_login)
    dashboard.exception_handler(AcalError)(_refusal)
    dashboard.exception_handler(HTTPException)(_problem)
    dashboard.include_router(_entrance)
    for pages in (figure_pages, people_pages, task_pages, steering_pages):
        dashboard.include_router(pages.router, prefix="/{project}")
    app.mount(ROOT, dashboard)
    app.get("/", include_in_schema=False)(lambda: RedirectResponse(f"{ROOT}/"))


@_entrance.get("/")
def projects(request: Request, session: LoggedIn) -> Response:
    workspace = request.app.state.services.workspace
    attached = workspace.database.projects() if workspace.campaigns() else []
    if len(attached) == 1:
        return RedirectResponse(f"{ROOT}/{attached[0].id}/", 303)
    return render("projects.html", projects=attached, csrf=session.csrf)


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
    door: Door = request.app.state.door
    address, wanted = request.client.host if request.client else "", str(form.get("next", ""))
    # Nothing is awaited from here on, so guesses sent at once are still counted one by one.
    if wait := math.ceil(door.seconds_to_wait(address)):
        problem = f"Too many wrong passwords. Try again in {wait} s."
        return render("login.html", 429, next=wanted, problem=problem)
    token = door.log_in(address, str(form.get("password", "")))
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
    request.app.state.door.log_out(request.cookies[cookie_name(request)])
    response = RedirectResponse(f"{ROOT}/login", 303)
    response.delete_cookie(cookie_name(request), path=ROOT)
    return response


async def _with_headers(
    request: Request, respond: Callable[[Request], Awaitable[Response]]
) -> Response:
    response = await respond(request)
    response.headers.update(_HEADERS)
    return response


def _to_login(request: Request, _: NotLoggedInError) -> Response:
    wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
    query = f"?{urlencode({'next': wanted})}" if request.method == "GET" else ""
    return RedirectResponse(f"{ROOT}/login{query}", 303)


def _refusal(request: Request, error: AcalError) -> Response:
    visit: Visit | None = getattr(request.state, "visit", None)
    if visit is None:
        return render("problem.html", 503, problem=str(error))
    if request.method == "POST":
        return visit.refused(str(error))
    return visit.page("refusal.html", 400, problem=str(error))


def _problem(_: Request, error: HTTPException) -> Response:
    problem = "There is no such page." if error.detail == "Not Found" else error.detail
    return render("problem.html", error.status_code, problem=problem)
