"""Several files as one: each person's latest answer, and each item once."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from acal.data.results import chosen_values
from acal.errors import Note
from acal.formats.cells import convert, distinct, listing
from acal.formats.labels import Declared, attribute_values
from acal.formats.layouts.extract import RESULT, TICK_SEPARATOR, Extract
from acal.formats.layouts.tabular import LARGE_PART

ANSWER_KEY = ["item_id", "annotator_id", "question"]


def merge_answers(
    extracts: Sequence[Extract], notes: list[Note], left_out: Counter[str]
) -> pd.DataFrame:
    """All files' answers, with `file` as the position of their own."""
    parts = [
        # Of two exports of one answer, the full JSON knows more.
        extract.answers.assign(file=np.int32(n), is_full="row" not in extract.answers)
        for n, extract in enumerate(extracts)
    ]
    answers = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    if not_answers := set().union(*(extract.not_answers for extract in extracts)):
        answers = answers[~answers.reindex(columns=["annotation_id"]).isin(not_answers).iloc[:, 0]]
    if discarded := discarded_items(extracts):
        notes.append(Note(f"Discarded tasks are left out: {listing(sorted(discarded))}."))
        left_out["discarded task"] += len(discarded)
        answers = answers[~answers["item_id"].isin(discarded)]
    # As Arrow strings, ids are much quicker to group.
    return _join_spellings(answers.astype({"item_id": str, "annotator_id": str}), notes)


def discarded_items(extracts: Sequence[Extract]) -> set[str]:
    return set().union(*(extract.discarded for extract in extracts))


def merge_questions(extracts: Sequence[Extract], answers: pd.DataFrame) -> dict[str, Declared]:
    """The fullest account of each question that any file gives."""
    merged: dict[str, Declared] = {}
    for extract in extracts:
        for name, new in extract.questions.items():
            old = merged.get(name, new)
            merged[name] = replace(
                old,
                labels=tuple(dict.fromkeys((*old.labels, *new.labels))),
                scale=old.scale or new.scale,
                multiple=old.multiple or new.multiple,
            )
    if several := [label for label in set(answers["label"].tolist()) if TICK_SEPARATOR in label]:
        for name in answers["question"][answers["label"].isin(several)].unique():
            merged[name] = replace(merged[name], multiple=True)
    return merged


def keep_latest(answers: pd.DataFrame, notes: list[Note], left_out: Counter[str]) -> pd.DataFrame:
    """One row for each item, annotator and question: the newest, or without times the last."""
    is_one_question = len(distinct(answers["question"])) == 1
    repeated = answers[
        answers.duplicated(ANSWER_KEY[:2] if is_one_question else ANSWER_KEY, keep=False)
    ]
    if repeated.empty:
        return answers
    order = pd.DataFrame(index=repeated.index)
    for name in ("created_at", "updated_at"):
        if name in repeated:
            times = repeated[name]
            order["time"] = times.fillna(order["time"]) if "time" in order else times
    if RESULT in repeated:
        order["full"] = repeated["is_full"]
        repeated = repeated.assign(
            label=convert(repeated[RESULT], lambda r: str(sorted(chosen_values(r).items())))
        )
    elif "random" in repeated:
        order["routed"] = repeated["random"].notna()
    if not order.columns.empty:
        repeated = repeated.loc[
            order.sort_values(list(order.columns), kind="stable", na_position="first").index
        ]
    older = repeated[repeated.duplicated(ANSWER_KEY, keep="last")]
    changed = len(repeated.drop_duplicates([*ANSWER_KEY, "label"])) - (len(repeated) - len(older))
    first = older.iloc[0]
    left_out["repeated answer"] += len(older)
    notes.append(
        Note(
            f"Repeated answers count once, the latest: {len(older):,} left out, {changed:,} of "
            f"them with another label (the first repeat is on item {first['item_id']})."
            + " If they are several labels of one answer, put them in one cell, with ; between."
            * (changed > max(2, LARGE_PART * len(answers)))
        )
    )
    return answers.drop(index=older.index)


def overlay(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The rows and columns of both. Where both have a value, `new` wins."""
    index = old.index.append(new.index[~new.index.isin(old.index)])
    columns = {name: column.astype(object) for name, column in old.reindex(index).items()}
    for name, column in new.reindex(index).items():
        filled = column.notna() & column.ne("")
        columns[name] = column.astype(object).where(filled, columns.get(name, column))
    return pd.DataFrame(columns, index=index)


def _join_spellings(answers: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """Ann and ann are one person, unless such twins ever answer the same item."""
    counts = Counter(answers["annotator_id"].value_counts(sort=False).to_dict())
    spellings = defaultdict(list)
    for person, _ in counts.most_common():
        spellings[unicodedata.normalize("NFKC", str(person)).casefold()].append(person)
    usual = {other: names[0] for names in spellings.values() for other in names[1:]}
    if usual:
        joined = answers.assign(
            annotator_id=convert(answers["annotator_id"], lambda name: usual.get(name, name))
        )
        are_emails = all("@" in str(name) for name in usual)
        if (
            are_emails
            or joined.duplicated(ANSWER_KEY).sum() == answers.duplicated(ANSWER_KEY).sum()
        ):
            notes.append(
                Note(
                    f"Annotator ids that differ only in letter case are one person: {len(usual):,}."
                )
            )
            answers = joined
        else:
            notes.append(Note("Some annotator ids differ only in letter case, and are kept apart."))
    items = answers["item_id"].unique().tolist()
    if len(set(map(str.casefold, items))) < len(items):
        notes.append(Note("Some item ids differ only in letter case, and are kept apart."))
    return answers


def attribute_table(answered: pd.Series, tables: Sequence[pd.DataFrame | None]) -> pd.DataFrame:
    """Everyone who answered, with the attributes that the annotation files give."""
    people = pd.DataFrame(index=pd.Index(answered.unique(), dtype=object))
    merged = people
    for table in tables:
        merged = merged if table is None else overlay(merged, table)
    cells = {name: attribute_values(column) for name, column in merged.loc[people.index].items()}
    index = pd.Index(people.index, dtype=str, name="annotator_id")
    return pd.DataFrame(cells, index=people.index).set_axis(index)
