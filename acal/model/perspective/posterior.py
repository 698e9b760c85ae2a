"""What a fitted model makes of some votes. It is cheap, so it is made afresh as votes arrive."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from acal.data.annotations import Floats, Indices, Mask, Vectors, Votes
from acal.data.distributions import entropy
from acal.errors import AcalError
from acal.model.perspective.ballots import ballots, marks, normalised
from acal.model.perspective.model import Perspectives
from acal.model.perspective.outlook import Outlook
from acal.model.perspective.priors import Sources

_CELLS_A_PASS = 500_000
_USUAL_WORTH = 5
"""How many of their own answers it is worth to know that someone is of this team."""
_LEARNING = 16.0
"""An annotator's own error would give 2. It is more, as the little known are all misjudged
alike: they are taken to resemble those who were asked most."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """By item and label: the share that the full team would give, and its 90% interval."""

    mean: Floats
    low: Floats
    high: Floats

    def widths(self) -> Floats:
        """By item: that of its widest interval."""
        return np.asarray((self.high - self.low).max(axis=1))

    def margin(self) -> float:
        """Half the width of an item's widest interval, on average."""
        return float(self.widths().mean() / 2)

    def covers(self, shares: Floats) -> Mask:
        return (self.low - 1e-9 <= shares) & (shares <= self.high + 1e-9)


class Posterior:
    """Items and annotators are positions in `votes`, which need not be those of the fit.

    `team` replaces the model's members, for instance by one camp; everyone's votes still say
    where an item lies. `eligible` gives, for some items, a mask by item and annotator of those
    whose opinion of it is wanted.
    """

    def __init__(
        self,
        model: Perspectives,
        votes: Votes,
        sources: Sources | None = None,
        *,
        team: Sequence[str] | None = None,
        eligible: Callable[[Indices], Mask] | None = None,
    ) -> None:
        if votes.question.labels != model.question.labels:
            raise AcalError(
                f"The labels of {model.question.name!r} have changed since the model was trained. "
                "Train it again."
            )
        self.model, self.votes, self._eligible = model, votes, eligible
        self._sources = sources or {}
        members = dict.fromkeys(model.members if team is None else team)
        self._everyone = tuple(dict.fromkeys([*votes.annotator_ids, *members]))
        self._in_team = np.array([name in members for name in self._everyone], dtype=bool)

    def weights(self, items: Indices) -> Vectors:
        """By item and point of `model.space`: the chance that it lies there."""
        prior = self.model.prior.log_weights(self._features[items], self.model.space.points)
        return normalised(prior + self._ballots[items] @ self._log_table)

    def positions(self) -> Floats:
        """By item and dimension."""
        return self._by_item(lambda items: self.weights(items) @ self.model.space.points)

    def left_out_positions(self) -> Floats:
        """By vote and dimension: where its item lies, going by the sources and the other votes."""
        votes, points = self.votes, self.model.space.points
        positions = np.empty((len(votes), points.shape[1]))
        for rows in self._passes(np.argsort(votes.item), len(points)):
            weights = self._weights_without(rows)
            positions[rows] = weights @ points.astype(np.float32) / weights.sum(axis=1)[:, None]
        return positions

    def answers(self, items: Indices, annotators: Indices) -> Floats:
        """By pair and label: the predicted answer. It knows any vote of the pair itself."""
        chances = np.empty((len(items), self._table.shape[1]))
        for rows in self._passes(np.arange(len(items)), self.model.team_table.size):
            distinct, row = np.unique(items[rows], return_inverse=True)
            weights = self.weights(distinct)[row]
            chances[rows] = np.einsum("vkq,vq->vk", self._table[annotators[rows]], weights)
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def voters_bias(self) -> Floats:
        """By item and label: its voters' mean predicted answer less the weighted team's."""
        flat = self._table.reshape(-1, self.model.team_table.size)

        def bias(items: Indices) -> Floats:
            heard = self._counts[items].sum(axis=1)[:, None, None]
            voters = (self._voters[items] @ flat).reshape(-1, *self.model.team_table.shape)
            gaps = (voters - heard * self.model.team_table) / np.maximum(heard, 1)
            return np.asarray(np.einsum("ikq,iq->ik", gaps, self.weights(items)))

        return self._by_item(bias)

    def shares(self) -> Floats:
        """The estimate without its intervals, which cost more."""
        return self._by_item(lambda items: self._outlook(items).shares)

    def estimate(self) -> Estimate:
        """Members' votes count as cast, and the other members' answers are predicted."""

        def bounds(items: Indices) -> Floats:
            seen = self._outlook(items)
            return np.stack([seen.shares, *seen.bounds()], axis=1)

        return Estimate(*np.moveaxis(self._by_item(bounds), 1, 0))

    def variance(self) -> Floats:
        """By item and label: of the full team's share around the estimate."""
        return self._by_item(lambda items: self._outlook(items).share_variance)

    def signals(self) -> Floats:
        """By item: the precision of a random member's answer, in units of the estimate's own.

        It goes by the mutual information between that answer and the item's position.
        """
        table = self.model.team_table.T.astype(float)

        def information(items: Indices) -> Floats:
            weights = self.weights(items)
            return np.asarray(entropy(weights @ table) - weights @ entropy(table))

        return np.asarray(np.expm1(2 * np.maximum(self._by_item(information), 0)))

    def errors_and_values(
        self, items: Indices, annotators: Indices | None = None
    ) -> tuple[Floats, Floats]:
        """By item, the squared error to expect; and by annotator, what their answer takes off it.

        That is zero for an answer already given. Habits count as known, since an answer will be
        read again once they are: hedging them would send all work to whoever began first.
        """
        people = np.arange(len(self.votes.annotator_ids)) if annotators is None else annotators
        table = self._by_label if annotators is None else self._by_label.take(people, axis=1)

        def values(part: Indices) -> Floats:
            seen, voted = self._outlook(part), self._voters[part][:, people].toarray() > 0
            return np.column_stack([seen.error, np.where(voted, 0, seen.values(people, table))])

        both = self._by_item(values, items, len(people) * len(table))
        return both[:, 0], both[:, 1:]

    def learning_values(self, annotators: Indices, waiting: Indices) -> Floats:
        """What one more answer is worth to all other items, by making its author better known.

        It is in the units of `errors_and_values`, and comes after `waiting` more of their answers.
        """
        return np.asarray(
            self._reach[annotators] / (self._known[annotators] + waiting + _USUAL_WORTH) ** 2
        )

    def sample(self, items: Indices, annotators: Indices, rng: np.random.Generator) -> Votes:
        """Simulated answers for these pairs. Each item is drawn one position from its posterior."""
        points = self._by_item(lambda part: _drawn(self.weights(part), rng)).astype(np.int64)
        label = _drawn(self._table[annotators, :, points[items]], rng).astype(np.int64)
        return replace(self.votes, item=items, annotator=annotators, label=label)

    def left_out(self, rows: Indices) -> tuple[Floats, Floats, Floats]:
        """For some votes, going by the others on their items: the predicted answer, how far those
        others are from their own predictions, and how many they are."""
        items, people, labels = (
            v[rows] for v in (self.votes.item, self.votes.annotator, self.votes.label)
        )
        weights = self._weights_without(rows)
        weights /= weights.sum(axis=1, keepdims=True)
        own = np.einsum("vkq,vq->vk", self._table[people], weights).astype(float)
        voters = self._voters[items] @ self._table.reshape(len(self._table), -1)
        foreseen = np.einsum("vkq,vq->vk", voters.reshape(*own.shape, -1), weights) - own
        others = self._counts[items] - np.eye(own.shape[1])[labels]
        return own, others - foreseen, others.sum(axis=1, keepdims=True)

    def _weights_without(self, rows: Indices) -> Vectors:
        """By vote and point: its item's `weights` with that vote divided out. Not normalised."""
        votes = self.votes
        distinct, row = np.unique(votes.item[rows], return_inverse=True)
        own = self._likeliest[votes.annotator[rows], votes.label[rows]]
        return np.asarray(self.weights(distinct)[row] / own)

    def _outlook(self, items: Indices) -> Outlook:
        weights, flat = self.weights(items), self._table.reshape(-1, self.model.team_table.size)
        shape = len(items), *self._table.shape[1:]
        voters = self._voters[items]
        rows, columns = voters.nonzero()
        unheard = np.tile(self._in_team, (len(items), 1))
        by_point = self._team_total
        if self._eligible is not None and len(items):
            unheard[:, : len(self.votes.annotator_ids)] &= self._eligible(items)
            by_point = _sums(unheard, flat)
        counted = unheard[rows, columns]
        unheard[rows, columns] = False
        by_point = by_point - marks(rows[counted], columns[counted], voters.shape) @ flat
        by_point = np.maximum(by_point, 0, out=by_point).reshape(shape)
        absent = np.count_nonzero(unheard, axis=1)[:, None]

        weighted = by_point * weights[:, None]
        mean = weighted.sum(axis=2).astype(float) + 1e-9
        between = np.einsum("ikq,ikq->ik", weighted, by_point) - mean**2
        # Given the item's position, each member answers alone.
        squares = np.einsum("ikq,ikq,kq->ik", weighted, by_point, self._unevenness)
        within = mean - squares / np.maximum(absent, 1)

        counts, cast = self._counts[items], self._team_counts[items]
        heard = counts.sum(axis=1, keepdims=True)
        surprise = counts - np.einsum("ikq,iq->ik", (voters @ flat).reshape(shape), weights)
        shares = mean / mean.sum(axis=1, keepdims=True)
        usual = (weights @ self.model.team_table.T).astype(float)
        shares = _moved(shares, usual, corrected(usual, surprise, heard + self.model.misfit_worth))
        # The team's own response is known only so well, and that is common to all its members.
        unsure = 1 / (heard + self.model.misfit_worth) + self.model.team_doubt
        misfit = absent * (absent - 1) * shares * (1 - shares) * unsure
        variance = (np.maximum(between, 0) + np.maximum(within, 0) + misfit) * (absent > 0)

        size = absent + cast.sum(axis=1, keepdims=True)
        # An item that nobody's opinion is wanted of still gets the whole team's.
        mean = np.where(size > 0, absent * shares, usual)
        mean /= np.where(size > 0, 1, mean.sum(axis=1, keepdims=True))
        return Outlook(weights, np.maximum(size, 1), unheard, cast, by_point, mean, variance)

    def _by_item(
        self, work: Callable[[Indices], Floats], items: Indices | None = None, width: int = 0
    ) -> Floats:
        items = np.arange(len(self.votes.item_ids)) if items is None else items
        width = max(width, len(self._everyone), self.model.team_table.size)
        return np.concatenate([work(part) for part in self._passes(items, width)])

    def _passes(self, items: Indices, width: int) -> Iterator[Indices]:
        step = max(_CELLS_A_PASS // max(width, 1), 1)
        return (items[start : start + step] for start in range(0, max(len(items), 1), step))

    @cached_property
    def _table(self) -> Vectors:
        return self.model.table(self._everyone)

    @cached_property
    def _likeliest(self) -> Vectors:
        return self.model.likeliest_table(self.votes.annotator_ids)

    @cached_property
    def _by_label(self) -> Vectors:
        return np.ascontiguousarray(self._likeliest.transpose(1, 0, 2))

    @cached_property
    def _log_table(self) -> Vectors:
        return np.log(self._likeliest).reshape(-1, len(self.model.space.points))

    @cached_property
    def _known(self) -> Indices:
        fitted = self.model.answers_of(self.votes.annotator_ids)
        return np.asarray(np.maximum(fitted, self.votes.annotator_counts().sum(axis=1)))

    @cached_property
    def _reach(self) -> Floats:
        """By annotator: the error, over all items, of predicting their answers from just one."""
        items, people = len(self.votes.item_ids), len(self.votes.annotator_ids)
        some = np.arange(items)[:: 1 + items * people // _CELLS_A_PASS]
        wanted = np.tile(self._in_team[:people], (len(some), 1))
        if self._eligible is not None and len(some):
            wanted &= self._eligible(some)
        shares = np.maximum(wanted.sum(axis=1), 1.0) ** -2 @ wanted * items / max(len(some), 1)
        noise = 1 - (self.model.team_table.mean(axis=1) ** 2).sum()
        return np.asarray(_LEARNING * noise * shares * self.model.spread.any())

    @cached_property
    def _team_total(self) -> Vectors:
        return np.asarray(self._table[self._in_team].sum(axis=0).ravel())

    @cached_property
    def _unevenness(self) -> Vectors:
        """By label and point: the members' mean squared chance over their squared mean chance."""
        table = self._table[self._in_team]
        return np.asarray(len(table) * (table**2).sum(axis=0) / (table.sum(axis=0) ** 2 + 1e-30))

    @cached_property
    def _features(self) -> Floats:
        return self.model.prior.features(self._sources, len(self.votes.item_ids))

    @cached_property
    def _ballots(self) -> csr_array:
        return ballots(self.votes)

    @cached_property
    def _voters(self) -> csr_array:
        votes = self.votes
        return marks(votes.item, votes.annotator, (len(votes.item_ids), len(self._everyone)))

    @cached_property
    def _counts(self) -> Floats:
        return self.votes.item_counts().astype(float)

    @cached_property
    def _team_counts(self) -> Floats:
        return self.votes.select(self._in_team[self.votes.annotator]).item_counts().astype(float)


def corrected(shares: Floats, surprise: Floats, worth: Floats) -> Floats:
    """The shares, moved towards what the model failed to foresee of an item's answers."""
    shares = np.maximum(shares + surprise / worth, shares / 4)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _moved(shares: Floats, before: Floats, after: Floats) -> Floats:
    """The shares, once each answer is relabelled by the chances that turn `before` into `after`.

    That is linear, so the estimates of a team's groups add up to the team's.
    """
    kept, gained = shares * np.minimum(after / before, 1), np.maximum(after - before, 0) + 1e-12
    freed = (shares - kept).sum(axis=1, keepdims=True)
    return np.asarray(kept + freed * gained / gained.sum(axis=1, keepdims=True))


def _sums(masks: Mask, rows: Vectors) -> Vectors:
    """`masks @ rows`. Most items share their mask with many others."""
    packed = np.packbits(masks, axis=1)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray((masks[first].astype(np.float32) @ rows)[kind])


def _drawn(chances: Vectors, rng: np.random.Generator) -> Floats:
    passed = rng.random((len(chances), 1)) > chances.cumsum(axis=1)[:, :-1]
    return np.asarray(passed.sum(axis=1), dtype=float)
