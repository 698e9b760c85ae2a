import json
import math
from dataclasses import replace

import krippendorff
import numpy as np
import pytest
from hypothesis import given, strategies

from acal.analysis import pairs
from acal.analysis.agreement import measure_agreement
from acal.analysis.coefficients import fleiss_kappa, gwet_ac, interval_alpha, krippendorff_alpha
from acal.analysis.figure import Z
from acal.errors import AcalError
from tests.analysis.examples import from_raters, rater_strings, simulated_raters
from tests.data.results import Submission, config, part, tabulated

pytestmark = pytest.mark.filterwarnings("error")


@given(rater_strings(), strategies.sampled_from(["nominal", "ordinal", "interval"]))
def test_every_figure_has_a_value_within_its_interval_or_a_reason(raters, scale):
    result = measure_agreement(from_raters(raters, "12345", scale))
    json.dumps(result.to_dict(), allow_nan=False)
    for estimate in result.figures.values():
        assert (estimate.value is None) == bool(estimate.reason)
        assert not estimate.ci or estimate.ci[0] <= estimate.value <= estimate.ci[1] <= 1


def test_cohens_interval_holds_the_true_kappa_when_pairs_share_a_few_items():
    # Two people match beyond chance only when both give the item's own label.
    truth = 0.8**2
    raters = simulated_raters(0, people=30, items=400, skill=0.8, missing=0.9)
    kappa = measure_agreement(from_raters(raters)).cohen_kappa
    assert kappa.value < truth - 0.05
    assert kappa.ci[0] < kappa.value < truth < kappa.ci[1] < 0.75


def test_one_label_throughout_leaves_kappa_undefined_but_not_ac1():
    result = measure_agreement(from_raters(["1111", "1111"], "12"))
    for estimate in (result.cohen_kappa, result.fleiss_kappa, result.krippendorff_alpha):
        assert estimate.value is None
        assert "same label" in estimate.reason
    assert result.gwet_ac1.value == result.percent_agreement.value == 1
    assert "whole scale" in measure_agreement(from_raters(["11", "11"], "1")).gwet_ac1.reason


@pytest.mark.parametrize("raters", [["12..", "..21"], ["123"], ["..", ".."]])
def test_without_overlap_every_figure_says_so(raters):
    figures = measure_agreement(from_raters(raters, scale="ordinal")).figures.values()
    assert {estimate.reason for estimate in figures} == {"No item has two or more answers."}


def test_perfect_agreement_on_few_items_is_not_certain():
    few, many = (measure_agreement(from_raters(["12" * n] * 2)).fleiss_kappa for n in (5, 500))
    assert few.value == many.value == 1
    assert few.ci[0] < 0.5
    assert 0.99 < many.ci[0] < 1


def test_percent_agreement_counts_unanimous_items_and_pairwise_counts_pairs():
    result = measure_agreement(from_raters(["1113", "112.", "12.."]))
    assert (result.percent_agreement.value, result.percent_agreement.n) == (1 / 3, 3)
    assert result.pairwise_agreement.value == pytest.approx((1 + 1 / 3 + 0) / 3)
    assert (result.items, result.annotators, result.annotations) == (4, 3, 9)


def test_weights_follow_the_declared_scale_and_interval_labels_their_numbers():
    def linear(labels, scale):
        result = measure_agreement(from_raters(["11255", "12525"], labels, scale))
        return result.figures["cohen_kappa_linear"].value

    assert linear("12345", "ordinal") == pytest.approx(linear("125", "interval"))
    assert linear("12345", "ordinal") != pytest.approx(linear("125", "ordinal"))


@pytest.mark.parametrize("scale", ["nominal", "ordinal", "interval"])
def test_intervals_are_as_wide_as_the_jackknife_says(scale):
    annotations = from_raters(simulated_raters(3, 4, 150, "1124", missing=0.2), "1234", scale)
    votes = annotations.votes()
    counts = votes.item_counts()
    for figure in (
        lambda rows: krippendorff_alpha(rows, votes.question),
        lambda rows: gwet_ac(rows, 1 - np.eye(4)),
        fleiss_kappa,
    ):
        left_out = [figure(np.delete(counts, item, axis=0)).value for item in range(150)]
        low, high = figure(counts).ci
        assert (high - low) / 2 == pytest.approx(Z * math.sqrt(149 * np.var(left_out)), rel=0.02)


@pytest.mark.parametrize("block_cells", [50, pairs.BLOCK_CELLS])
def test_listing_and_multiplying_give_the_same_pairs(monkeypatch, block_cells):
    raters = simulated_raters(0, 70, 25, "1234", missing=0.7)
    votes = from_raters(raters, "12345", "ordinal").votes()
    monkeypatch.setattr(pairs, "BLOCK_CELLS", block_cells)
    results = []
    for way in (pairs.listed, pairs.multiplied):
        monkeypatch.setattr(pairs, "overlaps", way)
        results.append(pairs.compare_pairs(votes))
    listed, multiplied = results
    assert listed.table[["first", "second"]].equals(multiplied.table[["first", "second"]])
    np.testing.assert_allclose(
        listed.table.select_dtypes("number"), multiplied.table.select_dtypes("number"), atol=1e-9
    )
    for name, kappa in listed.kappas.items():
        assert multiplied.kappas[name].ci == pytest.approx(kappa.ci, abs=1e-6)


def test_a_long_list_of_pairs_keeps_those_who_share_most_and_the_mean_of_all(monkeypatch):
    annotations = from_raters(simulated_raters(0, 30, 40, missing=0.8))
    whole = measure_agreement(annotations)
    monkeypatch.setattr(pairs, "MOST_PAIRS", 10)
    monkeypatch.setattr(pairs, "BLOCK_CELLS", 60)
    monkeypatch.setattr(pairs, "LARGEST_GRID", 0)
    cut = measure_agreement(annotations)
    assert cut.pairs["shared"].tolist() == whole.pairs["shared"].head(10).tolist()
    assert cut.cohen_kappa.value == pytest.approx(whole.cohen_kappa.value)
    assert cut.pair_count == len(whole.pairs)
    assert "the 10 who share the most" in cut.notes[-1]


def test_breakdown_by_label_item_and_annotator():
    result = measure_agreement(from_raters(["1122", "1123", "12.."], "1234"))
    assert result.heat_map.tolist() == [[8, 2, 0, 0], [2, 2, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
    labels = result.to_dict()["by_label"]
    assert [row["prevalence"] for row in labels] == [0.5, 0.4, 0.1, 0]
    assert [row["agreement"] for row in labels] == [0.8, 0.4, 0, None]
    against_the_rest = measure_agreement(from_raters(["1122", "1122", "12.."], "12"))
    assert labels[0]["alpha"] == pytest.approx(against_the_rest.krippendorff_alpha.value)
    assert labels[3]["reason"].startswith("No answer")
    assert result.by_item["item_id"].tolist() == ["item-3", "item-1", "item-0", "item-2"]
    assert result.by_item["entropy"][0] == pytest.approx(math.log(2))
    assert result.by_annotator["agreement"].tolist() == [0.625, 0.625, 0.5]


def test_with_two_people_each_ones_kappa_with_the_others_is_cohens():
    result = measure_agreement(from_raters(simulated_raters(0, 2, missing=0.2)))
    assert result.by_annotator["kappa"].tolist() == pytest.approx([result.cohen_kappa.value] * 2)


def test_a_pair_has_its_own_heat_map_with_the_first_person_in_the_rows():
    annotations = from_raters(["1112", "3333", "12.2"])
    result = measure_agreement(annotations, pair=("annotator-3", "annotator-1"))
    assert result.heat_map.tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 0]]
    assert (result.items, result.annotators) == (3, 2)
    with pytest.raises(AcalError, match="no annotator 'nobody'"):
        measure_agreement(annotations, pair=("nobody", "annotator-1"))
    with pytest.raises(AcalError, match="named twice"):
        measure_agreement(annotations, pair=("annotator-1", "annotator-1"))


def test_the_random_sample_is_the_headline_with_all_tasks_beside_it():
    plain = from_raters(["1212", "1221"])
    random = plain.table["item_id"].isin(["item-0", "item-1"])
    flagged = replace(plain, table=plain.table.assign(random=random))
    result = measure_agreement(flagged).to_dict()
    assert (result["sample"], result["cohen_kappa"]["value"], result["items"]) == ("random", 1, 2)
    assert (result["all"]["sample"], result["all"]["cohen_kappa"]["value"]) == ("all", 0)
    assert measure_agreement(flagged, sample="all").to_dict() == measure_agreement(plain).to_dict()
    with pytest.raises(AcalError, match="sample='all'"):
        measure_agreement(plain, sample="random")


@pytest.mark.parametrize(
    ("raters", "caution"),
    [
        (["123", "122"], "too few to conclude"),
        (["1" * 29 + "2", "1" * 28 + "21"], "read AC1 too"),
        (simulated_raters(0, 20, 60, missing=0.8), "Read alpha instead"),
    ],
)
def test_misleading_figures_come_with_a_caution(raters, caution):
    assert caution in " ".join(measure_agreement(from_raters(raters)).notes)


def test_sound_figures_come_with_none():
    assert measure_agreement(from_raters(simulated_raters(0))).notes == ()


def test_a_random_part_of_a_huge_crowd_stands_for_its_pairs(monkeypatch):
    crowd = from_raters(["1122" if n % 4 else "1212" for n in range(200)])
    whole = measure_agreement(crowd)
    monkeypatch.setattr(pairs, "MOST_COMPARED", 5_000)
    part = measure_agreement(crowd)
    assert (whole.pair_count, part.pair_count) == (19_900, 4_950)
    assert abs(part.cohen_kappa.value - whole.cohen_kappa.value) < 0.1
    assert part.krippendorff_alpha == whole.krippendorff_alpha
    assert any("a random 100 of the annotators" in note for note in part.notes)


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
        tabulated(config('<Number name="n" slider="true"/>'), submissions, data)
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
