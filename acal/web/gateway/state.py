"""What the gateway's routes share, and who is asking."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Self

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from acal.campaign import parts
from acal.campaign.workspace import AttachedProject, Workspace
from acal.errors import AcalError
from acal.store.links import Standing
from acal.web.gateway.call import Seen
from acal.web.gateway.guards import RateLimits
from acal.web.gateway.upstream import Credentials, Upstream

_EXHAUSTED_SECONDS = 60


class Gateway:
    def __init__(self, workspace: Workspace, wake: Callable[[int | None], None]) -> None:
        self.workspace, self.wake = workspace, wake
        with workspace.database.gateway() as queries:
            self.keys = queries.keys()
        self._account = Credentials(
            self.keys.email, self.keys.password, lambda: workspace.studio.users.invite_path()
        )
        self._studio: Upstream | None = None
        self.limits = RateLimits()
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
            locks = self.workspace.folder / "locks"
            self._studio = Upstream(url, self._account, self.workspace.public_url, locks)
        return self._studio

    async def log_in_early(self) -> None:
        """So that the first annotator does not wait for it. Their request reports any failure."""
        with suppress(AcalError):
            await self.studio.log_in()

    async def standing(self, request: Request) -> Standing | None:
        """That of the session's holder, with the answers that the loop has yet to read."""
        key = request.session.get("key")
        standing = await run_in_threadpool(self._read_standing, key) if key else None
        if standing is None:
            return None
        await self.limits.count("requests", str(standing.annotator_id))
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
        return is_check_last or bool(set(standing.servable).difference(gone, seen.answered))

    def _read_standing(self, key: str) -> Standing | None:
        with self.workspace.database.gateway() as queries:
            standing = queries.standing(key)
        if standing and standing.part and parts.is_news(standing.part):
            standing = replace(standing, part=parts.note_presence(self.project(standing), standing))
        return standing


def log_in(request: Request, session_key: str) -> None:
    request.session.clear()
    request.session["key"] = session_key
