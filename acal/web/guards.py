"""The servers' guards: limits on a body's size, on rates, and on guessing a password."""

import json
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import limits
import limits.aio
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from acal.campaign.attachment import accepts_password
from acal.campaign.settings.fields import Deployment

MOST_MEGABYTES = 100
MOST_OPEN_MEGABYTES = 1
"""For a caller who has shown no password."""

# Parsed, a value takes up to 200 bytes however short it was, so size alone caps no memory.
_MOST_VALUES = 3_000_000
_MOST_DEPTH = 100
_LIMIT = "acal.megabytes"

_FREE_GUESSES = 5
_LONGEST_WAIT_SECONDS = 60
_REMEMBERED_GUESSES = limits.parse("100 per 15 minutes")


def as_json(_: Request, error: HTTPException) -> Response:
    return JSONResponse({"detail": error.detail}, error.status_code)


class BodyLimit:
    """Answers 413 itself, as an exception from `receive` can be lost in a form's parser."""

    def __init__(
        self,
        app: ASGIApp,
        megabytes: Callable[[Scope], int],
        refuse: Callable[[Request, HTTPException], Response],
    ) -> None:
        self._app, self._megabytes, self._refuse = app, megabytes, refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        limit = scope[_LIMIT] = _Limit(self._megabytes(scope))
        declared = Headers(scope=scope).get("content-length", "")

        async def counted() -> Message:
            if not limit.is_passed(int(declared) if declared.isdecimal() else 0):
                message = await receive()
                limit.received += len(message.get("body", b""))
                if not limit.is_passed(limit.received):
                    return message
            return {"type": "http.disconnect"}

        async def unless_refused(message: Message) -> None:
            if not limit.refused:
                await send(message)

        try:
            await self._app(scope, counted, unless_refused)
        except Exception:
            if not limit.refused:
                raise
        if limit.refused:
            await self._refuse(Request(scope), too_large(limit.megabytes))(scope, receive, send)


@dataclass
class _Limit:
    megabytes: int
    received: int = 0
    refused: bool = False

    def is_passed(self, size: int) -> bool:
        self.refused = self.refused or size > self.megabytes * 2**20
        return self.refused


def lower_limit(scope: Scope, megabytes: int) -> None:
    """For this request, before its body is read."""
    scope[_LIMIT].megabytes = megabytes


def too_large(megabytes: int) -> HTTPException:
    return HTTPException(413, f"The request is over {megabytes} MB. Send less at a time.")


def require_modest_json(content: bytes) -> None:
    """Refuse what would take far more memory than its size, or overflow a stack later on."""
    if sum(map(content.count, (b",", b"[", b"{"))) > _MOST_VALUES:
        message = f"The request has over {_MOST_VALUES:,} values. Send less at a time."
        raise HTTPException(413, message)
    try:
        too_deep = _is_too_deep(json.loads(content))
    except RecursionError:
        too_deep = True
    except ValueError:
        return  # The route says what is wrong with it.
    if too_deep:
        raise HTTPException(400, f"The body is nested over {_MOST_DEPTH} deep.")


def _is_too_deep(parsed: object) -> bool:
    level = [parsed] if isinstance(parsed, dict | list) else []
    for _ in range(_MOST_DEPTH):
        inner = (one.values() if isinstance(one, dict) else one for one in level)
        level = [value for values in inner for value in values if isinstance(value, dict | list)]
    return bool(level)


def client_address(request: HTTPConnection) -> str:
    """Behind a proxy that FORWARDED_ALLOW_IPS names, uvicorn gives the proxy's client here."""
    return request.client.host if request.client else ""


class RateLimit:
    def __init__(self, rates: str) -> None:
        """Such as "20/minute;100/hour"."""
        self._limiter = limits.aio.strategies.FixedWindowRateLimiter(
            limits.aio.storage.MemoryStorage()
        )
        self._rates = limits.parse_many(rates)

    async def count(self, who: str) -> None:
        for rate in self._rates:
            if not await self._limiter.hit(rate, who):
                reset = (await self._limiter.get_window_stats(rate, who)).reset_time
                minutes = math.ceil((wait := max(reset - time.time(), 1)) / 60)
                message = f"There have been too many tries. Please come back in {minutes} min."
                raise HTTPException(429, message, {"retry-after": str(math.ceil(wait))})


class Throttle:
    """After a few wrong passwords from an address, it waits twice as long for each next try.

    Only time forgives: a right password may be that of another caller at the same address.
    """

    def __init__(self) -> None:
        self._waits = limits.storage.MemoryStorage()
        self._failures = limits.strategies.MovingWindowRateLimiter(limits.storage.MemoryStorage())
        # Guesses sent at once are still counted one by one.
        self._guard = threading.Lock()

    def guess(self, address: str, is_right: Callable[[], bool]) -> bool:
        """Whether the password is right. While the address must wait, it is not even looked at."""
        with self._guard:
            if wait := max(math.ceil(self._waits.get_expiry(address) - time.time()), 0):
                message = f"Too many wrong passwords. Try again in {wait} s."
                raise HTTPException(429, message, {"Retry-After": str(wait)})
            if not (accepted := is_right()):
                self._note_failure(address)
        return accepted

    def _note_failure(self, address: str) -> None:
        self._failures.hit(_REMEMBERED_GUESSES, address)
        left = self._failures.get_window_stats(_REMEMBERED_GUESSES, address).remaining
        if (beyond := _REMEMBERED_GUESSES.amount - left - _FREE_GUESSES) >= 0:
            self._waits.incr(address, min(2 ** (beyond + 1), _LONGEST_WAIT_SECONDS))


class BackendPassword(Throttle):
    """The check on the ML backend's routes, for both servers that have them."""

    def accepts(self, deployment: Deployment, address: str, given: str | None) -> bool:
        """No password is no guess: Label Studio's events never carry one."""
        if given is None:
            return accepts_password(deployment, None)
        return self.guess(address, lambda: accepts_password(deployment, given))


def password_wanted() -> HTTPException:
    message = "Give ACAL_PASSWORD by basic authentication, with any user name."
    return HTTPException(401, message, {"WWW-Authenticate": 'Basic realm="acal"'})
