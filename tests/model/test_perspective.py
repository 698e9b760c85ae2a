from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from acal.data.annotations import Judges
from acal.data.distributions import js_divergence
from acal.data.questions import Question
from acal.model.perspective import Posterior, fit_perspectives, judge_sources, judge_trust, priors
from tests.model.teams import YES_NO, overlap, shares, team

pytestmark = pytest.mark.filterwarnings("error")


def error(everyone, votes, **options):
    model = fit_perspectives(votes, **options)
    estimate = Posterior(model, votes, options.get("sources")).shares()
    return js_divergence(estimate, shares(everyone)).mean()


@pytest.mark.parametrize(
    "question",
    [
        YES_NO,
        Question("q", tuple("12345"), "ordinal"),
        Question("q", tuple("abcd")),
        Question("q", tuple("abcdefghijkl")),
    ],
    ids=["yes-no", "ordinal", "nominal", "many labels"],
)
def test_the_estimate_rivals_the_best_smoothing_in_hindsight_and_its_intervals_cover(question):
    everyone = team(150, 30, question)
    votes, truth = overlap(everyone, 5), shares(everyone)
    posterior = Posterior(fit_perspectives(votes), votes)
    estimate, usual = posterior.estimate(), truth.mean(axis=0)
    smoothed = min(
        js_divergence((votes.item_counts() + worth * usual) / (5 + worth), truth).mean()
        for worth in (0.5, 1, 2, 4)
    )
    actual = js_divergence(estimate.mean, truth).mean()
    assert actual < 1.08 * smoothed
    squared = ((estimate.mean - truth) ** 2).sum(axis=1).mean()
    assert posterior.variance().sum(axis=1).mean() == pytest.approx(squared, rel=0.3)
    assert 0.86 < np.mean((estimate.low - 1e-9 <= truth) & (truth <= estimate.high + 1e-9)) < 0.99


def test_it_finds_two_sides_that_are_equally_strict_and_predicts_each():
    everyone = team(split=2, strictness=0)
    votes = overlap(everyone, 12)
    model = fit_perspectives(votes)
    side = model.positions(votes.annotator_ids)[:, 0] > 0
    assert abs(np.mean(side == np.arange(24) % 2) - 0.5) == 0.5
    odd = everyone.select(everyone.annotator % 2 == 1)
    own = Posterior(model, votes, team=votes.annotator_ids[1::2]).shares()
    common = Posterior(model, votes).shares()
    assert js_divergence(own, shares(odd)).mean() < js_divergence(common, shares(odd)).mean() / 2


def test_it_learns_that_items_are_of_two_kinds(monkeypatch):
    everyone, rng = team(400, 30), np.random.default_rng(1)
    chance = np.where(everyone.item % 2, 0.95, 0.4)
    everyone = replace(everyone, label=(rng.random(len(chance)) < chance).astype(np.int64))
    several, lone = overlap(everyone, 10), overlap(everyone, 1)
    learned = error(everyone, several), error(everyone, lone)
    monkeypatch.setattr(priors, "refitted", lambda shape, scores: shape)
    assert learned[0] < 0.9 * error(everyone, several)
    assert learned[1] == error(everyone, lone)


def test_without_structure_it_costs_next_to_nothing_to_look_for_some():
    everyone = team(strictness=0)
    votes = overlap(everyone, 6)
    assert error(everyone, votes) < 1.05 * error(everyone, votes, alike=True)


def test_a_careless_annotator_is_worth_less_and_an_answer_given_nothing():
    votes = overlap(team(careless=4), 10)
    values = Posterior(fit_perspectives(votes), votes).errors_and_values(np.arange(200))[1]
    assert not values[votes.item, votes.annotator].any()
    typical = values.sum(axis=0) / (values > 0).sum(axis=0)
    assert typical[-4:].max() < typical[:-4].min()


@pytest.mark.parametrize("people", [4, 60])
def test_a_pairs_value_is_how_far_its_answer_moves_the_estimate(people):
    votes = overlap(team(people=people, strictness=1), 3)
    model = fit_perspectives(votes)
    model = replace(model, doubt=0 * model.doubt)
    votes = votes.select(np.arange(2))
    posterior, item = Posterior(model, votes), np.array([0])
    other = np.setdiff1d(np.arange(people), votes.annotator)[:1]
    before, moved = posterior.shares()[0], 0
    for label, chance in enumerate(posterior.answers(item, other)[0]):
        columns = {"item": item, "annotator": other, "label": [label]}
        more = replace(votes, **{k: np.append(getattr(votes, k), v) for k, v in columns.items()})
        after = Posterior(model, more).shares()[0]
        moved += chance * ((after - before) ** 2).sum()
    assert posterior.errors_and_values(item, other)[1][0, 0] == pytest.approx(moved, rel=0.15)


def test_attributes_place_a_newcomer_and_useless_ones_do_not():
    everyone = team(strictness=0)
    harsh = (everyone.annotator % 2 == 1) & (everyone.item % 2 == 0)
    votes = overlap(replace(everyone, label=np.where(harsh, 1, everyone.label)), 6)
    votes = votes.select(votes.annotator < 22)
    attributes = pd.DataFrame(
        {"school": ["old", "new"] * 12, "age": range(20, 44), "email": votes.annotator_ids},
        index=votes.annotator_ids,
    )
    mild, strict = votes.annotator_ids[22:]
    model = fit_perspectives(votes, attributes=attributes)
    told = model.table([mild, strict]).mean(axis=2)
    assert told[1, 1] > told[0, 1] + 0.15
    untold = fit_perspectives(votes, attributes=attributes[["age", "email"]])
    assert np.ptp(untold.table([mild, strict]).mean(axis=2)[:, 1]) < 0.02
    assert model.reliability([strict]) > 0.7
    assert untold.reliability([strict]) < 0.3


def test_a_history_teaches_the_people_and_keeps_nobody_who_has_left():
    everyone, earlier = (team(strictness=2, careless=6, seed=seed) for seed in (0, 1))
    votes = overlap(everyone, 2)
    assert error(everyone, votes, history=earlier) < 0.96 * error(everyone, votes)
    renamed = replace(earlier, annotator_ids=("gone", *earlier.annotator_ids[1:]))
    model = fit_perspectives(votes, history=renamed)
    assert model.annotator_ids == votes.annotator_ids
    assert model.answers[1] > 200 > model.answers[0]


def test_a_history_of_other_items_does_not_fix_how_common_a_label_is():
    everyone, earlier = team(), team(1000, seed=1)
    rare = everyone.select(shares(everyone)[everyone.item, 1] < 0.5)
    votes = overlap(everyone, 2)
    votes = votes.select(np.isin(votes.item, rare.item))
    model = fit_perspectives(votes, history=overlap(earlier, 8))
    assert (model.prior_weights({}, 1) @ model.team_table.T)[0, 1] < 0.35


def test_judges_are_trusted_as_far_as_they_deserve_and_are_never_votes():
    everyone, rng = team(400, 8, Question("q", tuple("abc"))), np.random.default_rng(0)
    votes, truth = overlap(everyone, 1), shares(everyone)
    good = np.eye(3)[truth.argmax(axis=1)]
    labels = {
        "good": good,
        "some": good * (np.arange(400) % 2)[:, None],
        "contrary": np.roll(good, 1, axis=1),
        "random": np.eye(3)[rng.integers(3, size=400)],
    }

    def judged(*names, votes=votes):
        judges = Judges(votes.question, names, votes.item_ids, np.stack([labels[n] for n in names]))
        sources = judge_sources(judges, votes.item_ids)
        model = fit_perspectives(votes, sources=sources)
        estimate = Posterior(model, votes, sources).estimate()
        return js_divergence(estimate.mean, truth).mean(), judge_trust(model, judges)

    alone = error(everyone, votes)
    assert judged("good")[0] < judged("some")[0] < 0.95 * alone
    assert judged("contrary")[0] < alone
    assert judged("random")[0] < 1.02 * alone
    trust = judged("good", "random")[1]
    assert trust["good"] > 0.3 > 0.03 > trust["random"]
    assert judged("contrary", votes=everyone)[0] == pytest.approx(0, abs=1e-9)


def test_each_item_can_have_its_own_team():
    everyone = team(people=6)
    votes = everyone.select(everyone.annotator < 2)
    posterior = Posterior(
        fit_perspectives(votes),
        votes,
        eligible=lambda items: (items % 2 == 1)[:, None] | np.zeros(6, bool),
    )
    np.testing.assert_allclose(posterior.shares()[::2], shares(votes)[::2])
    assert not posterior.variance().sum(axis=1)[::2].any()
    assert posterior.variance().sum(axis=1)[1::2].all()


def test_sampled_answers_follow_the_model():
    everyone = team(400, strictness=1.5)
    posterior = Posterior(fit_perspectives(everyone), everyone)
    drawn = posterior.sample(everyone.item, everyone.annotator, np.random.default_rng(0))
    np.testing.assert_allclose(drawn.annotator_counts(), everyone.annotator_counts(), atol=35)
    assert np.corrcoef(shares(drawn)[:, 0], shares(everyone)[:, 0])[0, 1] > 0.85


@pytest.mark.parametrize(("items", "people"), [(0, 0), (3, 0), (0, 3), (1, 1)])
def test_next_to_no_data(items, people):
    votes = team(items, people)
    posterior = Posterior(fit_perspectives(votes), votes)
    np.testing.assert_allclose(posterior.estimate().mean.sum(axis=1), np.ones(items))
    assert posterior.errors_and_values(np.arange(items))[1].shape == (items, people)
