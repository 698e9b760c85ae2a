"""The random sample that agreement is measured on, and the test set inside it.

Membership is a seeded hash of the item's id, so it does not depend on order, imports or labels.
"""

from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from acal.data.annotations import Floats, Mask
from acal.routing.policy import DEFAULT_POLICY, Policy

FEWEST_TASKS = 25
"""Agreement is judged from 20 tasks on. The rest allows for skips and deletions."""
_SMALL_SAMPLE = 5
_POOL_SAMPLE = 35
_MOST_TEST_PERCENT = 10


def in_random_sample(item_ids: Sequence[str], policy: Policy, enough: int) -> Mask:
    """Which items of the whole pool are in the sample.

    Chance could leave a small pool with none, so there the next lowest hashes make up its share,
    to at most five items. The default sample is made up to `enough` for its figures.
    """
    drawn, percent = tickets(tuple(item_ids), policy.seed), _percent(len(item_ids), policy)
    members = drawn < percent
    fewest = min(int(len(drawn) * percent / 100 + 0.5), _SMALL_SAMPLE)
    if _allows_for(enough, len(drawn), policy):
        fewest = max(fewest, enough)
    if members.sum() < fewest:
        members[np.argsort(drawn)[:fewest]] = True
    return members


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
