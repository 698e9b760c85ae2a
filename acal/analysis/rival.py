"""A simple model to judge ours by: a logistic regression on TF-IDF of character n-grams."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from acal.data.annotations import Floats, Indices, Text, Vectors
from acal.data.distributions import cross_entropy

_PENALTIES = 2.0 ** np.arange(6, -9, -1)
_FOLDS = 3
_MOST_CHARACTERS = 4000
_INTERCEPT_SCALE = 0.1
"""The search is quickest when the intercept's column is about as large as the others."""

Features: TypeAlias = sparse.csr_array | Vectors


def character_model(
    texts: Sequence[Text], shares: Floats, groups: Indices, unseen: Sequence[Text]
) -> Floats:
    """Predictions for the `unseen` texts. The items of a group stay in one fold."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    blocks = [sparse.csr_array((len(texts) + len(unseen), 1), dtype=np.float32)]
    for field in zip(*texts, *unseen, strict=True):
        strings = [string[:_MOST_CHARACTERS] for string in field]
        # The spaces around a word count, so any two texts that are not blank share an n-gram.
        if sum(bool(string.strip()) for string in strings[: len(texts)]) >= 2:
            tfidf = TfidfVectorizer(
                analyzer="char_wb",
                ngram_range=(1, 5),
                min_df=2,
                sublinear_tf=True,
                dtype=np.float32,
            )
            known = tfidf.fit_transform(strings[: len(texts)])
            blocks.append(sparse.vstack([known, tfidf.transform(strings[len(texts) :])]))
    features = sparse.csr_array(sparse.hstack(blocks, format="csr"))
    return logistic_regression(features[: len(texts)], shares, groups, features[len(texts) :])


def logistic_regression(
    features: Features, shares: Floats, groups: Indices, unseen: Features
) -> Floats:
    """On soft labels, with the penalty that has the best cross-validated cross-entropy."""
    folds = [np.unique(groups, return_inverse=True)[1] % _FOLDS == n for n in range(_FOLDS)]
    paths = [_path(features[~fold], shares[~fold], features[fold]) for fold in folds]
    held_out = np.vstack([shares[fold] for fold in folds])
    best, least = None, np.inf
    for predicted, *by_fold in zip(_path(features, shares, unseen), *paths, strict=True):
        if (loss := cross_entropy(held_out, np.vstack(by_fold)).mean()) < least:
            best, least = predicted, loss
        elif loss > least + 1e-3:
            break
    return np.asarray(best)


def _path(features: Features, shares: Floats, unseen: Features) -> Iterator[Floats]:
    """Predictions at each penalty, from the strongest down. Each fit starts from the last.

    scikit-learn takes soft labels only as a copy of each row for every label, which is far slower.
    """

    def logits(rows: Features, weights: Floats) -> Floats:
        return np.asarray(rows @ weights[:-1].astype(np.float32) + weights[-1] * _INTERCEPT_SCALE)

    def loss(flat: Floats, penalty: float) -> tuple[float, Floats]:
        weights = flat.reshape(shape)
        logs = log_softmax(logits(features, weights), axis=1)
        missed, pull = np.exp(logs) - shares, penalty * weights[:-1]
        slope = features.T @ missed.astype(np.float32) + pull
        value = np.sum(pull * weights[:-1]) / 2 - np.sum(shares * logs)
        return value, np.append(slope, missed.sum(axis=0) * _INTERCEPT_SCALE)

    shape = features.shape[1] + 1, shares.shape[1]
    flat = np.zeros(shape).ravel()
    flat[-shape[1] :] = np.log(shares.sum(axis=0) + 0.5) / _INTERCEPT_SCALE
    for penalty in _PENALTIES:
        flat = minimize(loss, flat, (penalty,), "L-BFGS-B", True, tol=1e-5, options={"maxcor": 5}).x
        yield softmax(logits(unseen, flat.reshape(shape)), axis=1)
