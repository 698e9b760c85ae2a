"""The precision figure takes several fits, so it is measured with each version and kept with it."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from acal.analysis.precision import measure_precision
from acal.campaign.campaign import Campaign
from acal.model.trained import Model

if TYPE_CHECKING:
    from acal.campaign.learning.training import TrainingSet


def precision_facts(campaign: Campaign, current: TrainingSet, model: Model) -> dict[str, Any]:
    """By question; only the one that drives routing is measured, on all its paid answers."""
    question = campaign.question()
    votes, name = campaign.votes(question, campaign.rated), question.name
    unscored = np.full((len(votes.item_ids), len(question.labels)), np.nan)
    found = measure_precision(
        votes,
        model.heads[name].sources(unscored, votes.item_ids, current.judges.get(name)),
        team=current.team,
        attributes=current.attributes,
        history=current.history.get(name),
    )
    return {name: asdict(found)} if found else {}
