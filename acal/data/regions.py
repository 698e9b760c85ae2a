"""Choices, ratings and the like that were given for each region of a task, or for each page.

They stay in the column `other`, so they never count as answers about a task. To measure them,
`by_region` makes each region an item. Two people's regions are the same if they lie in one place.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from acal.data.annotations import Annotations
from acal.data.controls import CONTROL_TYPES
from acal.data.controls.base import Control, Value
from acal.data.label_config import LabelConfig
from acal.data.questions import Question
from acal.data.results import RegionAnswer, region_answers
from acal.errors import Note

REGION = "region"
"""The column of `by_region`'s items that has the marked words, or else the place."""
BY_REGION = Note(
    "This question is answered for each region, so each region counts as an item. Two answers are "
    "compared only if their regions lie in exactly the same place."
)

_ANSWER = re.compile("|".join(f'"{kind.value_key}":' for kind in CONTROL_TYPES.values()))


def region_controls(
    tables: Iterable[pd.DataFrame | None], config: LabelConfig | None
) -> tuple[Control, ...]:
    """Those that these answers used on regions: as the config declares them, or else inferred."""
    given: dict[tuple[str, type[Control]], list[Sequence[Value]]] = defaultdict(list)
    for table in tables:
        for other in table["other"].unique() if table is not None and "other" in table else ():
            for answer in _answers_in(other):
                given[answer.control, answer.kind].append(answer.values)
    found = {name: kind.infer(name, values) for (name, kind), values in given.items()}
    declared = (c for c in (config.region_controls if config else ()) if c.name in found)
    return tuple((found | {control.name: control for control in declared}).values())


def asks_for_regions(annotations: Annotations, name: str | None) -> bool:
    """Whether the name is that of a control on regions, or of one of its options or levels."""
    wanted = f"{name or ''}.".casefold()
    return any(wanted.startswith(f"{c.name}.".casefold()) for c in annotations.region_controls)


def by_region(annotations: Annotations) -> Annotations:
    """The answers on regions alone. A region's id is its task's and its place, as "12: 4-7"."""
    controls = {control.name: control for control in annotations.region_controls}
    answers = annotations.answers()
    regions: dict[str, tuple[str, str]] = {}
    rows: dict[tuple[int, str, str], str] = {}
    others = answers["other"] if controls and "other" in answers else ()
    for row, (item, other) in enumerate(zip(answers["item_id"], others, strict=False)):
        for answer in _answers_in(other):
            if control := controls.get(answer.control):
                region = f"{item}: {_name(answer.place)}"
                regions.setdefault(region, (item, answer.words or _name(answer.place)))
                for question, label in control.answers(answer.values).items():
                    rows[row, region, question] = label
    given = pd.DataFrame(list(rows), columns=["row", "item_id", "question"], dtype=object)
    given["label"] = list(rows.values())
    table = answers.iloc[given.pop("row")].drop(columns=["other", "rationale"], errors="ignore")
    table = table.reset_index(drop=True).assign(**{str(n): c.astype(str) for n, c in given.items()})
    declared = {q.name: q for control in controls.values() for q in control.questions()}
    # Such as a choice on which everyone gave the one label.
    declared |= {n: Question(n, ()) for n in table["question"].unique() if n not in declared}
    items = annotations.items.loc[[item for item, _ in regions.values()]]
    items = items.assign(**{REGION: [words for _, words in regions.values()]})
    return replace(
        annotations,
        table=table,
        questions=tuple(
            question.including(table["label"][table["question"] == name].unique())
            for name, question in declared.items()
        ),
        items=items.set_axis(pd.Index(list(regions), dtype=str, name="item_id")),
        text_columns=tuple(dict.fromkeys((REGION, *annotations.text_columns))),
        notes=(*annotations.notes, BY_REGION),
        final_labels=None,
        unlabelled=None,
        spans=None,
        span_questions=(),
        region_controls=(),
    )


def _answers_in(other: object) -> Iterator[RegionAnswer]:
    """Another tool's column `other` may hold anything."""
    parts = None
    if isinstance(other, str) and _ANSWER.search(other):
        with suppress(ValueError, RecursionError):
            parts = json.loads(other)
    if isinstance(parts, list):
        yield from region_answers([part for part in parts if isinstance(part, dict)])


def _name(place: Mapping[str, Any]) -> str:
    # The editor saves a box that nobody moved with other last digits.
    rounded = json.loads(json.dumps(place), parse_float=lambda n: round(float(n), 4))
    if rounded.keys() == {"start", "end"}:
        return f"{rounded['start']}-{rounded['end']}"
    text = json.dumps(rounded, sort_keys=True, separators=(" ", "="))
    return re.sub(r'\.0\b|[{}"]', "", text)
