"""The long table as Parquet, which also keeps each question's scale."""

from pathlib import Path

from acal.formats.dataset import Dataset, Format


def write(dataset: Dataset, path: Path) -> None:
    from acal.formats.containers.parquet import arrow_table, write_parquet

    write_parquet(arrow_table(dataset.long_table(), dataset.metadata()), path)


FORMAT = Format("A row per annotation, typed, with the questions' scales", ".parquet", write)
