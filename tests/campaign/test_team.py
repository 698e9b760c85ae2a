"""Limits, attributes and careless answers, and what routing does about answers left out."""

import json
from collections import Counter
from dataclasses import fields

import numpy as np
import pytest

from acal.campaign.learning.training import training_set
from acal.campaign.results import campaign_annotations
from acal.campaign.team.work import annotator_figures
from acal.routing.strategies.samples.random import RandomSample
from acal.store.annotators import Status
from acal.store.assignments import State
from tests.campaign.stored import email, give, pairs, plan
from tests.campaign.stored_campaign import add_answer
from tests.web.dashboard.client import Dashboard


def test_a_quota_and_a_daily_cap_limit_what_a_person_gets(fresh, run):
    run("annotators", "set", email(1), "--quota", 2)
    run("annotators", "set", email(2), "--daily-cap", 3)
    give(fresh, 1, {2: "Neutral"})
    give(fresh, 2, {2: None})
    give(fresh, 3, {2: "Neutral"}, days_ago=2)
    plan(fresh)
    assert len(pairs(fresh, annotator_id=1)) == 2
    assert len(pairs(fresh, State.DELIVERED, annotator_id=2)) == 1

    run("annotators", "set", email(1), "--quota", "off")
    plan(fresh)
    assert len(pairs(fresh, annotator_id=1)) > 2


def test_attributes_from_a_file_decide_who_is_eligible(fresh, run, tmp_path):
    rows = ["Email;Language", f"{email(1).upper()};de", f"{email(2)};en, de", f"{email(3)};en"]
    (tmp_path / "team.csv").write_text("\n".join([*rows, "stranger@example.com;fr"]))
    with fresh.store() as store:
        for task in store.tasks.all():
            task.data = {**task.data, "language": "de" if task.id % 2 else "en"}

    assert "stranger@example.com" in run("annotators", "info", "team.csv")
    run("set", "eligibility_field=language")
    plan(fresh)
    assert {annotator for task, annotator in pairs(fresh) if task % 2} == {1, 2}
    assert {annotator for task, annotator in pairs(fresh) if not task % 2} == {2, 3}


def test_a_constant_clicker_is_flagged_and_can_be_left_out_and_counted_again(underway, run):
    with underway.store() as store:
        clicker = store.annotators.add(email(5), 5, Status.ACTIVE)
        for task in range(1, 61):
            add_answer(store, task, clicker.id, "Neutral", seconds=0.4)

    def flags():
        found = json.loads(run("annotators", "check", "--json"))
        return {
            (person["annotator_id"], finding["sign"])
            for person in found
            for finding in person["findings"]
            if finding["verdict"] == "flagged"
        }

    def counted():
        taught = training_set(underway.campaign()).votes[0]
        return email(5) in campaign_annotations(
            underway.campaign()
        ).annotators.index, 4 in taught.annotator

    assert flags() == {(email(5), "fixed"), (email(5), "speed")}
    campaign = underway.campaign()
    ranking = annotator_figures(underway, campaign, campaign.questions[0])
    assert (ranking[0].annotator.email, ranking[0].fit["worst_off"]) == (email(5), True)
    assert counted() == (True, True)
    run("annotators", "set", email(5), "--leave-out")
    assert counted() == (False, False)
    assert flags() == {(email(5), "fixed"), (email(5), "speed")}
    run("annotators", "set", email(5), "--count")
    assert counted() == (True, True)


def test_a_blind_newcomer_is_flagged_by_the_trained_model(underway, run, monkeypatch):
    labels = underway.campaign().questions[0].labels
    with underway.store() as store:
        clicker = store.annotators.add(email(5), 5, Status.ACTIVE)
        for task, label in enumerate(np.random.default_rng(0).choice(labels, 130).tolist(), 1):
            add_answer(store, task, clicker.id, label)
    monkeypatch.delattr("acal.analysis.careless.fit_perspectives")
    found = json.loads(run("annotators", "check", "--json"))
    verdicts = {person["annotator_id"]: person["verdict"] for person in found}
    assert verdicts == {email(n): "flagged" if n == 5 else "clear" for n in range(1, 6)}


def finish(project, run):
    """Returns the status."""
    while plan(project) or (delivered := pairs(project, State.DELIVERED)):
        sample = pairs(project, random=True)
        for task, annotator in delivered:
            give(project, task, {annotator: "Neutral"}, random=(task, annotator) in sample)
    status = json.loads(run("status", "--json"))
    assert status["state"] == "finished"
    return status


def test_tasks_are_labelled_again_up_to_their_minimum_and_the_samples(fresh, run):
    run("set", "min_annotations=2", "irr_percent=20")
    before = finish(fresh, run)
    run("annotators", "set", email(1), "--leave-out")
    assert "too few" not in run("status")
    after = finish(fresh, run)

    def counted(**where):
        return Counter(task for task, by in pairs(fresh, State.ANSWERED, **where) if by != 1)

    assert (len(counted()), min(counted().values())) == (40, 2)
    assert {counted()[task] for task in counted(random=True)} == {3}
    assert after["budget"]["spent"] > before["budget"]["spent"]
    assert after["attention"] == []


@pytest.mark.parametrize(
    ("limit", "fix", "lifted"),
    [
        (["set", "budget=40"], "Raise the budget", ["set", "budget=60"]),
        (
            ["annotators", "set", *map(email, (1, 2, 3, 4)), "--quota", 10],
            "Add people, or raise a quota",
            ["annotators", "set", email(2), "--quota", 20],
        ),
    ],
)
def test_a_shortfall_that_routing_cannot_make_up_is_put_to_the_manager(
    fresh, run, limit, fix, lifted
):
    run(*limit)
    assert finish(fresh, run)["tasks"]["labelled"] == 40
    dashboard = Dashboard(fresh)
    dashboard.post("annotators/leave-out", email=email(1))
    lost = sorted(task for task, by in pairs(fresh, State.ANSWERED) if by == 1)
    assert f"Tasks without an answer: {len(lost)}." in finish(fresh, run)["reason"]
    said = dashboard.words("").partition("Needs attention")[2]
    assert f"since someone's are left out: {lost[0]}, {lost[1]}" in said
    assert fix in said.partition("left out:")[2]

    run(*lifted)
    status = finish(fresh, run)
    assert (status["tasks"]["labelled"], status["attention"]) == (40, [])


class Watching(RandomSample):
    seen = None

    def scores(self):
        Watching.seen = self.snapshot
        return super().scores()


def test_a_campaign_that_uses_every_feature_fills_every_field_of_the_snapshot(underway, run):
    """A field that nothing sets would quietly keep its default."""
    own = f"sample_strategy={__name__}:Watching", "annotator_strategy=semantic-diversity"
    run("set", *own, "balance_by=age", "eligibility_field=language")
    plan(underway)
    snapshot = Watching.seen
    unset = [one.name for one in fields(snapshot) if getattr(snapshot, one.name) is None]
    # A campaign for the pool uses no strategy, so none could watch it. A handover takes hundreds
    # of answers, and has tests of its own.
    assert unset == ["left_to_judge", "pool_goal"]
