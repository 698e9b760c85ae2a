"""A row per item and a column per annotator."""

from pathlib import Path

import numpy as np
import pandas as pd

from acal.data.tabulation import DATA_PREFIX
from acal.errors import AcalError
from acal.formats.cells import as_text
from acal.formats.columns import ANNOTATOR, ATTRIBUTE_PREFIX, LABEL
from acal.formats.containers.table import from_frame
from acal.formats.dataset import SPAN_PLACE, Dataset, Format
from acal.formats.detecting import extract
from acal.formats.layout import Layout
from acal.formats.limits import check_shape
from acal.formats.spreadsheet import write_csv


def write(dataset: Dataset, path: Path) -> None:
    """Each distinct span has a row too, with its label from everyone who marked it."""
    answers = dataset.long_table()
    if "question" not in answers:
        answers["question"] = next((q.name for q in dataset.annotations.questions), "")
    place = ["item_id", "question", *(name for name in SPAN_PLACE if name in answers)]
    # One stretch of text can have two labels from one person.
    again = answers.groupby([*place, "annotator_id"], dropna=False).cumcount()
    row = answers.groupby([*place, again], sort=False, dropna=False).ngroup().to_numpy()
    rows = answers[place].iloc[np.unique(row, return_index=True)[1]].reset_index(drop=True)
    column, people = pd.factorize(answers["annotator_id"], sort=True)
    check_shape("The wide table", len(rows), len(people))
    cells = np.full((len(rows), len(people)), "", dtype=object)
    cells[row, column] = answers["label"].tolist()
    votes = pd.DataFrame(cells, columns=people, dtype=object)
    about, rest = dataset.described(rows), _rest(dataset, rows["item_id"])
    table = pd.concat([about, votes, rest], axis="columns")
    is_plain = dataset.pseudonymous and rest.columns.empty
    if not is_plain and not (table.columns.is_unique and _reads_back(table, list(people))):
        rest = rest.rename(columns=lambda name: DATA_PREFIX + name if _has_role(name) else name)
        table = pd.concat([about, votes.add_prefix(ATTRIBUTE_PREFIX), rest], axis="columns")
    write_csv(table, path)


def _rest(dataset: Dataset, items: pd.Series) -> pd.DataFrame:
    """On an item's first row, what each annotator said besides labels, as JSON; and its data."""
    rest = pd.DataFrame({"item_id": items})
    for name in dataset.answer_details:
        if said := dataset.by_annotator(name):
            rest[name] = [as_text(said.pop(item, None)) for item in items]
    return rest.join(dataset.data(), on="item_id").drop(columns="item_id")


def _has_role(name: str) -> bool:
    """With no column of labels or annotators here, a task's own could be taken for one."""
    return name in LABEL or name in ANNOTATOR


def _reads_back(table: pd.DataFrame, people: list[str]) -> bool:
    """Whether the annotators' columns are recognised under their bare ids."""
    try:
        found = extract(from_frame("", table), Layout())
    except AcalError:
        return False
    return set(found.answers["annotator_id"]) == set(people)


FORMAT = Format("A row per item, a column per annotator", ".csv", write, holds_attributes=False)
