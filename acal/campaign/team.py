"""Each person's work: pace, labels, agreement, fit to the model, and signs of carelessness."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from acal.annotations import Floats, Mask, Votes
from acal.campaign.campaign import Campaign
from acal.campaign.collected import Collected
from acal.campaign.embedding import pool_embeddings
from acal.campaign.scores import Scored, load_scored
from acal.metrics import breakdown
from acal.metrics.careless import Screening, screen_annotators
from acal.metrics.evaluation import evaluate_votes
from acal.questions import Question
from acal.store.tables import Member, Status, now

_PACE_DAYS = 7


@dataclass(frozen=True)
class Profile:
    member: Member
    per_day: float | None
    """Answers on each of the last seven days on which they gave any."""
    median_seconds: float | None
    counts: list[int]
    agreement: dict[str, Any] | None
    """Their row of `Agreement.by_annotator`."""
    fit: dict[str, Any] | None
    """Their row of `Scores.by_annotator`."""
    screening: Screening | None


def profiles(campaign: Campaign, collected: Collected, question: Question) -> list[Profile]:
    """Those whom the model represents worst come first, and then those who cannot be ranked."""
    rated = collected.votes(question, collected.rated)
    mix = collected.votes(question, collected.given).annotator_counts()
    agreement = _by_name(breakdown.by_annotator(rated, rated.item_counts().astype(np.float64)))
    fit = _fit(rated, load_scored(campaign, collected.pool, question))
    screened = screenings(campaign, collected, question)
    given = collected.answers[collected.given]
    seconds = given[given["lead_time"].astype(float) > 0].groupby("annotator")["lead_time"].median()
    recent = given[given["created_at"] > now() - timedelta(days=_PACE_DAYS)]
    days = ((now() - recent["created_at"]).dt.days).groupby(recent["annotator"])
    per_day = days.size() / days.nunique()
    found = [
        Profile(
            member,
            per_day.get(position),
            seconds.get(position),
            mix[position].tolist(),
            agreement.get(name),
            fit.get(name),
            screened.get(member.email),
        )
        for position, (name, member) in enumerate(
            zip(collected.annotator_ids, collected.members, strict=True)
        )
    ]
    return sorted(found, key=lambda p: -p.fit["js"] if p.fit and p.fit["ranked"] else 1)


def screenings(
    campaign: Campaign, collected: Collected, question: Question
) -> dict[str, Screening]:
    """By email. People who were left out are screened too, so that the evidence stays in view."""
    vectors, ready = pool_embeddings(campaign, collected.pool)

    def screen() -> dict[str, Screening]:
        rows = _by_people(collected) & (collected.labels(question) >= 0)
        emails = tuple(member.email for member in collected.members)
        pool = collected.pool
        words = campaign.remember(
            "words", pool, lambda: np.array([len(" ".join(t).split()) for t in pool.texts], int)
        )
        embeddings = vectors if ready.all() else np.where(ready[:, None], vectors, np.nan)
        found = screen_annotators(
            replace(collected.votes(question, rows), annotator_ids=emails),
            lead_times=collected.answers["lead_time"].to_numpy(float)[rows],
            words=words,
            embeddings=embeddings if ready.any() and vectors.shape[1] else None,
        )
        return {screening.annotator_id: screening for screening in found}

    return campaign.remember(f"screenings {question.name}", (collected, ready.sum()), screen)


def _by_people(collected: Collected) -> Mask:
    importers = collected.with_status(Status.IMPORTER)
    return collected.given & ~importers[collected.column("annotator")]


def _fit(votes: Votes, scored: Scored | None) -> dict[str, dict[str, Any]]:
    if scored is None:
        return {}
    predicted = _without_own_votes(votes, scored)
    votes = votes.select(~np.isnan(predicted[votes.item, 0]))
    return _by_name(evaluate_votes(votes, predicted).by_annotator) if len(votes) else {}


def _without_own_votes(votes: Votes, scored: Scored) -> Floats:
    """The test set alone gives few people enough answers, so trained items count out of fold."""
    logits = scored.logits.copy()
    trained = pd.Index(scored.head.trained_ids).get_indexer(pd.Index(votes.item_ids))
    logits[trained >= 0] = scored.head.held_out[trained[trained >= 0]]
    return scored.head.team(logits)


def _by_name(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return {row["annotator_id"]: row for row in breakdown.records(table)}
