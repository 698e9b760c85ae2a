"""A request from the logged-in manager. Every page and action takes one, and so is guarded."""

import asyncio
import math
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import file_digest
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any
from urllib.parse import urlencode

import pandas as pd
from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from acal.caching import digest
from acal.campaign.campaign import Campaign
from acal.campaign.imports import open_tasks
from acal.campaign.status import scope_notes
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Indices
from acal.data.questions import Question
from acal.errors import AcalError
from acal.store.rows import now
from acal.web.dashboard.rendering import ROOT, locate, menu_of, render
from acal.web.dashboard.sessions import Flash, Session, Upload, same
from acal.web.services import Services

_OWN_PATH = re.compile(rf"{ROOT}/[\w/.%=&?+~@*-]*", re.ASCII)
_ABOUT_THE_PAGE = ("csrf", "back", "shown_after")
_REMEMBERED_ACTIONS = 1000
_RECENT = timedelta(seconds=30)
_WAIT_SECONDS = 0.05


@dataclass(frozen=True)
class ListPage:
    """One page of a long list."""

    rows: Any
    number: int
    pages: int
    total: int


@dataclass(frozen=True)
class SessionRequest:
    """For a page that belongs to no project."""

    http: Request
    services: Services
    session: Session
    form: FormData
    shown_after: int
    """How many actions had been done when this request came."""
    key: str
    """Of the action that it asks for, if any."""

    @property
    def base(self) -> str:
        return ROOT

    def asked(self, name: str) -> str:
        """A value of the address's query."""
        return self.http.query_params.get(name, "").strip()

    def field(self, name: str) -> str:
        return next(iter(self.fields(name)), "")

    def fields(self, name: str) -> list[str]:
        return [value for value in self.form.getlist(name) if isinstance(value, str)]

    def page_of(self, rows: Indices | pd.DataFrame, size: int = 25) -> ListPage:
        pages, asked = max(math.ceil(len(rows) / size), 1), self.asked("page")
        number = min(max(int(asked[:9]), 1), pages) if asked.isdecimal() else 1
        start = (number - 1) * size
        return ListPage(rows[start : start + size], number, pages, len(rows))

    def address(self, **changes: object) -> str:
        """This page's address, with some of its query changed."""
        query = {k: v for k, v in {**self.http.query_params, **changes}.items() if v}
        return self.http.url.path + (f"?{urlencode(query)}" if query else "")

    def page(self, template: str, status: int = 200, /, **values: object) -> Response:
        session, message, draft = self.session, None, {}
        # A page that refreshes itself must not use up a message meant for another tab.
        if "x-refresh" not in self.http.headers:
            message, draft = session.message, session.draft
            session.message, session.draft = None, {}
        shared = {"request": self, "base": self.base, "message": message, "draft": draft}
        return render(template, status, **shared, **self._frame(), **values)

    def upload(self, name: str) -> Upload:
        """The files that the form sent in this field."""
        parts = (one for one in self.form.getlist(name) if isinstance(one, UploadFile))
        sent = [(one.filename, one.file) for one in parts if one.filename]
        if not sent:
            raise AcalError("No file was chosen. Choose one.")
        # By this id, the page that shows a file stays good if the same file is sent again.
        return Upload(self.key, sent)

    def hold_task_file(self) -> Upload:
        """Keep the file that the form sent for the next page, and refuse one that has no tasks."""
        self.session.upload = file = self.upload("file")
        with file.reading() as path:
            open_tasks(path)
        return file

    def done(self, message: str, to: str = "") -> Response:
        """Only for what has been done: the same form, from an older page, will not run again."""
        to = to and f"{self.base}/{to}"
        self.http.app.state.actions.add(self.key, message, to)
        self.services.scheduler.wake()
        return self.told(message, to)

    def told(self, message: str, address: str) -> Response:
        self.session.message = Flash("done", [message])
        return RedirectResponse(address or self._back, 303)

    def go(self, to: str, note: str = "") -> Response:
        """On to another page, with nothing done."""
        if note:
            self.session.message = Flash("warned", [note])
        return RedirectResponse(f"{self.base}/{to}", 303)

    def refused(self, message: str) -> Response:
        return self._back_to_the_form(Flash("refused", [message]))

    def warned(self, notes: Sequence[str], **fields: str) -> Response:
        """Show the form again as it was filled in, with notes and some fields changed."""
        return self._back_to_the_form(Flash("warned", notes), **fields)

    def download(self, write: Callable[[Path], Path]) -> Response:
        """`write` makes a file in a folder that is gone before the answer is sent."""
        with TemporaryDirectory() as folder:
            return attachment(write(Path(folder)))

    def _frame(self) -> dict[str, object]:
        """What the layout shows around a page."""
        return {"project": None}

    def _back_to_the_form(self, message: Flash, **fields: str) -> Response:
        self.session.message = message
        self.session.draft = {name: self.field(name) for name in self.form} | fields
        return RedirectResponse(self._back, 303)

    @property
    def _back(self) -> str:
        return own_path(self.field("back"), f"{self.base}/")


@dataclass(frozen=True)
class ManagerRequest(SessionRequest):
    project: AttachedProject

    @property
    def base(self) -> str:
        return f"{ROOT}/{self.project.id}"

    @property
    def studio_address(self) -> str:
        """Of the main project, as the manager's browser reaches it."""
        return f"{self.project.workspace.public_url}/projects/{self.project.id}"

    def question(self, campaign: Campaign) -> Question | None:
        """The one that the address names, or that drives routing. A config may ask none."""
        return campaign.question(self.asked("question")) if campaign.questions else None

    def figures_page(self, template: str, campaign: Campaign, /, **values: object) -> Response:
        """A page that counts answers, and so says which of them it leaves out."""
        question = self.question(campaign)
        scope = list(scope_notes(campaign, question))
        return self.page(
            template, question=question, questions=campaign.questions, scope=scope, **values
        )

    def _frame(self) -> dict[str, object]:
        with self.project.store() as store:
            path = self.http.url.path.removeprefix(f"{self.base}/")
            has_gateway = self.project.workspace.deployment.gateway_port is not None
            return {
                "project": store.project,
                "menu": menu_of(store.project),
                "place": locate(path),
                "has_gateway": has_gateway,
            }


def attachment(path: Path) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
    return Response(path.read_bytes(), 200, headers, "application/octet-stream")


# The guards that every page and action passes


def own_path(path: str, otherwise: str) -> str:
    return path if _OWN_PATH.fullmatch(path) and ".." not in path.partition("?")[0] else otherwise


def cookie_name(request: Request) -> str:
    """A browser sends a host's cookies to all its ports, where another acal may be listening."""
    return f"acal_session_{request.app.state.services.workspace.deployment.port}"


def require_own_origin(request: Request) -> None:
    # To SameSite, Label Studio on another port is the same site.
    if request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
        raise HTTPException(403, "That came from another site, so nothing was changed.")


class NotLoggedInError(Exception):
    pass


async def _session(request: Request) -> Session:
    token = request.cookies.get(cookie_name(request), "")
    session: Session | None = request.app.state.sessions.session(token)
    if session is None:
        raise NotLoggedInError
    if request.method == "POST":
        require_own_origin(request)
        if not same(str((await request.form()).get("csrf", "")), session.csrf):
            raise HTTPException(403, "That page was out of date, so nothing changed. Reload it.")
    return session


LoggedIn = Annotated[Session, Depends(_session)]


async def _session_request(request: Request, session: LoggedIn) -> AsyncIterator[SessionRequest]:
    actions: Actions = request.app.state.actions
    form, is_action = await request.form(), request.method == "POST"
    key = await run_in_threadpool(_action_key, request.url.path, form) if is_action else ""
    made = SessionRequest(request, request.app.state.services, session, form, actions.latest, key)
    request.state.from_manager = made
    async with actions.once(key, made.field("shown_after")) if is_action else nullcontext():
        yield made


FromSession = Annotated[SessionRequest, Depends(_session_request)]


def _manager_request(asking: FromSession, project: str) -> ManagerRequest:
    for attached in asking.services.workspace.all_projects():
        if str(attached.id) == project:
            made = ManagerRequest(**vars(asking), project=attached)
            asking.http.state.from_manager = made
            return made
    raise HTTPException(404, f"Project {project} is not attached.")


FromManager = Annotated[ManagerRequest, Depends(_manager_request)]
# Repeats


@dataclass(frozen=True)
class _DoneAction:
    number: int
    at: datetime
    message: str
    to: str
    """The address that it led to; empty for the page that it came from."""


class RepeatError(Exception):
    def __init__(self, message: str, to: str) -> None:
        self.message, self.to = message, to


class Actions:
    """Keeps a button from acting twice: on a double click, a resend, a second tab or a stale page.

    Each form says how many actions had been done when its page was asked for. If the very same
    action has been done since, it is not done again. They are kept in memory, like the sessions,
    as no page outlives a restart.
    """

    def __init__(self) -> None:
        self.latest = 0
        self._numbers = count(1)
        self._done: dict[str, _DoneAction] = {}
        self._under_way: dict[str, object] = {}

    @asynccontextmanager
    async def once(self, key: str, shown_after: str) -> AsyncIterator[None]:
        """Waits while the same action is under way, and raises `RepeatError` if it is done."""
        own = object()
        while self._under_way.setdefault(key, own) is not own:
            await asyncio.sleep(_WAIT_SECONDS)
        try:
            earlier = self._done.get(key)
            if earlier and shown_after.isdecimal() and int(shown_after[:18]) < earlier.number:
                raise RepeatError(self._told_again(earlier), earlier.to)
            yield
        finally:
            del self._under_way[key]

    def add(self, key: str, message: str, to: str) -> None:
        self.latest = number = next(self._numbers)
        self._done.pop(key, None)
        self._done[key] = _DoneAction(number, now(), message, to)
        for old in list(self._done)[:-_REMEMBERED_ACTIONS]:
            self._done.pop(old, None)

    def _told_again(self, action: _DoneAction) -> str:
        if action.number == self.latest and now() - action.at < _RECENT:
            return action.message
        # What it said may no longer be true.
        return (
            f"That had been done already, at {action.at.astimezone():%H:%M}, so it was not done "
            "again. This page shows how things stand."
        )


def _action_key(path: str, form: FormData) -> str:
    """The same for the same request, whichever page it came from."""
    asked = ((name, value) for name, value in form.multi_items() if name not in _ABOUT_THE_PAGE)
    return digest(path, sorted((name, _content(value)) for name, value in asked))


def _content(value: str | UploadFile) -> str:
    if isinstance(value, str):
        return value
    content = file_digest(value.file, "sha256").hexdigest()  # type: ignore[call-overload]
    value.file.seek(0)
    return f"{value.filename} {content}"
