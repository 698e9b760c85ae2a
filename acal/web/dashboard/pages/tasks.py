"""Lists of tasks, the search that fixes skew, and the adjudication queue."""

import numpy as np
from fastapi import APIRouter, Response

from acal.campaign import tasks as search
from acal.campaign.adjudication import questions_to_decide, review
from acal.campaign.campaign import Campaign
from acal.campaign.jobs import own_workspace
from acal.campaign.learning.embeddings import embed_for_search
from acal.campaign.tasks import Hits, media_of, task_details, task_lines
from acal.campaign.team import label_counts
from acal.errors import AcalError
from acal.web.dashboard.request import FromManager, ManagerRequest

router = APIRouter()

_EMBEDDING_SECONDS = 5
_LONGEST_PHRASE = 500
_CARDS_A_PAGE = 10


@router.get("/tasks")
def tasks(request: FromManager) -> Response:
    project, campaign = request.project, request.project.campaign()
    question, pool = request.question(campaign), campaign.pool
    view = "search" if request.asked("q") else request.asked("view")
    if view == "search":
        hits = search.by_keyword(campaign, request.asked("q"), np.ones(len(pool), bool))
    elif view == "prioritised":
        hits = Hits(np.flatnonzero(pool.flag("prioritised") & pool.in_use))
    elif view == "decided":
        hits = Hits(np.flatnonzero(pool.tasks["decision"].notna().to_numpy(bool) & pool.in_use))
    elif view == "discarded":
        hits = Hits(np.flatnonzero(~pool.in_use))
    elif view == "all" or question is None or not (view or campaign.rated.any()):
        view, hits = "all", Hits(np.flatnonzero(pool.in_use))
    elif view == "uncertain":
        hits = search.most_uncertain(campaign, project.models, question)
    else:
        view, hits = "contested", search.contested(campaign, project.models, question)
    return _listing(request, "tasks.html", campaign, hits, view=view, has_tasks=len(pool) > 0)


@router.get("/balance")
def balance(request: FromManager) -> Response:
    project, campaign = request.project, request.project.campaign()
    question, among = request.question(campaign), search.unlabelled(campaign)
    phrase, label = request.asked("q")[:_LONGEST_PHRASE], request.asked("label")
    hits = Hits(np.empty(0, dtype=np.int64))
    try:
        if label and question:
            hits = search.by_belief(campaign, project.models, question, label, among)
        elif phrase and request.asked("by") == "meaning":
            request.services.predictor.call(_embed, project.id, phrase)
            hits = search.by_meaning(campaign, project.models, phrase, among)
        elif phrase:
            hits = search.by_keyword(campaign, phrase, among)
    except AcalError as error:
        hits = Hits(hits.items, error.advice)
    return _listing(
        request,
        "balance.html",
        campaign,
        hits,
        counts=label_counts(campaign, question),
        unlabelled=int(among.sum()),
        searched=bool(phrase or label),
    )


@router.get("/adjudication")
def adjudication(request: FromManager) -> Response:
    campaign = request.project.campaign()
    found = review(campaign)
    page = request.page_of(found.queue, _CARDS_A_PAGE)
    details = task_details(request.project, campaign, page.rows)
    return request.figures_page(
        "adjudication.html",
        campaign,
        page=page,
        cards=[
            (detail, found.outcomes[item], media_of(campaign.config, detail.data))
            for detail, item in zip(details, page.rows, strict=True)
        ],
        to_decide=questions_to_decide(campaign),
        settings=campaign.settings,
    )


def _listing(
    request: ManagerRequest, template: str, campaign: Campaign, hits: Hits, **more: object
) -> Response:
    page = request.page_of(hits.items)
    lines = task_lines(campaign, request.project.models, request.question(campaign), page.rows)
    return request.figures_page(template, campaign, page=page, lines=lines, note=hits.note, **more)


def _embed(project_id: int, phrase: str) -> None:
    """Runs in the model's process, and leaves its vectors in the cache on disk."""
    project = own_workspace().project(project_id)
    embed_for_search(project.campaign(), project.models, phrase, _EMBEDDING_SECONDS)
