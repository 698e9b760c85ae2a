"""One run: a combination of strategies on one split, through the live planner and model.

The model learns from collected labels alone, as it does live. The validation items only pick the
best round, and the test items only score it.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from acal.data.annotations import Votes
from acal.model.embeddings import Embedder
from acal.model.training import Model, training_is_due
from acal.routing.policy import Policy
from acal.routing.simulation import measures
from acal.routing.simulation.crowd import Crowd
from acal.routing.simulation.experiment import (
    ORACLE,
    PASSIVE,
    Combination,
    Protocol,
    Subset,
    batch_size,
    split,
)
from acal.routing.snapshot import Snapshot, inform

Record = dict[str, Any]


def replay(
    data: Subset,
    combination: Combination,
    protocol: Protocol,
    seed: int,
    embedder: Embedder,
    on_round: Callable[[], None] = lambda: None,
) -> Record:
    """The run's learning curve, and its best round's scores on the test items."""
    training, validation, test = split(data, seed)
    scale = protocol.model.soft_labels
    curve: list[Record] = []
    best: tuple[Record, Model] | None = None
    before = 0
    for votes, model in rounds(training, combination, protocol, seed, embedder):
        curve.append(
            {
                "round": len(curve),
                "annotations": len(votes),
                "validation": measures.scores(model, validation, scale, personal=False),
                "largest_round_share": measures.largest_share(votes.annotator[before:]),
                **measures.entropy_alignment(votes, training.votes),
                **measures.team_estimate(model, votes, training),
            }
        )
        if best is None or curve[-1]["validation"]["js"] < best[0]["validation"]["js"]:
            best = curve[-1], model
        before = len(votes)
        on_round()
    assert best is not None
    return {
        "seed": seed,
        "batch_size": batch_size(protocol, training),
        "best_round": best[0]["round"],
        "annotations_used": best[0]["annotations"],
        "annotations_collected": len(votes),
        "annotations_available": len(training.votes),
        "largest_share": measures.largest_share(votes.annotator),
        "test": measures.scores(best[1], test, scale, personal=True),
        "prior": measures.prior_scores(training, test, scale),
        "validation_prior": measures.prior_scores(training, validation, scale),
        "curve": curve,
    }


def rounds(
    training: Subset, combination: Combination, protocol: Protocol, seed: int, embedder: Embedder
) -> Iterator[tuple[Votes, Model]]:
    """After the warm-up and each round: the votes collected so far, and the model of them."""
    spec = replace(protocol.model, seed=seed)
    # The model is scored on the data's own votes, in which busy people count for more.
    team = training.votes.workloads()
    trained = partial(training.trained, spec=spec, embedder=embedder, team=team)
    if combination == PASSIVE:
        yield training.votes, trained(training.votes)
        return
    size = batch_size(protocol, training)
    policy = _policy(training, combination, protocol, seed)
    crowd = Crowd(training.votes, protocol.speeds, np.random.default_rng([seed, 1]))
    collect = crowd.work_through_inboxes if protocol.speeds else crowd.answer_at_once
    if combination.annotators == ORACLE:
        collect = crowd.answer_in_full
    snapshot, model = training.embedded(crowd.opening(), policy, embedder), None
    history = bool(training.history)
    if training_is_due(None, 0, settled=False, changed=False, history=history):
        model = trained(snapshot.votes)
    for _ in range(protocol.rounds + 1):
        known = len(snapshot.votes)
        snapshot = collect(
            snapshot, policy, size, partial(_informed, model=model, training=training)
        )
        answers = len(snapshot.votes)
        # A round ends with everyone at rest, which is when the live loop catches up.
        if not training_is_due(
            known if model else None, answers, settled=True, changed=answers > known
        ):
            return
        model = trained(snapshot.votes)
        yield snapshot.votes, model


def _policy(training: Subset, combination: Combination, protocol: Protocol, seed: int) -> Policy:
    oracle = combination.annotators == ORACLE
    everything = len(training.votes)
    budget = batch_size(protocol, training) * (protocol.rounds + 1)
    # Not validated: unlike a campaign's settings, a protocol's numbers have no upper limit.
    return combination.policy.model_copy(
        update={
            "min_annotations": protocol.min_annotations,
            "max_annotations": protocol.max_annotations or len(training.votes.annotator_ids),
            "budget": everything if oracle else min(budget, everything),
            "irr_percent": 0,
            "max_load": protocol.max_load,
            "seed": seed,
        }
    )


def _informed(snapshot: Snapshot, model: Model | None, training: Subset) -> Snapshot:
    if model is None:
        return snapshot
    name = snapshot.votes.question.name
    return inform(snapshot, model.heads[name], model.logits(training.texts)[name], training.judges)
