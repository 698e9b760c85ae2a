"""Keeps a prediction on each main task, so that Label Studio can sort and sample by its score.

Importing predictions is quick, but replacing them is slow and deleting them locks the database.
So each task gets one once, and afterwards only those that have moved furthest are replaced.
"""

import time
from contextlib import suppress
from typing import Any

import numpy as np

from acal.campaign.campaign import Campaign
from acal.campaign.collected import Collected
from acal.campaign.predictions import as_prediction
from acal.campaign.scores import load_scored
from acal.store.ledger import Ledger
from acal.store.tables import Answer, SharedPrediction
from acal.studio.backends import NAME
from acal.studio.connection import RefusedError

_IMPORTED_AT_ONCE = 500
_REPLACED_A_MINUTE = 50
_NOTICEABLE = 0.05


def share_predictions(
    campaign: Campaign, ledger: Ledger, collected: Collected, deadline: float
) -> bool:
    """Returns whether every scored task has a prediction in Label Studio."""
    pool, question = collected.pool, collected.questions[0]
    scored = load_scored(campaign, pool, question)
    # The prior alone would give every task the same score.
    if not campaign.settings.share_predictions or scored is None or scored.head.weight == 0:
        return True
    backends = campaign.studio.backends
    config, probabilities = campaign.config(ledger), scored.probabilities
    ready = pool.routable & ~np.isnan(probabilities[:, 0])
    labels, scores = np.array(question.labels)[probabilities.argmax(1)], probabilities.max(1)

    def record(item: int) -> dict[str, Any]:
        made = as_prediction(
            config, [question], {question.name: probabilities[item]}, scored.version
        )
        return {"task": int(pool.item_ids[item]), "result": made["result"], "score": made["score"]}

    shared = ledger.frame(SharedPrediction, "task_id label score")
    items = pool.positions(shared["task_id"])
    new = np.setdiff1d(np.flatnonzero(ready), items)
    for start in range(0, len(new), _IMPORTED_AT_ONCE):
        if start and time.monotonic() > deadline:
            return False
        part = new[start:][:_IMPORTED_AT_ONCE]
        # Importing appends, so an import that went through unrecorded must not be repeated.
        unknown = backends.has_prediction(int(pool.item_ids[part[0]]))
        if not unknown:
            backends.add_predictions(campaign.id, [record(item) for item in part])
        for item in part:
            row = SharedPrediction(task_id=pool.task_id(item), label=str(labels[item]))
            ledger.add(row).score = None if unknown else float(scores[item])
        ledger.commit()
        if not len(shared) and not start:
            campaign.studio.projects.use_predictions(campaign.id, NAME)

    # Replacing is slow for Label Studio, and answers come first.
    minute = campaign.remember("replaced", time.monotonic() // 60, list[bool])
    if minute or ledger.count(Answer, mirror_pending=True) > _REPLACED_A_MINUTE:
        return True
    minute.append(True)
    drift = np.abs(scores[items] - shared["score"].to_numpy(float))
    drift = np.nan_to_num(drift, nan=2) + _NOTICEABLE * (
        labels[items] != shared["label"].to_numpy()
    )
    drift[~ready[items] | (items < 0)] = 0
    for position in np.argsort(-drift)[: min(_REPLACED_A_MINUTE, int((drift > _NOTICEABLE).sum()))]:
        item = items[position]
        with suppress(RefusedError):  # The task has just been deleted.
            backends.replace_prediction(record(item))
        row = ledger.get(SharedPrediction, pool.task_id(item))
        row.label, row.score = str(labels[item]), float(scores[item])
        ledger.commit()
    return True
