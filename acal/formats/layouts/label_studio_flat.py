"""Label Studio's JSON-MIN, CSV and TSV exports, in which answers and task data look alike."""

import pandas as pd

from acal.formats.cells import convert, listing, structure, tidy
from acal.formats.columns import ITEM, LABEL, Choices, key, keys, lookup, named
from acal.formats.containers.table import Table
from acal.formats.layouts.details import typed_details
from acal.formats.layouts.extract import Extract, mapping, ticks
from acal.formats.layouts.identifiers import owned_columns, read_ids, require_ids
from acal.formats.layouts.label_studio import CHOICES, RATING, author
from acal.formats.layouts.tabular import read_items, stated_texts
from acal.formats.text_columns import find_text_columns, mean_words

_OWN = keys("id annotator annotation_id created_at updated_at lead_time agreement")


def is_flat_export(table: Table) -> bool:
    return keys("id annotator annotation_id") <= set(map(key, table.columns))


def read_flat_export(table: Table, choices: Choices) -> Extract:
    column = {key(name): name for name in table.columns}
    item = named(table.name, table.columns, choices.item or "id", ITEM.flag)
    ids = read_ids(table, item)
    who = column["annotator"]
    table.frame = table.frame.assign(**{who: convert(table.frame[who], _author)})
    people = read_ids(table, who)
    annotations = read_ids(table, column["annotationid"])
    answered = (people != "") | (annotations != "")
    require_ids(table, ids, answered, "task id")
    require_ids(table, people, answered, "annotator")
    rest = [name for name in table.columns if key(name) not in _OWN and name != item]
    texts = stated_texts(table, choices, [n for n in table.columns if n not in rest])
    # A free-text control may be called "review" or "comment" too.
    texts = [n for n in texts if choices.texts or key(n) == "text"]
    controls, undecided = _controls(table, ids, answered, rest, texts, choices)
    details = {
        n: table.frame[column[key(n)]]
        for n in ("created_at", "updated_at", "lead_time")
        if key(n) in column
    }
    if "item_id" in rest and not choices.item:
        details["source_id"] = table.frame["item_id"]
    common = typed_details(table.name, pd.DataFrame(details, index=ids.index), table.notes).assign(
        item_id=ids, annotator_id=people, annotation_id=annotations, row=ids.index
    )
    parts = [
        common.assign(question=name, label=convert(table.frame[name], _label))[answered]
        for name in controls
    ]
    return Extract(
        table.name,
        pd.concat(parts, ignore_index=True),
        read_items(table, ids, [name for name in rest if name not in controls], texts),
        {name: RATING if "rating" in _kinds(table.frame[name]) else CHOICES for name in controls},
        unread_questions=undecided,
    )


def _controls(
    table: Table,
    ids: pd.Series,
    answered: pd.Series,
    rest: list[str],
    texts: list[str],
    choices: Choices,
) -> tuple[list[str], list[str]]:
    """The columns that hold answers, and those that might."""
    if choices.label:
        return [named(table.name, rest, choices.label, LABEL.flag)], []
    if configured := [found for name in choices.controls if (found := lookup(rest, name))]:
        return configured, []
    asked = lookup(rest, choices.question or "")
    texts = texts or find_text_columns(table.name, owned_columns(table.frame, ids, rest))
    sure, undecided = [], []
    for name in rest:
        cells, kinds = table.tidy(name), _kinds(table.frame[name])
        if name == asked or kinds & {"rating", "choices"}:
            sure.append(name)
        elif name in (*texts, "item_id") or "other" in kinds or (cells[~answered] != "").any():
            continue
        elif _is_free_text(cells):
            table.notes.append(f"{table.name}: {name!r} holds free text, so it is not a question.")
        elif name in LABEL or _varies(cells[answered], ids[answered]):
            sure.append(name)
        elif (cells != "").any():
            undecided.append(name)
    if sure:
        return sorted(sure, key=lambda name: name not in LABEL), undecided
    if len(undecided) != 1:
        raise LABEL.missing(table.name, undecided or table.columns)
    table.notes.append(f"{table.name}: the labels are taken from {listing(undecided)}.")
    return undecided, []


def _varies(cells: pd.Series, ids: pd.Series) -> bool:
    return cells[cells != ""].nunique() > 1 and bool((cells.groupby(ids).nunique() > 1).any())


def _is_free_text(cells: pd.Series) -> bool:
    filled = cells[cells != ""]
    return filled.nunique() > 0.8 * len(filled) and mean_words(filled) > 3


def _author(cell: object) -> str:
    return author(structure(cell))


def _kinds(column: pd.Series) -> set[str]:
    return set(convert(column, lambda cell: _parse(cell)[0]).tolist())


def _label(cell: object) -> str:
    return ticks(_parse(cell)[1])


def _parse(cell: object) -> tuple[str, list[object]]:
    """What kind of control a cell comes from, and its values."""
    value = structure(cell)
    if not isinstance(value, list | dict):
        return "bare", [tidy(value)]
    part = mapping(value[0] if isinstance(value, list) and len(value) == 1 else value)
    if "start" not in part and "rating" in part:
        return "rating", [part["rating"] or ""]
    if "start" not in part and isinstance(chosen := part.get("choices"), list):
        return "choices", [c[-1] if isinstance(c, list) and c else c for c in chosen]
    return "other", []
