"""The terms on which strangers join, and which of the seats that they offer are taken.

This is the part of joining that routing needs, as it keeps work for those who are still expected.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Annotated, Self

import tomlkit
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from tomlkit.exceptions import TOMLKitError

from acal.campaign.settings.validation import first_problem
from acal.errors import AcalError
from acal.store.annotators import Annotator
from acal.store.joining import UNFINISHED, Part, PartState, Reason, Recruitment
from acal.store.recovery import Repair
from acal.store.rows import now
from acal.store.store import Store

AWAY = timedelta(minutes=30)
"""After this long without a request, someone has walked away from their work."""
_PRESENT = timedelta(minutes=5)
_SPARE = 0.25
"""The share of the seats by which a platform's replacements may swell those who seem present."""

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
    """For those whose group is full or who fail the practice. Without it, they return the study."""
    platform_reward: Annotated[float, Field(ge=0)] = 0
    """What the platform pays for an approved submission. Earnings beyond it are the bonus."""
    platform_currency: Text | None = None

    @classmethod
    def of(cls, recruitment: Recruitment) -> Self:
        return cls.model_validate(recruitment.terms)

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


def stored_terms(store: Store) -> Terms | None:
    recruitment = store.joining.recruitment()
    return Terms.of(recruitment) if recruitment else None


@dataclass(frozen=True)
class Seats:
    terms: Terms
    holders: list[tuple[Part, Annotator]]
    just_replaced: int

    @classmethod
    def of(cls, store: Store, terms: Terms) -> Self:
        return cls(terms, store.parts.seated(), store.parts.replaced_since(now() - _PRESENT))

    @property
    def free(self) -> int:
        by_group = (
            sum(self._free_in(question, option) for option in question.options)
            for question in self.terms.survey
        )
        return max(min([self.terms.seats - len(self.holders), *by_group]), 0)

    def room_for(self, answers: Mapping[str, str]) -> list[Part] | None:
        """Who must give way to a newcomer with these survey answers; None if there is no room.

        A platform sends someone to a full study when another has left it, and does not say who.
        So the longest silent give way. If they are still there, they carry on.
        """
        seats, leaving, candidates = self, [], self._replaceable()
        while (full := seats._full_groups(answers)) or not seats.free:
            fitting = (
                held
                for held in candidates
                if not full or any(held[1].attribute(name) == answers[name] for name in full)
            )
            if (held := next(fitting, None)) is None:
                return None
            candidates.remove(held)
            leaving.append(held[0])
            seats = replace(seats, holders=[other for other in seats.holders if other != held])
        return leaving

    def taken_in(self, question: SurveyQuestion, option: str) -> int:
        return sum(holder.attribute(question.name) == option for _, holder in self.holders)

    def _replaceable(self) -> list[tuple[Part, Annotator]]:
        if not self.terms.id_parameter:
            return []
        lately = now() - _PRESENT
        unfinished = [h for h in self.holders if h[0].state in UNFINISHED and h[0].on_platform]
        unfinished.sort(key=lambda held: held[0].seen_at)
        silent = [held for held in unfinished if held[0].seen_at < lately]
        present = len(self.holders) - len(silent) + self.just_replaced
        has_spare = present < self.terms.seats + math.ceil(self.terms.seats * _SPARE)
        # While any seat is free, a newcomer is no sign that somebody has left.
        return unfinished if has_spare and not self.free else silent

    def _full_groups(self, answers: Mapping[str, str]) -> list[str]:
        asked = (q for q in self.terms.survey if q.seats and q.name in answers)
        return [q.name for q in asked if not self._free_in(q, answers[q.name])]

    def _free_in(self, question: SurveyQuestion, option: str) -> int:
        if option not in question.seats:
            return self.terms.seats
        return max(question.seats[option] - self.taken_in(question, option), 0)


def expected_annotators(store: Store) -> int:
    """The seats that are free while the join link is open."""
    recruitment = store.joining.recruitment()
    if recruitment is None or not recruitment.is_open:
        return 0
    return Seats.of(store, Terms.of(recruitment)).free


def is_catching_up(store: Store) -> bool:
    """After a restore, until the answers given since have been read back."""
    return store.recovery.is_due(Repair.STORE_BEHIND, Repair.STORE_LOST)


def time_out(store: Store) -> None:
    """Free the seats of those who have stayed away."""
    if (terms := stored_terms(store)) is None or is_catching_up(store):
        return
    held = timedelta(hours=terms.seat_hours)
    cutoff = now() - (min(held, AWAY) if store.project.finished else held)
    if store.parts.silent_since(cutoff):
        store.parts.lock_project()
        for part in store.parts.silent_since(cutoff):
            part.move(PartState.TIMED_OUT, Reason.AWAY)
