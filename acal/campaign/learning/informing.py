"""Adds what the model knows to the planner's view of a campaign."""

from dataclasses import replace

from acal.campaign.campaign import Campaign
from acal.campaign.learning.embeddings import pool_embeddings
from acal.campaign.learning.scores import load_scored
from acal.campaign.models import Models
from acal.model.informing import inform
from acal.routing.snapshot import Snapshot
from acal.routing.strategies.base import needs_embeddings


def informed(snapshot: Snapshot, campaign: Campaign, models: Models) -> Snapshot:
    """The snapshot with whatever the model and the embedder have ready."""
    if not campaign.questions:
        return snapshot
    question = campaign.question()
    if scored := load_scored(models, campaign.pool, question):
        snapshot = inform(snapshot, scored.head, scored.logits, campaign.judges.on(question))
    if needs_embeddings(campaign.policy):
        embedder = models.embedder_of(campaign)
        vectors, _ = pool_embeddings(embedder, campaign.pool)
        labels, labels_ready = embedder.cached(question.labels)
        if vectors.shape[1] and labels_ready.all():
            snapshot = replace(snapshot, embeddings=vectors, label_embeddings=labels)
    return snapshot
