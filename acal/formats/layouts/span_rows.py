"""The rows of an acal export that hold a span, or an answer with no label."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import pandas as pd

from acal.errors import AcalError
from acal.formats.cells import convert, tidy
from acal.formats.containers.table import Table, first_row
from acal.formats.layouts.extract import RESULT, span_result

_SPAN = ["start", "end", "span_text"]
_OWN = {"item_id", "annotator_id", "label"}


def with_results(table: Table) -> Table:
    """The table with those rows as results: one for each answer, in its first such row."""
    columns = set(table.columns)
    if not columns >= _OWN or not (columns >= set(_SPAN) or "other" in columns):
        return table
    cells = table.frame.reindex(columns=[*sorted(_OWN), "question", "other", *_SPAN])
    cells = cells.apply(lambda column: convert(column, tidy))
    is_span = (cells["start"] != "") & (columns >= set(_SPAN))
    is_result = is_span | ((cells["label"] == "") & (cells["question"] == ""))
    if not is_result.any():
        return table
    if (wrong := is_span & ~(cells["start"].str.isdecimal() & cells["end"].str.isdecimal())).any():
        raise table.error(first_row(wrong), "start and end should be whole numbers. Mend them.")
    results: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    column: list[object] = []
    for row, has_result in zip(cells.to_dict("records"), is_result, strict=True):
        pair = row["item_id"], row["annotator_id"]
        column.append(results[pair] if has_result and pair not in results else None)
        if has_result and row["start"]:
            span = int(row["start"]), int(row["end"]), row["label"], row["span_text"]
            results[pair] += span_result(row["question"] or "spans", [span])
    frame = table.frame.drop(columns=_SPAN, errors="ignore")
    frame[RESULT] = pd.Series(column, index=frame.index, dtype=object)
    frame["label"] = frame["label"].astype(object).mask(is_result, "")
    return replace(table, frame=frame)


def without_spans(table: Table) -> Table:
    """A wide export cannot say who looked and marked nothing, which agreement on spans needs."""
    if not {"item_id", *_SPAN} <= set(table.columns):
        return table
    if (is_span := table.tidy("start") != "").all():
        raise AcalError(
            f"{table.name} holds spans, which cannot be read back from a wide table. "
            "Use an export with a row per annotation, such as csv."
        )
    table = table.without(is_span, "span row")
    return replace(table, frame=table.frame.drop(columns=_SPAN))
