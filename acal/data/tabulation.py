"""Label Studio's results as tables. Live projects and export files are both read here."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from acal.data import results
from acal.data.annotations import PAIR, SPAN_COLUMNS, Annotations, Indices
from acal.data.controls import CONTROL_TYPES
from acal.data.controls.base import Control, Value
from acal.data.fields import TextField
from acal.data.label_config import LabelConfig
from acal.data.questions import Question, SpanQuestion
from acal.data.results import Chosen, Parts, Span, about_the_task
from acal.data.tags import Data, Variable
from acal.errors import Note

_NO_CONFIG = LabelConfig.parse("<View/>")


class Submission(NamedTuple):
    """One annotator's result for one item."""

    item_id: str
    annotator_id: str
    result: Parts
    config: LabelConfig | None = None
    """The config that they saw, if it has changed since."""


def tabulate(
    config: LabelConfig | None,
    submissions: Sequence[Submission],
    data: Mapping[str, Data],
    details: pd.DataFrame | None = None,
    *,
    ordinal: Collection[str] = (),
    complete: bool = True,
) -> Annotations:
    """Everything in the results. The caller adds the title, attributes and the like.

    Args:
        config: Without one, the controls are inferred from the results, and no column is a text.
        submissions: A pair of item and annotator at most once. A result that is one object in
            many of them is read once.
        data: Every item's data by its id, answered or not.
        details: Columns to carry along, such as `created_at`, with a row for each submission.
        ordinal: The single choices that are scales.
        complete: Keep labels that are off the scale and questions that the config no longer
            asks, as exports must. Figures do without them.
    """
    config = config or _NO_CONFIG
    distinct, kinds = _distinct(config, submissions)
    chosen = [results.chosen_values(submission.result) for submission in distinct]
    asked = Asked(config, distinct, chosen, data, ordinal)
    answers = _answers(config, submissions, details, asked.untouched, kinds)
    labels = _labels(asked, chosen, kinds)
    questions = _questions(asked.questions(complete), labels, complete)
    labels = _on_scale(labels, questions)
    table = answers.iloc[labels["answer"]].reset_index(drop=True)
    table.insert(2, "question", labels["question"].astype(str))
    table.insert(3, "label", labels["label"].astype(str))
    unlabelled = answers.drop(index=labels["answer"].unique()).reset_index(drop=True)
    has_spans = np.array([any(results.spans(one.result)) for one in distinct], dtype=bool)
    spans, span_questions = _spans(config, compress(submissions, has_spans[kinds]), data)
    return Annotations(
        table,
        tuple(questions),
        item_table(config, data),
        pd.DataFrame(index=pd.Index(answers["annotator_id"].unique(), name="annotator_id")),
        tuple(text.path for text in config.text_fields),
        notes=tuple(asked.notes),
        unlabelled=unlabelled if len(unlabelled) else None,
        spans=spans if span_questions else None,
        span_questions=span_questions,
        media_columns=media_columns(config),
    )


def rationale(result: Parts, named: bool = False) -> str:
    """All that was typed about the task. With `named`, each text follows its control's name."""
    typed = results.rationales(result)
    return "\n".join(f"{name}: {text}" if named else text for name, text in typed.items())


def _distinct(
    config: LabelConfig, submissions: Sequence[Submission]
) -> tuple[list[Submission], Indices]:
    """One of each kind that reads the same, and each submission's kind."""
    numbers: dict[tuple[int, int, str], int] = {}
    distinct: list[Submission] = []
    kinds = []
    for submission in submissions:
        seen = submission.config or config
        key = id(submission.result), id(seen), submission.item_id if seen.varies_by_task else ""
        kinds.append(numbers.setdefault(key, len(numbers)))
        if len(numbers) > len(distinct):
            distinct.append(submission)
    return distinct, np.array(kinds, dtype=np.int64)


def _answers(
    config: LabelConfig,
    submissions: Sequence[Submission],
    details: pd.DataFrame | None,
    untouched: Sequence[Parts],
    kinds: Indices,
) -> pd.DataFrame:
    pairs = {name: [one[at] for one in submissions] for at, name in enumerate(PAIR)}
    answers = pd.DataFrame(pairs, dtype=str)
    if details is not None:
        answers = answers.join(details.drop(columns=PAIR, errors="ignore").reset_index(drop=True))
    if any(untouched):
        typed = {name for parts in untouched for name in results.rationales(parts)}
        if typed:
            several = len(typed.union(config.rationales)) > 1
            answers["rationale"] = pd.Index([rationale(p, several) for p in untouched])[kinds]
        other = [json.dumps(parts, ensure_ascii=False) if parts else "" for parts in untouched]
        answers["other"] = pd.Index(other)[kinds]
    return answers


class Asked:
    def __init__(
        self,
        config: LabelConfig,
        submissions: Sequence[Submission],
        chosen: Sequence[Chosen],
        data: Mapping[str, Data],
        ordinal: Collection[str],
    ) -> None:
        self._config, self._ordinal = config, ordinal
        self.notes: list[Note] = []
        versions = [submission.config or config for submission in submissions]
        keys = [
            (version.xml, submission.item_id if version.varies_by_task else "")
            for version, submission in zip(versions, submissions, strict=True)
        ]
        forms = {
            key: version.controls_for(data.get(key[1], {}))
            for key, version in dict(zip(keys, versions, strict=True)).items()
        }
        self._forms = self._numbered(forms) if config.varies_by_task else forms
        self._inferred = _inferred(config, submissions, chosen, [forms[key] for key in keys])
        whole = {
            key: (*form, *(c for c in self._inferred if c.name not in _names(form)))
            for key, form in self._forms.items()
        }
        self.controls: list[tuple[Control, ...]] = [
            whole[key] if key[0] == config.xml else _with_added(whole[key], config, given)
            for key, given in zip(keys, chosen, strict=True)
        ]
        """By submission."""
        settled = _names(config.controls if config.varies_by_task else self._every_control())
        self.untouched: list[Parts] = [
            _other_parts(submission.result, settled, given)
            for submission, given in zip(submissions, chosen, strict=True)
        ]
        """By submission: the parts of its result that labels do not fully stand for."""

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


def _labels(asked: Asked, chosen: Sequence[results.Chosen], kinds: Indices) -> pd.DataFrame:
    rows = [
        (number, name, label)
        for number, given in enumerate(chosen)
        for control in asked.controls[number]
        for name, label in control.answers(given.get(control.name)).items()
    ]
    labels = pd.DataFrame(rows, columns=["kind", "question", "label"], dtype=object)
    answers = pd.DataFrame({"answer": np.arange(len(kinds)), "kind": kinds})
    return answers.merge(labels.astype({"kind": np.int64}), on="kind")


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


def _on_scale(labels: pd.DataFrame, questions: Sequence[Question]) -> pd.DataFrame:
    """The rows that these questions can take, question by question."""
    rows = labels.groupby("question").indices
    kept = []
    for question in questions:
        own = np.asarray(rows.get(question.name, ()), dtype=np.int64)
        codes, given = pd.factorize(labels["label"].iloc[own])
        kept.append(own[np.array([question.position(v) >= 0 for v in given], dtype=bool)[codes]])
    return labels.iloc[np.concatenate(kept) if kept else []].reset_index(drop=True)


def _spans(
    config: LabelConfig, submissions: Iterable[Submission], data: Mapping[str, Data]
) -> tuple[pd.DataFrame, tuple[SpanQuestion, ...]]:
    questions = {question.name: question for question in config.span_questions}
    not_on_text = {tag.name for tag in config.root.walk()} - questions.keys()
    fields = {text.path: text for text in config.text_fields}
    rows = []
    for item, annotator, result, _ in submissions:
        for span in dict.fromkeys(results.spans(result)):
            if span.control in not_on_text:
                continue
            task = data.get(item, {})
            question = questions.get(span.control) or SpanQuestion(span.control, ())
            if span.label not in question.labels:
                question = replace(question, labels=(*question.labels, span.label))
            if not question.text_column and not fields:
                question = replace(question, text_column=_marked_column(span, task))
            questions[span.control] = question
            shown = fields.get(question.text_column) or TextField(question.text_column, "text")
            text = span.text or (shown.read(task)[span.start : span.end] if shown.path else "")
            rows.append((item, annotator, span.control, span.label, span.start, span.end, text))
    table = pd.DataFrame(rows, columns=SPAN_COLUMNS).astype({"start": np.int64, "end": np.int64})
    return table, tuple(questions.values())


def _marked_column(span: Span, task: Data) -> str:
    """The data that has the span's words at its offsets. A tag is often named after its data."""
    for name in (span.target, *task) if span.text else (span.target, "text"):
        text = task.get(name)
        if isinstance(text, str) and span.text in ("", text[span.start : span.end]):
            return name
    return ""


_MOST_OPTIONS = 100
"""More options than this over all tasks are taken to belong each to its own task."""


def _inferred(
    config: LabelConfig,
    submissions: Sequence[Submission],
    chosen: Sequence[Chosen],
    forms: Sequence[Sequence[Control]],
) -> list[Control]:
    """The controls that were answered, and whose questions no config spells out."""
    declared = {tag.name for tag in config.root.walk() if not tag.get("apiurl")}
    types: dict[str, type[Control]] = {}
    given: dict[str, list[Sequence[Value]]] = defaultdict(list)
    for submission, values, form in zip(submissions, chosen, forms, strict=True):
        for name in values:
            if name in declared or name in _names(form):
                continue
            value = dict(about_the_task(submission.result))[name]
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


DATA_PREFIX = "data."
"""Goes before the name of a data column that would be taken for another column."""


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
