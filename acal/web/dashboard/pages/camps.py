"""The team's points of view."""

from fastapi import APIRouter, Response

from acal.campaign.results import campaign_camps
from acal.web.dashboard.request import FromManager

router = APIRouter()


@router.get("/camps")
def camps(request: FromManager) -> Response:
    campaign = request.project.campaign()
    if (question := request.question(campaign)) is None:
        return request.page("no_question.html")
    found = campaign_camps(campaign, question.name)
    return request.figures_page("camps.html", campaign, camps=found)
