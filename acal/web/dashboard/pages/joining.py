"""The join link: its terms, its seats, who has come, and the attention checks."""

from fastapi import APIRouter, Response

from acal.campaign.manage.checks import describe_checks, set_checks
from acal.campaign.manage.joining import close_joining, open_joining
from acal.campaign.settings.joining import Terms
from acal.campaign.status import is_unstarted
from acal.campaign.views.joining import join_status
from acal.campaign.views.outlook import campaign_outlook
from acal.web.dashboard.request import FromManager
from acal.web.dashboard.terms_form import SURVEY_TITLES, TITLES, read_terms_form, terms_as_fields
from acal.web.report.numbers import count

router = APIRouter()


@router.get("/joining")
def joining(request: FromManager) -> Response:
    project = request.project
    is_on = project.installation.deployment.gateway_port is not None
    with project.store() as store:
        recruitment, checks = store.joining.recruitment(), len(store.checks.all())
    terms = Terms.model_validate(recruitment.terms) if recruitment else None
    campaign = project.campaign()
    return request.page(
        "joining.html",
        is_on=is_on,
        status=join_status(project) if is_on else None,
        terms=terms,
        saved=terms_as_fields(terms),
        titles=TITLES,
        survey_titles=SURVEY_TITLES,
        outlook=campaign_outlook(campaign) if terms else None,
        is_unstarted=is_unstarted(campaign),
        checks=checks,
        schedule=describe_checks(project),
    )


@router.post("/joining/open")
def open_link(request: FromManager) -> Response:
    typed = {name: request.field(name) for name in request.form}
    terms = read_terms_form(typed) if "consent" in typed else None
    new_link = bool(request.field("new_link"))
    open_joining(request.project, terms, new_link=new_link)
    if new_link:
        return request.done("The old link no longer works. Share the new one.")
    return request.done(f"{'The terms are saved. ' if terms else ''}The join link is open.")


@router.post("/joining/close")
def close_link(request: FromManager) -> Response:
    close_joining(request.project)
    return request.done("The join link is closed. Those who have joined carry on.")


@router.post("/joining/checks")
def upload_checks(request: FromManager) -> Response:
    if request.field("off"):
        set_checks(request.project, None)
        return request.done("There are no attention checks any more.")
    with request.upload("file").reading() as path:
        return request.done(f"Saved {count(set_checks(request.project, path), 'check')}.")
