"""A task's images, sounds and videos, which the manager's browser may have no access to."""

import mimetypes
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse, PlainTextResponse
from starlette.background import BackgroundTask

from acal.campaign.tasks import Media, media_of
from acal.errors import AcalError
from acal.web.dashboard.request import FromManager
from acal.web.dashboard.settings_form import in_form_words

router = APIRouter()

_MOST_BYTES = 100 * 1024**2
_HEADERS = {
    # Whatever the file holds, it can run nothing when it is opened by itself.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
    "Cache-Control": "private, max-age=300",
}


@router.get("/tasks/{name}/media/{number}")
def media(request: FromManager, name: str, number: str) -> Response:
    """The address comes from the task's stored data, and never from the request."""
    project, campaign = request.project, request.project.campaign()
    shown = media_of(campaign.config, campaign.pool.tasks["data"].iloc[campaign.pool.find(name)])
    found = {str(position): one for position, one in enumerate(shown)}.get(number)
    if found is None:
        raise HTTPException(404, "This task shows no such file.")
    try:
        content, claimed = project.images.download(found.link, _MOST_BYTES)
    except AcalError as error:
        return PlainTextResponse(in_form_words(error.advice.browser_cause), 502)
    # A player seeks by asking for ranges, which are served from a file.
    folder = TemporaryDirectory()
    path = Path(folder.name) / "media"
    path.write_bytes(content)
    kind = _media_type(found, claimed)
    return FileResponse(
        path,
        headers=_HEADERS,
        media_type=kind or "application/octet-stream",
        filename=None if kind else Path(found.link).name[-80:],
        background=BackgroundTask(folder.cleanup),
    )


def _media_type(media: Media, claimed: str) -> str | None:
    """Only one that fits the tag which shows it. Anything else is a download."""
    fitting = {"image": ("image/",), "audio": ("audio/", "video/"), "video": ("video/",)}
    candidates = claimed.partition(";")[0].strip(), mimetypes.guess_type(media.link)[0] or ""
    return next((kind for kind in candidates if kind.startswith(fitting.get(media.kind, ()))), None)
