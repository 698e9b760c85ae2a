"""The pages say what happened, in the manager's words."""

import json
import re
from datetime import timedelta
from types import SimpleNamespace

import pytest

from acal.campaign.status import Pace
from acal.campaign.team import roster
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError, Action, Do, Note
from acal.labelstudio.users import StudioAccount
from acal.store.rows import now
from acal.web.dashboard.settings_form import TITLES
from tests.campaign.stored import email, give, pairs
from tests.web.dashboard.client import PAGES, Dashboard, hidden_fields, words
from tests.web.dashboard.projects import part, submit

FORCE = '</Choices><Rating name="force" toName="text" maxRating="3"/>'


def edit_config(attached, ending):
    with attached.store() as store:
        version = store.configs.current()
        version.label_config = version.label_config.replace("</Choices>", ending)


@pytest.fixture
def accounts(monkeypatch):
    """Stands in for Label Studio's list of accounts."""
    listed = {n: StudioAccount(email(n), now()) for n in range(1, 6)}
    users = SimpleNamespace(accounts=lambda: listed, emails=lambda: {n: email(n) for n in listed})
    monkeypatch.setenv("ACAL_GATEWAY_PORT", "off")
    monkeypatch.setattr(AttachedProject, "studio", SimpleNamespace(users=users))
    monkeypatch.setattr(roster, "maintain_inboxes", lambda *_: None)


def test_the_browser_names_no_command_or_flag_and_the_terminal_does(fresh, run, accounts):
    run("set", "budget=5", "eligibility_field=language")
    run("annotators", "remove", *map(email, range(1, 5)))
    with fresh.store() as store:
        store.project.passed_at, store.project.training_error = None, "No. Run `acal doctor`."
    dashboard = Dashboard(fresh)
    said = [dashboard.words(path) for path in PAGES]
    said += [
        words(dashboard.post("annotators/add", emails="new@example.com").text),
        words(dashboard.post("annotators/pause", email="new@example.com").text),
        words(dashboard.post("annotators/resume", email=email(1)).text),
    ]
    assert "tick “Invite those" in said[-3]
    assert not re.findall(r"acal [a-z]+ ?[A-Z]{2}|acal (?:up|doctor)| --[a-z]+", " ".join(said))
    assert not [name for name in TITLES if "_" in name and name in " ".join(said)]
    assert "`acal annotators add EMAIL`" in run("status")
    with pytest.raises(AcalError, match="--invite"):
        run("annotators", "add", "new@example.com")


@pytest.mark.parametrize(
    "address", ["carol@example", "carol@example.com.", "carol.@example.com", "a@b..com"]
)
def test_an_address_that_nobody_could_sign_up_with_is_refused(fresh, accounts, address):
    with pytest.raises(AcalError, match="is not an email address"):
        roster.add_annotators(fresh, [address], invite=True)
    assert roster.add_annotators(fresh, ["o'neil+acal@mail.example.co.uk"], invite=True) == []


def test_a_paused_person_in_an_added_list_stays_paused(fresh, run, accounts):
    run("annotators", "pause", email(1))
    told = words(Dashboard(fresh).post("annotators/add", emails=f"{email(1)} {email(5)}").text)
    assert f"Added {email(5)}." in told
    assert f"Still paused, until you resume them: {email(1)}." in told
    assert "is paused, and stays so" in run("annotators", "add", email(1))
    assert [one.status for one in fresh.campaign().annotators] == ["paused", *["active"] * 4]


def test_every_page_that_counts_answers_says_which_it_does_not(fresh, run):
    edit_config(fresh, FORCE)
    give(fresh, 1, {1: "Neutral", 2: "Pointed", 3: "Neutral"})
    give(fresh, 2, {2: "Neutral"})
    submit(fresh, 3, {2: [part("tone", "choices", choices=["Neutral"])]})
    submit(fresh, 3, {3: [part("force", "rating", rating=2)]})
    run("annotators", "set", email(1), "--leave-out")
    run("tasks", "discard", 2)
    dashboard, left_out = Dashboard(fresh), f"{email(1)}, with 1 answer."
    counting = ("annotators", "agreement", "agreement/log", "model", "tasks", "balance", "export")
    for path in ("", "adjudication", *counting):
        said = dashboard.words(f"{path}?question=force")
        assert left_out in said, path
        assert "1 answer on discarded or deleted tasks" in said, path
        assert not path or "Of 4 answers, 1 have a label for force" in said, path
    assert left_out in run("status")


def test_a_format_for_one_question_can_be_had_with_two(fresh):
    edit_config(fresh, FORCE)
    give(fresh, 1, {1: "Neutral", 2: "Pointed"})
    dashboard = Dashboard(fresh)
    assert "--question" not in words(dashboard.post("export", format="crowd-kit").text)
    assert len(dashboard.post("export", format="crowd-kit", question="tone").text.split()) == 3


def test_lists_and_cards_show_the_label_and_every_answer(fresh, run):
    run("set", "irr_percent=100")
    give(fresh, 21, {1: "Neutral", 2: None, 3: "Neutral"}, random=True)
    give(fresh, 21, {4: "Pointed"})
    dashboard = Dashboard(fresh)
    assert all(email(n) in dashboard.words("adjudication") for n in (1, 2, 3, 4))
    for query in ("%2321", "task+21", "21"):
        assert re.findall(r">Task (\d+)<", dashboard.page(f"tasks?q={query}"))[0] == "21"
    run("tasks", "decide", 21, "Friendly")
    assert "final label: Friendly" in dashboard.words("tasks?view=decided")
    run("tasks", "discard", 21)
    assert re.search(r"Neutral .2, Pointed .1", dashboard.words("tasks?view=discarded"))


def test_a_stale_tab_cannot_replace_a_newer_decision(fresh, run):
    dashboard = Dashboard(fresh)
    stale = hidden_fields(dashboard.page("tasks/1"), "tasks/decide")
    run("tasks", "decide", 1, "Pointed")
    for verdict in ("undo", "disagreement", "discard", "final"):
        page = dashboard.post("tasks/decide", verdict=verdict, **stale, **{"label:tone": "Neutral"})
        assert "has changed since that page was shown" in page.text
    assert json.loads(run("tasks", "show", 1, "--json"))["final_labels"] == {"tone": "Pointed"}
    current = hidden_fields(page.text, "tasks/decide")
    assert "undecided again" in dashboard.post("tasks/decide", verdict="undo", **current).text


def test_a_decision_and_work_assigned_by_hand_return_with_a_restored_task(fresh, run):
    run("tasks", "assign", 7, email(1), email(2), email(3))
    run("tasks", "withdraw", 7, email(3))
    run("tasks", "decide", 7, "--disagreement")
    run("tasks", "discard", 7)
    run("annotators", "pause", email(2))
    assert f"could not go back to {email(2)}" in run("tasks", "restore", 7)
    assert pairs(fresh, pinned=True) == {(7, 1)}
    assert json.loads(run("tasks", "show", 7, "--json"))["verdict"] == "disagreement"


def test_days_in_the_wrong_order_keep_the_form(fresh):
    dashboard = Dashboard(fresh)
    page = dashboard.http.get(f"{dashboard.base}pay?from=2026-03-14&to=2026-03-01").text
    assert "Swap them" in page
    assert 'name="from" value="2026-03-14"' in page


def test_minutes_of_work_are_not_scaled_up_to_a_day():
    early, later = Pace(76, timedelta(minutes=5)), Pace(300, timedelta(days=3))
    assert (str(early), early.per("day"), early.finish(5000)) == ("15 answers a minute", 76, None)
    assert early.finish(76) - now() == pytest.approx(early.span, abs=timedelta(seconds=5))
    assert str(later) == "100 answers a day"
    assert (later.finish(5050) - now()).days == 50


def test_the_pair_map_gives_that_pairs_kappa(fresh):
    for task, labels in enumerate(("NN", "NN", "PP", "NP"), 1):
        names = ({"N": "Neutral", "P": "Pointed"}[letter] for letter in labels)
        give(fresh, task, dict(enumerate(names, 1)))
    assert re.search(
        r"0.50 .*75%", Dashboard(fresh).words("agreement").partition("Compare")[2][:200]
    )


@pytest.mark.slow
def test_the_model_page_tells_of_training_and_of_versions_with_other_labels(underway):
    dashboard = Dashboard(underway)
    assert "Version v0001 was finished" in dashboard.words("model")
    assert "data-soon" in dashboard.post("train", back=f"{dashboard.base}model").text
    edit_config(underway, '<Choice value="Warm"/></Choices>')
    assert "Not shown: 1 earlier version" in dashboard.words("model")
    assert "No model that knows the present labels" in dashboard.words("tasks/1")


def test_a_stored_notice_leads_to_the_button_for_its_command(fresh):
    with fresh.store() as store:
        fix = Do("Take new pseudonyms before you publish", Action.NEW_PSEUDONYMS)
        store.recovery.notify("pseudonym-key", Note("The key was shown.", fix))
    dashboard, key = Dashboard(fresh), fresh.pseudonym_key
    assert "The key was shown. Take new pseudonyms before you publish." in dashboard.words("")
    assert "The key was shown" not in dashboard.post("rekey", confirmed=1).text
    assert fresh.pseudonym_key != key
