import numpy as np
import pytest
from scipy import sparse

from acal.model.words import WordRidge, word_features

AWKWARD = ["", " \n", "a", "日本語 🙂", "lone \ud83d", "\0", "word " * 5000, "Fine,  thanks."]


def features_of(texts):
    return sparse.vstack([features for _, features in word_features(texts)], format="csr")


def test_a_texts_features_do_not_depend_on_its_neighbours():
    texts = [(first, second) for first in AWKWARD for second in AWKWARD] * 9
    together = features_of(texts)
    for row in *range(64), len(texts) - 1:
        assert (together[[row]] != features_of([texts[row]])).nnz == 0


def test_pieces_are_the_runs_of_up_to_four_characters_within_a_word():
    words = (" to ", " total ")
    runs = {w[at : at + size] for w in words for size in range(1, 5) for at in range(len(w))}
    features = features_of([("To\n TOTAL",)])
    pieces = features[:, features.shape[1] // 2 :]
    assert pieces.data == pytest.approx([len(runs) ** -0.5] * len(runs))


@pytest.fixture
def sample():
    rng = np.random.default_rng(0)
    words = rng.choice(["good", "bad", "soup", "film", "a", "very"], size=(40, 3))
    targets = np.column_stack([(words == "good").sum(axis=1), np.zeros(40), np.ones(40)])
    targets[:, :2] += rng.normal(0, 0.3, size=(40, 2))
    weights = np.append(rng.uniform(0.5, 3, 37), [0, 0, 0])
    return [(" ".join(text),) for text in words], targets, weights


def test_it_equals_the_librarys_ridge_on_each_fold(sample):
    from sklearn.linear_model import Ridge

    texts, targets, weights = sample
    ridge = WordRidge(texts, weights > 0, seed=0)
    _, _, held_out = ridge.fit(targets, weights)
    features = ridge.features.toarray()
    centred = targets - np.average(targets, axis=0, weights=weights)
    for item in range(40):
        rest = (ridge.folds != ridge.folds[item]) | (weights[item] == 0)
        theirs = Ridge(1, fit_intercept=False)
        theirs.fit(features, centred, sample_weight=weights * rest / weights[:37].mean())
        assert held_out[item] == pytest.approx(theirs.predict(features[[item]])[0], abs=5e-3)


def test_each_column_gets_its_own_penalty_and_slopes_that_match(sample):
    texts, targets, weights = sample
    ridge = WordRidge(texts, weights > 0, seed=0)
    slopes, held_out, untuned = ridge.fit(targets, weights)
    told, noise, constant = held_out.std(axis=0)
    assert told > untuned[:, 0].std()
    assert noise < untuned[:, 1].std() / 2
    assert constant < 1e-6
    unseen = features_of(texts[37:])[:, ridge.buckets] @ slopes
    np.testing.assert_allclose(unseen, held_out[37:], atol=1e-4)
