"""Zooniverse's classification export: a row for each volunteer and subject, listing the tasks."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from acal.errors import Note
from acal.formats.cells import listing, mapping, tidy
from acal.formats.containers.table import Table
from acal.formats.layout import Layout
from acal.formats.layouts.extract import Extract, Tool, objects
from acal.formats.layouts.fields import only, read_fields, respelt
from acal.formats.layouts.reshaping import Row, unfold

_SUBJECT, _USER, _VERSION = "subject_ids", "user_name", "workflow_version"
_SIGNATURE = {"classification_id", "workflow_id", "annotations", _SUBJECT, _USER, _VERSION}
_USED = ["workflow_id", _VERSION, "annotations", "subject_data"]
_GUEST = "not-logged-in-"


class _Question(NamedTuple):
    """Every workflow has a T0, and a new version may ask something else under that name."""

    workflow: str
    task: str
    wording: str


def _fits(table: Table, layout: Layout) -> bool:
    return set(respelt(table, _SIGNATURE).columns) >= _SIGNATURE


def _read(table: Table, layout: Layout) -> Extract:
    table = respelt(table, [*_SIGNATURE, "created_at", "subject_data"])
    table = _with_guests(_latest(table), layout)
    questions: dict[_Question, tuple[str, str]] = {}
    inputs: dict[str, None] = {}

    def answers(row: int, workflow: Any, version: Any, given: Any, data: Any) -> Iterator[Row]:
        answer: Row = {"instructions_version": tidy(version)}
        for task, wording, value in _tasks(given, f"{table.name}, row {row}"):
            new = f"<task {len(questions)}>", tidy(version)
            answer[questions.setdefault(_Question(tidy(workflow), task, wording), new)[0]] = value
        for subject in mapping(data).values() if len(mapping(data)) == 1 else ():
            own = {f"subject.{n}": v for n, v in mapping(subject).items() if n != "retired"}
            inputs.update(dict.fromkeys(own))
            answer |= own
        yield answer

    kept = only(table, layout, [_SUBJECT, _USER, "created_at", *_USED])
    kept.frame = kept.frame.assign(subject_data=table.frame.get("subject_data"))
    long = unfold(kept, _USED, answers)
    names = _names(questions, layout)
    long.frame = long.frame.rename(columns={questions[q][0]: name for q, name in names.items()})
    if worded := [f"{name}: {q.wording}" for q, name in names.items() if q.wording]:
        long.notes.append(Note(f"{table.name}: the questions are {listing(worded)}."))
    if table.tidy(_VERSION).groupby(table.tidy("workflow_id")).nunique().max() > 1:
        long.notes.append(
            Note(
                f"{table.name} has several versions of a workflow. A task is one question for as "
                "long as its wording stays the same. The export does not show changed options."
            )
        )
    else:
        del long.frame["instructions_version"]
    fields = list(names.values())
    return read_fields(
        long, layout, item=_SUBJECT, annotator=_USER, fields=fields, inputs=list(inputs)
    )


def _latest(table: Table) -> Table:
    """A whole classification gives way to the next, with the branches that only it took."""
    ids = table.tidy("classification_id").str.zfill(20)
    times = table.tidy("created_at") if "created_at" in table.frame else ids
    # A spreadsheet may have rewritten the times so that they no longer sort.
    order = times + ids if times.str.match(r"\d{4}-").all() else ids
    frame = table.frame.iloc[order.argsort()]
    is_older = frame.duplicated([_USER, _SUBJECT, "workflow_id"], keep="last")
    return replace(table, frame=frame).without(is_older, "repeated classification")


def _with_guests(table: Table, layout: Layout) -> Table:
    people = table.tidy(_USER)
    if not (is_guest := people.str.startswith(_GUEST)).any():
        return table
    count = people[is_guest].nunique()
    table.notes.append(Note(f"{table.name}: guests count as one person an address: {count:,}."))
    if layout.several_files:
        # Each export hashes the addresses afresh, so two would count a guest's answers twice.
        first = table.tidy("classification_id").groupby(people).transform("first")
        people = people.mask(is_guest, _GUEST + first)
    return replace(table, frame=table.frame.assign(**{_USER: people}))


def _tasks(given: object, where: str) -> Iterator[tuple[str, str, Any]]:
    """Each task's name, wording and answer. A drawing stays the objects that it is."""
    for entry in objects(given, where, "annotations"):
        task, value = tidy(entry.get("task")), entry.get("value")
        parts = list(map(mapping, value if isinstance(value, list) else [value]))
        if parts and all("task" in part for part in parts):
            yield from _tasks(parts, where)
        elif parts and all("select_label" in part for part in parts):
            for place, part in enumerate(parts, 1):
                name = task if len(parts) == 1 else f"{task}.{place}"
                yield name, tidy(part["select_label"]), part.get("label", part.get("value"))
        elif parts and all("choice" in part for part in parts):
            yield task, "", [part["choice"] for part in parts]
        else:
            yield task, tidy(entry.get("task_label")), value


def _names(questions: dict[_Question, tuple[str, str]], layout: Layout) -> dict[_Question, str]:
    """As "T0", or "512.T0 v3.1" with the workflow and the first version that worded it so."""
    are_several = layout.several_files or len({q.workflow for q in questions}) > 1
    wordings = Counter((q.workflow, q.task) for q in questions)
    names: dict[_Question, str] = {}
    for question, (_, version) in questions.items():
        name = f"{question.workflow}.{question.task}" if are_several else question.task
        if layout.several_files or wordings[question.workflow, question.task] > 1:
            name += f" v{version}"
        names[question] = f"{name} ({len(names) + 1})" if name in names.values() else name
    return names


TOOL = Tool("a Zooniverse export", Table, _fits, _read)
