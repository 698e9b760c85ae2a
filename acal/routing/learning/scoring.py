"""Embeds and scores the pool a part at a time, so that a large one never holds up training."""

import time

import numpy as np

from acal.campaign.campaign import Campaign
from acal.campaign.collected import Collected
from acal.campaign.embedding import embed_missing
from acal.campaign.scores import ScoreTable, pool_scores_path
from acal.campaign.serving import latest_model
from acal.label_config import LabelConfig
from acal.routing.suggestions import suggested_controls
from acal.strategies.registry import needs_embeddings

_TEXTS_A_PART = 256


def embed_pool(
    campaign: Campaign, config: LabelConfig, collected: Collected, deadline: float
) -> bool:
    """Returns whether all that routing needs is embedded."""
    settings = campaign.settings
    suggested = suggested_controls(config, settings).values()
    if not (suggested or needs_embeddings(settings.policy) or settings.model_spec.uses_embedder):
        return True
    descriptions = [text for control in suggested for text in control.descriptions.values()]
    campaign.embedder.embed([*collected.questions[0].labels, *descriptions])
    return embed_missing(campaign, collected, deadline)


def score_pool(campaign: Campaign, collected: Collected, deadline: float) -> bool:
    """Returns whether the latest version has scored every task."""
    loaded, pool = latest_model(campaign), collected.pool
    if loaded is None or not len(pool) or loaded[1].fields != len(pool.texts[0]):
        return True
    version, model = loaded
    table = ScoreTable.read(pool_scores_path(campaign))
    if table is None or table.version != version:
        table = ScoreTable(version, np.empty(0, dtype=np.uint64), model.logits([]))
    unscored = np.flatnonzero(pool.in_use & ~np.isin(pool.digests, table.digests))
    unscored = np.sort(unscored[np.unique(pool.digests[unscored], return_index=True)[1]])
    unscored = unscored[np.argsort(~collected.test_set[unscored], kind="stable")]
    parts, done = [table.rows], 0
    while done < len(unscored) and (not done or time.monotonic() < deadline):
        parts.append(model.logits([pool.texts[i] for i in unscored[done:][:_TEXTS_A_PART]]))
        done += _TEXTS_A_PART
    if done:
        digests = np.concatenate([table.digests, pool.digests[unscored[:done]]])
        rows = {name: np.vstack([part[name] for part in parts]) for name in table.rows}
        ScoreTable(version, digests, rows).write(pool_scores_path(campaign))
    return done >= len(unscored)
