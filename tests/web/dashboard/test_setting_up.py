"""The parts of the browser's set-up that need no Label Studio."""

import json
import re

from acal.store.annotators import Status
from tests.campaign.stored import everything, give, pairs, plan
from tests.campaign.stored_campaign import stored_campaign
from tests.web.dashboard.client import Dashboard, hidden_fields, words


def test_an_import_is_shown_first_and_can_be_read_by_another_column(fresh):
    before, dashboard = everything(fresh), Dashboard(fresh)
    file = {"file": ("../more tasks.csv", b"text,note\nFirst one,Another text\n,\n")}
    page = dashboard.post("import/upload", file).text
    assert re.search("more tasks.csv holds 1 task .* First one", words(page))
    again = words(
        dashboard.post("import", column="text=note", **hidden_fields(page, "import")).text
    )
    assert ("Another text" in again, "First one" in again) == (True, False)
    refusal = words(dashboard.post("import/upload", {"file": ("empty.csv", b"")}).text)
    assert ("empty.csv" in refusal, "acal-upload" in refusal) == (True, False)
    assert "Choose it again" in dashboard.post("import", **hidden_fields(page, "import")).text
    assert everything(fresh) == before


def test_links_offered_to_a_project_of_texts_lead_to_the_picker(fresh):
    file = {"file": ("links.csv", b"id,url\nn1,https://example.com/a.png\n")}
    dashboard = Dashboard(fresh)
    page = dashboard.post("import/upload", file).text
    assert re.search("Choose the column .* Column for text .* url https://example", words(page))
    assert "Import 1 task" not in words(page)
    forced = dashboard.post("import", column="", **{"import": 1}, **hidden_fields(page, "import"))
    assert "Not done. links.csv: cannot tell which column" in words(forced.text)
    again = dashboard.post("import", column="text=url", **hidden_fields(page, "import"))
    assert re.search("holds 1 task .* https://example.com/a.png", words(again.text))


def test_a_campaign_starts_with_the_pilot_whose_cost_was_shown(fresh, run):
    run("pause")
    dashboard = Dashboard(fresh)
    assert "Go on setting it up" in dashboard.words("")
    page = dashboard.post("start", pilot_tasks=3).text
    assert "and the pilot 12" in words(page)
    dashboard.post("start", start=1, pilot_tasks=3, **hidden_fields(page, "start"))
    plan(fresh)
    assert (json.loads(run("status", "--json"))["state"], len(pairs(fresh))) == ("pilot", 12)


def test_a_campaign_learns_from_an_earlier_one_until_told_to_forget(fresh):
    give(fresh, 1, {1: "Neutral", 2: "Pointed"})
    later = stored_campaign(fresh.workspace.home, 5, 2, project=2)
    dashboard = Dashboard(later)
    assert "Learn from its 2 answers" in dashboard.words("annotators")
    assert "Remembered 2 answers" in dashboard.post("annotators/remember", project=1).text
    assert "Learning from project 1" in dashboard.words("annotators")
    dashboard.post("annotators/forget")
    assert not later.campaign().history


def test_an_earlier_campaigns_strangers_are_not_offered_to_a_new_one(fresh):
    with fresh.store() as store:
        store.annotators.add("annotator-1@acal.invalid", 91, Status.ACTIVE)
        store.annotators.add("colleague@example.com", 92, Status.ACTIVE)
    said = Dashboard(stored_campaign(fresh.workspace.home, 5, 4, project=2)).words("annotators")
    assert ("colleague@example.com" in said, "acal.invalid" in said) == (True, False)
