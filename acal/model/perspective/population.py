"""How annotators' habits are spread over the team, and what their attributes say of them."""

import numpy as np
import pandas as pd

from acal.data.annotations import Floats, Mask
from acal.model.perspective.space import Defaults

_DEFAULT_WORTH = 3.0
"""How many fully known annotators the default covariance counts for."""
_CARE_SPREAD = 0.4
"""How much annotators differ in how closely they follow the items at all."""
_TEAM_SPREAD = 4.0
"""How much further a team may be from the default than an annotator from their team."""
_HOLD = 0.2
_LARGEST_STEP = 1.5
_FEWEST_IN_A_GROUP = 2
_MOST_GROUPS = 12


class Population:
    """Each annotator's habits are normal around the team's plus their attributes' effects."""

    def __init__(
        self,
        defaults: Defaults,
        attributes: list[Floats],
        first: Floats | None,
        voted: Mask,
        lone: float,
    ) -> None:
        """`first` are the habits to start from; with none, everyone is alike. `lone` is the share
        of the answers that are the only one on their item."""
        alike = first is None
        self._defaults, self._voted, self._alike = defaults, voted, alike
        self._attributes = attributes
        self._relevance = np.full(len(attributes), 0.2)
        self._columns = np.hstack([np.zeros((len(voted), 0)), *attributes])
        self._effects = np.zeros((self._columns.shape[1], len(defaults.spread)))
        self._shift = np.zeros_like(defaults.spread)
        # A lone answer says nothing of how much items differ, and a variational fit would then
        # explain everything by the annotators, the more so the more there are.
        is_loading = defaults.habits[:, :, 1:].any(axis=(1, 2))
        hold = _HOLD * lone * voted.sum() * is_loading * (not alike)
        self._team_precision = np.diag((_TEAM_SPREAD * defaults.spread) ** -2 + hold)
        self.team = defaults.team.copy()
        self.habits = np.zeros((len(voted), len(self._shift))) if first is None else first
        self.covariance = self._default_covariance()
        self.covariance += self.habits.T @ self.habits / max(voted.sum(), 1)
        self.doubt: Floats = np.zeros((len(voted), *self.covariance.shape))

    def step(self, score: Floats, information: Floats, *, learn_spread: bool) -> float:
        """One Newton step for the team and its annotators together. Returns its size."""
        precision = np.linalg.inv(self.covariance)
        self.doubt = np.linalg.inv(information + precision)
        # With their own habits integrated out, what each annotator says of their prior mean.
        weight = precision - precision @ self.doubt @ precision
        pull = _times(precision @ self.doubt, score + _times(information, self.habits))

        team_precision = self._team_precision
        centres = self._columns @ self._effects
        move = np.linalg.solve(
            weight.sum(axis=0) + team_precision,
            (pull - _times(weight, centres)).sum(axis=0) - team_precision @ self._shift,
        )
        move /= max(1, np.abs(move / self._defaults.spread).max(initial=0) / (4 * _LARGEST_STEP))
        if self._attributes:
            centres = self._fit_attributes(weight, pull - weight @ move)
        wanted = _times(self.doubt, score - (self.habits - centres - move) @ precision)
        lengths = np.linalg.norm(wanted - move, axis=1, keepdims=True)
        change = (wanted - move) / np.maximum(1, lengths / _LARGEST_STEP)
        self.habits = self.habits + change
        self._shift += move
        self.team += np.tensordot(move, self._defaults.habits, 1)
        if learn_spread and not self._alike:
            own = (self.habits - centres)[self._voted]
            self.covariance = _refit_covariance(
                self.covariance, own, self.doubt[self._voted], self._default_covariance()
            )
        return float(np.sqrt(move @ move + (change**2).sum(axis=1).mean()))

    def _default_covariance(self) -> Floats:
        care = _CARE_SPREAD * np.tensordot(self._defaults.habits, self.team, 2)
        covariance: Floats = np.diag(self._defaults.spread**2) + np.outer(care, care)
        return covariance * (1e-7 if self._alike else 1)

    def _fit_attributes(self, weight: Floats, pull: Floats) -> Floats:
        """Refit each attribute's effects in turn, and how much it matters. Returns their sum."""
        precision, column = np.linalg.inv(self.covariance), 0
        centres = self._columns @ self._effects
        for number, attribute in enumerate(self._attributes):
            effects = self._effects[column : column + attribute.shape[1]]
            column += attribute.shape[1]
            centres -= attribute @ effects
            ridge = precision / self._relevance[number]
            doubt = np.linalg.inv(np.tensordot(attribute**2, weight, (0, 0)) + ridge)
            effects[:] = _times(doubt, attribute.T @ (pull - _times(weight, centres)))
            centres += attribute @ effects
            learned = effects.size - np.einsum("ghi,ih->", doubt, ridge)
            seen = np.einsum("gh,hi,gi->", effects, precision, effects)
            self._relevance[number] = np.clip((seen + 0.05) / (learned + 0.5), 1e-3, 20)
        return centres


def attribute_columns(
    attributes: pd.DataFrame | None, annotator_ids: tuple[str, ...]
) -> list[Floats]:
    """For each attribute that groups annotators: its indicators, or its standardised numbers."""
    if attributes is None:
        return []
    columns = []
    for _, given in attributes.reindex(list(annotator_ids)).items():
        values = given.astype("string").str.strip().str.casefold()
        values = values.mask(values.isin([""]))
        numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
        known = np.isfinite(numbers)
        if len(np.unique(numbers[known])) > 5 and known.sum() > 0.8 * values.count():
            scaled = (numbers - numbers[known].mean()) / numbers[known].std()
            columns.append(np.where(known, scaled.clip(-3, 3), 0)[:, None])
            continue
        sizes = values.value_counts()
        groups = sizes.index[(sizes >= _FEWEST_IN_A_GROUP) & (sizes < len(values))][:_MOST_GROUPS]
        if len(groups):
            columns.append(np.column_stack([values.isin([group]) for group in groups]) * 1.0)
    return columns


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray((matrices @ vectors[..., None])[..., 0])


def _refit_covariance(covariance: Floats, habits: Floats, doubt: Floats, default: Floats) -> Floats:
    """MacKay's update: stretch until the habits vary as much as the model expects them to."""
    root = _power(covariance, 0.5)
    whiten = np.linalg.inv(root)
    seen = habits.T @ habits + _DEFAULT_WORTH * default
    foreseen = (len(habits) + _DEFAULT_WORTH) * covariance - doubt.sum(axis=0)
    stretch = root @ _power(whiten @ foreseen @ whiten, -0.5) @ whiten
    return _power(stretch @ seen @ stretch.T, 1, lowest=1e-4, highest=25)


def _power(matrix: Floats, power: float, lowest: float = 1e-9, highest: float = np.inf) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    result: Floats = (vectors * np.clip(values, lowest, highest) ** power) @ vectors.T
    return result
