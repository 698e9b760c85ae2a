"""What routing does about answers that no longer count."""

import json
from collections import Counter
from dataclasses import fields

import pytest

from acal.routing.strategies.samples.random import RandomSample
from acal.store.assignments import State
from tests.campaign.stored import email, give, pairs, plan
from tests.web.dashboard.client import Dashboard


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
    assert [one.name for one in fields(snapshot) if getattr(snapshot, one.name) is None] == []
