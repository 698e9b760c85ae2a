"""The texts in a file: tasks to import, or the items that annotations refer to."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from acal.errors import AcalError
from acal.formats.cells import as_text, convert, plain, structure, tidy
from acal.formats.columns import ANNOTATOR, ITEM, LABEL, TEXT, TEXT_PREFIX, Choices, key, lookup
from acal.formats.containers.json_text import Document
from acal.formats.containers.opening import Input, is_plain_text, open_content, open_file, parse
from acal.formats.containers.table import Table, from_frame, from_records
from acal.formats.layouts.detecting import extract
from acal.formats.layouts.extract import mapping
from acal.formats.layouts.identifiers import ids_from_texts, read_ids
from acal.formats.layouts.label_studio import is_label_studio, kept_tasks
from acal.formats.layouts.label_studio_flat import is_flat_export
from acal.formats.layouts.lewidi import is_lewidi
from acal.formats.layouts.mftc import is_mftc
from acal.formats.layouts.tabular import read_items, stated_texts
from acal.formats.layouts.wide import is_person
from acal.formats.text_columns import find_text_columns

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")


def read_texts(source: Input, text_columns: Sequence[str] = ()) -> pd.DataFrame:
    """One row for each task, with its data columns as JSON values, and no annotations.

    The file's own ids, if it has any, are in `item_id`. Rows that repeat an earlier one or have
    no text are left out. `attrs["text_columns"]` names the texts, and `attrs["notes"]` has what
    the user should be told.
    """
    choices = Choices(texts=tuple(text_columns))
    table = _task_table(_open(source, choices), choices)
    frame, notes = table.frame, table.notes
    marked = [name for name in frame.columns if name.startswith(TEXT_PREFIX)]
    bare = {name: name.removeprefix(TEXT_PREFIX) for name in marked}
    frame = frame.drop(columns=list(bare.values()), errors="ignore").rename(columns=bare)
    data = frame.drop(columns="item_id", errors="ignore")
    texts = find_text_columns(table.name, data, choices.texts or list(bare.values()))
    texts = texts or (list(data.columns) if data.shape[1] == 1 else [])
    if not texts and len(frame):
        raise TEXT.missing(table.name, data.columns)
    blank = pd.Series(True, index=frame.index)
    for name in texts:
        blank &= convert(frame[name], tidy) == ""
    if blank.all():
        raise AcalError(f"{table.name} holds no texts. Check the file, or pass --text-column.")
    repeated = pd.DataFrame({n: convert(c, as_text) for n, c in frame.items()}).duplicated()
    for rows, reason in ((blank, "have no text"), (repeated & ~blank, "repeat an earlier row")):
        if rows.any():
            notes.append(f"{table.name}: rows that {reason} are left out: {rows.sum():,}.")
    frame = frame[~blank & ~repeated].reset_index(drop=True)
    tasks = pd.DataFrame(
        {name: convert(cells, _text if name in texts else plain) for name, cells in frame.items()}
    )
    tasks.attrs = {"text_columns": tuple(texts), "notes": tuple(notes)}
    return tasks


def read_item_table(source: Input, choices: Choices) -> Table:
    """A second table that holds the texts. Its frame is indexed by item id."""
    table = _task_table(open_content(source, choices.names()), choices)
    if "item_id" not in table.frame:
        raise ITEM.missing(table.name, table.columns)
    frame = table.frame[table.frame["item_id"] != ""]
    index = pd.Index(frame["item_id"], dtype=object)
    return replace(table, frame=frame.drop(columns="item_id").set_axis(index))


def _open(source: Input, choices: Choices) -> Table | Document:
    if isinstance(source, pd.DataFrame):
        return open_content(source)
    file = open_file(source)
    if not is_plain_text(file):
        return parse(file, choices.names())
    with file.text() as stream:
        lines = [line.strip() for line in stream if line.strip()]
    has_table_suffix = os.fspath(source).lower().removesuffix(".gz").endswith(_TABLE_SUFFIXES)
    if lines and (lines[0].strip('"') in TEXT or key(lines[0]) in choices.names()):
        # A table of one column, in which commas may well be left unquoted.
        with suppress(AcalError):
            if isinstance(table := parse(file, choices.names()), Table) and len(table.columns) == 1:
                return table
        return from_records(file.name, [{lines[0].strip('"'): line} for line in lines[1:]])
    if has_table_suffix:
        return parse(file, choices.names())
    with suppress(AcalError):
        table = parse(file, choices.names())
        if isinstance(table, Table) and len(table.columns) > 1:
            is_named = (key(n) in choices.names() or n in TEXT or n in ITEM for n in table.columns)
            if any(is_named) and table.frame.index[0] <= 5:
                return table
    column = next(iter(choices.texts), "text")
    return from_records(file.name, [{column: line} for line in lines])


def _task_table(content: Table | Document, choices: Choices) -> Table:
    """A row for each task, with the file's own ids in `item_id`."""
    if isinstance(content, Document):
        if is_lewidi(content) or is_mftc(content):
            return _items_of(content, choices)
        content = _tasks_of(content) if is_label_studio(content) else content.table()
    if is_flat_export(content):
        with suppress(AcalError):
            return _items_of(content, choices)
    table = content
    given = lookup(table.columns, choices.item or "")
    item = given or ITEM.find(table.name, [n for n in table.columns if n not in choices.texts])
    if item is None and choices.item is None and table.columns[:1] == ["Unnamed: 0"]:
        item = "Unnamed: 0"
    texts = stated_texts(table, choices, (item,))
    has_answers = any(n in ANNOTATOR for n in table.columns) and any(
        n in LABEL for n in table.columns
    )
    answers = [n for n in table.columns if n in ANNOTATOR or n in LABEL] if has_answers else []
    answers = answers or list(filter(is_person, table.columns))
    rest = [
        name for name in table.columns if name in texts or name not in (item, "item_id", *answers)
    ]
    if item is None or (item in texts):
        return replace(
            table, frame=_one_row_a_text(table, rest, texts) if has_answers else table.frame[rest]
        )
    ids = read_ids(table, item)
    if has_answers and key(item) == "id" and texts and ids.is_unique:
        if len(merged := _one_row_a_text(table, rest, texts)) <= 0.75 * len(ids):
            return replace(table, frame=merged)
    if ids[ids != ""].is_unique:
        return replace(table, frame=table.frame[rest].assign(item_id=ids)[["item_id", *rest]])
    items = read_items(table, ids, rest, texts)
    named = items.rename_axis("item_id").reset_index()
    nameless = table.frame.loc[ids == "", items.columns].assign(item_id="")
    return replace(table, frame=pd.concat([named, nameless], ignore_index=True))


def _one_row_a_text(table: Table, columns: list[str], texts: list[str]) -> pd.DataFrame:
    if not texts:
        return table.frame[columns]
    ids = ids_from_texts(table.frame, texts)
    return read_items(table, ids, columns, texts).reset_index(drop=True)


def _items_of(content: Table | Document, choices: Choices) -> Table:
    items = extract(content, choices).items.drop(columns="item_id", errors="ignore")
    return from_frame(content.name, items.rename_axis("item_id"))


def _tasks_of(document: Document) -> Table:
    """An id in a task's data is its owner's; the task's own id is only Label Studio's."""
    records = []
    for task in kept_tasks(document):
        data = mapping(task["data"]) if isinstance(task.get("data"), dict) else task
        has_id = any(name in ITEM for name in data) or "id" not in task
        records.append(data if has_id else {"item_id": task["id"]} | data)
    return from_records(document.name, records)


def _text(value: object) -> object:
    turns = structure(value)
    is_dialogue = isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns)
    return turns if is_dialogue or isinstance(value, list | dict) else as_text(value)
