"""Given the same answers, the simulator and the live loop train alike and plan the same pairs."""

import numpy as np

from acal.campaign.learning.job import learn
from acal.campaign.learning.scores import load_scored
from acal.campaign.loop.routing import decide
from acal.campaign.models import model_spec
from acal.data.annotations import Votes
from acal.routing.planner import plan
from acal.routing.simulation import crowd
from acal.routing.simulation.experiment import DEFAULT, Protocol, Subset
from acal.routing.simulation.replay import rounds
from acal.store.assignments import Offer, State
from acal.store.rows import now
from tests.campaign.stored_campaign import add_answer, stored_campaign

TASKS, PEOPLE, BATCH, ROUNDS = 60, 6, 60, 3


def everyones_answers(campaign):
    rng = np.random.default_rng(0)
    item, annotator = np.divmod(np.arange(TASKS * PEOPLE), PEOPLE)
    leaning = rng.normal(size=(TASKS, 3))[item] * np.where(annotator < 4, 2, -2)[:, None]
    label = (leaning + rng.gumbel(size=leaning.shape)).argmax(axis=1)
    ids = campaign.pool.item_ids, campaign.annotator_ids
    return Votes(campaign.question(), *ids, item, annotator, label)


def store_votes(project, votes):
    with project.store() as store:
        for item, annotator, label in zip(votes.item, votes.annotator, votes.label, strict=True):
            add_answer(store, int(item) + 1, int(annotator) + 1, votes.question.labels[label])


def test_the_same_answers_give_the_same_model_and_the_same_round(tmp_path, monkeypatch):
    limits = {"min_annotations": 0, "max_annotations": PEOPLE, "irr_percent": 0}
    project = stored_campaign(tmp_path, TASKS, PEOPLE, limits | {"budget": BATCH * (ROUNDS + 1)})
    campaign, plans = project.campaign(), []

    def planning_as_live(snapshot, policy, _):
        plans.append((snapshot, plan(snapshot, policy, np.random.default_rng([0, snapshot.round]))))
        return plans[-1][1]

    monkeypatch.setattr(crowd, "plan", planning_as_live)
    replay = rounds(
        Subset(campaign.pool.texts, everyones_answers(campaign)),
        DEFAULT,
        Protocol(ROUNDS, BATCH, model_spec(campaign), speeds=(1, 2)),
        0,
        project.models.embedder_of(campaign),
    )
    next(replay)
    taught, model = next(replay)
    plans.clear()
    next(replay)
    snapshot, simulated = next(planned for planned in plans if planned[1].picks)

    store_votes(project, taught)
    learn(project)
    scored = load_scored(project.models, campaign.pool, campaign.question())
    np.testing.assert_allclose(scored.logits, model.logits(campaign.pool.texts)["tone"], atol=1e-5)
    np.testing.assert_allclose(
        scored.head.posterior(scored.logits, taught).estimate().mean,
        model.heads["tone"].posterior(scored.logits, taught).estimate().mean,
        atol=1e-5,
    )

    store_votes(project, snapshot.votes.select(np.arange(len(taught), len(snapshot.votes))))
    pairs = snapshot.pairs
    with project.store() as store:
        store.project.round = snapshot.round
        for row in np.flatnonzero(pairs.state <= State.DELIVERED):
            offer = Offer(int(pairs.item[row]) + 1, int(pairs.annotator[row]) + 1, "")
            store.assignments.adopt(offer, 1, State(pairs.state[row]), now())
    live = decide(project.campaign(), project.models, ())
    assert snapshot.posterior is not None
    assert [(offer.task_id - 1, offer.annotator_id - 1) for offer in live.offers] == [
        (pick.item, pick.annotator) for pick in simulated.picks
    ]
