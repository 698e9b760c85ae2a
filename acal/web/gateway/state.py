"""What the gateway's routes share, what it remembers of each annotator, and who is asking."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from acal.campaign import instructions, parts, practice
from acal.campaign.workspace import AttachedProject, Workspace
from acal.errors import AcalError
from acal.labelstudio.connection import WriteLock
from acal.store.links import Standing
from acal.web.gateway.upstream import Credentials, Json, Upstream
from acal.web.guards import RateLimit

_EXHAUSTED_SECONDS = 60
_LEEWAY_SECONDS = 600
_LOCK_SECONDS = 0.1
"""Shorter than the loop's, which keeps the write lock only for people who have no task yet."""

Wake = Callable[[int | None], None]
"""Starts a pass of the loop, which reads the inbox that it names."""
Reference = tuple[str, str]
"""A file in Label Studio: its decoded path, and the decoded query parameter that names it."""


@dataclass(frozen=True)
class Limits:
    links: str = "120/minute"
    """Personal links and join links opened, by address."""
    joins: str = "20/minute;100/hour"
    """By address. A classroom shares one."""
    requests: str = "1200/minute"
    """By annotator."""
    hold_seconds: float = 10
    """A newcomer's request waits this long for a first task, before the waiting page is shown."""


@dataclass
class Stopwatch:
    """Time spent is paid, and the browser reports it. No more is believed than has passed."""

    _used_until: float = -math.inf
    _last: tuple[int, float] = (0, 0)
    """The latest task and its time, as a request may be sent again."""
    _read_at: float = field(default_factory=time.monotonic)

    def believed(self, task: int, claimed: float, stored: float) -> float:
        """`stored` is the time that their earlier answer to this task has."""
        moment, had = time.monotonic(), max(stored, self._last[1] * (self._last[0] == task))
        start = max(self._used_until, self._read_at - _LEEWAY_SECONDS)
        seconds = min(claimed, had + moment - start)
        self._used_until, self._read_at = start + max(seconds - had, 0), moment
        self._last = task, seconds
        return seconds


@dataclass
class Seen:
    """What Label Studio has said of an inbox. It only saves asking again, so it may be lost."""

    drafts: set[int] = field(default_factory=set)
    last_answer: tuple[float, Json] | None = None
    """The one shown last, and when, which is the one that a correction will name."""
    files: set[Reference] = field(default_factory=set)
    files_listed_at: float | None = None
    answered: set[int] = field(default_factory=set)
    """Tasks answered just now, which the store may still hold as waiting."""
    exhausted: tuple[float, frozenset[int]] = (0, frozenset())
    """When the stream last ran out, and what the store held as waiting then."""
    stopwatch: Stopwatch = field(default_factory=Stopwatch)
    practising: asyncio.Lock = field(default_factory=asyncio.Lock)
    """A button that is pressed twice must bring one task."""


class Gateway:
    def __init__(self, workspace: Workspace, wake: Wake, limits: Limits) -> None:
        self.workspace, self.wake, self.hold_seconds = workspace, wake, limits.hold_seconds
        self.link_rate, self.join_rate = RateLimit(limits.links), RateLimit(limits.joins)
        self._request_rate = RateLimit(limits.requests)
        with workspace.database.gateway() as queries:
            self.keys = queries.keys()
        self._credentials = Credentials(
            self.keys.email, self.keys.password, lambda: workspace.studio.users.invite_path()
        )
        self._studio: Upstream | None = None
        self._seen: dict[tuple[int, int | None], Seen] = defaultdict(Seen)
        self._projects: dict[int, AttachedProject] = {}
        self.seating = asyncio.Lock()
        self.placing_check: dict[int, asyncio.Task[None]] = {}
        """By annotator."""

    @classmethod
    def of(cls, request: Request) -> Self:
        gateway: Self = request.app.state.gateway
        return gateway

    @property
    def studio(self) -> Upstream:
        """The manager may give its address in the browser, or change it, while this runs."""
        url = self.workspace.studio_url
        if self._studio is None or self._studio.url != url:
            lock = WriteLock(self.workspace.folder / "locks", _LOCK_SECONDS)
            self._studio = Upstream(url, self._credentials, lock, self.workspace.public_url)
        return self._studio

    async def log_in_early(self) -> None:
        """So that the first annotator does not wait for it. Their request reports any failure."""
        with suppress(AcalError):
            await self.studio.log_in()

    async def standing(self, request: Request) -> Standing | None:
        """That of the session's holder, with the answers that the loop has yet to read.

        It is read from the store for each request, so that a manager's change holds at once.
        """
        key = request.session.get("key")
        standing = await run_in_threadpool(self._read_standing, key) if key else None
        if standing is None:
            return None
        await self._request_rate.count(str(standing.annotator_id))
        seen = self.seen(standing)
        seen.answered.intersection_update(standing.waiting)
        unread = len(seen.answered)
        return replace(standing, answered=standing.answered + unread, unread=unread)

    def project(self, standing: Standing) -> AttachedProject:
        """For its settings and its store alone, which do not change with attaching it again."""
        if standing.project_id not in self._projects:
            self._projects[standing.project_id] = self.workspace.project(standing.project_id)
        return self._projects[standing.project_id]

    def seen(self, standing: Standing) -> Seen:
        # Label Studio can give an inbox's id to another's, after a restore.
        return self._seen[standing.annotator_id, standing.inbox_id]

    def has_work(self, standing: Standing) -> bool:
        seen = self.seen(standing)
        at, tasks = seen.exhausted
        gone = tasks if time.monotonic() - at < _EXHAUSTED_SECONDS else ()
        is_check_last = standing.due_check is not None and not standing.under_quota
        # Nobody is asked to practise for work that is not there.
        coming = standing.waiting if standing.is_practising else standing.servable
        return is_check_last or bool(set(coming).difference(gone, seen.answered))

    async def page_before_task(self, standing: Standing) -> str | None:
        """One that they must see before their next task."""
        if not self.has_work(standing):
            return None
        if standing.may_have_news:
            project = self.project(standing)
            if await run_in_threadpool(instructions.news_for, project, standing):
                return "/changes"
        return "/practice" if standing.is_practising and not standing.servable else None

    def _read_standing(self, key: str) -> Standing | None:
        with self.workspace.database.gateway() as queries:
            standing = queries.standing(key)
        if standing is None:
            return None
        project = self.project(standing)
        return practice.note_practice(project, parts.note_presence(project, standing))


class ForbiddenError(Exception):
    """The request goes no further. `go_to` is a page that explains it to the annotator."""

    def __init__(self, go_to: str | None = None) -> None:
        self.go_to = go_to


@dataclass
class Call:
    """One request of the labelling stream, from an annotator who may label."""

    request: Request
    gateway: Gateway
    standing: Standing
    inbox: int
    owner: int
    """Their user id in Label Studio."""
    ids: Mapping[str, int]
    """Those in the path."""
    body: Json
    _read: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def studio(self) -> Upstream:
        return self.gateway.studio

    @property
    def seen(self) -> Seen:
        return self.gateway.seen(self.standing)

    async def read(self, path: str) -> Any:
        """Label Studio's record, or None if it has none. It is asked once in a request."""
        if path not in self._read:
            self._read[path] = await self.studio.read(path)
        return self._read[path]
