"""A text file that a command is given whole, such as a labelling config."""

from pathlib import Path

from acal.cli.output import note


def text_of(path: Path) -> str:
    from acal.formats.containers.file import read_text

    text, notes = read_text(path)
    for line in notes:
        note(f"Note: {line}")
    return text
