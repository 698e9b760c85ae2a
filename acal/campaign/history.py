"""Every model version, scored on today's held-out answers so that the versions can be compared."""

from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
import pandas as pd

from acal.campaign.campaign import Campaign
from acal.campaign.collected import Collected
from acal.campaign.scores import ScoreTable, test_scores_path
from acal.errors import AcalError
from acal.metrics.comparison import Evaluation, compare_with_prior
from acal.questions import Question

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


def model_history(campaign: Campaign, collected: Collected, question: Question) -> list[Version]:
    """Oldest first, thinned if there are many. Versions that knew other labels are left out."""
    emails = tuple(member.email for member in collected.members)
    votes = collected.votes(question, collected.rated)
    votes = votes.select(collected.test_set[votes.item])
    items, position = np.unique(votes.item, return_inverse=True)
    item_ids = tuple(votes.item_ids[item] for item in items)
    votes = replace(votes, item_ids=item_ids, annotator_ids=emails, item=position)
    digests = pd.Index(collected.pool.digests[items])

    def score(name: str) -> Version | None:
        table = ScoreTable.read(test_scores_path(campaign, name))
        try:
            facts = campaign.versions.facts(name)
        except AcalError:
            return None
        known = facts["questions"].get(question.name)
        if table is None or known is None or tuple(known["labels"]) != question.labels:
            return None
        rows = pd.Index(table.digests).get_indexer(digests)
        evaluation = None
        if (rows >= 0).any():
            evaluation = compare_with_prior(
                votes.select(rows[votes.item] >= 0),
                table.rows[question.name][rows],
                np.array(known["prior"]),
                method=f"Model version {name}, scored on the held-out tasks that it never saw.",
            )
        trained_at, held_out = datetime.fromisoformat(facts["trained_at"]), int((rows >= 0).sum())
        return Version(name, trained_at, facts["answers"], facts["model"], held_out, evaluation)

    names = campaign.versions.names()
    spread = np.linspace(0, len(names) - 1, min(len(names), _MOST_VERSIONS)).round().astype(int)
    return [version for at in spread if (version := score(names[at]))]
