"""The pool's sentence embeddings, of which a large pool has only some at first."""

import time

import numpy as np

from acal.annotations import Mask, Vectors
from acal.campaign.campaign import Campaign
from acal.campaign.collected import Collected
from acal.campaign.pool import Pool

_TEXTS_A_PART = 128


def pool_embeddings(campaign: Campaign, pool: Pool) -> tuple[Vectors, Mask]:
    """What is embedded so far, and of which items."""
    embedder = campaign.embedder
    return campaign.remember(
        "embeddings",
        (pool.digests.tobytes(), embedder),
        lambda: embedder.cached_items(pool.texts),
        still_good=lambda kept: bool(kept[1][pool.routable].all()),
    )


def embed_missing(campaign: Campaign, collected: Collected, deadline: float) -> bool:
    """Embed tasks until about the deadline. Returns whether all are embedded."""
    pool = collected.pool
    missing = np.flatnonzero(pool.routable & ~pool_embeddings(campaign, pool)[1])
    # Assigned tasks first: they are people's histories, and they get suggestions.
    missing = missing[np.argsort(~np.isin(missing, collected.assignments["item"]), kind="stable")]
    for start in range(0, len(missing), _TEXTS_A_PART):
        if start and time.monotonic() > deadline:
            return False
        campaign.embedder.embed_items([pool.texts[i] for i in missing[start:][:_TEXTS_A_PART]])
    return True
