"""A first look at a file of tasks, from which the manager chooses its columns."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from acal.errors import AcalError
from acal.formats.cells import as_text
from acal.formats.columns import Choices
from acal.formats.layouts.tasks import task_table
from acal.formats.text_columns import media_columns
from acal.formats.texts import open_texts, read_texts

_EXAMPLES = 2


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    """text, image, audio or video."""
    examples: list[str]
    is_content: bool
    """Whether it seems to be what annotators judge."""


@dataclass(frozen=True)
class TaskFile:
    rows: int
    columns: list[Column]


def look_at(path: Path) -> TaskFile:
    frame = task_table(open_texts(path, Choices()), Choices()).frame
    frame = frame.drop(columns=["item_id", "Unnamed: 0"], errors="ignore")
    if frame.empty:
        raise AcalError(f"{path} holds no tasks. Choose a file with a row for each.")
    media = {name: kind for name, kind in media_columns(frame).items() if kind != "other"}
    content = set(media)
    with suppress(AcalError):
        content.update(read_texts(path).attrs["text_columns"])
    columns = [
        Column(
            name,
            media.get(name, "text"),
            list(map(as_text, frame[name][:_EXAMPLES])),
            name in content,
        )
        for name in map(str, frame.columns)
    ]
    return TaskFile(len(frame), columns)
