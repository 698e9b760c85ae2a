"""Before a campaign starts: how its project was understood, who labels, and what it costs."""

from urllib.parse import urlencode

from fastapi import APIRouter, Response

from acal.campaign import setup
from acal.campaign.forecast import cost_forecast
from acal.campaign.setup import save_gateway
from acal.campaign.status import campaign_status, data_problems, is_unstarted
from acal.campaign.tasks import media_of, task_details
from acal.campaign.team import earlier_teams, free_accounts, remembered_sources, team_of
from acal.digests import digest
from acal.errors import AcalError
from acal.web.dashboard.request import FromManager
from acal.web.dashboard.settings_form import form_fields, read_changes

router = APIRouter()

_CHOICES = ("budget", "pilot_tasks", "pay_per_answer", "currency")


@router.get("/start")
def understood(request: FromManager) -> Response:
    project, campaign = request.project, request.project.campaign()
    first = task_details(project, campaign, campaign.pool.routable.nonzero()[0][:1])
    return request.page(
        "setup/check.html",
        status=campaign_status(project),
        config=campaign.config,
        questions=campaign.questions,
        example=next(iter(first), None),
        media=media_of(campaign.config, first[0].data) if first else [],
        problems=list(data_problems(campaign)),
        studio_url=project.workspace.public_url,
    )


@router.get("/start/people")
def people(request: FromManager) -> Response:
    project, accounts, problem = request.project, [], None
    try:
        accounts = free_accounts(project)
    except AcalError as error:
        problem = error.advice
    return request.page(
        "setup/people.html",
        team=team_of(project),
        earlier=earlier_teams(request.services.workspace, project),
        remembered=remembered_sources(project),
        accounts=accounts,
        seats=project.campaign().policy.expected_annotators,
        problem=problem,
        asks_for_gateway=not project.workspace.deployment.gateway_is_set_up,
    )


@router.post("/start/gateway")
def choose_gateway(request: FromManager) -> Response:
    reach, typed = request.field("reach"), request.field("gateway_url")
    return request.done(save_gateway(request.services.workspace, reach, typed))


@router.get("/start/cost")
def cost(request: FromManager) -> Response:
    project, query, problem = request.project, request.http.query_params, None
    changes, settings = read_changes(project, query), project.settings
    try:
        settings = project.workspace.settings_file.campaign(project.id, changes)
    except AcalError as error:
        problem = error.advice
    if not is_unstarted(campaign := project.campaign(settings)):
        return request.go("settings")
    fields = (field for group in form_fields(project).values() for field in group)
    return request.page(
        "setup/cost.html",
        outlook=cost_forecast(campaign),
        currency=settings.currency,
        fields=[field for field in fields if field.name in _CHOICES],
        typed=query,
        previewed=digest(changes),
        problem=problem,
    )


@router.post("/start")
def start(request: FromManager) -> Response:
    changes = read_changes(request.project, request.form)
    if not request.field("start"):
        return request.go(f"start/cost?{urlencode(changes)}")
    if request.field("previewed") != digest(changes):
        told = "Not started yet. You edited the form, so here is the cost again."
        return request.go(f"start/cost?{urlencode(changes)}", told)
    told = setup.start(request.project, changes)
    if request.project.campaign().policy.expected_annotators:
        return request.done(f"{told} Share the join link.", "joining")
    return request.done(f"{told} Send each annotator their link.", "annotators")
