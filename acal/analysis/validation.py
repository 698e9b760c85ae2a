"""Scoring a model that is fitted on most of a data set's items, on the rest of them."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence

import numpy as np
import pandas as pd

from acal.analysis.evaluation import Evaluation, compare_with_prior, label_prior
from acal.analysis.rival import character_model
from acal.data.annotations import Floats, Indices, Judges, Text, Votes
from acal.data.distributions import soft_labels
from acal.data.questions import SoftLabels
from acal.errors import AcalError, Note, Use
from acal.model.perspective import Posterior, fit_perspectives, judge_sources
from acal.model.spec import ModelSpec

HELD_OUT_SHARE = 0.2
FEWEST_ITEMS_TO_SPLIT = 10


def train_and_score(
    votes: Votes, texts: Sequence[Text], judges: Judges | None, spec: ModelSpec
) -> Evaluation:
    """The content and perspective models, on the texts and whatever outside models say."""
    training, test, phrase = _split(votes, texts, spec.seed)
    tested = np.unique(test.item)

    from acal.model.embeddings import Embedder
    from acal.model.language import in_english
    from acal.model.training import train

    spec = spec.for_language(english=in_english(texts))
    name, scale = votes.question.name, spec.soft_labels
    with tempfile.TemporaryDirectory() as cache:
        # It is scored on the file's own votes, in which busy people count for more.
        embedder, team = Embedder(spec.embedder, cache), training.workloads()
        outside = {name: judges} if judges else None
        model = train(texts, [training], spec, embedder, team=team, judges=outside)
        logits = np.tile(model.heads[name].unread, (len(texts), 1))
        logits[tested] = model.logits([texts[item] for item in tested])[name]
    head, voters = model.heads[name], [test.annotator_ids[at] for at in test.annotator]
    blind = "The texts did not help on validation, so the model predicts one label mix throughout."
    return compare_with_prior(
        test,
        head.team_with_judges(logits, judges),
        label_prior(training, scale),
        personal=(
            _personal(head.posterior(logits, training, judges), test)
            if judges
            else head.personal(logits[test.item], voters)
        ),
        method=f"The {spec.kind} model{', with the outside models' * bool(judges)}, {phrase}.",
        scale=scale,
        notes=() if head.weight or judges else (Note(blind),),
        judges=judges,
        rival=_rival(training, texts, tested, scale),
    )


def _rival(training: Votes, texts: Sequence[Text], tested: Indices, scale: SoftLabels) -> Floats:
    """A row for every item, of which the `tested` ones are filled in."""
    taught, counts = np.unique(training.item), training.item_counts()
    known, unseen = ([texts[item] for item in items] for items in (taught, tested))
    shares, copies = soft_labels(counts[taught], scale), pd.Series(known).factorize()[0]
    predicted = np.zeros(counts.shape)
    predicted[tested] = character_model(known, shares, copies, unseen)
    return predicted


def weigh_and_score(votes: Votes, judges: Judges, scale: SoftLabels, seed: int) -> Evaluation:
    """Outside models alone, which needs no texts."""
    training, test, phrase = _split(votes, [(item,) for item in votes.item_ids], seed)
    sources = judge_sources(judges, votes.item_ids)
    model = fit_perspectives(training, sources=sources, team=training.workloads())
    shares = model.prior_weights(sources, len(votes.item_ids)) @ model.team_table.T
    return compare_with_prior(
        test,
        np.asarray(shares / shares.sum(axis=1, keepdims=True), dtype=np.float64),
        label_prior(training, scale),
        personal=_personal(Posterior(model, training, sources), test),
        method=f"The outside models, weighed by how far each can be trusted: {phrase}.",
        scale=scale,
        judges=judges,
    )


def _split(votes: Votes, texts: Sequence[Text], seed: int) -> tuple[Votes, Votes, str]:
    """Training votes, test votes, and a phrase on both."""
    labelled = np.unique(votes.item)
    # Copies of one text stay on one side, or the model would have seen what it is tested on.
    distinct = sorted({texts[item] for item in labelled})
    if len(distinct) < FEWEST_ITEMS_TO_SPLIT:
        raise AcalError(
            f"Training and testing takes at least {FEWEST_ITEMS_TO_SPLIT} different labelled "
            f"texts, and there are {len(distinct)}. Label more.",
            Use("Or score a model of your own", predictions=...),
        )
    order = np.random.default_rng(seed).permutation(len(distinct))
    unseen = {distinct[at] for at in order[: round(HELD_OUT_SHARE * len(distinct))]}
    is_unseen = np.array([text in unseen for text in texts])[votes.item]
    tested = len(np.unique(votes.item[is_unseen]))
    phrase = (
        f"trained on {len(labelled) - tested:,} items and scored on {tested:,} others "
        f"(a random split, seed {seed})"
    )
    return votes.select(~is_unseen), votes.select(is_unseen), phrase


def _personal(given_training: Posterior, test: Votes) -> Floats:
    """The test items have no training votes, so this sees none of their answers."""
    return given_training.answers(test.item, test.annotator)
