from itertools import combinations

import krippendorff
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import f1_score

from acal.analysis.spans import TextTokens, measure_spans, overlapping_matches
from tests.data.results import Submission, config, span, tabulated

CONFIG = config('<Labels name="ner" toName="t"><Label value="A"/><Label value="B"/></Labels>')
WORDS, PEOPLE = 12, ("ann", "bo", "cy")


def measure(marks, details=None, **options):
    """`marks` has (first word, last word, label) by item and person. Each word takes 3 places."""
    submissions = [
        Submission(item, person, [span(3 * first, 3 * last + 2, label) for first, last, label in s])
        for (item, person), s in marks.items()
    ]
    data = {item: {"text": "xy " * WORDS} for item, _ in marks}
    annotations = tabulated(CONFIG, submissions, data, details)
    return measure_spans(annotations, annotations.span_questions[0], **options)


def simulated(seed, items=40):
    rng, marks = np.random.default_rng(seed), {}
    for item in range(items):
        true = [(first, first + 1, rng.choice(["A", "B"])) for first in (0, 4, 8)]
        for person in PEOPLE[: 2 + item % 2]:
            marks[str(item), person] = [
                (first, last + int(rng.random() < 0.2), "A" if rng.random() < 0.2 else str(label))
                for first, last, label in true
                if rng.random() < 0.8
            ]
    return marks


def test_a_worked_example():
    found = measure(
        {
            ("1", "ann"): [(0, 1, "A"), (4, 4, "A"), (6, 6, "B")],
            ("1", "bo"): [(0, 1, "A"), (4, 5, "A"), (6, 6, "A")],
            ("2", "ann"): [(0, 0, "B"), (2, 2, "B")],
            ("2", "bo"): [],
            ("3", "bo"): [(0, 0, "A")],
        }
    )
    assert (found.overall.span_f1.value, found.overall.span_f1_overlap.value) == (2 / 8, 4 / 8)
    assert [(label.spans, label.span_f1.value) for label in found.by_label] == [(6, 0.4), (3, 0)]
    assert found.pairs.iloc[0].tolist() == ["ann", "bo", 2, 0.25, 0.5]
    assert found.by_item["item_id"].tolist() == ["1", "2"]


def test_exact_f1_is_that_of_scikit_learn():
    marks, one, other = simulated(0), [], []
    for (a, first), (b, second) in combinations(marks.items(), 2):
        for extent in {*first, *second} if a[0] == b[0] else ():
            one.append(extent in first)
            other.append(extent in second)
    assert measure(marks).overall.span_f1.value == pytest.approx(f1_score(one, other))


_EXTENTS = strategies.sets(
    strategies.tuples(strategies.integers(0, 15), strategies.integers(1, 6)).map(
        lambda drawn: (drawn[0], sum(drawn))
    ),
    min_size=1,
    max_size=6,
)


@given(_EXTENTS, _EXTENTS)
def test_overlapping_matches_are_as_many_as_scipy_finds(one, other):
    overlap = np.array([[a[0] < b[1] and b[0] < a[1] for b in other] for a in one])
    most = overlap[linear_sum_assignment(overlap, maximize=True)].sum()
    assert overlapping_matches(one, other) == most


@pytest.mark.parametrize("label", [None, "A", "B"])
def test_token_alpha_is_that_of_the_krippendorff_package(label):
    marks = simulated(1)
    matrix = np.full((len(PEOPLE), 40, WORDS), np.nan)
    for (item, person), spans in marks.items():
        row = matrix[PEOPLE.index(person), int(item)]
        row[:] = 0
        for first, last, given_label in spans:
            row[first : last + 1] = (label in (None, given_label)) * (1 + "AB".index(given_label))
    expected = krippendorff.alpha(matrix.reshape(len(PEOPLE), -1), level_of_measurement="nominal")
    found = measure(marks)
    figures = {figures.label: figures for figures in (found.overall, *found.by_label)}
    assert figures[label].token_alpha.value == pytest.approx(expected)


def test_the_random_sample_leads_and_a_pair_can_be_chosen():
    marks = simulated(2)
    details = pd.DataFrame({"random": [int(item) < 10 for item, _ in marks]})
    found = measure(marks, details)
    assert (found.sample, found.items, found.all.items) == ("random", 10, 40)
    assert measure(marks, pair=("ann", "cy")).items == 20


def test_nothing_marked_is_explained():
    found = measure({("1", "ann"): [], ("1", "bo"): []})
    assert all("Nobody marked" in figure.reason for figure in found.figures.values())
    assert "two or more" in measure({("1", "ann"): [(0, 0, "A")]}).overall.token_alpha.reason


def test_tokens_are_words_signs_and_unspaced_characters():
    text = "Don't 東京へ हिन्दी 😀"
    words = [text[start:end] for start, end in TextTokens(text).extents]
    assert words == ["Don", "'", "t", "東", "京", "へ", "हिन्दी", "😀"]
