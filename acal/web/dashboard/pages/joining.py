"""The join link: its terms, its seats, who has come, and the attention checks."""

from collections.abc import Mapping
from itertools import takewhile, zip_longest
from typing import Any

from fastapi import APIRouter, Response
from pydantic import ValidationError

from acal.campaign.checks import describe_checks, set_checks
from acal.campaign.forecast import cost_forecast
from acal.campaign.joining import close_joining, join_status, open_joining
from acal.campaign.seats import Terms, stored_terms
from acal.campaign.settings.validation import first_problem
from acal.campaign.status import is_unstarted
from acal.errors import AcalError
from acal.web.dashboard.request import FromManager

_TITLES = {
    "consent": "Consent text",
    "seats": "Seats",
    "quota": "Answers from each",
    "seat_hours": "Hours that a seat is held",
    "recruitment": "How you find people",
    "id_parameter": "Name of the participant's id",
    "resume_parameter": "Name of their private id",
    "completion_code": "Completion code",
    "completion_url": "Completion address",
    "screen_out_code": "Screen-out code",
    "platform_reward": "The platform's reward",
    "platform_currency": "The platform's currency",
}
_SURVEY_TITLES = {
    "question": "Question",
    "name": "Short name",
    "options": "Choices, one on each line",
    "seats": "Seats for each",
}

router = APIRouter()


@router.get("/joining")
def joining(request: FromManager) -> Response:
    project = request.project
    is_on = project.workspace.deployment.gateway_port is not None
    with project.store() as store:
        terms, checks = stored_terms(store), len(store.checks.all())
    campaign = project.campaign()
    return request.page(
        "joining.html",
        is_on=is_on,
        status=join_status(project) if is_on else None,
        terms=terms,
        saved=_as_fields(terms),
        titles=_TITLES,
        survey_titles=_SURVEY_TITLES,
        forecast=cost_forecast(campaign) if terms else None,
        is_unstarted=is_unstarted(campaign),
        checks=checks,
        schedule=describe_checks(project),
    )


@router.post("/joining/open")
def open_link(request: FromManager) -> Response:
    typed = {name: request.field(name) for name in request.form}
    terms = _typed_terms(typed) if "consent" in typed else None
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
        return request.done(set_checks(request.project, None))
    with request.upload("file").reading() as path:
        return request.done(set_checks(request.project, path))


def _as_fields(terms: Terms | None) -> dict[str, str]:
    """A survey question's fields end in its place, as in `options:0`."""
    if terms is None:
        return {}
    given = terms.model_dump(exclude_defaults=True, exclude={"survey"})
    fields = {name: str(value) for name, value in given.items()}
    for place, asked in enumerate(terms.survey):
        seats = (str(asked.seats.get(option, "")) for option in asked.options)
        texts = asked.question, asked.name, "\n".join(asked.options), "\n".join(seats).rstrip()
        fields |= {
            f"{part}:{place}": text for part, text in zip(_SURVEY_TITLES, texts, strict=True)
        }
    return fields


def _typed_terms(form: Mapping[str, str]) -> Terms:
    """A blank field takes its default, and a blank survey question is left out."""
    typed = {name: text.replace("\r\n", "\n") for name, text in form.items() if text.strip()}
    places = takewhile(lambda place: f"question:{place}" in form, range(len(form)))
    survey = [asked for place in places if (asked := _survey_question(typed, place))]
    try:
        given = {name: typed[name].strip() for name in _TITLES if name in typed}
        return Terms.model_validate(given | {"survey": survey})
    except ValidationError as error:
        place, cause = first_problem(error)
        raise AcalError(f"{_title(place)} is not valid: {cause}.") from None


def _survey_question(typed: Mapping[str, str], place: int) -> dict[str, Any]:
    asked: dict[str, Any] = {
        part: typed[field] for part in _SURVEY_TITLES if (field := f"{part}:{place}") in typed
    }
    if not asked:
        return {}
    columns = (map(str.strip, asked.get(part, "").split("\n")) for part in ("options", "seats"))
    lines = [line for line in zip_longest(*columns, fillvalue="") if any(line)]
    if not all(option for option, _ in lines):
        raise AcalError("A number of seats has no choice beside it. Put both on the same line.")
    seats = {option: number for option, number in lines if number}
    return asked | {"options": [option for option, _ in lines], "seats": seats}


def _title(place: tuple[int | str, ...]) -> str:
    match place:
        case ("survey", int(number), str(part), *_):
            return f"“{_SURVEY_TITLES[part]}” of survey question {number + 1}"
        case (str(name), *_) if name in _TITLES:
            return f"“{_TITLES[name]}”"
    return "The survey" if place else "Something in the terms"
