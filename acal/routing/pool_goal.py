"""What the pool's prevalence takes: one answer each to enough tasks, drawn at random.

Stopping depends on the interval's width and not on where it lies, so the interval still holds.
"""

import math
from dataclasses import replace

import numpy as np

from acal.analysis.prevalence.margins import Margins
from acal.data.annotations import Indices
from acal.routing.budget import ANSWERS_A_TASK, sampled, worst_case
from acal.routing.policy import Policy
from acal.routing.random_sample import tickets
from acal.routing.snapshot import PoolGoal, Snapshot

# With fewer tasks than this, a narrow interval may be luck.
_FEWEST_TASKS = 50
# Past this many times the usual worst case, what keeps an interval wide is not a lack of tasks.
_PATIENCE = 1.5


def with_pool_goal(
    snapshot: Snapshot, policy: Policy, margins: Margins, by: str | None
) -> Snapshot:
    """`by` names the column whose values are the parts of `margins`."""
    answers, held = snapshot.by_item(snapshot.answered), snapshot.by_item(snapshot.held)
    everything = np.arange(len(held))
    askable = (snapshot.takers(everything, snapshot.active) > 0) | ~snapshot.active.any()
    usable = snapshot.routable & (askable | (held > 0) | bool(snapshot.expected_annotators))
    # Those begun come first, so that a new projection wastes no answer.
    order = np.lexsort(
        (
            tickets(tuple(snapshot.sample_ids), policy.seed),
            ~sampled(snapshot, policy),
            -held,
            answers == 0,
        )
    )
    minimums, unmet, too_few = np.zeros_like(held), [], []
    most = policy.max_annotations if policy.budget else min(policy.max_annotations, ANSWERS_A_TASK)
    for at, (name, margin) in enumerate(zip(margins.parts, 100 * margins.margin, strict=True)):
        own = order[(usable & (margins.part == at))[order]]
        drawn = own[~margins.chosen[own]]
        done, growth = int((answers[drawn] > 0).sum()), (margin / policy.margin) ** 2
        if growth <= 1 and (answers[own] > 0).sum() >= min(_FEWEST_TASKS, len(own)):
            continue
        unmet.append(name)
        usual = max(worst_case(policy.margin), _FEWEST_TASKS)
        wanted = usual if done < _FEWEST_TASKS else min(done * growth, _PATIENCE * usual)
        minimums[drawn[: math.ceil(wanted)]] = 1
        if wanted > len(drawn) and len(own):
            too_few.append(name)
            total = answers[own].sum() * growth if done == len(drawn) else len(own)
            minimums[own] = _evenly(held[own], total, most)
    goal = PoolGoal(minimums, by, float(100 * margins.margin.max()), tuple(unmet), tuple(too_few))
    return replace(snapshot, pool_goal=goal)


def _evenly(held: Indices, total: float, most: int) -> Indices:
    """Minimums that bring some items to so many answers in all, those with the fewest first."""
    extra = math.ceil(total) - int(held.sum())
    minimums = np.clip(held, 1, most)
    extra -= int((held == 0).sum())
    for level in range(1, most):
        raised = np.flatnonzero(minimums == level)[: max(extra, 0)]
        minimums[raised] += 1
        extra -= len(raised)
    return minimums
