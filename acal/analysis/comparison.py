"""Predictions scored beside the constant prior, without which no score can be judged."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from acal.analysis.breakdown import records
from acal.analysis.distributions import SoftLabelScale, soft_labels
from acal.analysis.evaluation import ENOUGH_ANSWERS, Scores, evaluate_votes
from acal.data.annotations import Floats, Judges, Votes
from acal.data.questions import Question
from acal.errors import AcalError

PriorSource = Literal["training", "unscored", "scored"]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The `scores` of some predictions, and those of the `prior`: one label mix for every item."""

    question: Question
    method: str
    """What was scored against what, in a sentence."""
    soft_labels: SoftLabelScale
    scores: Scores
    prior: Scores
    prior_from: PriorSource
    """Whose answers the prior's mix came from: training items, unscored items, or scored ones."""
    notes: tuple[str, ...]
    judges: dict[str, Scores] = field(default_factory=dict)
    """Outside models by name, each on those of the scored items that it labelled."""

    def to_dict(self) -> dict[str, Any]:
        """What `acal evaluate --json` prints."""
        people = self.scores.by_annotator
        return {
            "question": self.question.name,
            "method": self.method,
            "soft_labels": self.soft_labels,
            "items": self.scores.items,
            "annotators": self.scores.annotators,
            "annotations": self.scores.annotations,
            **self.scores.to_dict(),
            "prior": self.prior.to_dict(),
            "prior_from": self.prior_from,
            "judges": [
                {"name": name, "items": scores.items, **scores.to_dict()}
                for name, scores in self.judges.items()
            ],
            "notes": list(self.notes),
            "worst_off": people.loc[people["worst_off"], "annotator_id"].tolist(),
            "by_annotator": records(people),
        }


def compare_with_prior(
    votes: Votes,
    probabilities: Floats,
    prior: Floats,
    *,
    method: str,
    prior_from: PriorSource = "training",
    personal: Floats | None = None,
    scale: SoftLabelScale = "shares",
    notes: tuple[str, ...] = (),
    judges: Judges | None = None,
) -> Evaluation:
    """Score `probabilities` (items x labels), `prior` (one row) and `judges` on the same votes."""
    scores = evaluate_votes(votes, probabilities, personal=personal, scale=scale)
    return Evaluation(
        question=votes.question,
        method=method,
        soft_labels=scale,
        scores=scores,
        prior=evaluate_votes(votes, prior, scale=scale),
        prior_from=prior_from,
        notes=(*notes, *(judges.notes if judges else ()), *_cautions(votes, scores, prior_from)),
        judges=_score_judges(votes, judges, scale) if judges else {},
    )


def _score_judges(votes: Votes, judges: Judges, scale: SoftLabelScale) -> dict[str, Scores]:
    judges = judges.for_items(votes.item_ids)
    return {
        name: evaluate_votes(votes.select(covered[votes.item]), rows, scale=scale)
        for name, rows, covered in zip(
            judges.names, judges.probabilities, judges.covered, strict=True
        )
        if covered[votes.item].any()
    }


def evaluate_table(
    votes: Votes,
    predictions: pd.DataFrame,
    scale: SoftLabelScale = "shares",
    judges: Judges | None = None,
) -> Evaluation:
    """Score a table of probabilities, indexed by item id, on the items that it covers."""
    row = predictions.index.get_indexer(pd.Index(votes.item_ids))
    covered = row[votes.item] >= 0
    scored, unscored = votes.select(covered), votes.select(~covered)
    if len(votes) and not len(scored):
        raise AcalError(
            "No labelled item has a prediction. The item_id columns must hold the same ids, but "
            f"the annotations have {votes.item_ids[votes.item[0]]!r} and the predictions "
            f"{repr(predictions.index[0]) if len(predictions) else 'none'}."
        )
    items, left_out = len(np.unique(scored.item)), len(np.unique(unscored.item))
    notes = []
    if left_out:
        notes.append(f"Labelled items without a prediction were not scored: {left_out:,}.")
    if unlabelled := len(predictions) - items:
        notes.append(f"Predictions for items without an answer were ignored: {unlabelled:,}.")
    if (predictions.max(axis="columns") == 1).all():
        notes.append(
            "The predictions are hard labels, which claim certainty. Read F1 and accuracy: JS "
            "counts every split vote against them, and cross-entropy means nothing."
        )
    independent = len(unscored) >= ENOUGH_ANSWERS
    return compare_with_prior(
        scored,
        predictions.to_numpy(dtype=np.float64)[row],
        label_prior(unscored if independent else scored, scale, smoothed=independent),
        method="The given predictions, scored on the labelled items that they cover.",
        prior_from="unscored" if independent else "scored",
        scale=scale,
        notes=tuple(notes),
        judges=judges,
    )


def label_prior(votes: Votes, scale: SoftLabelScale = "shares", *, smoothed: bool = True) -> Floats:
    """The mean soft label. Smoothing adds one evenly split item, so no label is impossible."""
    counts = votes.item_counts()
    total = soft_labels(counts[counts.any(axis=1)], scale).sum(axis=0)
    return soft_labels(total + smoothed / len(total))


def _cautions(votes: Votes, scores: Scores, prior_from: PriorSource) -> list[str]:
    cautions = []
    if prior_from == "scored":
        cautions.append(
            "The prior's label mix comes from the very answers being scored, since too few others "
            "exist. That flatters the prior."
        )
    if scores.items < ENOUGH_ANSWERS:
        cautions.append(
            f"Only {scores.items} of the items could be scored: too few to conclude much."
        )
    if unranked := int((~scores.by_annotator["ranked"]).sum()):
        cautions.append(
            f"Annotators with fewer than {ENOUGH_ANSWERS} scored answers are not ranked: "
            f"{unranked:,} of {scores.annotators:,}. The worst-off metrics count them too, as the "
            "paper defines, and so partly reflect chance."
        )
    counts = votes.item_counts()
    most = counts.max(axis=1, keepdims=True)
    if tied := int((((counts == most) & (most > 0)).sum(axis=1) > 1).sum()):
        cautions.append(
            f"The vote is tied on {tied:,} of {scores.items:,} items. F1, accuracy, precision and "
            "recall then take the label declared first."
        )
    return cautions
