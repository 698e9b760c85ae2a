"""Annotations from any file that a team has."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from acal.annotations import Annotations
from acal.formats.people import read_annotator_info
from acal.questions import Question, Scale


def read(
    source: Any,
    *,
    items: Any = None,
    question: str | None = None,
    labels: Sequence[str] | None = None,
    scale: Scale | None = None,
    text_columns: Sequence[str] = (),
    item_column: str | None = None,
    annotator_column: str | None = None,
    label_column: str | None = None,
    annotator_info: Any = None,
) -> Annotations:
    """Read a long table."""
    parts = source if isinstance(source, list | tuple) else [source]
    table = pd.concat([_frame(part) for part in parts], ignore_index=True)
    table = table.rename(
        columns={item_column: "item_id", annotator_column: "annotator_id", label_column: "label"}
    )
    if "question" not in table:
        table["question"] = "label"
    if question:
        table = table[table["question"] == question]
    texts = (table if items is None else _frame(items)).drop_duplicates("item_id")
    texts = texts.set_index("item_id")
    names = tuple(text_columns) or tuple(
        name
        for name in (("context", "response") if "response" in texts else ("text",))
        if name in texts
    )
    questions = []
    for name, rows in table.groupby("question", sort=False):
        seen = sorted(rows["label"].unique())
        numeric = all(label.lstrip("-").isdecimal() for label in seen)
        order = tuple(labels or (sorted(seen, key=int) if numeric else seen))
        questions.append(Question(str(name), order, scale or ("ordinal" if numeric else "nominal")))
    people = pd.DataFrame(index=pd.Index(table["annotator_id"].unique(), name="annotator_id"))
    if annotator_info is not None:
        people = people.join(read_annotator_info(annotator_info))
    kept = table[["item_id", "annotator_id", "question", "label"]].reset_index(drop=True)
    return Annotations(kept, tuple(questions), texts[list(names)], people, names)


def _frame(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source.astype(str)
    return pd.read_csv(source, dtype=str, keep_default_na=False)
