"""Simulated teams with points of view, in which everyone has answered everything."""

import numpy as np
from scipy.special import softmax

from acal.data.annotations import Votes
from acal.data.questions import Question

YES_NO = Question("q", ("no", "yes"))


def team(items=200, people=24, question=YES_NO, *, split=0.0, strictness=0.5, careless=0, seed=0):
    """Odd and even annotators part by `split` on a second trait. The last `careless` guess."""
    rng, labels = np.random.default_rng(seed), len(question.labels)
    if question.scale == "nominal" and labels > 2:
        logits = rng.normal(0, 2, (items, 1, labels)) + rng.normal(0, strictness, (people, labels))
    else:
        side = np.where(np.arange(people) % 2, split, -split)
        level = rng.normal(0, 2, (items, 1)) + rng.normal(size=(items, 1)) * side
        level += np.random.default_rng(99).normal(0, strictness, people)
        logits = level[..., None] * (np.arange(labels) - (labels - 1) / 2)
    logits[:, people - careless :] = 0
    chances = softmax(logits, axis=2).reshape(-1, labels)
    return Votes(
        question,
        tuple(f"{seed}-{n}" for n in range(items)),
        tuple(f"annotator-{n}" for n in range(people)),
        np.repeat(np.arange(items), people),
        np.tile(np.arange(people), items),
        (rng.random((len(chances), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1),
    )


def overlap(everyone, each, seed=0):
    items, people = len(everyone.item_ids), len(everyone.annotator_ids)
    chosen = np.argsort(np.random.default_rng(seed).random((items, people)))[:, :each]
    return everyone.select((np.arange(items)[:, None] * people + chosen).ravel())


def shares(votes):
    counts = votes.item_counts()
    return counts / counts.sum(axis=1, keepdims=True)
