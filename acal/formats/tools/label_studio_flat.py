"""Label Studio's JSON-MIN, CSV and TSV exports, in which answers and task data look alike."""

import pandas as pd

from acal.errors import Note
from acal.formats.cells import convert, listing, structure
from acal.formats.columns import (
    ANNOTATOR,
    ITEM,
    LABEL,
    TEXT,
    is_free_text,
    key,
    keys,
    lookup,
    media_columns,
)
from acal.formats.containers.table import Table
from acal.formats.flat_results import (
    WITH_CONFIG,
    entries,
    results_of,
    tags_by_column,
    task_ids,
    type_of,
)
from acal.formats.layout import Layout
from acal.formats.layouts.details import typed_details
from acal.formats.layouts.extract import RESULT, Extract, Tool
from acal.formats.layouts.identifiers import author, read_ids, read_key, require_ids
from acal.formats.layouts.tabular import read_items, stated_texts
from acal.formats.tools.label_studio import with_words_of_html

_OWN = keys("id annotator annotation_id created_at updated_at lead_time agreement")
_FEW_TASKS = 50


def _fits(table: Table, layout: Layout) -> bool:
    has_own = keys("id annotator annotation_id") <= set(map(key, table.columns))
    return has_own and len(layout.annotators) < 2


def _read(table: Table, layout: Layout) -> Extract:
    column = {key(name): name for name in table.columns}
    item = [ITEM.named(table.name, table.columns, name) for name in layout.items or ("id",)]
    ids = read_key(table, item)
    who = ANNOTATOR.named(table.name, table.columns, (*layout.annotators, "annotator")[0])
    authors = convert(table.frame[who], lambda cell: author(structure(cell)))
    table.frame = table.frame.assign(**{who: authors})
    people = read_ids(table, who)
    annotations = read_ids(table, column["annotationid"])
    answered = (annotations != "") | ((people != "") & (key(who) == "annotator"))
    require_ids(table, ids, answered, "task id")
    require_ids(table, people, answered, "annotator")
    rest = [n for n in table.columns if key(n) not in _OWN and n != who and [n] != item]
    texts = stated_texts(table, layout, [n for n in table.columns if n not in rest])
    # A free-text control may be called "review" or "comment" too.
    texts = [n for n in texts if layout.texts or key(n) == "text"]
    controls, undecided = _controls(table, answered, rest, texts, layout)
    times = (name for name in ("created_at", "updated_at", "lead_time") if key(name) in column)
    details = {name: table.frame[column[key(name)]] for name in times}
    if "item_id" in rest and not layout.items:
        details["source_id"] = table.frame["item_id"]
    results = results_of(table, controls, rest, layout)
    answers = typed_details(table.name, pd.DataFrame(details, index=ids.index), table.notes).assign(
        item_id=ids, annotator_id=people, question="", label="", annotation_id=annotations
    )
    answers[RESULT] = pd.Series(results, index=ids.index, dtype=object)
    found = Extract(
        table.name,
        answers.assign(row=ids.index)[answered].reset_index(drop=True),
        read_items(table, ids, [name for name in rest if name not in controls], texts),
        {},
        unread_questions=undecided,
        notes=table.notes,
        left_out=table.left_out,
        columns={"items": tuple(item), "annotators": (who,), "labels": tuple(controls)},
    )
    return found if layout.config else with_words_of_html(found)


def _controls(
    table: Table, answered: pd.Series, rest: list[str], texts: list[str], layout: Layout
) -> tuple[dict[str, str], list[str]]:
    """The columns that hold answers, each with the type of a bare cell; and those that might.

    A task's data is the same in all its rows. So a column surely holds answers if it differs
    between them, or has the shape of a result. Its name proves nothing: "label" may be gold.
    """
    configured = {name: tag.kind for name, tag in tags_by_column(rest, layout).items()}
    if named := [LABEL.named(table.name, rest, name) for name in layout.labels]:
        return {name: configured.get(name, "choices") for name in named}, []
    if configured:
        return configured, []
    tasks = pd.Series(pd.factorize(task_ids(table))[0], index=answered.index)[answered]
    asked = lookup(rest, layout.question or "")
    sure, typed, undecided = list[str](), list[str](), list[str]()
    for name in rest:
        is_data = name in (*texts, "item_id") or (table.tidy(name)[~answered] != "").any()
        if is_data and name != asked:
            continue
        cells = table.tidy(name)[answered]
        values = [value for cell in cells.unique() for value in entries(cell)]
        objects = [value for value in values if isinstance(value, dict)]
        by_task = cells.groupby(tasks).first()
        varies = (cells != tasks.map(by_task)).any()
        if name == asked or any(map(type_of, objects)):
            sure.append(name)
        elif objects or not values or media_columns(cells.to_frame()):
            continue
        elif is_free_text(cells if varies else by_task):
            typed += [name] if varies or (cells == "").any() else []
        elif varies and len(values) > 1:
            sure.append(name)
        elif not _tells_tasks_apart(name, by_task):
            undecided.append(name)
    if undecided and not sure:
        sure, undecided = undecided, []
        # If people differ only in what they typed, that may be all that they were asked.
        if len(sure) > 1 or (typed and tasks.duplicated().any()):
            raise LABEL.missing(table.name, [*sure, *typed], WITH_CONFIG)
        table.notes.append(Note(f"{table.name}: the labels are taken from {listing(sure)}."))
    if not sure and not typed:
        raise LABEL.missing(table.name, table.columns, WITH_CONFIG)
    if typed:
        table.notes.append(
            Note(f"{table.name}: {listing(typed)} holds free text, read as the rationale.")
        )
    controls = dict.fromkeys(sorted(sure, key=lambda name: name not in LABEL), "choices")
    return controls | dict.fromkeys(typed, "textarea"), undecided


def _tells_tasks_apart(name: str, by_task: pd.Series) -> bool:
    """As ids and texts do. Among few tasks, labels may all differ too."""
    return by_task.is_unique and (name in ITEM or name in TEXT or len(by_task) > _FEW_TASKS)


TOOL = Tool("a flat Label Studio export", Table, _fits, _read)
