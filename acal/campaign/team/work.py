"""Each person's work: its amount, pace, labels, agreement, fit to the model, and care."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from acal.analysis import breakdown
from acal.analysis.careless import Screening, screen_annotators
from acal.analysis.evaluation import evaluate_votes
from acal.analysis.tables import records
from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign
from acal.campaign.learning.embeddings import pool_embeddings
from acal.campaign.learning.scores import Scored, load_scored
from acal.campaign.links import annotator_links
from acal.campaign.models import Models
from acal.campaign.pool import Pool
from acal.campaign.workspace import AttachedProject
from acal.data.annotations import Indices, Votes
from acal.data.questions import Question
from acal.model.embeddings import Embedder
from acal.model.perspective import judge_sources
from acal.store.annotators import Annotator, Status
from acal.store.assignments import State
from acal.store.rows import now

_PACE_DAYS = 7


@dataclass(frozen=True)
class Workload:
    """A row of the team, wherever it is shown. The field names are keys of the JSON."""

    email: str
    status: str
    answered: int
    skipped: int
    in_inbox: int
    planned: int
    last_answer: datetime | None
    link: str | None


def team_workloads(project: AttachedProject, campaign: Campaign) -> list[Workload]:
    """A row for each of the campaign's annotators, in its order."""
    with project.store() as store:
        links = annotator_links(project.workspace, store)
    rows, size = campaign.assignments, len(campaign.annotators)
    cells = rows["annotator"].to_numpy(np.int64) * len(State) + rows["state"].to_numpy(np.int64)
    counts = np.bincount(cells, minlength=size * len(State)).reshape(size, len(State))
    importers = campaign.column("annotator")[campaign.imported]
    counts[importers, State.ANSWERED] = np.bincount(importers, minlength=size)[importers]
    latest = campaign.answers.groupby("annotator")["created_at"].max()
    return [
        Workload(
            email=annotator.email,
            status=annotator.status,
            answered=int(counts[position, State.ANSWERED]),
            skipped=int(counts[position, State.SKIPPED]),
            in_inbox=int(counts[position, State.DELIVERED]),
            planned=int(counts[position, State.PLANNED]),
            last_answer=latest[position].to_pydatetime() if position in latest.index else None,
            link=links.get(annotator.id),
        )
        for position, annotator in enumerate(campaign.annotators)
    ]


@dataclass(frozen=True)
class AnnotatorFigures:
    annotator: Annotator
    workload: Workload
    per_day: float | None
    """Answers on each of the last seven days on which they gave any."""
    median_seconds: float | None
    counts: list[int]
    agreement: dict[str, Any] | None
    """Their row of `Agreement.by_annotator`."""
    fit: dict[str, Any] | None
    """Their row of `Scores.by_annotator`."""
    screening: Screening | None


def annotator_figures(
    project: AttachedProject, campaign: Campaign, question: Question | None
) -> list[AnnotatorFigures]:
    """Those whom the model represents worst come first, and then those who cannot be ranked."""
    mix: Indices = np.zeros((len(campaign.annotators), 0), np.int64)
    agreement, fit = {}, {}
    if question is not None:
        rated = campaign.votes(question, campaign.rated)
        mix = campaign.votes(question, campaign.given).annotator_counts()
        agreement = _by_name(breakdown.by_annotator(rated, rated.item_counts().astype(np.float64)))
        fit = _fit(rated, load_scored(project.models, campaign.pool, question))
    screened = screenings(campaign, project.models, question)
    given = campaign.answers[campaign.given]
    seconds = given[given["lead_time"].astype(float) > 0].groupby("annotator")["lead_time"].median()
    recent = given[given["created_at"] > now() - timedelta(days=_PACE_DAYS)]
    days = ((now() - recent["created_at"]).dt.days).groupby(recent["annotator"])
    per_day = days.size() / days.nunique()
    loads = team_workloads(project, campaign)
    found = [
        AnnotatorFigures(
            annotator,
            workload,
            per_day.get(position),
            seconds.get(position),
            mix[position].tolist(),
            agreement.get(name),
            fit.get(name),
            screened.get(annotator.email),
        )
        for position, (name, annotator, workload) in enumerate(
            zip(campaign.annotator_ids, campaign.annotators, loads, strict=True)
        )
    ]
    return sorted(found, key=lambda p: -p.fit["js"] if p.fit and p.fit["ranked"] else 1)


def _fit(votes: Votes, scored: Scored | None) -> dict[str, dict[str, Any]]:
    if scored is None:
        return {}
    # The test set alone gives few people enough answers, so trained items count out of fold.
    logits = scored.logits.copy()
    trained = pd.Index(scored.head.trained_ids).get_indexer(pd.Index(votes.item_ids))
    logits[trained >= 0] = scored.head.held_out[trained[trained >= 0]]
    predicted = scored.head.team(logits)
    votes = votes.select(~np.isnan(predicted[votes.item, 0]))
    return _by_name(evaluate_votes(votes, predicted).by_annotator) if len(votes) else {}


def _by_name(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return {row["annotator_id"]: row for row in records(table)}


def label_counts(campaign: Campaign, question: Question | None) -> list[int]:
    """How often the whole team gave each label."""
    if question is None:
        return []
    votes = campaign.votes(question, campaign.rated)
    return list(map(int, np.bincount(votes.label, minlength=len(question.labels))))


def flagged_annotators(campaign: Campaign, models: Models) -> list[Annotator]:
    """Those who show signs of careless answers, and still count."""
    screened = screenings(campaign, models, next(iter(campaign.questions), None))
    flagged = {email for email, screening in screened.items() if screening.flags}
    return [one for one in campaign.annotators if one.email in flagged and not one.left_out]


def screenings(
    campaign: Campaign, models: Models, question: Question | None
) -> dict[str, Screening]:
    """By email. People who were left out are screened too, so that the evidence stays in view."""
    if question is None:
        return {}
    embedder = models.embedder_of(campaign)
    embedded = int(pool_embeddings(embedder, campaign.pool)[1].sum())
    scored = load_scored(models, campaign.pool, question)
    return _screen((campaign, embedded), embedder, question, scored)


@cached_for_latest
def _screen(
    stamp: tuple[Campaign, int], embedder: Embedder, question: Question, scored: Scored | None
) -> dict[str, Screening]:
    campaign = stamp[0]
    vectors, ready = pool_embeddings(embedder, campaign.pool)
    by_importers = campaign.with_status(Status.IMPORTER)[campaign.column("annotator")]
    rows = campaign.given & ~by_importers & (campaign.labels(question) >= 0)
    votes, judges = campaign.votes(question, rows), campaign.judges.on(question)
    model, sources = None, judge_sources(judges, votes.item_ids)
    if scored and scored.head.knows_people:
        model = scored.head.perspectives
        sources = scored.head.sources(scored.logits, votes.item_ids, judges)
    embeddings = vectors if ready.all() else np.where(ready[:, None], vectors, np.nan)
    found = screen_annotators(
        votes,
        model=model,
        sources=sources,
        left_out=campaign.left_out,
        lead_times=campaign.answers["lead_time"].to_numpy(float)[rows],
        times=np.asarray(campaign.answers["created_at"].rank(), np.float64)[rows],
        words=_word_counts(campaign.pool),
        embeddings=embeddings if ready.any() and vectors.shape[1] else None,
    )
    people = zip(campaign.annotator_ids, campaign.annotators, strict=True)
    emails = {name: annotator.email for name, annotator in people}
    named = (replace(one, annotator_id=emails[one.annotator_id]) for one in found)
    return {screening.annotator_id: screening for screening in named}


@cached_for_latest
def _word_counts(pool: Pool) -> Indices:
    return np.array([len(" ".join(text).split()) for text in pool.texts], dtype=np.int64)
