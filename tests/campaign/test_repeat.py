"""The next campaign, from a new file. tests/live has one against the real Label Studio."""

import re
from pathlib import Path

import pytest

from acal.campaign.checks import set_checks
from acal.campaign.loop.passes import run_pass
from acal.campaign.repeat import next_title
from acal.errors import AcalError
from acal.labelstudio.connection import UnavailableError
from acal.store.annotators import Status
from tests.campaign.in_memory import workspace
from tests.campaign.stored import email
from tests.web.dashboard.client import Dashboard, hidden_fields, words

__all__ = ["workspace"]


def month(name):
    rows = (f"{name}-{n},{name} text {n},A note on {n}" for n in range(4))
    Path(f"{name}.csv").write_text("\n".join(["id,body,remark", *rows]))
    return f"{name}.csv"


def answer(project, *people):
    """Each answers every task in the main project."""
    result = project.campaign().config.result({"tone": "Neutral"})
    for task in project.studio.tasks.of(project.id):
        for person in people:
            project.studio.tasks.annotate(task.id, result, person)


def history(project):
    return {(row.source, row.email): len(row.labels) for row in project.campaign().history}


def team(project):
    people = project.campaign().annotators
    return {one.email: (one.status, one.attributes, one.quota, one.daily_cap) for one in people}


@pytest.fixture
def earlier(workspace, run):
    """Of its five people, 2 is paused, 3 is removed, 4 is left out and 5 is an importer."""
    run("init", "--title", "Tones", "--tasks", month("january"), "--text-column", "text=body")
    run("annotators", "add", *map(email, (1, 2, 3, 4)))
    project = workspace.project()
    answer(project, 1, 3, 4, 5)
    run("init", "--project", project.id, "--importer", email(5))
    run("annotators", "pause", email(2))
    run("annotators", "remove", email(3))
    run("annotators", "set", email(4), "--leave-out")
    run("set", "budget=40", "pay_per_answer=0.5", "goal=pool", "margin=10", "ordinal=tone")
    Path("checks.csv").write_text("text,tone\nChoose Pointed.,Pointed")
    set_checks(project, Path("checks.csv"))
    with project.store() as store:
        first = store.annotators.named(email(1))
        first.attributes, first.quota, first.daily_cap = {"site": "north"}, 30, 7
        stranger = "annotator-9@acal.invalid"
        store.annotators.add(stranger, workspace.studio.users.create(stranger), Status.ACTIVE)
    return project


def repeat(run, project, file, *more):
    told = run("init", "--repeat", project.id, "--tasks", file, *more)
    return project.workspace.project(int(re.search(r"project (\d+), with", told)[1])), told


@pytest.mark.parametrize("detached", [False, True])
def test_the_next_campaign_has_the_team_history_checks_and_settings(earlier, run, detached):
    if detached:
        run("detach")
    project, told = repeat(run, earlier, month("february"))
    campaign = project.campaign()
    assert (campaign.progress.title, campaign.settings) == ("Tones (2)", earlier.settings)
    assert campaign.pool.texts[0] == ("february text 0",)
    assert team(project) == {
        email(1): ("active", {"site": "north"}, 30, 7),
        email(2): ("paused", {}, None, None),
    }
    assert history(project) == {("project 1", email(1)): 4, ("project 1", email(3)): 4}
    assert campaign.history_texts["project 1/1"] == ("january text 0",)
    with project.store() as store:
        assert [check.expected for check in store.checks.all()] == [{"tone": "Pointed"}]
    assert f"Its team is {email(1)}, {email(2)}. Each has a new link" in told
    assert f"did not count: {email(3)}, {email(4)}, {email(5)}." in told
    assert f"`acal prevalence --project {project.id} --against 1`" in told
    run_pass(project)
    assert project.campaign().assignments.empty
    run("resume", "--project", project.id)
    run_pass(project)
    given = project.campaign()
    assert {given.annotators[at].email for at in given.assignments["annotator"]} == {email(1)}


def test_a_repeat_of_a_repeat_keeps_the_older_history_of_those_who_still_count(earlier, run):
    second, _ = repeat(run, earlier, month("february"))
    answer(second, 2)
    run("annotators", "set", email(1), "--leave-out", "--project", second.id)
    third, _ = repeat(run, second, month("march"), "--margin", 5)
    assert history(third) == {("project 1", email(3)): 4, (f"project {second.id}", email(2)): 4}
    campaign = third.campaign()
    assert (campaign.progress.title, campaign.settings.margin) == ("Tones (3)", 5)
    assert (len(campaign.history_texts), earlier.settings.margin) == (8, 10)


def test_asking_again_finishes_the_same_project_and_undoes_nothing(earlier, run, monkeypatch):
    def fail(*_, **__):
        raise UnavailableError("Label Studio is down.")

    same = "january.csv", "--title", "Tones"
    with monkeypatch.context() as outage:
        outage.setattr("acal.campaign.repeat.add_annotators", fail)
        with pytest.raises(UnavailableError):
            repeat(run, earlier, *same)
    project, _ = repeat(run, earlier, *same)
    assert (project.id != earlier.id, list(team(project))) == (True, [email(1), email(2)])
    for change in (("set", "budget=9"), ("annotators", "remove", email(1)), ("resume",)):
        run(*change, "--project", project.id)
    again, told = repeat(run, earlier, *same)
    assert (again.id, again.settings.budget, "made already" in told) == (project.id, 9, True)
    assert (team(again)[email(1)][0], again.campaign().progress.paused) == ("removed", None)
    assert len(earlier.workspace.projects()) == 2


def test_a_mistake_makes_no_project(earlier, run):
    before = earlier.studio.projects.all()
    Path("other.csv").write_text("id,remark\n1,Only a note")
    for arguments, told in (
        ((1,), "Give it --tasks FILE"),
        ((99, "--tasks", "january.csv"), "Project 99 is not attached"),
        ((1, "--tasks", "other.csv"), "cannot tell which column"),
        ((1, "--tasks", "january.csv", "--title", "x"), "takes 3 to 50"),
        ((1, "--tasks", "january.csv", "--margin", 99), "at most 25"),
    ):
        with pytest.raises(AcalError, match=told):
            run("init", "--repeat", *arguments)
    assert earlier.studio.projects.all() == before


def test_the_dashboard_ends_on_the_cost_and_waits_for_start(earlier):
    dashboard = Dashboard(earlier)
    assert f"The team {email(1)}, {email(2)}. They keep" in dashboard.words("repeat")
    file = {"file": ("february.csv", Path(month("february")).read_text())}
    page = dashboard.post("repeat/upload", file).text
    assert re.search("february.csv holds 4 tasks .* february text 0", words(page))
    made = dashboard.post("repeat", make=1, title="<b>Next", **hidden_fields(page, "repeat"))
    project = earlier.workspace.projects()[-1]
    assert made.url.path == f"/dashboard/{project.id}/start/cost"
    assert re.search(f"Its team is {email(1)}.* Start the campaign", words(made.text))
    assert ("<b>Next" in made.text, project.campaign().progress.title) == (False, "<b>Next")


def test_a_long_title_makes_room_for_its_number():
    assert next_title("x" * 46 + " (9)") == "x" * 45 + " (10)"
