"""`Number`, typed or as a slider: an interval question whose answers stay exact."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from acal.data.controls.base import Control, Value
from acal.data.questions import Question, as_number, number_label, number_question, observed_range
from acal.data.tags import Tag
from acal.errors import AcalError

_SLIDER = {"min": "0", "max": "100", "step": "1"}
"""What a browser gives a slider that does not say."""


@dataclass(frozen=True)
class Number(Control):
    tag = value_key = "number"

    low: float | None = None
    high: float | None = None
    step: float | None = None

    @classmethod
    def parse(cls, tag: Tag) -> Self:
        low, high, step = (_setting(tag, name) for name in _SLIDER)
        if low is not None and high is not None and low >= high:
            raise tag.refusal(f"runs from {low:g} to {high:g}", "Make max greater than min.")
        step = step if step and step > 0 else None
        return cls(tag.name, tag.get("toname"), low=low, high=high, step=step)

    @classmethod
    def infer(cls, name: str, given: Sequence[Sequence[Value]]) -> Self:
        low, high, step = observed_range(str(values[0]) for values in given)
        return cls(name, "", low=low, high=high, step=step)

    @staticmethod
    def compact(stored: Any) -> list[Value] | None:
        number = as_number(str(stored))
        if number is None:
            return None
        return [str(stored) if isinstance(stored, int) else number_label(number)]

    def questions(self, ordinal: bool = False) -> list[Question]:
        return [self._question]

    def stored(self, answers: Mapping[str, str]) -> Any:
        """A bin's name gives the number that stands for it."""
        label, bins = answers.get(self.name, ""), self._question.bins
        number = as_number(label)
        if number is None and bins and label in self._question.labels:
            number = bins.centres[self._question.position(label)]
        return number if number is None or number % 1 else int(number)

    def wording(self, question: Question, about: Sequence[str], options: Mapping[str, str]) -> str:
        return "Give a number, by choosing where it lies."

    def final_labels(self, question: Question, text: str) -> dict[str, str]:
        if text not in question.labels:
            number = as_number(text)
            if number is None:
                raise AcalError(f"{text!r} is not a number. Give {self.name!r} one, such as 7.")
            if self.low is not None and number < self.low:
                raise AcalError(f"{text} is below the scale. Give {self.low:g} or more.")
            if self.high is not None and number > self.high:
                raise AcalError(f"{text} is above the scale. Give {self.high:g} or less.")
        return self.answers(self.compact(self.stored({self.name: text})))

    @classmethod
    def limits(cls, tag: Tag) -> Iterator[str]:
        if _setting(tag, "min") is None or _setting(tag, "max") is None:
            yield (
                "lacks a min or a max, so the model and the tables use rough bins. Exports and "
                "alpha are exact. Give it both for bins that fit"
            )

    @cached_property
    def _question(self) -> Question:
        return number_question(self.name, self.low, self.high, self.step)


def _setting(tag: Tag, name: str) -> float | None:
    text = tag.get(name) or (_SLIDER[name] if tag.is_set("slider") else "")
    number = as_number(text)
    if number is None and text not in ("", "any"):
        raise tag.refusal(f"has {name}={text!r}", "Use a number.")
    return number
