"""Fits the perspective model by variational EM.

Each item's position is summed out exactly over the points. Each annotator's habits get a normal
posterior, so someone with few answers stays near the team, or near those like them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from acal.data.annotations import Floats, Votes
from acal.model.perspective import responses
from acal.model.perspective.ballots import ballots, normalised
from acal.model.perspective.model import Perspectives
from acal.model.perspective.population import Population, attribute_columns
from acal.model.perspective.posterior import Posterior, corrected
from acal.model.perspective.priors import PriorFit, Sources
from acal.model.perspective.space import Defaults, Space, normal_points
from acal.model.perspective.views import first_habits

Team = Sequence[str] | Mapping[str, float] | None

_MOST_STEPS = 20
_FEWEST_STEPS = 8
_TOLERANCE = 0.015
_MOST_ITEMS = 100_000
_MOST_CELLS = 4_000_000
_USUAL_MISFIT_WORTH = 200.0
_MISFIT_WORTHS = _USUAL_MISFIT_WORTH / 2.0 ** np.arange(6, -1, -1)


def fit_perspectives(
    votes: Votes,
    *,
    sources: Sources | None = None,
    attributes: pd.DataFrame | None = None,
    history: Votes | None = None,
    team: Team = None,
    alike: bool = False,
) -> Perspectives:
    """Learn who says what. The same arguments give the same model.

    `sources` holds models' probabilities by item of `votes` and label, with NaN where there are
    none. A model that learned from these votes must give its held-out predictions.
    `attributes` is indexed by annotator id. `history` has earlier answers to the same question,
    on other items. `team` names those whose opinion is wanted, by default all of `votes`; weights
    count in `Perspectives.team_table`, and never in an estimate. `alike` ignores who voted.
    """
    members = team_members(team, votes.annotator_ids)
    annotator_ids = tuple(dict.fromkeys([*votes.annotator_ids, *members]))
    own_items, checked, given = len(votes.item_ids), votes, sources
    votes, sources = _with_history(replace(votes, annotator_ids=annotator_ids), sources, history)
    counts = votes.annotator_counts()
    answers, labels = counts.sum(axis=1), counts.shape[1]
    defaults = Defaults.of(votes.question, counts.sum(axis=0).astype(float))
    dimensions = defaults.team.shape[1] - 1

    items = np.unique(votes.item)
    if len(items) > _MOST_ITEMS:
        items = np.sort(np.random.default_rng(0).choice(items, _MOST_ITEMS, replace=False))
    sources = {name: source[items] for name, source in sources.items()}
    columns = [] if alike else attribute_columns(attributes, votes.annotator_ids)
    lone = np.count_nonzero(np.bincount(votes.item) == 1) / max(len(votes), 1)
    trust = PriorFit(sources, items < own_items, defaults.contrasts, dimensions, lone)
    first = None if alike else first_habits(votes, defaults)
    people = Population(defaults, columns, first, answers > 0, lone)
    if len(items) and labels > 1:
        _converge(ballots(votes)[items], defaults, trust, people)

    known = slice(len(annotator_ids))
    doubt = np.where(answers[:, None, None] > 0, people.doubt, people.covariance)
    model = Perspectives(
        votes.question,
        annotator_ids,
        members,
        Space(trust.prior.stretched(normal_points(dimensions)), defaults.habits),
        people.team,
        people.habits[known] * (not alike),
        doubt[known] * (not alike),
        people.covariance * (not alike),
        trust.prior,
        answers[known],
        items=len(items),
    )
    return replace(model, misfit_worth=_misfit_worth(checked, model, given))


def _misfit_worth(votes: Votes, model: Perspectives, sources: Sources | None) -> float:
    """The one that best predicts each answer from its item's others. It is low with many labels,
    whose combinations no set of points can cover."""
    rows = np.flatnonzero(np.bincount(votes.item)[votes.item] > 1)
    rows = rows[:: 1 + len(rows) * model.team_table.size // _MOST_CELLS]
    labels = len(model.team)
    usual = np.clip(
        _USUAL_MISFIT_WORTH * (2.5 / max(labels, 1)) ** 2, _MISFIT_WORTHS[0], _USUAL_MISFIT_WORTH
    )
    fits = -(np.log(_MISFIT_WORTHS / usual) ** 2)
    if len(rows):
        own, surprise, heard = Posterior(model, votes, sources).left_out(rows)
        for number, worth in enumerate(_MISFIT_WORTHS):
            chances = corrected(own, surprise, heard + worth)
            fits[number] += np.log(chances[np.arange(len(rows)), votes.label[rows]]).sum()
    return float(_MISFIT_WORTHS[fits.argmax()])


def _converge(cast: csr_array, defaults: Defaults, trust: PriorFit, people: Population) -> None:
    normal = normal_points(defaults.team.shape[1] - 1, coarse=True)
    space = Space(normal, defaults.habits)
    tilt = np.zeros((len(people.habits), len(defaults.team), len(normal)), dtype=np.float32)
    for number in range(_MOST_STEPS):
        logits = responses.mean_logits(space, people.team, people.habits)
        # An answer that habits were fitted on is weighed unhedged, or doubt would count twice.
        evidence = cast @ np.log(responses.chances(logits)).reshape(-1, len(normal))
        before = trust.log_weights(space.points)
        after = normalised(evidence + before)
        change = trust.step(people.team[:, 1:], space.points, after - normalised(before))
        table = responses.chances(logits + tilt)
        counts = (cast.T @ after).reshape(table.shape)
        expected = responses.expected_habits(space, table)
        slopes = responses.score_and_information(space, counts, table, expected)
        change += people.step(*slopes, learn_spread=number > 2)
        tilt += (responses.hedge(space, people.doubt, expected) - tilt) / 2
        if change < _TOLERANCE and number >= _FEWEST_STEPS:
            return
        if trust.prior.names:
            space = Space(trust.prior.stretched(normal), defaults.habits)


def team_members(team: Team, everyone: Sequence[str]) -> dict[str, float]:
    weights = team if isinstance(team, Mapping) else dict.fromkeys(team or (), 1.0)
    members = {name: float(weight) for name, weight in weights.items() if weight > 0}
    return members or dict.fromkeys(everyone, 1.0)


def _with_history(
    votes: Votes, sources: Sources | None, history: Votes | None
) -> tuple[Votes, Mapping[str, Floats]]:
    """The votes with the earlier ones as further items, of which no source knows anything."""
    sources = sources or {}
    if history is None or not len(history):
        return votes, sources
    ids = pd.Index(list(dict.fromkeys([*votes.annotator_ids, *history.annotator_ids])))
    label = pd.Index(votes.question.labels).get_indexer(pd.Index(history.question.labels))
    history = history.select(label[history.label] >= 0)
    annotator = ids.get_indexer(pd.Index(history.annotator_ids))[history.annotator]
    joined = Votes(
        votes.question,
        votes.item_ids + history.item_ids,
        tuple(ids),
        np.append(votes.item, history.item + len(votes.item_ids)),
        np.append(votes.annotator, annotator),
        np.append(votes.label, label[history.label]),
    )
    silent = np.full((len(history.item_ids), len(votes.question.labels)), np.nan)
    return joined, {name: np.vstack([source, silent]) for name, source in sources.items()}
