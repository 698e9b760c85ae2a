"""The long table of individual judgements, and one question's part of it as arrays.

Outside models, the judges, have a shape of their own: a judge's label is never a vote.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acal.data.controls.base import Control
from acal.data.questions import Question, SpanQuestion
from acal.errors import AcalError, Note, Use

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Vectors = NDArray[np.float32]
Text = tuple[str, ...]
"""What an annotator reads of one item: a string for each text field."""

PAIR = ["item_id", "annotator_id"]
SPAN_COLUMNS = [*PAIR, "question", "label", "start", "end", "span_text"]
POOL_WEIGHT = "pool_weight"
"""The data of a task that was drawn from a larger pool: how many of its items it stands for."""
DRAWN_WEIGHT = "drawn_weight"
"""The same beside that pool itself, where every item stands for one."""
STRATIFIED = "random by "
"""With a column's name, the sample strategy of tasks that were drawn within each of its values."""
MOST_JUDGES = 50
LONGEST_MINUTES = 10
"""Label Studio's clock runs on while a tab lies open, so no more of an answer's time is paid."""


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
    number: Floats | None = None
    """The exact answers, where `label` gives only their bins."""

    def __len__(self) -> int:
        return len(self.label)

    def select(self, rows: Mask | Indices) -> Self:
        """Some of the votes. Items and annotators keep their positions."""
        return replace(
            self,
            item=self.item[rows],
            annotator=self.annotator[rows],
            label=self.label[rows],
            number=None if self.number is None else self.number[rows],
        )

    def compact(self) -> Self:
        """Without the items that have no vote."""
        used, item = np.unique(self.item, return_inverse=True)
        return replace(self, item=item, item_ids=tuple(self.item_ids[at] for at in used.tolist()))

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
class Judges:
    """Some models' labels for one question."""

    question: Question
    names: tuple[str, ...]
    item_ids: tuple[str, ...]
    probabilities: Floats
    """Judges x items x labels. A hard label is one-hot, and no label is a row of zeros."""
    notes: tuple[Note, ...] = ()

    @property
    def covered(self) -> Mask:
        """Judges x items: whether the judge labelled the item."""
        return np.asarray(self.probabilities.any(axis=2))

    def for_items(self, item_ids: Sequence[str]) -> Self:
        """The same labels over these items, in their order."""
        position = pd.Index(self.item_ids).get_indexer(pd.Index(item_ids))
        shape = len(self.names), len(item_ids), len(self.question.labels)
        probabilities = np.zeros(shape)
        probabilities[:, position >= 0] = self.probabilities[:, position[position >= 0]]
        return replace(self, item_ids=tuple(item_ids), probabilities=probabilities)


@dataclass(frozen=True)
class Study:
    """How the annotators came to the work and what they got for it, for the data card.

    Whatever is not known stays empty, and the card says that it was not recorded.
    """

    recruitment: str = ""
    """Where people came from, in words."""
    consent: str = ""
    """The text that they agreed to."""
    consented: int | None = None
    """How many of the annotators agreed to it."""
    withdrew: int = 0
    """How many took their consent back. Their answers are not in the data."""
    hourly_pay: float | None = None
    """The median over annotators."""
    currency: str = ""
    survey: tuple[str, ...] = ()
    """The attributes that annotators gave themselves, for the make-up of the team."""


@dataclass(frozen=True, eq=False)
class Handed:
    """The items that a manager left to a judge."""

    judge: str
    labels: pd.DataFrame
    """Its labels, by item id, with a column for each question that it answers."""


class LeftOutNote(Note):
    """Whose answers were left out, which every figure and data card repeats."""


@dataclass(frozen=True, eq=False)
class Annotations:
    """Non-aggregated annotations, with the texts and people that they concern.

    `table` has a row per (item, annotator, question), with the string columns `item_id`,
    `annotator_id`, `question` and `label`. Skips and blanks have no row. The label of a number is
    the exact number. It may also have:

    - `created_at` (UTC), `lead_time` (seconds), `round`, `strategy`;
    - `random`: whether the answer belongs to the random sample;
    - `instructions_version`, `saw_suggestions`;
    - `rationale`: what the annotator typed about the item;
    - `other`: JSON of the controls that are not questions.

    `items` is indexed by item id and covers every item, labelled or not; `text_columns` names
    its columns that annotators read, and the rest are its own data. `annotators` is indexed by
    annotator id, covers everyone who answered, and holds their attributes. `final_labels` has
    `item_id`, `question` and `label`.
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
    notes: tuple[Note, ...] = ()
    """What the reader should be told about how the data was read."""
    read_as: str = ""
    """One line on how the files were read; empty for a project."""
    unlabelled: pd.DataFrame | None = None
    """The answers that gave no question a label, as `table` without `question` and `label`."""
    spans: pd.DataFrame | None = None
    """A row of `SPAN_COLUMNS` for each span. Its answer is in `table` or in `unlabelled`."""
    span_questions: tuple[SpanQuestion, ...] = ()
    region_controls: tuple[Control, ...] = ()
    """Those that were answered for each region. `regions.by_region` has their answers."""
    media_columns: Mapping[str, str] = field(default_factory=dict)
    """The columns of `items` that link to what annotators saw or heard, with the kind of each."""
    systems: tuple[str, str] | None = None
    """The columns of `items` that name two compared systems, if their names do not show it."""
    left_out: tuple[str, ...] = ()
    """The annotators whose answers a manager left out. `notes` may name them."""
    judges: tuple[str, ...] = ()
    """The outside models whose labels informed routing or estimates. They cast no vote."""
    handover: Handed | None = None
    study: Study | None = None
    versions: Mapping[str, str] = field(default_factory=dict)
    """The instructions of each `instructions_version`, where known. `instructions` is the last."""

    def question(self, name: str | None = None) -> Question:
        """The named question, or the first."""
        for question in self.questions:
            if name in (None, question.name):
                return question
        if not self.questions and self.region_controls:
            names = ", ".join(repr(control.name) for control in self.region_controls)
            raise AcalError(
                f"These annotations ask nothing about a whole item, only {names} on regions.",
                Use("Take each region as an item", question=self.region_controls[0].name),
            )
        if not self.questions:
            raise AcalError(
                "These annotations answer no question, such as a choice, a rating or a number. "
                "They can still be exported."
            )
        names = ", ".join(repr(question.name) for question in self.questions)
        raise AcalError(
            f"There is no question {name!r}, only {names}.", Use("Choose one of them", question=...)
        )

    def votes(self, name: str | None = None) -> Votes:
        """The answers to the named question, or to the first, over all items and annotators."""
        question = self.question(name)
        rows = self.rows(question.name)
        codes, given = pd.factorize(rows["label"])
        label = np.array(list(map(question.position, given)), dtype=np.int64)[codes]
        if (label < 0).any():
            row = rows.iloc[int(np.argmin(label))]
            raise AcalError(
                f"Item {row['item_id']} has the label {row['label']!r}, which is not on the scale "
                f"of {question.name!r} ({', '.join(question.labels)}). Correct it, or declare it."
            )
        numbers = question.numbers(given)
        return Votes(
            question,
            tuple(self.items.index.tolist()),
            tuple(self.annotators.index.tolist()),
            _positions(self.items.index, rows["item_id"]),
            _positions(self.annotators.index, rows["annotator_id"]),
            label,
            None if numbers is None else np.array(numbers, dtype=np.float64)[codes],
        )

    def rows(self, name: str | None = None) -> pd.DataFrame:
        """One question's rows of the table, in the order of its `votes`."""
        return self.table[self.table["question"] == self.question(name).name]

    def answers(self) -> pd.DataFrame:
        """A row for each (item, annotator), whatever they answered, with its details."""
        labelled = self.table.drop_duplicates(PAIR).drop(columns=["question", "label"])
        parts = [part for part in (labelled, self.unlabelled) if part is not None and len(part)]
        return pd.concat(parts or [labelled], ignore_index=True)

    def source_ids(self) -> pd.Series[str] | None:
        """By answered item: the id that it had before it was imported."""
        parts = (part for part in (self.table, self.unlabelled) if part is not None)
        known = [part[["item_id", "source_id"]] for part in parts if "source_id" in part]
        if not known:
            return None
        return pd.concat(known).drop_duplicates("item_id").set_index("item_id")["source_id"]

    def imported_ids(self) -> pd.Series[str]:
        """As `source_ids`, for the unanswered items too where their data has it."""
        own = self.items["item_id"] if "item_id" in self.items else self.source_ids()
        own = pd.Series(dtype=str) if own is None else own.dropna().astype(str)
        return own[own != ""]

    def left_out_notes(self) -> tuple[Note, ...]:
        """The notes that say whose answers were left out."""
        if not self.left_out:
            return ()
        told = tuple(note for note in self.notes if isinstance(note, LeftOutNote))
        names = ", ".join(self.left_out)
        return told or (Note(f"The answers of these annotators were left out: {names}."),)

    def texts(self) -> list[Text]:
        """Each item's text fields, in the order of `items`."""
        columns = [self.items[name].fillna("").tolist() for name in self.text_columns]
        return list(zip(*columns, strict=True)) if columns else [()] * len(self.items)


def _positions(index: pd.Index[str], values: pd.Series[str]) -> Indices:
    codes, distinct = pd.factorize(values)
    return index.get_indexer(distinct).astype(np.int64)[codes]


def is_blank(item: Text) -> bool:
    return all(not string or string.isspace() for string in item)
