"""The long table of individual judgements, and one question's part of it as arrays."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acal.errors import AcalError
from acal.questions import Question

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Vectors = NDArray[np.float32]
Text = tuple[str, ...]
"""What an annotator reads of one item: a string for each text field."""


@dataclass(frozen=True, eq=False)
class Votes:
    """The answers to one question: three parallel arrays of positions, a pair at most once.

    `item_ids` and `annotator_ids` may name items and people that have no vote.
    """

    question: Question
    item_ids: tuple[str, ...]
    annotator_ids: tuple[str, ...]
    item: Indices
    annotator: Indices
    label: Indices

    def __len__(self) -> int:
        return len(self.label)

    def select(self, rows: Mask | Indices) -> Self:
        """Some of the votes. Items and annotators keep their positions."""
        return replace(
            self, item=self.item[rows], annotator=self.annotator[rows], label=self.label[rows]
        )

    def item_counts(self) -> Indices:
        """Votes by item and label."""
        return self._counts(self.item, len(self.item_ids))

    def annotator_counts(self) -> Indices:
        """Votes by annotator and label."""
        return self._counts(self.annotator, len(self.annotator_ids))

    def workloads(self) -> dict[str, float]:
        """How many votes each annotator cast, by id."""
        return dict(zip(self.annotator_ids, self.annotator_counts().sum(axis=1), strict=True))

    def _counts(self, owner: Indices, owners: int) -> Indices:
        width = len(self.question.labels)
        return np.bincount(owner * width + self.label, minlength=owners * width).reshape(-1, width)


@dataclass(frozen=True, eq=False)
class Annotations:
    """Non-aggregated annotations, with the texts and people that they concern.

    `table` has a row per (item, annotator, question), with the string columns `item_id`,
    `annotator_id`, `question` and `label`. Skips and blanks have no row. It may also have:

    - `created_at` (UTC), `lead_time` (seconds), `round`, `strategy`;
    - `random`: whether the answer belongs to the random sample;
    - `instructions_version`, `saw_suggestions`;
    - `other`: JSON of the controls that are not questions.

    `items` is indexed by item id and covers every item, labelled or not; `text_columns` names
    its columns that annotators read. `annotators` is indexed by annotator id, covers everyone in
    `table`, and holds their attributes. `final_labels` has `item_id`, `question` and `label`.
    """

    table: pd.DataFrame
    questions: tuple[Question, ...]
    items: pd.DataFrame
    annotators: pd.DataFrame
    text_columns: tuple[str, ...] = ()
    title: str = ""
    instructions: str = ""
    routing: str = ""
    """How annotators were chosen, in words; empty when unknown."""
    final_labels: pd.DataFrame | None = None
    notes: tuple[str, ...] = field(default=())
    """What the reader should be told about how the data was read."""

    def question(self, name: str | None = None) -> Question:
        """The named question, or the first."""
        for question in self.questions:
            if name in (None, question.name):
                return question
        names = ", ".join(repr(question.name) for question in self.questions) or "none"
        raise AcalError(f"There is no question {name!r}. Choose one with --question: {names}.")

    def votes(self, name: str | None = None) -> Votes:
        """The answers to the named question, or to the first, over all items and annotators."""
        question = self.question(name)
        rows = self.rows(question.name)
        label = _positions(pd.Index(question.labels), rows["label"])
        if (label < 0).any():
            row = rows.iloc[int(np.argmin(label))]
            raise AcalError(
                f"Item {row['item_id']} has the label {row['label']!r}, which is not on the scale "
                f"of {question.name!r} ({', '.join(question.labels)}). Correct it, or declare it."
            )
        return Votes(
            question,
            tuple(self.items.index.tolist()),
            tuple(self.annotators.index.tolist()),
            _positions(self.items.index, rows["item_id"]),
            _positions(self.annotators.index, rows["annotator_id"]),
            label,
        )

    def rows(self, name: str | None = None) -> pd.DataFrame:
        """One question's rows of the table, in the order of its `votes`."""
        return self.table[self.table["question"] == self.question(name).name]

    def texts(self) -> list[Text]:
        """Each item's text fields, in the order of `items`."""
        columns = [self.items[name].fillna("").tolist() for name in self.text_columns]
        return list(zip(*columns, strict=True)) if columns else [()] * len(self.items)


def _positions(index: pd.Index[str], values: pd.Series[str]) -> Indices:
    codes, distinct = pd.factorize(values)
    return index.get_indexer(distinct).astype(np.int64)[codes]
