"""A row per item and a column per annotator."""

from pathlib import Path

import numpy as np
import pandas as pd

from acal.errors import AcalError
from acal.formats.columns import ATTRIBUTE_PREFIX, Choices
from acal.formats.containers.table import from_frame
from acal.formats.layouts.detecting import extract
from acal.formats.limits import check_shape
from acal.formats.release import Format, Release
from acal.formats.spreadsheet import write_csv


def write(release: Release, path: Path) -> None:
    answers, pair = release.annotations.table, ["item_id", "question"]
    rows = answers[pair].drop_duplicates().reset_index(drop=True)
    column, people = pd.factorize(answers["annotator_id"], sort=True)
    check_shape("The wide table", len(rows), len(people))
    cells = np.full((len(rows), len(people)), "", dtype=object)
    cells[answers.groupby(pair, sort=False).ngroup().to_numpy(), column] = answers["label"].tolist()
    votes = pd.DataFrame(cells, columns=people, dtype=object)
    about = release.described(rows)
    table = pd.concat([about, votes], axis="columns")
    if not release.pseudonymous and not _reads_back(table, list(people)):
        table = pd.concat([about, votes.add_prefix(ATTRIBUTE_PREFIX)], axis="columns")
    write_csv(table, path)


def _reads_back(table: pd.DataFrame, people: list[str]) -> bool:
    """Whether the annotators' columns are recognised under their bare ids."""
    try:
        found = extract(from_frame("", table), Choices())
    except AcalError:
        return False
    return set(found.answers["annotator_id"]) == set(people)


FORMAT = Format("A row per item, a column per annotator", ".csv", write, holds_attributes=False)
