"""Toloka's results: the pool's TSV file, or the assignments as its API lists them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from acal.formats.cells import mapping
from acal.formats.containers.table import Table, first_row
from acal.formats.layout import Layout
from acal.formats.layouts.extract import Extract, Tool, objects
from acal.formats.layouts.fields import only, read_fields, respelt
from acal.formats.layouts.reshaping import Row, unfold

_TASK, _WORKER, _STATUS = "ASSIGNMENT:task_id", "ASSIGNMENT:worker_id", "ASSIGNMENT:status"
_STARTED, _VERDICT = "ASSIGNMENT:started", "ACCEPT:verdict"
_API = {"tasks", "solutions", "task_suite_id", "user_id", "status"}
_DONE = ("SUBMITTED", "APPROVED", "ACCEPTED", "")
_UNFINISHED = ("ACTIVE", "SKIPPED", "EXPIRED")


def _fits(table: Table, layout: Layout) -> bool:
    table = respelt(table, [_TASK])
    has_items = _TASK in table.frame or _own(table, "INPUT")
    is_tsv = has_items and _own(table, "OUTPUT") and _own(table, "ASSIGNMENT")
    return bool(is_tsv) or set(table.columns) >= _API


def _read(table: Table, layout: Layout) -> Extract:
    table = respelt(table, [_TASK, _WORKER, _STATUS, _STARTED, _VERDICT])
    table = _without_void(_from_api(table) if set(table.columns) >= _API else table)
    inputs, outputs = _own(table, "INPUT"), _own(table, "OUTPUT")
    task, worker = (name if _filled(table, [name]).any() else None for name in (_TASK, _WORKER))
    kept = only(table, layout, [task, worker, *inputs, *outputs])
    if _STARTED in table.frame:
        kept.frame = kept.frame.assign(created_at=table.frame[_STARTED])
    return read_fields(kept, layout, item=task, annotator=worker, fields=outputs, inputs=inputs)


def _without_void(table: Table) -> Table:
    if _STATUS in table.frame:
        status = table.tidy(_STATUS).str.upper()
        if (unknown := ~status.isin([*_DONE, *_UNFINISHED, "REJECTED"])).any():
            raise table.error(
                first_row(unknown),
                f"{status[unknown].iloc[0]!r} is not one of Toloka's statuses, so it is not clear "
                "whether the answer counts. Download the results again.",
            )
        table = table.without(status.isin(_UNFINISHED), "unfinished answer")
        table = table.without(table.tidy(_STATUS).str.upper() == "REJECTED", "rejected answer")
    if _VERDICT in table.frame:
        table = table.without(table.tidy(_VERDICT) == "-", "rejected answer")
    # Control tasks are picked to be clear, and so would flatter agreement. An exam has no others.
    is_control = _filled(table, _own(table, "GOLDEN"))
    return table if is_control.all() else table.without(is_control, "control answer")


def _from_api(table: Table) -> Table:
    def answers(row: int, tasks: Any, solutions: Any) -> Iterator[Row]:
        where = f"{table.name}, row {row}"
        tasks, solutions = objects(tasks, where, "tasks"), objects(solutions, where, "solutions")
        if solutions and len(solutions) != len(tasks):
            raise table.error(
                row,
                f"there are {len(solutions)} solutions for {len(tasks)} tasks, so it is not clear "
                "which answers which. Download the results again.",
            )
        for task, solution in zip(tasks, solutions or [{}] * len(tasks), strict=True):
            answer = {_TASK: task.get("id"), "GOLDEN:": task.get("known_solutions") or None}
            answer |= {f"INPUT:{n}": v for n, v in mapping(task.get("input_values")).items()}
            yield answer | {
                f"OUTPUT:{n}": v for n, v in mapping(solution.get("output_values")).items()
            }

    long = unfold(table, ["tasks", "solutions"], answers)
    names = {"user_id": _WORKER, "status": _STATUS, "created": _STARTED}
    return replace(long, frame=long.frame.rename(columns=names))


def _own(table: Table, kind: str) -> list[str]:
    """R turns the colon into a dot."""
    return [name for name in table.columns if name.upper().startswith((f"{kind}:", f"{kind}."))]


def _filled(table: Table, columns: list[str]) -> pd.Series:
    cells = {name: table.tidy(name).to_numpy() != "" for name in columns if name in table.frame}
    return pd.DataFrame(cells, index=table.frame.index).any(axis="columns")


TOOL = Tool("Toloka results", Table, _fits, _read)
