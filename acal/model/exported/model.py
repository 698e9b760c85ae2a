"""An exported model in use."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from acal.data.annotations import Floats, Text
from acal.data.distributions import entropy
from acal.data.fields import MediaField, TextField
from acal.data.questions import Question
from acal.errors import AcalError
from acal.model.content import ContentModel
from acal.model.exported.team import TeamHead

_ITEMS_PER_PASS = 4096


@dataclass(frozen=True, eq=False)
class ExportedModel:
    """What `acal.load_model` returns. It is safe to use from several threads."""

    _content: ContentModel
    _heads: tuple[TeamHead, ...]
    _text_fields: tuple[TextField, ...]
    _image_fields: tuple[MediaField, ...]

    def __repr__(self) -> str:
        return f"<acal model of {', '.join(question.name for question in self.questions)}>"

    @property
    def questions(self) -> tuple[Question, ...]:
        """Each with its `name`, `labels` and `scale`."""
        return self._content.questions

    @property
    def columns(self) -> tuple[str, ...]:
        """What it reads of an item, in order: texts, then the paths of images."""
        return columns_of([*self._text_fields, *self._image_fields])

    @property
    def camps(self) -> dict[str, tuple[str, ...]]:
        """The camps' names, by question. There are none where the team was of one mind."""
        return {head.question.name: tuple(head.camps) for head in self._heads}

    def predict(
        self, texts: str | Iterable[Any] | pd.DataFrame, *, camps: bool = False
    ) -> pd.DataFrame:
        """Predict how the team's answers to each text would be shared among the labels.

        Args:
            texts: Strings. For a model that reads several `columns`: a tuple or a dict for each
                item, or a DataFrame. Ids come from `item_id` or the index, else from the order.
            camps: Add each camp's shares, as `camp_a_LABEL` and so on.

        Returns:
            A row for each item and question: `item_id`, `question`, the likeliest `label`, each
            label's share as `p_LABEL`, their `entropy` in nats, a 90% interval for each share as
            `low_LABEL` and `high_LABEL`, and `informed`, which is false where the prediction is
            only the team's usual mix. `acal.evaluate` takes this table.

        Raises:
            AcalError: An item lacks something that the model reads.
        """
        ids, rows = _rows(texts, self.columns)
        items = [self._item(row) for row in rows]
        passes = [
            self._content.logits(items[begin : begin + _ITEMS_PER_PASS])
            for begin in range(0, max(len(items), 1), _ITEMS_PER_PASS)
        ]
        tables = [
            _table(head, ids, np.vstack([part[head.question.name] for part in passes]), camps)
            for head in self._heads
        ]
        return pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)

    def _item(self, row: Mapping[str, Any]) -> Text:
        images = (str(row[field.path] or "") for field in self._image_fields)
        return (*(field.read(row) for field in self._text_fields), *images)


def columns_of(fields: Sequence[TextField | MediaField]) -> tuple[str, ...]:
    """A text that a template puts together needs a column for each of its variables."""
    parts = (f.variables if isinstance(f, TextField) and f.template else [f] for f in fields)
    return tuple(dict.fromkeys(part.path for of_field in parts for part in of_field))


def _table(head: TeamHead, ids: Sequence[Any], logits: Floats, camps: bool) -> pd.DataFrame:
    labels, shares = head.question.labels, head.team(logits)
    low, high = head.interval(shares)

    def by_label(prefix: str, values: Floats) -> dict[str, Floats]:
        return {f"{prefix}_{label}": values[:, at] for at, label in enumerate(labels)}

    columns: dict[str, Any] = {
        "item_id": ids,
        "question": head.question.name,
        "label": np.array(labels)[shares.argmax(axis=1)],
        **by_label("p", shares),
        "entropy": entropy(shares),
        **by_label("low", low),
        **by_label("high", high),
        "informed": (abs(shares - head.prior) > 1e-9).any(axis=1),
    }
    for name in head.camps if camps else ():
        columns |= by_label(name.lower().replace(" ", "_"), head.camp(name, logits))
    return pd.DataFrame(columns)


def _rows(texts: Any, columns: Sequence[str]) -> tuple[list[Any], list[dict[str, Any]]]:
    """The items' ids, and their values by column."""
    ids = texts.index.tolist() if isinstance(texts, pd.Series | pd.DataFrame) else None
    if isinstance(texts, pd.DataFrame):
        texts = texts.to_dict("records")
    entries = [texts] if isinstance(texts, str | Mapping) else list(texts)
    ids, rows = ids or list(range(len(entries))), []
    for at, entry in enumerate(entries):
        if isinstance(entry, Mapping):
            ids[at] = entry.get("item_id", ids[at])
            values = [entry[column] for column in columns if column in entry]
        else:
            several = isinstance(entry, tuple | list | np.ndarray)
            is_dialogue = several and len(entry) > 0 and isinstance(entry[0], Mapping)
            values = list(entry) if several and not is_dialogue else [entry]
        if len(values) != len(columns):
            raise AcalError(
                f"The model reads {', '.join(map(repr, columns))}, and item {ids[at]!r} does not "
                "have exactly those. Give a table or dicts with these names, or tuples in order."
            )
        filled = (None if pd.isna(value) is True else value for value in values)
        rows.append(dict(zip(columns, filled, strict=True)))
    return ids, rows
