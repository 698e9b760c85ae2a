"""The settings form with its preview, and the pilot's buttons."""

import json
import re

from tests.campaign.stored import everything, give, pairs, plan
from tests.web.dashboard.client import PAGES, Dashboard, hidden_fields, words


def test_an_edit_after_the_preview_is_previewed_again_and_then_kept(fresh):
    before, dashboard = everything(fresh), Dashboard(fresh)
    first = dashboard.post("settings", budget="77")
    edited = {"budget": "77", "daily_cap": "9"}
    second = dashboard.post("settings/apply", **hidden_fields(first.text, "settings"), **edited)
    assert "from auto to 77 Daily cap from off to 9" in words(second.text)
    assert everything(fresh) == before
    dashboard.post("settings/apply", **hidden_fields(second.text, "settings"), **edited)
    assert (fresh.settings.budget, fresh.settings.daily_cap) == (77, 9)

    # Going back asks for the preview's address, which posts nothing.
    assert second.request.method == "GET"
    assert "in force already" in dashboard.http.get(second.url).text


def test_a_refusal_calls_each_setting_by_its_title(fresh):
    dashboard = Dashboard(fresh)

    def refusal(query):
        return words(dashboard.http.get(f"{dashboard.base}settings?preview=1&{query}").text)

    assert "“Fewest answers a task” (9) is above “Most answers a task”" in refusal(
        "min_annotations=9"
    )
    assert "The setting “Daily cap” = 'x' is not valid" in refusal("daily_cap=x")


def test_a_preview_shows_the_take_backs_and_the_pilot_that_apply_brings(fresh, run):
    dashboard = Dashboard(fresh)
    assert "with 20 for pilots" in dashboard.words("pilot?tasks=5")
    plan(fresh)
    in_inboxes = len(pairs(fresh, 1))
    said = dashboard.words("pilot?tasks=5")
    taken = int(re.search(r"takes (\d+) tasks back", said)[1])
    assert in_inboxes - 20 <= taken <= in_inboxes
    assert "Taken back from" in run("set", "pilot_tasks=5", "--dry-run")


def test_a_pilot_after_a_round_has_its_own_agreement_and_can_be_run_again(fresh, run):
    for task in range(1, 6):
        give(fresh, task, {1: "Neutral", 2: "Pointed"}, random=True)
    dashboard = Dashboard(fresh)
    assert "A pilot of 2 tasks starts now" in dashboard.post("pilot/start", tasks=2).text
    plan(fresh)
    assert "0 of 8 answers on 2 tasks" in dashboard.words("")
    dashboard.post("pause")
    assert "The pilot goes on" in dashboard.post("resume").text
    for task, annotator in pairs(fresh):
        give(fresh, task, {annotator: "Friendly"})
    plan(fresh)
    assert "The pilot is complete" in dashboard.words("pilot")
    assert "same answer 100% of the time" in dashboard.words("agreement")
    assert "same answer 0% of the time" in dashboard.words("agreement?of=campaign")
    assert "8 of 8 answers" in run("status")

    dashboard.post("pilot/start", tasks=2)
    assert json.loads(run("status", "--json"))["state"] == "pilot"
    assert "on the pilot's tasks. No item has two or more answers." in dashboard.words("")
    assert "The pilot is over" in dashboard.post("pilot/end").text


def test_a_pilots_pages_say_what_the_budget_lacks_and_what_follows(fresh, run):
    run("set", "budget=8")
    dashboard, short = Dashboard(fresh), "needs 32 answers more than the budget"
    assert short in dashboard.words("pilot?tasks=10")
    assert words(dashboard.post("pilot/start", tasks=10).text).count(short) == 1
    plan(fresh)
    assert (short in dashboard.words("pilot"), short in dashboard.words("")) == (True, True)
    assert "0 of 40 answers on 10 tasks" in dashboard.words("")

    run("set", "budget=100")
    plan(fresh)
    assert "The round after the pilot would make" in dashboard.words("settings?preview=1")


def test_a_preview_waits_for_those_who_will_take_the_free_seats(fresh, run):
    dashboard = Dashboard(fresh)
    run("annotators", "pause", *(one.email for one in fresh.campaign().annotators))
    assert "no further round" in dashboard.words("settings?preview=1")
    dashboard.post("joining/open", consent="I agree.", seats=3)
    for page in ("settings?preview=1", "pilot?tasks=5"):
        said = dashboard.words(page)
        assert "no further round" not in said
        assert "can give nobody a task" not in said
    assert "3 free seats, and people get their tasks" in dashboard.words("settings?preview=1")


def test_no_page_runs_two_sentences_together(fresh, run):
    run("pilot", 2)
    plan(fresh)
    for task, annotator in pairs(fresh):
        give(fresh, task, {annotator: "Friendly"})
    plan(fresh)
    dashboard = Dashboard(fresh)
    assert "on 2 tasks. Routing waits" in dashboard.words("pilot")
    for path in PAGES:
        page = dashboard.page(path).partition("<main")[2]
        in_lines = re.sub(r"</?(a|b|code|span)\b[^>]*>", "", page)
        assert not re.findall(r"[a-z\d][.,;][A-Z][a-z]", words(f"<main{in_lines}")), path
