"""The limit on the size of a request's body."""

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_MEGABYTES = 100


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Message:
            nonlocal received
            declared = Headers(scope=scope).get("content-length", "")
            _check(int(declared) if declared.isdecimal() else 0)
            message = await receive()
            received += len(message.get("body", b""))
            _check(received)
            return message

        await self._app(scope, counted if scope["type"] == "http" else receive, send)


def _check(size: int) -> None:
    if size > MOST_MEGABYTES * 2**20:
        raise HTTPException(413, f"The request is over {MOST_MEGABYTES} MB. Send less at a time.")
