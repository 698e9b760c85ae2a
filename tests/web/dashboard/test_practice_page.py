"""Setting practice and a pilot up for strangers, without leaving the dashboard."""

from tests.web.dashboard.client import Dashboard, words

TABLE = {"file": ("practice.csv", "text,tone,explanation\nNoted.,Neutral|Pointed,People differ.")}


def test_the_pass_mark_is_set_beside_the_practice_tasks(fresh):
    dashboard = Dashboard(fresh)
    assert (
        "practice#pass-mark"
        in dashboard.post("practice/upload", TABLE, back=dashboard.base + "practice").text
    )
    refused = words(dashboard.post("practice/pass-mark", percent=120).text)
    assert "Not done" in refused
    assert "practice_pass" not in refused
    assert "Nobody can fail" in dashboard.words("practice")
    dashboard.post("practice/pass-mark", percent=80)
    assert "must get 1 right" in dashboard.words("practice")
    dashboard.post("practice/pass-mark", percent="")
    assert "Nobody can fail" in dashboard.words("practice")


def test_practice_leads_on_to_the_cost_until_the_campaign_starts(fresh, run):
    dashboard = Dashboard(fresh)
    assert "Next: see the cost" not in dashboard.words("practice")
    run("pause")
    assert "Next: see the cost" in dashboard.words("practice")


def test_a_pilot_says_that_it_waits_for_people_to_join(fresh, run):
    run("pilot", 3)
    dashboard = Dashboard(fresh)
    assert "free seats" not in dashboard.words("pilot")
    dashboard.post("joining/open", consent="I agree.", seats=3)
    assert "waits until at least 3 annotators have answered" in dashboard.words("pilot")
