"""Ridge regression on a text's wording: its words, pairs of words and pieces of words.

A sentence embedding keeps the topic and loses the wording, such as "please" or "why didn't you".
Pieces of words carry over to other spellings and inflections. All are hashed, so a saved model
holds no list of them.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from acal.data.annotations import Floats, Indices, Mask, Text
from acal.model.regressions import PENALTIES, Components, HeldOut, can_learn
from acal.model.targets import Targets

_BITS = 18
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Japanese and Chinese, in which each character stands for a word."""
_WORD = rf"[^\W{_UNSPACED}]+|\S"
_MOST_CHARACTERS = 4000
_MOST_CHARACTERS_IN_PIECES = 1000
_LONGEST_PIECE = 4
_MIXER = np.uint64(0x9E3779B97F4A7C15)
"""2**64 over the golden ratio, the multiplier of Fibonacci hashing."""
_TEXTS_PER_PASS = 512
"""Few enough for a row and a bucket to share 32 bits."""

_WORD_SCALE = 0.6
"""Against pieces of words, which tell more on most data."""
_USUAL_PENALTY = 1.0
_FOLDS = 5
_STEPS = 12
"""More only refine the smallest penalties, and predict no better."""
_MOST_COMPONENTS = 6


@dataclass(frozen=True, eq=False)
class WordHead:
    buckets: Indices
    """The columns of `word_features` that at least two of the training texts filled."""
    coefficients: dict[str, Floats]
    """By question: a row for each bucket, then the intercept."""

    def changes(self, texts: Sequence[Text]) -> dict[str, Floats]:
        changes = {name: np.tile(c[-1], (len(texts), 1)) for name, c in self.coefficients.items()}
        for rows, features in word_features(texts):
            known = features[:, self.buckets]
            for name, coefficients in self.coefficients.items():
                changes[name][rows] += known @ coefficients[:-1]
        return changes


def fit_word_head(
    texts: Sequence[Text], targets: Mapping[str, Targets], taught: Mask, seed: int
) -> tuple[WordHead | None, dict[str, HeldOut]]:
    """Learn from the `taught` items, and calibrate on all."""
    ridge = WordRidge(texts, taught, seed)
    coefficients, held_out = {}, {}
    for name, target in targets.items():
        weights = target.weights * taught
        if not (len(ridge.buckets) and can_learn(target, weights)):
            continue
        components = Components(target, weights, _MOST_COMPONENTS)
        slopes, scores, untuned = ridge.fit(components.values, weights)
        link = components.link(scores)
        coefficients[name] = np.vstack([slopes @ link[:-1], link[-1] - np.log(target.prior)])
        held_out[name] = components.held_out(scores, untuned, link)
    return WordHead(ridge.buckets, coefficients) if coefficients else None, held_out


class WordRidge:
    """The features of some texts, weighted by their rarity among those that are `taught`."""

    def __init__(self, texts: Sequence[Text], taught: Mask, seed: int) -> None:
        passes, counts = [], np.zeros(2 * len(texts[0]) << _BITS, dtype=np.int64)
        for rows, features in word_features(texts):
            passes.append(features.astype(np.float32))
            np.add.at(counts, features[taught[rows]].indices, 1)
        self.buckets: Indices = np.flatnonzero(counts >= 2)
        are_words, filled = self.buckets < len(counts) // 2, counts[self.buckets]
        rarity = 1 + np.log((1 + taught.sum()) / (1 + filled))
        self._scale = rarity * np.sqrt(filled.sum() / max(filled @ rarity**2, 1))
        self._scale[are_words] *= _WORD_SCALE
        for at, features in enumerate(passes):  # In place, to spare memory.
            passes[at] = features[:, self.buckets]
            passes[at].data *= self._scale[passes[at].indices]
        self.features: sparse.csr_array = sparse.vstack(passes, format="csr")
        self.folds = np.random.default_rng(seed).permutation(len(texts)) % _FOLDS

    def fit(self, targets: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Slopes by bucket and held-out predictions at each column's best penalty; then held-out
        predictions at the usual one. All are measured from the targets' mean.

        One run of Lanczos's method on the dual problem serves every fold, column and penalty.
        """
        features, items = self.features, np.arange(len(weights))
        targets = targets - np.average(targets, axis=0, weights=weights)
        # By item, fit and column. Each fit leaves out its fold, and the last one nothing.
        inside = self.folds[:, None] != np.arange(_FOLDS + 1)
        root = np.sqrt(weights[:, None] / weights[weights > 0].mean() * inside)[..., None]
        root, rest = root.astype(np.float32), (root * targets[:, None]).astype(np.float32)
        own_fit = np.where(weights > 0, self.folds, _FOLDS)

        basis, duals, predictions = np.zeros_like(rest), [], []
        tridiagonal = np.zeros((*rest.shape[1:], _STEPS, _STEPS))
        start = np.zeros((*rest.shape[1:], _STEPS, 1))
        start[..., 0, 0] = np.linalg.norm(rest, axis=0)
        for step in range(_STEPS):
            length = np.linalg.norm(rest, axis=0)
            earlier, basis = basis, rest / np.maximum(length, 1e-5)
            dual = root * basis
            image = (features @ (features.T @ dual.reshape(len(dual), -1))).reshape(dual.shape)
            duals.append(dual[:, -1].copy())
            predictions.append(image[items, own_fit])
            rest = root * image - length * earlier
            tridiagonal[..., step, step] = along = (rest * basis).sum(axis=0)
            rest -= along * basis
            if step:
                tridiagonal[..., step, step - 1] = tridiagonal[..., step - 1, step] = length

        penalised = tridiagonal + PENALTIES[:, None, None, None, None] * np.eye(_STEPS)
        mixes = np.linalg.solve(penalised, start)[..., 0]
        scores, by_step = np.empty((len(PENALTIES), *targets.shape)), np.stack(predictions)
        for fit in range(_FOLDS + 1):
            rows = own_fit == fit
            scores[:, rows] = np.einsum("pcs,snc->pnc", mixes[:, fit], by_step[:, rows])
        best = (weights @ (scores - targets) ** 2).argmin(axis=0)
        columns = np.arange(len(best))
        slopes = features.T @ np.einsum("cs,snc->nc", mixes[best, -1, columns], np.stack(duals))
        usual = np.searchsorted(PENALTIES, _USUAL_PENALTY)
        return slopes * self._scale[:, None], scores[best, :, columns].T, scores[usual]


def word_features(texts: Sequence[Text]) -> Iterator[tuple[slice, sparse.csr_array]]:
    """For some rows at a time: each field's words and pairs of words, then each field's pieces.

    Saved models name these columns, so a new kind of feature goes after them.
    """
    from sklearn.feature_extraction.text import HashingVectorizer

    words = HashingVectorizer(
        lowercase=False,
        token_pattern=_WORD,
        ngram_range=(1, 2),
        n_features=2**_BITS,
        binary=True,
        alternate_sign=False,
    )
    for begin in range(0, len(texts), _TEXTS_PER_PASS):
        rows = slice(begin, begin + _TEXTS_PER_PASS)
        fields = [[*map(_prepared, strings)] for strings in zip(*texts[rows], strict=True)]
        blocks = [*map(words.transform, fields), *map(_pieces, fields)]
        yield rows, sparse.csr_array(sparse.hstack(blocks, format="csr")) / np.sqrt(len(fields))


def _prepared(string: str) -> str:
    # JSON can carry half an emoji, which cannot be hashed.
    return string[:_MOST_CHARACTERS].lower().encode(errors="replace").decode()


def _pieces(strings: Sequence[str]) -> sparse.csr_array:
    """Unit rows that mark the runs of a few characters within a word and the spaces around it."""
    spaced = [f" {' '.join(s[:_MOST_CHARACTERS_IN_PIECES].split())} " for s in strings]
    codes = np.frombuffer("".join(spaced).encode("utf-32-le"), "<u4")
    rows = np.repeat(np.arange(len(spaced), dtype=np.uint64), [len(s) for s in spaced])
    hashes, whole, cells = np.zeros(len(codes), np.uint64), np.ones(len(codes), bool), []
    for last in range(_LONGEST_PIECE):
        hashes = (hashes[: len(codes) - last] + codes[last:]) * _MIXER
        begun = slice(len(hashes))
        whole = whole[begun] & (rows[begun] == rows[last:])
        if last > 1:
            whole &= codes[last - 1 : -1] != ord(" ")
        cells.append((rows[begun] << _BITS | hashes >> 64 - _BITS)[whole])
    found = np.sort(np.concatenate(cells).astype(np.uint32))
    row, bucket = np.divmod(found[np.append(True, found[1:] != found[:-1])], 2**_BITS)
    sizes = np.bincount(row)
    ends = np.append(0, sizes.cumsum()).astype(np.int32)
    marks = np.repeat(sizes**-0.5, sizes), bucket.astype(np.int32), ends
    return sparse.csr_array(marks, shape=(len(strings), 2**_BITS))
