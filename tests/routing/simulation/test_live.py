from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from acal.errors import AcalError
from acal.model.spec import ModelSpec
from acal.routing.policy import DEFAULT_POLICY, Policy
from acal.routing.random_sample import FEWEST_TASKS, in_random_sample, in_test_set
from acal.routing.simulation import experiment
from acal.routing.simulation.comparison import compare
from acal.routing.simulation.live import LiveReplay, LiveSettings
from tests.routing.simulation.made_up import WordEmbedder, data_set, long_table

DATA = data_set(long_table(60, 8))
BARE = replace(DATA, texts=[()] * 60)
SETTINGS = LiveSettings(model=ModelSpec("embeddings"))


def replay(data=BARE, seed=0, **changes):
    return LiveReplay(data, replace(SETTINGS, **changes), seed, WordEmbedder())


def compared(data, seeds=(0,), **changes):
    def run(runs):
        return [make() for make in runs.values()]

    return compare(data, replace(SETTINGS, **changes), seeds, WordEmbedder(), run)


def test_a_campaign_keeps_to_the_default_limits_and_trains_as_the_loop_does(monkeypatch):
    taught, train = [], experiment.train

    def noting(texts, votes, *others, **options):
        taught.append(votes[0])
        return train(texts, votes, *others, **options)

    monkeypatch.setattr(experiment, "train", noting)
    votes, _ = replay(DATA).campaign()
    each, ids = np.bincount(votes.item), votes.item_ids
    assert len(votes) == 3 * 60
    assert DEFAULT_POLICY.min_annotations <= each.min() < each.max()
    assert each.max() <= DEFAULT_POLICY.max_annotations
    sample = in_random_sample(ids, DEFAULT_POLICY, FEWEST_TASKS)
    assert each[sample].min() >= DEFAULT_POLICY.irr_annotators
    assert np.bincount(votes.annotator).max() > 2 * np.bincount(votes.annotator).min()

    tested, sizes = in_test_set(ids, DEFAULT_POLICY), list(map(len, taught))
    assert tested.any()
    assert not any(tested[part.item].any() for part in taught)
    assert len(sizes) > 5
    assert all(later - earlier >= 20 for earlier, later in pairwise([0, *sizes[:-1]]))
    assert sizes[-1] == len(votes) - each[tested].sum()


def test_labels_that_were_not_collected_change_nothing():
    policy = Policy(budget=100)
    votes, _ = replay(policy=policy).campaign()
    whole = BARE.votes
    hidden = ~np.isin(whole.item * 8 + whole.annotator, votes.item * 8 + votes.annotator)
    other = replace(BARE, votes=replace(whole, label=(whole.label + hidden) % 3))
    again, _ = replay(other, policy=policy).campaign()
    assert (again.item.tolist(), again.annotator.tolist()) == (
        votes.item.tolist(),
        votes.annotator.tolist(),
    )


@pytest.mark.parametrize(("budget", "answers"), [(None, 180 + 40), (120, 120), (30, 30)])
def test_a_pilot_comes_first_and_only_a_set_budget_pays_for_it(budget, answers):
    votes, _ = replay(policy=Policy(budget=budget), pilot_tasks=5).campaign()
    assert len(votes) == answers
    assert len(set(votes.item[:40])) <= 5


def test_each_seed_draws_its_team_and_is_scored_against_that():
    first, second = replay(team=4), replay(seed=1, team=4)
    assert first.data.votes.annotator_ids != second.data.votes.annotator_ids
    table = long_table(60, 8).query("annotator_id in @first.data.votes.annotator_ids")
    said_yes = (table["label"] == "yes").groupby(table["item_id"], sort=False).mean()
    np.testing.assert_allclose(first.truth[:, 2], said_yes)


def test_settings_that_the_data_cannot_follow():
    with pytest.raises(AcalError, match="team of 9 cannot be drawn from 8"):
        replay(team=9)
    with pytest.raises(AcalError, match="no such attribute"):
        replay(policy=Policy(balance_by="age")).campaign()
    with pytest.raises(AcalError, match="collects no answer"):
        replay(policy=Policy(budget=0)).campaign()


@pytest.mark.slow
def test_equal_overlap_that_ignores_people_saves_what_smoothing_saves():
    even = Policy(
        sample_strategy="random",
        annotator_strategy="random",
        min_annotations=3,
        max_annotations=3,
    )
    data = replace(data_set(long_table(200, 8)), texts=[()] * 200)
    found = compared(data, range(3), policy=even, speeds=(1,))
    counted, smoothed, same = (one["answers_per_task"] for one in found["baselines"].values())
    assert counted["value"] > smoothed["value"]
    assert same["value"] == pytest.approx(3, abs=0.4)
    assert same["ci"][0] < same["value"] < same["ci"][1]
    assert found["coverage"]["value"] > 0.87


def test_in_sparse_data_an_item_has_its_own_team_and_a_baseline_may_need_them_all():
    table = long_table(40, 8).groupby("item_id").sample(3, random_state=0)
    sparse = replace(data_set(table), texts=[()] * 40)
    whole, part = compared(sparse), compared(sparse, policy=Policy(budget=80, irr_percent=0))
    assert (whole["error"]["value"], whole["coverage"], whole["worst_off"]) == (0, None, None)
    assert all(one["needs_everyone"] for one in whole["baselines"].values())
    assert (part["answers_per_task"], part["raters_per_task"], part["shown"]) == (2, 3, None)
    counted = part["baselines"]["counted"]
    assert counted["answers_per_task"]["value"] == pytest.approx(2, abs=0.4)
    assert not counted["needs_everyone"]
