import pytest

from acal.analysis.plateau import Checkpoint, plateau

ANSWERS = (200, 400, 500, 650, 800)


def versions(leads, answers=ANSWERS):
    return [Checkpoint(n, 0.2 * (1 - lead), 0.2) for n, lead in zip(answers, leads, strict=True)]


def test_a_flat_curve_is_reported_with_its_figures():
    message = plateau(versions([0.1, 0.3, 0.302, 0.299, 0.301]))
    assert (
        "from 400 answers to 800, its lead over the prior's JS went from 0.060 to 0.060" in message
    )


@pytest.mark.parametrize(
    "history",
    [
        versions([0.1, 0.2, 0.23, 0.27, 0.3]),
        versions([0.1, 0.3, 0.15, 0.4, 0.28]),
        versions([0.1, 0.4, 0.37, 0.33, 0.3]),
        versions([0] * 5),
        versions([0.3] * 5, (20, 40, 50, 65, 80)),
        versions([0.3] * 5, (700, 720, 750, 780, 800)),
        versions([0.3] * 3, (400, 600, 800)),
        [Checkpoint(n, None, None) for n in ANSWERS],
        [Checkpoint(n, 0.0, 0.0) for n in ANSWERS],
        [],
    ],
    ids=[
        "rising",
        "noisy",
        "falling",
        "unstarted",
        "early",
        "short",
        "few",
        "unscored",
        "one label",
        "none",
    ],
)
def test_nothing_is_said_without_evidence(history):
    assert plateau(history) is None
