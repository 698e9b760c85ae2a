"""The pool's embeddings, of which a large pool has only some at first, and searching by them.

The pool is worked through in shards, which workers claim one at a time. A claim ends with its
worker, however that dies.
"""

import math
import re
import time
from collections import defaultdict, deque
from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from acal.campaign.campaign import Campaign
from acal.campaign.learning.suggestions import suggested_controls
from acal.campaign.models import Models
from acal.campaign.pool import Pool
from acal.data.annotations import Indices, Mask, Vectors
from acal.errors import AcalError, Note
from acal.model.embeddings import Embedder
from acal.routing.strategies.base import needs_embeddings
from acal.store.database import BusyError

_TEXTS_A_PART = 128
_last_read: WeakKeyDictionary[Embedder, tuple[bytes, Vectors, Mask]] = WeakKeyDictionary()
_TASKS_A_SHARD = 512
_MOST_SHARDS = 16
_CLAIM_WAIT_SECONDS = 0.1
_REASONS_SHOWN = 3
_TASKS_SHOWN = 5


def in_shards(pool: Pool, items: Indices, urgent: Mask) -> dict[str, Indices]:
    """The urgent items first. A text's digest places it, so every worker finds the same shards."""
    count = int(np.clip(len(pool) // _TASKS_A_SHARD, 1, _MOST_SHARDS))
    numbers = np.where(urgent[items], 0, 1 + (pool.digests[items] % np.uint64(count)).astype(int))
    return {str(number): items[numbers == number] for number in np.unique(numbers)}


def work_through(
    models: Models,
    kind: str,
    shards: dict[str, Indices],
    work: Callable[[str, Indices], bool],
    deadline: float,
) -> bool:
    """Returns whether every shard is done. `work` says that of one, and skips what others did.

    A shard that another worker holds is tried again last, in case that worker dies.
    """
    waiting = deque(shards)
    while waiting:
        shard = waiting.popleft()
        try:
            with models.claimed(f"{kind}-{shard}", _CLAIM_WAIT_SECONDS):
                if not work(shard, shards[shard]):
                    return False
        except BusyError:
            waiting.append(shard)
        if time.monotonic() > deadline:
            break
    return not waiting


def embed_pool(campaign: Campaign, models: Models, deadline: float) -> bool:
    """Returns whether all that routing needs is embedded."""
    settings, embedder = campaign.settings, models.embedder_of(campaign)
    suggested = suggested_controls(campaign.config, settings).values()
    reads_text = settings.model_spec.uses_embedder and campaign.config.text_fields
    modelled = reads_text or embedder.images
    if not (suggested or needs_embeddings(campaign.policy) or modelled):
        return True
    descriptions = [text for control in suggested for text in control.descriptions.values()]
    if campaign.config.text_fields or needs_embeddings(campaign.policy):
        embedder.embed([*campaign.questions[0].labels, *descriptions])
    return _embed_missing(models, campaign, deadline)


def _embed_missing(models: Models, campaign: Campaign, deadline: float) -> bool:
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


def pool_embeddings(embedder: Embedder, pool: Pool) -> tuple[Vectors, Mask]:
    """What is embedded so far, and of which items. The rest is looked for until there is none."""
    kept, texts = _last_read.get(embedder), pool.digests.tobytes()
    if kept is None or kept[0] != texts:
        kept = _last_read[embedder] = texts, *embedder.cached_items(pool.contents)
    elif not kept[2][pool.routable].all():
        kept = _last_read[embedder] = texts, *_read_on(embedder, pool, kept[1], kept[2])
    return kept[1], kept[2]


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


def skipped_images(campaign: Campaign, models: Models) -> list[Note]:
    """The commonest reasons why images were skipped, with some of the tasks."""
    if not (images := models.embedder_of(campaign).images):
        return []
    pool = campaign.pool
    links = {item: pool.contents[item][-images.fields :] for item in np.flatnonzero(pool.in_use)}
    problems = images.problems([link for own in links.values() for link in own])
    tasks: dict[Note, list[str]] = defaultdict(list)
    for item, own in links.items():
        for reason in {problems[link] for link in own if link in problems}:
            tasks[reason].append(pool.item_ids[item])
    return [
        reason.after(
            f"The model skipped an image in {len(ids):,} task(s), such as "
            f"{', '.join(ids[:_TASKS_SHOWN])}; they are still routed."
        )
        for reason, ids in sorted(tasks.items(), key=lambda pair: -len(pair[1]))[:_REASONS_SHOWN]
    ]


def embed_for_search(
    campaign: Campaign, models: Models, phrase: str, seconds: float = math.inf
) -> None:
    """Embed the phrase, and for about this long whatever routing has had no need to embed."""
    embedder = models.embedder_of(campaign)
    if (example := _example(campaign, phrase)) is None:
        embedder.embed_phrase(phrase, has_text=bool(campaign.config.text_fields))
    else:
        embedder.embed_items([campaign.pool.contents[example]])
    _embed_missing(models, campaign, time.monotonic() + seconds)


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


def _example(campaign: Campaign, phrase: str) -> int | None:
    return campaign.pool.find(phrase) if re.fullmatch(r"\s*#\d+\s*", phrase) else None
