"""Trains a model from votes. The live loop and the simulator both train here, and always afresh."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from acal.data.annotations import Floats, Judges, Mask, Text, Votes
from acal.data.distributions import js_divergence
from acal.data.questions import Question
from acal.model.content import ContentModel, fit_content
from acal.model.embeddings import Embedder
from acal.model.heads import CONTENT, Head, base_logits, blend, content_sources
from acal.model.perspective import Perspectives, Team, fit_perspectives, judge_sources
from acal.model.spec import ModelSpec
from acal.model.targets import Targets, make_targets, with_earlier

FIRST_MODEL_ANSWERS = 20
_GROWTH = 0.15
_MOST_EARLIER_TEXTS = 5_000
"""The first model waits while they are embedded."""


@dataclass(frozen=True, eq=False)
class Model:
    """From items to base logits, and on through each question's head. Immutable, so thread-safe."""

    heads: dict[str, Head]
    """By question name. A head has the `prior`, `weight`, `validation_js` and `prior_js`."""
    content: ContentModel

    @property
    def spec(self) -> ModelSpec:
        return self.content.spec

    @property
    def fields(self) -> int:
        return self.content.fields

    @property
    def questions(self) -> tuple[Question, ...]:
        return tuple(head.question for head in self.heads.values())

    def logits(self, texts: Sequence[Text]) -> dict[str, Floats]:
        """By question name: each text's base logits, which the heads take."""
        content, heads = self.content.logits(texts), self.heads.items()
        return {name: base_logits(content, h.question, len(h.side_priors)) for name, h in heads}

    def predict(self, texts: Sequence[Text]) -> dict[str, Floats]:
        """By question name: the team's distribution for each text. A blank one gets the prior."""
        return {name: self.heads[name].team(z) for name, z in self.logits(texts).items()}


def training_is_due(
    trained_on: int | None, answers: int, *, settled: bool, changed: bool, history: bool = False
) -> bool:
    """`trained_on` counts the answers behind the last model, if there is one.

    `settled` says that no more answers are expected soon, and `changed` that what a model would
    learn from is not what the last one did. A `history` is enough for a first model.
    """
    if trained_on is None:
        return history or answers >= (1 if settled else FIRST_MODEL_ANSWERS)
    enough = abs(answers - trained_on) >= max(FIRST_MODEL_ANSWERS, _GROWTH * trained_on)
    return (history or answers > 0) and (enough or (settled and changed))


def train(
    texts: Sequence[Text],
    votes: Sequence[Votes],
    spec: ModelSpec,
    embedder: Embedder,
    *,
    validation: Mask | None = None,
    team: Team = None,
    attributes: pd.DataFrame | None = None,
    history: Mapping[str, Votes] | None = None,
    history_texts: Mapping[str, Text] | None = None,
    judges: Mapping[str, Judges] | None = None,
) -> Model:
    """Fit every question. `texts` and `validation` have an entry for each item of the votes.

    `validation` items serve only for early stopping and calibration. `team` names the people whom
    predictions average over, equally unless it maps them to weights. `attributes` is indexed by
    annotator id. `history` and `judges` go by question name: the same annotators' earlier answers
    on other items, and outside models' labels. `history_texts` is by the history's item ids, and
    lets those answers teach the content model too.
    """
    if not votes or any(len(question.item_ids) != len(texts) for question in votes):
        raise ValueError("Training needs at least one question, and a text for each of its items.")
    history = history or {}
    labelled = np.unique(np.concatenate([question.item for question in votes]))
    item_ids = tuple(votes[0].item_ids[item] for item in labelled)
    votes = [replace(v, item_ids=item_ids, item=np.searchsorted(labelled, v.item)) for v in votes]
    validation = None if validation is None else validation[labelled]
    reserved = np.zeros(len(labelled), dtype=bool) if validation is None else validation

    fits = {
        v.question.name: partial(
            fit_perspectives,
            v.select(~reserved[v.item]),
            attributes=attributes,
            history=history.get(v.question.name),
            team=team,
            alike=not spec.minds_annotators,
        )
        for v in votes
    }
    # Who said what comes first, as the content model learns from votes corrected for that.
    people = {name: fit() for name, fit in fits.items()}
    targets = {
        v.question.name: make_targets(v, spec, people[v.question.name], reserved) for v in votes
    }
    earlier = {} if embedder.images else _comparable(history, history_texts or {}, texts)
    past = {v.question.name: history.get(v.question.name) or v.select(v.item[:0]) for v in votes}
    taught: dict[Question, Targets] = {}
    for name, own_targets in targets.items():
        taught |= _with_history(own_targets, past[name], tuple(earlier), people[name], spec)
    content = fit_content(
        [*(texts[item] for item in labelled), *earlier.values()],
        (*item_ids, *earlier),
        tuple(taught),
        {asked.name: target for asked, target in taught.items()},
        spec,
        embedder,
        validation=None if validation is None else np.pad(validation, (0, len(earlier))),
    )
    own = slice(len(item_ids))

    heads = {}
    for v in votes:
        name = v.question.name
        (target, *sides), weight = targets[name].values(), content.weights[name]
        held_out = base_logits(content.held_out, v.question, len(sides))[own]
        side_priors = np.reshape([side.prior for side in sides], (len(sides), len(target.prior)))
        sources = judge_sources((judges or {}).get(name), item_ids)
        sources |= content_sources(target.prior, weight, side_priors, held_out)
        if weight:
            # An item that the content model could not score is held out as the bare prior.
            moved = np.abs(content.held_out[name][own] - np.log(target.prior)) > 1e-9
            sources[CONTENT][~moved.any(axis=1)] = np.nan
        model = fits[name](sources=sources) if sources else people[name]
        head = Head(
            model.question, target.prior, weight, None, None, model, item_ids, held_out, side_priors
        )
        heads[name] = _measured(head, target, content.measured[own] & (target.weights > 0))
    return Model(heads, content.model)


class _WordsAlone(ModelSpec):
    uses_encoder = uses_embedder = False


def train_on_words(texts: Sequence[Text], votes: Votes, team: Team) -> Model:
    """For estimates that must not wait for torch or a download."""
    return train(texts, [votes], _WordsAlone(), Embedder(ModelSpec.embedder, None), team=team)


def _comparable(
    history: Mapping[str, Votes], history_texts: Mapping[str, Text], texts: Sequence[Text]
) -> dict[str, Text]:
    """The history's texts that have the same fields as these, and are none of them."""
    answered = dict.fromkeys(v.item_ids[at] for v in history.values() for at in np.unique(v.item))
    known = {name: history_texts[name] for name in answered if name in history_texts}
    if not known:
        return {}
    fields, current = max(map(len, texts), default=0), set(texts)
    usable = [(n, text) for n, text in known.items() if len(text) == fields and text not in current]
    return dict(usable[-_MOST_EARLIER_TEXTS:])


def _with_history(
    targets: dict[Question, Targets],
    votes: Votes,
    item_ids: tuple[str, ...],
    people: Perspectives,
    spec: ModelSpec,
) -> dict[Question, Targets]:
    """The targets, followed by those that the history's votes give its items."""
    if not item_ids:
        return targets
    item = pd.Index(item_ids).get_indexer(pd.Index(votes.item_ids))[votes.item]
    votes = replace(votes, item_ids=item_ids, item=item.astype(np.int64)).select(item >= 0)
    earlier = make_targets(votes, spec, people, np.zeros(len(item_ids), bool)).values()
    return dict(zip(targets, map(with_earlier, targets.values(), earlier), strict=True))


def _measured(head: Head, target: Targets, scored: Mask) -> Head:
    if not scored.any():
        return head
    observed, logits = target.observed[scored], head.held_out[scored]
    # Both go through the blend, or rounding could let a model that is the prior seem to beat it.
    model_js, prior_js = (
        js_divergence(observed, blend(head.prior, weight, logits)).mean()
        for weight in (head.weight, 0)
    )
    return replace(head, validation_js=float(model_js), prior_js=float(prior_js))
