"""`Rating`: an ordinal question of stars."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from acal.data.controls.base import Control, Value
from acal.data.questions import Question, number_label
from acal.data.tags import Tag

_MOST = 1000


class Rating(Control):
    tag = value_key = "rating"
    leads = True

    @classmethod
    def parse(cls, tag: Tag) -> Self:
        top = tag.get("maxrating", "5")
        if not top.isdecimal() or not 2 <= int(top) <= _MOST:
            raise tag.refusal(f"has maxRating={top!r}", f"Use a number from 2 to {_MOST}.")
        return cls(tag.name, tag.get("toname"), _stars(int(top)))

    @classmethod
    def infer(cls, name: str, given: Sequence[Sequence[Value]]) -> Self:
        seen = [int(stars) for values in given if (stars := str(values[0])).isdecimal()]
        return cls(name, "", _stars(min(max(seen, default=1), _MOST)))

    @staticmethod
    def compact(stored: Any) -> list[Value] | None:
        # Clicking the chosen star again leaves a rating of 0, which is no answer.
        if not stored:
            return None
        return [number_label(stored) if isinstance(stored, float) else str(stored)]

    def questions(self, ordinal: bool = False) -> list[Question]:
        return [Question(self.name, self.labels, "ordinal")]

    def wording(self, question: Question, about: Sequence[str], options: Mapping[str, str]) -> str:
        return f"Give a rating, from 1 star to {len(self.labels)}."

    def stored(self, answers: Mapping[str, str]) -> Any:
        return int(answers[self.name]) if self.name in answers else None


def _stars(top: int) -> tuple[str, ...]:
    return tuple(str(stars + 1) for stars in range(top))
