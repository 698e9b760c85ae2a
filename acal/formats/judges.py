"""Outside models' labels: the plain table, with the model's name as `annotator_id`."""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from acal.data.annotations import Annotations
from acal.data.judges import MOST_JUDGES, Judges
from acal.data.questions import Question
from acal.errors import AcalError
from acal.formats.cells import convert, listing
from acal.formats.columns import ANNOTATOR, Role, key, keys, lookup
from acal.formats.containers.opening import Input
from acal.formats.containers.table import Table, first_row
from acal.formats.labels import label_key, usual_spellings
from acal.formats.layouts.identifiers import read_ids
from acal.formats.predictions import (
    about,
    distributions,
    item_column,
    open_predictions,
    other_columns,
    read_item_ids,
    read_probabilities,
)
from acal.formats.pseudonyms import is_pseudonym
from acal.formats.publishing.masking import emails_in

_JUDGE = Role(
    "the models' names",
    "the header 'annotator_id'",
    (
        ANNOTATOR.tiers[0],
        keys("model model_name llm"),
        keys("model_version"),
        *ANNOTATOR.tiers[1:4],
    ),
)


def judges_for(
    annotations: Annotations, source: Input | Sequence[Input], question: str | None = None
) -> Judges:
    """The judges of the named question, or the first, over the items of its `votes`."""
    asked, table = annotations.question(question), annotations.table
    own = table[["source_id", "item_id"]].dropna().to_numpy() if "source_id" in table else ()
    items, people = annotations.items.index.tolist(), annotations.annotators.index.tolist()
    return read_judges(source, [asked], items, dict(own), people)[asked.name]


def read_judges(
    source: Input | Sequence[Input],
    questions: Sequence[Question],
    item_ids: Sequence[str],
    source_ids: Mapping[str, str] | None = None,
    annotators: Collection[str] = (),
) -> dict[str, Judges]:
    """Hard labels or probabilities over `item_ids`, for each of the questions that has some.

    A table with no column `question` answers the first. One that names no model is one model,
    called after its file. `source_ids` leads from the id that an item had before it was imported
    to its id now; the table may use either. A table of the `annotators`' own answers is refused.
    """
    parts = [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else list(source)
    rows: dict[Question, list[pd.DataFrame]] = {}
    notes: list[str] = []
    for part in parts:
        whole = open_predictions(part)
        name = "model" if isinstance(part, pd.DataFrame) else Path(part).stem
        _refuse_answers(whole, questions[0], name, annotators)
        for question, table in _by_question(whole, questions).items():
            item = _items(table, question, item_ids, source_ids or {}, notes)
            frame = pd.DataFrame(distributions(table, question, notes), index=item.index)
            frame = frame.assign(judge=_names(table, question, name), item=item)
            frame = _weighted(table, question, frame)
            rows.setdefault(question, []).append(frame[item >= 0])
    if not rows:
        raise AcalError("No models' labels were given. Name their table with --judges.")
    return {
        question.name: _gathered(question, pd.concat(frames), tuple(item_ids), notes)
        for question, frames in rows.items()
    }


def _refuse_answers(table: Table, question: Question, name: str, people: Collection[str]) -> None:
    """As a prior, answers would count twice, and their authors would be published as models."""
    columns = other_columns(table, question)
    column = _JUDGE.find(table.name, columns)
    named = set(table.tidy(column).unique()) - {""} if column else {name}
    if (
        any(map(_is_person, (*named, *columns)))
        or (len(named) > 1 and named <= set(people))
        or len(set(people) & set(columns)) > 1
        or ("annotations" in columns and {"entropy", "soft_label"} & set(columns))
    ):
        raise AcalError(
            f"{table.name} holds people's answers, as an export does, and not models' labels. Give "
            "a table of what the models said, under names that are no email and no annotator's."
        )


def _is_person(name: str) -> bool:
    return is_pseudonym(name) or bool(emails_in(name))


def _by_question(table: Table, questions: Sequence[Question]) -> dict[Question, Table]:
    column = lookup(other_columns(table, questions[0]), "question")
    if column is None or table.frame.empty:
        return {questions[0]: table}
    own = {question: about(table, column, question) for question in questions}
    found = {q: replace(table, frame=table.frame[at]) for q, at in own.items() if at.any()}
    if found:
        return found
    named = table.tidy(column)
    # In question answering, that column is the text that was labelled.
    if named.nunique() > MOST_JUDGES or named.str.endswith("?").all():
        return {questions[0]: table}
    raise AcalError(
        f"{table.name} has labels for the question {listing(named.unique())}, and none for "
        f"{listing(q.name for q in questions)}. Pick the question with --question, or correct "
        f"the column {column!r}."
    )


def _items(
    table: Table,
    question: Question,
    item_ids: Sequence[str],
    source_ids: Mapping[str, str],
    notes: list[str],
) -> pd.Series:
    """Each row's position among the items, or -1."""
    column = item_column(table, question)
    ids, known = read_item_ids(table, column), pd.Index(item_ids)
    now = known.get_indexer(pd.Index(ids))
    before = known.get_indexer(pd.Index(ids.map(source_ids)))
    lead = int((before >= 0).sum() - (now >= 0).sum())
    if key(column) == "sourceid" and source_ids:
        now = before
    elif key(column) != "taskid" and (before >= 0).any() and (before != now).any():
        if lead == 0:
            raise AcalError(
                f"{table.name}: the ids in {column!r} could be Label Studio's task ids or the ids "
                "that the items were imported with. Rename the column task_id or source_id."
            )
        if min(before.max(), now.max()) >= 0:
            taken = "ids that the items were imported with" if lead > 0 else "task ids"
            notes.append(
                f"{table.name}: {column!r} is read as the {taken}, since more of those match. "
                "To settle it, rename the column task_id or source_id."
            )
        now = before if lead > 0 else now
    if (now < 0).all():
        raise AcalError(
            f"{table.name}: none of its ids matches an item. It has {listing(ids.unique(), 3)}, "
            f"and the items are {listing(item_ids[:3])}. Use the same ids in both."
        )
    if len(strays := ids[now < 0].unique()):
        notes.append(
            f"{table.name}: labels for ids that match no item are left out ({listing(strays, 3)}). "
            "If they should count, correct the ids or add those items."
        )
    return pd.Series(now, index=ids.index)


def _names(table: Table, question: Question, fallback: str) -> pd.Series:
    column = _JUDGE.find(table.name, other_columns(table, question))
    if column is None:
        return pd.Series(fallback, index=table.frame.index)
    names = read_ids(table, column)
    if (names == "").any():
        raise table.error(first_row(names == ""), "the model's name is empty. Fill it in.")
    if names.nunique() > MOST_JUDGES:
        raise AcalError(
            f"{table.name} names {names.nunique():,} models in {column!r}; the limit is "
            f"{MOST_JUDGES}. Check that it holds models' labels, and not the annotators' answers."
        )
    usual = usual_spellings(Counter(names))
    return convert(names, lambda name: usual[label_key(name)])


def _weighted(table: Table, question: Question, rows: pd.DataFrame) -> pd.DataFrame:
    """Probabilities may also come as a row for each label. Beside one label, they add nothing."""
    column = lookup(other_columns(table, question), "probability")
    several = rows.duplicated(["judge", "item"], keep=False)
    weight = pd.Series(1.0, index=rows.index)
    if column is not None:
        weight[several] = read_probabilities(table, table.frame.loc[several, column])
    return rows.assign(weight=weight, repeated=several & (column is None))


def _gathered(
    question: Question, rows: pd.DataFrame, item_ids: tuple[str, ...], notes: list[str]
) -> Judges:
    width = len(question.labels)
    values = rows.iloc[:, :width].to_numpy() * rows[["weight"]].to_numpy()
    given = values.any(axis=1)
    if not given.any():
        raise AcalError(
            f"The models' table has no label for {question.name!r}: its cells are empty. "
            "Check that it is the right file."
        )
    rows, values = rows[given], values[given]
    judge, names = pd.factorize(rows["judge"])
    totals = np.zeros((len(names), len(item_ids), width))
    np.add.at(totals, (judge, rows["item"].to_numpy()), values)
    sums = totals.sum(axis=2, keepdims=True)
    if rows["repeated"].any():
        notes = [*notes, "Where a model labelled an item several times, its labels are averaged."]
    probabilities = totals / np.where(sums > 0, sums, 1)
    return Judges(question, tuple(names), item_ids, probabilities, tuple(dict.fromkeys(notes)))
