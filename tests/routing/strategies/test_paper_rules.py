"""With the limits off, the planner picks what slow, literal versions of the paper's rules pick."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acal.routing.planner import plan
from acal.routing.policy import Policy
from tests.routing.campaigns import midway

campaigns = st.builds(
    midway, st.integers(4, 25), st.integers(2, 14), st.floats(0.05, 0.7), st.integers(0, 10_000)
)


def unlimited(sample_strategy="random", **choices):
    return Policy(
        sample_strategy=sample_strategy,
        min_annotations=0,
        max_annotations=999,
        budget=10**6,
        irr_percent=0,
        max_load=None,
        **choices,
    )


def history(snapshot, person):
    votes = snapshot.votes
    rows = zip(votes.item, votes.annotator, votes.label, strict=True)
    return [(item, label) for item, annotator, label in rows if annotator == person]


def available(snapshot, item):
    done = set(snapshot.votes.annotator[snapshot.votes.item == item])
    return [person for person in range(len(snapshot.active)) if person not in done]


def cosine(first, second):
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    return float(first @ second / lengths) if lengths > 1e-9 else 0.0


def label_minority(snapshot, item, people):
    given_labels = list(snapshot.votes.label)
    fewest = min(given_labels.count(label) for label in set(given_labels))
    for rarest in {label for label in given_labels if given_labels.count(label) == fewest}:
        yield {p: np.mean([label == rarest for _, label in history(snapshot, p)]) for p in people}


def semantic_diversity(snapshot, item, people):
    vectors = snapshot.embeddings
    yield {
        p: -np.mean([cosine(vectors[item], vectors[seen]) for seen, _ in history(snapshot, p)])
        for p in people
    }


def representation_diversity(snapshot, item, people):
    known = sorted(set(snapshot.votes.annotator))
    rows = np.array(
        [
            np.mean(
                [
                    np.append(snapshot.embeddings[seen], snapshot.label_embeddings[label])
                    for seen, label in history(snapshot, person)
                ],
                axis=0,
                dtype=float,
            )
            for person in known
        ]
    )
    centred = rows - rows.mean(axis=0)
    reduced = dict(zip(known, centred @ np.linalg.svd(centred)[2][:10].T, strict=True))
    yield {
        p: -np.mean([cosine(reduced[p], reduced[q]) for q in people if q != p] or [0])
        for p in people
    }


@pytest.mark.parametrize("rule", [label_minority, semantic_diversity, representation_diversity])
@given(snapshot=campaigns)
def test_annotator_strategy_follows_the_paper(rule, snapshot):
    policy = unlimited(annotator_strategy=rule.__name__.replace("_", "-"))
    assignments = plan(snapshot, policy, np.random.default_rng(0), size=4).picks
    for assignment in assignments:
        people = available(snapshot, assignment.item)
        if newcomers := [person for person in people if not history(snapshot, person)]:
            assert assignment.annotator in newcomers
        else:
            assert any(
                scores[assignment.annotator] >= max(scores.values()) - 1e-4
                for scores in rule(snapshot, assignment.item, people)
            )
    left = sum(bool(available(snapshot, item)) for item in range(len(snapshot.routable)))
    assert len(assignments) == min(4, left)


SAMPLE_RULES = {
    "entropy": lambda row: -sum(p * math.log(p) for p in row),
    "least-confident": lambda row: 1 - max(row),
    "margin": lambda row: sorted(row)[-2] - sorted(row)[-1],
}


@pytest.mark.parametrize("name", SAMPLE_RULES)
@given(snapshot=campaigns, size=st.integers(1, 8))
def test_sample_strategy_follows_the_paper(name, snapshot, size):
    pool = [item for item in range(len(snapshot.routable)) if available(snapshot, item)]
    pool.sort(key=lambda item: -SAMPLE_RULES[name](snapshot.predictions[item]))
    decided = plan(snapshot, unlimited(sample_strategy=name), np.random.default_rng(0), size=size)
    assert [assignment.item for assignment in decided.picks] == pool[:size]


def test_the_random_strategies_are_uniform():
    snapshot, rng = midway(4, 4, 0, seed=0), np.random.default_rng(0)
    policy = unlimited(sample_strategy="random", annotator_strategy="random")
    counts = np.zeros((4, 4))
    for _ in range(320):
        for assignment in plan(snapshot, policy, rng, size=2).picks:
            counts[assignment.item, assignment.annotator] += 1
    assert ((counts - 40) ** 2 / 40).sum() < 37.7  # Chi-squared, 15 degrees of freedom, p = 0.001.
