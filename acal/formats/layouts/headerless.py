"""Tables whose first row is data. Their columns are called column1, column2 and so on."""

from dataclasses import replace
from itertools import combinations

from acal.errors import AcalError, Note, Use
from acal.formats.cells import listing, tidy
from acal.formats.columns import is_person, mean_words
from acal.formats.containers.table import Table
from acal.formats.layout import Layout
from acal.formats.layouts.wide import annotator_columns


def guess_columns(table: Table, layout: Layout) -> Layout:
    """Ids of items and of annotators look alike, so this goes no further than the values tell."""
    table.notes.append(
        Note(f"{table.name} has no header, so its columns are {listing(table.columns)}.")
    )
    if layout.annotators or layout.labels:
        return layout
    cells = table.frame.map(tidy)
    varied = [name for name in table.columns if cells[name].nunique() > 1]
    people = [name for name in varied if all(map(is_person, cells[name].unique()))]
    rest = [name for name in varied if name not in people]
    rest = [name for name in rest if mean_words(cells[name]) < 3 or len(rest) == 2]
    if len(people) == 1 and len(rest) == 2:
        items = [name for name in rest if not cells.duplicated([name, *people]).any()]
        if len(items) == 1:
            return replace(layout, annotators=tuple(people), items=layout.items or tuple(items))
    repeating = [name for name in varied if not cells[name].is_unique]
    has_compound_key = len(repeating) <= 6 and any(
        cells.duplicated(list(pair)).mean() < 0.05 for pair in combinations(repeating, 2)
    )
    if not people and not has_compound_key and annotator_columns(table, []):
        return layout
    raise AcalError(
        f"{table.name} has no header: its first row is {listing(cells.iloc[0], 5)}. Add one, such "
        "as item_id,annotator_id,label.",
        Use(
            "Or name the columns by place",
            item_column="column1",
            annotator_column="column2",
            label_column="column3",
        ),
    )
