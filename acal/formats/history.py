"""A team's earlier answers to the same question, from which a new campaign can start."""

from dataclasses import replace

import numpy as np
import pandas as pd

from acal.data.annotations import Annotations, Text, Votes
from acal.data.questions import Question
from acal.errors import AcalError, Note
from acal.formats.cells import listing


def history_votes(earlier: Annotations, question: Question) -> Votes:
    """The earlier answers to the question of that name, or to the only one, on its scale."""
    names = [asked.name for asked in earlier.questions]
    if question.name not in names and len(names) != 1:
        raise AcalError(
            f"The history has no question {question.name!r}, only {listing(names)}. "
            "Give earlier answers to the same question."
        )
    votes = earlier.votes(question.name if question.name in names else None)
    own = np.array(votes.question.labels, dtype=object)
    label = pd.Index(question.labels).get_indexer(pd.Index(own))[votes.label].astype(np.int64)
    if unknown := sorted(set(own[votes.label[label < 0]])):
        raise AcalError(
            f"The history has labels that {question.name!r} does not: {listing(unknown)}. Give "
            f"earlier answers on the same scale ({listing(list(question.labels))})."
        )
    return replace(votes, question=question, label=label)


def history_texts(earlier: Annotations) -> dict[str, Text]:
    """The texts of the items that were answered, by id."""
    return {item_id: text for item_id, text in _answered(earlier).items() if any(text)}


def history_for(
    annotations: Annotations, earlier: Annotations, question: str | None = None
) -> tuple[Votes, list[Note]]:
    """The earlier answers on items that `annotations` has no answers on, and notes for the reader.

    An item is the same if it has the same id, unless both have a text and the texts differ.
    """
    votes, notes = history_votes(earlier, annotations.question(question)), []
    texts = _answered(annotations)
    repeated = np.array(
        [
            name in texts
            and not (any(text) and any(texts[name]) and set(text).isdisjoint(texts[name]))
            for name, text in zip(votes.item_ids, earlier.texts(), strict=True)
        ],
        dtype=bool,
    )
    if count := len(np.unique(votes.item[repeated[votes.item]])):
        notes.append(Note(f"Items left out of the history, as the data has them too: {count:,}."))
        votes = votes.select(~repeated[votes.item])
    if not len(votes):
        raise AcalError(
            "The history has no answers on other items than the data's. Give earlier answers on "
            "other items, with other ids."
        )
    known = annotations.annotators.index.isin(
        [votes.annotator_ids[a] for a in set(votes.annotator)]
    )
    if not known.any():
        raise AcalError(
            "None of the data's annotators is in the history. Use the same ids for them in both."
        )
    if not known.all():
        notes.append(Note(f"Annotators who are not in the history: {int((~known).sum()):,}."))
    return votes, notes


def _answered(annotations: Annotations) -> dict[str, Text]:
    """A table of texts can list items that nobody has answered."""
    answered = set(annotations.table["item_id"].unique())
    texts = zip(annotations.items.index, annotations.texts(), strict=True)
    return {item_id: text for item_id, text in texts if item_id in answered}
