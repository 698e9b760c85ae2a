import math

import numpy as np
import pandas as pd
import pytest

from acal.analysis.evaluation import evaluate_table, evaluate_votes
from acal.data.distributions import entropy, js_divergence, soft_labels
from acal.errors import AcalError
from tests.analysis.examples import from_raters

pytestmark = pytest.mark.filterwarnings("error")


def test_distributions_at_their_extremes():
    assert entropy([[1, 0], [0.5, 0.5]]).tolist() == [0, math.log(2)]
    assert js_divergence([[1, 0], [0, 1]], [1, 0]).tolist() == [0, math.log(2)]
    assert soft_labels([[3, 1], [0, 0]]).tolist() == [[0.75, 0.25], [0.5, 0.5]]
    assert soft_labels([1001, 1000], "softmax")[0] == pytest.approx(1 / (1 + math.exp(-1)))


@pytest.mark.parametrize("scale", ["shares", "softmax"])
def test_predicting_the_soft_labels_is_perfect_on_that_scale(scale):
    votes = from_raters(["1123", "1223", "1221"]).votes()
    scores = evaluate_votes(votes, soft_labels(votes.item_counts(), scale), scale=scale)
    assert (scores.js, scores.f1, scores.accuracy) == pytest.approx((0, 1, 1))
    assert scores.js_worst > scores.js_annotator > 0


def test_items_and_people_without_votes_are_left_out():
    votes = from_raters(["1.2", "...", "1.2"], "12").votes()
    scores = evaluate_votes(votes, np.array([[1, 0], [np.nan, np.nan], [0, 1]]))
    assert (scores.items, scores.annotators, scores.js_worst, scores.f1_worst) == (2, 2, 0, 1)
    with pytest.raises(AcalError, match="no answers"):
        evaluate_votes(votes.select(votes.item > 5), np.array([1, 0]))


def test_a_confident_miss_is_costly_but_finite():
    scores = evaluate_votes(from_raters(["1"], "12").votes(), np.array([0, 1]))
    assert scores.js == scores.js_worst == pytest.approx(math.log(2))
    assert 20 < scores.cross_entropy < 30


def test_personal_predictions_are_scored_apart_from_the_teams():
    votes, even = from_raters(["11", "22"], "12").votes(), np.array([0.5, 0.5])
    scores = evaluate_votes(votes, even, personal=np.eye(2)[votes.label]).to_dict()
    personalised = scores.pop("personalised")
    assert scores == evaluate_votes(votes, even).to_dict()
    assert (personalised["f1_worst"], personalised["cross_entropy_worst"]) == (1, 0)


def test_few_answers_count_in_the_papers_metric_but_are_not_ranked():
    votes = from_raters(["1" * 20, "1" * 15 + "2" * 5, "2" * 19 + "."], "12").votes()
    scores = evaluate_votes(votes, np.array([0.9, 0.1]))
    people = scores.by_annotator
    assert people["annotator_id"].tolist() == ["annotator-2", "annotator-1", "annotator-3"]
    assert people["ranked"].tolist() == [True, True, False]
    assert people["worst_off"].tolist() == [True, False, False]
    assert scores.js_worst == people["js"][2]


def predictions(items):
    return pd.DataFrame([[0.5, 0.5]] * len(items), index=[f"item-{item}" for item in items])


def test_the_prior_comes_from_items_that_are_not_scored():
    votes = from_raters(["1" * 20 + "2" * 20], "12").votes()
    result = evaluate_table(votes, predictions(range(20, 45)))
    assert (result.prior_from, result.prior.accuracy, result.scores.items) == ("unscored", 0, 20)
    assert "were not scored: 20" in result.notes[0]
    assert "were ignored: 5" in result.notes[1]


def test_a_prior_from_the_scored_answers_is_declared():
    result = evaluate_table(from_raters(["1112"], "12").votes(), predictions(range(4)))
    assert result.prior_from == "scored"
    assert result.prior.cross_entropy == pytest.approx(entropy([0.75, 0.25]))
    assert "very answers being scored" in result.notes[0]


def test_predictions_for_other_items_are_refused_with_an_id_of_each_kind():
    with pytest.raises(AcalError, match="'item-0' and the predictions 'item-9'"):
        evaluate_table(from_raters(["12"], "12").votes(), predictions([9]))
