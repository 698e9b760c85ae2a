from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from acal.data.annotations import Votes
from acal.data.distributions import js_divergence
from acal.data.questions import Question
from acal.errors import AcalError
from acal.model.perspective import fit_perspectives
from acal.model.spec import ModelSpec
from acal.model.training import train
from acal.model.versions import Versions
from tests.model.campaigns import WordEmbedder, simulate


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    campaign = simulate(300, 40)
    votes = campaign.sample(6)
    words = WordEmbedder(tmp_path_factory.mktemp("cache"))
    model = train(campaign.texts, [votes], ModelSpec("embeddings"), words)
    return campaign, votes, model.heads["tone"], model.logits(campaign.texts)["tone"]


def test_leanings_recover_harshness_and_a_newcomer_is_average(fitted):
    campaign, votes, head, _ = fitted
    leanings = head.leanings([*votes.annotator_ids, "newcomer"])
    assert np.corrcoef(leanings[:-1, 0] - leanings[:-1, 2], campaign.harshness)[0, 1] > 0.9
    assert not leanings[-1].any()


def test_the_team_is_the_mean_of_its_members(fitted):
    _, votes, head, logits = fitted
    own = np.array([head.personal(logits[:9], [name] * 9) for name in votes.annotator_ids])
    np.testing.assert_allclose(own.mean(axis=0), head.team(logits[:9]), atol=0.01)
    assert (own[-1, :, 0] > own[0, :, 0]).all()


def test_a_little_known_annotator_is_predicted_closer_to_the_team(fitted):
    campaign, _, head, logits = fitted
    votes, names = campaign.sample(6), ["annotator-38", "annotator-39"]
    rare = np.flatnonzero(votes.annotator == 39)[4:]
    votes = votes.select(~np.isin(np.arange(len(votes)), rare))
    head = replace(head, perspectives=fit_perspectives(votes))
    twice = logits[[0, 0]]
    shrunk, whole = (
        np.abs(predict(twice, names) - head.team(twice)).sum(axis=1)
        for predict in (head.personal, head.answers)
    )
    well_known, little_known = shrunk / whole
    assert 0.3 < little_known < well_known - 0.1
    assert 0.9 < well_known < 1


def test_the_estimate_beats_smoothed_votes_and_its_interval_covers(fitted):
    campaign, votes, head, logits = fitted
    estimate, truth = head.posterior(logits, votes).estimate(), campaign.shares
    smoothed = min(
        js_divergence((votes.item_counts() + worth * head.prior) / (6 + worth), truth).mean()
        for worth in (1, 2, 4, 8)
    )
    assert js_divergence(estimate.mean, truth).mean() < 0.75 * smoothed
    assert 0.86 < np.mean((estimate.low <= truth) & (truth <= estimate.high)) < 0.97
    assert ((estimate.low <= estimate.mean) & (estimate.mean <= estimate.high)).all()


def test_the_interval_closes_on_the_votes_as_everyone_answers(fitted):
    campaign, _, head, logits = fitted
    estimates = [
        head.posterior(logits, campaign.sample(size)).estimate() for size in (0, 5, 39, 40)
    ]
    widths = [(estimate.high - estimate.low).mean() for estimate in estimates]
    assert widths[0] > widths[1] > widths[2] > widths[3] == 0
    np.testing.assert_allclose(estimates[3].mean, campaign.shares)


def test_a_harsh_persons_complaint_counts_for_less(fitted):
    _, votes, head, _ = fitted
    complaints = replace(
        votes,
        item_ids=("a", "b"),
        item=np.array([0, 1]),
        annotator=np.array([0, 39]),
        label=np.array([0, 0]),
    )
    by_mild, by_harsh = head.posterior(np.full((2, 3), np.nan), complaints).estimate().mean[:, 0]
    assert by_mild > by_harsh + 0.02 > head.prior[0]


def test_a_trained_items_votes_do_not_count_twice(fitted):
    _, votes, head, logits = fitted
    np.testing.assert_array_equal(
        head.posterior(logits, votes).estimate().mean,
        head.posterior(-logits, votes).estimate().mean,
    )


def test_many_items_get_the_estimates_that_they_would_alone(fitted):
    _, votes, head, logits = fitted
    copies = np.arange(20).repeat(len(votes))
    many = replace(
        votes,
        item_ids=votes.item_ids * 20,
        item=np.tile(votes.item, 20) + len(logits) * copies,
        annotator=np.tile(votes.annotator, 20),
        label=np.tile(votes.label, 20),
    )
    alone = head.posterior(logits, votes).estimate().mean
    together = head.posterior(np.tile(logits, (20, 1)), many).estimate().mean
    np.testing.assert_allclose(together, np.tile(alone, (20, 1)), atol=0.005)


def test_concentration_matches_how_far_items_stray(fitted):
    campaign, _, head, _ = fitted
    predicted = head.team(head.held_out)
    spread = (predicted * (1 - predicted)).sum()
    stray = ((campaign.shares - predicted) ** 2).sum()
    assert head.concentration == pytest.approx(spread / stray - 1, rel=0.35)


def test_changed_labels_are_refused(fitted):
    _, votes, head, logits = fitted
    with pytest.raises(AcalError, match="Train it again"):
        head.posterior(logits, replace(votes, question=Question("tone", ("a", "b", "c"))))


def test_a_head_of_the_first_release_keeps_its_team_and_still_weighs_votes():
    head = Versions(Path(__file__).with_name("released")).heads("v0001")["tone"]
    logits, ids = np.array([[1.0, 0, -1], [1.0, 0, -1]]), head.annotator_ids
    assert list(head.members) == list(ids) == [f"annotator-{n}" for n in range(5)]
    np.testing.assert_allclose(head.personal(logits, ids[:2]), head.team(logits))
    item, annotator, label = np.array([[0, 0, 1], [0, 1, 4], [2, 2, 0]])
    votes = Votes(head.question, ("a", "b"), ids, item, annotator, label)
    assert head.posterior(logits, votes).estimate().mean.argmax(axis=1).tolist() == [2, 0]
