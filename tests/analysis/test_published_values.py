"""Worked examples from the literature, with a string per rater and a dot for no rating."""

import pytest

from acal.analysis.agreement import measure_agreement
from tests.analysis.examples import from_raters


def from_table(cells):
    """Two raters, from how often each pair of labels occurred."""
    return ["".join(pair[side] * times for pair, times in cells.items()) for side in (0, 1)]


def from_counts(rows):
    items = ["".join(str(label + 1) * n for label, n in enumerate(row)) for row in rows]
    return ["".join(rater) for rater in zip(*items, strict=True)]


# SAS output and Fleiss's examples as quoted in statsmodels' tests; Gwet's as quoted in irrCAC;
# Krippendorff's as quoted in the krippendorff package.
SAS = from_table({"12": 4, "13": 1, "22": 8, "32": 1, "33": 5})
GWET = from_table({"11": 13, "22": 20, "23": 7, "32": 4, "33": 56})
KRIPPENDORFF = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
KRIPPENDORFF_THREE = [".....34121133.3", "1.213343.......", "..21344.21133.4"]
FLEISS_WIKIPEDIA = from_counts(
    [
        (0, 0, 0, 0, 14),
        (0, 2, 6, 4, 2),
        (0, 0, 3, 5, 6),
        (0, 3, 9, 2, 0),
        (2, 2, 8, 1, 1),
        (7, 7, 0, 0, 0),
        (3, 2, 6, 3, 0),
        (2, 5, 3, 2, 2),
        (6, 5, 2, 1, 0),
        (0, 2, 2, 3, 7),
    ]
)
FLEISS_1971 = [
    "422521311511212311215221121215",
    "423521311542242311235421421235",
    "423523334544244311435444421435",
    "453543334544344341455454421435",
    "453543534544344351455454425435",
    "455543544544345552455454545435",
]


@pytest.mark.parametrize(
    ("raters", "labels", "scale", "figure", "published"),
    [
        (SAS, "123", "nominal", "cohen_kappa", "0.4842"),
        (SAS, "123", "ordinal", "cohen_kappa_linear", "0.4701"),
        (GWET, "123", "nominal", "cohen_kappa", "0.796"),
        (GWET, "123", "nominal", "gwet_ac1", "0.849"),
        (GWET, "123", "ordinal", "cohen_kappa_linear", "0.843"),
        (GWET, "123", "ordinal", "cohen_kappa_quadratic", "0.892"),
        (GWET, "123", "ordinal", "gwet_ac2_linear", "0.900"),
        (GWET, "123", "ordinal", "gwet_ac2_quadratic", "0.940"),
        (KRIPPENDORFF, "12345", "nominal", "krippendorff_alpha", "0.743"),
        (KRIPPENDORFF, "12345", "ordinal", "krippendorff_alpha", "0.815"),
        (KRIPPENDORFF, "12345", "interval", "krippendorff_alpha", "0.849"),
        (KRIPPENDORFF, "12345", "nominal", "fleiss_kappa", "0.76117"),
        (KRIPPENDORFF, "12345", "nominal", "gwet_ac1", "0.77544"),
        (KRIPPENDORFF_THREE, "1234", "nominal", "krippendorff_alpha", "0.691358"),
        (KRIPPENDORFF_THREE, "1234", "interval", "krippendorff_alpha", "0.810845"),
        (FLEISS_WIKIPEDIA, "12345", "nominal", "fleiss_kappa", "0.210"),
        (FLEISS_1971, "12345", "nominal", "fleiss_kappa", "0.4302445"),
    ],
)
def test_figure_matches_to_the_last_published_digit(raters, labels, scale, figure, published):
    value = measure_agreement(from_raters(raters, labels, scale)).figures[figure].value
    assert f"{value:.{len(published) - 2}f}" == published


def test_interval_of_cohens_kappa_matches_sas():
    kappa = measure_agreement(from_raters(SAS)).cohen_kappa
    assert kappa.ci == pytest.approx((0.2137, 0.7547), abs=5e-5)
