"""A row for each task, from a file of any layout, with or without annotations."""

from contextlib import suppress
from dataclasses import replace

import pandas as pd

from acal.errors import AcalError
from acal.formats.columns import (
    ANNOTATOR,
    ITEM,
    LABEL,
    PERHAPS_AUTHORS,
    is_person,
    key,
    keys,
    lookup,
    mean_words,
    media_columns,
)
from acal.formats.containers.json_text import Document
from acal.formats.containers.table import Table, from_frame, from_records
from acal.formats.detecting import extract, known_tool
from acal.formats.layout import Layout
from acal.formats.layouts.identifiers import ids_from_texts, numbers_the_answers, read_ids, read_key
from acal.formats.layouts.tabular import read_items, stated_texts
from acal.formats.tools import argilla, label_studio, label_studio_flat, mturk, prodigy

_ROW_PER_ANSWER = [tool.TOOL for tool in (argilla, label_studio_flat, mturk, prodigy)]
_SURELY_IDS = keys("item_id id")


def task_table(content: Table | Document, layout: Layout) -> Table:
    """The tasks' data, with the file's own ids, if it has any, in `item_id`."""
    tool = known_tool(content, layout)
    if isinstance(content, Document):
        if tool is label_studio.TOOL:
            content = _tasks_of(content)
        elif tool and tool.content is Document:
            return _items_of(content, replace(layout, items=()))
        else:
            content = content.table
    if tool in _ROW_PER_ANSWER:
        with suppress(AcalError):
            return _items_of(replace(content), replace(layout, per_file=True))
    return replace(content, frame=_one_row_a_task(content, layout))


def _one_row_a_task(table: Table, layout: Layout) -> pd.DataFrame:
    authors = [n for n in table.columns if n in ANNOTATOR and key(n) not in PERHAPS_AUTHORS]
    people = list(filter(is_person, table.columns))
    answers = [*authors, *(n for n in table.columns if n in LABEL)] if authors else []
    answers += people if authors or len(people) > 1 else []
    given = [found for name in layout.items if (found := lookup(table.columns, name))]
    if len(given) > 1:
        table = replace(table, frame=table.frame.assign(item_id=read_key(table, given)))
        given = ["item_id"]
    item = given[0] if given else _id_column(table, layout, bool(authors))
    texts = stated_texts(table, layout, (item,))
    rest = [n for n in table.columns if n in texts or n not in (item, "item_id", *answers)]
    if authors and texts and (item is None or numbers_the_answers(table, item, texts)):
        shown = [*texts, *media_columns(table.frame[rest])]
        items = read_items(table, ids_from_texts(table.frame, shown), rest, texts)
        return items.reset_index(drop=True)
    if item is None:
        return table.frame[rest]
    ids = read_ids(table, item)
    # Without answers, rows that share an id and differ are different tasks.
    if ids[ids != ""].is_unique or not answers:
        return table.frame[rest].assign(item_id=ids)[["item_id", *rest]]
    items = read_items(table, ids, rest, texts)
    nameless = table.frame.loc[ids == "", items.columns].assign(item_id="")
    return pd.concat([items.rename_axis("item_id").reset_index(), nameless], ignore_index=True)


def _id_column(table: Table, layout: Layout, has_answers: bool) -> str | None:
    """Among tasks, a `doc_id` that repeats or a `subject` in words is data like any other."""
    for name in (n for tier in ITEM.tiers for n in table.columns if key(n) in tier):
        cells = table.tidy(name)
        is_id_like = key(name).endswith("id") or mean_words(cells) <= 1
        may_repeat = has_answers or key(name) in _SURELY_IDS
        if name not in layout.texts and is_id_like and (may_repeat or cells.is_unique):
            return name
    return None


def _items_of(content: Table | Document, layout: Layout) -> Table:
    items = extract(content, layout).items.drop(columns="item_id", errors="ignore")
    return from_frame(content.name, items.rename_axis("item_id"))


def _tasks_of(document: Document) -> Table:
    """An id in a task's data is its owner's, and comes before Label Studio's own."""
    records = []
    for task in label_studio.kept_tasks(document):
        data = task["data"] if isinstance(task.get("data"), dict) else task
        has_id = any(name in ITEM and key(name).endswith("id") for name in data)
        records.append(data if has_id or "id" not in task else {"item_id": task["id"]} | data)
    return from_records(document.name, records)
