"""The plain long table."""

from pathlib import Path

from acal.formats.dataset import Dataset, Format
from acal.formats.spreadsheet import write_csv


def write(dataset: Dataset, path: Path) -> None:
    write_csv(dataset.long_table(), path)


FORMAT = Format("A row per annotation", ".csv", write)
