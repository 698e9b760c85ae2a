"""Tell the layout of a file from its content, and read it."""

import importlib
import pkgutil
from dataclasses import replace
from functools import cache
from typing import Any

from acal.errors import AcalError
from acal.formats import tools
from acal.formats.columns import (
    ANNOTATOR,
    ATTRIBUTE_PREFIX,
    ITEM,
    LABEL,
    PERHAPS_AUTHORS,
    is_person,
    key,
)
from acal.formats.containers.json_text import Document
from acal.formats.containers.table import Table
from acal.formats.labels import Declared
from acal.formats.layout import Layout
from acal.formats.layouts import nested
from acal.formats.layouts.extract import Extract, Tool, check_version, objects
from acal.formats.layouts.headerless import guess_columns
from acal.formats.layouts.long import read_long
from acal.formats.layouts.span_rows import with_results
from acal.formats.layouts.wide import annotator_columns, read_wide


def extract(content: Table | Document, layout: Layout) -> Extract:
    tool = known_tool(content, layout)
    if isinstance(content, Document) and not (tool and tool.content is Document):
        content = content.table
    if isinstance(content, Document):
        assert tool
        found = replace(tool.read(content, layout), layout=tool.name)
        return replace(found, notes=[*content.notes, *found.notes])
    if content.frame.empty:
        raise AcalError(f"{content.name} has no rows of data. Check that it is the right file.")
    if tool:
        found = replace(tool.read(content, layout), layout=tool.name)
    else:
        found = _from_plain_table(content, layout)
    return _as_stated(content, found)


def known_tool(content: Table | Document, layout: Layout) -> Tool[Any] | None:
    if isinstance(content, Document):
        fitting = (x for x in _tools() if x.content is Document and x.fits(content, layout))
        return next(fitting, None) or known_tool(content.table, layout)
    return next((x for x in _tools() if x.content is Table and x.fits(content, layout)), None)


@cache
def _tools() -> list[Tool[Any]]:
    names = (module.name for module in pkgutil.iter_modules(tools.__path__))
    found = [importlib.import_module(f"{tools.__name__}.{name}").TOOL for name in names]
    return [*found, nested.TOOL]


def _from_plain_table(table: Table, layout: Layout) -> Extract:
    if not table.has_header:
        layout = guess_columns(table, layout)
    if not layout.annotators and (annotator := _annotator_column(table, layout)):
        layout = replace(layout, annotators=(annotator,))
    if _is_wide(table, layout):
        return replace(read_wide(table, layout), layout="a table with a column per annotator")
    return replace(read_long(with_results(table), layout), layout="a table with a row per answer")


def _is_wide(table: Table, layout: Layout) -> bool:
    if layout.labels or layout.annotators:
        return len(layout.annotators) > 1 and not layout.labels
    if any(map(is_person, table.columns)) or not layout.may_be_anonymous:
        return True
    return not layout.per_file and bool(annotator_columns(table, [*layout.items, *layout.texts]))


def _annotator_column(table: Table, layout: Layout) -> str | None:
    """The column of annotator ids; a wide table has none."""
    free = [name for name in table.columns if name not in (*layout.items, *layout.texts)]
    has_labels = bool(layout.labels) or any(name in LABEL for name in table.columns)
    if "annotator_id" in free or not has_labels:
        free = [name for name in free if not name.startswith(ATTRIBUTE_PREFIX)]
    found = ANNOTATOR.find(table.name, free)
    if not found or key(found) not in PERHAPS_AUTHORS:
        return found
    # A "user" wrote the text, unless several of them meet on an item.
    item = [name for name in table.columns if name in (layout.items or ITEM)][:1]
    if item and table.tidy(found).groupby(table.tidy(item[0])).nunique().mean() > 1.3:
        return found
    is_author = layout.per_file or (not has_labels and annotator_columns(table, [found]))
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
