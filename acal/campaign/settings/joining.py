"""The terms on which strangers join a project: the file that `acal join open` reads."""

from collections.abc import Mapping
from typing import Annotated, Self

import tomlkit
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from tomlkit.exceptions import TOMLKitError

from acal.campaign.settings.validation import first_problem
from acal.errors import AcalError

Text = Annotated[str, Field(min_length=1)]
Count = Annotated[int, Field(ge=0, le=1_000_000)]


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False
    )


class SurveyQuestion(_Section):
    name: Text
    """The attribute that its answer becomes."""
    question: Text
    options: Annotated[tuple[Text, ...], Field(min_length=2)]
    seats: Mapping[str, Count] = {}
    """By option. A question that has seats must be answered."""

    @model_validator(mode="after")
    def _seats_are_for_options(self) -> Self:
        if unknown := [name for name in self.seats if name not in self.options]:
            raise ValueError(f"it has seats for {unknown[0]!r}, which is none of its options")
        return self


class Terms(_Section):
    consent: Text
    seats: Count
    quota: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    seat_hours: Annotated[float, Field(gt=0, le=100_000)] = 24
    """Someone who stays away this long, short of their quota, no longer holds a seat."""
    survey: tuple[SurveyQuestion, ...] = ()
    recruitment: str = ""
    """How people were found, for the data card."""
    id_parameter: Text | None = None
    resume_parameter: Text = "SESSION_ID"
    completion_code: Text | None = None
    completion_url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None = None
    screen_out_code: Text | None = None
    """For those whose group has no seat left. Without it, they are told to return the study."""
    platform_reward: Annotated[float, Field(ge=0)] = 0
    """What the platform pays for an approved submission. Earnings beyond it are the bonus."""
    platform_currency: Text | None = None

    @property
    def has_platform(self) -> bool:
        return bool(self.id_parameter or self.completion_code or self.completion_url)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len({question.name.casefold() for question in self.survey}) < len(self.survey):
            raise ValueError("two survey questions have the same name")
        if self.screen_out_code and self.screen_out_code == self.completion_code:
            raise ValueError("the screen-out code must differ from the completion code")
        return self


def parse_terms(text: str, name: str) -> Terms:
    try:
        return Terms.model_validate(tomlkit.parse(text).unwrap())
    except TOMLKitError as error:
        raise AcalError(f"{name} is not TOML: {error}. Put text in quotes.") from None
    except ValidationError as error:
        place, cause = first_problem(error)
        key = " ".join(str(part + 1 if isinstance(part, int) else part) for part in place)
        raise AcalError(
            f"In {name}, {key or 'something'} is not valid: {cause}. "
            "docs/joining.md has an example."
        ) from None
