"""The gateway's own account in Label Studio, and the requests that it makes."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from http.cookies import SimpleCookie
from typing import Any

import httpx
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from acal.errors import AcalError
from acal.labelstudio.connection import WriteLock

Json = dict[str, Any]

_TIMEOUT = httpx.Timeout(60, connect=10).as_dict()
_NEXT_TASK = "/api/dm/actions/"


@dataclass(frozen=True)
class Credentials:
    email: str
    password: str
    signup_path: Callable[[], str]


class Upstream:
    def __init__(
        self,
        url: str,
        credentials: Credentials,
        lock: WriteLock,
        public_url: str | None = None,
        longest_wait: float = 10,
    ) -> None:
        """A write waits at most `longest_wait` seconds for the gateway's others."""
        self.url, self.credentials = url, credentials
        self.addresses = {url, public_url or url}
        """What Label Studio calls itself. Its links are made relative, to lead to the gateway."""
        # A bare transport keeps no cookies and follows no redirect. Reused connections stall
        # for 40 ms a request on Label Studio's own server, so none is kept, or has to be closed.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        self._transport = httpx.AsyncHTTPTransport(limits=limits)
        self._session = ""
        self._logging_in = asyncio.Lock()
        self._lock, self._longest_wait = lock, longest_wait
        self._saving, self._writing = asyncio.Lock(), asyncio.Lock()

    async def read(self, path: str) -> Any:
        """The JSON at this path, or None if there is nothing."""
        return (await self.call("GET", path, also=404))[1]

    async def call(
        self, method: str, path: str, body: Json | None = None, *, also: int | None = None
    ) -> tuple[int, Any]:
        """The status and the JSON. A failure raises, unless its status is `also`."""
        async with self._in_order(method, path):
            response = await self.fetch(method, path, json=body)
        if response.status_code in (also, 204):
            return response.status_code, None
        if response.status_code in (400, 403) and method != "GET":
            # Its own words could name other people.
            raise HTTPException(400, "Label Studio did not accept that. Please reload the page.")
        if not response.is_success or "json" not in response.headers.get("content-type", ""):
            raise self._failure(method, path, f"HTTP {response.status_code}")
        return response.status_code, response.json()

    async def fetch(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str] = {},
        *,
        stream: bool = False,
        **content: Any,
    ) -> httpx.Response:
        """The response, logged in. The caller closes one that it asked to `stream`."""

        async def attempt(session: str) -> httpx.Response:
            cookie = {**headers, "cookie": f"sessionid={session}"}
            return await self.send(method, path, cookie, stream=stream, **content)

        session = self._session or await self._renew("")
        response = await attempt(session)
        if response.status_code == 401 or "/user/login" in response.headers.get("location", ""):
            await response.aclose()
            response = await attempt(await self._renew(session))
        return response

    async def log_in(self) -> None:
        await self._renew("")

    @asynccontextmanager
    async def _in_order(self, method: str, path: str) -> AsyncIterator[None]:
        """Where the write lock is needed, writes go one at a time.

        Asking for a task is a write too. It goes first, as its sender has nothing to look at, and
        has waited already: for their answer to be saved, or for their inbox.
        """
        async with AsyncExitStack() as held:
            if method != "GET" and self._lock.is_needed:
                held.enter_context(self._lock.kept())
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._longest_wait):
                        if not path.startswith(_NEXT_TASK):
                            await held.enter_async_context(self._saving)
                        await held.enter_async_context(self._writing)
                    await run_in_threadpool(self._lock.wait_to_send, method)
            yield

    async def _renew(self, expired: str) -> str:
        async with self._logging_in:
            if self._session == expired:
                self._session = await self._enter("/user/login/") or await self._enter(
                    await run_in_threadpool(self.credentials.signup_path)
                )
            if not self._session:
                raise AcalError(
                    f"Label Studio lets the gateway neither log in nor sign up as "
                    f"{self.credentials.email}. If that account was changed, delete it there."
                )
            return self._session

    async def _enter(self, path: str) -> str:
        """The session that the login or signup form gives, or ""."""
        token = secrets.token_hex(16)
        form = {"email": self.credentials.email, "password": self.credentials.password}
        form |= {"csrfmiddlewaretoken": token, "persist_session": "on"}
        headers = {"cookie": f"csrftoken={token}", "referer": self.url + path}
        response = await self.send("POST", path, headers, data=form)
        cookies = SimpleCookie()
        for header in response.headers.get_list("set-cookie"):
            cookies.load(header)
        return cookies["sessionid"].value if response.is_redirect and "sessionid" in cookies else ""

    async def send(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str],
        *,
        stream: bool = False,
        **content: Any,
    ) -> httpx.Response:
        """As nobody, unless the headers say otherwise."""
        request = httpx.Request(
            method, self.url + path, headers=headers, extensions={"timeout": _TIMEOUT}, **content
        )
        try:
            response = await self._transport.handle_async_request(request)
            if not stream:
                await response.aread()
        except httpx.HTTPError as error:
            raise self._failure(method, path, str(error) or type(error).__name__) from None
        self._lock.note(response)
        return response

    def _failure(self, method: str, path: str, cause: str) -> AcalError:
        return AcalError(
            f"Label Studio at {self.url} failed at {method} {path.partition('?')[0]} ({cause}). "
            "Check that it is running, and its log."
        )
