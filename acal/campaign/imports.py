"""Importing tasks into the main project, each row once."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from acal.campaign.loop.sync import sync
from acal.campaign.pool import SOURCE_ID
from acal.campaign.workspace import AttachedProject
from acal.data.label_config import LabelConfig
from acal.data.tags import Variable
from acal.errors import AcalError, Note, Use
from acal.formats.texts import read_texts
from acal.labelstudio.client import Studio
from acal.numbers import count

_ROWS_A_REQUEST = 1000

Data = dict[str, Any]


@dataclass(frozen=True)
class Imported:
    added: int
    already_there: int

    def __str__(self) -> str:
        again = f"; {self.already_there:,} were there already" if self.already_there else ""
        return f"Imported {count(self.added, 'task')}{again}."


def read_tasks(
    path: Path, config: LabelConfig, text_columns: Sequence[str] = ()
) -> tuple[list[Data], list[Note]]:
    """Each row as a task's data, with its texts under the config's names; and notes on reading."""
    texts_shown = [v.steps[0] for field in config.text_fields for v in field.variables]
    media_shown = [Variable(field.path).steps[0] for field in config.media_fields]
    everything = list(dict.fromkeys(texts_shown + media_shown)) or sorted(config.shown_fields)
    fields = list(dict.fromkeys(texts_shown)) or everything
    if not text_columns:
        with suppress(AcalError):
            table = read_texts(path, everything)
            # A column is found in any spelling, and a task must use the config's.
            names = dict(zip(table.attrs["text_columns"], everything, strict=False))
            renamed = _rows(table.rename(columns=names))
            return [config.completed(row) for row in renamed], list(table.attrs["notes"])
    try:
        table = read_texts(path, text_columns or fields)
    except AcalError:
        if text_columns:
            raise
        table = read_texts(path)
    texts, links = list(table.attrs["text_columns"]), list(table.attrs["media_columns"])
    if not texts and not texts_shown and len(links) == len(fields):
        texts = links
    fields = everything if len(texts) == len(everything) else fields
    if not texts or len(fields) not in (1, len(texts)):
        found = f"its texts in {', '.join(texts)}" if texts else f"links in {', '.join(links)}"
        raise AcalError(
            f"The labelling config shows {', '.join(everything)}, but {path} has {found}"
            f"{'' if texts else ' and no column of text'}.",
            Use("Choose a column for each field in turn", text_columns=...),
        )
    rows: list[Data] = []
    for row in _rows(table):
        if len(texts) > len(fields):
            row[fields[0]] = "\n\n".join(str(row[name]) for name in texts if name in row)
        elif set(texts) != set(fields):
            row |= dict(zip(fields, [row.pop(name, "") for name in texts], strict=True))
        rows.append(config.completed(row))
    return rows, list(table.attrs["notes"])


def import_tasks(project: AttachedProject, rows: Sequence[Data]) -> Imported:
    with project.locked():
        project.require_attached()
        sync(project)
        config, tasks = project.campaign().config, project.campaign().pool.tasks
        present = tasks[~tasks["deleted"]]
        data = dict(zip(present["studio_id"].tolist(), present["data"], strict=True))
        imported = add_tasks(project.studio, project.id, config, data, rows)
        if imported.added:
            sync(project)
    return imported


def add_tasks(
    studio: Studio,
    project_id: int,
    config: LabelConfig,
    present: Mapping[int, Data],
    rows: Sequence[Data],
) -> Imported:
    """A row is already there if a task shows all that it shows, and has its id if both have one.

    `present` has the project's tasks, by their ids in Label Studio.
    """
    ids_by_look: dict[str, set[str]] = {}

    def is_new(data: Data) -> bool:
        ids = ids_by_look.setdefault(config.appearance(data), set())
        own = str(data.get(SOURCE_ID, ""))
        known = own in ids or "" in ids or (bool(ids) and not own)
        if not known:
            ids.add(own)
        return not known

    for data in present.values():
        is_new(data)
    new, last = [{"data": row} for row in rows if is_new(row)], max(present, default=0)
    for start in range(0, len(new), _ROWS_A_REQUEST):
        # Label Studio may yet commit an import that timed out, after `present` was read.
        part = new[start : start + _ROWS_A_REQUEST]
        last = max(studio.tasks.create_once(project_id, part, after=last), default=last)
    return Imported(len(new), len(rows) - len(new))


def _rows(table: pd.DataFrame) -> list[Data]:
    records = table.to_dict("records")
    return [{str(k): v for k, v in record.items() if not _is_missing(v)} for record in records]


def _is_missing(value: object) -> bool:
    return not isinstance(value, list | dict) and bool(pd.isna(value))
