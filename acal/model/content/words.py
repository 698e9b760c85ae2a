"""Ridge regression on a text's words and pairs of words.

A sentence embedding keeps the topic and loses the wording, such as "please" or "why didn't you".
Words are hashed, so a saved model holds no list of them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from acal.data.annotations import Floats, Indices, Mask, Text
from acal.model.content.components import Components, HeldOut, can_learn
from acal.model.targets import Targets

_BUCKETS = 2**18
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Japanese and Chinese, in which each character stands for a word."""
_WORD = rf"[^\W{_UNSPACED}]+|\S"
_MOST_CHARACTERS = 4000
_PENALTY = 1.0
_FOLDS = 5
_MOST_COMPONENTS = 6


@dataclass(frozen=True, eq=False)
class WordHead:
    buckets: Indices
    """Those that at least two of the training texts filled."""
    coefficients: dict[str, Floats]
    """By question: a row for each bucket, then the intercept."""

    def changes(self, texts: Sequence[Text]) -> dict[str, Floats]:
        features = _features(texts)[:, self.buckets]
        return {name: features @ c[:-1] + c[-1] for name, c in self.coefficients.items()}


def fit_word_head(
    texts: Sequence[Text], targets: Mapping[str, Targets], taught: Mask, seed: int
) -> tuple[WordHead | None, dict[str, HeldOut]]:
    """Learn from the `taught` items, and calibrate on all."""
    features = _features(texts)
    buckets = np.flatnonzero(np.bincount(features[taught].indices) >= 2)
    features = features[:, buckets]
    folds = np.random.default_rng(seed).permutation(len(texts)) % _FOLDS
    coefficients, held_out = {}, {}
    for name, target in targets.items():
        weights = target.weights * taught
        if not (len(buckets) and can_learn(target, weights)):
            continue
        components = Components(target, weights, _MOST_COMPONENTS)
        values = components.values - np.average(components.values, axis=0, weights=weights)
        weights = weights / weights[weights > 0].mean()
        slopes = _ridge(features, values, weights)
        scores = features @ slopes
        for fold in range(_FOLDS):
            rows = taught & (folds == fold)
            scores[rows] = features[rows] @ _ridge(features, values, weights * ~rows)
        link = components.link(scores)
        coefficients[name] = np.vstack([slopes @ link[:-1], link[-1] - np.log(target.prior)])
        held_out[name] = components.held_out(scores, scores, link)
    return WordHead(buckets, coefficients) if coefficients else None, held_out


def _ridge(features: sparse.csr_array, values: Floats, weights: Floats) -> Floats:
    from sklearn.linear_model import ridge_regression

    slopes = ridge_regression(
        features, values, _PENALTY, sample_weight=weights, solver="sparse_cg", tol=1e-3
    )
    return np.asarray(slopes, dtype=float).reshape(values.shape[1], -1).T


def _features(texts: Sequence[Text]) -> sparse.csr_array:
    from sklearn.feature_extraction.text import HashingVectorizer

    hasher = HashingVectorizer(
        preprocessor=_prepared,
        token_pattern=_WORD,
        ngram_range=(1, 2),
        n_features=_BUCKETS,
        binary=True,
        alternate_sign=False,
    )
    fields = [hasher.transform(strings) for strings in zip(*texts, strict=True)]
    return sparse.csr_array(sparse.hstack(fields)) / np.sqrt(len(fields))


def _prepared(string: str) -> str:
    # JSON can carry half an emoji, which cannot be hashed.
    return string[:_MOST_CHARACTERS].lower().encode(errors="replace").decode()
