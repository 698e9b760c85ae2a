import json
from datetime import timedelta

from acal.campaign.collected import current
from acal.campaign.results import project_annotations
from acal.campaign.scores import pool_scores_path
from acal.campaign.serving import latest_model
from acal.campaign.team import profiles
from acal.management.people import erase_person
from acal.routing.erasure import finish_erasures
from acal.routing.learning.training import lesson
from acal.store.tables import Answer, Inbox, Member, Task, now
from acal.strategies.snapshot import PairState
from benchmarks.stored_campaign import add_answer
from tests.management.stored import email, give, pairs, plan


def test_a_quota_and_a_daily_cap_limit_what_a_person_gets(fresh, run):
    run("annotators", "set", email(1), "--quota", 2)
    run("annotators", "set", email(2), "--daily-cap", 3)
    give(fresh, 1, {2: "Neutral"})
    give(fresh, 2, {2: None})
    give(fresh, 3, {2: "Neutral"}, days_ago=2)
    plan(fresh)
    assert len(pairs(fresh, member_id=1)) == 2
    assert len(pairs(fresh, PairState.DELIVERED, member_id=2)) == 1

    run("annotators", "set", email(1), "--quota", "off")
    plan(fresh)
    assert len(pairs(fresh, member_id=1)) > 2


def test_attributes_from_a_file_decide_who_is_eligible(fresh, run, tmp_path):
    rows = ["Email;Language", f"{email(1).upper()};de", f"{email(2)};en, de", f"{email(3)};en"]
    (tmp_path / "team.csv").write_text("\n".join([*rows, "stranger@example.com;fr"]))
    with fresh.ledger() as ledger:
        for task in ledger.find(Task):
            task.data = {**task.data, "language": "de" if task.id % 2 else "en"}

    assert "stranger@example.com" in run("annotators", "info", "team.csv")
    run("set", "eligibility_field=language")
    plan(fresh)
    assert {member for task, member in pairs(fresh) if task % 2} == {1, 2}
    assert {member for task, member in pairs(fresh) if not task % 2} == {2, 3}


def test_a_constant_clicker_is_flagged_and_can_be_left_out_and_counted_again(underway, run):
    with underway.ledger() as ledger:
        clicker = ledger.add(Member(user_id=5, email=email(5), status="active"))
        ledger.flush()
        for task in range(1, 61):
            add_answer(ledger, task, clicker.id, "Neutral", seconds=0.4)

    def flags():
        found = json.loads(run("annotators", "check", "--json"))
        return {
            (person["annotator_id"], finding["sign"])
            for person in found
            for finding in person["findings"]
            if finding["verdict"] == "flagged"
        }

    def counted():
        taught = lesson(underway, current(underway)).votes[0]
        return email(5) in project_annotations(underway).annotators.index, 4 in taught.annotator

    assert flags() == {(email(5), "fixed"), (email(5), "speed")}
    collected = current(underway)
    ranking = profiles(underway, collected, collected.questions[0])
    assert (ranking[0].member.email, ranking[0].fit["worst_off"]) == (email(5), True)
    assert counted() == (True, True)
    run("annotators", "set", email(5), "--leave-out")
    assert counted() == (False, False)
    assert flags() == {(email(5), "fixed"), (email(5), "speed")}
    run("annotators", "set", email(5), "--count")
    assert counted() == (True, True)


def test_pay_counts_every_answer_once_whatever_became_of_it(fresh, run, tmp_path):
    give(fresh, 1, {1: "Neutral"}, seconds=360, days_ago=5)
    give(fresh, 2, {1: "Neutral"}, seconds=3600, days_ago=5)
    give(fresh, 3, {1: "Neutral", 2: None}, seconds=36)
    with fresh.ledger() as ledger:
        ledger.get(Task, 2).deleted = True
        first = ledger.first(Answer, task_id=1)
        first.source_id, first.deleted, first.current = 99, True, False
    give(fresh, 1, {1: "Pointed"}, seconds=36)
    run("tasks", "discard", 3)
    run("annotators", "set", email(1), "--leave-out")

    def paid(*period):
        rows = json.loads(run("pay", "--json", *period))
        return [tuple(row.values())[1:] for row in rows[:2]]

    then = (now() - timedelta(days=5)).astimezone().date()
    assert paid() == [(3, 0, 1.12, 0.2867), (0, 1, 0.01, 0.01)]
    assert paid("--to", then) == [(2, 0, 1.1, 0.2667), (0, 0, 0, 0)]
    assert paid("--from", then + timedelta(days=1))[0] == (1, 0, 0.02, 0.02)
    run("pay", "-o", "pay.csv")
    assert f"{email(1)},3,0,1.12," in (tmp_path / "pay.csv").read_text()


def test_erasing_waits_for_training_and_leaves_no_model_behind(underway, monkeypatch):
    monkeypatch.setattr("acal.routing.erasure._TRAINING_WAIT_SECONDS", 0)
    assert latest_model(underway)
    erase_person(underway, email(1))
    assert email(1) not in project_annotations(underway).annotators.index
    with underway.ledger() as ledger:
        ledger.remove(Inbox, member_id=1)
        with underway.training_alone():
            finish_erasures(underway, ledger)
        assert (ledger.count(Answer, member_id=1), ledger.count(Member, id=1)) == (0, 1)

        finish_erasures(underway, ledger)
        assert not ledger.count(Member, id=1)
        assert ledger.project.training_requested_at
    assert latest_model(underway) is None
    assert not pool_scores_path(underway).exists()
    assert not list(underway.folder.rglob("*.safetensors"))
