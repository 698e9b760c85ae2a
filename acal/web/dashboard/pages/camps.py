"""The team's points of view."""

from fastapi import APIRouter, Response

from acal.analysis.camps import find_camps
from acal.caching import cached_for_latest
from acal.campaign.results import campaign_annotations
from acal.web.dashboard.request import FromManager

router = APIRouter()

_find = cached_for_latest(find_camps)


@router.get("/camps")
def camps(request: FromManager) -> Response:
    campaign = request.project.campaign()
    if (question := request.question(campaign)) is None:
        return request.page("no_question.html")
    found = _find(campaign_annotations(campaign), question.name)
    return request.figures_page("camps.html", campaign, camps=found)
