"""The training job. It does not take the project's lock, so routing never waits for it."""

import logging
import math
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from acal.campaign.campaign import Campaign
from acal.campaign.learning.audit import review
from acal.campaign.learning.embeddings import embed_pool
from acal.campaign.learning.scores import score_pool, score_shards
from acal.campaign.learning.training import NO_QUESTION, is_due, train_version, training_set
from acal.campaign.models import Models
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError, describe
from acal.store.assignments import State
from acal.store.database import BusyError

_log = logging.getLogger(__name__)

_CHECK_SECONDS = 60


@dataclass
class LastRun:
    """What a process that trains a project again and again keeps between runs."""

    circumstances: tuple[int, CampaignSettings, datetime | None, bool] | None = None
    at: float = -math.inf
    answers: int = 0
    complete: bool = True
    scored: bool = True
    version: str | None = None
    """The latest when the run ended."""
    reviewed: tuple[object, ...] = ()
    """What the judges were last reviewed on."""


@dataclass
class LastHelp:
    """What a worker that helps with a project's pool keeps between runs."""

    done_for: tuple[int, CampaignSettings, str | None] | None = None


def learn(project: AttachedProject, seconds: float = math.inf, last: LastRun | None = None) -> None:
    """Train if that is due, then embed and score for about this long."""
    with project.store() as store:
        row, answers = store.project, store.answers.count_judgements()
    requested, last = row.training_requested_at, last or LastRun()
    circumstances = row.pool_revision, project.settings, requested, row.finished is not None
    if last.circumstances and last.version != project.models.versions.latest():
        # Another worker has trained, and may have died before the pool was scored.
        last.complete = last.scored = False
    recent = last.circumstances == circumstances and time.monotonic() - last.at < _CHECK_SECONDS
    # Loading every answer is the costly part, so it waits until a good many are new.
    if recent and last.complete and abs(answers - last.answers) < max(5, answers // 30):
        return
    last.scored |= last.circumstances != circumstances
    last.circumstances, last.at = circumstances, time.monotonic()
    last.answers, last.complete = answers, True
    problem = None
    try:
        try:
            _train_and_score(project.campaign(), project.models, last, seconds, bool(requested))
        finally:
            _review_judges(project, last)
    except Exception as error:
        problem = describe(error)
        raise
    finally:
        with suppress(AcalError), project.store() as store:
            last.version = project.models.versions.latest()
            store.project.training_error = problem
            if store.project.training_requested_at == requested:
                store.project.training_requested_at = None


def _review_judges(project: AttachedProject, last: LastRun) -> None:
    campaign = project.campaign()
    if not campaign.verdict_percent and not campaign.handover:
        return
    rows = campaign.assignments
    drawn = int((rows["random"] & (rows["state"] == State.ANSWERED)).sum())
    team = [(annotator.attributes, annotator.left_out) for annotator in campaign.annotators]
    grounds = campaign.judges, campaign.settings, project.models.scored_at(), drawn, team
    if grounds != last.reviewed:
        with suppress(BusyError):
            review(project, campaign)
            last.reviewed = grounds


def help_with_pool(project: AttachedProject, seconds: float, last: LastHelp) -> None:
    """Embed and score for about this long, beside the worker that trains. It needs no lock."""
    with project.store() as store:
        revision, models = store.project.pool_revision, project.models
    circumstances = revision, project.settings, models.versions.latest()
    if last.done_for == circumstances or not (campaign := project.campaign()).questions:
        return
    embedded = embed_pool(campaign, models, time.monotonic() + seconds / 2)
    if score_shards(campaign, models, time.monotonic() + seconds / 2) and embedded:
        last.done_for = circumstances


def _train_and_score(
    campaign: Campaign, models: Models, last: LastRun, seconds: float, requested: bool
) -> None:
    if not campaign.questions:
        if requested:
            raise AcalError(NO_QUESTION)
        return
    current, finished = training_set(campaign), campaign.progress.finished is not None
    embedder = models.embedder_of(campaign)
    if requested and embedder.images:
        embedder.images.try_again()
    # A version scores the whole pool before the next is trained, or a large one never would.
    if requested or (last.scored and is_due(models, current, finished)):
        version = train_version(campaign, models, current)
        _log.info(
            "%s: trained %s on %s answers.", campaign.progress.title, version, current.answers
        )
    embedded = embed_pool(campaign, models, time.monotonic() + seconds / 2)
    scored = score_pool(campaign, models, time.monotonic() + seconds / 2)
    # While embedding is behind, that is what scoring waits for, and training need not.
    last.scored = scored or not embedded
    last.complete = embedded and scored
