import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from acal.analysis.camps import find_camps
from acal.cli.demo.samples import preference_script
from tests.analysis.examples import from_raters
from tests.analysis.teams import Flaggers, Planted, Team


def members(annotations, truth):
    ids = annotations.annotators.index
    return {frozenset(ids[truth == camp]) for camp in set(truth) - {-1}}


def found(camps):
    return {frozenset(camp.annotators) for camp in camps.camps}


@pytest.mark.parametrize(
    "team",
    [
        Team((3, 3)),
        Team((12, 4)),
        Team((6, 6, 6)),
        Team((6, 6), labels=3),
        Team((6, 6), labels=5, scale="ordinal"),
        Team((8, 8), contested=0, camp_strictness=1.5),
        Team((8, 8), strictness=0.5),
        Team((8, 8), items=600, overlap=4),
        Flaggers(),
    ],
)
def test_camps_are_found_whole(team):
    annotations, truth = team.draw(0)
    assert found(find_camps(annotations)) == members(annotations, truth)


@pytest.mark.parametrize(
    ("team", "finding"),
    [
        (Team((12,)), "alike"),
        (Team((20,), items=1200, overlap=3), "alike"),
        (Planted(8, split=0), "alike"),
        (Team((12,), noisy=3), "alike"),
        (Team((12,), blind=3, fixed=2), "alike"),
        (Team((20,), strictness=0.6), "degree"),
        (Team((20,), strictness=0.6, labels=5, scale="ordinal"), "degree"),
    ],
)
def test_a_team_without_camps_is_one_camp_of_everyone(team, finding):
    for seed in range(3):
        annotations, _ = team.draw(seed)
        camps = find_camps(annotations)
        assert found(camps) == {frozenset(annotations.annotators.index)}
        assert (camps.finding, camps.splitting_items) == (finding, ())


@pytest.mark.parametrize("labels", [2, 3, 6])
def test_small_teams_show_their_camps_at_three_answers_an_item(labels):
    drawn = [Planted(labels=labels).draw(seed) for seed in range(21)]
    results = [
        (find_camps(annotations), members(annotations, truth)) for annotations, truth in drawn
    ]
    assert sum(found(camps) == truth for camps, truth in results) >= 16
    assert {camps.finding for camps, _ in results} <= {"camps", "too little data"}
    for camps, _ in results:
        ranges = camps.map.groupby("camp")["x"].agg(["min", "max"])
        assert len(ranges) == 1 or ranges["max"].min() < ranges["min"].max()


def test_a_long_tail_of_opinion_is_seldom_taken_for_a_camp():
    team = Team((20,), opinion=0.6, shape="lopsided")
    findings = [find_camps(team.draw(seed)[0]).finding for seed in range(12)]
    assert findings.count("camps") <= 1
    assert "alike" not in findings


def test_groups_that_flag_at_two_rates_are_camps_even_if_they_never_flag_alike():
    flags = np.random.default_rng(0).random((6, 3000)) < np.repeat([0.05, 0.2], 3)[:, None]
    camps = find_camps(from_raters(["".join(row) for row in np.where(flags, "b", "a")], "ab"))
    assert [round(camp.shares["b"], 2) for camp in camps.camps] == pytest.approx(
        [0.05, 0.2], abs=0.011
    )


@pytest.mark.parametrize("split", [0, 0.25])
def test_few_answers_are_never_said_to_rule_camps_out(split):
    for seed in range(7):
        camps = find_camps(Planted(each=15, split=split).draw(seed)[0])
        assert camps.finding == "too little data" or (split and camps.finding == "camps")
        if camps.finding != "camps":
            assert "cannot tell yet" in camps.verdict
            assert camps.is_mapped
            assert int(re.search(r"about (\d+)", camps.notes[0])[1]) >= 60


def test_a_spread_in_few_answers_does_not_deny_a_gap():
    camps = find_camps(Team((30,), 400, 3, strictness=0.6).draw(0)[0])
    assert camps.finding == "degree"
    assert "cannot tell yet" in camps.verdict
    assert "no gap" not in camps.verdict


@pytest.mark.parametrize("team", [Planted(8), Planted(8, each=25), Team((4, 4), labels=12)])
def test_names_and_the_order_of_rows_change_nothing(team):
    annotations, _ = team.draw(1)
    rng, question = np.random.default_rng(0), annotations.questions[0]
    names = dict(zip(ids := annotations.annotators.index, rng.permutation(ids), strict=True))
    table = annotations.table.sample(frac=1, random_state=0)
    other = replace(
        annotations,
        table=table.assign(annotator_id=table["annotator_id"].map(names)),
        questions=(replace(question, labels=question.labels[::-1]),),
        items=annotations.items[::-1],
    )
    one, two = find_camps(annotations), find_camps(other)
    assert (one.finding, one.notes) == (two.finding, two.notes)
    renamed = one.map.assign(annotator_id=one.map["annotator_id"].map(names))
    pd.testing.assert_frame_equal(
        *(m.set_index("annotator_id").sort_index() for m in (renamed, two.map))
    )


def test_camps_that_disagree_on_everything_are_found():
    first = "".join(np.random.default_rng(0).choice(["a", "b"], 60))
    camps = find_camps(
        from_raters([first] * 3 + [first.translate(str.maketrans("ab", "ba"))] * 3, "ab")
    )
    assert [(len(camp.annotators), camp.alpha.value) for camp in camps.camps] == [(3, 1), (3, 1)]


def test_opposed_camps_need_not_hold_their_views_equally_strongly():
    answers = preference_script().answers.values()
    camps = find_camps(
        from_raters(["".join(a["better"][0] for a in own.values()) for own in answers], "lr")
    )
    everyone = list(camps.map["annotator_id"])
    assert found(camps) == {frozenset(everyone[:3]), frozenset(everyone[3:])}


def test_careless_annotators_make_no_camp_and_are_mostly_left_off_the_map():
    left_off = 0
    for seed in range(4):
        annotations, truth = Team((5, 5), blind=2, fixed=1).draw(seed)
        camps, careless = find_camps(annotations), set(annotations.annotators.index[truth < 0])
        assert {camp - careless for camp in found(camps)} == members(annotations, truth)
        assert set(camps.unplaced) == careless - set(camps.membership.index)
        assert set(camps.map["annotator_id"]) == set(camps.membership.index)
        left_off += len(camps.unplaced)
    assert left_off >= 10


def test_habits_and_splitting_items_are_those_of_the_answers():
    lenient, strict = "ab" * 30 + "a" * 20, "ab" * 30 + "b" * 20
    camps = find_camps(from_raters([lenient] * 4 + [strict] * 3, "ab"))
    first, second = camps.camps
    assert (len(first.annotators), first.shares["a"], first.others_shares["a"]) == (4, 0.625, 0.375)
    assert second.habit.startswith("Chooses 'b' in 62% of its answers")
    assert first.alpha.value == 1
    assert {item.item_id for item in camps.splitting_items} == {f"item-{n}" for n in range(60, 80)}
    item = camps.splitting_items[0]
    assert (item.gap, item.counts) == (1, {"Camp A": [4, 0], "Camp B": [0, 3]})
    assert item.text == {"text": "The text of item-60"}


def test_only_an_attribute_that_follows_the_camps_lines_up():
    annotations, truth = Team((8, 8)).draw(0)
    known = {"site": np.where(truth, "north", "south"), "shift": ["day", "night"] * 8}
    known["email"] = annotations.annotators.index
    annotators = pd.DataFrame(known, index=annotations.annotators.index)
    camps = find_camps(replace(annotations, annotators=annotators))
    site, shift = camps.attributes
    assert (site.attribute, site.lines_up, site.cramers_v) == ("site", True, pytest.approx(1))
    assert sorted(site.groups["north"].values()) == [0, 8]
    assert (shift.lines_up, shift.cramers_v, shift.p_value) == (False, pytest.approx(0), 1)
    assert json.loads(json.dumps(camps.to_dict(), allow_nan=False))["camps"][0]["annotators"]


@pytest.mark.parametrize(
    "raters",
    [["ab" * 20], ["ab" * 20, "ba" * 20], ["a" * 40] * 5, ["ab..", "..ab"], ["abab"] * 6, [".."]],
)
def test_too_little_data_is_said(raters):
    camps = find_camps(from_raters(raters, "ab"))
    assert (len(camps.camps), camps.finding) == (1, "too little data")
    assert "Camps take 4 annotators" in camps.notes[0]


@pytest.mark.parametrize("raters", [["ab" * 20] * 6, ["a" * 40] * 3 + ["b" * 40] * 3])
def test_identical_or_fixed_answers_make_no_camps(raters):
    assert len(find_camps(from_raters(raters, "ab")).camps) == 1
