"""The terms of the join link, as the fields of a form."""

from collections.abc import Mapping
from itertools import takewhile, zip_longest
from typing import Any

from pydantic import ValidationError

from acal.campaign.settings.joining import Terms
from acal.campaign.settings.validation import first_problem
from acal.errors import AcalError

TITLES = {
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
SURVEY_TITLES = {
    "question": "Question",
    "name": "Short name",
    "options": "Choices, one on each line",
    "seats": "Seats for each",
}


def terms_as_fields(terms: Terms | None) -> dict[str, str]:
    """A survey question's fields end in its place, as in `options:0`."""
    if terms is None:
        return {}
    given = terms.model_dump(exclude_defaults=True, exclude={"survey"})
    fields = {name: str(value) for name, value in given.items()}
    for place, asked in enumerate(terms.survey):
        seats = (str(asked.seats.get(option, "")) for option in asked.options)
        texts = asked.question, asked.name, "\n".join(asked.options), "\n".join(seats).rstrip()
        fields |= {f"{part}:{place}": text for part, text in zip(SURVEY_TITLES, texts, strict=True)}
    return fields


def read_terms_form(form: Mapping[str, str]) -> Terms:
    """A blank field takes its default, and a blank survey question is left out."""
    typed = {name: text.replace("\r\n", "\n") for name, text in form.items() if text.strip()}
    places = takewhile(lambda place: f"question:{place}" in form, range(len(form)))
    survey = [asked for place in places if (asked := _survey_question(typed, place))]
    try:
        given = {name: typed[name].strip() for name in TITLES if name in typed}
        return Terms.model_validate(given | {"survey": survey})
    except ValidationError as error:
        place, cause = first_problem(error)
        raise AcalError(f"{_title(place)} is not valid: {cause}.") from None


def _survey_question(typed: Mapping[str, str], place: int) -> dict[str, Any]:
    asked: dict[str, Any] = {
        part: typed[field] for part in SURVEY_TITLES if (field := f"{part}:{place}") in typed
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
            return f"“{SURVEY_TITLES[part]}” of survey question {number + 1}"
        case (str(name), *_) if name in TITLES:
            return f"“{TITLES[name]}”"
    return "The survey" if place else "Something in the terms"
