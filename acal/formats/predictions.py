"""Other models' labels and probabilities, from anyone's file.

`read_predictions` reads one model that is to be scored. `read_judges` reads the plain table of
several, with each model's name as `annotator_id`.
"""

import math
import os
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from acal.data.annotations import MOST_JUDGES, Annotations, Floats, Judges
from acal.data.questions import Question
from acal.errors import AcalError, Note, Use
from acal.formats.cells import convert, listing, tidy
from acal.formats.columns import ANNOTATOR, ITEM, LABEL, Role, key, keys, lookup
from acal.formats.containers.opening import Input, open_table
from acal.formats.containers.table import Table, first_row
from acal.formats.labels import label_key, usual_spellings
from acal.formats.layouts.identifiers import read_ids
from acal.formats.pseudonyms import is_pseudonym
from acal.formats.redaction import emails_in

_PREFIX = re.compile(r"^(p|prob|proba|probability|score|share|pred)[_. ]", re.IGNORECASE)
_ROUNDING_PER_LABEL = 0.005 + 1e-9
_MOST_ROUNDING = 0.05
_MISSPELT_SHARE, _MISSPELT_ROWS = 0.1, 5
_NO_LABEL = frozenset({"", "na", "n/a", "nan", "null", "none", "<na>", "-", "skip", "skipped"})
_HARD_LABEL = Role(
    "the predicted labels",
    None,
    (keys("prediction predicted predicted_label pred"), *LABEL.tiers),
)
_JUDGE = Role(
    "the models' names",
    None,
    (
        ANNOTATOR.tiers[0],
        keys("model model_name llm"),
        keys("model_version"),
        *ANNOTATOR.tiers[1:4],
    ),
)


def read_predictions(
    source: Input, question: Question, notes: list[Note] | None = None
) -> pd.DataFrame:
    """Probabilities by item id, with a column for each label in the question's order.

    A hard label is read as certainty. Rows that miss a sum of 1 only by rounding are rescaled;
    anything else is refused. What counts as no answer is added to `notes`.
    """
    table = _open_predictions(source)
    if asked := lookup(_other_columns(table, question), "question"):
        own = _about(table, asked, question)
        table.frame = table.frame[own] if own.any() else table.frame
    ids = _read_item_ids(table, _item_column(table, question))
    values = _distributions(table, question, [] if notes is None else notes)
    frame = pd.DataFrame(values, ids.index, list(question.labels))
    kept = frame.any(axis="columns") & ~frame.join(ids.rename(None).to_frame()).duplicated()
    if (again := ids[kept].duplicated()).any():
        row = first_row(again)
        raise table.error(
            row,
            f"item {ids[row]} has a second, different prediction. Keep one.",
            Use("Or give a table of several models", judges=...),
        )
    return frame[kept].set_axis(pd.Index(ids[kept], dtype=str, name="item_id"))


def judges_for(
    annotations: Annotations, source: Input | Sequence[Input], question: str | None = None
) -> Judges:
    """The judges of the named question, or the first, over the items of its `votes`."""
    asked = annotations.question(question)
    return judges_by_question(annotations, source, [asked])[asked.name]


def judges_by_question(
    annotations: Annotations, source: Input | Sequence[Input], questions: Sequence[Question]
) -> dict[str, Judges]:
    """`read_judges` over the annotations' items, which the table may know by their earlier ids."""
    own = annotations.imported_ids()
    earlier = dict(zip(own, own.index, strict=True))
    items, people = annotations.items.index.tolist(), annotations.annotators.index.tolist()
    return read_judges(source, questions, items, earlier, people)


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
    notes: list[Note] = []
    for part in parts:
        whole = _open_predictions(part)
        name = "model" if isinstance(part, pd.DataFrame) else Path(part).stem
        _refuse_answers(whole, questions[0], name, annotators)
        for question, table in _by_question(whole, questions).items():
            item = _items(table, question, item_ids, source_ids or {}, notes)
            frame = pd.DataFrame(_distributions(table, question, notes), index=item.index)
            frame = frame.assign(judge=_names(table, question, name), item=item)
            frame = _weighted(table, question, frame)
            rows.setdefault(question, []).append(frame[item >= 0])
    if not rows:
        raise AcalError("No models' labels were given.", Use("Name their table", judges=...))
    return {
        question.name: _gathered(question, pd.concat(frames), tuple(item_ids), notes)
        for question, frames in rows.items()
    }


def _open_predictions(source: Input) -> Table:
    if isinstance(source, pd.DataFrame) and not any(str(name) in ITEM for name in source.columns):
        source = source if source.index.name else source.rename_axis("item_id")
    return open_table(source)


def _about(table: Table, column: str, question: Question) -> pd.Series:
    """Which rows name the question in `column`."""
    return convert(table.frame[column], lambda name: key(tidy(name))) == key(question.name)


def _other_columns(table: Table, question: Question) -> list[str]:
    """The columns that hold no probabilities."""
    taken = _probability_columns(table, question).values()
    return [name for name in table.columns if name not in taken]


def _item_column(table: Table, question: Question) -> str:
    rest = _other_columns(table, question)
    item = ITEM.find(table.name, rest) or lookup(rest, "source_id") or lookup(rest, "Unnamed: 0")
    if item is None or table.frame.empty:
        raise AcalError(
            f"{table.name} needs a column item_id and a row for each item. "
            f"It has {len(table.frame):,} rows and the columns {listing(table.columns)}."
        )
    return item


def _read_item_ids(table: Table, column: str) -> pd.Series:
    ids = read_ids(table, column)
    if (ids == "").any():
        raise table.error(first_row(ids == ""), "the item id is empty. Fill it in, or remove it.")
    return ids


def _distributions(table: Table, question: Question, notes: list[Note]) -> Floats:
    """Each row's probabilities, or else its hard label as certainty, or else zeros."""
    found = _probability_columns(table, question)
    columns = [column for column in found.values() if column]
    rest = _other_columns(table, question)
    hard = _HARD_LABEL.find(table.name, rest) or lookup(rest, question.name)
    if len(columns) < len(found):
        if hard is None:
            absent = [label for label, column in found.items() if column is None]
            raise AcalError(
                f"{table.name} has no column for {listing(absent)}. It needs item_id and either "
                f"a column of probabilities for each label of {question.name!r}, or a column "
                f"'label'; it has {listing(table.columns)}."
            )
        return _hard_labels(table, table.tidy(hard), question, notes)
    blank = np.logical_and.reduce([_is_blank(table.frame[column]) for column in columns])
    values = np.zeros((len(blank), len(columns)))
    values[~blank] = _normalised(table, table.frame.loc[~blank, columns], question)
    if hard is not None:
        values[blank] = _hard_labels(table, table.tidy(hard)[blank], question, notes)
    return values


def _probability_columns(table: Table, question: Question) -> dict[str, str | None]:
    # As acal's own predictions have them, beside columns whose names a label could have too.
    if all(f"p_{label}" in table.columns for label in question.labels):
        return {label: f"p_{label}" for label in question.labels}
    by_key = {label_key(_PREFIX.sub("", name)): name for name in table.columns}
    by_key |= {label_key(name): name for name in table.columns}
    return {
        label: label if label in table.columns else by_key.get(label_key(label))
        for label in question.labels
    }


def _hard_labels(table: Table, cells: pd.Series, question: Question, notes: list[Note]) -> Floats:
    labels = question.labels
    alike = Counter(map(label_key, labels))
    position = dict.fromkeys(_NO_LABEL - alike.keys(), len(labels))
    position |= {label_key(x): at for at, x in enumerate(labels) if alike[label_key(x)] == 1}
    found = convert(
        cells,
        lambda cell: at if (at := question.position(cell)) >= 0 else position.get(label_key(cell)),
    )
    if len(strays := cells[found.isna()]):
        _check_strays(table, strays, int((found.notna() & (found != len(labels))).sum()), question)
        notes.append(
            Note(
                f"{table.name}: labels that {question.name!r} does not have count as no answer, "
                f"such as {listing(strays.value_counts().index, 3)}. Rows like this: "
                f"{len(strays):,}."
            )
        )
    rows = np.asarray(found.astype(float).fillna(len(labels)), dtype=np.int64)
    return np.eye(len(labels) + 1, len(labels))[rows]


def _check_strays(table: Table, strays: pd.Series, usable: int, question: Question) -> None:
    """A model rambles now and then. A common stray is an option under another name, and
    dropping it would tilt the rest."""
    counts = strays.value_counts()
    is_common = counts.iloc[0] >= max(_MISSPELT_SHARE * (usable + len(strays)), _MISSPELT_ROWS)
    if is_common or len(strays) >= usable:
        raise table.error(
            first_row(strays == counts.index[0]),
            f"{counts.index[0][:60]!r} is not a label of {question.name!r} "
            f"({listing(question.labels, 12)}). Rows like this: {len(strays):,}. Correct them, or "
            "leave the cell empty where the model gave no usable answer.",
            Use("If it is a label that no annotator used, give the whole scale", labels=...),
        )


def _is_blank(cells: pd.Series) -> pd.Series:
    return cells.isna() if pd.api.types.is_numeric_dtype(cells) else convert(cells, tidy) == ""


def _normalised(table: Table, cells: pd.DataFrame, question: Question) -> Floats:
    values = np.column_stack([_read_probabilities(table, cells[name]) for name in cells.columns])
    sums = values.sum(axis=1)
    if (off := abs(sums - 1) > min(_ROUNDING_PER_LABEL * cells.shape[1], _MOST_ROUNDING)).any():
        raise table.error(
            cells.index[off.argmax()],
            f"the probabilities add up to {sums[off][0]:.3g}, not 1. Normalise them, and check "
            f"that the labels are exactly {listing(question.labels, 12)}.",
            Use("To have others, declare them", labels=...),
        )
    return np.asarray(values / sums[:, None])


def _read_probabilities(table: Table, cells: pd.Series) -> pd.Series:
    """One column's cells as numbers from 0 to 1."""
    is_numeric = pd.api.types.is_numeric_dtype(cells)
    values = (cells if is_numeric else convert(cells, _probability)).astype(float)
    if (wrong := ~values.between(0, 1 + 1e-6)).any():
        row = first_row(wrong)
        raise table.error(
            row,
            f"{tidy(cells[row])[:40]!r} under {cells.name!r} is not a probability. "
            "Give numbers from 0 to 1; apply softmax to logits first.",
        )
    return values


def _probability(cell: object) -> float:
    text = tidy(cell).replace(",", ".")
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return math.nan


def _refuse_answers(table: Table, question: Question, name: str, people: Collection[str]) -> None:
    """As a prior, answers would count twice, and their authors would be published as models."""
    columns = _other_columns(table, question)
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
    column = lookup(_other_columns(table, questions[0]), "question")
    if column is None or table.frame.empty:
        return {questions[0]: table}
    own = {question: _about(table, column, question) for question in questions}
    found = {q: replace(table, frame=table.frame[at]) for q, at in own.items() if at.any()}
    if found:
        return found
    named = table.tidy(column)
    # In question answering, that column is the text that was labelled.
    if named.nunique() > MOST_JUDGES or named.str.endswith("?").all():
        return {questions[0]: table}
    raise AcalError(
        f"{table.name} has labels for the question {listing(named.unique())}, and none for "
        f"{listing(q.name for q in questions)}. Correct the column {column!r}.",
        Use("Or pick the question", question=...),
    )


def _items(
    table: Table,
    question: Question,
    item_ids: Sequence[str],
    source_ids: Mapping[str, str],
    notes: list[Note],
) -> pd.Series:
    """Each row's position among the items, or -1."""
    column = _item_column(table, question)
    ids, known = _read_item_ids(table, column), pd.Index(item_ids)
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
                Note(
                    f"{table.name}: {column!r} is read as the {taken}, since more of those match. "
                    "To settle it, rename the column task_id or source_id."
                )
            )
        now = before if lead > 0 else now
    if (now < 0).all():
        raise AcalError(
            f"{table.name}: none of its ids matches an item. It has {listing(ids.unique(), 3)}, "
            f"and the items are {listing(item_ids[:3])}. Use the same ids in both."
        )
    if len(strays := ids[now < 0].unique()):
        notes.append(
            Note(
                f"{table.name}: labels for ids that match no item are left out "
                f"({listing(strays, 3)}). If they should count, correct the ids or add those items."
            )
        )
    return pd.Series(now, index=ids.index)


def _names(table: Table, question: Question, fallback: str) -> pd.Series:
    column = _JUDGE.find(table.name, _other_columns(table, question))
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
    column = lookup(_other_columns(table, question), "probability")
    several = rows.duplicated(["judge", "item"], keep=False)
    weight = pd.Series(1.0, index=rows.index)
    if column is not None:
        weight[several] = _read_probabilities(table, table.frame.loc[several, column])
    return rows.assign(weight=weight, repeated=several & (column is None))


def _gathered(
    question: Question, rows: pd.DataFrame, item_ids: tuple[str, ...], notes: list[Note]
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
        averaged = Note("Where a model labelled an item several times, its labels are averaged.")
        notes = [*notes, averaged]
    probabilities = totals / np.where(sums > 0, sums, 1)
    return Judges(question, tuple(names), item_ids, probabilities, tuple(dict.fromkeys(notes)))
