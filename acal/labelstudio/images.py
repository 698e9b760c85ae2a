"""Fetches a task's image: from Label Studio with its token, or from a host that is allowed.

An address comes from a task's data, which any annotator can edit. So the token goes only to the
routes that serve files, and every redirect must pass the same rules as the first address.
"""

import asyncio
import base64
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote, urlencode
from urllib.request import DataHandler, Request

import httpx

from acal.errors import AcalError, Action, Change, Do
from acal.labelstudio.connection import is_personal_token

MOST_BYTES = 30 * 1024**2
MOST_SECONDS = 10.0
_MOST_REDIRECTS = 3
_FILE_ROUTES = re.compile(
    r"/(data/upload/.+|static/.+|data/local-files/?|storage-data/uploaded/?"
    r"|(tasks|projects)/\d+/(resolve|presign)/)"
)
_CLOUD_SCHEMES = ("s3://", "gs://", "azure-blob://")
_tls = cache(httpx.create_ssl_context)


class Download(NamedTuple):
    content: bytes
    media_type: str
    """As the server gave it, which proves nothing."""


@dataclass(frozen=True)
class ImageFetcher:
    studio_urls: Sequence[str]
    """Where acal reaches Label Studio, then any other address that it has in links."""
    authorization: Callable[[], str]
    project_id: int
    hosts: Sequence[str] = ()
    """Other hosts that may be asked: `cdn.example.org`, `*.example.org` or `nas:8000`."""

    def __call__(self, address: str) -> bytes:
        return self.download(address).content

    def download(self, address: str, most_bytes: int | None = None) -> Download:
        """Any file that a task links to. Call it from a thread that runs no event loop."""
        most_bytes = most_bytes or MOST_BYTES
        try:
            if address[:5].lower() == "data:":
                return _inline(address, most_bytes)
            return asyncio.run(self._download(self._url(address.strip()), most_bytes))
        except (TimeoutError, httpx.TimeoutException):
            raise AcalError(f"The file did not arrive within {MOST_SECONDS:g} seconds.") from None
        except httpx.HTTPError as error:
            raise AcalError(f"The file's server cannot be reached ({error}).") from None
        except (httpx.InvalidURL, ValueError):
            raise AcalError("The file's address is not valid. Mend the task.") from None

    def allows(self, host: str) -> bool:
        """Whether it is among the other `hosts`."""
        return any(
            host.endswith(allowed[1:]) if allowed.startswith("*.") else host == allowed
            for allowed in map(str.lower, self.hosts)
        )

    def _url(self, address: str) -> httpx.URL:
        """What Label Studio's own page would ask for."""
        own = self.studio_urls[0]
        if address.startswith(_CLOUD_SCHEMES):
            query = urlencode({"fileuri": base64.urlsafe_b64encode(address.encode())})
            return httpx.URL(f"{own}/projects/{self.project_id}/resolve/?{query}")
        if address.startswith("upload/"):
            return httpx.URL(f"{own}/data/{quote(address)}")
        for base in self.studio_urls[1:]:
            if address.startswith(f"{base}/"):
                address = address.removeprefix(base)
        prefix = httpx.URL(own).path.rstrip("/")
        if re.match("/[^/]", address) and not address.startswith(f"{prefix}/"):
            address = prefix + address
        return httpx.URL(f"{own}/").join(address)

    async def _download(self, url: httpx.URL, most_bytes: int) -> Download:
        # The client's own timeout is for each read, which a trickle of bytes never exceeds.
        client = httpx.AsyncClient(verify=_tls(), timeout=None)
        async with asyncio.timeout(MOST_SECONDS), client:
            for _ in range(1 + _MOST_REDIRECTS):
                client.cookies.clear()
                async with client.stream("GET", url, headers=self._headers(url)) as response:
                    if not response.has_redirect_location:
                        return await _body(response, most_bytes)
                    url = url.join(response.headers["location"])
        raise AcalError("The file's address redirects too often.")

    def _headers(self, url: httpx.URL) -> dict[str, str]:
        """For a request that is allowed; any other is refused here."""
        headers = {"Accept-Encoding": "identity"}  # What is not packed cannot swell.
        own = httpx.URL(self.studio_urls[0])
        if (url.scheme, url.host, url.port) == (own.scheme, own.host, own.port):
            route = url.path.removeprefix(own.path.rstrip("/"))
            if not _FILE_ROUTES.fullmatch(route) or ".." in re.split(r"[/\\]", unquote(route)):
                raise AcalError("The address is no file that Label Studio serves. Mend the task.")
            return headers | {"Authorization": self.authorization()}
        if url.scheme not in ("http", "https") or not url.host:
            raise AcalError("The file's address is no web address. Mend the task.")
        host = url.netloc.decode()
        if not self.allows(host):
            raise AcalError(
                f"Files are not fetched from {host}.", Change("Allow that host", "image_hosts")
            )
        return headers


def authorization(url: str, api_key: str) -> str:
    """The header for Label Studio. A personal token is traded for one that lasts five minutes."""
    if not is_personal_token(api_key):
        return f"Token {api_key}"
    return f"Bearer {_access_token(url, api_key, minute=int(time.time() // 60))}"


@lru_cache(maxsize=1)
def _access_token(url: str, api_key: str, minute: int) -> str:
    body = {"refresh": api_key}
    response = httpx.post(f"{url}/api/token/refresh/", json=body, timeout=MOST_SECONDS)
    if response.status_code != 200:
        check = Do("Check the token", Action.SET_STUDIO_TOKEN)
        raise AcalError("Label Studio did not accept the token.", check)
    return str(response.json()["access"])


async def _body(response: httpx.Response, most_bytes: int) -> Download:
    if response.status_code != 200:
        raise AcalError(f"The file's server answered {response.status_code}. Check the address.")
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        _check_size(len(body), most_bytes)
    return Download(bytes(body), response.headers.get("content-type", ""))


def _inline(address: str, most_bytes: int) -> Download:
    _check_size(len(address) * 3 // 4, most_bytes)
    file = DataHandler().data_open(Request(address))
    return Download(file.read(), file.headers.get_content_type())


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise AcalError(f"The file is over {most // 1024**2} MB. Make it smaller.")
