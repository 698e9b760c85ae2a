"""The pool's embeddings, of which a large pool has only some at first."""

import math
import re
import time
from weakref import WeakKeyDictionary

import numpy as np

from acal.campaign.campaign import Campaign
from acal.campaign.learning.shards import in_shards, work_through
from acal.campaign.pool import Pool
from acal.campaign.workspace.models import Models
from acal.data.annotations import Indices, Mask, Vectors
from acal.errors import AcalError
from acal.model.embeddings import Embedder

_TEXTS_A_PART = 128
_last_read: WeakKeyDictionary[Embedder, tuple[bytes, Vectors, Mask]] = WeakKeyDictionary()


def pool_embeddings(embedder: Embedder, pool: Pool) -> tuple[Vectors, Mask]:
    """What is embedded so far, and of which items. The rest is looked for until there is none."""
    kept, texts = _last_read.get(embedder), pool.digests.tobytes()
    if kept is None or kept[0] != texts:
        kept = _last_read[embedder] = texts, *embedder.cached_items(pool.contents)
    elif not kept[2][pool.routable].all():
        kept = _last_read[embedder] = texts, *_read_on(embedder, pool, kept[1], kept[2])
    return kept[1], kept[2]


def embed_missing(models: Models, campaign: Campaign, deadline: float) -> bool:
    """Embed tasks until about the deadline. Returns whether all are embedded."""
    pool, embedder = campaign.pool, models.embedder_of(campaign)
    missing = np.flatnonzero(pool.routable & ~pool_embeddings(embedder, pool)[1])
    # Assigned tasks first: they are people's histories, and they get suggestions.
    assigned = np.isin(np.arange(len(pool)), campaign.assignments["item"])

    def embed(_: str, items: Indices) -> bool:
        for start in range(0, len(items), _TEXTS_A_PART):
            if start and time.monotonic() > deadline:
                return False
            embedder.embed_items([pool.contents[i] for i in items[start:][:_TEXTS_A_PART]])
        return True

    return work_through(models, "embedding", in_shards(pool, missing, assigned), embed, deadline)


def embed_for_search(
    campaign: Campaign, models: Models, phrase: str, seconds: float = math.inf
) -> None:
    """Embed the phrase, and for about this long whatever routing has had no need to embed."""
    embedder = models.embedder_of(campaign)
    if (example := _example(campaign, phrase)) is None:
        embedder.embed_phrase(phrase, has_text=bool(campaign.config.text_fields))
    else:
        embedder.embed_items([campaign.pool.contents[example]])
    embed_missing(models, campaign, time.monotonic() + seconds)


def nearness(campaign: Campaign, models: Models, phrase: str) -> tuple[Vectors, Mask]:
    """How near each task is to a phrase, or to a task named as `#21`; and which are embedded.

    After `embed_for_search` it loads no model.
    """
    embedder, has_text = models.embedder_of(campaign), bool(campaign.config.text_fields)
    vectors, ready = pool_embeddings(embedder, campaign.pool)
    if (example := _example(campaign, phrase)) is None:
        near = embedder.nearness(phrase, vectors, has_text=has_text)
    elif vectors[example].any():
        near = vectors @ vectors[example]
    else:
        raise AcalError(f"Task {phrase} has no text or image that could be read. Name another.")
    return near, ready


def _read_on(embedder: Embedder, pool: Pool, vectors: Vectors, ready: Mask) -> tuple[Vectors, Mask]:
    # An image that failed counts as ready, until it is due for another try.
    if embedder.images or not vectors.shape[1]:
        return embedder.cached_items(pool.contents)
    missing = np.flatnonzero(~ready)
    more, found = embedder.cached_items([pool.contents[item] for item in missing])
    if found.any():
        vectors, ready = vectors.copy(), ready.copy()
        vectors[missing], ready[missing] = more, found
    return vectors, ready


def _example(campaign: Campaign, phrase: str) -> int | None:
    return campaign.pool.find(phrase) if re.fullmatch(r"\s*#\d+\s*", phrase) else None
