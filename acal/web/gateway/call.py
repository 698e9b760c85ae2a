"""One request of the stream, and what is known of the annotator who sent it."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from starlette.requests import Request

from acal.web.gateway.stream.bodies import SentAnswer
from acal.web.gateway.upstream import Json, Upstream

_LEEWAY_SECONDS = 600

Reference = tuple[str, str]
"""A file in Label Studio: its decoded path, and the decoded query parameter that names it."""


class ForbiddenError(Exception):
    """The request goes no further. `go_to` is a page that explains it to the annotator."""

    def __init__(self, go_to: str | None = None) -> None:
        self.go_to = go_to


@dataclass(frozen=True)
class Inbox:
    """Read from the store for each request, so that a manager's change holds at once."""

    id: int
    owner: int
    """The annotator's user id in Label Studio."""
    name: str
    waiting: tuple[int, ...]
    """The tasks that may be served."""
    under_quota: bool
    due_check: int | None = None
    """An attention check to serve before any of them."""


class Observer(Protocol):
    """What the rest of acal hears of the stream."""

    async def served(self, task: int) -> None: ...

    async def answering(self, task: int, submission: SentAnswer) -> None:
        """Called before Label Studio has the answer."""

    def changed(self, *, is_new: bool = False) -> None:
        """A new answer moves its inbox's counters, by which the loop finds it unaided."""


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


@dataclass
class Call:
    request: Request
    inbox: Inbox
    studio: Upstream
    observer: Observer
    seen: Seen
    ids: Mapping[str, int] = field(default_factory=dict)
    """Those in the path."""
    body: Json = field(default_factory=dict)
    _read: dict[str, Any] = field(default_factory=dict)

    async def read(self, path: str) -> Any:
        """Label Studio's record, or None if it has none. It is asked once in a request."""
        if path not in self._read:
            self._read[path] = await self.studio.read(path)
        return self._read[path]
