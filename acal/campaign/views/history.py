"""Every model version, scored on today's held-out answers so that the versions can be compared."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from acal.analysis.evaluation import Evaluation, compare_with_prior
from acal.campaign.campaign import Campaign
from acal.campaign.learning.scores import ScoreTable
from acal.campaign.workspace.models import Models
from acal.data.questions import Question
from acal.errors import AcalError

_MOST_VERSIONS = 25


@dataclass(frozen=True)
class Version:
    name: str
    trained_at: datetime
    answers: int
    model: str
    held_out: int
    """The answered test tasks that it predicted."""
    evaluation: Evaluation | None
    """None if there are none."""


def model_history(campaign: Campaign, models: Models, question: Question) -> list[Version]:
    """Oldest first, thinned if there are many. Versions that knew other labels are left out."""
    emails = tuple(annotator.email for annotator in campaign.annotators)
    votes = campaign.votes(question, campaign.rated)
    votes = votes.select(campaign.test_set[votes.item])
    items, position = np.unique(votes.item, return_inverse=True)
    item_ids = tuple(votes.item_ids[item] for item in items)
    votes = replace(votes, item_ids=item_ids, annotator_ids=emails, item=position)
    digests = pd.Index(campaign.pool.digests[items])

    def score(name: str) -> Version | None:
        table, facts = ScoreTable.read(models.test_scores(name)), _facts(models, name)
        if table is None or facts is None or not _knows(facts, question):
            return None
        rows = pd.Index(table.digests).get_indexer(digests)
        evaluation = None
        if (rows >= 0).any():
            evaluation = compare_with_prior(
                votes.select(rows[votes.item] >= 0),
                table.rows[question.name][rows],
                np.array(facts["questions"][question.name]["prior"]),
                method=f"Model version {name}, scored on the held-out tasks that it never saw.",
            )
        trained_at, held_out = datetime.fromisoformat(facts["trained_at"]), int((rows >= 0).sum())
        return Version(name, trained_at, facts["answers"], facts["model"], held_out, evaluation)

    names = models.versions.names()
    spread = np.linspace(0, len(names) - 1, min(len(names), _MOST_VERSIONS)).round().astype(int)
    return [version for at in spread if (version := score(names[at]))]


def count_outdated(models: Models, question: Question) -> int:
    """The versions that were trained before the question had its present labels."""
    return sum(
        not _knows(facts, question)
        for name in models.versions.names()
        if (facts := _facts(models, name))
    )


def _facts(models: Models, name: str) -> dict[str, Any] | None:
    try:
        return models.versions.facts(name)
    except AcalError:
        return None


def _knows(facts: dict[str, Any], question: Question) -> bool:
    return tuple(facts["questions"].get(question.name, {}).get("labels", ())) == question.labels
