"""Label Studio's results and tasks as tables. Live projects and export files are both read here.

What an annotator was asked can differ by task and by the config's version. Answers that read the
same are read once, and only then spread over their rows.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress, count, repeat
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from acal.data.annotations import PAIR, Annotations, Indices, Mask
from acal.data.controls import CONTROL_TYPES
from acal.data.controls.base import Control, Value
from acal.data.label_config import LabelConfig
from acal.data.questions import Question
from acal.data.regions import region_controls
from acal.data.results import Chosen, Parts, about_the_task, chosen_values, rationales, spans
from acal.data.spans import span_table, unplaced_notes
from acal.data.tags import Data, Variable
from acal.errors import Note

DATA_PREFIX = "data."
"""Goes before the name of a data column that would be taken for another column."""

_NO_CONFIG = LabelConfig.parse("<View/>")
_MOST_OPTIONS = 100
"""More options than this over all tasks are taken to belong each to its own task."""


def tabulate(
    config: LabelConfig | None,
    answers: pd.DataFrame,
    results: Sequence[Parts],
    data: Mapping[str, Data],
    *,
    seen: Sequence[LabelConfig | None] | None = None,
    ordinal: Collection[str] = (),
    complete: bool = True,
) -> Annotations:
    """Everything in the results. The caller adds the title, attributes and the like.

    Args:
        config: Without one, the controls are inferred from the results, and no column is a text.
        answers: `item_id` and `annotator_id`, a pair at most once, and any columns to carry along.
        results: By answer. One that is the same object for many answers is read once.
        data: Every item's data by its id, answered or not.
        seen: By answer: the config that its annotator saw, if it has changed since.
        ordinal: The single choices that are scales.
        complete: Keep labels that are off the scale and questions that the config no longer
            asks, as exports must. Figures do without them.
    """
    config = config or _NO_CONFIG
    columns = list(dict.fromkeys([*PAIR, *answers]))
    answers = answers[columns].astype(dict.fromkeys(PAIR, str)).reset_index(drop=True)
    readings, reading = _readings(
        config, answers["item_id"], results, seen or [None] * len(results)
    )
    asked = _Asked(config, readings, data, ordinal)
    answers = answers.assign(**{n: c[reading] for n, c in _words(config, asked.untouched).items()})
    labels = asked.labels()
    questions = _questions(asked.questions(complete), labels, complete)
    table, answered = _table(answers, reading, labels, questions)
    unlabelled = answers[~answered].reset_index(drop=True)
    has_spans = np.array([any(spans(one.result)) for one in readings], dtype=bool)[reading]
    marked, span_questions = span_table(
        config, answers[has_spans], compress(results, has_spans), data
    )
    return Annotations(
        table,
        tuple(questions),
        item_table(config, data),
        pd.DataFrame(index=pd.Index(answers["annotator_id"].unique(), name="annotator_id")),
        tuple(text.path for text in config.text_fields),
        notes=(*asked.notes, *unplaced_notes(one.result for one in readings)),
        unlabelled=unlabelled if len(unlabelled) else None,
        spans=marked if span_questions else None,
        span_questions=span_questions,
        region_controls=region_controls([answers], config),
        media_columns=media_columns(config),
    )


def item_table(config: LabelConfig, data: Mapping[str, Data]) -> pd.DataFrame:
    """By item id: the config's texts as annotators read them, then the tasks' own data as it is.

    Data that has a text's name and not its content, such as raw HTML, gets `DATA_PREFIX`.
    """
    tasks = list(data.values())
    columns: dict[str, list[Any]] = {f.path: list(map(f.read, tasks)) for f in config.text_fields}
    for name in dict.fromkeys(name for task in tasks for name in task):
        values = [task.get(name) for task in tasks]
        if name not in columns:
            columns[name] = values
        elif columns[name] != ["" if value is None else value for value in values]:
            columns[DATA_PREFIX + name] = values
    for media in config.media_fields:
        if media.path not in columns:
            columns[media.path] = list(map(Variable(media.path).value, tasks))
    return pd.DataFrame(columns, pd.Index(list(data), dtype=str, name="item_id"), dtype=object)


def media_columns(config: LabelConfig) -> dict[str, str]:
    """The kind of each column of `item_table` that links to media."""
    return {media.path: media.kind for media in config.media_fields}


def rationale(result: Parts, named: bool = False) -> str:
    """All that was typed about the task. With `named`, each text follows its control's name."""
    typed = rationales(result)
    return "\n".join(f"{name}: {text}" if named else text for name, text in typed.items())


class _Reading(NamedTuple):
    """A result under the config that its annotator saw. `item_id` is that of its first answer."""

    item_id: str
    result: Parts
    config: LabelConfig


def _readings(
    config: LabelConfig,
    item_ids: pd.Series[str],
    results: Sequence[Parts],
    seen: Sequence[LabelConfig | None],
) -> tuple[list[_Reading], Indices]:
    """The distinct ones in order of appearance, and the position of each answer's among them."""
    configs = dict(zip(map(id, seen), seen, strict=True)).values()
    varies = any((one or config).varies_by_task for one in configs)
    items = item_ids.tolist() if varies else repeat("")
    keys = zip(map(id, results), map(id, seen), items, strict=False)
    first_rows: dict[tuple[int, int, str], int] = {}
    first = np.fromiter(map(first_rows.setdefault, keys, count()), np.int64, len(results))
    rows, reading = np.unique(first, return_inverse=True)
    firsts = zip(rows.tolist(), item_ids.iloc[rows].tolist(), strict=True)
    return [_Reading(item, results[row], seen[row] or config) for row, item in firsts], reading


class _Asked:
    """What was asked in each reading, and what it chose."""

    def __init__(
        self,
        config: LabelConfig,
        readings: Sequence[_Reading],
        data: Mapping[str, Data],
        ordinal: Collection[str],
    ) -> None:
        self._config, self._ordinal = config, ordinal
        self.notes: list[Note] = []
        self._chosen = chosen = [chosen_values(one.result) for one in readings]
        keys = [
            (one.config.xml, one.item_id if one.config.varies_by_task else "") for one in readings
        ]
        forms = {
            key: one.config.controls_for(data.get(key[1], {}))
            for key, one in dict(zip(keys, readings, strict=True)).items()
        }
        self._forms = self._numbered(forms) if config.varies_by_task else forms
        self._inferred = _inferred(config, readings, chosen, [forms[key] for key in keys])
        whole = {
            key: (*form, *(c for c in self._inferred if c.name not in _names(form)))
            for key, form in self._forms.items()
        }
        self._controls: list[tuple[Control, ...]] = [
            whole[key] if key[0] == config.xml else _with_added(whole[key], config, given)
            for key, given in zip(keys, chosen, strict=True)
        ]
        settled = _names(config.controls if config.varies_by_task else self._every_control())
        self.untouched: list[Parts] = [
            _other_parts(one.result, settled, given)
            for one, given in zip(readings, chosen, strict=True)
        ]
        """By reading: the parts of its result that labels do not fully stand for."""

    def labels(self) -> pd.DataFrame:
        """A row of `reading`, `question` and `label` for each label, on its scale or not."""
        rows = [
            (number, name, label)
            for number, given in enumerate(self._chosen)
            for control in self._controls[number]
            for name, label in control.answers(given.get(control.name)).items()
        ]
        labels = pd.DataFrame(rows, columns=["reading", "question", "label"], dtype=object)
        return labels.astype({"reading": np.int64})

    def questions(self, retired: bool) -> list[Question]:
        """The config's questions and then the rest, each with all the labels that it ever had."""
        found = {question.name: question for question in self._config.questions(self._ordinal)}
        fixed = set(found)
        for control in self._every_control(retired):
            for question in control.questions(control.name in self._ordinal):
                if question.name not in fixed:
                    known = found.get(question.name, question)
                    found[question.name] = known.including(question.labels)
        return list(found.values())

    def _every_control(self, retired: bool = True) -> list[Control]:
        forms = (
            form
            for (xml, item), form in self._forms.items()
            if retired or item or xml == self._config.xml
        )
        return [*(control for form in forms for control in form), *self._inferred]

    def _numbered(
        self, forms: dict[tuple[str, str], tuple[Control, ...]]
    ) -> dict[tuple[str, str], tuple[Control, ...]]:
        offered: dict[str, set[str]] = defaultdict(set)
        for form in forms.values():
            for control in form:
                offered[control.name].update(control.labels)
        for control in self._config.controls:
            offered.pop(control.name, None)
        many = [name for name, options in offered.items() if len(options) > _MOST_OPTIONS]
        self.notes += [
            Note(
                f"The options of {name!r} differ from task to task, so each is labelled by its "
                "place in the list. The column 'other' of an export has what was chosen."
            )
            for name in many
        ]
        return {
            key: tuple(c.numbered() if c.name in many else c for c in f) for key, f in forms.items()
        }


def _inferred(
    config: LabelConfig,
    readings: Sequence[_Reading],
    chosen: Sequence[Chosen],
    forms: Sequence[Sequence[Control]],
) -> list[Control]:
    """The controls that were answered, and whose questions no config spells out."""
    declared = {tag.name for tag in config.root.walk() if not tag.get("apiurl")}
    types: dict[str, type[Control]] = {}
    given: dict[str, list[Sequence[Value]]] = defaultdict(list)
    for one, values, form in zip(readings, chosen, forms, strict=True):
        for name in values:
            if name in declared or name in _names(form):
                continue
            value = dict(about_the_task(one.result))[name]
            kind = next((k for k in CONTROL_TYPES.values() if k.value_key in value), None)
            if kind and types.setdefault(name, kind) is kind:
                given[name].append(values[name])
    # Nothing says that everyone was shown a control which the config lacks.
    conditional = bool(config.root.children)
    return [replace(types[n].infer(n, given[n]), conditional=conditional) for n in types]


def _with_added(
    form: tuple[Control, ...], config: LabelConfig, given: Chosen
) -> tuple[Control, ...]:
    """An answer to a control that was added later, as a correction can give, was surely asked."""
    return (*form, *(c for c in config.controls if c.name in given.keys() - _names(form)))


def _other_parts(result: Parts, settled: Collection[str], given: Chosen) -> Parts:
    if len(result) == len(given) and all(name in settled for name in given):
        return ()
    return [
        part for part in result if not any(name in settled for name, _ in about_the_task([part]))
    ]


def _names(controls: Sequence[Control]) -> set[str]:
    return {control.name for control in controls}


def _words(config: LabelConfig, untouched: Sequence[Parts]) -> dict[str, pd.Index[str]]:
    """By reading: the columns `rationale` and `other`, if any reading has something for them."""
    columns = {}
    if typed := {name for parts in untouched for name in rationales(parts)}:
        several = len(typed.union(config.rationales)) > 1
        columns["rationale"] = pd.Index([rationale(parts, several) for parts in untouched])
    if any(untouched):
        other = [json.dumps(parts, ensure_ascii=False) if parts else "" for parts in untouched]
        columns["other"] = pd.Index(other)
    return columns


def _questions(
    declared: Iterable[Question], labels: pd.DataFrame, complete: bool
) -> list[Question]:
    given: dict[str, list[str]] = defaultdict(list)
    for name, label in labels[["question", "label"]].drop_duplicates().to_numpy().tolist():
        given[name].append(label)
    questions = [q.including(given[q.name]) if complete or q.open else q for q in declared]
    if complete:
        # Such as a tick on an option that the config does not have.
        known = {question.name for question in questions}
        questions += [Question(n, tuple(seen)) for n, seen in given.items() if n not in known]
    return questions


def _table(
    answers: pd.DataFrame, reading: Indices, labels: pd.DataFrame, questions: Sequence[Question]
) -> tuple[pd.DataFrame, Mask]:
    """A row for each label on its scale, question by question; and which answers have one."""
    places = {question.name: place for place, question in enumerate(questions)}
    given = zip(labels["question"].tolist(), labels["label"].tolist(), strict=True)
    on_scale = [name in places and questions[places[name]].position(x) >= 0 for name, x in given]
    labels = labels[np.array(on_scale, dtype=bool)].astype({"question": str, "label": str})
    own = pd.DataFrame({"reading": labels["reading"], "place": labels["question"].map(places)})
    rows = pd.DataFrame({"answer": np.arange(len(reading)), "reading": reading})
    rows = rows.merge(own.assign(label=np.arange(len(own))), on="reading")
    rows = rows.sort_values("place", kind="stable")
    table = answers.iloc[rows["answer"]].reset_index(drop=True)
    for at, name in enumerate(("question", "label"), len(PAIR)):
        table.insert(at, name, labels[name].iloc[rows["label"]].array)
    return table, np.isin(reading, own["reading"])
