import numpy as np
import pytest
from scipy.special import softmax

from acal.analysis.rival import character_model, logistic_regression


def test_it_equals_the_librarys_regression_at_the_librarys_best_penalty():
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    features = (rng.normal(size=(90, 20)) / 4).astype(np.float32)
    shares = rng.multinomial(3, softmax(4 * features[:, :3], axis=1)) / 3
    groups = np.arange(90) // 2

    def fitted(rows, inverse_penalty):
        labels = np.tile(np.arange(3), rows.sum())
        model = LogisticRegression(C=inverse_penalty, tol=1e-8)
        return model.fit(features[rows].repeat(3, axis=0), labels, shares[rows].ravel())

    def loss(inverse_penalty):
        return -sum(
            np.sum(shares[fold] * fitted(~fold, inverse_penalty).predict_log_proba(features[fold]))
            for fold in (groups % 3 == n for n in range(3))
        )

    theirs = fitted(groups >= 0, min(2.0 ** np.arange(-2, 6), key=loss)).predict_proba(features)
    ours = logistic_regression(features, shares, groups, features)
    np.testing.assert_allclose(ours, theirs, atol=0.01)


@pytest.mark.parametrize("other", ["", "lone \ud83d", "日本語"])
def test_it_reads_pieces_of_words_beside_a_field_that_says_nothing(other):
    texts = [(f"{mood}{n}", other) for n in range(15) for mood in ("lovely", "awful")]
    shares = np.tile([[1.0, 0, 0], [0, 1, 0]], (15, 1))
    unseen = [("so lovely", "new"), ("awfully", "")]
    predicted = character_model(texts, shares, np.arange(30), unseen)
    assert (predicted.diagonal() > 0.8).all()


def test_without_any_text_it_gives_the_mix_of_labels():
    shares = np.tile([0.75, 0.25], (9, 1))
    predicted = character_model([(" ",)] * 9, shares, np.arange(9), [("new",)])
    assert predicted[0] == pytest.approx([0.75, 0.25], abs=0.01)
