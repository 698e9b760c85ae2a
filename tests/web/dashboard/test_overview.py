"""The Overview leads with what the campaign has found."""

import re

import pytest

from acal.cli.demo.samples import systems_script
from acal.web.dashboard.pages import overview
from tests.campaign.stored import give
from tests.campaign.stored_campaign import stored_campaign, train_model
from tests.web.dashboard.client import Dashboard
from tests.web.dashboard.projects import reconfigure

SCRIPT = systems_script()
PANEL = list(SCRIPT.answers.values())


def labelled(home, readers, fields=lambda number: {}, tasks=90, **settings):
    """Every reader has answered every task, but for one who takes turns to sit it out."""
    attached = stored_campaign(home, tasks, len(readers), settings)
    reconfigure(
        attached, SCRIPT.config.xml, lambda number: SCRIPT.tasks[str(number)] | fields(number)
    )
    for task in range(1, tasks + 1):
        labels = {at + 1: own[str(task)]["tone"] for at, own in enumerate(readers)}
        del labels[task % len(readers) + 1]
        give(attached, task, labels, random=True)
    return attached


@pytest.mark.slow
def test_it_shows_prevalence_by_system_the_camps_and_the_answers_worth(tmp_path):
    attached = labelled(tmp_path, PANEL, lambda number: {"batch": number % 2})
    train_model(attached)
    dashboard = Dashboard(attached)
    seen = dashboard.words("").partition("Tasks labelled")[0]
    sentence = re.search(r'Over the pool.*?"\.', dashboard.words("prevalence"))[0]
    assert sentence in seen
    for system in ("old", "new"):
        assert re.search(rf"By system .* {system} assistant \S+% \(\S+% to \S+%\)", seen)
    assert "The team holds 2 distinct points of view." in seen
    assert re.search("Camp A 4 annotators Chooses .* Camp B 4 annotators Chooses", seen)
    assert re.search(r"counted votes\. Answers given 7\.0 an item Counted votes to match", seen)


@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        (lambda number: {"system": "only"}, None),
        (lambda number: {"system": number % 4}, None),  # Each part would be thin.
        (lambda number: {"system": number, "topic": "<b>ab"[: 4 + number % 2]}, "topic"),
    ],
)
def test_parts_are_shown_only_for_a_field_with_a_few_large_ones(tmp_path, fields, shown):
    dashboard = Dashboard(labelled(tmp_path, PANEL[:2], fields))
    assert re.findall(r"<h3>By (\w+)", dashboard.page("")) == [shown] * bool(shown)
    assert "<b>a" not in dashboard.page("")


def test_the_parts_are_compared_on_the_label_that_tells_them_apart(tmp_path):
    def answer(number):
        return "Neutral" if number % 6 > 1 else ("Friendly", "Pointed")[number % 2]

    reader = {str(number): {"tone": answer(number)} for number in range(91)}
    attached = labelled(tmp_path, [reader] * 2, lambda number: {"system": number % 2})
    parts = Dashboard(attached).words("").partition("By system")[2]
    assert re.findall(r'would choose "(\w+)"', parts) in (["Friendly"], ["Pointed"])


@pytest.mark.slow
def test_a_team_of_one_mind_is_said_to_have_no_camps(tmp_path):
    seen = Dashboard(labelled(tmp_path, PANEL[:4])).words("")
    assert ("See the map of the annotators" in seen, "Camp A" in seen) == (True, False)


@pytest.mark.parametrize("has_answers", [False, True])
def test_it_says_nothing_of_camps_until_they_can_be_sought(tmp_path, has_answers):
    attached = labelled(tmp_path, PANEL[:3]) if has_answers else stored_campaign(tmp_path, 90, 8)
    assert "/camps" not in Dashboard(attached).page("").partition("<main")[2]


def test_a_large_campaign_gets_links_in_place_of_the_slow_figures(tmp_path, monkeypatch):
    monkeypatch.setattr(overview, "_MOST_TASKS_FOR_PARTS", 89)
    monkeypatch.setattr(overview, "_MOST_ANSWERS_FOR_CAMPS", 89)
    seen = Dashboard(labelled(tmp_path, PANEL[:2])).words("")
    assert "See whether the team holds distinct points of view." in seen
    assert ("Compare parts of the pool" in seen, "By system" in seen) == (True, False)
