import numpy as np
import pytest

from acal.model.regressions import USUAL_PENALTY, KernelHead, KernelRidge, gaussian_kernel


@pytest.mark.parametrize("exact", [True, False])
def test_held_out_predictions_equal_refitting_without_the_item(exact):
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(25, 6)) / 3).astype(np.float32)
    targets = features[:, :1] + rng.normal(size=(25, 1)) / 5
    weights = np.append(rng.uniform(0.5, 3, 22), [0, 0, 0])
    ridge = KernelRidge(features, weights, features, np.arange(25) if exact else None)
    _, _, held_out = ridge.fit(targets)

    similarity = gaussian_kernel(features, features).astype(float)
    noise = USUAL_PENALTY * weights[:22].mean()
    for item in range(25):
        rest = np.setdiff1d(np.arange(22), item)
        # A very large constant in the kernel is an intercept with no penalty.
        gram = similarity[np.ix_(rest, rest)] + 1e6 + np.diag(noise / weights[rest])
        literal = (similarity[item, rest] + 1e6) @ np.linalg.solve(gram, targets[rest, 0])
        mean = np.average(targets[rest, 0], weights=weights[rest])
        assert held_out[item, 0] == pytest.approx(literal - mean, abs=1e-4)


def test_a_head_that_was_saved_without_the_likeness_of_fields_predicts_as_it_did():
    fields = np.array([[[1, 0], [1, 0]], [[1, 0], [0, 1]]], dtype=np.float32)
    landmark = fields[:1].reshape(1, 4) / np.float32(np.sqrt(2))
    head = KernelHead(landmark, {"tone": np.array([[1.0], [0.0]])})
    assert head.logits(fields)["tone"][:, 0] == pytest.approx([1, np.exp(-1)])
