"""Fits each part that reads content, and mixes those that beat the prior on held-out items."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from acal.data.annotations import Floats, Mask, Text
from acal.data.questions import Question
from acal.model.calibration import FEWEST_ITEMS, evidence_weight, fit_mixture
from acal.model.content.model import ContentModel, Mixture, by_question, has_text
from acal.model.embeddings import Embedder
from acal.model.regressions import HeldOut, fit_kernel_head, fit_word_head
from acal.model.spec import ModelSpec
from acal.model.targets import Targets

if TYPE_CHECKING:
    from acal.model.network import Network

_VALIDATION_SHARE = 0.15
_MOST_VALIDATION_ITEMS = 2000
_MIXTURE_SLACK = 0.25


@dataclass(frozen=True, eq=False)
class ContentFit:
    model: ContentModel
    held_out: dict[str, Floats]
    """By question name: for each item, logits that its own votes had no part in."""
    weights: dict[str, float]
    """By question name, from 0 to 1: how sure it is that the content beats the prior."""
    measured: Mask
    """The items whose held-out logits come from the content, so that they show its quality."""


def fit_content(
    items: Sequence[Text],
    item_ids: Sequence[str],
    questions: tuple[Question, ...],
    targets: Mapping[str, Targets],
    spec: ModelSpec,
    embedder: Embedder,
    *,
    validation: Mask | None = None,
) -> ContentFit:
    """Learn each question's targets. They have a row for each item, as `validation` has.

    `validation` items serve only for early stopping and calibration. By default the regressions
    are cross-fitted on all items, and only the network sets some aside. Items with nothing to
    read, such as audio, give a model that always predicts the prior.
    """
    fields = max(map(len, items), default=0)
    items = [(*item, *[""] * (fields - len(item))) for item in items]
    texts = embedder.texts_of(items)
    reserved = np.zeros(len(items), dtype=bool) if validation is None else validation
    checked = _hashed_part(item_ids) if validation is None else reserved
    readable = written = has_text(texts)

    kernel, words, network = None, None, None
    of_kernel: dict[str, HeldOut] = {}
    of_words: dict[str, HeldOut] = {}
    of_network: dict[str, Floats] = {}
    if (spec.uses_embedder or embedder.images) and (has_text(items) & ~reserved).any():
        vectors = embedder.embed_fields(items)
        readable = np.asarray(vectors.any(axis=(1, 2)))
        if (taught := readable & ~reserved).any():
            kernel, of_kernel = fit_kernel_head(vectors, _of(targets, readable), taught, spec.seed)
    if spec.uses_words and (taught := written & ~reserved).any():
        words, of_words = fit_word_head(texts, _of(targets, written), taught, spec.seed)
    if (
        spec.uses_encoder
        and (written & checked).sum() >= FEWEST_ITEMS
        and not checked[written].all()
    ):
        network = _fine_tuned(texts, targets, written, checked, spec)
        outputs = np.zeros((len(items), len(network.bias)))
        rows = np.flatnonzero(written & checked)
        outputs[rows] = network.outputs([texts[row] for row in rows])
        of_network = by_question(outputs, questions)

    weights, mixtures, logits = {}, {}, {}
    for name, target in _of(targets, readable).items():
        blend = _Blend(target)
        for part, held_out, seen in ("kernel", of_kernel, readable), ("words", of_words, written):
            if name in held_out:
                blend.offer_regression(part, held_out[name], seen)
        if name in of_network:
            blend.offer_network(of_network[name], written & checked)
        weights[name], mixtures[name], logits[name] = blend.weight, blend.mixture, blend.logits
    priors = {name: target.prior for name, target in targets.items()}
    model = ContentModel(
        spec, questions, priors, fields, mixtures, kernel, network, words, embedder
    )
    everywhere = validation is None and kernel is not None
    return ContentFit(model, logits, weights, readable if everywhere else readable & checked)


class _Blend:
    """One question's parts so far. A part is left out unless it shows evidence of its own."""

    def __init__(self, target: Targets) -> None:
        self.weight, self.mixture = 0.0, Mixture()
        self.logits = np.tile(np.log(target.prior), (len(target.weights), 1))
        self._target, self._voted = target, target.weights > 0

    def offer_regression(self, part: str, held_out: HeldOut, rows: Mask) -> None:
        change = held_out.calibrated * rows[:, None]
        if evidence := self._evidence(held_out.untuned, rows & self._voted, cross_fitted=True):
            factors = self._factors(change, self._voted, (0.7, 0.6)) if self.weight else (0.0, 1.0)
            self._add(part, change, self._voted, factors, evidence)

    def offer_network(self, change: Floats, checked: Mask) -> None:
        rows = checked & self._voted
        if evidence := self._evidence(change, rows, cross_fitted=False):
            factors = self._factors(change, rows, (0.7, 0.4) if self.weight else (0.0, 1.0))
            self._add("network", change, rows, factors, evidence)

    def _evidence(self, change: Floats, rows: Mask, *, cross_fitted: bool) -> float:
        shares, weights = self._target.shares[rows], self._target.weights[rows]
        return evidence_weight(change[rows], shares, weights, cross_fitted=cross_fitted)

    def _factors(
        self, change: Floats, rows: Mask, usual: tuple[float, float]
    ) -> tuple[float, float]:
        """For the parts so far, and for the new one."""
        target, anchor = self._target, np.log(self._target.prior)
        parts = np.stack([self.logits[rows] - anchor, change[rows]])
        old, new = fit_mixture(
            anchor,
            parts,
            target.shares[rows],
            target.weights[rows],
            np.array(usual),
            _MIXTURE_SLACK,
        )
        return float(old), float(new)

    def _add(
        self, part: str, change: Floats, rows: Mask, factors: tuple[float, float], evidence: float
    ) -> None:
        (old, new), anchor = factors, np.log(self._target.prior)
        self.logits[rows] = anchor + old * (self.logits[rows] - anchor) + new * change[rows]
        self.mixture = Mixture(*(old * factor for factor in self.mixture))._replace(**{part: new})
        self.weight = max(self.weight, evidence)


def _of(targets: Mapping[str, Targets], rows: Mask) -> dict[str, Targets]:
    return {name: replace(t, weights=t.weights * rows) for name, t in targets.items()}


def _hashed_part(item_ids: Sequence[str]) -> Mask:
    digests = b"".join(
        hashlib.blake2b(name.encode(), digest_size=4, person=b"validation").digest()
        for name in item_ids
    )
    share = min(_VALIDATION_SHARE, _MOST_VALIDATION_ITEMS / max(len(item_ids), 1))
    return np.frombuffer(digests, ">u4") < share * 2**32


def _fine_tuned(
    texts: Sequence[Text],
    targets: Mapping[str, Targets],
    rows: Mask,
    checked: Mask,
    spec: ModelSpec,
) -> Network:
    from acal.model.network import Network, fine_tune

    outputs = sum(len(target.prior) for target in targets.values())
    network = Network.pretrained(spec.encoder, len(texts[0]), outputs)
    fine_tune(
        network,
        [texts[row] for row in np.flatnonzero(rows)],
        [replace(t, shares=t.shares[rows], weights=t.weights[rows]) for t in targets.values()],
        checked[rows],
        spec.max_epochs,
        spec.seed,
    )
    return network
