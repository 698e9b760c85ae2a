"""A request from the logged-in manager. Every page and action takes one, and so is guarded."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any
from urllib.parse import urlencode

import pandas as pd
from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import FormData

from acal.annotations import Indices
from acal.campaign.campaign import Campaign
from acal.server.dashboard.login import Session, same
from acal.server.dashboard.rendering import ROOT, render
from acal.server.services import Services

_OWN_PATH = re.compile(rf"{ROOT}/[\w/.%=&?+~@*-]*", re.ASCII)


class NotLoggedInError(Exception):
    pass


@dataclass(frozen=True)
class Part:
    """One page of a long list."""

    rows: Any
    number: int
    pages: int
    total: int


@dataclass(frozen=True)
class Visit:
    request: Request
    services: Services
    session: Session
    form: FormData
    campaign: Campaign

    @property
    def base(self) -> str:
        return f"{ROOT}/{self.campaign.id}"

    def asked(self, name: str) -> str:
        """A value of the address's query."""
        return self.request.query_params.get(name, "").strip()

    def field(self, name: str) -> str:
        return next(iter(self.fields(name)), "")

    def fields(self, name: str) -> list[str]:
        return [value for value in self.form.getlist(name) if isinstance(value, str)]

    def part_of(self, rows: Indices | pd.DataFrame, size: int = 25) -> Part:
        pages, asked = max(math.ceil(len(rows) / size), 1), self.asked("page")
        number = min(max(int(asked[:9]), 1), pages) if asked.isdecimal() else 1
        start = (number - 1) * size
        return Part(rows[start : start + size], number, pages, len(rows))

    def address(self, **changes: object) -> str:
        """This page's address, with some of its query changed."""
        query = {k: v for k, v in {**self.request.query_params, **changes}.items() if v}
        return self.request.url.path + (f"?{urlencode(query)}" if query else "")

    def page(self, template: str, status: int = 200, /, **values: object) -> Response:
        session, projects = self.session, self.services.workspace.database.projects()
        message, draft = None, {}
        # A page that refreshes itself must not use up a message meant for another tab.
        if "x-refresh" not in self.request.headers:
            message, draft, session.message, session.draft = (
                session.message,
                session.draft,
                None,
                {},
            )
        return render(
            template,
            status,
            visit=self,
            base=self.base,
            project=next(project for project in projects if project.id == self.campaign.id),
            projects=projects,
            message=message,
            draft=draft,
            **values,
        )

    def done(self, message: str, to: str = "") -> Response:
        self.services.scheduler.wake()
        self.session.message = "done", message
        return RedirectResponse(f"{self.base}/{to}" if to else self._back, 303)

    def refused(self, message: str) -> Response:
        self.session.message = "refused", message
        self.session.draft = {name: self.field(name)[:10_000] for name in self.form}
        return RedirectResponse(self._back, 303)

    def download(self, write: Callable[[Path], Path]) -> Response:
        """`write` makes a file in a folder that is gone before the answer is sent."""
        with TemporaryDirectory() as folder:
            path = write(Path(folder))
            headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
            return Response(path.read_bytes(), 200, headers, "application/octet-stream")

    @property
    def _back(self) -> str:
        return own_path(self.field("back"), f"{self.base}/")


def own_path(path: str, otherwise: str) -> str:
    return path if _OWN_PATH.fullmatch(path) and ".." not in path.partition("?")[0] else otherwise


def cookie_name(request: Request) -> str:
    """A browser sends a host's cookies to all its ports, where another acal may be listening."""
    return f"acal_session_{request.app.state.services.workspace.deployment.port}"


def require_own_origin(request: Request) -> None:
    # To SameSite, Label Studio on another port is the same site.
    if request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
        raise HTTPException(403, "That came from another site, so nothing was changed.")


async def _session(request: Request) -> Session:
    token = request.cookies.get(cookie_name(request), "")
    session: Session | None = request.app.state.door.session(token)
    if session is None:
        raise NotLoggedInError
    if request.method == "POST":
        require_own_origin(request)
        if not same(str((await request.form()).get("csrf", "")), session.csrf):
            raise HTTPException(403, "That page was out of date, so nothing changed. Reload it.")
    return session


LoggedIn = Annotated[Session, Depends(_session)]


async def _form(request: Request, _: LoggedIn) -> FormData:
    return await request.form()


def _visit(
    request: Request, project: str, session: LoggedIn, form: Annotated[FormData, Depends(_form)]
) -> Visit:
    services: Services = request.app.state.services
    for campaign in services.workspace.campaigns():
        if str(campaign.id) == project:
            request.state.visit = visit = Visit(request, services, session, form, campaign)
            return visit
    raise HTTPException(404, f"Project {project} is not attached.")


Manager = Annotated[Visit, Depends(_visit)]
