"""Tell the layout of a file from its content, and read it."""

import importlib
import pkgutil
from dataclasses import replace
from functools import cache
from typing import Any

from acal.errors import AcalError
from acal.formats.columns import (
    ANNOTATOR,
    ATTRIBUTE_PREFIX,
    ITEM,
    LABEL,
    PERHAPS_AUTHORS,
    Choices,
    key,
)
from acal.formats.containers.json_text import Document
from acal.formats.containers.table import Table
from acal.formats.labels import Declared
from acal.formats.layouts import known, nested
from acal.formats.layouts.extract import Extract, Layout, check_version, objects
from acal.formats.layouts.headerless import guess_columns
from acal.formats.layouts.long import read_long
from acal.formats.layouts.span_rows import with_results
from acal.formats.layouts.wide import annotator_columns, is_person, read_wide


def extract(content: Table | Document, choices: Choices) -> Extract:
    layout = known_layout(content, choices)
    if isinstance(content, Document) and not (layout and layout.content is Document):
        content = content.table
    if isinstance(content, Document):
        assert layout
        found = replace(layout.read(content, choices), layout=layout.name)
        return replace(found, notes=[*content.notes, *found.notes])
    if content.frame.empty:
        raise AcalError(f"{content.name} has no rows of data. Check that it is the right file.")
    if layout:
        found = replace(layout.read(content, choices), layout=layout.name)
    else:
        found = _from_plain_table(content, choices)
    return _as_stated(content, found)


def known_layout(content: Table | Document, choices: Choices) -> Layout[Any] | None:
    if isinstance(content, Document):
        fitting = (x for x in _layouts() if x.content is Document and x.fits(content, choices))
        return next(fitting, None) or known_layout(content.table, choices)
    return next((x for x in _layouts() if x.content is Table and x.fits(content, choices)), None)


@cache
def _layouts() -> list[Layout[Any]]:
    names = (module.name for module in pkgutil.iter_modules(known.__path__))
    found = [importlib.import_module(f"{known.__name__}.{name}").LAYOUT for name in names]
    return [*found, nested.LAYOUT]


def _from_plain_table(table: Table, choices: Choices) -> Extract:
    if not table.has_header:
        choices = guess_columns(table, choices)
    if not choices.annotators and (annotator := _annotator_column(table, choices)):
        choices = replace(choices, annotators=(annotator,))
    if _is_wide(table, choices):
        return replace(read_wide(table, choices), layout="a table with a column per annotator")
    return replace(read_long(with_results(table), choices), layout="a table with a row per answer")


def _is_wide(table: Table, choices: Choices) -> bool:
    if choices.labels or choices.annotators:
        return len(choices.annotators) > 1 and not choices.labels
    if any(map(is_person, table.columns)) or not choices.may_be_anonymous:
        return True
    return not choices.per_file and bool(annotator_columns(table, [*choices.items, *choices.texts]))


def _annotator_column(table: Table, choices: Choices) -> str | None:
    """The column of annotator ids; a wide table has none."""
    free = [name for name in table.columns if name not in (*choices.items, *choices.texts)]
    has_labels = bool(choices.labels) or any(name in LABEL for name in table.columns)
    if "annotator_id" in free or not has_labels:
        free = [name for name in free if not name.startswith(ATTRIBUTE_PREFIX)]
    found = ANNOTATOR.find(table.name, free)
    if not found or key(found) not in PERHAPS_AUTHORS:
        return found
    # A "user" wrote the text, unless several of them meet on an item.
    item = [name for name in table.columns if name in (choices.items or ITEM)][:1]
    if item and table.tidy(found).groupby(table.tidy(item[0])).nunique().mean() > 1.3:
        return found
    is_author = choices.per_file or (not has_labels and annotator_columns(table, [found]))
    return None if is_author else found


def _as_stated(table: Table, found: Extract) -> Extract:
    """With the questions that an acal export states."""
    check_version(table.name, table.metadata.get("version"))
    if stated := objects(table.metadata.get("questions"), table.name, "the questions"):
        declared = {
            str(q.get("name")): Declared.parse(q.get("labels"), q.get("scale"), q.get("bins"))
            for q in stated
        }
        if len(declared) == len(found.questions) == 1:
            # An export of one question has no column to name it in.
            found.answers["question"] = next(iter(declared))
            if found.final_labels is not None:
                found.final_labels = found.final_labels.assign(question=next(iter(declared)))
            found.questions = {}
        found.questions = declared | {n: d for n, d in found.questions.items() if n not in declared}
    return replace(found, metadata=table.metadata)
