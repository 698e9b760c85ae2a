"""Trains a model from votes."""

import copy
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from acal.annotations import Floats, Mask, Text, Votes
from acal.metrics.distributions import js_divergence
from acal.model.calibration import FEWEST_ITEMS, evidence_weight, fit_mixture
from acal.model.effects import Ballots, ItemEffects
from acal.model.embeddings import Embedder
from acal.model.heads import Head
from acal.model.kernel import fit_kernel_head
from acal.model.spec import ModelSpec
from acal.model.targets import Targets, make_targets
from acal.model.trained import FineTuned, Model, by_question, is_blank

__all__ = ["Model", "train"]

_VALIDATION_SHARE = 0.15
_MOST_VALIDATION_ITEMS = 2000
_MOST_SPREAD_ITEMS = 20_000
_MIXTURE_SLACK = 0.25
_ENOUGH_NEW_VOTES = 0.2
"""A warm start waits for this share, as a few long runs teach more than many short ones."""


def train(
    texts: Sequence[Text],
    votes: Sequence[Votes],
    spec: ModelSpec,
    embedder: Embedder,
    *,
    validation: Mask | None = None,
    team: Sequence[str] | Mapping[str, float] | None = None,
    start: Model | None = None,
) -> Model:
    """Fit every question. `texts` and `validation` have an entry for each item of the votes.

    `validation` items serve only for early stopping and calibration. By default the embeddings'
    head is cross-fitted on all items, and only the network sets some aside. `team` names the
    people whom predictions average over, equally unless it maps them to weights. The network goes
    on from that of `start`, unless that has another shape or has learned from a validation item.
    """
    if not votes or any(len(question.item_ids) != len(texts) for question in votes):
        raise ValueError("Training needs at least one question, and a text for each of its items.")
    labelled = np.unique(np.concatenate([question.item for question in votes]))
    item_ids = tuple(votes[0].item_ids[item] for item in labelled)
    votes = [replace(v, item_ids=item_ids, item=np.searchsorted(labelled, v.item)) for v in votes]
    fields = max(map(len, texts), default=0)
    texts = [(*texts[item], *[""] * (fields - len(texts[item]))) for item in labelled]
    readable = np.array([not is_blank(text) for text in texts], dtype=bool)
    reserved = np.zeros_like(readable) if validation is None else validation[labelled]
    checked = readable & (_hashed_part(item_ids) if validation is None else reserved)

    members = _members(team, votes[0].annotator_ids)
    targets = {v.question.name: make_targets(v, spec, members, reserved) for v in votes}
    targets = {name: replace(t, weights=t.weights * readable) for name, t in targets.items()}

    kernel, fine_tuned = None, None
    scores = {name: _Scores() for name in targets}
    if spec.uses_embedder and (readable & ~reserved).any():
        kernel, held_out, raw = fit_kernel_head(
            embedder.embed_fields(texts), targets, readable & ~reserved, spec.seed
        )
        for name in targets:
            scores[name].kernel, scores[name].raw_kernel = held_out[name], raw[name]
    if spec.uses_encoder and checked.sum() >= FEWEST_ITEMS and (readable & ~checked).any():
        fine_tuned = _fine_tuned(texts, votes, targets, readable, checked, spec, start)
        outputs = fine_tuned.network.outputs([texts[row] for row in np.flatnonzero(checked)])
        for name, part in by_question(outputs, [v.question for v in votes]).items():
            scores[name].network = part

    heads, mixtures = {}, {}
    for question in votes:
        name, target = question.question.name, targets[question.question.name]
        weight, mixtures[name], logits = _combine(scores[name], target, checked)
        head = Head(
            question.question,
            target.prior,
            weight,
            None,
            None,
            question.annotator_ids,
            target.leanings,
            members,
            target.covariance,
            item_ids,
            logits,
        )
        scored = checked if validation is not None or spec.kind == "tinybert" else readable
        heads[name] = _measured(head, question, target, scored & (target.weights > 0))
    return Model(spec, heads, fields, mixtures, kernel, fine_tuned, embedder)


@dataclass
class _Scores:
    """One question's held-out predictions. The network's cover the validation items alone."""

    kernel: Floats | None = None
    raw_kernel: Floats | None = None
    network: Floats | None = None


def _members(
    team: Sequence[str] | Mapping[str, float] | None, everyone: Sequence[str]
) -> dict[str, float]:
    weights = team if isinstance(team, Mapping) else dict.fromkeys(team or (), 1.0)
    members = {name: float(weight) for name, weight in weights.items() if weight > 0}
    return members or dict.fromkeys(everyone, 1.0)


def _hashed_part(item_ids: Sequence[str]) -> Mask:
    digests = b"".join(
        hashlib.blake2b(name.encode(), digest_size=4, person=b"validation").digest()
        for name in item_ids
    )
    share = min(_VALIDATION_SHARE, _MOST_VALIDATION_ITEMS / max(len(item_ids), 1))
    return np.frombuffer(digests, ">u4") < share * 2**32


def _fine_tuned(
    texts: Sequence[Text],
    votes: Sequence[Votes],
    targets: dict[str, Targets],
    readable: Mask,
    checked: Mask,
    spec: ModelSpec,
    start: Model | None,
) -> FineTuned:
    from acal.model.finetuning import fine_tune
    from acal.model.network import Network

    item_ids, questions = votes[0].item_ids, tuple(question.question for question in votes)
    taught = frozenset(item_ids[row] for row in np.flatnonzero(readable & ~checked))
    count = sum(int((readable & ~checked)[question.item].sum()) for question in votes)
    epochs = float(spec.max_epochs)
    if (
        start
        and (earlier := start.fine_tuned)
        and (start.spec.encoder, start.spec.soft_labels) == (spec.encoder, spec.soft_labels)
        and (start.questions, start.fields) == (questions, len(texts[0]))
        and earlier.item_ids.isdisjoint(item_ids[row] for row in np.flatnonzero(checked))
    ):
        new = abs(count - earlier.votes) / count
        if new < _ENOUGH_NEW_VOTES:
            return earlier
        network = copy.deepcopy(earlier.network)
        taught |= earlier.item_ids
        epochs *= float(np.clip(new, 1 / 3, 1))
    else:
        outputs = sum(len(question.labels) for question in questions)
        network = Network.pretrained(spec.encoder, len(texts[0]), outputs)
    fine_tune(
        network,
        [texts[row] for row in np.flatnonzero(readable)],
        [
            replace(target, shares=target.shares[readable], weights=target.weights[readable])
            for target in targets.values()
        ],
        checked[readable],
        epochs,
        spec.seed + count,
    )
    return FineTuned(network, taught, count)


def _combine(
    scores: _Scores, target: Targets, checked: Mask
) -> tuple[float, tuple[float, float], Floats]:
    """The blend's weight, the two parts' factors, and every item's held-out logits.

    A part is left out unless it shows evidence of its own.
    """
    anchor = np.log(target.prior)
    logits = np.tile(anchor, (len(checked), 1))
    voted = target.weights > 0
    of_kernel = of_network = 0.0
    if scores.kernel is not None and scores.raw_kernel is not None:
        of_kernel = evidence_weight(
            scores.raw_kernel[voted], target.shares[voted], target.weights[voted], cross_fitted=True
        )
        if of_kernel:
            logits[voted] = scores.kernel[voted]
    rows = checked & voted
    shares, weights = target.shares[rows], target.weights[rows]
    if scores.network is not None:
        of_network = evidence_weight(scores.network[voted[checked]], shares, weights)
    if scores.network is None or not of_network:
        return of_kernel, (float(of_kernel > 0), 0.0), logits
    parts = np.stack([logits[rows] - anchor, scores.network[voted[checked]]])
    default = np.array([0.7, 0.4] if of_kernel else [0.0, 1.0])
    factors = fit_mixture(anchor, parts, shares, weights, default, _MIXTURE_SLACK)
    logits[rows] = anchor + np.tensordot(factors, parts, 1)
    return max(of_kernel, of_network), (float(factors[0]), float(factors[1])), logits


def _measured(head: Head, votes: Votes, target: Targets, scored: Mask) -> Head:
    """The head with its validation figures, and how far items stray from its predictions."""
    if scored.any():
        observed = target.observed[scored]
        model_js = js_divergence(observed, head.team(head.held_out[scored])).mean()
        prior_js = js_divergence(observed, np.broadcast_to(head.prior, observed.shape)).mean()
        head = replace(head, validation_js=float(model_js), prior_js=float(prior_js))
    if head.weight:
        every = 1 + len(scored) // _MOST_SPREAD_ITEMS
        ballots = Ballots(votes.select(votes.item % every == 0))
        # The centres depend on the covariance, so the two are found by turns.
        for _ in range(2):
            centres = head.centres(head.held_out[ballots.items])
            items = ItemEffects(ballots, centres, head.covariance)
            items.settle(head.offsets, learn_covariance=True)
            head = replace(head, covariance=items.covariance)
    return head
