"""What survey exports have in common: a row per annotator and a column per item."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from acal.errors import AcalError, Note, Use
from acal.formats.cells import listing
from acal.formats.columns import ATTRIBUTE_PREFIX, ITEM, LABEL, is_free_text
from acal.formats.containers.table import Table
from acal.formats.labels import DEFAULT_QUESTION, label_key
from acal.formats.layout import Layout
from acal.formats.layouts.extract import Extract
from acal.formats.layouts.reshaping import read_reshaped

_ABOUT_THE_PERSON = re.compile(
    r"\b(consent|attention check|agree to (take part|participate)|how old)\b"
    r"|^(what is |what's )?(your )?(age|gender|sex|name|score|total score)\W*$",
    re.IGNORECASE,
)


class Field(NamedTuple):
    """A column of answers. In a grid, `title` is the grid's and `row` the column's own."""

    title: str
    row: str = ""
    text: str = ""


def read_survey(
    table: Table, layout: Layout, annotator: str | None, fields: Mapping[str, Field]
) -> Extract:
    layout.refuse(table.name, "a survey with a column per item", ITEM)
    if not annotator:
        table.notes.append(
            Note(f"{table.name} does not name everyone, so each row is an annotator.")
        )
        rows = [f"row {row}" for row in table.frame.index]
        table.frame = table.frame.assign(**{(annotator := "row"): rows})
    given = [LABEL.named(table.name, table.columns, name) for name in layout.labels]
    fields = {name: field for name, field in fields.items() if name != annotator}
    if given:
        places = _places({name: fields.get(name, Field(name)) for name in given})
    else:
        places = _crossed(fields) or _places({n: fields[n] for n in _alike(table, fields)})
    if not places:
        raise AcalError(
            f"{table.name} has a row per person, but no two columns with the same choices. "
            f"The columns are {listing(table.columns, 20)}.",
            Use("Name each item's column", label_column=...),
        )
    others = [name for name in fields if name not in places]
    if others:
        table.notes.append(
            Note(
                f"{table.name}: {listing(others)} describe the annotators and are not items.",
                Use("To choose otherwise, name each item's column", label_column=...),
            ),
        )
    common = table.frame[[annotator]]
    parts = [
        common.assign(item_id=item, question=question, label=table.frame[name], text=text)
        for name, (item, question, text) in places.items()
    ]
    long = replace(table, frame=pd.concat(parts).sort_index(kind="stable"))
    found = read_reshaped(long, replace(layout, labels=()), items=["item_id"], annotator=annotator)
    people = table.frame[others].set_axis(pd.Index(table.tidy(annotator), dtype=object))
    people = people[~people.index.duplicated(keep="last")]
    people = people.rename(columns=lambda name: name.removeprefix(ATTRIBUTE_PREFIX))
    return replace(found, annotators=people, columns={"annotators": (annotator,)})


def _places(fields: Mapping[str, Field]) -> dict[str, tuple[str, str, str]]:
    """The item, question and text of each column, where all ask the same."""
    rows = Counter(field.row for field in fields.values())
    places = {}
    for name, (title, row, text) in fields.items():
        item = row if row and rows[row] == 1 else name
        places[name] = item, DEFAULT_QUESTION, text or row or title
    return _crossed(fields) or places


def _crossed(fields: Mapping[str, Field]) -> dict[str, tuple[str, str, str]]:
    """Grids that have the same rows. There are more items than questions about each."""
    uses = Counter(field.row for field in fields.values())
    grid = {name: field for name, field in fields.items() if field.row and uses[field.row] > 1}
    titles, rows = ({field[part] for field in grid.values()} for part in (0, 1))
    if len(rows) < 2 or len({field[:2] for field in grid.values()}) < len(grid):
        return {}
    if len(rows) >= len(titles):
        return {name: (f.row, f.title, f.row) for name, f in grid.items()}
    return {name: (f.title, f.row, f.title) for name, f in grid.items()}


def _alike(table: Table, fields: Mapping[str, Field]) -> list[str]:
    """The largest group of columns that are linked by the choices they share."""
    groups: list[tuple[set[str], set[str]]] = []
    for name, field in fields.items():
        if _ABOUT_THE_PERSON.search(field.row or field.title) or is_free_text(table.frame[name]):
            continue
        parts = (part for cell in table.tidy(name).unique() for part in re.split(";|, ", cell))
        columns, labels = {name}, set(map(label_key, parts)) - {""}
        # The rows of one grid ask the same, even if people happened to choose differently.
        labels |= {f"grid {field.title}"} if field.row else set()
        for linked in [group for group in groups if group[1] & labels]:
            groups.remove(linked)
            columns, labels = columns | linked[0], labels | linked[1]
        groups.append((columns, labels))
    largest = max((columns for columns, _ in groups), key=len, default=set())
    return [name for name in fields if name in largest] if len(largest) > 1 else []
