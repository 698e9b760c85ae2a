"""What each file holds: by a known tool's signature, or else by a layout."""

import importlib
import pkgutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from acal.errors import AcalError, Use
from acal.formats import tools
from acal.formats.containers.json_text import Document
from acal.formats.containers.table import Table, from_records
from acal.formats.labels import Declared
from acal.formats.layout import DoubtError, Layout
from acal.formats.layouts import nested
from acal.formats.layouts.copies import as_copies
from acal.formats.layouts.extract import Extract, Tool, check_version, objects
from acal.formats.layouts.tables import read_table

Content = Table | Document


def extract(content: Content, stated: Layout) -> Extract:
    return extract_all([content], stated)[0]


def extract_all(contents: Sequence[Content], stated: Layout) -> list[Extract]:
    found: dict[int, Extract] = {}
    others: dict[int, Content] = {}
    for place, content in enumerate(contents):
        tool = known_tool(content, stated)
        if tool and isinstance(content, Document) and tool.content is Document:
            read = _read_as(tool, content, stated)
            found[place] = replace(read, notes=[*content.notes, *read.notes])
        elif tool:
            table = _own_table(content)
            found[place] = _as_stated(table, _read_as(tool, table, stated))
        else:
            others[place] = content
    if others:
        found |= zip(others, _from_tables(list(others.values()), stated), strict=True)
    return [found[place] for place in range(len(contents))]


def known_tool(content: Content, stated: Layout) -> Tool[Any] | None:
    """The tool that wrote it, unless the user has said where its answers lie."""
    if stated.answers:
        return None
    if isinstance(content, Document):
        fitting = (x for x in _tools() if x.content is Document and x.fits(content, stated))
        return next(fitting, None) or known_tool(content.table, stated)
    return next((x for x in _tools() if x.content is Table and x.fits(content, stated)), None)


@cache
def _tools() -> list[Tool[Any]]:
    names = (module.name for module in pkgutil.iter_modules(tools.__path__))
    return [importlib.import_module(f"{tools.__name__}.{name}").TOOL for name in names]


def _own_table(content: Content) -> Table:
    """One that a reader may change, since the content may be read again in another way."""
    table = content.table if isinstance(content, Document) else content
    if table.frame.empty:
        raise AcalError(f"{table.name} has no rows of data. Check that it is the right file.")
    frame = table.frame.copy(deep=False)
    return replace(table, frame=frame, notes=[*table.notes], left_out=Counter(table.left_out))


def _read_as(tool: Tool[Any], content: Content, stated: Layout) -> Extract:
    if tool.content is Document and (stated.rows or stated.question_column):
        raise AcalError(
            f"{content.name} is {tool.name}, which has a layout of its own.",
            Use("Read it", rows=None, question_column=None),
        )
    return replace(tool.read(content, stated), layout=tool.name)


def _from_tables(contents: Sequence[Content], stated: Layout) -> list[Extract]:
    opened = []
    for content in contents:
        table = _own_table(content)
        if any(path.partition(".")[0] not in table.frame for path in stated.answers):
            table = _whole(content) or table
        layout = replace(stated, answers=nested.answer_paths(table, stated))
        opened.append(nested.unfolded(table, layout) if layout.answers else (table, layout))
    try:
        opened = as_copies([table for table, _ in opened], opened[0][1]) or opened
        found = [_as_stated(table, read_table(table, layout)) for table, layout in opened]
    except DoubtError as error:
        raise _with_other_ways(error, contents, opened[0][1]) from None
    return [
        replace(one, layout=nested.NAME) if layout.answers else one
        for one, (_, layout) in zip(found, opened, strict=True)
    ]


def _whole(content: Content) -> Table | None:
    """A JSON object as one row, for paths that lead outside the list that it wraps."""
    if isinstance(content, Document) and isinstance(content.value, dict):
        return from_records(content.name, [content.value])
    return None


def _with_other_ways(error: DoubtError, contents: Sequence[Content], stated: Layout) -> DoubtError:
    """The answers may lie deeper, or each file may be one person's."""
    if stated.answers:
        return error
    table = _own_table(contents[0])
    paths = nested.further(table, stated) or nested.further(_whole(contents[0]) or table, stated)
    each = [replace(stated, per_file=True)] * (len(contents) > 1 and stated.per_file is None)
    fixes = [Use("If its answers are nested, name the path to them", answers=...)] * bool(paths)
    return DoubtError(table, error.doubt, [*paths[:3], *each, *error.layouts], *fixes)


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
    return replace(found, metadata=table.metadata, sheet=table.sheet)
