"""Static files, and the media that an inbox's tasks, config or instructions refer to."""

import html
import re
import time
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import parse_qs, quote, unquote, urlencode

import httpx
from starlette.responses import Response, StreamingResponse

from acal.web.gateway.state import Call, ForbiddenError, Reference
from acal.web.gateway.upstream import Upstream

MEDIA = (
    r"/data/upload/[^?]+|/data/local-files/?|/storage-data/uploaded/?"
    r"|/(?:tasks|projects)/[0-9]+/(?:resolve|presign)/?"
)

_NAMING_PARAMETERS = {"/data/local-files": "d", "/storage-data/uploaded": "filepath"}
_START = r"/(?:data/|storage-data/|(?:tasks|projects)/[0-9]+/(?:resolve|presign))"
# A link is a whole value, or stands in quotes or brackets inside HTML, CSS or Markdown.
_LINKS = re.compile(rf"""^({_START}.*)|"({_START}[^"]*)|'({_START}[^']*)|\(({_START}[^)]*)""")
_ASKED = ("range", "if-range", "if-none-match", "if-modified-since")
_PASSED = (
    *("content-type", "content-length", "content-encoding", "content-range", "accept-ranges"),
    *("etag", "last-modified", "location", "content-security-policy"),
)
_LISTING_SECONDS = 10
_PAGE = 1000


def admit(call: Call, value: Any) -> Any:
    """The value with its links into Label Studio made relative, and allowed from now on."""
    if isinstance(value, dict):
        return {name: admit(call, part) for name, part in value.items()}
    if isinstance(value, list):
        return [admit(call, part) for part in value]
    if not isinstance(value, str):
        return value
    value = relative(call.studio, value)
    for found in _LINKS.finditer(value):
        link = found[1] or html.unescape(found[2] or found[3] or found[4])
        path, _, query = link.partition("#")[0].partition("?")
        call.seen.files.add(_reference(path, query))
    return value


def relative(studio: Upstream, text: str) -> str:
    """With its links into Label Studio leading through the gateway."""
    for address in studio.addresses:
        text = re.sub(rf"{re.escape(address)}(?={_START})", "", text)
    return text


async def static(call: Call) -> Response:
    # Not the request's URL, which is put together from a Host header that anyone can write.
    path = call.request.scope["raw_path"].decode()
    response = await call.studio.send("GET", path, _asked(call), stream=True)
    return await _streamed(response, "private, max-age=86400")


async def media(call: Call) -> Response:
    scope = call.request.scope
    reference = _reference(scope["raw_path"].decode(), scope["query_string"].decode("latin-1"))
    if reference not in call.seen.files:
        await _list_files(call)
    path, name = reference
    if reference not in call.seen.files or ".." in path.split("/"):
        raise ForbiddenError
    query = f"/?{urlencode({_parameter(path): name})}" if name else ""
    response = await call.studio.fetch("GET", quote(path) + query, _asked(call), stream=True)
    return await _streamed(response, "private, no-cache")


def _reference(path: str, query: str) -> Reference:
    path = unquote(path).removesuffix("/")
    return path, parse_qs(query).get(_parameter(path), [""])[-1]


def _parameter(path: str) -> str:
    return _NAMING_PARAMETERS.get(path, "fileuri")


async def _list_files(call: Call) -> None:
    """After a restart, an open tab asks for the files of a task that was served before it."""
    last, now = call.seen.files_listed_at, time.monotonic()
    if last is not None and now - last < _LISTING_SECONDS:
        return
    inbox, page = call.inbox, 1
    project = await call.read(f"/api/projects/{inbox}/") or {}
    admit(call, [project.get("label_config"), project.get("expert_instruction")])
    query = f"project={inbox}&include=id,data&resolve_uri=true&page_size={_PAGE}"
    while listed := await call.read(f"/api/tasks/?{query}&page={page}"):
        admit(call, [task["data"] for task in listed["tasks"]])
        if page * _PAGE >= listed["total"]:
            break
        page += 1
    call.seen.files_listed_at = now


def _asked(call: Call) -> dict[str, str]:
    asked = {name: call.request.headers.get(name, "") for name in _ASKED}
    return {name: value for name, value in asked.items() if value and value.isascii()}


async def _streamed(response: httpx.Response, caching: str) -> Response:
    if response.is_error:
        await response.aclose()
        return Response(status_code=response.status_code)
    headers = {name: response.headers[name] for name in _PASSED if name in response.headers}
    headers["cache-control"] = caching
    return StreamingResponse(_chunks(response), response.status_code, headers)


async def _chunks(response: httpx.Response) -> AsyncIterator[bytes]:
    try:
        async for chunk in response.aiter_raw():
            yield chunk
    finally:
        await response.aclose()
