"""Label Studio results as labels and spans, read just as those of a live project are."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from acal.data.annotations import Annotations
from acal.data.label_config import LabelConfig
from acal.data.questions import NO, YES, Question, SpanQuestion
from acal.data.results import Parts, chosen_values
from acal.data.tabulation import tabulate
from acal.data.tags import Data
from acal.formats.cells import mapping, plain, structure, tidy
from acal.formats.labels import Declared
from acal.formats.layouts.extract import RESULT
from acal.formats.limits import check_shape

_TYPED = ["rationale", "other"]


def task_data(items: pd.DataFrame) -> dict[str, Data]:
    """Flat exports hold a task's lists and objects as JSON."""
    columns = {str(name): list(map(structure, cells.tolist())) for name, cells in items.items()}
    return {
        item: {name: cells[row] for name, cells in columns.items() if plain(cells[row]) is not None}
        for row, item in enumerate(items.index)
    }


def read_results(
    rows: pd.DataFrame, config: LabelConfig | None, data: dict[str, Data]
) -> Annotations:
    """What the rows' results hold. Their other columns come along, and `order` is their place."""
    results = rows[RESULT].tolist()
    _check_size(results)
    details = rows.drop(columns=[RESULT, "question", "label"]).assign(order=rows.index)
    details = details.rename(columns={name: f"own {name}" for name in _TYPED})
    found = tabulate(config, details, results, data)
    unlabelled = None if found.unlabelled is None else _with_own_words(found.unlabelled)
    return replace(found, table=_with_own_words(found.table), unlabelled=unlabelled)


def declared_by(questions: Sequence[Question], config: LabelConfig | None) -> dict[str, Declared]:
    """Labels that only the answers show are checked like those in any table."""
    stated = {question.name: question for question in config.questions()} if config else {}
    declared = {}
    for question in questions:
        if question.bins or question.open or question.labels in ((NO, YES), ("left", "right")):
            declared[question.name] = Declared.of(question)
        elif question.name in stated:
            declared[question.name] = Declared.of(stated[question.name])
        else:
            lowest = 1 if question.scale == "ordinal" else None
            declared[question.name] = Declared(scale=question.scale, lowest=lowest, chosen=True)
    return declared


def as_stated(questions: Sequence[SpanQuestion], about: Data) -> tuple[SpanQuestion, ...]:
    """With the labels that an acal export lists for them: in their order, and unused ones too."""
    found = []
    for question in questions:
        stated = mapping(about.get("span_labels")).get(question.name)
        labels = (*map(tidy, stated if isinstance(stated, list) else ()), *question.labels)
        found.append(replace(question, labels=tuple(dict.fromkeys(labels))))
    return tuple(found)


def _with_own_words(rows: pd.DataFrame) -> pd.DataFrame:
    """A table's own rationale is fuller than one from a result that was rebuilt from it."""
    for name in _TYPED:
        if f"own {name}" in rows:
            own = rows.pop(f"own {name}")
            rows[name] = own.where(own.notna(), rows.get(name))
    return rows


def _check_size(results: Sequence[Parts]) -> None:
    """Each control, and each option of a multiple choice, can make a row for every answer."""
    options: dict[str, set[str]] = {}
    multiple = set()
    for result in results:
        for control, values in chosen_values(result).items():
            options.setdefault(control, set()).update(map(str, values))
            if len(values) > 1:
                multiple.add(control)
    width = sum(len(seen) if name in multiple else 1 for name, seen in options.items())
    check_shape("The table of answers", len(results), 4 * width)
