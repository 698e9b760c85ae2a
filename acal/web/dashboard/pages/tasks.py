"""Lists of tasks, the search that fixes skew, one task with its media, and routing by hand."""

import mimetypes
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse, PlainTextResponse
from starlette.background import BackgroundTask

from acal.campaign import tasks
from acal.campaign.adjudication import questions_to_decide
from acal.campaign.campaign import Campaign
from acal.campaign.jobs import own_workspace
from acal.campaign.learning.embeddings import embed_for_search
from acal.campaign.learning.versions import why_no_predictions
from acal.campaign.tasks import Hits, Media
from acal.campaign.team.work import label_counts
from acal.errors import AcalError
from acal.store.annotators import Status
from acal.web.dashboard.fixes import as_text
from acal.web.dashboard.request import FromManager, ManagerRequest

router = APIRouter()
_EMBEDDING_SECONDS = 5
_LONGEST_PHRASE = 500
_MOST_MEDIA_BYTES = 100 * 1024**2
_MEDIA_HEADERS = {
    # Whatever the file holds, it can run nothing when it is opened by itself.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; sandbox",
    "Cache-Control": "private, max-age=300",
}


@router.get("/tasks")
def task_lists(request: FromManager) -> Response:
    project, campaign = request.project, request.project.campaign()
    view, words, size = request.asked("view"), request.asked("q"), len(campaign.pool)
    if words or view == "search":
        view, hits = "search", tasks.by_keyword(campaign, words, np.ones(size, bool))
    else:
        view, hits = tasks.task_list(campaign, project.models, request.question(campaign), view)
    return _listing(request, "tasks.html", campaign, hits, view=view, has_tasks=size > 0)


@router.get("/balance")
def balance(request: FromManager) -> Response:
    project, campaign = request.project, request.project.campaign()
    question, among = request.question(campaign), tasks.unlabelled(campaign)
    phrase, label = request.asked("q")[:_LONGEST_PHRASE], request.asked("label")
    hits = Hits()
    try:
        if label and question:
            hits = tasks.by_belief(campaign, project.models, question, label, among)
        elif phrase and request.asked("by") == "meaning":
            request.services.predictor.call(_embed, project.id, phrase)
            hits = tasks.by_meaning(campaign, project.models, phrase, among)
        elif phrase:
            hits = tasks.by_keyword(campaign, phrase, among)
    except AcalError as error:
        hits = Hits(note=error.note)
    return _listing(
        request,
        "balance.html",
        campaign,
        hits,
        counts=label_counts(campaign, question),
        unlabelled=int(among.sum()),
        searched=bool(phrase or label),
    )


def _listing(
    request: ManagerRequest, template: str, campaign: Campaign, hits: Hits, **more: object
) -> Response:
    page = request.page_of(hits.items)
    lines = tasks.task_lines(
        campaign, request.project.models, request.question(campaign), page.rows
    )
    return request.figures_page(template, campaign, page=page, lines=lines, note=hits.note, **more)


def _embed(project_id: int, phrase: str) -> None:
    """Runs in the model's process, and leaves its vectors in the cache on disk."""
    project = own_workspace().project(project_id)
    embed_for_search(project.campaign(), project.models, phrase, _EMBEDDING_SECONDS)


@router.get("/tasks/{name}")
def task(request: FromManager, name: str) -> Response:
    project = request.project
    detail, campaign = tasks.task_detail(project, name), project.campaign()
    asked = {
        row.annotator for row in detail.assignments if row.state not in ("expired", "withdrawn")
    }
    active = (one.email for one in campaign.annotators if one.status == Status.ACTIVE)
    return request.page(
        "task.html",
        task=detail,
        other_data={k: v for k, v in detail.data.items() if k not in campaign.config.shown_fields},
        overlays=tasks.span_overlays(campaign.config, detail),
        questions=campaign.questions,
        to_decide=questions_to_decide(campaign),
        no_predictions=why_no_predictions(campaign, project.models, request.question(campaign)),
        is_readable=bool(campaign.config.text_fields or campaign.config.image_fields),
        free=sorted(set(active) - asked),
    )


@router.get("/tasks/{name}/media/{number}")
def media(request: FromManager, name: str, number: str) -> Response:
    """An image, a sound or a video, which the manager's browser may have no access to.

    The address comes from the task's stored data, and never from the request.
    """
    project, campaign = request.project, request.project.campaign()
    data = campaign.pool.tasks["data"].iloc[campaign.pool.find(name)]
    shown = tasks.media_of(campaign.config, data)
    found = {str(position): one for position, one in enumerate(shown)}.get(number)
    if found is None:
        raise HTTPException(404, "This task shows no such file.")
    try:
        content, claimed = project.images.download(found.link, _MOST_MEDIA_BYTES)
    except AcalError as error:
        return PlainTextResponse(as_text(error.note), 502)
    # A player seeks by asking for ranges, which are served from a file.
    folder = TemporaryDirectory()
    path = Path(folder.name) / "media"
    path.write_bytes(content)
    kind = _media_type(found, claimed)
    return FileResponse(
        path,
        headers=_MEDIA_HEADERS,
        media_type=kind or "application/octet-stream",
        filename=None if kind else Path(found.link).name[-80:],
        background=BackgroundTask(folder.cleanup),
    )


def _media_type(media: Media, claimed: str) -> str | None:
    """Only one that fits the tag which shows it. Anything else is a download."""
    fitting = {"image": ("image/",), "audio": ("audio/", "video/"), "video": ("video/",)}
    candidates = claimed.partition(";")[0].strip(), mimetypes.guess_type(media.link)[0] or ""
    return next((kind for kind in candidates if kind.startswith(fitting.get(media.kind, ()))), None)


@router.post("/tasks/prioritise")
def prioritise(request: FromManager) -> Response:
    first = not request.field("undo")
    return request.done(tasks.prioritise(request.project, request.fields("task"), first))


@router.post("/tasks/assign")
def assign(request: FromManager) -> Response:
    return request.done(
        tasks.assign(request.project, request.field("task"), request.fields("email"))
    )


@router.post("/tasks/withdraw")
def withdraw(request: FromManager) -> Response:
    emails = request.fields("email")
    return request.done(tasks.withdraw(request.project, request.field("task"), emails))
