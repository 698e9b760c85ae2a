"""Where the disagreement lies: by label, by item and by annotator."""

from __future__ import annotations

import numpy as np
import pandas as pd

from acal.analysis.coefficients import with_answers
from acal.data.annotations import Floats, Indices, Votes
from acal.data.distributions import entropy, soft_labels


def heat_map(counts: Floats) -> Indices:
    """How often one person chose the row's label and another the column's, on the same item.

    Each two answers are counted in both orders, so the matrix is symmetric.
    """
    pairs: Indices = (counts.T @ counts - np.diag(counts.sum(axis=0))).astype(np.int64)
    return pairs


def by_label(labels: tuple[str, ...], counts: Floats) -> pd.DataFrame:
    totals, pairs = counts.sum(axis=0), heat_map(counts)
    paired, raters = with_answers(counts, 2)
    chosen, answers = paired.sum(axis=0), raters.sum()
    split = (1 / (raters - 1)) @ (paired * (raters[:, None] - paired))
    alpha = 1 - _ratio((answers - 1) * split, chosen * (answers - chosen))
    reasons = [
        f"{'Every' if times else 'No'} answer to an item with two or more answers is this label."
        if np.isnan(value)
        else None
        for times, value in zip(chosen, alpha, strict=True)
    ]
    return pd.DataFrame(
        {
            "label": labels,
            "answers": totals.astype(np.int64),
            "prevalence": _ratio(totals, totals.sum()),
            "agreement": _ratio(pairs.diagonal(), pairs.sum(axis=1)),
            "alpha": alpha,
            "reason": reasons,
        }
    )


def by_item(votes: Votes, counts: Floats) -> pd.DataFrame:
    answers = counts.sum(axis=1).astype(np.int64)
    nats = entropy(soft_labels(counts))
    # Rounded, so that the same split of votes ties whichever labels it falls on.
    order = np.lexsort((-answers, -nats.round(12)))
    order = order[answers[order] > 0]
    return pd.DataFrame(
        {
            "item_id": pd.Index(votes.item_ids).take(order),
            "answers": answers[order],
            "entropy": nats[order],
            "counts": counts[order].astype(np.int64).tolist(),
        }
    )


def by_annotator(votes: Votes, counts: Floats) -> pd.DataFrame:
    people, labels = len(votes.annotator_ids), len(votes.question.labels)
    raters = counts.sum(axis=1)
    compared = votes.select(raters[votes.item] > 1)
    person, share = compared.annotator, 1 / (raters[compared.item] - 1)
    own = compared.annotator_counts()
    shared = own.sum(axis=1)
    others = np.zeros((people, labels))
    for label in np.flatnonzero(counts.any(axis=0)):
        by_others = counts[compared.item, label] - (compared.label == label)
        others[:, label] = np.bincount(person, by_others * share, people)
    alike = (counts[compared.item, compared.label] - 1) * share
    agreement = _ratio(np.bincount(person, alike, people), shared)
    chance = _ratio((own * others).sum(axis=1), shared**2)
    mix = votes.annotator_counts()
    table = pd.DataFrame(
        {
            "annotator_id": pd.Index(votes.annotator_ids),
            "answers": mix.sum(axis=1),
            "counts": mix.tolist(),
            "shared": shared,
            "agreement": agreement,
            "kappa": _ratio(agreement - chance, 1 - chance),
        }
    )
    table = table[table["answers"] > 0]
    return table.sort_values("answers", ascending=False, kind="stable", ignore_index=True)


def _ratio(part: Floats | Indices, whole: Floats | Indices) -> Floats:
    ratio: Floats = part / np.where(whole > 1e-12, whole, np.nan)
    return ratio
