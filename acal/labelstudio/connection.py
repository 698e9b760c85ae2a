"""The SDK's client, with its failures put into words, and the lock on its writes."""

import re
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import count
from pathlib import Path
from typing import Any

import httpx
from filelock import FileLock

from acal.errors import AcalError, Action, Do

LONGEST_WAIT_SECONDS = 1.5

_POLL_SECONDS = 0.002
_OLDEST_VERSION = (1, 18)
"""The first to resolve a link to cloud storage through its project."""
_NEW_TOKEN = (
    "Create a personal access token under Account & Settings in Label Studio. A legacy token works "
    "only where the organization has switched them on."
)


class UnavailableError(AcalError):
    """Label Studio cannot be used just now. A write may or may not have happened."""


class NoAnswerError(UnavailableError):
    """Nothing answers at its address."""


class RefusedError(AcalError):
    """Label Studio understood one request and did not carry it out."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def is_personal_token(api_key: str) -> bool:
    """It is a JWT, which is traded for short-lived ones. A legacy token is sent as it is."""
    return api_key.count(".") == 2


class _RenewOnce(httpx.Auth):
    """The SDK uses a short-lived token to its last instant, so one can expire on the way."""

    requires_response_body = True

    def __init__(self, url: str, api_key: str) -> None:
        self._url, self._api_key = f"{url}/api/token/refresh/", api_key
        self.header = "Bearer unset" if is_personal_token(api_key) else f"Token {api_key}"
        """For the requests that the SDK does not make. A bearer is renewed once it is refused."""

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        response = yield request
        if response.status_code == 401 and "Bearer" in request.headers.get("authorization", ""):
            body = {"refresh": self._api_key}
            renewed = yield httpx.Request(
                "POST", self._url, json=body, extensions=request.extensions
            )
            request.headers["authorization"] = self.header = f"Bearer {renewed.json()['access']}"
            yield request


class WriteLock:
    """Has acal's processes write one at a time to a Label Studio that is itself one process.

    Such a server gains nothing from two writes at once. On SQLite it puts one of them off for
    seconds, and may do it twice. The lock only saves time, so nobody waits long for it.
    """

    def __init__(
        self, locks: Path | None, seconds: float, longest_wait: float = LONGEST_WAIT_SECONDS
    ) -> None:
        """Processes meet in the folder `locks`, if any. One keeps the lock for about `seconds`."""
        self._locks, self._seconds, self._longest_wait = locks, seconds, longest_wait
        self._guard, self._asking = threading.Lock(), threading.Lock()
        self._held: FileLock | None = None
        self._ends_at, self._keepers = 0.0, 0
        self.is_needed = False

    def note(self, response: httpx.Response) -> None:
        """The server of `label-studio start` gives this name."""
        self.is_needed = response.headers.get("server", "").startswith("WSGIServer/")

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Once it is taken in this block, the lock is kept from one write to the next."""
        with self._guard:
            self._keepers += 1
        try:
            yield
        finally:
            with self._guard:
                self._keepers -= 1
                if not self._keepers:
                    self._release()

    def wait_to_send(self, method: str) -> None:
        """Within `kept`, before each request. A read needs no lock, but frees one that is over."""
        with self._guard:
            if time.monotonic() >= self._ends_at:
                self._release()
        if method != "GET" and self.is_needed and self._locks:
            with self._asking, suppress(OSError):  # The end of the wait is one too.
                if self._held is None:
                    self._acquire(self._locks)

    def _acquire(self, locks: Path) -> None:
        lock = FileLock(locks / "studio.lock", thread_local=False)
        # Whoever waits is next, or a process that never pauses would shut the others out.
        with FileLock(locks / "studio-queue.lock").acquire(self._longest_wait, _POLL_SECONDS):
            lock.acquire(self._longest_wait, _POLL_SECONDS)
        with self._guard:
            self._held, self._ends_at = lock, time.monotonic() + self._seconds

    def _release(self) -> None:
        if self._held:
            self._held.release()
        self._held, self._ends_at = None, 0.0


class Connection:
    def __init__(self, url: str, api_key: str, write_lock: WriteLock, timeout: float) -> None:
        # `LabelStudio` adds exports to it, and with them every cloud's library: 46 MB.
        from label_studio_sdk.base_client import LabelStudioBase

        self.url = url.rstrip("/")
        self.server_time = datetime.now(UTC)
        """Label Studio's clock at its last answer, to the second. Ours may differ from it."""
        self.version: str | None = None
        """Known from the first request on."""
        self.tells_time = True
        """Bare uWSGI sends no Date header, and then our own clock stands in."""
        self.write_lock = write_lock
        self.token, self._auth = api_key, _RenewOnce(self.url, api_key)
        self._http = httpx.Client(
            auth=self._auth,
            timeout=httpx.Timeout(timeout, connect=10),
            # Reused connections stall for 40 ms a request on Label Studio's own server.
            limits=httpx.Limits(max_keepalive_connections=0),
            event_hooks={
                "request": [lambda request: write_lock.wait_to_send(request.method)],
                "response": [write_lock.note, self._inspect],
            },
        )
        with self._explaining("accept the token"):
            # The SDK would repeat an import that failed after it was committed.
            self.sdk: Any = LabelStudioBase(
                base_url=f"{self.url}/", api_key=api_key, httpx_client=self._http, max_retries=0
            )

    @contextmanager
    def calling(self, action: str) -> Iterator[None]:
        """Turn the SDK's errors into ours. `action` completes "Label Studio did not ..."."""
        with self._explaining(action):
            if self.version is None:
                self.version = self._supported_version()
            yield

    def request(self, method: str, path: str, body: object = None) -> Any:
        """Within `calling`, for a route that the SDK lacks or is slow on."""
        from label_studio_sdk.core.api_error import ApiError

        headers = {"authorization": self._auth.header}
        response = self._http.request(method, self.url + path, json=body, headers=headers)
        is_json = response.content and "json" in response.headers.get("content-type", "")
        content = response.json() if is_json else None
        if response.is_error:
            raise ApiError(status_code=response.status_code, body=content)
        return content

    def _supported_version(self) -> str:
        response = self._http.get(f"{self.url}/api/version/")
        if response.is_server_error or response.status_code == 429:
            raise self._explain("name its version", response.status_code, "")
        version = str(response.json().get("release", "")) if response.is_success else ""
        numbers = tuple(map(int, re.findall(r"\d+", version)[:2]))
        if numbers and numbers < _OLDEST_VERSION:
            raise UnavailableError(
                f"Label Studio at {self.url} is version {version}, and acal needs "
                f"{'.'.join(map(str, _OLDEST_VERSION))} or later. Upgrade Label Studio."
            )
        return version

    @contextmanager
    def _explaining(self, action: str) -> Iterator[None]:
        from label_studio_sdk.core.api_error import ApiError

        try:
            with self.write_lock.kept():
                yield
        except ApiError as error:
            raise self._explain(action, error.status_code or 0, error.body) from None
        except httpx.TimeoutException:
            raise UnavailableError(
                f"Label Studio at {self.url} did not {action} in time. Check its load and its log."
            ) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise NoAnswerError(
                f"Cannot reach Label Studio at {self.url} ({self._hide(error)}). "
                "Check that it is running.",
                Do("Check its address", Action.SET_STUDIO_ADDRESS),
            ) from None

    @contextmanager
    def deleting(self, what: str) -> Iterator[None]:
        """Like `calling`; what is gone already counts as deleted."""
        try:
            with self.calling(f"delete {what}"):
                yield
        except RefusedError as error:
            if error.status != 404:
                raise

    def _inspect(self, response: httpx.Response) -> None:
        date = response.headers.get("date")
        self.tells_time = bool(date)
        when = parsedate_to_datetime(date) if date else datetime.now(UTC).replace(microsecond=0)
        self.server_time = when.astimezone(UTC)
        status = response.status_code
        is_json = "json" in response.headers.get("content-type", "")
        # A proxy's 404 page must never be taken for a deleted project.
        if not is_json and status not in (204, 413, 429) and status < 500:
            moved = f" to {response.headers['location']}" if response.has_redirect_location else ""
            raise UnavailableError(
                f"{self.url} does not answer like Label Studio's API (HTTP {status}{moved}). "
                "acal needs the server's own address, such as http://localhost:8080.",
                Do("Correct the address", Action.SET_STUDIO_ADDRESS),
            )
        if response.request.url.path.endswith("/token/refresh/") and status != 200:
            # The SDK takes any answer here for JSON.
            raise self._explain("renew the token", 401 if status in (400, 403) else status, "")

    def _explain(self, action: str, status: int, body: object) -> AcalError:
        detail = self._hide(_detail(body))
        if status == 401:
            cause = f" ({detail})" if detail else ""
            return UnavailableError(
                f"Label Studio rejected the token as wrong, expired or revoked{cause}. "
                + _NEW_TOKEN,
                Do("Give acal the new token", Action.SET_STUDIO_TOKEN),
            )
        if 400 <= status < 500 and status not in (408, 429):
            return RefusedError(f"Label Studio did not {action}: {detail or status}", status)
        return UnavailableError(
            f"Label Studio at {self.url} did not {action} (HTTP {status}). Check its log."
        )

    def _hide(self, value: object) -> str:
        return str(value).replace(self.token, "***")[:400]


class Api:
    """One part of Label Studio's API."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._sdk = connection, connection.sdk

    def _listed(self, what: str, listing: Callable[..., Any], **query: object) -> Iterator[Any]:
        """The rows of one of the SDK's raw listings. A page is asked for when its first row is."""
        for number in count(1):
            with self._connection.calling(f"list {what}"):
                page = listing(page=number, **query)
            yield from page.items
            if not page.response.next:
                return


def _detail(body: object) -> str:
    if not isinstance(body, dict):
        return ""
    if problems := body.get("validation_errors"):
        return " ".join(dict.fromkeys(_sentences(problems)))
    return str(body.get("detail", "")).partition(". Please obtain")[0].rstrip(".")


def _sentences(problems: object) -> Iterator[str]:
    """Label Studio nests them by field, in lists and mappings."""
    if isinstance(problems, dict | list):
        for inner in problems.values() if isinstance(problems, dict) else problems:
            yield from _sentences(inner)
    else:
        yield f"{str(problems).strip().rstrip('.')}."
