"""The coefficients of agreement.

Each is declared once, in `COEFFICIENTS`, which the JSON, the thresholds, the terminal and the pages
all follow. Most need only `counts`: how often each item (row) got each label (column).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from acal.analysis import distances
from acal.analysis.figure import (
    NO_OVERLAP,
    ONE_LABEL,
    Figure,
    Term,
    delta_method,
    mean_share,
    proportion,
    undefined,
)
from acal.analysis.pairs import AnnotatorPairs
from acal.analysis.samples import ENOUGH_SHARED
from acal.data.annotations import Floats, Indices, Votes
from acal.data.questions import Question


class Ratings(NamedTuple):
    """What a coefficient is worked out from."""

    votes: Votes
    counts: Floats
    pairs: AnnotatorPairs

    def distance(self, weighting: str = "") -> Floats:
        return distances.weightings(self.votes.question)[weighting]


@dataclass(frozen=True, kw_only=True)
class Coefficient(Term):
    measure: Callable[[Ratings], Figure]
    short_name: str | None = None
    """By which a threshold may name it."""
    needs_order: bool = False


COEFFICIENTS = {
    "krippendorff_alpha": Coefficient(
        "Krippendorff's alpha",
        "How far the team agrees beyond chance: 1 is perfect, and 0 is no better than guessing.",
        measure=lambda given: alpha_of(given.votes),
        short_name="alpha",
    ),
    "fleiss_kappa": Coefficient(
        "Fleiss's kappa",
        "Agreement beyond chance for the whole team, counting exact matches only.",
        measure=lambda given: fleiss_kappa(given.counts),
        short_name="fleiss",
    ),
    "cohen_kappa": Coefficient(
        "Cohen's kappa",
        "Agreement beyond chance between two people on the items they share, averaged over pairs.",
        measure=lambda given: given.pairs.kappas["cohen_kappa"],
        short_name="cohen",
    ),
    "gwet_ac1": Coefficient(
        "Gwet's AC1",
        "Agreement beyond chance that holds up when one label is far more common.",
        measure=lambda given: gwet_ac(given.counts, given.distance()),
        short_name="ac1",
    ),
    "cohen_kappa_linear": Coefficient(
        "Cohen's kappa, linear",
        "Cohen's kappa where a miss counts by its steps on the scale.",
        measure=lambda given: given.pairs.kappas["cohen_kappa_linear"],
        needs_order=True,
    ),
    "cohen_kappa_quadratic": Coefficient(
        "Cohen's kappa, quadratic",
        "Cohen's kappa where near misses count little and far ones much.",
        measure=lambda given: given.pairs.kappas["cohen_kappa_quadratic"],
        needs_order=True,
    ),
    "gwet_ac2_linear": Coefficient(
        "Gwet's AC2, linear",
        "Gwet's figure where a miss counts by its steps on the scale.",
        measure=lambda given: gwet_ac(given.counts, given.distance("_linear")),
        needs_order=True,
    ),
    "gwet_ac2_quadratic": Coefficient(
        "Gwet's AC2, quadratic",
        "Gwet's figure where near misses count little and far ones much.",
        measure=lambda given: gwet_ac(given.counts, given.distance("_quadratic")),
        needs_order=True,
    ),
    "pairwise_agreement": Coefficient(
        "Pairwise agreement",
        "How often two people gave the same answer to the same item.",
        measure=lambda given: pairwise_agreement(given.counts),
        short_name="pairwise",
        is_share=True,
    ),
    "percent_agreement": Coefficient(
        "Overall agreement",
        "The share of items with two or more answers on which everyone agreed.",
        measure=lambda given: percent_agreement(given.counts),
        short_name="percent",
        is_share=True,
    ),
}
"""By JSON key, in the order in which they are shown."""


def measure_coefficients(ratings: Ratings) -> dict[str, Figure]:
    """All that suit the question's scale."""
    is_ordered = ratings.votes.question.scale != "nominal"
    return {
        key: coefficient.measure(ratings)
        for key, coefficient in COEFFICIENTS.items()
        if is_ordered or not coefficient.needs_order
    }


def percent_agreement(counts: Floats) -> Figure:
    """The share of items with two or more answers on which everyone agreed."""
    counts, raters = with_answers(counts, 2)
    if not len(counts):
        return undefined(NO_OVERLAP)
    return proportion(float((counts.max(axis=1) == raters).mean()), len(counts))


def pairwise_agreement(counts: Floats) -> Figure:
    """The chance that two answers to one item are the same, averaged over items."""
    counts, raters = with_answers(counts, 2)
    if not len(counts):
        return undefined(NO_OVERLAP)
    return mean_share(_row_dot(counts, counts - 1) / (raters * (raters - 1)))


def fleiss_kappa(counts: Floats) -> Figure:
    """Fleiss's kappa in Gwet's form, which takes any number of answers to an item."""
    counts, raters = with_answers(counts, 1)
    if not (raters > 1).any():
        return undefined(NO_OVERLAP)
    if counts.any(axis=0).sum() < 2:
        return undefined(ONE_LABEL, int((raters > 1).sum()))
    shares = counts / raters[:, None]
    chance = 1 - shares @ shares.mean(axis=0)
    observed = _disagreement(counts, raters, distances.nominal(counts.shape[1]))
    return _against_chance(observed, raters, chance.mean(), 2 * (chance - chance.mean()))


def gwet_ac(counts: Floats, distance: Floats) -> Figure:
    """Gwet's AC1, or AC2 when `distance` is graded. Unused labels count towards chance."""
    counts, raters = with_answers(counts, 1)
    labels = counts.shape[1]
    if not (raters > 1).any():
        return undefined(NO_OVERLAP)
    if labels < 2:
        reason = "Only one label is known. Declare the whole scale."
        return undefined(reason, int((raters > 1).sum()))
    shares = counts / raters[:, None]
    guessing = (1 - distance).sum() / (labels * (labels - 1))
    chance = 1 - guessing * (1 - shares @ shares.mean(axis=0))
    if chance.mean() < 1e-12:
        reason = "All labels stand for the same number, so nobody could disagree."
        return undefined(reason, int((raters > 1).sum()))
    observed = _disagreement(counts, raters, distance)
    return _against_chance(observed, raters, chance.mean(), 2 * (chance - chance.mean()))


def alpha_of(votes: Votes) -> Figure:
    """On the exact numbers, where the labels are bins of them."""
    if votes.number is None:
        return krippendorff_alpha(votes.item_counts().astype(np.float64), votes.question)
    return interval_alpha(votes.item, votes.number)


def krippendorff_alpha(counts: Floats, question: Question) -> Figure:
    """Krippendorff's alpha on the question's scale; ordinal means his rank distance."""
    counts, raters = with_answers(counts, 2)
    if not len(counts):
        return undefined(NO_OVERLAP)
    totals = np.ones(len(counts)) @ counts
    answers = totals.sum()
    distance = distances.krippendorff(question, totals)
    expected = totals @ distance @ totals
    if expected <= 0:
        return undefined(ONE_LABEL, len(counts))
    by_item = _disagreement(counts, raters, distance) * raters
    ratio, influence = _disagreement_ratio(by_item, counts @ (distance @ totals), raters)
    if question.scale == "ordinal":
        # An item also moves the ranks, and with them every distance.
        ranks = distances.ranks(totals)
        gaps = 4 * (ranks[:, None] - ranks) / np.ptp(ranks) ** 2
        together = counts.T @ (counts / (raters - 1)[:, None])
        slope = ratio * totals * (gaps @ totals) - (answers - 1) * (together * gaps).sum(axis=1)
        influence += counts @ distances.ranks(slope[::-1])[::-1] / expected
    return delta_method(1 - ratio, influence, len(counts), 1 - totals @ totals / answers**2)


def interval_alpha(item: Indices, number: Floats) -> Figure:
    """Alpha on exact numbers, however many different ones there are."""
    paired = np.bincount(item)[item] > 1
    if not paired.any():
        return undefined(NO_OVERLAP)
    item = np.unique(item[paired], return_inverse=True)[1]
    totals = np.unique(number[paired], return_counts=True)[1].astype(np.float64)
    number = number[paired] / (np.abs(number[paired]).max() or 1)
    number -= number.mean()
    raters = np.bincount(item).astype(np.float64)
    within = np.bincount(item, (number - (np.bincount(item, number) / raters)[item]) ** 2)
    from_all = len(number) * np.bincount(item, number**2) + raters * (number @ number)
    return clustered_alpha(2 * raters * within / (raters - 1), from_all, raters, totals)


def clustered_alpha(within: Floats, from_all: Floats, sizes: Floats, totals: Floats) -> Figure:
    """Alpha from sums over each item, which may hold many units, such as tokens.

    `within` is the disagreement observed in an item, `from_all` that of its `sizes` values with
    every value in the data, and `totals` counts each distinct value.
    """
    if np.count_nonzero(totals) < 2:
        return undefined(ONE_LABEL, len(sizes))
    ratio, influence = _disagreement_ratio(within, from_all, sizes)
    return delta_method(1 - ratio, influence, len(sizes), 1 - totals @ totals / sizes.sum() ** 2)


def _disagreement_ratio(within: Floats, from_all: Floats, sizes: Floats) -> tuple[float, Floats]:
    """Observed over expected disagreement, and how far each item moves alpha."""
    others, expected = sizes.sum() - 1, from_all.sum()
    ratio = float(others * within.sum() / expected)
    return ratio, ratio * (2 * from_all / expected - sizes / others) - others * within / expected


def with_answers(counts: Floats, at_least: int) -> tuple[Floats, Floats]:
    """The rows with so many answers, and how many each has."""
    counts = np.asarray(counts, dtype=np.float64)
    raters = counts @ np.ones(counts.shape[1])
    kept = raters >= at_least
    return (counts, raters) if kept.all() else (counts[kept], raters[kept])


def _row_dot(first: Floats, second: Floats) -> Floats:
    products: Floats = np.einsum("ij,ij->i", first, second)
    return products


def _disagreement(counts: Floats, raters: Floats, distance: Floats) -> Floats:
    """Each item's mean distance between two of its answers; 0 for a lone answer."""
    mean: Floats = _row_dot(counts @ distance, counts) / np.maximum(raters * (raters - 1), 1)
    return mean


def _against_chance(observed: Floats, raters: Floats, chance: float, pull: Floats) -> Figure:
    """1 - observed / chance. Lone answers bear only on chance, which each item moves by `pull`."""
    paired = raters > 1
    n = int(paired.sum())
    mean = observed.sum() / n
    influence = (mean / chance * pull / len(raters) - paired * (observed - mean) / n) / chance
    return delta_method(1 - mean / chance, influence, n, chance)


_BANDS = (
    (0.8, "high", "The labels hardly depend on who gave them."),
    (0.667, "substantial", "People mostly see these items alike, with some real differences."),
    (0.4, "moderate", "People share a core view but often differ, so keep every answer."),
    (0.1, "low", "The label depends much on who was asked, so a single answer says little."),
    (-0.1, "near chance", "People agree about as often as they would by guessing."),
    (float("-inf"), "below chance", "People differ systematically; check the instructions."),
)


class Conclusion(NamedTuple):
    headline: str
    detail: str


def verdict(alpha: Figure) -> Conclusion:
    """What a value of alpha means for someone who has never met it."""
    if alpha.value is None:
        return Conclusion("Agreement cannot be measured", alpha.reason or "")
    if alpha.n < ENOUGH_SHARED:
        return Conclusion(
            "Too early to judge agreement",
            f"It takes at least {ENOUGH_SHARED} items with two or more answers.",
        )
    word, detail = _band(alpha.value)
    low, high = (_band(end)[0] for end in alpha.ci or (alpha.value, alpha.value))
    if low != high:
        detail += f" With more items it could prove anywhere from {low} to {high}."
    return Conclusion(f"Agreement is {word}", detail)


def _band(value: float) -> tuple[str, str]:
    return next((word, detail) for floor, word, detail in _BANDS if value >= floor)
