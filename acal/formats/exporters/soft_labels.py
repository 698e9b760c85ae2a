"""Each item's votes as counts and shares, beside an estimate of what the whole team would say."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from acal.analysis.groups import attribute_groups
from acal.data.annotations import Annotations, Indices, Votes
from acal.data.distributions import entropy, soft_labels
from acal.data.privacy import SMALLEST_GROUP, smallest_group
from acal.errors import AcalError, Note, Use
from acal.formats.cells import listing
from acal.formats.columns import lookup
from acal.formats.dataset import SPAN_PLACE, Dataset, Format
from acal.formats.spreadsheet import write_csv
from acal.numbers import count

_CAMP = "camp"


def write(dataset: Dataset, path: Path) -> None:
    annotations = dataset.annotations
    if not annotations.questions and (dataset.by or annotations.spans is None):
        raise AcalError(
            "These annotations answer no question, so they have no soft labels"
            f"{' by group' * bool(dataset.by)}.",
            Use("Export every answer as csv", format="csv"),
        )
    asked = (annotations.votes(question.name) for question in annotations.questions)
    parts = [part for votes in asked for part in _of_question(dataset, votes)]
    if annotations.spans is not None and dataset.by:
        dataset.notes.append(Note("Spans are not split by group, and are left out."))
    elif annotations.spans is not None:
        parts.append(_of_spans(dataset, annotations.spans))
    if not parts:
        raise AcalError(
            f"Split by {dataset.by!r}, the votes would tell of fewer than "
            f"{smallest_group(not dataset.pseudonymous)} annotators, so there is nothing to write. "
            "Group them by something else."
        )
    table = pd.concat(parts, ignore_index=True).join(dataset.data(), on="item_id")
    write_csv(table, path)


def _of_question(dataset: Dataset, votes: Votes) -> Iterator[pd.DataFrame]:
    """A group has a row for every answered item: its estimate does not need its own votes.

    With a judge, every item has a row, and says what its estimate rests on.
    """
    # Imported here: it needs scipy, which would slow every other format.
    from acal.analysis.estimates import Estimator

    name, items = votes.question.name, np.unique(votes.item)
    if not len(votes):
        yield from () if dataset.by else [_rows(dataset, votes, items, {})]
        return
    judges, everything = dataset.judges.get(name), dataset.annotations.items.index
    estimator = dataset.estimators.get(name) or Estimator.of(
        dataset.annotations, name, whole=judges is not None
    )
    estimator, grounds = estimator.with_judges(judges), pd.DataFrame(index=everything)
    if estimator.judged.any():
        items = np.flatnonzero(everything.isin(estimator.votes.item_ids))
        grounds = _grounds(dataset, votes, pd.Index(estimator.votes.item_ids)[estimator.judged])
    if not dataset.by:
        table = estimator.table().join(grounds)
        yield _rows(dataset, votes, items, {}).join(table, on="item_id")
        return
    for group, annotators in _large_groups(dataset, name, dataset.by).items():
        own = votes.select(np.isin(votes.annotator_ids, annotators)[votes.annotator])
        about = {"grouping": dataset.by, "group": group, "annotators": len(annotators)}
        table = estimator.table(annotators).join(grounds)
        yield _rows(dataset, own, items, about).join(table, on="item_id")


def _grounds(dataset: Dataset, votes: Votes, judged: pd.Index) -> pd.DataFrame:
    """By item: what its estimate rests on, and the label of a judge that it was left to."""
    ids, handover = dataset.annotations.items.index, dataset.annotations.handover
    answered, name = votes.item_counts().any(axis=1), votes.question.name
    basis = np.select([answered, ids.isin(judged)], ["answers", "model only"], "other tasks only")
    grounds = pd.DataFrame({"rests_on": basis}, index=ids)
    if handover:
        grounds["left_to"] = pd.Series(handover.judge, handover.labels.index)
        grounds["left_to_label"] = handover.labels.get(name)
    if bare := int((~answered).sum()):
        dataset.notes.append(
            Note(
                f"On {name!r}, the estimates of {count(bare, 'item')} rest on no person's answer. "
                "The column rests_on says which."
            )
        )
    return grounds


def _large_groups(dataset: Dataset, question: str, by: str) -> dict[str, list[str]]:
    """The annotators of each group that may be shown. The others are noted."""
    annotations = replace(dataset.annotations, annotators=dataset.attributes)
    group = _groups(annotations, question, by)
    shown = group.dropna()
    # A camp tells nothing that its members' rows do not.
    if lookup(map(str, dataset.attributes.columns), by):
        # Subtracting the groups from the team gives the rest, so that must not be small either.
        shown = group[dataset.publishable(group.to_frame()).notna().all(axis="columns")]
    if withheld := group.count() - shown.count():
        dataset.notes.append(
            Note(
                f"So that no figure is of fewer than {SMALLEST_GROUP} annotators, {withheld:,} of "
                f"{len(group):,} are in no group on {question!r}."
            )
        )
    if group.nunique() == 1:
        dataset.notes.append(Note(f"On {question!r}, there is only one group by {by!r}."))
    return {str(name): list(own.index) for name, own in shown.groupby(shown, observed=True)}


def _groups(annotations: Annotations, question: str, by: str) -> pd.Series:
    """The group of everyone who answered the question. An attribute named "camp" wins."""
    attributes = annotations.annotators
    if column := lookup(map(str, attributes.columns), by):
        group = pd.Series(attribute_groups(attributes[column]), index=attributes.index)
    elif by.lower() in (_CAMP, "camps"):
        from acal.analysis.camps import find_camps  # It needs scipy too.

        group = find_camps(annotations, question).membership
    else:
        raise AcalError(
            f"Annotators have no attribute {by!r} to group them by. "
            f"Choose one of: {listing([_CAMP, *attributes.columns], 20)}.",
            Use("Give more attributes", annotator_info=...),
        )
    voters = annotations.rows(question)["annotator_id"].unique()
    return group.reindex(attributes.index[attributes.index.isin(voters)])


def _rows(dataset: Dataset, votes: Votes, items: Indices, about: dict[str, Any]) -> pd.DataFrame:
    counts, labels = votes.item_counts()[items], list(votes.question.labels)
    answers = counts.sum(axis=1)
    shares = np.full(counts.shape, np.nan)
    shares[answers > 0] = soft_labels(counts[answers > 0])
    ids = dataset.annotations.items.index[items]
    table = dataset.described(pd.DataFrame({"item_id": ids, "question": votes.question.name}))
    nats = np.where(answers > 0, entropy(np.nan_to_num(shares)), np.nan)
    table = table.assign(**about, annotations=answers, entropy=nats)
    if votes.number is not None:
        exact = pd.Series(votes.number).groupby(votes.item).agg(["mean", "std"]).reindex(items)
        table = table.assign(mean=exact["mean"].to_numpy(), sd=exact["std"].to_numpy())
    parts = [
        table,
        pd.DataFrame(counts, columns=labels).add_prefix("count_"),
        pd.DataFrame(shares, columns=labels).add_prefix("share_"),
    ]
    return pd.concat(parts, axis="columns")


def _of_spans(dataset: Dataset, spans: pd.DataFrame) -> pd.DataFrame:
    """Each distinct span, with the share of its item's annotators who marked just that."""
    same = spans.groupby(["item_id", "question", "label", "start", "end"], sort=False)
    rows = same.agg(span_text=("span_text", "first"), marked_by=("annotator_id", "nunique"))
    rows = rows.reset_index()
    answers = rows["item_id"].map(dataset.annotations.answers()["item_id"].value_counts())
    about = dataset.described(rows[["item_id", "question"]]).assign(annotations=answers)
    marks = rows[["label", *SPAN_PLACE, "marked_by"]].assign(share=rows["marked_by"] / answers)
    return pd.concat([about, marks], axis="columns")


FORMAT = Format(
    "Each item's votes, and what the whole team would say",
    ".csv",
    write,
    holds_attributes=False,
    aggregates=True,
)
