"""Keeps a button from acting twice: on a double click, a resend, a second tab or a stale page.

Each form says how many actions had been done when its page was asked for. If the very same
action has been done since, it is not done again.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import file_digest
from itertools import count

from starlette.datastructures import FormData, UploadFile

from acal.digests import digest
from acal.store.rows import now

_ABOUT_THE_PAGE = ("csrf", "back", "shown_after")
_REMEMBERED = 1000
_RECENT = timedelta(seconds=30)
_WAIT_SECONDS = 0.05


@dataclass(frozen=True)
class Action:
    number: int
    at: datetime
    message: str
    to: str
    """The address that it led to; empty for the page that it came from."""


class RepeatError(Exception):
    def __init__(self, message: str, to: str) -> None:
        self.message, self.to = message, to


class Actions:
    """In memory, like the sessions: no page outlives a restart."""

    def __init__(self) -> None:
        self.latest = 0
        self._numbers = count(1)
        self._done: dict[str, Action] = {}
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

    def note(self, key: str, message: str, to: str) -> None:
        self.latest = number = next(self._numbers)
        self._done.pop(key, None)
        self._done[key] = Action(number, now(), message, to)
        for old in list(self._done)[:-_REMEMBERED]:
            self._done.pop(old, None)

    def _told_again(self, action: Action) -> str:
        if action.number == self.latest and now() - action.at < _RECENT:
            return action.message
        # What it said may no longer be true.
        return (
            f"That had been done already, at {action.at.astimezone():%H:%M}, so it was not done "
            "again. This page shows how things stand."
        )


def action_key(path: str, form: FormData) -> str:
    """The same for the same request, whichever page it came from."""
    asked = ((name, value) for name, value in form.multi_items() if name not in _ABOUT_THE_PAGE)
    return digest(path, sorted((name, _content(value)) for name, value in asked))


def _content(value: str | UploadFile) -> str:
    if isinstance(value, str):
        return value
    content = file_digest(value.file, "sha256").hexdigest()  # type: ignore[call-overload]
    value.file.seek(0)
    return f"{value.filename} {content}"
