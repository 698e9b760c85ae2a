"""What one file holds, before it is merged with others and checked."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import pandas as pd

from acal.errors import AcalError, Note
from acal.formats.cells import frame_of, tidy
from acal.formats.containers.json_text import Document
from acal.formats.containers.table import Table
from acal.formats.labels import Declared
from acal.formats.layout import Layout

ANSWER_COLUMNS = ("item_id", "annotator_id", "question", "label")
FINAL_COLUMNS = ("item_id", "question", "label")
FORMAT_VERSION = 1
"""Of what acal's exports say about themselves."""

TICK_SEPARATOR = "\x07"
"""Joins the ticked options of a multiple choice. `tidy` removes it from real labels."""
RESULT = "<result>"
"""The column of Label Studio results. `acal.data` says which questions they answer."""
ANONYMOUS = "<anonymous>"
"""The annotator of a file that names none."""

_Content = TypeVar("_Content", Table, Document)


@dataclass
class Extract:
    """`answers` has `ANSWER_COLUMNS` as tidy strings, and a blank label where there is none.

    It may also have the optional columns of `Annotations.table`, `row` (for messages),
    `updated_at`, `annotation_id` and `RESULT`. A row with a result has no question or label yet.
    `items` is indexed by item id and holds values as they came.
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
    notes: list[Note] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    layout: str = ""
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Where "items", "annotators" and "labels" were found. Never the name of a person."""
    texts: tuple[str, ...] = ()
    """The columns that annotators read, if the layout says."""
    sheet: str = ""
    stands_for_annotator: bool = False


@dataclass(frozen=True)
class Tool(Generic[_Content]):
    name: str
    """As it follows "Read FILE as"."""
    content: type[_Content]
    """`Document` for JSON as it is, or `Table` for rows from any kind of file."""
    fits: Callable[[_Content, Layout], bool]
    read: Callable[[_Content, Layout], Extract]


def ticks(values: Iterable[object]) -> str:
    return TICK_SEPARATOR.join(dict.fromkeys(filter(None, map(tidy, values))))


def span_result(control: str, spans: Iterable[Sequence[object]]) -> list[dict[str, Any]]:
    """Each span's start, end, label and perhaps words, as Label Studio would store them."""
    parts = []
    for start, end, label, *words in spans:
        value = {"start": start, "end": end, "labels": [tidy(label)]}
        value |= {"text": words[0]} if any(words) else {}
        parts.append({"from_name": control, "to_name": "text", "type": "labels", "value": value})
    return parts


def items_of(data: Mapping[str, dict[str, Any]]) -> pd.DataFrame:
    return frame_of(list(data.values())).set_axis(pd.Index(list(data), dtype=object))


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
