"""Configs and results, in few words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from acal.data.annotations import PAIR, Annotations
from acal.data.label_config import LabelConfig
from acal.data.results import Parts
from acal.data.tabulation import tabulate
from acal.data.tags import Data

_TYPES = {"selected": "pairwise", "text": "textarea"}


def config(controls, shown='<Text name="t" value="$text"/>'):
    return LabelConfig.parse(f"<View>{shown}{controls}</View>")


def options(*values, **nested):
    inner = "".join(f'<Choice value="{name}">{below}</Choice>' for name, below in nested.items())
    return inner + "".join(f'<Choice value="{value}"/>' for value in values)


def part(name, **value):
    kind = "labels" if "labels" in value else next(iter(value))
    return {"from_name": name, "to_name": "t", "type": _TYPES.get(kind, kind), "value": value}


def span(start, end, label, name="ner", **more):
    return part(name, start=start, end=end, labels=[label], **more)


class Submission(NamedTuple):
    """One annotator's result for one item."""

    item_id: str
    annotator_id: str
    result: Parts
    config: LabelConfig | None = None
    """The config that they saw, if it has changed since."""


def tabulated(
    config: LabelConfig | None,
    submissions: Sequence[Submission],
    data: Mapping[str, Data],
    details: pd.DataFrame | None = None,
    *,
    complete: bool = True,
) -> Annotations:
    answers = pd.DataFrame([one[:2] for one in submissions], columns=PAIR).join(
        details if details is not None else []
    )
    results = [one.result for one in submissions]
    seen = [one.config for one in submissions]
    return tabulate(config, answers, results, data, seen=seen, complete=complete)
