"""Who is shown the completion code, who is approved, and what those sent away are told."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.campaign.study import CODE, PLATFORM, RETURN, Stranger
from tests.release.recording import WITH_STRANGERS
from tests.web.dashboard.client import Dashboard

SURVEY = """[[survey]]
name = "age"
question = "How old are you?"
options = ["Young", "Old"]
seats = { Young = 1, Old = 2 }
"""


def finish_the_campaign(study):
    study.run("set", f"budget={sum(one['answered'] for one in study.joined().values())}")
    study.route()
    assert study.project.campaign().progress.finished
    study.route()


def use_checks(study, number=4):
    rows = "".join(f"Check {n}: choose b,b\n" for n in range(number))
    (study.home / "checks.csv").write_text(f"text,tone\n{rows}")
    return study.run("checks", "checks.csv")


def fail_the_checks(study, stranger):
    seen = []
    while text := stranger.answer("a"):
        seen.append(text)
        study.route()
    return sum(text.startswith("Check") for text in seen)


def test_being_shown_the_code_is_what_approves(study):
    ann = study.stranger("ann", 3)
    assert study.approvals() == set()
    assert (ann.visit(), CODE in ann.page) == ("You are done", True)
    assert study.approvals() == {"ann"}


def test_when_a_campaign_ends_only_those_who_were_still_working_are_done(study):
    walker, out = study.stranger("walker", 1), study.stranger("out", 1)
    study.manage("leave-out", out)
    study.wait(hours=1)
    worker = study.stranger("worker", 1)
    finish_the_campaign(study)
    assert study.approvals() == set()
    assert study.joined()["walker"]["state"] == "timed_out"

    assert worker.visit() == "You are done"
    assert (out.visit(), RETURN in out.page) == ("Your part has ended", True)
    walker.visit()
    study.route()
    assert walker.visit() == "There is no work left"
    assert (walker.visit("/finish", {}), RETURN in walker.page) == ("You have left the study", True)
    assert study.approvals() == {one.id for one in (walker, out, worker) if one.saw_code}
    assert study.approvals() == {"worker"}


def test_someone_who_runs_out_of_work_may_finish_after_a_minute(study):
    ann = study.stranger("ann", 1)
    while ann.answer(None):
        study.route()
    assert ann.visit("/finish", {}) == "More is coming"
    study.wait(minutes=2)
    study.route()
    assert (ann.visit(), "finish</button>" in ann.page) == ("More is coming", True)
    assert ann.visit("/finish", {}) == "You are done"
    assert study.approvals() == {"ann"}


@pytest.mark.parametrize("whose", ["theirs", "everyone's"])
def test_a_pause_gives_no_code(study, whose):
    study.open(**PLATFORM, quota=10)
    study.run("set", "inbox_depth=3")
    ann = study.stranger("ann", 2)
    if whose == "theirs":
        study.manage("pause", ann)
    else:
        study.run("pause")
    while study.route() or ann.answer():
        pass
    study.wait(minutes=2)
    study.route()
    assert (ann.visit(), "finish</button>" in ann.page) == ("Your work is paused", False)
    assert (ann.visit("/finish", {}), RETURN in ann.page) == ("You have left the study", True)
    assert (ann.saw_code, study.approvals()) == (False, set())
    assert study.payout()[0] == {"ann": len(ann.answers) * 0.5}


def test_with_the_worker_dead_they_wait_or_are_told_to_return_the_study(study):
    patient, hasty = Stranger(study, "patient"), Stranger(study, "hasty")
    patient.join(), hasty.join()
    assert hasty.visit("/finish", {}) == "More is coming"
    study.wait(minutes=2)
    assert (hasty.visit("/finish", {}), RETURN in hasty.page) == ("You have left the study", True)
    study.route()
    assert (patient.visit(), hasty.visit()) == ("labelling", "You have left the study")
    assert [(one["state"], one["reason"]) for one in study.joined().values()] == [
        *(("joined", None), ("returned", "no_work"))
    ]
    assert (hasty.saw_code, study.approvals()) == (False, set())


def test_a_worker_that_dies_midway_gives_no_code(study):
    study.open(**PLATFORM, quota=15)
    ann = study.stranger("ann", 1)
    while ann.answer():
        pass
    study.wait(minutes=2)
    assert ann.visit("/finish", {}) == "You have left the study"
    assert not ann.saw_code


@pytest.mark.parametrize("action", ["remove", "pause", "leave-out"])
def test_nothing_that_the_manager_does_takes_back_being_done(study, action):
    ann = study.stranger("ann", 3)
    ann.visit()
    study.manage(action, ann)
    study.route()
    assert (ann.visit(), CODE in ann.page) == ("You are done", True)
    assert (study.approvals(), study.payout()[0]) == ({"ann"}, {"ann": 0.5})
    assert "1 of 3 seats" in study.run("join", "status")


def test_skip_on_an_earlier_answer_keeps_it(study):
    ann = study.stranger("ann", 3)
    ann.visit()
    assert ann.correct(None)
    study.route()
    assert study.joined()["ann"]["answered"] == 3
    assert (study.approvals(), study.payout()[0]) == ({"ann"}, {"ann": 0.5})


@pytest.mark.parametrize("quota", [2, 3, 10])
def test_the_checks_fit_the_quota(study, quota):
    study.open(**PLATFORM, quota=quota)
    assert "is stopped on failing 2" in use_checks(study)
    ann = study.stranger("ann")
    assert fail_the_checks(study, ann) == 2
    assert (ann.visit(), RETURN in ann.page) == ("There is no more work for you", True)
    assert not ann.saw_code


def test_checks_too_few_to_stop_anybody_are_not_said_to(study):
    assert "too few to stop anybody" in use_checks(study, 1)
    assert "too few to stop anybody" in Dashboard(study.project).words("joining")


def test_someone_stopped_is_shown_to_the_manager_and_stays_stopped_after_withdrawing(study):
    use_checks(study)
    fail_the_checks(study, ann := study.stranger("ann-on-prolific"))
    dashboard = Dashboard(study.project)
    for page in ("annotators", "annotators/1", "joining"):
        said = dashboard.words(page)
        assert ("failed checks" in said, ann.id in said) == (True, True), page

    assert ann.visit("/withdraw", {}) == "You have withdrawn"
    study.route()
    again = Stranger(study, ann.id)
    assert (again.join(), RETURN in again.page) == ("You have withdrawn", True)
    assert "0 of 3 seats" in study.run("join", "status")


def test_with_no_platform_only_someone_stopped_is_refused_after_withdrawing(study):
    study.open()
    volunteer = study.stranger("", 1)
    volunteer.visit("/withdraw", {})
    assert volunteer.join() == "Instructions"
    use_checks(study)
    study.route()
    fail_the_checks(study, volunteer)
    volunteer.visit("/withdraw", {})
    study.route()
    assert (volunteer.join(), RETURN in volunteer.page) == ("You have withdrawn", False)


def test_a_platforms_replacement_gets_the_seat_and_the_work_of_whoever_left(study):
    study.open(**PLATFORM, seats=2)
    study.run("set", "budget=6")
    study.stranger("done", 3).visit()
    study.stranger("left")
    assert study.stranger("replacement", 3).visit() == "You are done"
    assert study.joined()["left"]["reason"] == "replaced"
    late = Stranger(study, "late")
    assert (late.join(), RETURN in late.page) == ("This study is closed", True)


def test_a_flood_of_ids_is_not_seated_and_someone_wrongly_replaced_carries_on(study):
    crowd = [Stranger(study, f"p{n}") for n in range(6)]
    assert [one.join() for one in crowd] == ["Instructions"] * 4 + ["This study is full"] * 2
    crowd[0].visit()
    study.route()
    assert crowd[0].answer()
    study.wait(minutes=6)
    assert crowd[-1].join() == "Instructions"


def test_someone_wrongly_replaced_can_still_finish_when_the_work_runs_out(study):
    study.open(**PLATFORM, seats=1)
    ann = study.stranger("ann", 2)
    study.stranger("bob", 1)
    finish_the_campaign(study)
    assert study.joined()["ann"]["reason"] == "replaced"
    assert ann.visit() == "You are done"


@pytest.mark.parametrize("code", [None, "SCREENED"])
def test_those_sent_away_are_told_what_to_do_and_are_counted(study, code):
    study.open(SURVEY, **PLATFORM, screen_out_code=code)
    study.stranger("first", 0, "Young")
    second, doubter = Stranger(study, "second"), Stranger(study, "doubter")
    for age in ("Young", "Old"):
        assert second.join(age) == "There is no seat left for you"
        assert ("SCREENED" in second.page, RETURN in second.page) == (bool(code), not code)
    assert (doubter.join(consent="no"), RETURN in doubter.page) == ("You are not taking part", True)
    status = json.loads(study.run("join", "status", "--json"))
    assert status["screened_out"] == {"no_seat": 1, "no_consent": 1}
    assert doubter.join("Old") == "Instructions"


def test_a_survey_sent_while_label_studio_is_down_is_kept(study, monkeypatch):
    study.open(SURVEY, **PLATFORM)
    ann, study.api.is_down = Stranger(study, "ann"), True
    with monkeypatch.context() as down:
        down.setattr(study.studio, "users", None)
        assert (ann.join("Old"), ann.visit()) == ("Instructions", "More is coming")
    study.api.is_down = False
    study.route()
    assert ann.answer()
    assert study.project.campaign().annotators[0].attributes == {"age": "Old"}


def test_work_is_kept_for_free_seats_and_someone_long_away_frees_theirs(study):
    study.open(seats=10, quota=None)
    study.run("set", "budget=20")
    study.stranger("")
    study.wait(hours=25)
    worker = study.stranger("")
    assert "1 of 10 seats" in study.run("join", "status")
    while worker.answer():
        study.route()
    assert (len(worker.answers) <= 4, study.project.campaign().progress.finished) == (True, None)
    study.run("join", "close")
    while study.route() or worker.answer():
        pass
    assert len(worker.answers) >= 15


OF = "(SELECT member_id FROM consents WHERE participant_id = '{}')".format


FINISHED = "UPDATE projects SET finished = 'The budget is spent.';"


@pytest.mark.parametrize(
    ("then", "done"),
    [
        ("", {"P-DONE"}),
        (f"UPDATE members SET status = 'removed' WHERE id = {OF('P-DONE')}", {"P-DONE"}),
        # "Stop waiting, and finish" made their answers their quota.
        (f"UPDATE members SET quota = 2 WHERE id = {OF('P-LATE')}", {"P-DONE", "P-LATE"}),
        (
            f"{FINISHED} UPDATE assignments SET state = 4, since = '2099-01-01 00:00:00.000000' "
            f"WHERE state < 2 AND member_id = {OF('P-LATE')}",
            {"P-DONE", "P-WORKING"},
        ),
    ],
    ids=["as it was", "done and removed", "stopped waiting", "finished after one walked away"],
)
def test_those_who_had_been_shown_the_code_are_done(acal, tmp_path, monkeypatch, then, done):
    WITH_STRANGERS.put_home(tmp_path)
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect(tmp_path / ".acal" / "state.sqlite3")) as database:
        database.executescript(then)
    assert set(acal("join", "pay").out.split()) == done
    joined = json.loads(acal("join", "status", "--json").out)["annotators"]
    assert [one["reason"] for one in joined if one["state"] == "stopped"] == ["failed_checks"]


def test_the_first_stranger_does_not_complete_a_pilot_alone(study):
    study.open(**PLATFORM, seats=5)
    study.run("pilot", 2)
    states = []
    for name in ("ann", "bob", "cat"):
        study.stranger(name, 2)
        study.route()
        states.append(json.loads(study.run("status", "--json"))["state"])
    assert states == ["pilot", "pilot", "paused"]


def test_a_stranger_with_no_platform_is_told_the_name_under_which_they_are_paid(study):
    study.open()
    ann = study.stranger("ann", 3)
    ann.visit()
    ((name, owed),) = study.payout("pay", "--owed")[0].items()
    assert (name in ann.page, owed) == (True, 1.5)
