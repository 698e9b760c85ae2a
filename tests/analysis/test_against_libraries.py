"""Every figure against an independent implementation, on arbitrary data."""

import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import assume, given, strategies

from acal.analysis.agreement import measure_agreement
from acal.analysis.evaluation import evaluate_votes
from tests.analysis.examples import as_matrix, from_raters, rater_strings, simulated_raters

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]

LABELS = [1, 2, 3, 4, 5]


@given(rater_strings(), strategies.sampled_from(["nominal", "ordinal", "interval"]))
def test_alpha_matches_the_krippendorff_package(raters, scale):
    import krippendorff

    alpha = measure_agreement(from_raters(raters, "12345", scale)).krippendorff_alpha
    assume(alpha.n)
    theirs = krippendorff.alpha(as_matrix(raters), value_domain=LABELS, level_of_measurement=scale)
    assert alpha.value == (None if math.isnan(theirs) else pytest.approx(theirs, abs=1e-9))


@given(rater_strings(alphabet="1235"))
def test_fleiss_matches_statsmodels(raters):
    from statsmodels.stats.inter_rater import fleiss_kappa

    annotations = from_raters(raters, "12345")
    theirs = fleiss_kappa(annotations.votes().item_counts())
    ours = measure_agreement(annotations).fleiss_kappa.value
    assert ours == (None if math.isnan(theirs) else pytest.approx(theirs, abs=1e-9))


@given(rater_strings(most_people=3), strategies.sampled_from([None, "linear", "quadratic"]))
def test_cohen_matches_scikit_learn_for_each_pair_and_in_the_mean(raters, weights):
    from sklearn.metrics import cohen_kappa_score

    result = measure_agreement(from_raters(raters, "12345", "ordinal"))
    name = f"cohen_kappa_{weights}" if weights else "cohen_kappa"
    listed, defined = result.pairs.set_index(["first", "second"]), []
    for (a, one), (b, other) in combinations(enumerate(as_matrix(raters), 1), 2):
        if (both := ~np.isnan(one + other)).any():
            theirs = cohen_kappa_score(one[both], other[both], labels=LABELS, weights=weights)
            row = listed.loc[f"annotator-{a}", f"annotator-{b}"]
            assert row[name] == pytest.approx(theirs, abs=1e-9, nan_ok=True)
            assert row["percent_agreement"] == pytest.approx((one == other)[both].mean())
            defined += [] if math.isnan(theirs) else [theirs] * both.sum()
    mean = pytest.approx(np.mean(defined), abs=1e-9) if defined else None
    assert result.figures[name].value == mean


@pytest.mark.parametrize("weights", [None, "linear", "quadratic"])
def test_interval_of_a_pair_matches_statsmodels(weights):
    from statsmodels.stats.inter_rater import cohens_kappa

    annotations = from_raters(simulated_raters(1, 2, 80, "1234", missing=0.1), "1234", "ordinal")
    result = measure_agreement(annotations, pair=("annotator-2", "annotator-1"))
    theirs = cohens_kappa(result.heat_map, wt=weights)
    ours = result.figures[f"cohen_kappa_{weights}" if weights else "cohen_kappa"]
    assert ours.ci == pytest.approx((theirs.kappa_low, theirs.kappa_upp), abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_evaluation_matches_scikit_learn_and_scipy(seed):
    from scipy.spatial.distance import jensenshannon
    from sklearn.metrics import f1_score, log_loss, precision_recall_fscore_support

    votes = from_raters(simulated_raters(seed, 12, 14, "123", missing=0.4), "1234").votes()
    predicted = np.random.default_rng(seed).dirichlet(np.ones(4), 14)
    scores, counts = evaluate_votes(votes, predicted), votes.item_counts()
    majority, guess = counts.argmax(axis=1), predicted.argmax(axis=1)
    theirs = precision_recall_fscore_support(majority, guess, average="macro", zero_division=0)
    assert (scores.precision, scores.recall, scores.f1) == pytest.approx(theirs[:3])
    assert scores.js == pytest.approx((jensenshannon(counts, predicted, axis=1) ** 2).mean())
    f1, js, surprise = [], [], []
    for own in (votes.select(votes.annotator == person) for person in range(12)):
        f1.append(f1_score(own.label, guess[own.item], average="macro"))
        js.append((jensenshannon(np.eye(4)[own.label], predicted[own.item], axis=1) ** 2).mean())
        surprise.append(log_loss(own.label, predicted[own.item], labels=range(4)))
    assert (scores.f1_annotator, scores.f1_worst) == pytest.approx(
        (np.mean(f1), np.mean(sorted(f1)[:2]))
    )
    assert (scores.js_annotator, scores.js_worst) == pytest.approx(
        (np.mean(js), np.mean(sorted(js)[-2:]))
    )
    assert scores.cross_entropy_worst == pytest.approx(np.mean(sorted(surprise)[-2:]))
