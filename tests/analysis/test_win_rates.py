from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from acal.analysis.agreement import measure_agreement
from acal.data.preferences import sides_of, system_columns
from acal.errors import AcalError
from tests.analysis.examples import from_raters
from tests.data.results import Submission, config, part, tabulated


def compared(raters, **columns):
    annotations = from_raters(raters, "AB=")
    return replace(annotations, items=annotations.items.assign(**columns))


@pytest.mark.parametrize(
    ("labels", "sides"),
    [
        ("Response A,Response B,Tie", (1, -1, 0)),
        ("model_b,model_a,tie (bothbad)", (-1, 1, 0)),
        ("answer1,answer2", (1, -1)),
        ("A is much better,A > B,About the same,B is better than A,A is worse", (1, 1, 0, -1, -1)),
        ("A is a little better,B is a little better", (1, -1)),
        ("Antwort A,Antwort B", (1, -1)),
        ("X > a,X > b,Y > a", None),
        ("A threat,Second thoughts", None),
        ("1,2,3", None),
        ("One,Two,Three", None),
        ("yes,no", None),
    ],
)
def test_a_preference_is_known_by_its_options(labels, sides):
    assert sides_of(labels.split(",")) == sides


@pytest.mark.parametrize(
    "pair", ["model_a model_b", "leftModel rightModel", "system1 system2", "a.model b.model"]
)
def test_the_systems_are_known_by_their_columns(pair):
    first, second = pair.split()
    assert system_columns(["model_a_reply", "model_b_reply", second, "model", first]) == (
        first,
        second,
    )


def test_with_one_answer_an_item_the_interval_is_wilsons():
    found = measure_agreement(compared(["A" * 31 + "B" * 19], model_a="x", model_b="y")).win_rates
    best, worst = found.systems
    assert (best.system, best.wins, best.losses, worst.rate.value) == ("x", 31, 19, 0.38)
    assert best.rate.ci == pytest.approx(proportion_confint(31, 50, method="wilson"))


def test_a_tie_is_half_and_an_item_counts_once_whichever_side_a_system_is_on():
    raters = ["AB=AA", "A...B", "B...A"]
    found = measure_agreement(compared(raters, model_a=list("xyxx "), model_b=list("yxzxy")))
    rates = {rate.system: rate.rate.value for rate in found.win_rates.systems}
    assert rates == pytest.approx({"x": (2 / 3 + 1 + 0.5) / 3, "z": 0.5, "y": 1 / 6})
    assert found.win_rates.first_preferred.value == pytest.approx((2 / 3 + 0 + 0.5) / 3)
    against = {(m.system, m.opponent): m.rate.value for m in found.win_rates.head_to_head}
    assert against["x", "y"] == pytest.approx(5 / 6)


def test_camps_can_rank_the_systems_in_opposite_orders():
    annotations = compared(["AAAA"] * 3 + ["BBBB"], model_a="x", model_b="y")
    camps = pd.Series(["Camp A"] * 3 + ["Camp B"], annotations.annotators.index)
    found = measure_agreement(replace(annotations, annotators=camps.to_frame("camp"))).win_rates
    assert [(g.group, g.systems[0].system) for g in found.groups] == [
        ("Camp A", "x"),
        ("Camp B", "y"),
    ]


def test_left_is_the_tag_named_first_and_systems_may_be_nested():
    shown = '<Text name="a" value="$a.text"/><Text name="b" value="$b.text"/>'
    data = {"1": {"a": {"text": "Hi", "model": "x"}, "b": {"text": "Yo", "model": "y"}}}
    left = [Submission("1", "ann", [part("p", selected="left")])]
    for order, winner in (("a,b", "x"), ("b,a", "y")):
        annotations = tabulated(config(f'<Pairwise name="p" toName="{order}"/>', shown), left, data)
        assert measure_agreement(annotations).win_rates.systems[0].system == winner


def test_without_systems_there_are_no_win_rates_unless_they_are_named():
    annotations = compared(["AB"], ours="x", theirs="y")
    assert measure_agreement(annotations).win_rates is None
    assert measure_agreement(replace(annotations, systems=("ours", "theirs"))).win_rates
    with pytest.raises(AcalError, match=r"no column 'mine' .* ours, theirs"):
        measure_agreement(replace(annotations, systems=("mine", "theirs")))


def test_the_interval_allows_for_answers_that_share_an_item():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(60):
        wins = rng.random((5, 40)) < rng.beta(0.6, 0.4, 40)
        raters = ["".join(row) for row in np.where(wins, "A", "B")]
        rates = measure_agreement(compared(raters, model_a="x", model_b="y")).win_rates
        low, high = rates.first_preferred.ci
        covered += low < 0.6 < high
    assert covered >= 54
