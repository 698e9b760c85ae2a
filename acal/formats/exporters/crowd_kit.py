"""The table that crowd-kit's aggregators take."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import pandas as pd

from acal.errors import AcalError, Note, Use
from acal.formats.cells import listing
from acal.formats.columns import ATTRIBUTE_PREFIX
from acal.formats.dataset import SPAN_PLACE, Dataset, Format
from acal.formats.spreadsheet import protect, write_csv

_COLUMNS = ["task", "worker", "label"]


def write(dataset: Dataset, path: Path) -> None:
    """The file is for pandas, so no cell is protected from a spreadsheet."""
    annotations = dataset.annotations
    if len(annotations.questions) > 1:
        names = listing(question.name for question in annotations.questions)
        raise AcalError(
            f"crowd-kit takes one question, and there are {names}.",
            Use("Choose one of them", question=...),
        )
    if annotations.questions and (
        annotations.spans is not None or dataset.bare_answers() is not None
    ):
        dataset = replace(dataset, annotations=replace(annotations, spans=None, unlabelled=None))
        dataset.notes.append(Note("Spans and answers with no label are left out: csv holds them."))
    table = dataset.long_table().rename(columns={"item_id": "task", "annotator_id": "worker"})
    wanted = {"final_label", "source_id", *dataset.data().columns}
    wanted |= set(dataset.answer_details) - {"other"}
    if not annotations.questions:
        wanted |= {"question", "other", *SPAN_PLACE}
    rest = [name for name in table.columns if name in wanted or name.startswith(ATTRIBUTE_PREFIX)]
    # What people typed or a task held is of no use to an aggregator, so it stays protected.
    table = table[_COLUMNS].join(table[rest].astype(object).map(_protected).rename(columns=protect))
    for name in _COLUMNS:
        values = table[name].unique().tolist()
        if lost := _read_as_missing(values):
            table[name] = table[name].replace({value: f"{value} " for value in lost})
            dataset.notes.append(
                Note(
                    f"pandas reads {listing(lost)} as missing, so in the column {name!r} a space "
                    "follows it."
                )
            )
        if risky := [value for value in values if protect(value) != value]:
            dataset.notes.append(
                Note(
                    f"Load this file with pandas: a spreadsheet would run {listing(risky, 3)} as a "
                    "formula."
                )
            )
    write_csv(table, path, protected=False)


def _protected(value: object) -> object:
    return protect(value) if isinstance(value, str) else value


def _read_as_missing(values: list[str]) -> list[str]:
    """pandas is asked, as it does not publish its list. Quoting would not help."""
    filled = pd.Series([value for value in values if value], dtype=object)
    written = io.StringIO(filled.to_frame("value").to_csv(quoting=csv.QUOTE_ALL))
    return filled[pd.read_csv(written, dtype=str)["value"].isna()].tolist()


FORMAT = Format("The columns task, worker and label", ".csv", write)
