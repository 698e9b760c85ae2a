"""Separates what an item is like from who happened to label it.

Annotator a gives item i label k with probability softmax(item_i + leaning_a)[k]. Both terms are
normal random effects whose covariances are learned, so a person with few answers stays near the
average. The fit is variational EM with Newton steps.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from acal.annotations import Floats, Indices, Votes
from acal.model.crowd import row_sums, softmax, unnormalised
from acal.questions import Question

_ITEM_VARIANCE = 1.0
_LEANING_VARIANCE = 0.25
_DEFAULT_WORTH = 3.0
"""How many fully known items or people the default covariances count for."""
_LARGEST_STEP = 2.0
_TOLERANCE = 0.02
_MOST_STEPS = 25


class Ballots:
    """One question's votes as a sparse (labelled item, annotator) table."""

    def __init__(self, votes: Votes) -> None:
        counts = votes.item_counts()
        self.question = votes.question
        self.items: Indices = np.flatnonzero(counts.any(axis=1))
        self.item_counts = counts[self.items].astype(float)
        self.annotator_counts = votes.annotator_counts().astype(float)
        self.sizes = row_sums(self.item_counts)
        self._row = np.repeat(np.arange(len(self.items)), self.sizes[:, 0].astype(int))
        self._column = votes.annotator[np.argsort(votes.item, kind="stable")]
        self._starts = np.concatenate([[0], np.cumsum(self.sizes, dtype=np.int64)])

    def expected(self, logits: Floats, leanings: Floats) -> Floats:
        """By item: the counts expected of the people who voted."""
        items, people = unnormalised(logits), unnormalised(leanings)
        counts: Floats = items * (self._normalisers(items, people) @ people)
        return counts

    def by_item(self, logits: Floats, leanings: Floats) -> tuple[Floats, Floats]:
        """Expected counts, and their covariance."""
        items, people = unnormalised(logits), unnormalised(leanings)
        return _moments(items, self._normalisers(items, people), people)

    def by_annotator(self, logits: Floats, leanings: Floats) -> tuple[Floats, Floats]:
        items, people = unnormalised(logits), unnormalised(leanings)
        return _moments(people, self._normalisers(items, people).T, items)

    def _normalisers(self, items: Floats, people: Floats) -> csr_array:
        if len(items) * len(people) < 8 * len(self._row):
            totals = (items @ people.T).take(self._row * len(people) + self._column)
        else:
            totals = np.einsum("vk,vk->v", items.take(self._row, 0), people.take(self._column, 0))
        return csr_array((1 / totals, self._column, self._starts), (len(items), len(people)))


class ItemEffects:
    """The posterior of each labelled item's logits, given prior means and the votes."""

    def __init__(self, ballots: Ballots, prior: Floats, covariance: Floats) -> None:
        self.ballots = ballots
        self.prior = prior
        self.covariance = covariance
        self.mean = prior.copy()
        self.uncertainty = np.broadcast_to(covariance, (len(prior), *covariance.shape))
        self._tilt = np.zeros_like(prior)

    @property
    def logits(self) -> Floats:
        """Logits whose softmax is close to the posterior mean of the softmax."""
        return self.mean + self._tilt

    def step(self, leanings: Floats) -> float:
        """One Newton step. Returns its typical size."""
        expected, information = self.ballots.by_item(self.logits, leanings)
        step, self.uncertainty = _newton(
            self.ballots.item_counts - expected,
            information,
            self.mean - self.prior,
            self.covariance,
        )
        self.mean += step
        # The tilted bound of Knowles and Minka (2011), damped because it overshoots.
        tilt = np.einsum("ikk->ik", self.uncertainty) / 2
        tilt -= np.einsum("ikl,il->ik", self.uncertainty, softmax(self.logits))
        self._tilt += 0.6 * (tilt - self._tilt)
        return float(np.sqrt(np.mean(step**2)))

    def settle(self, leanings: Floats, *, learn_covariance: bool = False) -> None:
        for number in range(_MOST_STEPS):
            if self.step(leanings) < _TOLERANCE and number:
                return
            if learn_covariance and number:
                self.learn_covariance()

    def learn_covariance(self) -> None:
        # A lone vote cannot tell an unusual item from chance.
        rows = self.ballots.sizes[:, 0] > 1
        self.covariance = _refit_covariance(
            self.covariance,
            (self.mean - self.prior)[rows],
            self.uncertainty[rows],
            default_item_covariance(self.ballots.question),
        )


@dataclass(frozen=True, eq=False)
class Effects:
    items: ItemEffects
    leanings: Floats

    def of_other_items(self, ballots: Ballots) -> ItemEffects:
        centre = np.tile(self.items.prior[0], (len(ballots.items), 1))
        others = ItemEffects(ballots, centre, self.items.covariance)
        others.settle(self.leanings)
        return others


def fit_effects(ballots: Ballots, *, with_leanings: bool) -> Effects:
    """Fit both terms from the votes alone, with no help from the texts."""
    counts = ballots.item_counts.sum(axis=0) + 0.5
    centre = np.tile(np.log(counts / counts.sum()), (len(ballots.items), 1))
    items = ItemEffects(ballots, centre, default_item_covariance(ballots.question))
    leanings = np.zeros_like(ballots.annotator_counts)
    default = covariance = _LEANING_VARIANCE * _shape(ballots.question)
    voted = ballots.annotator_counts.any(axis=1)
    for number in range(_MOST_STEPS if len(ballots.items) else 0):
        change = items.step(leanings)
        if number:
            items.learn_covariance()
        items.prior += (items.mean - items.prior).mean(axis=0)
        if with_leanings:
            expected, information = ballots.by_annotator(items.logits, leanings)
            step, uncertainty = _newton(
                ballots.annotator_counts - expected, information, leanings, covariance
            )
            leanings += step
            # What everyone shares belongs to the items.
            shared = leanings[voted].mean(axis=0)
            leanings[voted] -= shared
            items.mean += shared
            items.prior += shared
            if number:
                covariance = _refit_covariance(
                    covariance, leanings[voted], uncertainty[voted], default
                )
        if change < _TOLERANCE and number > 2:
            break
    return Effects(items, leanings)


def default_item_covariance(question: Question) -> Floats:
    return _ITEM_VARIANCE * _shape(question)


def _shape(question: Question) -> Floats:
    """On an ordered scale, an effect mostly moves answers up or down."""
    width = len(question.labels)
    if question.scale == "nominal" or width < 3:
        return np.eye(width)
    slope = np.linspace(-1, 1, width)
    shape: Floats = 0.4 * np.eye(width) + 2 * np.outer(slope, slope)
    return shape


def _moments(own: Floats, normalisers: csr_array, others: Floats) -> tuple[Floats, Floats]:
    width = own.shape[1]
    expected = own * (normalisers @ others)
    normalisers.data **= 2
    products = np.einsum("nk,nl->nkl", others, others).reshape(len(others), width**2)
    covariance = (normalisers @ products).reshape(-1, width, width)
    covariance *= np.einsum("nk,nl->nkl", -own, own)
    np.einsum("nkk->nk", covariance)[:] += expected
    return expected, covariance


def _newton(
    surprise: Floats, information: Floats, effect: Floats, covariance: Floats
) -> tuple[Floats, Floats]:
    precision = np.linalg.inv(covariance)
    uncertainty = np.linalg.inv(information + precision).astype(float, copy=False)
    step = np.einsum("nkl,nl->nk", uncertainty, surprise - effect @ precision)
    return step / np.maximum(1, np.sqrt(row_sums(step**2)) / _LARGEST_STEP), uncertainty


def _refit_covariance(
    covariance: Floats, effects: Floats, uncertainty: Floats, default: Floats
) -> Floats:
    """MacKay's update: stretch until the effects vary as much as the model expects them to."""
    root = _power(covariance, 0.5)
    whiten = np.linalg.inv(root)
    seen = effects.T @ effects + _DEFAULT_WORTH * default
    foreseen = (len(effects) + _DEFAULT_WORTH) * covariance - uncertainty.sum(axis=0)
    stretch = root @ _power(whiten @ foreseen @ whiten, -0.5) @ whiten
    return _power(stretch @ seen @ stretch.T, 1, lowest=0.01, highest=50)


def _power(matrix: Floats, power: float, lowest: float = 1e-9, highest: float = np.inf) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    result: Floats = (vectors * np.clip(values, lowest, highest) ** power) @ vectors.T
    return result
