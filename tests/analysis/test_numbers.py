import krippendorff
import numpy as np
import pytest

from acal.analysis.agreement import measure_agreement
from acal.analysis.coefficients import interval_alpha
from acal.data.tabulation import Submission, tabulate
from tests.analysis.examples import from_raters, simulated_raters
from tests.data.results import config, part


def test_alpha_of_a_slider_is_that_of_the_exact_numbers():
    rng = np.random.default_rng(0)
    matrix = (rng.uniform(10, 90, 15) + rng.normal(0, 4, (3, 15))).round(1)
    matrix[rng.random(matrix.shape) < 0.2] = np.nan
    submissions = [
        Submission(str(item), str(person), [part("n", number=float(number))])
        for (person, item), number in np.ndenumerate(matrix)
        if not np.isnan(number)
    ]
    data = {str(item): {} for item in range(15)}
    found = measure_agreement(
        tabulate(config('<Number name="n" slider="true"/>'), submissions, data)
    )
    expected = krippendorff.alpha(matrix, level_of_measurement="interval")
    assert found.krippendorff_alpha.value == pytest.approx(expected)
    assert found.heat_map.shape == (10, 10)
    assert "exact numbers" in found.notes[-1]


def test_on_few_numbers_it_is_the_usual_interval_alpha_with_its_interval():
    annotations = from_raters(simulated_raters(0, missing=0.3), scale="interval")
    votes, usual = annotations.votes(), measure_agreement(annotations).krippendorff_alpha
    exact = interval_alpha(votes.item, votes.label + 1e6)
    assert (exact.value, *exact.ci, exact.n) == pytest.approx((usual.value, *usual.ci, usual.n))
