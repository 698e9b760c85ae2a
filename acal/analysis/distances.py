"""How much two labels differ: a matrix of labels x labels, with 0 for a label and itself."""

import math

import numpy as np

from acal.data.annotations import Floats, Indices, Judges
from acal.data.questions import Question, as_number


def nominal(labels: int) -> Floats:
    return 1 - np.eye(labels, dtype=np.float64)


def linear(positions: Floats) -> Floats:
    """The gap between two positions, as a share of the whole scale."""
    gaps: Floats = np.abs(positions[:, None] - positions) / (np.ptp(positions) or 1)
    return gaps


def quadratic(positions: Floats) -> Floats:
    return linear(positions) ** 2


def positions(question: Question) -> Floats:
    """Where the labels lie: at their numbers on an interval scale, otherwise a step apart."""
    if question.bins:
        return np.array(question.bins.centres)
    if question.scale == "interval":
        try:
            numbers = [float(label) for label in question.labels]
        except ValueError:
            numbers = [math.nan]
        if all(map(math.isfinite, numbers)):
            return np.array(numbers)
    return np.arange(len(question.labels), dtype=np.float64)


def ranks(totals: Floats) -> Floats:
    """Each label's mid-rank among all answers, given how often each was chosen."""
    middle: Floats = np.cumsum(totals, axis=-1) - totals / 2
    return middle


def krippendorff(question: Question, totals: Floats) -> Floats:
    """The distance that alpha uses on this question's scale."""
    if question.scale == "nominal":
        return nominal(len(totals))
    return quadratic(ranks(totals) if question.scale == "ordinal" else positions(question))


def weightings(question: Question) -> dict[str, Floats]:
    """The weightings that suit a question's kappa, by the suffix of their figure's name."""
    unweighted = {"": nominal(len(question.labels))}
    if question.scale == "nominal":
        return unweighted
    places = positions(question)
    return unweighted | {"_linear": linear(places), "_quadratic": quadratic(places)}


def hard_labels(probabilities: Floats, question: Question) -> Indices:
    """The likeliest label; on a scale, the one nearest to the mean."""
    if question.scale == "nominal":
        return np.asarray(probabilities.argmax(axis=1))
    value = label_values(question)
    return np.asarray(np.abs((probabilities @ value)[:, None] - value).argmin(axis=1))


def judge_labels(judges: Judges, name: str) -> Indices:
    """By item: that judge's hard label, or -1 where it gave none."""
    given = judges.probabilities[judges.names.index(name)]
    return np.where(given.any(axis=1), hard_labels(given, judges.question), -1)


def label_values(question: Question) -> Floats:
    """The labels' own numbers if they are numbers, and otherwise their places on the scale."""
    numbers = [as_number(label) for label in question.labels]
    return positions(question) if None in numbers else np.array(numbers, dtype=np.float64)


def nearness(question: Question) -> Floats:
    """From 0 to 1. Off a scale, a label is near to itself alone."""
    is_nominal = question.scale == "nominal"
    return 1 - (nominal(len(question.labels)) if is_nominal else linear(label_values(question)))
