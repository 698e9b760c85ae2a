"""What annotators are asked, and what their labels mean."""

from dataclasses import dataclass
from typing import Literal

Scale = Literal["nominal", "ordinal", "interval"]

NO, YES = "no", "yes"


@dataclass(frozen=True)
class Question:
    """One single-answer question. `labels` is the declared scale, in order, unused levels too."""

    name: str
    labels: tuple[str, ...]
    scale: Scale = "nominal"


def option_question(control: str, option: str) -> Question:
    """The yes/no question that stands for one option of a multiple choice."""
    return Question(f"{control}.{option}", (NO, YES))
