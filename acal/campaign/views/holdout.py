"""The model's predictions for the tasks that it never saw, and its estimates for the rest."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from acal.analysis.estimates import Estimator
from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign
from acal.campaign.learning.scores import Scored, load_scored
from acal.campaign.learning.training import training_set
from acal.campaign.results import campaign_annotations
from acal.campaign.workspace.models import Models
from acal.data.annotations import Annotations, Floats
from acal.data.questions import Question
from acal.errors import AcalError


@dataclass(frozen=True, eq=False)
class Holdout:
    annotations: Annotations
    probabilities: Floats
    """By item of `annotations`."""
    prior: Floats
    personal: Floats
    """By vote: the annotator's own predicted distribution."""
    version: str


def holdout(campaign: Campaign, models: Models, name: str | None = None) -> Holdout:
    everything = campaign_annotations(campaign)
    question = everything.question(name)
    scored = load_scored(models, campaign.pool, question)
    if scored is None:
        raise AcalError(
            "There is no model to evaluate yet. One is trained while `acal up` runs, once there "
            "are 20 answers; `acal train` trains one now."
        )
    item_ids = pd.Index(campaign.pool.item_ids)
    # A new seed or irr_percent can move tasks that this version learned from into the test set.
    unseen = campaign.test_set & ~item_ids.isin(scored.head.trained_ids)
    unseen &= item_ids.isin(everything.items.index) & ~np.isnan(scored.logits[:, 0])
    annotations = replace(
        everything,
        table=everything.table[everything.table["item_id"].isin(item_ids[unseen])],
        items=everything.items.loc[item_ids[unseen]],
    )
    votes, logits = annotations.votes(question.name), scored.logits[unseen]
    if not len(votes):
        raise AcalError(
            f"None of the {unseen.sum()} held-out tasks has an answer yet. They are half of the "
            "random sample: wait for their answers, or raise irr_percent."
        )
    names = dict(
        zip((one.email for one in campaign.annotators), campaign.annotator_ids, strict=True)
    )
    voters = [names.get(votes.annotator_ids[annotator], "") for annotator in votes.annotator]
    personal = scored.head.personal(logits[votes.item], voters)
    return Holdout(
        annotations, scored.head.team(logits), scored.head.prior, personal, scored.version
    )


def campaign_estimators(campaign: Campaign, models: Models) -> dict[str, Estimator]:
    """By question. One whose labels are not fixed has no model, and goes by its votes alone."""
    fixed = (question for question in campaign.questions if not question.open)
    return {question.name: campaign_estimator(campaign, models, question) for question in fixed}


def campaign_estimator(campaign: Campaign, models: Models, question: Question) -> Estimator:
    """With all that the project's model learns from; and with that model, once there is one."""
    return _estimator(campaign, question, load_scored(models, campaign.pool, question))


@cached_for_latest
def _estimator(campaign: Campaign, question: Question, scored: Scored | None) -> Estimator:
    known, judges = _training_set(campaign), campaign.judges.on(question)
    estimator = replace(
        Estimator.fit(campaign.votes(question, campaign.rated), judges),
        people=tuple(annotator.email for annotator in campaign.annotators),
        team=tuple(known.team),
        attributes=known.attributes,
        history=known.history.get(question.name),
    )
    if scored is None:
        return estimator
    item_ids = estimator.votes.item_ids
    logits = scored.logits[pd.Index(campaign.pool.item_ids).get_indexer(pd.Index(item_ids))]
    sources = scored.head.sources(logits, item_ids, judges)
    return replace(estimator, sources=sources, trained=scored.head.perspectives)


_training_set = cached_for_latest(training_set)
