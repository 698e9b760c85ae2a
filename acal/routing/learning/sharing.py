"""Keeps a prediction on each main task, so that Label Studio can sort and sample by its score.

After an import, however small, Label Studio recounts every task that has a prediction. That takes
about a second for each thousand, in which other writes to SQLite wait. Writing one task's
prediction holds nobody up, but is some 80 times slower. So a large import waits until nobody is
labelling, and whatever is not imported is written a few tasks a minute.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from acal.annotations import Floats, Indices
from acal.campaign.campaign import Campaign
from acal.campaign.collected import Collected
from acal.campaign.predictions import as_prediction
from acal.campaign.scores import load_scored
from acal.label_config import LabelConfig
from acal.store.ledger import Ledger
from acal.store.tables import Answer, SharedPrediction, now
from acal.studio.backends import NAME
from acal.studio.connection import RefusedError

_RECOUNTED_WHILE_BUSY = 1000
_RECOUNTED_IN_A_LULL = 50_000
_LULL = timedelta(minutes=2)
_WRITTEN_A_MINUTE = 50
_NOTICEABLE = 0.05


@dataclass(frozen=True, eq=False)
class _Predictions:
    collected: Collected
    config: LabelConfig
    version: str
    probabilities: Floats

    def record(self, item: int) -> dict[str, Any]:
        question = self.collected.questions[0]
        shares = {question.name: self.probabilities[item]}
        made = as_prediction(self.config, [question], shares, self.version)
        task = int(self.collected.pool.item_ids[item])
        return {"task": task, "result": made["result"], "score": made["score"]}

    def label(self, item: int) -> str:
        return self.collected.questions[0].labels[int(self.probabilities[item].argmax())]


def share_predictions(campaign: Campaign, ledger: Ledger, collected: Collected) -> None:
    pool, question = collected.pool, collected.questions[0]
    scored = load_scored(campaign, pool, question)
    # The prior alone would give every task the same score.
    if not campaign.settings.share_predictions or scored is None or scored.head.weight == 0:
        return
    probabilities = scored.probabilities
    made = _Predictions(collected, campaign.config(ledger), scored.version, probabilities)
    labels, scores = np.array(question.labels)[probabilities.argmax(1)], probabilities.max(1)
    ready = np.flatnonzero(pool.routable & ~np.isnan(scores))
    # Uncertainty sampling serves the lowest scores first, so those matter most.
    ready = ready[np.argsort(scores[ready], kind="stable")]

    shared = ledger.frame(SharedPrediction, "task_id label score")
    stored = shared.set_index("task_id").reindex(pool.tasks["id"])
    busy = (collected.answers["created_at"] > now() - _LULL).any()
    room = (_RECOUNTED_WHILE_BUSY if busy else _RECOUNTED_IN_A_LULL) - len(shared)
    new = ready[stored["label"].isna().to_numpy()[ready]][: max(room, 0)]
    if len(new) > _WRITTEN_A_MINUTE:
        _import(campaign, ledger, made, new)
    elif _takes_turn(campaign, ledger):
        drift = np.nan_to_num(np.abs(scores - stored["score"].to_numpy(float)), nan=2)
        drift += _NOTICEABLE * (labels != stored["label"].to_numpy())
        due = ready[drift[ready] > _NOTICEABLE]
        for item in due[np.argsort(-drift[due], kind="stable")][:_WRITTEN_A_MINUTE]:
            _write(campaign, ledger, made, item)
    # Label Studio accepts a version only once it has a prediction of it.
    if shared["score"].isna().all() and ledger.first(SharedPrediction, score=Ledger.SET):
        campaign.studio.projects.use_predictions(campaign.id, NAME)


def _takes_turn(campaign: Campaign, ledger: Ledger) -> bool:
    """True once a minute, unless many answers wait to be mirrored."""
    turns = campaign.remember("written", time.monotonic() // 60, list[bool])
    if turns or ledger.count(Answer, mirror_pending=True) > _WRITTEN_A_MINUTE:
        return False
    turns.append(True)
    return True


def _import(campaign: Campaign, ledger: Ledger, made: _Predictions, items: Indices) -> None:
    """Importing appends, so it is noted first: if its outcome is unknown, `_write` takes over."""
    records = [made.record(item) for item in items]
    task_ids = made.collected.pool.tasks["id"].iloc[items].tolist()
    rows = [
        ledger.add(SharedPrediction(task_id=task_id, label=made.label(item)))
        for task_id, item in zip(task_ids, items, strict=True)
    ]
    ledger.commit()
    try:
        campaign.studio.backends.add_predictions(campaign.id, records)
    except RefusedError:
        ledger.remove(SharedPrediction, task_id=task_ids)
        ledger.commit()
        raise
    for row, record in zip(rows, records, strict=True):
        row.score = record["score"]
    ledger.commit()


def _write(campaign: Campaign, ledger: Ledger, made: _Predictions, item: int) -> None:
    task_id, record = made.collected.pool.task_id(item), made.record(item)
    row = ledger.first(SharedPrediction, task_id=task_id)
    row = row or ledger.add(SharedPrediction(task_id=task_id))
    row.label, row.score = made.label(item), None
    ledger.commit()
    with suppress(RefusedError):  # The task has just been deleted.
        campaign.studio.backends.replace_prediction(record)
    row.score = record["score"]
    ledger.commit()
