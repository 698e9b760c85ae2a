"""What is listed for pay is what was earned, less what was paid."""

import json
import re
from datetime import timedelta
from html import unescape

import pytest

from acal.errors import AcalError
from acal.store.rows import now
from tests.campaign.stored import email, give
from tests.campaign.study import PLATFORM, Stranger
from tests.web.dashboard.client import Dashboard, hidden_fields, words


def done(study, name):
    stranger = study.stranger(name, 3)
    assert stranger.visit() == "You are done"
    return stranger


def colleague(study, answers):
    study.run("annotators", "add", "kim@example.com")
    kim = Stranger(study, None)
    kim.visit("/link/" + study.run("annotators", "link", "kim@example.com").split("/")[-1].strip())
    for _ in range(answers):
        study.route()
        assert kim.answer()
    return kim


def test_a_bonus_stays_owed_until_its_payout_is_recorded_and_is_recorded_once(study):
    done(study, "ann")
    sums, first = study.payout()
    assert study.payout() == (sums, first) == ({"ann": 0.5}, first)
    done(study, "bob")
    assert "Recorded" in study.run("pay", "--paid", first)
    assert "already" in study.run("pay", "--paid", first)
    sums, second = study.payout()
    assert sums == {"bob": 0.5}
    study.run("pay", "--paid", second)
    assert study.payout() == ({}, None)
    assert study.payout("pay", "--payout", first)[0] == {"ann": 0.5}
    study.run("set", "pay_per_answer=0.6")
    assert study.payout()[0] == {"ann": 0.3, "bob": 0.3}


def test_of_two_lists_with_the_same_sum_only_one_is_recorded(study):
    done(study, "ann")
    _, lost = study.payout()
    done(study, "bob")
    sums, later = study.payout()
    assert (sums, f"Payout {lost}" in study.notes) == ({"ann": 0.5, "bob": 0.5}, True)
    study.run("pay", "--paid", later)
    with pytest.raises(AcalError, match="out of date"):
        study.run("pay", "--paid", lost)
    with pytest.raises(AcalError, match="no payout 'typo'"):
        study.run("pay", "--paid", "typo")


def test_those_who_walked_away_are_listed_apart_and_never_paid_twice(study):
    ann = study.stranger("ann", 1)
    assert study.payout("join", "pay", "--unfinished")[0] == {}
    study.wait(hours=1)
    assert study.payout()[0] == {}
    sums, name = study.payout("join", "pay", "--unfinished")
    assert sums == {"ann": 0.5}
    study.run("pay", "--paid", name)
    assert (ann.answer() and ann.answer() and ann.visit()) == "You are done"
    assert study.payout()[0] == {}


@pytest.mark.parametrize(
    ("theirs", "refusal"),
    [("USD", "platform pays in USD"), (None, "name no platform"), ("£", None)],
)
def test_bonuses_are_listed_only_in_the_platforms_currency(study, theirs, refusal):
    done(study, "ann")
    study.open(**PLATFORM | {"platform_currency": theirs})
    if refusal:
        with pytest.raises(AcalError, match=refusal):
            study.payout()
    else:
        assert study.payout()[0] == {"ann": 0.5}


@pytest.mark.parametrize("by", ["themselves", "the manager"])
def test_someone_done_and_erased_is_paid_though_their_id_is_gone(study, by):
    ann = done(study, "5f00aa11bb22cc33dd44ee55")
    if by == "themselves":
        ann.visit("/withdraw", {})
        assert "1.50 GBP" in ann.page
    else:
        study.manage("erase", ann, "--yes")
    study.route()
    study.run("backup", "backup.zip")
    assert (study.approvals(), "lacks 1 annotator" in study.notes) == (set(), True)
    assert study.payout()[0] == {}
    (study.home / "export.csv").write_text(f"Submission id,Participant id\n1,{ann.id}\n2,other\n")
    assert study.approvals("--ids", "export.csv") == {ann.id}
    sums, name = study.payout("join", "pay", "--bonuses", "--ids", "export.csv")
    assert sums == {ann.id: 0.5}
    study.run("pay", "--paid", name)
    assert [row["owed"] for row in json.loads(study.run("pay", "--json"))] == [0]
    assert ann.id not in study.run("pay")


def test_someone_added_by_email_is_paid_once_even_if_erased(study):
    kim = colleague(study, 2)
    sums, name = study.payout("pay", "--owed")
    assert sums == {"kim@example.com": 1}
    study.route()
    kim.answer()
    study.run("pay", "--paid", name)
    assert study.payout("pay", "--owed")[0] == {"kim@example.com": 0.5}

    told = study.run("annotators", "erase", "kim@example.com", "--yes")
    reference = re.search(r"still owed 0.50 GBP.* (erased-\w+)", told)[1]
    study.route()
    assert study.payout("pay", "--owed")[0] == {reference: 0.5}
    colleague(study, 1)
    assert study.payout("pay", "--owed")[0] == {"kim@example.com": 1}


def test_the_tables_have_the_platforms_ids_and_no_nan(study):
    done(study, "ann-on-prolific")
    colleague(study, 1)
    table = study.run("pay")
    assert ("ann-on-prolific" in table, "nan" in table.lower()) == (True, False)
    rows = json.loads(study.run("pay", "--json", "--from", "2000-01-01"))
    assert [(row["participant_id"], row["earned"]) for row in rows] == [
        *(("ann-on-prolific", 1.5), (None, 0.5))
    ]
    assert "ann-on-prolific" in Dashboard(study.project).words("pay")


@pytest.mark.parametrize(("command", "page"), [("pay", "pay"), ("join status", "joining")])
def test_a_command_shows_the_figures_of_its_page(study, command, page):
    done(study, "ann")
    study.stranger("bob", 1)
    rows = [line.split() for line in study.run(*command.split()).splitlines() if "@" in line]
    said = "".join(Dashboard(study.project).words(page).split())
    assert len(rows) == 2
    assert all("".join(row) in said for row in rows)


def test_the_manager_pays_from_the_dashboard(study):
    done(study, "ann")
    dashboard = Dashboard(study.project)
    assert "approval form ann Copy" in words(dashboard.post("pay", kind="approvals").text)
    page = dashboard.post("pay", kind="bonuses").text
    assert 'href="data:text/csv;charset=utf-8,ann%2C0.50%0A"' in unescape(page)
    after = dashboard.post("pay/record", **hidden_fields(page, "pay/record"))
    assert "as paid: 0.50 GBP to 1 annotator" in words(after.text)
    assert "Nothing to pay" in dashboard.post("pay", kind="bonuses").text


def test_no_more_time_is_paid_than_has_passed(study):
    study.run("set", "pay_per_answer=0", "pay_per_hour=60")
    ann = study.stranger("ann")
    for _ in range(3):
        assert ann.answer(seconds=599)
    study.route()
    assert 9.98 <= study.joined()["ann"]["earned"] < 12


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
