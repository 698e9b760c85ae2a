"""Keeps a prediction on each main task, so that Label Studio can sort and sample by its score.

After an import, however small, Label Studio recounts every task that has a prediction. That takes
about a second for each thousand, in which other writes to SQLite wait. Writing one task's
prediction holds nobody up, but is some 80 times slower. So a large import waits until nobody is
labelling, and whatever is not imported is written a few tasks at a time.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from acal.campaign.campaign import Campaign
from acal.campaign.learning.predictions import as_prediction
from acal.campaign.learning.scores import Scored, load_scored
from acal.campaign.workspace.models import Models
from acal.data.annotations import Floats, Indices
from acal.labelstudio.backends import NAME
from acal.labelstudio.client import Studio
from acal.labelstudio.connection import RefusedError
from acal.store.rows import now
from acal.store.store import Store

_RECOUNTED_WHILE_BUSY = 1000
_RECOUNTED_IN_A_LULL = 50_000
_LULL = timedelta(minutes=2)
_TOO_FEW_TO_IMPORT = 50
_NOTICEABLE = 0.05


@dataclass
class Unshared:
    """What the main project lacks. It is put in order once for each scoring, and worked off."""

    scored: Scored
    probabilities: Floats
    missing: Indices
    """The items that have no prediction, the most uncertain first."""
    moved: Indices
    """The items whose prediction is out of date, the furthest first."""
    counts: tuple[int, int]
    """Of the stored predictions. They differ once another process has written any."""


def find_unshared(
    store: Store, campaign: Campaign, models: Models, earlier: Unshared | None
) -> Unshared | None:
    """None while there is no model worth sharing."""
    pool, question = campaign.pool, campaign.question()
    scored = load_scored(models, pool, question)
    # The prior alone would give every task the same score.
    if scored is None or scored.head.weight == 0:
        return None
    counts = store.shared_predictions.counts()
    if earlier and earlier.scored is scored and earlier.counts == counts:
        return earlier
    probabilities = scored.probabilities
    labels, scores = np.array(question.labels)[probabilities.argmax(1)], probabilities.max(1)
    stored = store.shared_predictions.frame().set_index("task_id").reindex(pool.tasks["id"])
    ready, absent = pool.routable & ~np.isnan(scores), stored["label"].isna().to_numpy()
    drift = np.nan_to_num(np.abs(scores - stored["score"].to_numpy(float)), nan=2)
    drift += _NOTICEABLE * (labels != stored["label"].to_numpy())
    missing = np.flatnonzero(ready & absent)
    moved = np.flatnonzero(ready & ~absent & (drift > _NOTICEABLE))
    # Uncertainty sampling serves the lowest scores first, so those matter most.
    missing = missing[np.argsort(scores[missing], kind="stable")]
    moved = moved[np.lexsort((scores[moved], -drift[moved]))]
    return Unshared(scored, probabilities, missing, moved, counts)


def share_predictions(
    studio: Studio, store: Store, campaign: Campaign, unshared: Unshared, most_singly: int
) -> None:
    """Write the next of them."""
    is_first = not unshared.counts[1]
    items, in_bulk = _next_items(campaign, unshared, most_singly)
    if not len(items):
        return
    records = [_record(campaign, unshared, item) for item in items]
    labels = np.array(campaign.question().labels)[unshared.probabilities[items].argmax(1)]
    task_ids = campaign.pool.tasks["id"].to_numpy()[items]
    # Importing appends, so an attempt is noted first, and one that is cut off is never repeated.
    with store.transaction():
        attempted = dict(zip(task_ids.tolist(), labels.tolist(), strict=True))
        rows = store.shared_predictions.note_attempt(attempted)
    if not in_bulk:
        for one in records:
            with suppress(RefusedError):  # The task has just been deleted.
                studio.backends.replace_prediction(one)
    elif not studio.backends.add_predictions(store.project.id, records):
        return  # They will be written singly.
    with store.transaction():
        for row, one in zip(rows, records, strict=True):
            row.score = one["score"]
    unshared.missing = unshared.missing[~np.isin(unshared.missing, items)]
    unshared.moved = unshared.moved[~np.isin(unshared.moved, items)]
    unshared.counts = store.shared_predictions.counts()
    if is_first:
        # Label Studio accepts a version only once it has a prediction of it.
        with suppress(RefusedError):
            studio.projects.use_predictions(store.project.id, NAME)


def _next_items(campaign: Campaign, unshared: Unshared, most_singly: int) -> tuple[Indices, bool]:
    """With whether they are to be imported."""
    if len(unshared.missing) > _TOO_FEW_TO_IMPORT:
        busy = (campaign.answers["created_at"] > now() - _LULL).any()
        room = (_RECOUNTED_WHILE_BUSY if busy else _RECOUNTED_IN_A_LULL) - unshared.counts[0]
        if room > _TOO_FEW_TO_IMPORT:
            return unshared.missing[:room], True
    first = unshared.missing[:most_singly]
    return np.concatenate([first, unshared.moved[: most_singly - len(first)]]), False


def _record(campaign: Campaign, unshared: Unshared, item: int) -> dict[str, Any]:
    question, version = campaign.question(), unshared.scored.version
    shares = {question.name: unshared.probabilities[item]}
    made = as_prediction(campaign.config, [question], shares, version)
    task = int(campaign.pool.item_ids[item])
    return {"task": task, "result": made["result"], "score": made["score"]}
