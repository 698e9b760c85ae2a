"""What the whole team, or one group, would say of each item, going by everyone's votes."""

from collections.abc import Callable, Sequence

import pandas as pd

from acal.data.annotations import Votes
from acal.data.judges import Judges
from acal.model.perspective import Estimate, Posterior, fit_perspectives, judge_sources


def estimator(
    votes: Votes, judges: Judges | None
) -> Callable[[Sequence[str] | None], pd.DataFrame]:
    """Fits once. The result takes some annotators' ids, or None for all who voted."""
    sources = judge_sources(judges, votes.item_ids)
    voters = [name for name, cast in votes.workloads().items() if cast]
    model = fit_perspectives(votes, sources=sources, team=voters)
    return lambda team: estimate_columns(
        Posterior(model, votes, sources, team=team).estimate(), votes
    )


def estimate_columns(estimate: Estimate, votes: Votes) -> pd.DataFrame:
    """By item id: `estimate_LABEL`, and the ends of its interval."""
    bounds = {"": estimate.mean, "low_": estimate.low, "high_": estimate.high}
    columns = {
        f"estimate_{prefix}{label}": values[:, column]
        for prefix, values in bounds.items()
        for column, label in enumerate(votes.question.labels)
    }
    return pd.DataFrame(columns, index=pd.Index(votes.item_ids))
