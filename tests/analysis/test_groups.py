import pytest

from acal.analysis.agreement import measure_agreement
from tests.analysis.examples import from_raters, simulated_raters


def groups_of(raters, **attributes):
    result = measure_agreement(from_raters(raters, attributes=attributes))
    return {(group.first, group.second): group for group in result.groups}, result.notes


def test_two_camps_agree_within_and_not_between():
    groups, _ = groups_of(["1122", "1122", "1212", "1212", "3333"], camp=["a", "a", "b", "b", None])
    assert list(groups) == [("a", "a"), ("a", "b"), ("b", "b")]
    assert [group.alpha.value for group in groups.values()] == [1, 0, 1]
    assert groups["a", "b"].pairwise_agreement.value == 0.5
    assert groups["a", "b"].annotators == (2, 2)


def test_between_two_groups_of_one_it_is_cohens_kappa():
    raters = simulated_raters(0, 2, 400, missing=0.1)
    between = groups_of(raters, site=["a", "b"])[0]["a", "b"].alpha
    kappa = measure_agreement(from_raters(raters)).cohen_kappa
    assert between.value == pytest.approx(kappa.value)
    assert between.ci == pytest.approx(kappa.ci, abs=1e-3)


def test_groups_that_never_meet_say_so():
    groups, _ = groups_of(["12..", "12..", "..21"], site=["a", "a", "b"])
    assert groups["a", "b"].alpha.reason == "No item was answered by both groups."
    assert groups["b", "b"].alpha.reason == "No item has two or more answers."


def test_ages_fall_into_bands_and_names_form_no_groups():
    groups, notes = groups_of(
        simulated_raters(0, 16),
        age=[str(age) for age in range(20, 36)],
        name=[f"name-{number}" for number in range(16)],
    )
    within = [first for first, second in groups if first == second]
    assert within == ["20 to 23", "24 to 27", "28 to 31", "32 to 35"]
    assert notes == ("'name' differs for nearly everyone, so it forms no groups.",)
