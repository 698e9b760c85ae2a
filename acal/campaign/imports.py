"""Importing tasks into the main project, each row once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from acal.campaign.loop.sync import sync
from acal.campaign.pool import SOURCE_ID
from acal.campaign.pool_sample import draw_sample, is_sample, weight
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import POOL_WEIGHT
from acal.data.label_config import LabelConfig
from acal.data.tabulation import DATA_PREFIX
from acal.data.tags import Variable
from acal.errors import AcalError, Note, Use
from acal.formats.cells import as_text, convert, listing, plain, structure, tidy
from acal.formats.columns import key
from acal.formats.containers.table import Table
from acal.formats.layout import Layout
from acal.formats.layouts.identifiers import read_ids
from acal.formats.placement import Choice, Field, Past, Placement, expected_names, place
from acal.formats.tasks import TaskFile, open_texts, task_file
from acal.labelstudio.client import Studio
from acal.numbers import count
from acal.routing.policy import DEFAULT_POLICY, Policy
from acal.store.projects import Project

_ROWS_A_REQUEST = 1000

Data = dict[str, Any]
_Texts = tuple[str, ...]


class Tasks(NamedTuple):
    rows: list[Data]
    notes: list[Note]


@dataclass(frozen=True)
class Imported:
    added: int
    already_there: int
    lookalikes: int = 0
    """Of those added: how many show the same as another task."""
    reweighed: int = 0
    """Of those that were there: how many now stand for fewer rows."""

    def __str__(self) -> str:
        again = f"; {self.already_there:,} were there already" if self.already_there else ""
        alike = (
            f" {count(self.lookalikes, 'task')} will look the same as another to annotators, and "
            "differ only in id or hidden data."
        )
        lighter = f" The weights of {count(self.reweighed, 'earlier task')} are lowered to match."
        more = alike * bool(self.lookalikes) + lighter * bool(self.reweighed)
        return f"Imported {count(self.added, 'task')}{again}.{more}"


def open_tasks(path: Path, expected: frozenset[str] = frozenset()) -> TaskFile:
    file = task_file(open_texts(path, expected), Layout())
    if file.table.frame.empty:
        raise AcalError(f"{path} holds no tasks. Choose a file with a row for each.")
    return file


def place_columns(
    path: Path, config: LabelConfig, layout: Layout, project: AttachedProject | None = None
) -> Placement:
    """As far as names, `layout` and the project's earlier files decide."""
    fields, past = fields_of(config), _past(project) if project else Past()
    return place(open_tasks(path, expected_names(fields, layout, past)), fields, layout, past)


def fields_of(config: LabelConfig) -> list[Field]:
    kinds = {v.steps[0]: "text" for field in config.text_fields for v in field.variables}
    for media in config.media_fields:
        kinds[Variable(media.path).steps[0]] = "link" if media.kind == "other" else media.kind
    others = dict.fromkeys(sorted(config.shown_fields - kinds.keys()), "extra" if kinds else "any")
    return [Field(*pair) for pair in (kinds | others).items()]


def read_tasks(placement: Placement, config: LabelConfig, policy: Policy = DEFAULT_POLICY) -> Tasks:
    """Each row as a task's data: what is shown under the config's names, and then all the rest."""
    placement.require_decided()
    table = placement.file.items(placement.shown)
    moved = [
        f"{field!r} shows {'the column ' + listing(columns) if columns else 'nothing'}"
        for field, columns in placement.columns.items()
        if columns != (field,) and (columns or Field(field, "extra") not in placement.fields)
    ]
    notes = [*table.notes, *(Note(f"The field {words}.") for words in moved)]
    data = _data(table, placement)
    main = [name for name, kind in placement.fields if kind != "extra"]
    blank = pd.Series(bool(main), index=data.index)
    for name in (column for field in main for column in placement.columns[field]):
        blank &= table.tidy(name) == ""
    if blank.all():
        raise AcalError(
            f"{table.name} has nothing to show in any row. Check the file.",
            Use("Or choose other columns", text_columns=...),
        )
    texts = data.apply(convert, args=(as_text,))
    repeated = texts.duplicated() & ~blank
    for left, reason in ((blank, "have nothing to show"), (repeated, "repeat an earlier row")):
        if left.any():
            which = f"{left.sum():,}, the first being row {left.idxmax()}"
            notes.append(Note(f"{table.name}: rows that {reason} are left out: {which}."))
    data = data[kept := ~blank & ~repeated]
    if policy.goal == "pool" and (sample := draw_sample(table.name, texts[kept], policy)):
        weights, told = sample
        if POOL_WEIGHT in data:
            raise AcalError(
                f"{table.name} has a column {POOL_WEIGHT!r}, which is the name under which a "
                "drawn task keeps its weight. Rename that column."
            )
        if POOL_WEIGHT in config.shown_fields:
            raise AcalError(
                f"The labelling config shows {POOL_WEIGHT!r}, which is the name under which a "
                "drawn task keeps its weight. Rename that field."
            )
        data = data[weights > 0].assign(**{POOL_WEIGHT: weights[weights > 0]})
        notes.append(told)
    elif POOL_WEIGHT in data:
        meaning = f"Prevalence will weight each task by the column {POOL_WEIGHT!r}."
        notes.append(Note(f"{meaning} If it means something else, rename it."))
    records = data.to_dict("records")
    rows = ({str(k): v for k, v in record.items() if v is not None} for record in records)
    return Tasks(list(map(config.completed, rows)), notes)


def _data(table: Table, placement: Placement) -> pd.DataFrame:
    frame, fields, id_column = table.frame, placement.columns, placement.file.id_column
    data: dict[str, pd.Series] = {}
    placed = {columns[0] for columns in fields.values() if len(columns) == 1}
    if id_column and id_column in frame and id_column not in placed and SOURCE_ID not in fields:
        data[SOURCE_ID] = read_ids(table, id_column)
        placed.add(id_column)
    for field, kind in placement.fields:
        if len(columns := fields[field]) == 1:
            data[field] = convert(frame[columns[0]], plain if kind == "extra" else _content)
        elif columns:
            parts = zip(*(convert(frame[name], as_text) for name in columns), strict=True)
            joined = ["\n\n".join(filter(tidy, texts)) for texts in parts]
            data[field] = pd.Series(joined, frame.index, dtype=object)
    for column in (column for column in table.columns if column not in placed):
        name = column
        # Under a field's name it would be shown.
        while name in fields or name in data or (name != column and name in frame):
            name = DATA_PREFIX + name
        data[name] = convert(frame[column], plain)
    return pd.DataFrame(data, frame.index)


def _content(value: object) -> object:
    """A dialogue stays a list of turns, even where a cell holds it as JSON."""
    turns = structure(value)
    is_dialogue = isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns)
    if isinstance(value, str):
        return turns if is_dialogue else value
    return turns if turns is None or isinstance(turns, list | dict) else as_text(value)


def _past(project: AttachedProject) -> Past:
    """Its tasks tell what is hidden, even where no choice was ever stored."""
    campaign = project.campaign()
    held = set().union(*campaign.pool.tasks["data"]) - campaign.config.shown_fields
    with project.store() as store:
        choices = _choices(store.project)
    return Past(choices, frozenset(key(name.removeprefix(DATA_PREFIX)) for name in held))


def _choices(row: Project) -> list[Choice]:
    return [Choice(one["field"], tuple(one["columns"])) for one in row.column_choices]


def remember(project: AttachedProject, placement: Placement) -> None:
    with project.store() as store:
        choices = placement.after(_choices(store.project))
        store.project.column_choices = [choice._asdict() for choice in choices]


def import_tasks(
    project: AttachedProject, rows: Sequence[Data], placement: Placement | None = None
) -> Imported:
    """The project remembers the `placement` by which the rows were read."""
    reweighed = 0
    if is_sample(project.campaign()):
        with project.locked():
            config, present = _synced_tasks(project)
        # This is slow, and routing must go on meanwhile.
        reweighed = _reweigh(project.studio, config, present, rows)
    with project.locked():
        imported = add_tasks(project.studio, project.id, *_synced_tasks(project), rows)
        if placement:
            remember(project, placement)
        if imported.added:
            sync(project)
    return replace(imported, reweighed=imported.reweighed + reweighed)


def _synced_tasks(project: AttachedProject) -> tuple[LabelConfig, dict[int, Data]]:
    project.require_attached()
    sync(project)
    config, tasks = project.campaign().config, project.campaign().pool.tasks
    present = tasks[~tasks["deleted"]]
    return config, dict(zip(present["studio_id"].tolist(), present["data"], strict=True))


def add_tasks(
    studio: Studio,
    project_id: int,
    config: LabelConfig,
    present: Mapping[int, Data],
    rows: Sequence[Data],
) -> Imported:
    """`present` has the project's tasks, by their ids in Label Studio."""
    reweighed = _reweigh(studio, config, present, rows)
    found = [(row, alike) for row, task, alike in _matched(config, present, rows) if task is None]
    new, last = [{"data": row} for row, _ in found], max(present, default=0)
    for start in range(0, len(new), _ROWS_A_REQUEST):
        # Label Studio may yet commit an import that timed out, after `present` was read.
        part = new[start : start + _ROWS_A_REQUEST]
        last = max(studio.tasks.create_once(project_id, part, after=last), default=last)
    return Imported(len(new), len(rows) - len(new), sum(alike for _, alike in found), reweighed)


def _matched(
    config: LabelConfig, present: Mapping[int, Data], rows: Sequence[Data]
) -> Iterator[tuple[Data, int | None, bool]]:
    """Each row with its task, if it has one, and whether another task looks the same.

    A task stands for one row that shows the same and has its id, or without ids, that agrees with
    it in the hidden columns that both have.
    """
    hidden = set().union(*rows) - config.shown_fields - {POOL_WEIGHT}

    def values(data: Data, names: _Texts) -> _Texts:
        return tuple(tidy(data.get(name)) for name in names)

    unclaimed: dict[str, dict[_Texts, dict[_Texts, list[int]]]] = defaultdict(dict)
    for task, data in present.items():
        has_id = SOURCE_ID in hidden and tidy(data.get(SOURCE_ID))
        names = (SOURCE_ID,) if has_id else tuple(sorted(hidden.intersection(data)))
        alike = unclaimed[config.appearance(data)].setdefault(names, {})
        alike.setdefault(values(data, names), []).append(task)
    for row in rows:
        look = config.appearance(row)
        is_alike, tasks = look in unclaimed, unclaimed[look]
        fitting = (tasks[n].get(values(row, n)) for n in sorted(tasks, key=len, reverse=True))
        own = next(filter(None, fitting), None)
        yield row, own.pop() if own else None, is_alike


def _reweigh(
    studio: Studio, config: LabelConfig, present: Mapping[int, Data], rows: Sequence[Data]
) -> int:
    """Lower the weights of tasks whose rows this file gives a better chance. Returns how many.

    A row has the same ticket in every draw, so its chance of being a task is the best that any
    import gave it. Each change takes a request, so one of under 1% is not made.
    """
    if all(weight(data) <= 1 for data in present.values()):
        return 0
    held = {task: row for row, task, _ in _matched(config, present, rows) if task is not None}
    # A file with nothing new may be the sample itself. So this comes before anything is added.
    if len(held) == len(rows):
        return 0
    stale = {task: row for task, row in held.items() if weight(present[task]) > 1.01 * weight(row)}
    for task, row in stale.items():
        data = {name: value for name, value in present[task].items() if name != POOL_WEIGHT}
        if POOL_WEIGHT in row:
            data[POOL_WEIGHT] = row[POOL_WEIGHT]
        studio.tasks.update(task, data=data)
    return len(stale)
