"""How much of the pool the team would give each label: overall, by part, and against a project."""

from fastapi import APIRouter, Response

from acal.analysis.slices import slicing_names
from acal.campaign.prevalence import campaign_prevalence
from acal.campaign.results import campaign_annotations
from acal.errors import AcalError
from acal.web.dashboard.request import FromManager

router = APIRouter()


@router.get("/prevalence")
def prevalence(request: FromManager) -> Response:
    campaign = request.project.campaign()
    if (question := request.question(campaign)) is None:
        return request.page("no_question.html")
    by = request.asked("by")
    if "by" not in request.http.query_params and campaign.settings.goal == "pool":
        by = campaign.settings.margin_by or ""
    projects = request.services.workspace.all_projects()
    others = {str(one.id): one for one in projects if one.id != request.project.id}
    titles = {}
    for number, other in others.items():
        with other.store() as store:
            titles[number] = f"{store.project.title} (project {number})"
    later, earlier, refusal = campaign, None, None
    if against := others.get(request.asked("against")):
        # A change is told from the earlier to the later, whichever of them is open.
        earlier, later = sorted((against.campaign(), campaign), key=lambda c: c.progress.started_at)
    try:
        found = campaign_prevalence(
            later, question.name, by=[by] if by else [], against=earlier, identify=True
        )
    except AcalError as error:
        if not (by or against):
            raise
        found, refusal = campaign_prevalence(campaign, question.name, identify=True), error.note
    names = slicing_names(campaign_annotations(campaign))
    return request.figures_page(
        "prevalence.html",
        campaign,
        found=found,
        refusal=refusal,
        by=by,
        names=list(dict.fromkeys(filter(None, [*names, by]))),
        titles=titles,
    )
