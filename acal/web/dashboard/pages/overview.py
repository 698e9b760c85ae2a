"""Where the campaign stands, and pausing it."""

from fastapi import APIRouter, Response

from acal.campaign.adjudication import headline_alpha, review
from acal.campaign.adjustments import pause_routing, resume_routing
from acal.campaign.pilot import pilot_progress
from acal.campaign.status import activity, campaign_status, is_unstarted, recent_pace
from acal.campaign.team.work import flagged_annotators, label_counts
from acal.web.dashboard.request import FromManager

router = APIRouter()


@router.get("/")
def overview(request: FromManager) -> Response:
    project = request.project
    status, campaign = campaign_status(project, with_precision=True), project.campaign()
    question = next(iter(campaign.questions), None)
    alpha, alpha_on = headline_alpha(campaign, question) if question else (None, "")
    return request.page(
        "overview.html",
        status=status,
        is_unstarted=is_unstarted(campaign),
        seats=campaign.progress.expected_annotators,
        pace=recent_pace(campaign),
        question=question,
        questions=campaign.questions,
        balance=label_counts(campaign, question),
        alpha=alpha,
        alpha_on=alpha_on,
        pilot=pilot_progress(campaign),
        activity=activity(campaign),
        queued=len(review(campaign).queue),
        flagged=flagged_annotators(campaign, project.models),
        scheduler_problem=request.services.scheduler.problem,
        message_problems=request.services.messenger.problems,
    )


@router.post("/pause")
def pause(request: FromManager) -> Response:
    return request.done(pause_routing(request.project))


@router.post("/resume")
def resume(request: FromManager) -> Response:
    return request.done(resume_routing(request.project))
