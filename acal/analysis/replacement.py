"""The alternative annotator test (Calderon, Reichart and Dror, ACL 2025).

Each annotator is left out in turn, and they and the judge are scored against the remaining
annotators, item by item. The judge can replace the annotator if a one-sided t-test finds the
annotator's share of wins less than epsilon above the judge's.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from acal.analysis import distances
from acal.data.annotations import Floats, Indices, Mask, Votes
from acal.data.questions import Question, as_number

FEWEST_ITEMS = 30
FALSE_DISCOVERY_RATE = 0.05
PASSING_RATE = 0.5


@dataclass(frozen=True, eq=False)
class Contests:
    """A row for each annotator. A tie is a win for both."""

    items: Indices
    judge_wins: Floats
    """As a share of their items."""
    annotator_wins: Floats
    variance: Floats
    """Of the annotator's win less the judge's, over their items."""

    def p_values(self, epsilon: float, growth: float = 1) -> Floats:
        """NaN for those with too few items. `growth` supposes so many times the items."""
        items = np.where(self.items * growth >= FEWEST_ITEMS, self.items * growth, np.nan)
        error = np.sqrt(np.maximum(self.variance, 1e-18) / items)
        return np.asarray(
            stdtr(items - 1, (self.annotator_wins - self.judge_wins - epsilon) / error)
        )

    def winning_rate(self, epsilon: float, growth: float = 1) -> float | None:
        p_values = self.p_values(epsilon, growth)
        tested = np.isfinite(p_values)
        return float(rejected(p_values)[tested].mean()) if tested.any() else None


def contests(votes: Votes, probabilities: Floats) -> Contests:
    """`votes` are those on items that have two or more, and a row of the judge's probabilities."""
    guess = hard_labels(probabilities, votes.question)[votes.item]
    counts = votes.item_counts()
    if votes.question.scale == "nominal":
        own = counts[votes.item, votes.label] - 1.0
        judged = counts[votes.item, guess] - 1.0 * (guess == votes.label)
    else:
        # The lower RMSE to the others is that of the label nearer to their mean.
        value = label_values(votes.question)
        others = ((counts @ value)[votes.item] - value[votes.label]) / (
            counts.sum(axis=1)[votes.item] - 1
        )
        own, judged = (-np.abs(value[label] - others) for label in (votes.label, guess))
    tie = np.isclose(own, judged, rtol=0, atol=1e-9)
    annotator_won, judge_won = tie | (own > judged), tie | (judged > own)

    items = np.bincount(votes.annotator, minlength=len(votes.annotator_ids))
    judge_wins, annotator_wins, decided = (
        np.bincount(votes.annotator, won, len(items)) / np.maximum(items, 1)
        for won in (judge_won, annotator_won, ~tie)
    )
    variance = (decided - (annotator_wins - judge_wins) ** 2) * items / np.maximum(items - 1, 1)
    return Contests(items, judge_wins, annotator_wins, variance)


def rejected(p_values: Floats) -> Mask:
    """Benjamini and Yekutieli's correction, over those that are not NaN."""
    ordered = np.sort(p_values[np.isfinite(p_values)])
    rank = np.arange(1, len(ordered) + 1)
    passed = ordered[ordered * len(ordered) * (1 / rank).sum() <= rank * FALSE_DISCOVERY_RATE]
    return np.asarray(p_values <= passed.max(initial=-1))


def hard_labels(probabilities: Floats, question: Question) -> Indices:
    """The likeliest label; on a scale, the one nearest to the mean."""
    if question.scale == "nominal":
        return np.asarray(probabilities.argmax(axis=1))
    value = label_values(question)
    return np.asarray(np.abs((probabilities @ value)[:, None] - value).argmin(axis=1))


def label_values(question: Question) -> Floats:
    """The labels' own numbers if they are numbers, and otherwise their places on the scale."""
    numbers = [as_number(label) for label in question.labels]
    return distances.positions(question) if None in numbers else np.array(numbers, dtype=np.float64)
