"""The table that crowd-kit's aggregators take."""

from pathlib import Path

from acal.errors import AcalError
from acal.formats.cells import listing
from acal.formats.columns import ATTRIBUTE_PREFIX
from acal.formats.release import Format, Release
from acal.formats.spreadsheet import write_csv


def write(release: Release, path: Path) -> None:
    if release.has_several_questions:
        names = listing(question.name for question in release.annotations.questions)
        raise AcalError(f"crowd-kit takes one question. Choose it with --question: {names}.")
    table = release.long_table().rename(columns={"item_id": "task", "annotator_id": "worker"})
    asked_for = [n for n in table.columns if n == "final_label" or n.startswith(ATTRIBUTE_PREFIX)]
    write_csv(table[["task", "worker", "label", *asked_for]], path)


FORMAT = Format("The columns task, worker and label", ".csv", write)
