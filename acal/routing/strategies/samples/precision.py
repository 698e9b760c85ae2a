from functools import cached_property

import numpy as np

from acal.data.annotations import Floats, Indices
from acal.routing.strategies.base import DiminishingStrategy

# A large pool is scored with a few annotators only. The annotator strategy still weighs them all.
_MOST_PAIRS = 400_000
_FEWEST_ANNOTATORS = 8
_MOST_SHARE = 0.95


class Precision(DiminishingStrategy):
    """The item whose estimate would be tightened most by the people who can still be asked."""

    reason = "one more answer would tighten the estimate of the team's opinion the most"
    needs_predictions = False

    def scores_after(self, waiting: Indices) -> Floats:
        errors, signals = self._errors_and_signals
        return worth(errors, signals, waiting * signals)

    @cached_property
    def _errors_and_signals(self) -> tuple[Floats, Floats]:
        """By item: its expected error, and the mean signal of the better half of its takers."""
        snapshot, posterior = self.snapshot, self.snapshot.reading
        items = np.flatnonzero(snapshot.routable)
        people = np.flatnonzero(snapshot.active)
        most = max(_MOST_PAIRS // max(len(items), 1), _FEWEST_ANNOTATORS)
        everyone = len(people) <= most
        if not everyone:
            people = people[np.linspace(0, len(people) - 1, most).astype(int)]
        errors, signals = np.zeros((2, len(snapshot.routable)))
        errors[items], values = posterior.errors_and_values(items, people)
        if everyone:
            values *= snapshot.free(items)[:, people]
        ranked = -np.sort(-values, axis=1)
        counted = np.arange(len(people)) < (values > 0).sum(axis=1, keepdims=True) / 2
        best = (ranked * counted).sum(axis=1) / np.maximum(counted.sum(axis=1), 1)
        signals[items] = signal(best, errors[items])
        return errors, signals


def signal(values: Floats, errors: Floats) -> Floats:
    """An answer's precision, in units of the estimate's own, from the error that it removes."""
    share = np.minimum(values / np.maximum(errors, 1e-12), _MOST_SHARE)
    return np.asarray(share / (1 - share))


def worth(errors: Floats, signals: Floats, waiting: Floats) -> Floats:
    """The error that an answer removes after others with the signal `waiting`: precisions add."""
    return np.asarray(errors * (1 / (1 + waiting) - 1 / (1 + waiting + signals)))
