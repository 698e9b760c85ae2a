"""Two campaigns' answers to one question, as one pool with a part for each."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from acal.analysis.prevalence.result import CAMPAIGN
from acal.analysis.slices import item_values, spelled
from acal.data.annotations import Annotations, Floats, Judges
from acal.data.questions import Question, as_number
from acal.errors import AcalError, Use
from acal.numbers import listing

SAME_ITEM = "same item"
"""The column of clusters. An item that both campaigns have is one piece of evidence."""


class Compared(NamedTuple):
    """An earlier campaign, and what to call it and the later one."""

    annotations: Annotations
    judges: Judges | None = None
    names: tuple[str, str] = ("the earlier campaign", "the later campaign")


def together(
    earlier: Compared, later: Annotations, name: str, judges: Judges | None, cluster: str | None
) -> tuple[Annotations, Judges | None]:
    """People are matched by id. A column of their own that is called `campaign` gives way."""
    if earlier.names[0] == earlier.names[1]:
        was, now = earlier.names
        earlier = earlier._replace(names=(f"{was} (earlier)", f"{now} (later)"))
    own = {question.name for question in earlier.annotations.questions}
    only = len(own) == len(later.questions) == 1
    asked = earlier.annotations.question(None if only else name), later.question(name)
    question, sides = _common_question(*asked, earlier.names), (earlier.annotations, later)
    tables, items = [], []
    for at, (side, title, one) in enumerate(zip(sides, earlier.names, asked, strict=True)):
        rows = side.rows(one.name)
        if rows.empty:
            raise AcalError(
                f"There are no answers to {one.name!r} in {title}, so there is nothing to compare."
            )
        tables.append(rows.assign(item_id=f"{at}:" + rows["item_id"], question=name))
        table, ids = side.items.copy(), side.items.index
        table[CAMPAIGN], table[SAME_ITEM] = title, _clusters(side, cluster)
        table = table[ids.isin(rows["item_id"]) | ~ids.isin(side.answers()["item_id"])]
        items.append(table.set_axis(f"{at}:" + table.index))
    # Each numbers the versions of its instructions from 1.
    both = Annotations(
        pd.concat(tables, ignore_index=True).drop(columns="instructions_version", errors="ignore"),
        (question,),
        pd.concat(items),
        later.annotators.combine_first(earlier.annotations.annotators),
        later.text_columns,
        notes=(*earlier.annotations.left_out_notes(), *later.left_out_notes()),
        left_out=(*earlier.annotations.left_out, *later.left_out),
    )
    return both, _judges(question, both, earlier.judges, judges)


def _common_question(was: Question, now: Question, names: tuple[str, str]) -> Question:
    """A file that declares no scale lacks the labels that nobody chose."""
    if now.bins or set(was.labels) <= set(now.labels):
        return now
    if was.bins or set(now.labels) <= set(was.labels):
        return replace(was, name=now.name)
    both = now.including(was.labels)
    if None not in (numbers := [as_number(label) for label in both.labels]):
        return replace(both, labels=tuple(both.labels[at] for at in np.argsort(np.array(numbers))))
    raise AcalError(
        f"The labels in {names[0]} are {listing(was.labels)}, and those in {names[1]} are "
        f"{listing(now.labels)}.",
        Use("If they are of one scale, give all of it", labels=...),
    )


def _clusters(side: Annotations, cluster: str | None) -> pd.Series[str]:
    texts = pd.Series(["\0".join(text) for text in side.texts()], side.items.index)
    own = "item " + texts.mask(texts.str.strip("\0") == "", side.items.index.to_series())
    if cluster is None:
        return own
    if (column := spelled(cluster, side.items)) is None:
        raise AcalError(f"Both campaigns need the column {cluster!r} to cluster by.")
    return item_values(side.items[column]).fillna(own)


def _judges(question: Question, both: Annotations, *sides: Judges | None) -> Judges | None:
    ids = both.items.index.tolist()
    found: dict[str, Floats] = {}
    for at, side in enumerate(sides):
        if side is not None:
            side = replace(side, item_ids=tuple(f"{at}:{item}" for item in side.item_ids))
            rows = side.for_items(ids).probabilities @ np.equal.outer(
                side.question.labels, question.labels
            )
            for name, own in zip(side.names, rows, strict=True):
                found[name] = found.get(name, 0) + own
    return (
        Judges(question, tuple(found), tuple(ids), np.array(list(found.values())))
        if found
        else None
    )
