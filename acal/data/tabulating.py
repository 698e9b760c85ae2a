"""Label Studio's results as tables. Live projects and export files are both read here."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from acal.data import results
from acal.data.annotations import PAIR, SPAN_COLUMNS, Annotations, Indices
from acal.data.asking import Asked
from acal.data.items import item_table, media_columns
from acal.data.label_config import LabelConfig, TextField
from acal.data.questions import Question, SpanQuestion
from acal.data.results import Parts, Span
from acal.data.variables import Data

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
