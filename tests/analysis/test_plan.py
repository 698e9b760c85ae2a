import json
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

import acal
from acal.analysis.baselines import counted_error, overlap_needed, squared_error
from acal.analysis.plan import alpha_margin, budget_cautions
from acal.analysis.precision import TeamPrecision, measure_precision
from acal.cli.app import main
from acal.data.distributions import soft_labels
from acal.model.perspective import Posterior, fit_perspectives
from tests.analysis.examples import from_raters, write_table
from tests.analysis.teams import Team

TEAM = Team((12,), items=300, strictness=0.4)


def random_rows(votes, overlap):
    order = np.lexsort((np.random.default_rng(0).random(len(votes)), votes.item))
    return np.sort(order.reshape(len(votes.item_ids), -1)[:, :overlap].ravel())


@cache
def pilot():
    annotations, _ = TEAM.draw(0)
    table = annotations.table.iloc[random_rows(annotations.votes(), 4)]
    return replace(annotations, table=table.assign(lead_time=[30, 6000] * (len(table) // 2)))


@cache
def plan():
    return acal.plan(pilot(), tasks=1200, margin=15, pay_per_hour=10, pay_per_answer=0.5)


def test_more_answers_give_more_precision_until_the_whole_team_has_answered():
    options = plan().options
    assert [option.answers_per_item for option in options] == [*range(1, 11), 12]
    assert (np.diff([option.expected_js for option in options]) < 0).all()
    assert (options[-1].margin, options[0].alpha_interval_width) == (0, None)
    enough = options.index(plan().recommended)
    assert options[enough].margin < 0.155 <= options[enough - 1].margin


def test_hours_count_at_most_ten_minutes_an_answer_and_both_rates_add_up():
    third = plan().options[2]
    assert (third.answers, third.hours, third.cost) == (3600, 315, 3150 + 1800)


@pytest.mark.parametrize("overlap", [2, 6])
def test_the_plan_foretells_the_campaign(overlap):
    annotations, _ = replace(TEAM, items=1200).draw(0)
    everyone, option = annotations.votes(), plan().options[overlap - 1]
    rows = random_rows(everyone, overlap)
    low, high = acal.agreement(
        replace(annotations, table=annotations.table.iloc[rows])
    ).krippendorff_alpha.ci
    assert option.alpha_interval_width == pytest.approx(high - low, rel=0.2)
    votes = everyone.select(rows)
    error = Posterior(fit_perspectives(votes), votes).shares() - soft_labels(everyone.item_counts())
    assert np.sqrt((error**2).mean()) * 1.645 == pytest.approx(option.margin, rel=0.35)


def test_the_command_prints_a_table_and_writes_the_plots(tmp_path, capsys):
    path = write_table(from_raters(["abab" * 5, "abbb" * 5, "aaab" * 5], "ab"), tmp_path / "a.csv")
    with pytest.raises(SystemExit, match="0"):
        main(["plan", str(path), "--team", "5", "--json", "-o", str(tmp_path / "plan.html")])
    found = json.loads(capsys.readouterr().out)
    assert [option["answers"] for option in found["options"]] == [20, 40, 60, 80, 100]
    assert "Only 20 items" in found["notes"][0]
    assert found["verdict"] in (tmp_path / "plan.html").read_text().replace("&#39;", "'")
    with pytest.raises(SystemExit, match="0"):
        main(["plan", str(path), "--seconds", "90", "--pay-per-hour", "10"])
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["1", "20", "\u2013", "0.5", "5.00"] in [row[:2] + row[3:6] for row in rows]


@pytest.mark.parametrize(
    ("raters", "options", "message"),
    [
        (["ab" * 20], {}, "at least 10 items with two or more answers.*this has 0"),
        (["a" * 20] * 2, {}, "Every answer so far is the same label"),
        (["ab" * 20] * 2, {"team": 1}, "Team cannot be 1"),
        (["ab" * 20] * 2, {"margin": 0.1}, "Margin cannot be 0.1"),
        (["ab" * 20] * 2, {"seconds": float("nan")}, "Seconds cannot be nan"),
    ],
)
def test_what_cannot_be_planned_is_refused(raters, options, message):
    with pytest.raises(acal.AcalError, match=message):
        acal.plan(from_raters(raters, "ab"), **options)


def test_a_team_of_any_size_is_planned():
    annotations = from_raters(["abab" * 5, "abbb" * 5, "aaab" * 5], "ab")
    large, vast = (acal.plan(annotations, team=team) for team in (500, 10_000_000))
    assert vast.to_dict()["team"] == 10_000_000
    assert vast.options[4].margin == pytest.approx(large.options[4].margin, abs=0.01)


def test_equal_overlap_saves_nothing_against_itself():
    found = measure_precision(pilot().votes())
    assert (found.saving, found.answers, found.items, found.team) == (0, 1200, 300, 12)
    assert found.equal_overlap_answers == pytest.approx(1200, rel=0.05)
    assert found.gain.startswith("Routing has made no clear saving")


def test_asking_those_who_tell_most_is_a_saving():
    annotations, camp = Team((16,), items=300, blind=16).draw(0)
    everyone = annotations.votes()
    attentive = everyone.select(camp[everyone.annotator] == 0)
    asked = np.flatnonzero(camp[everyone.annotator] == 0)[random_rows(attentive, 2)]
    found = measure_precision(everyone.select(np.union1d(random_rows(everyone, 2), asked)))
    assert found.saving == pytest.approx(1 - found.answers / found.equal_overlap_answers, abs=0.001)
    assert f"saving is {found.saving:.0%}" in found.gain


def test_precision_waits_for_overlap_and_is_exact_once_everyone_has_answered():
    assert measure_precision(from_raters(["ab" * 20, "ab" + "." * 38], "ab").votes()) is None
    found = measure_precision(from_raters(["abab" * 5, "abbb" * 5, "aaab" * 5], "ab").votes())
    assert (found.margin, found.saving, found.equal_overlap_answers) == (0, 0, 60)
    assert (found.counted_votes, found.worth, found.gain) == (60, "", "")
    assert "exact" in found.picture


@pytest.mark.parametrize(("team", "overlap"), [(4, 3), (12, 2), (40, 3)])
def test_the_counted_votes_that_are_claimed_are_about_as_precise(team, overlap):
    everyone = replace(TEAM, camps=(team,), items=600).draw(1)[0].votes()
    truth, votes = (
        soft_labels(everyone.item_counts()),
        everyone.select(random_rows(everyone, overlap)),
    )
    error = squared_error(Posterior(fit_perspectives(votes), votes).shares(), truth)
    counted = partial(counted_error, 1 - (truth**2).sum(axis=1), team)
    needed, found = overlap_needed(counted, error, overlap, team), measure_precision(votes)
    assert found.answers / found.counted_votes == pytest.approx(overlap / needed, abs=0.07)
    assert found.answers < found.counted_votes < 600 * team


def test_the_comparison_is_rounded_but_never_beyond_the_whole_team():
    found = TeamPrecision(200, 600, 20, 0.2, 0.01, 742, 0.19, 0.03, 1_312)
    assert found.worth == "These 600 answers tell as much as about 1,300 counted votes."
    assert "19%" in found.gain
    assert "about 740 answers" in found.gain
    assert "about 1,194 counted" in replace(found, items=199, team=6, counted_votes=1_190).worth


def test_a_plan_says_what_its_advice_is_worth_in_counted_votes():
    *some, everyone = plan().options
    assert all(option.answers < option.counted_votes < everyone.answers for option in some)
    assert everyone.counted_votes == everyone.answers
    assert plan().worth.startswith(f"These {plan().recommended.answers:,} answers tell as much as")


def test_a_small_budget_is_told_what_it_can_show():
    small = budget_cautions(tasks=150, answers=450, team=12, sample_tasks=30, sample_overlap=3)
    assert [line.split(".")[0] for line in small[1:]] == [
        "Each person gives about 37 answers",
        "Each person answers about 7 tasks of the random sample",
    ]
    assert not budget_cautions(tasks=3000, answers=9000, team=8, sample_tasks=300, sample_overlap=3)
    annotations, _ = Team((3,), items=400, strictness=0, opinion=1).draw(1)
    low, high = acal.agreement(annotations).krippendorff_alpha.ci
    assert alpha_margin(400, 3) == pytest.approx((high - low) / 2, rel=0.25)
