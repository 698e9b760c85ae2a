"""The plain long table."""

from pathlib import Path

from acal.formats.release import Format, Release
from acal.formats.spreadsheet import write_csv


def write(release: Release, path: Path) -> None:
    write_csv(release.long_table(), path)


FORMAT = Format("A row per annotation", ".csv", write)
