"""Keeps a prediction on each main task, so that Label Studio can sort and sample by its score.

After an import, however small, Label Studio recounts every task that has a prediction. That takes
about a second for each thousand, in which other writes to SQLite wait. Writing one task's
prediction holds nobody up, but is some 80 times slower. So a large import waits until nobody is
labelling, and whatever is not imported is written a few tasks at a time.
"""

import time
from contextlib import suppress
from datetime import timedelta
from typing import Any

import numpy as np

from acal.campaign.campaign import Campaign
from acal.campaign.collected import load_collected
from acal.campaign.predictions import as_prediction
from acal.campaign.scores import load_scored
from acal.store.ledger import Ledger
from acal.store.tables import Answer, SharedPrediction, now
from acal.studio.backends import NAME
from acal.studio.connection import RefusedError

_RECOUNTED_WHILE_BUSY = 1000
_RECOUNTED_IN_A_LULL = 50_000
_LULL = timedelta(minutes=2)
_TURN_SECONDS = 6
_WRITTEN_A_TURN = 5
_WRITTEN_THOROUGHLY = 50
_NOTICEABLE = 0.05


def share_predictions(campaign: Campaign, ledger: Ledger, thorough: bool) -> None:
    if not campaign.settings.share_predictions or not (thorough or _takes_turn(campaign, ledger)):
        return
    collected = load_collected(campaign, ledger)
    pool, question = collected.pool, collected.questions[0]
    scored = load_scored(campaign, pool, question)
    # The prior alone would give every task the same score.
    if scored is None or scored.head.weight == 0:
        return
    config, probabilities = campaign.config(ledger), scored.probabilities
    labels, scores = np.array(question.labels)[probabilities.argmax(1)], probabilities.max(1)
    ready = np.flatnonzero(pool.routable & ~np.isnan(scores))
    # Uncertainty sampling serves the lowest scores first, so those matter most.
    ready = ready[np.argsort(scores[ready], kind="stable")]

    def record(item: int) -> dict[str, Any]:
        made = as_prediction(
            config, [question], {question.name: probabilities[item]}, scored.version
        )
        return {"task": int(pool.item_ids[item]), "result": made["result"], "score": made["score"]}

    shared = ledger.frame(SharedPrediction, "task_id label score")
    stored = shared.set_index("task_id").reindex(pool.tasks["id"])
    busy = (collected.answers["created_at"] > now() - _LULL).any()
    room = (_RECOUNTED_WHILE_BUSY if busy else _RECOUNTED_IN_A_LULL) - len(shared)
    items = ready[stored["label"].isna().to_numpy()[ready]][: max(room, 0)]
    in_bulk = len(items) > _WRITTEN_THOROUGHLY
    if not in_bulk:
        drift = np.nan_to_num(np.abs(scores - stored["score"].to_numpy(float)), nan=2)
        drift += _NOTICEABLE * (labels != stored["label"].to_numpy())
        due = ready[drift[ready] > _NOTICEABLE]
        most = _WRITTEN_THOROUGHLY if thorough else _WRITTEN_A_TURN
        items = due[np.argsort(-drift[due], kind="stable")][:most]
    if not len(items):
        return
    records = [record(item) for item in items]
    task_ids = stored.index[items].tolist()
    _write(campaign, ledger, _noted(ledger, task_ids, labels[items].tolist()), records, in_bulk)
    if shared["score"].isna().all():
        # Label Studio accepts a version only once it has a prediction of it.
        with suppress(RefusedError):
            campaign.studio.projects.use_predictions(campaign.id, NAME)


def _takes_turn(campaign: Campaign, ledger: Ledger) -> bool:
    """True every few seconds, unless answers wait to be mirrored."""
    turns = campaign.remember("shared", time.monotonic() // _TURN_SECONDS, list[bool])
    if turns or ledger.first(Answer, mirror_pending=True, mirror_problem=None):
        return False
    turns.append(True)
    return True


def _noted(ledger: Ledger, task_ids: list[int], labels: list[str]) -> list[SharedPrediction]:
    """Rows without a score. Importing appends, so one that is cut off is never repeated."""
    known = {row.task_id: row for row in ledger.find(SharedPrediction, task_id=task_ids)}
    rows = [known.get(task) or ledger.add(SharedPrediction(task_id=task)) for task in task_ids]
    for row, label in zip(rows, labels, strict=True):
        row.label, row.score = label, None
    ledger.commit()
    return rows


def _write(
    campaign: Campaign,
    ledger: Ledger,
    rows: list[SharedPrediction],
    records: list[dict[str, Any]],
    in_bulk: bool,
) -> None:
    backends = campaign.studio.backends
    if in_bulk and not backends.add_predictions(campaign.id, records):
        return  # They will be written singly.
    for row, record in zip(rows, records, strict=True):
        if not in_bulk:
            with suppress(RefusedError):  # The task has just been deleted.
                backends.replace_prediction(record)
        row.score = record["score"]
    ledger.commit()
