"""The random sample that agreement is measured on, and the test set inside it.

Membership is a seeded hash of the item's id, so it does not depend on order, imports or labels.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from acal.data.annotations import Floats, Mask
from acal.routing.policy import DEFAULT_POLICY, Policy

FEWEST_TASKS = 25
"""Agreement is judged from 20 tasks on. The rest allows for skips and deletions."""
JUDGED_SHARE = 0.5
"""A judge is tested for a handover once it has labelled so much of the pool."""
STAGES = (0.5, 1.0)
"""A judge is tested on these parts of its sample. A good one needs only the first."""
_SMALL_SAMPLE = 5
_POOL_SAMPLE = 35
_MOST_TEST_PERCENT = 10
# What a verdict on a judge takes. The size does not go by how the judge fares, which would bias the
# verdict. It grows with the pool's root, as a larger pool has more to gain from it.
_TASKS_A_ROOT, _MOST_FOR_A_POOL = 8, 1000
_ANSWERS_A_GROUP, _ANSWERS_A_PERSON, _MOST_FOR_A_TEAM = 300, 33, 2000
_AFFORDED = 0.85
"""Chance makes some samples larger than their percentage."""
_AUDIT_GROWTH, _LEAST_AUDIT_PERCENT = 1.2, 2


def in_random_sample(
    item_ids: Sequence[str], policy: Policy, enough: int, verdict: float = 0, audits: bool = False
) -> Mask:
    """Which items of the whole pool are in the sample.

    Chance could leave a small pool with none, so there the next lowest hashes make up its share,
    to at most five items. The default sample is made up to `enough` for its figures, and to
    the percentage that a `verdict` on a judge takes. Once tasks are left to the judge it `audits`
    them: it is a little more than that percentage, and by default no more however large the pool.
    """
    drawn, percent = tickets(tuple(item_ids), policy.seed), _percent(len(item_ids), policy)
    if audits and policy.irr_percent == DEFAULT_POLICY.irr_percent:
        percent = _LEAST_AUDIT_PERCENT
    percent = max(percent, verdict * (_AUDIT_GROWTH if audits else 1))
    members = drawn < percent
    fewest = min(int(len(drawn) * percent / 100 + 0.5), _SMALL_SAMPLE)
    if _allows_for(enough, len(drawn), policy):
        fewest = max(fewest, enough)
    if members.sum() < fewest:
        members[np.argsort(drawn)[:fewest]] = True
    return members


def verdict_percent(tasks: int, team: int, smallest_group: float, policy: Policy) -> float:
    """How much of the pool a verdict on a judge is drawn from: the sample's lowest hashes.

    A size that the manager set is kept. A budget that they set goes to every task's minimum first;
    or if it cannot cover that, at most half of it goes to the verdict.
    """
    if policy.goal == "pool" or not tasks:
        return 0
    if policy.irr_percent != DEFAULT_POLICY.irr_percent:
        return policy.irr_percent
    panel = policy.irr_annotators
    for_team = max(_ANSWERS_A_GROUP / smallest_group, _ANSWERS_A_PERSON * team) / panel
    for_pool = min(_TASKS_A_ROOT * math.sqrt(tasks), _MOST_FOR_A_POOL)
    size = min(max(for_pool, min(for_team, _MOST_FOR_A_TEAM)), tasks / 2)
    if policy.budget is not None:
        rest, extra = policy.budget - tasks * policy.min_annotations, panel - policy.min_annotations
        affordable = policy.budget / 2 / panel
        if rest >= 0 and policy.min_annotations:
            affordable = _AFFORDED * rest / max(extra, 1)
        size = min(size, max(affordable, tasks * policy.irr_percent / 100))
    return 100 * size / tasks


def in_test_set(item_ids: Sequence[str], policy: Policy) -> Mask:
    """Which items no model may learn from: half of the sample, and at most a tenth of the pool."""
    percent = min(_percent(len(item_ids), policy) / 2, _MOST_TEST_PERCENT)
    return tickets(tuple(item_ids), policy.seed) < percent


def _percent(items: int, policy: Policy) -> float:
    """Where the goal is the pool, few tasks are labelled, so the default sample is kept small."""
    if policy.goal == "pool" and policy.irr_percent == DEFAULT_POLICY.irr_percent:
        return min(policy.irr_percent, 100 * _POOL_SAMPLE / max(items, 1))
    return policy.irr_percent


def _allows_for(sampled: int, items: int, policy: Policy) -> bool:
    """Whether the sample's size is left to the default, and pool and budget allow for this one."""
    extra = sampled * max(policy.irr_annotators - policy.min_annotations, 0)
    return (
        policy.irr_percent == DEFAULT_POLICY.irr_percent
        and items >= sampled
        and (policy.budget is None or policy.budget >= items * policy.min_annotations + extra)
    )


@lru_cache(maxsize=4)
def tickets(item_ids: tuple[str, ...], seed: int) -> Floats:
    """A number in [0, 100) for each id. Changing this would redraw every running campaign."""
    digests = b"".join(
        [blake2b(f"{seed}:{item_id}".encode(), digest_size=8).digest() for item_id in item_ids]
    )
    return np.asarray((np.frombuffer(digests, dtype=">u8") >> 16) / 2**48 * 100)
