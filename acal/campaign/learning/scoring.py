"""Embeds and scores the pool a part at a time, so that a large one never holds up training."""

import time
import uuid

import numpy as np

from acal.campaign.campaign import Campaign
from acal.campaign.learning.embedding import embed_missing
from acal.campaign.learning.scores import ScoreTable
from acal.campaign.learning.shards import in_shards, work_through
from acal.campaign.learning.suggestions import suggested_controls
from acal.campaign.workspace.models import Models
from acal.data.annotations import Indices
from acal.model.shelves import ShelvedFile
from acal.routing.strategies.registry import needs_embeddings

_TEXTS_A_PART = 256


def embed_pool(campaign: Campaign, models: Models, deadline: float) -> bool:
    """Returns whether all that routing needs is embedded."""
    settings, embedder = campaign.settings, models.embedder_of(campaign)
    suggested = suggested_controls(campaign.config, settings).values()
    reads_text = settings.model_spec.uses_embedder and campaign.config.text_fields
    modelled = reads_text or embedder.images
    if not (suggested or needs_embeddings(settings.policy) or modelled):
        return True
    descriptions = [text for control in suggested for text in control.descriptions.values()]
    if campaign.config.text_fields or needs_embeddings(settings.policy):
        embedder.embed([*campaign.questions[0].labels, *descriptions])
    return embed_missing(models, campaign, deadline)


def score_pool(campaign: Campaign, models: Models, deadline: float) -> bool:
    """Returns whether the latest version has scored every task.

    The caller holds the training lock, since this also gathers what other workers have scored.
    """
    complete = score_shards(campaign, models, deadline)
    if (loaded := models.latest()) and (files := _shard_files(models)):
        tables = _of_version(loaded.name, files)
        if tables:
            tables += _of_version(loaded.name, [models.pool_scores])
            ScoreTable.joined(tables).write(models.pool_scores)
        models.scored_shards.delete([file.name for file in files])
    return complete


def score_shards(campaign: Campaign, models: Models, deadline: float) -> bool:
    """Any number of workers may do this at once. Returns whether no shard is left."""
    loaded, pool, began = models.latest(), campaign.pool, models.scored_at()
    # A version that learned from earlier campaigns alone reads no field, and fits any pool.
    if loaded is None or not len(pool) or loaded.model.fields not in (0, len(pool.contents[0])):
        return True
    version, model = loaded

    def unscored(items: Indices, files: list[ShelvedFile]) -> Indices:
        for table in _of_version(version, files):
            items = items[~np.isin(pool.digests[items], table.digests)]
        return items

    def score(shard: str, items: Indices) -> bool:
        items, parts = unscored(items, _shard_files(models, f"{shard}-")), list[ScoreTable]()
        if models.scored_at() != began:
            return False  # Shards have been gathered, so it is no longer known which are left.
        for start in range(0, len(items), _TEXTS_A_PART):
            if parts and time.monotonic() > deadline:
                break
            part = items[start:][:_TEXTS_A_PART]
            logits = model.logits([pool.contents[item] for item in part])
            parts.append(ScoreTable(version, pool.digests[part], logits))
        if parts:
            file = ShelvedFile(models.scored_shards, f"{shard}-{uuid.uuid4().hex}.safetensors")
            ScoreTable.joined(parts).write(file)
            if not models.versions.has_weights(version):
                file.delete()  # Someone was erased meanwhile.
                return False
        return len(parts) * _TEXTS_A_PART >= len(items)

    items = unscored(np.flatnonzero(pool.in_use), [models.pool_scores])
    items = np.sort(items[np.unique(pool.digests[items], return_index=True)[1]])
    shards = in_shards(pool, items, campaign.test_set)
    return work_through(models, "scoring", shards, score, deadline)


def _shard_files(models: Models, prefix: str = "") -> list[ShelvedFile]:
    shelf = models.scored_shards
    return [ShelvedFile(shelf, name) for name in shelf.files() if name.startswith(prefix)]


def _of_version(version: str, files: list[ShelvedFile]) -> list[ScoreTable]:
    return [table for table in map(ScoreTable.read, files) if table and table.version == version]
