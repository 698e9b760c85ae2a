"""One turn of the slow work. It takes no campaign lock, so routing never waits for it."""

import logging
import math
import time
from contextlib import suppress
from dataclasses import dataclass

from acal.campaign.campaign import Campaign
from acal.campaign.collected import load_collected
from acal.errors import AcalError
from acal.routing.cycle import describe
from acal.routing.learning.scoring import embed_pool, score_pool
from acal.routing.learning.training import is_due, lesson, train_version
from acal.store.tables import Answer

_log = logging.getLogger(__name__)

_CHECK_SECONDS = 60


@dataclass
class _LastTurn:
    at: float = -math.inf
    answers: int = 0
    complete: bool = True
    scored: bool = True


def learn(campaign: Campaign, seconds: float = math.inf) -> None:
    """Train if that is due, then embed and score for about this long."""
    with campaign.ledger() as ledger:
        project = ledger.project
        requested, finished = project.training_requested_at, project.finished is not None
        answers = ledger.count(Answer, current=True, skipped=False)
        stamp = project.pool_revision, campaign.settings, requested, finished
    last = campaign.remember("learning", stamp, _LastTurn)
    recent = time.monotonic() - last.at < _CHECK_SECONDS and seconds < math.inf
    # Loading every answer is the costly part, so it waits until a good many are new.
    if recent and last.complete and abs(answers - last.answers) < max(5, answers // 30):
        return
    last.at, last.answers, last.complete = time.monotonic(), answers, True
    problem = None
    try:
        _turn(campaign, last, seconds, requested is not None, finished)
    except Exception as error:
        problem = describe(error)
        raise
    finally:
        with suppress(AcalError), campaign.ledger() as ledger:
            ledger.project.training_error = problem
            if ledger.project.training_requested_at == requested:
                ledger.project.training_requested_at = None


def _turn(
    campaign: Campaign, last: _LastTurn, seconds: float, requested: bool, finished: bool
) -> None:
    with campaign.ledger() as ledger:
        collected, config = load_collected(campaign, ledger), campaign.config(ledger)
    current = lesson(campaign, collected)
    # A version scores the whole pool before the next is trained, or a large one never would.
    if requested or (last.scored and is_due(campaign, current, finished)):
        version = train_version(campaign, collected, current)
        _log.info("Project %s: trained %s on %s answers.", campaign.id, version, current.answers)
    embedded = embed_pool(campaign, config, collected, time.monotonic() + seconds / 2)
    scored = score_pool(campaign, collected, time.monotonic() + seconds / 2)
    # While embedding is behind, that is what scoring waits for, and training need not.
    last.scored = scored or not embedded
    last.complete = embedded and scored
