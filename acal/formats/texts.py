"""The texts in a file: tasks to import, or the items that annotations refer to."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from acal.errors import AcalError, Note, Use
from acal.formats.cells import as_text, convert, plain, structure, tidy
from acal.formats.columns import ITEM, TEXT, find_text_columns, key, media_columns, unmark_texts
from acal.formats.containers.file import File, open_file
from acal.formats.containers.json_text import Document
from acal.formats.containers.opening import Input, is_binary, is_json, open_content, parse
from acal.formats.containers.table import Table, from_records
from acal.formats.layout import Layout
from acal.formats.layouts.identifiers import read_ids, require_one_text
from acal.formats.layouts.tabular import stated_texts
from acal.formats.tasks import task_table

_EXAMPLES = 2


@dataclass(frozen=True)
class TaskColumn:
    name: str
    kind: str
    """text, image, audio or video."""
    examples: list[str]
    is_content: bool
    """Whether it seems to be what annotators judge."""


@dataclass(frozen=True)
class TaskFile:
    """A first look at a file of tasks, from which the manager chooses its columns."""

    rows: int
    columns: list[TaskColumn]


def look_at(path: Path) -> TaskFile:
    frame = task_table(open_texts(path, Layout()), Layout()).frame
    frame = frame.drop(columns=["item_id", "Unnamed: 0"], errors="ignore")
    if frame.empty:
        raise AcalError(f"{path} holds no tasks. Choose a file with a row for each.")
    media = {name: kind for name, kind in media_columns(frame).items() if kind != "other"}
    content = set(media)
    with suppress(AcalError):
        content.update(read_texts(path).attrs["text_columns"])
    columns = [
        TaskColumn(
            name,
            media.get(name, "text"),
            list(map(as_text, frame[name][:_EXAMPLES])),
            name in content,
        )
        for name in map(str, frame.columns)
    ]
    return TaskFile(len(frame), columns)


def read_texts(source: Input, text_columns: Sequence[str] = ()) -> pd.DataFrame:
    """One row for each task, with its data columns as JSON values, and no annotations.

    The file's own ids, if it has any, are in `item_id`. Rows that repeat an earlier one or have
    neither a text nor a link to media are left out. `attrs` has the `text_columns`, the
    `media_columns`, and the `notes` that the user should be told.
    """
    layout = Layout(texts=tuple(text_columns))
    table = task_table(open_texts(source, layout), layout)
    # A saved index only numbers the rows, and would hide the repeats.
    frame, marked = unmark_texts(table.frame.drop(columns="Unnamed: 0", errors="ignore"))
    notes = table.notes
    data = frame.drop(columns="item_id", errors="ignore")
    texts = find_text_columns(table.name, data, layout.texts or marked)
    media = list(media_columns(data))
    texts = texts or (list(data.columns) if data.shape[1] == 1 and not media else [])
    if not texts and not media and len(frame):
        raise TEXT.missing(table.name, data.columns)
    blank = pd.Series(True, index=frame.index)
    for name in (*texts, *media):
        blank &= convert(frame[name], tidy) == ""
    if blank.all():
        raise AcalError(
            f"{table.name} holds no texts. Check the file.",
            Use("Or choose their column", text_columns=...),
        )
    repeated = pd.DataFrame({n: convert(c, as_text) for n, c in frame.items()}).duplicated()
    for rows, reason in ((blank, "have no text"), (repeated & ~blank, "repeat an earlier row")):
        if rows.any():
            notes.append(Note(f"{table.name}: rows that {reason} are left out: {rows.sum():,}."))
    frame = frame[~blank & ~repeated].reset_index(drop=True)
    tasks = pd.DataFrame(
        {name: convert(cells, _text if name in texts else plain) for name, cells in frame.items()}
    )
    tasks.attrs = {
        "text_columns": tuple(texts),
        "media_columns": tuple(media),
        "notes": tuple(notes),
    }
    return tasks


def read_item_table(source: Input, layout: Layout, encoding: str | None = None) -> Table:
    """A second table that holds the texts. Its frame is indexed by item id."""
    table = task_table(open_content(source, layout.names(), encoding), layout)
    if "item_id" not in table.frame:
        table.frame = table.frame.rename(columns={"Unnamed: 0": "item_id"})
    if "item_id" not in table.frame:
        raise ITEM.missing(table.name, table.columns)
    ids = read_ids(table, "item_id")
    for name in stated_texts(table, layout, ["item_id"]):
        require_one_text(table, ids, name)
    kept = (ids != "") & ~ids.duplicated()
    frame = table.frame[kept].drop(columns="item_id")
    return replace(table, frame=frame.set_axis(pd.Index(ids[kept], dtype=object)))


def open_texts(source: Input, layout: Layout) -> Table | Document:
    if isinstance(source, pd.DataFrame):
        return open_content(source)
    file = open_file(source)
    if is_binary(file) or is_json(file):
        return parse(file, layout.names())
    with file.text() as stream:
        lines = [line.strip() for line in stream if line.strip()]
    title = lines[0].strip('"') if lines else ""
    if (title in TEXT or key(title) in layout.names()) and not set(title) & set(",;|\t"):
        # A table of one column, in which commas may well be left unquoted.
        with suppress(AcalError):
            if isinstance(table := parse(file, layout.names()), Table) and len(table.columns) == 1:
                return table
        return from_records(file.name, [{title: line} for line in lines[1:]])
    if is_named_as_table(file):
        return parse(file, layout.names())
    with suppress(AcalError):
        table = parse(file, layout.names())
        if isinstance(table, Table) and len(table.columns) > 1:
            is_named = (key(n) in layout.names() or n in TEXT or n in ITEM for n in table.columns)
            if any(is_named) and table.frame.index.min() <= 5:
                return table
    column = next(iter(layout.texts), "text")
    return from_records(file.name, [{column: line} for line in lines])


def is_named_as_table(file: File) -> bool:
    return file.name.lower().removesuffix(".gz").endswith((".csv", ".tsv", ".tab"))


def _text(value: object) -> object:
    turns = structure(value)
    is_dialogue = isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns)
    return turns if is_dialogue or isinstance(value, list | dict) else as_text(value)
