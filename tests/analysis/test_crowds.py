from acal.analysis import pairs
from acal.analysis.agreement import measure_agreement
from tests.analysis.examples import from_raters


def test_a_random_part_of_a_huge_crowd_stands_for_its_pairs(monkeypatch):
    crowd = from_raters(["1122" if n % 4 else "1212" for n in range(200)])
    whole = measure_agreement(crowd)
    monkeypatch.setattr(pairs, "MOST_COMPARED", 5_000)
    part = measure_agreement(crowd)
    assert (whole.pair_count, part.pair_count) == (19_900, 4_950)
    assert abs(part.cohen_kappa.value - whole.cohen_kappa.value) < 0.1
    assert part.krippendorff_alpha == whole.krippendorff_alpha
    assert any("a random 100 of the annotators" in note for note in part.notes)
