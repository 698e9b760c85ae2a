"""What the campaign has found, where it stands, and pausing it."""

from contextlib import suppress

from fastapi import APIRouter, Response

from acal.analysis.camps import Camps
from acal.analysis.prevalence.result import Prevalence
from acal.campaign.adjudication import headline_alpha, review
from acal.campaign.adjustments import pause_routing, resume_routing
from acal.campaign.campaign import Campaign
from acal.campaign.forecast import goal_progress
from acal.campaign.pilot import pilot_progress
from acal.campaign.prevalence import FEW_PARTS, campaign_prevalence, leading_column, telling_labels
from acal.campaign.results import campaign_camps
from acal.campaign.status import activity, campaign_status, is_unstarted, recent_pace
from acal.campaign.team.work import flagged_annotators
from acal.errors import AcalError, Note
from acal.web.dashboard.request import FromManager

router = APIRouter()

# The page refreshes itself. Beyond these, a figure takes over half a second, and is only linked.
_MOST_TASKS_FOR_PARTS = 10_000
_MOST_ANSWERS_FOR_CAMPS = 10_000


@router.get("/")
def overview(request: FromManager) -> Response:
    project = request.project
    status, campaign = campaign_status(project, with_precision=True), project.campaign()
    question = next(iter(campaign.questions), None)
    alpha, alpha_on = headline_alpha(campaign, question) if question else (None, "")
    prevalence, refusal = _prevalence(campaign)
    compared = _compared(campaign, prevalence) if prevalence else None
    return request.page(
        "overview.html",
        status=status,
        is_unstarted=is_unstarted(campaign),
        seats=campaign.progress.expected_annotators,
        pace=recent_pace(campaign),
        question=question,
        questions=campaign.questions,
        prevalence=prevalence,
        refusal=refusal,
        compared=compared,
        compared_labels=telling_labels(compared) if compared else [],
        few_parts=FEW_PARTS,
        camps=_camps(campaign) if prevalence else None,
        is_of_pool=campaign.policy.goal == "pool",
        goal=goal_progress(campaign),
        alpha=alpha,
        alpha_on=alpha_on,
        pilot=pilot_progress(campaign),
        activity=activity(campaign),
        queued=len(review(campaign).queue),
        flagged=flagged_annotators(campaign, project.models),
        scheduler_problem=request.services.scheduler.problem,
        message_problems=request.services.messenger.problems,
    )


def _prevalence(campaign: Campaign) -> tuple[Prevalence | None, Note | None]:
    """Or why there is none, since the rest of the page must still open."""
    if not (campaign.questions and campaign.rated.any()):
        return None, None
    if campaign.policy.goal == "pool" and (column := campaign.policy.margin_by):
        # The status says so if the column cannot be used.
        with suppress(AcalError):
            return campaign_prevalence(campaign, by=[column], identify=True), None
    try:
        return campaign_prevalence(campaign, identify=True), None
    except AcalError as error:
        return None, error.note


def _compared(campaign: Campaign, prevalence: Prevalence) -> Prevalence | None:
    """By the goal's column, or else by one that the tasks suggest."""
    if campaign.policy.goal == "pool" and campaign.policy.margin_by:
        return prevalence
    if prevalence.overall.pool <= _MOST_TASKS_FOR_PARTS and (column := leading_column(campaign)):
        return campaign_prevalence(campaign, by=[column], identify=True)
    return None


def _camps(campaign: Campaign) -> Camps | None:
    if campaign.rated.sum() > _MOST_ANSWERS_FOR_CAMPS:
        return None
    return campaign_camps(campaign, campaign.question().name)


@router.post("/pause")
def pause(request: FromManager) -> Response:
    return request.done(pause_routing(request.project))


@router.post("/resume")
def resume(request: FromManager) -> Response:
    return request.done(resume_routing(request.project))
