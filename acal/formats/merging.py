"""Several files as one: each person's latest answer, and each item once."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from acal.errors import AcalError
from acal.formats.cells import convert, listing
from acal.formats.layouts.extract import TICK_SEPARATOR, Declared, Extract
from acal.formats.layouts.identifiers import gist
from acal.formats.text_columns import named_text_columns

_PAIR = ["item_id", "annotator_id", "question"]


def merge_answers(extracts: Sequence[Extract], notes: list[str]) -> pd.DataFrame:
    """All files' answers, with `file` as the position of their own."""
    parts = [extract.answers.assign(file=np.int32(n)) for n, extract in enumerate(extracts)]
    answers = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    if not_answers := set().union(*(extract.not_answers for extract in extracts)):
        answers = answers[~answers.reindex(columns=["annotation_id"]).isin(not_answers).iloc[:, 0]]
    if discarded := discarded_items(extracts):
        notes.append(f"Discarded tasks are left out: {listing(sorted(discarded))}.")
        answers = answers[~answers["item_id"].isin(discarded)]
    return _join_spellings(answers, notes)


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


def keep_latest(answers: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """One row for each item, annotator and question: the newest, or without times the last."""
    repeated = answers[answers.duplicated(_PAIR, keep=False)]
    if repeated.empty:
        return answers
    order = pd.DataFrame(index=repeated.index)
    for name in ("created_at", "updated_at"):
        if name in repeated:
            times = repeated[name]
            order["time"] = times.fillna(order["time"]) if "time" in order else times
    if "random" in repeated:
        # Of two exports of one answer, only the full JSON knows how it was routed.
        order["routed"] = repeated["random"].notna()
    if not order.columns.empty:
        repeated = repeated.loc[
            order.sort_values(list(order.columns), kind="stable", na_position="first").index
        ]
    older = repeated[repeated.duplicated(_PAIR, keep="last")]
    changed = len(repeated.drop_duplicates([*_PAIR, "label"])) - (len(repeated) - len(older))
    first = older.iloc[0]
    notes.append(
        f"Repeated answers count once, the latest: {len(older):,} left out, {changed:,} of them "
        f"with another label (the first repeat is on item {first['item_id']})."
    )
    return answers.drop(index=older.index)


def merge_items(tables: Sequence[tuple[str, pd.DataFrame]], notes: list[str]) -> pd.DataFrame:
    """All items in order of appearance. Later files overrule earlier ones, but not with blanks."""
    merged = tables[0][1]
    for name, items in tables[1:]:
        shared = merged.index.intersection(items.index)
        for column in named_text_columns([c for c in items.columns if c in merged]):
            old, new = (convert(table.loc[shared, column], gist) for table in (merged, items))
            differing = shared[((old != new) & (old != "") & (new != "")).to_numpy(dtype=bool)]
            if len(differing) * 2 > len(shared):
                raise AcalError(
                    f"{name} uses the ids of an earlier file for other texts, as with item "
                    f"{differing[0]}. Give each text its own id, or read the files separately."
                )
            if len(differing):
                notes.append(f"{name} has a newer text for the items {listing(differing)}.")
        merged = overlay(merged, items)
    return merged


def overlay(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The rows and columns of both. Where both have a value, `new` wins."""
    index = old.index.append(new.index[~new.index.isin(old.index)])
    columns = {name: column.astype(object) for name, column in old.reindex(index).items()}
    for name, column in new.reindex(index).items():
        filled = column.notna() & column.ne("")
        columns[name] = column.astype(object).where(filled, columns.get(name, column))
    return pd.DataFrame(columns, index=index)


def _join_spellings(answers: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Ann and ann are one person, unless such twins ever answer the same item."""
    counts = Counter(answers["annotator_id"].tolist())
    spellings = defaultdict(list)
    for person, _ in counts.most_common():
        spellings[unicodedata.normalize("NFKC", person).casefold()].append(person)
    usual = {other: names[0] for names in spellings.values() for other in names[1:]}
    if usual:
        joined = answers.assign(
            annotator_id=convert(answers["annotator_id"], lambda name: usual.get(name, name))
        )
        are_emails = all("@" in name for name in usual)
        if are_emails or joined.duplicated(_PAIR).sum() == answers.duplicated(_PAIR).sum():
            notes.append(
                f"Annotator ids that differ only in letter case are one person: {len(usual):,}."
            )
            answers = joined
        else:
            notes.append("Some annotator ids differ only in letter case, and are kept apart.")
    items = set(answers["item_id"].tolist())
    if len(set(map(str.casefold, items))) < len(items):
        notes.append("Some item ids differ only in letter case, and are kept apart.")
    return answers
