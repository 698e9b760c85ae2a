"""The model's predictions for the tasks that it never saw, and its estimates for the rest."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from acal.campaign.campaign import Campaign
from acal.data.annotations import Annotations, Floats
from acal.errors import AcalError
from acal.formats.publishing.estimates import estimate_columns
from acal.learning.scores import load_scored
from acal.views.results import campaign_annotations
from acal.workspace.models import Models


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


def estimates(campaign: Campaign, models: Models) -> dict[str, pd.DataFrame]:
    """By question: what the full team would say of each labelled task, with 90% intervals."""
    tables = {}
    for question in campaign.questions:
        scored = load_scored(models, campaign.pool, question)
        votes = campaign.votes(question, campaign.rated)
        if scored is None or not len(votes):
            continue
        items, position = np.unique(votes.item, return_inverse=True)
        votes = replace(votes, item_ids=tuple(votes.item_ids[i] for i in items), item=position)
        judges = campaign.judges.on(question)
        judges = judges and judges.for_items(votes.item_ids)
        estimate = scored.head.estimate(scored.logits[items], votes, judges)
        tables[question.name] = estimate_columns(estimate, votes)
    return tables
