"""Remembering a team's earlier answers from files, after a look at how they read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Response

from acal.campaign import history
from acal.campaign.campaign import Campaign
from acal.data.annotations import Annotations
from acal.errors import AcalError, Note
from acal.formats.reader import read
from acal.formats.readings import UnclearLayoutError, first_answers
from acal.web.dashboard.request import FromManager
from acal.web.dashboard.sessions import Upload

router = APIRouter()

_GONE = "That file has been replaced by another, or is no longer held. Choose it again."


@dataclass(frozen=True)
class Preview:
    """One way to read the files, and what the campaign would remember by it."""

    number: int
    options: Mapping[str, object]
    summary: str
    notes: Sequence[str]
    first_answers: Sequence[Sequence[str]]
    answers: int
    known: int
    """How many of those who gave them are on the team."""
    problem: Note | None


@router.post("/annotators/history/upload")
def upload(request: FromManager) -> Response:
    request.session.upload = files = request.upload("file")
    return request.go(f"annotators/history/preview?upload={files.id}")


@router.get("/annotators/history/preview")
def preview(request: FromManager) -> Response:
    files, campaign = request.session.upload, request.project.campaign()
    if files is None or files.id != request.asked("upload"):
        return request.go("annotators", _GONE)
    previews, first_rows, problem = [], [], None
    try:
        try:
            previews = [_preview(campaign, files, 1, {})]
        except UnclearLayoutError as doubt:
            problem, first_rows = doubt.problem, doubt.first_rows
            numbered = enumerate(doubt.readings, 1)
            previews = [_preview(campaign, files, n, one.options) for n, one in numbered]
    except AcalError as error:
        problem = error.note
    return request.page(
        "history.html",
        files=files,
        problem=problem and files.without_folder(problem).cause,
        first_rows=first_rows,
        previews=sorted(previews, key=lambda one: one.problem is not None),
        replaces=files.name in history.remembered_sources(request.project),
    )


@router.post("/annotators/history/remember")
def remember(request: FromManager) -> Response:
    files = request.session.held_upload(request.field("upload_id"))
    with files.reading():
        earlier = _chosen(files, request.field("reading"))
        return request.done(history.remember(request.project, earlier, files.name), "annotators")


def _chosen(files: Upload, number: str) -> Annotations:
    """The same files give the same readings, so the page need send only the number of one."""
    try:
        return read(files.paths)
    except UnclearLayoutError as doubt:
        offered: dict[str, Any] = {str(n): one.options for n, one in enumerate(doubt.readings, 1)}
    if number not in offered:
        raise AcalError("No reading was chosen. Choose one.")
    return read(files.paths, **offered[number])


def _preview(campaign: Campaign, files: Upload, number: int, options: Mapping[str, Any]) -> Preview:
    earlier = read(files.paths, **options)
    try:
        rows, problem = history.rows_to_remember(campaign, earlier, files.name), None
    except AcalError as error:
        rows, problem = [], error.note
    return Preview(
        number,
        options,
        files.without_folder(earlier.read_as),
        # Their fixes are options of the reader, which this page does not have.
        [files.without_folder(note).cause for note in earlier.notes],
        first_answers(earlier),
        sum(len(row.labels) for row in rows),
        len({row.email for row in rows} & {one.email for one in campaign.annotators}),
        problem,
    )
