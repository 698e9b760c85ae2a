"""What holds for every request: it comes from the gateway's own pages, and not too often."""

import math
import time
from urllib.parse import urlsplit

import limits
from limits.aio.storage import MemoryStorage
from limits.aio.strategies import FixedWindowRateLimiter
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

RATES = {
    "links": "120/minute",  # Personal links and join links opened, by address.
    "joins": "20/minute;100/hour",  # By address. A classroom shares one.
    "requests": "1200/minute",  # By annotator.
}

_HEADERS = {
    "cache-control": "no-store",
    # A link holds a secret, which no other site may learn.
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "SAMEORIGIN",
    "cross-origin-resource-policy": "same-origin",
    "x-robots-tag": "noindex",
}
_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override")


class RateLimits:
    def __init__(self) -> None:
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._rates = {kind: limits.parse_many(rates) for kind, rates in RATES.items()}

    async def count(self, kind: str, who: str) -> None:
        for rate in self._rates[kind]:
            if not await self._limiter.hit(rate, kind, who):
                reset = (await self._limiter.get_window_stats(rate, kind, who)).reset_time
                minutes = math.ceil((wait := max(reset - time.time(), 1)) / 60)
                message = f"There have been too many tries. Please come back in {minutes} min."
                raise HTTPException(429, message, {"retry-after": str(math.ceil(wait))})


class SameOriginOnly:
    """Another site may link to a page, and do nothing else."""

    def __init__(self, app: ASGIApp, public_url: str) -> None:
        self._app, self._host = app, urlsplit(public_url).netloc

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] == "http" and not self._allows(scope["method"], Headers(scope=scope)):
            refusal = PlainTextResponse("Only this site's own pages may ask for that.", 403)
            await refusal(scope, receive, with_headers)
        else:
            await self._app(scope, receive, with_headers)

    def _allows(self, method: str, headers: Headers) -> bool:
        if any(name in headers for name in _OVERRIDES):
            return False
        if site := headers.get("sec-fetch-site"):
            is_link = method == "GET" and headers.get("sec-fetch-dest") == "document"
            return is_link or site in ("same-origin", "none")
        # Browsers send that header only to HTTPS and loopback, but always an origin with a write.
        origin = headers.get("origin")
        return origin is None or origin.partition("://")[2] in (headers.get("host"), self._host)
