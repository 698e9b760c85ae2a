"""A *view* is a dimension on which the team as a whole is neutral, and only its members differ.

An item far out on one splits the team, and its sign says who takes which side.
"""

import numpy as np
from scipy.sparse import csr_array

from acal.data.annotations import Floats, Indices, Votes
from acal.data.privacy import SMALLEST_GROUP
from acal.model.perspective.model import Perspectives
from acal.model.perspective.space import MOST_CONTRASTS, Defaults, dimensions

_POWER_STEPS = 40
_MOST_CUTS = 2
_LEAST_SPREAD = 0.04
"""How far a unit of a view must move a typical annotator's chances, to part the team."""


def first_habits(votes: Votes, defaults: Defaults) -> Floats:
    """By annotator: where a fit starts, as habits on a view would never grow from next to nothing.

    They are the main patterns of who departs together from the others on the same item.
    """
    people, contrasts = len(votes.annotator_ids), defaults.contrasts[:MOST_CONTRASTS]
    width, views = len(contrasts), dimensions(votes.question)[1]
    if not width or not len(votes) or people * width < views:
        return np.zeros((people, len(defaults.spread)))
    apart = contrasts.T[votes.label]
    for group in (votes.item, votes.annotator, votes.item):
        apart = apart - _means(group, apart)
    rows = (votes.annotator[:, None] * width + np.arange(width)).ravel()
    shape = people * width, len(votes.item_ids)
    matrix = csr_array((apart.ravel(), (rows, votes.item.repeat(width))), shape=shape)
    own = np.zeros((people, width, width))
    np.add.at(own, votes.annotator, apart[:, :, None] * apart[:, None])
    sizes = np.sqrt(np.trace(own, axis1=1, axis2=2) / width + 1).repeat(width)[:, None]

    patterns = np.random.default_rng(0).normal(size=(people * width, views))
    for _ in range(_POWER_STEPS):
        scaled = patterns / sizes
        # Less each answer's product with itself, which is noise.
        shared = matrix @ (matrix.T @ scaled)
        shared -= (own @ scaled.reshape(people, width, views)).reshape(shared.shape)
        patterns = np.linalg.qr(shared / sizes + patterns / 2)[0]
    loadings = contrasts.T @ patterns.reshape(people, width, views)
    loadings *= np.sqrt(np.count_nonzero(np.bincount(votes.annotator)))
    return np.asarray(np.tensordot(loadings, defaults.habits[:, :, -views:], ((1, 2), (1, 2))))


def sides(model: Perspectives) -> list[list[str]]:
    """For each way in which the team parts on its views, the annotators on either side.

    Unlike camps, sides need no gap between them: a team that differs by degree has them too.
    """
    names = [name for name, known in zip(model.annotator_ids, model.answers, strict=True) if known]
    smallest = min(SMALLEST_GROUP, len(names) // 2)
    if smallest < 2 or not model.habits.any():
        return []
    points = model.space.points
    slopes = model.table(names).astype(float) @ points / len(points)
    neutral = np.linalg.svd(slopes.mean(axis=0))[2][-dimensions(model.question)[1] :].T
    apart = ((slopes - slopes.mean(axis=0)) @ neutral).reshape(len(names), -1)
    places, sizes, _ = np.linalg.svd(apart, full_matrices=False)
    found = []
    for place in places.T[sizes > _LEAST_SPREAD * np.sqrt(len(names))][:_MOST_CUTS]:
        order, below = np.argsort(place), np.arange(smallest, len(names) - smallest + 1)
        between = np.cumsum(place[order])[below - 1] ** 2 / (below * (len(names) - below))
        found += [[names[at] for at in side] for side in np.split(order, [below[between.argmax()]])]
    return found


def _means(group: Indices, values: Floats) -> Floats:
    """For each row, the mean of its group."""
    sums = np.column_stack([np.bincount(group, column) for column in values.T])
    return np.asarray(sums[group] / np.bincount(group)[group, None])
