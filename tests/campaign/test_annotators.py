import json
from datetime import timedelta

from acal.campaign.erasure import erase_annotator, finish_erasures
from acal.campaign.learning.training import training_set
from acal.campaign.results import campaign_annotations
from acal.campaign.team import annotator_figures
from acal.campaign.workspace import Workspace
from acal.store.annotators import Status
from acal.store.assignments import State
from acal.store.rows import now
from tests.campaign.loop.memory_studio import MemoryStudio
from tests.campaign.stored import email, give, pairs, plan
from tests.campaign.stored_campaign import add_answer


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
    ranking = annotator_figures(campaign, underway.models, campaign.questions[0])
    assert (ranking[0].annotator.email, ranking[0].fit["worst_off"]) == (email(5), True)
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
    with fresh.store() as store:
        store.tasks.get(2).deleted = True
        first = store.answers.of_tasks([1])[0]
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
    run("set", "pay_per_answer=0.5", "pay_per_hour=30")
    assert json.loads(run("pay", "--json"))[0]["earned"] == 10.1


def test_erasing_waits_for_training_and_leaves_no_model_behind(underway, monkeypatch):
    monkeypatch.setattr(Workspace, "studio", MemoryStudio([email(1)]))
    assert underway.models.latest()
    erase_annotator(underway, email(1))
    assert email(1) not in campaign_annotations(underway.campaign()).annotators.index
    with underway.store() as store:
        store.inboxes.delete(store.inboxes.of(1))
    with underway.training_locked():
        finish_erasures(underway, give_way=lambda: True)
    with underway.store() as store:
        assert store.annotators.with_account(1).status == "erasing"

    finish_erasures(underway)
    with underway.store() as store:
        assert (store.answers.by(1), store.annotators.with_account(1)) == ([], None)
        assert store.project.training_requested_at
    assert underway.models.latest() is None
    assert underway.models.scored_at() is None
    assert not list(underway.folder.rglob("*.safetensors"))
