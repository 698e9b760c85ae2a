"""A perspective model as JSON and arrays, and the first release's additive model as one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert

from acal.data.annotations import Floats
from acal.data.questions import Question
from acal.model.perspective.model import Perspectives
from acal.model.perspective.priors import ItemPrior, centred_logs
from acal.model.perspective.responses import chances, mean_logits
from acal.model.perspective.space import Space, normal_points

Arrays = dict[str, NDArray[Any]]

_OWN = ("team", "habits", "doubt", "spread", "answers")
_OF_PRIOR = ("centres", "slopes", "explained", "drift", "shape")


def to_stored(model: Perspectives) -> tuple[dict[str, Any], Arrays]:
    names = {"annotator_ids": model.annotator_ids, "members": model.members}
    arrays = {key: getattr(model, key) for key in _OWN}
    arrays |= {key: getattr(model.prior, key) for key in _OF_PRIOR}
    arrays |= {"points": model.space.points, "basis": model.space.habits}
    numbers = {"misfit_worth": model.misfit_worth, "items": model.items}
    return names | numbers | {"sources": model.prior.names}, arrays


def from_stored(question: Question, names: Mapping[str, Any], arrays: Arrays) -> Perspectives:
    return Perspectives(
        question,
        tuple(names["annotator_ids"]),
        names["members"],
        Space(arrays["points"], arrays["basis"]),
        prior=ItemPrior(tuple(names["sources"]), *(arrays[key] for key in _OF_PRIOR)),
        misfit_worth=names["misfit_worth"],
        items=names["items"],
        **{key: arrays[key] for key in _OWN},
    )


def from_leanings(
    question: Question,
    annotator_ids: tuple[str, ...],
    members: dict[str, float],
    offsets: Floats,
    covariance: Floats,
    prior: Floats,
    source: tuple[str, Floats],
) -> Perspectives:
    """The special case in which annotators differ by `offsets` alone, and items' logits stray
    from what the source predicts by `covariance`. `prior` is the team's mean distribution."""
    name, predictions = source
    labels = len(prior)
    contrasts = helmert(labels) if labels > 1 else np.zeros((1, 1))
    values, vectors = np.linalg.eigh(contrasts @ covariance @ contrasts.T)
    loadings = (contrasts.T @ vectors * np.sqrt(np.maximum(values, 1e-6)))[:, ::-1]
    dimensions = loadings.shape[1]

    # Averaging over items and people flattens a logit, so the source's must be stretched back.
    habits = offsets @ contrasts.T
    noise = (values.sum() + (habits**2).sum() / max(len(habits), 1)) / dimensions
    slopes = np.sqrt(1 + 0.7 * noise) * np.linalg.pinv(loadings).T
    logs = centred_logs(np.vstack([predictions, prior]))
    means = (logs - logs.mean(axis=0)) @ slopes
    explained = means.T @ means / len(means)
    item_prior = ItemPrior((name,), logs.mean(0)[None], slopes[None], explained, 0 * values)

    basis = contrasts[:, :, None] * np.eye(1 + dimensions)[0]
    space = Space(item_prior.stretched(normal_points(dimensions)), basis)
    team = np.column_stack([np.log(prior), loadings])
    some = np.vstack([habits[:: 1 + len(habits) // 100], np.zeros(dimensions)])
    for _ in range(20):
        team[:, 0] += np.log(prior / chances(mean_logits(space, team, some)).mean(axis=(0, 2)))
    doubt = np.zeros((len(habits), dimensions, dimensions))
    # It kept no counts, and took everyone as well known.
    answers = np.full(len(habits), 100)
    return Perspectives(
        question,
        annotator_ids,
        members,
        space,
        team,
        habits,
        doubt,
        0 * explained,
        item_prior,
        answers,
    )
