"""The model's scores for the pool, and the estimates that build on them.

Workers save the scores a shard at a time, so a large pool never holds up training, and routing and
figures read them without torch.
"""

import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from acal.analysis.estimates import Estimator
from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign
from acal.campaign.learning.embeddings import in_shards, work_through
from acal.campaign.learning.training import training_set
from acal.campaign.models import Models, ScoreTable
from acal.campaign.pool import Pool
from acal.data.annotations import Floats, Indices
from acal.data.questions import Question
from acal.errors import AcalError
from acal.model.heads import Head
from acal.store.database import UnreachableError

_TEXTS_A_PART = 256


def score_pool(campaign: Campaign, models: Models, deadline: float) -> bool:
    """Returns whether the latest version has scored every task.

    The caller holds the training lock, since this also gathers what other workers have scored.
    """
    complete = score_shards(campaign, models, deadline)
    if loaded := models.latest():
        models.scores.gather(loaded.name)
    return complete


def score_shards(campaign: Campaign, models: Models, deadline: float) -> bool:
    """Any number of workers may do this at once. Returns whether no shard is left."""
    loaded, pool, began = models.latest(), campaign.pool, models.scored_at()
    # A version that learned from earlier campaigns alone reads no field, and fits any pool.
    if loaded is None or not len(pool) or loaded.model.fields not in (0, len(pool.contents[0])):
        return True
    version, model = loaded

    def unscored(items: Indices, tables: Iterable[ScoreTable | None]) -> Indices:
        for table in (table for table in tables if table and table.version == version):
            items = items[~np.isin(pool.digests[items], table.digests)]
        return items

    def score(shard: str, items: Indices) -> bool:
        items, parts = unscored(items, models.scores.of_shards(shard).values()), list[ScoreTable]()
        if models.scored_at() != began:
            return False  # Shards have been gathered, so it is no longer known which are left.
        for start in range(0, len(items), _TEXTS_A_PART):
            if parts and time.monotonic() > deadline:
                break
            part = items[start:][:_TEXTS_A_PART]
            logits = model.logits([pool.contents[item] for item in part])
            parts.append(ScoreTable(version, pool.digests[part], logits))
        if parts:
            key = models.scores.put_shard(shard, ScoreTable.joined(parts))
            if not models.versions.has_weights(version):
                models.scores.drop_shard(key)  # Someone was erased meanwhile.
                return False
        return len(parts) * _TEXTS_A_PART >= len(items)

    items = unscored(np.flatnonzero(pool.in_use), [models.scores.of_pool()])
    items = np.sort(items[np.unique(pool.digests[items], return_index=True)[1]])
    shards = in_shards(pool, items, campaign.test_set)
    return work_through(models, "scoring", shards, score, deadline)


@dataclass(frozen=True, eq=False)
class Scored:
    """One question, as the latest scored version sees the pool."""

    version: str
    head: Head
    logits: Floats

    @property
    def probabilities(self) -> Floats:
        """By item and label; NaN where not yet scored."""
        return self.head.team(self.logits)


def load_scored(models: Models, pool: Pool, question: Question) -> Scored | None:
    """None until a model that knows this question's present labels has scored the pool."""
    return _load_scored((pool, models.scored_at()), models, question)


def informative_predictions(models: Models, pool: Pool, question: Question) -> Floats | None:
    """By item; None unless the model knows more of a text than the prior does."""
    scored = load_scored(models, pool, question)
    return scored.probabilities if scored and scored.head.weight > 0 else None


@cached_for_latest
def _load_scored(
    stamp: tuple[Pool, int | None], models: Models, question: Question
) -> Scored | None:
    table = models.scores.of_pool()
    if table is None or question.name not in table.rows:
        return None
    try:
        head = models.versions.heads(table.version)[question.name]
    except UnreachableError:
        raise
    except AcalError:
        return None  # Damaged. The training job sees that too, and trains another.
    if head.question.labels != question.labels:
        return None
    return Scored(table.version, head, table.rows_for(stamp[0].digests, question.name))


def campaign_estimators(
    campaign: Campaign, models: Models, whole: Collection[str] = ()
) -> dict[str, Estimator]:
    """By question. One whose labels are not fixed has no model, and goes by its votes alone.

    Those named in `whole` cover the tasks that have no answer too.
    """
    fixed = (question for question in campaign.questions if not question.open)
    return {q.name: campaign_estimator(campaign, models, q, q.name in whole) for q in fixed}


def campaign_estimator(
    campaign: Campaign, models: Models, question: Question, whole: bool = False
) -> Estimator:
    """With all that the project's model learns from; and with that model, once there is one."""
    return _estimator(campaign, question, load_scored(models, campaign.pool, question), whole)


@cached_for_latest
def _estimator(
    campaign: Campaign, question: Question, scored: Scored | None, whole: bool
) -> Estimator:
    known, judges = _training_set(campaign), campaign.judges.on(question)
    estimator = replace(
        Estimator.fit(campaign.votes(question, campaign.rated), judges, whole=whole),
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
    # An unanswered task rests on the trust in its judges, which a version may be too old to know.
    trained = scored.head.perspectives if scored.head.knows_people and not whole else None
    return replace(estimator, sources=sources, trained=trained)


_training_set = cached_for_latest(training_set)
