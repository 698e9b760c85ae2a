"""A file as a table of tasks, with all its columns: to import, to predict, or to join to labels."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from acal.errors import AcalError, Note
from acal.formats.cells import as_text, convert, counts_up, listing, number, tidy
from acal.formats.columns import (
    ANNOTATOR,
    ITEM,
    TEXT,
    TEXT_PREFIX,
    is_surely_annotators,
    key,
    keys,
    lookup,
    mean_words,
    media_columns,
    named_text_columns,
)
from acal.formats.containers.file import File, open_file
from acal.formats.containers.json_text import Document
from acal.formats.containers.opening import Input, is_binary, is_json, open_content, parse
from acal.formats.containers.table import UNNAMED, Table, from_frame, from_records
from acal.formats.detecting import extract, known_tool
from acal.formats.layout import Layout
from acal.formats.layouts.identifiers import (
    ids_from_texts,
    owned_columns,
    read_ids,
    read_key,
    require_one_text,
)
from acal.formats.layouts.tabular import stated_texts
from acal.formats.tools import doccano, label_studio, qualtrics
from acal.numbers import count

MEDIA = ("image", "audio", "video")
_ROWS_ARE_TASKS = (doccano.TOOL, qualtrics.TOOL)
"""What people typed into a survey can be labelled in turn."""
_SURELY_IDS = keys("item_id id")
_SAVED_INDEX = f"{UNNAMED}0"
_LINK = re.compile(r"(https?://|data:)\S+", re.IGNORECASE)
_EMAIL = re.compile(r"\S+@\S+\.\w+")
_SAMPLE = 200
_BY_CHANCE = 0.25
"""Below this share of the rows, those that repeat a text are not taken for further answers."""


@dataclass(frozen=True, eq=False)
class TaskFile:
    table: Table
    id_column: str | None

    @cached_property
    def kinds(self) -> dict[str, str]:
        """What each column holds: text, image, audio, video, link, number, id or nothing."""
        kinds = {name: _kind(self.table.frame[name]) for name in self.table.columns}
        return kinds | ({self.id_column: "id"} if self.id_column else {})

    @property
    def is_plain_text(self) -> bool:
        return not self.table.has_header and len(self.table.columns) == 1

    @property
    def likely_shown(self) -> list[str]:
        """The columns that annotators would see: media, and texts by name or as the only one."""
        texts = [column for column, kind in self.kinds.items() if kind == "text"]
        media = [column for column, kind in self.kinds.items() if kind in MEDIA]
        return media + (texts if len(texts) == 1 and not media else named_text_columns(texts))

    def examples(self, column: str) -> list[str]:
        return list(map(as_text, self.table.frame[column].iloc[:2]))

    def items(self, shown: Sequence[str]) -> Table:
        """The table, with each item once if it has a row for each answer. `shown` are its texts."""
        table, frame = self.table, self.table.frame
        people = [name for name in table.columns if name in ANNOTATOR and name not in shown]
        if not people or (item := self._answered_items(shown, people)) is None:
            return table
        is_first = ~item.duplicated() | (item == "")
        first = frame[is_first]
        owned = owned_columns(frame, item, [n for n in table.columns if n not in people])
        owned = owned.reindex(item[is_first]).set_axis(first.index)
        kept = [name for name in table.columns if name in shown or name in owned]
        merged = pd.DataFrame({n: (first if n in shown else owned)[n] for n in kept})
        note = Note(
            f"{table.name} has a row for each answer, so its {len(frame):,} rows give "
            f"{count(len(merged), 'task')}. These columns belong to the answers, and are not "
            f"imported: {listing((n for n in table.columns if n not in kept), 20)}."
        )
        return replace(table, frame=merged, notes=[*table.notes, note])

    def _answered_items(self, shown: Sequence[str], people: list[str]) -> pd.Series | None:
        """Each row's item, if items come again."""
        frame = self.table.frame
        if self.id_column:
            ids = self.table.tidy(self.id_column)
            if not ids[ids != ""].is_unique:
                item = ids_from_texts(frame, [self.id_column, *shown])
                return None if item[item != ""].is_unique else item
            # A bare "id" may only number the answers.
            if key(self.id_column) != "id":
                return None
        people = list(filter(is_surely_annotators, people))
        if not (people and shown):
            return None
        item, answer = ids_from_texts(frame, shown), ids_from_texts(frame, [*shown, *people])
        by_another = item.duplicated() & ~answer.duplicated() & (item != "")
        return item if by_another.mean() >= _BY_CHANCE else None


def task_file(content: Table | Document, layout: Layout) -> TaskFile:
    # Their fixes are options for reading annotations.
    notes = [Note(note.cause) for note in content.notes]
    table = _task_table(content, layout, notes)
    # An export of acal marks texts whose own names would not give them away.
    bare = {name: name.removeprefix(TEXT_PREFIX) for name in table.columns}
    frame = table.frame.rename(columns={n: b for n, b in bare.items() if b not in bare})
    # A saved index that only numbers the rows is no data, and would hide the repeats.
    has_index = _SAVED_INDEX in frame and _SAVED_INDEX not in layout.items
    if has_index and counts_up(convert(frame[_SAVED_INDEX], tidy).tolist()):
        frame = frame.drop(columns=_SAVED_INDEX)
    return _with_ids(replace(table, frame=frame, notes=notes), layout)


def read_item_table(source: Input, layout: Layout, encoding: str | None = None) -> Table:
    """A second table that holds the texts. Its frame is indexed by item id."""
    content = open_content(source, layout.names(), encoding)
    file = _with_ids(_task_table(content, layout, []), layout)
    column = file.id_column or _SAVED_INDEX
    if column not in file.table.frame:
        raise ITEM.missing(file.table.name, file.table.columns)
    for name in stated_texts(file.table, layout, [column]):
        require_one_text(file.table, read_ids(file.table, column), name)
    table = file.items([])
    ids = read_ids(table, column)
    kept = (ids != "") & ~ids.duplicated()
    frame = table.frame[kept].drop(columns=[column, "item_id"], errors="ignore")
    return replace(
        table, frame=frame.set_axis(pd.Index(ids[kept], dtype=object)), notes=content.notes
    )


def open_texts(source: Input, expected: Collection[str]) -> Table | Document:
    """As `open_content`, but a file may be plain text. `expected` are keys of column names."""
    if isinstance(source, pd.DataFrame):
        return open_content(source)
    file = open_file(source)
    if is_binary(file) or is_json(file):
        return parse(file, expected)
    with file.text() as stream:
        lines = [line.strip() for line in stream if line.strip()]
    title = lines[0].strip('"') if lines else ""
    if (title in TEXT or key(title) in expected) and not set(title) & set(",;|\t"):
        # A table of one column, in which commas may well be left unquoted.
        with suppress(AcalError):
            if isinstance(table := parse(file, expected), Table) and len(table.columns) == 1:
                return table
        return from_records(file.name, [{title: line} for line in lines[1:]])
    if is_named_as_table(file) or (lines[1:] and all("\t" in line for line in lines)):
        return parse(file, expected)
    with suppress(AcalError):
        table = parse(file, expected)
        if isinstance(table, Table) and len(table.columns) > 1:
            is_named = (key(n) in expected or n in TEXT or n in ITEM for n in table.columns)
            if any(is_named) and table.frame.index.min() <= 5:
                return table
    return from_lines(file.name, lines)


def from_lines(name: str, lines: Sequence[str]) -> Table:
    return replace(from_records(name, [{"text": line} for line in lines]), has_header=False)


def is_named_as_table(file: File) -> bool:
    return file.name.lower().removesuffix(".gz").endswith((".csv", ".tsv", ".tab"))


def _task_table(content: Table | Document, layout: Layout, notes: list[Note]) -> Table:
    """A known tool's file gives its items. `notes` gains what else it has."""
    tool = known_tool(content, layout)
    if isinstance(content, Document):
        if tool is label_studio.TOOL:
            return _studio_tasks(content, notes)
        if tool and tool.content is Document:
            return _items_of(content, replace(layout, items=()), notes)
        content = content.table
    if tool and tool not in _ROWS_ARE_TASKS:
        # Answers that cannot be read are no reason to refuse the tasks.
        with suppress(AcalError):
            return _items_of(replace(content, notes=[]), replace(layout, per_file=True), notes)
    if people := list(filter(_EMAIL.fullmatch, content.columns)):
        told = f"The columns {listing(people)} hold people's answers, and are not imported."
        notes.append(Note(f"{content.name}: {told}"))
    return replace(content, frame=content.frame.drop(columns=people))


def _items_of(content: Table | Document, layout: Layout, notes: list[Note]) -> Table:
    found = extract(content, layout)
    told = f"{content.name} is read as {found.layout}. Its answers and annotators are not imported."
    left_out = ", ".join(count(number, what) for what, number in found.left_out.items() if number)
    notes.append(Note(f"{told} Left out: {left_out}." if left_out else told))
    items = found.items.rename_axis("item_id")
    return from_frame(content.name, items.reset_index(drop="item_id" in items))


def _studio_tasks(document: Document, notes: list[Note]) -> Table:
    """An id in a task's data is its owner's, and comes before Label Studio's own."""
    tasks, records = label_studio.kept_tasks(document), []
    for task in tasks:
        data = task["data"] if isinstance(task.get("data"), dict) else task
        has_id = any(name in ITEM and key(name).endswith("id") for name in data)
        records.append(data if has_id or "id" not in task else {"item_id": task["id"]} | data)
    wrapped = (task for task in tasks if isinstance(task.get("data"), dict))
    outer = {name: None for task in wrapped for name, value in task.items() if value}
    if rest := [name for name in outer if name not in ("id", "data")]:
        told = f"Only each task's 'data' is imported, and not {listing(rest, 4)}."
        notes.append(Note(f"{document.name}: {told}"))
    if discarded := len(document.records()) - len(tasks):
        notes.append(Note(f"{document.name}: discarded tasks are left out: {discarded:,}."))
    return from_records(document.name, records)


def _with_ids(table: Table, layout: Layout) -> TaskFile:
    given = [found for name in layout.items if (found := lookup(table.columns, name))]
    if len(given) > 1:
        frame = table.frame.assign(item_id=read_key(table, given))
        return TaskFile(replace(table, frame=frame), "item_id")
    if given:
        return TaskFile(table, given[0])
    # Among tasks, a `doc_id` that repeats or a `subject` in words is data like any other.
    has_answers = any(map(is_surely_annotators, table.columns))
    for name in (n for tier in ITEM.tiers for n in table.columns if key(n) in tier):
        cells = table.tidy(name)
        is_id_like = key(name).endswith("id") or mean_words(cells) <= 1
        may_repeat = has_answers or key(name) in _SURELY_IDS
        if name not in layout.texts and is_id_like and (may_repeat or cells.is_unique):
            return TaskFile(table, name)
    return TaskFile(table, None)


def _kind(column: pd.Series) -> str:
    cells = convert(column, tidy)
    sample = cells[cells != ""].iloc[:_SAMPLE]
    if sample.empty:
        return "nothing"
    if media := media_columns(sample.to_frame("cells")).get("cells"):
        return "link" if media == "other" else media
    if all(map(_LINK.fullmatch, sample)):
        return "link"
    return "text" if None in map(number, sample) else "number"
