"""What one file holds, before it is merged with others and checked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

import pandas as pd

from acal.errors import AcalError
from acal.formats.cells import frame_of, tidy
from acal.questions import Scale

ANSWER_COLUMNS = ("item_id", "annotator_id", "question", "label")
FINAL_COLUMNS = ("item_id", "question", "label")
DEFAULT_QUESTION = "label"
FORMAT_VERSION = 1
"""Of what acal's exports say about themselves."""

TICK_SEPARATOR = "\x07"
"""Joins the ticked options of a multiple choice. `tidy` removes it from real labels."""


@dataclass(frozen=True)
class Declared:
    """What a file says about a question, beyond its answers."""

    labels: tuple[str, ...] = ()
    scale: Scale | None = None
    multiple: bool = False
    conditional: bool = False
    """No tick at all is then no answer, rather than "no" to every option."""
    lowest: int | None = None
    """Where a scale of whole numbers starts, when its top is unknown."""

    @classmethod
    def parse(cls, labels: object, scale: object) -> "Declared":
        listed = labels if isinstance(labels, list | dict) else ()
        known = next((name for name in get_args(Scale) if name == scale), None)
        return cls(tuple(dict.fromkeys(filter(None, map(tidy, listed)))), known)


@dataclass
class Extract:
    """`answers` has `ANSWER_COLUMNS` as tidy strings, and a blank label where there is none.

    It may also have the optional columns of `Annotations.table`, `row` (for messages),
    `updated_at` and `annotation_id`. `items` is indexed by item id and holds values as they came.
    """

    name: str
    answers: pd.DataFrame
    items: pd.DataFrame
    questions: dict[str, Declared]
    annotators: pd.DataFrame | None = None
    final_labels: pd.DataFrame | None = None
    unread_questions: list[str] = field(default_factory=list)
    """Those that are read only when asked for by name."""
    not_answers: set[str] = field(default_factory=set)
    """Label Studio annotations that another, flatter export would pass off as answers."""
    discarded: set[str] = field(default_factory=set)
    metadata: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def ticks(values: Iterable[object]) -> str:
    return TICK_SEPARATOR.join(dict.fromkeys(filter(None, map(tidy, values))))


def items_of(data: Mapping[str, dict[str, Any]]) -> pd.DataFrame:
    return frame_of(list(data.values())).set_axis(pd.Index(list(data), dtype=object))


def mapping(value: object) -> dict[str, Any]:
    """An optional JSON object: anything else counts as an empty one."""
    return value if isinstance(value, dict) else {}


def objects(value: object, where: str, what: str) -> list[dict[str, Any]]:
    """A JSON list of objects. Dropping anything else could lose annotations, so it is refused."""
    if value is None:
        return []
    if isinstance(value, list) and all(isinstance(entry, dict) for entry in value):
        return value
    raise AcalError(f"{where}: {what} should be a list of objects. Export the file again.")


def check_version(name: str, version: object) -> None:
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise AcalError(f"{name} was written by a newer acal. Upgrade acal to read it.")
