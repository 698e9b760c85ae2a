"""`Pairwise`: a preference between the two things that it is about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from acal.data.controls.base import Control, Value
from acal.data.preferences import sides_of
from acal.data.questions import Question
from acal.data.tags import Tag

_SIDES = ("left", "right")


@dataclass(frozen=True)
class Pairwise(Control):
    tag = "pairwise"
    value_key = "selected"

    sides: tuple[int, ...] | None = None
    """"Left" is whichever tag is named first, even one called "answer2"."""

    @classmethod
    def parse(cls, tag: Tag) -> Self:
        if len(set(tag.targets)) != 2:
            fix = 'Name the two tags to compare, as in toName="first,second".'
            raise tag.refusal(f"has toName={tag.get('toname')!r}", fix)
        # The editor files its result under the control's own name.
        return cls(tag.name, tag.name, _SIDES, sides=sides_of(tag.targets))

    @classmethod
    def infer(cls, name: str, given: Sequence[Sequence[Value]]) -> Self:
        return cls(name, name, _SIDES)

    @staticmethod
    def compact(stored: Any) -> list[Value] | None:
        return [stored] if stored in _SIDES else None

    def questions(self, ordinal: bool = False) -> list[Question]:
        return [Question(self.name, self.labels, sides=self.sides)]

    def wording(self, question: Question, about: Sequence[str], options: Mapping[str, str]) -> str:
        sides = (f"{side} is {name}" for side, name in zip(_SIDES, about, strict=False))
        return f"Choose one of the two: {', and '.join(sides)}."

    def stored(self, answers: Mapping[str, str]) -> Any:
        return answers.get(self.name)
