"""How many people a task needs."""

from fastapi import APIRouter, Response

from acal.analysis.plan import Brief, make_plan
from acal.caching import cached_for_latest
from acal.campaign.plan import advice_in_practice, campaign_brief, follows
from acal.campaign.results import campaign_annotations
from acal.errors import AcalError
from acal.web.dashboard.request import FromManager, ManagerRequest

router = APIRouter()

_plan = cached_for_latest(make_plan)


@router.get("/plan")
def plan(request: FromManager) -> Response:
    campaign = request.project.campaign()
    if (question := request.question(campaign)) is None:
        return request.page("no_question.html")
    try:
        brief = campaign_brief(campaign, _asked(request))
        made = _plan(campaign_annotations(campaign), brief, question.name)
    except AcalError as error:
        return request.figures_page("campaign_plan.html", campaign, plan=None, problem=error.note)
    return request.figures_page(
        "campaign_plan.html",
        campaign,
        plan=made,
        in_practice=advice_in_practice(campaign, made),
        followed=follows(campaign, made),
    )


def _asked(request: ManagerRequest) -> Brief:
    def number(name: str) -> float | None:
        text = request.asked(name)
        try:
            return float(text) if text else None
        except ValueError:
            raise AcalError(f"{text[:40]!r} is not a number. Write it like 1500 or 12.5.") from None

    def whole(name: str) -> int | None:
        value = number(name)
        if value is not None and not value.is_integer():
            raise AcalError(f"{name.capitalize()} cannot be {value:g}. Give a whole number.")
        return None if value is None else int(value)

    margin = number("margin")
    return Brief(
        whole("tasks"),
        whole("team"),
        Brief.margin if margin is None else margin,
        number("seconds"),
        number("pay_per_hour"),
        number("pay_per_answer"),
    )
