"""A model's predicted distributions, from anyone's file."""

import math
import re

import numpy as np
import pandas as pd

from acal.errors import AcalError
from acal.formats.cells import convert, listing, tidy
from acal.formats.columns import ITEM, key, lookup
from acal.formats.containers.opening import Input, open_table
from acal.formats.containers.table import Table, first_row
from acal.formats.labels import label_key
from acal.formats.layouts.identifiers import read_ids
from acal.questions import Question

_PREFIX = re.compile(r"^(p|prob|proba|probability|score|share|pred)[_. ]", re.IGNORECASE)
_ROUNDING_PER_LABEL = 0.005 + 1e-9
_MOST_ROUNDING = 0.05


def read_predictions(source: Input, question: Question) -> pd.DataFrame:
    """Probabilities by item id, with a column for each label in the question's order.

    Rows that miss a sum of 1 only by rounding are rescaled; anything else is refused.
    """
    if isinstance(source, pd.DataFrame) and not any(str(name) in ITEM for name in source.columns):
        source = source if source.index.name else source.rename_axis("item_id")
    table = open_table(source)
    columns = _label_columns(table, question)
    rest = [name for name in table.columns if name not in columns]
    if asked := lookup(rest, "question"):
        own = convert(table.frame[asked], lambda name: key(tidy(name))) == key(question.name)
        table.frame = table.frame[own] if own.any() else table.frame
    item = ITEM.find(table.name, rest) or lookup(rest, "Unnamed: 0")
    if item is None or table.frame.empty:
        raise AcalError(
            f"{table.name} needs a column item_id and a row for each item. "
            f"It has {len(table.frame):,} rows and the columns {listing(table.columns)}."
        )
    ids = read_ids(table, item)
    if (ids == "").any():
        raise table.error(first_row(ids == ""), "the item id is empty. Fill it in, or remove it.")
    values = np.column_stack([_probabilities(table, name) for name in columns])
    sums = values.sum(axis=1)
    if (off := abs(sums - 1) > min(_ROUNDING_PER_LABEL * len(columns), _MOST_ROUNDING)).any():
        raise table.error(
            ids.index[off.argmax()],
            f"the probabilities add up to {sums[off][0]:.3g}, not 1. Normalise them, and check "
            f"that the labels are exactly {listing(question.labels, 12)} (see --labels).",
        )
    frame = pd.DataFrame(values / sums[:, None], index=ids.index, columns=list(question.labels))
    kept = ~pd.DataFrame(values, index=ids.index).assign(item=ids).duplicated()
    if (again := ids[kept].duplicated()).any():
        row = first_row(again)
        raise table.error(row, f"item {ids[row]} has a second, different prediction. Keep one.")
    return frame[kept].set_axis(pd.Index(ids[kept], dtype=str, name="item_id"))


def _label_columns(table: Table, question: Question) -> list[str]:
    by_key = {label_key(_PREFIX.sub("", name)): name for name in table.columns}
    by_key |= {label_key(name): name for name in table.columns}
    found = {
        label: label if label in table.columns else by_key.get(label_key(label))
        for label in question.labels
    }
    if absent := [label for label, column in found.items() if column is None]:
        raise AcalError(
            f"{table.name} has no column for {listing(absent)}. It needs item_id and a column of "
            f"probabilities for each label of {question.name!r}; it has {listing(table.columns)}."
        )
    return [column for column in found.values() if column]


def _probabilities(table: Table, column: str) -> pd.Series:
    cells = table.frame[column]
    is_numeric = pd.api.types.is_numeric_dtype(cells)
    values = (cells if is_numeric else convert(cells, _probability)).astype(float)
    if (wrong := ~values.between(0, 1 + 1e-6)).any():
        row = first_row(wrong)
        raise table.error(
            row,
            f"{tidy(cells[row])[:40]!r} under {column!r} is not a probability. "
            "Give numbers from 0 to 1; apply softmax to logits first.",
        )
    return values


def _probability(cell: object) -> float:
    text = tidy(cell).replace(",", ".")
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return math.nan
