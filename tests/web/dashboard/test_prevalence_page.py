import re

import pytest

from tests.campaign.stored import give
from tests.campaign.stored_campaign import stored_campaign
from tests.web.dashboard.client import Dashboard
from tests.web.dashboard.projects import reconfigure


def labelled(home, pointed, project=1, **settings):
    """Of 100 of its 120 tasks, all three people find those of `pointed` pointed."""
    attached = stored_campaign(home, 120, 3, settings, project)
    config = attached.campaign().config.xml
    first = 120 * (project - 1)

    def data(number):
        return {"text": f"Text {number}", "system": ("old", "<b>new")[number % 2]}

    reconfigure(attached, config, data)
    for task in range(1, 101):
        label = "Pointed" if task in pointed else "Neutral"
        people = range(3 * project - 2, 3 * project + 1)
        give(attached, first + task, dict.fromkeys(people, label), random=True)
    return attached


def test_the_overview_opens_with_prevalence_and_gives_no_raw_shares(tmp_path):
    dashboard = Dashboard(labelled(tmp_path, range(1, 26)))
    seen = dashboard.words("")
    assert re.search(r'Pause routing Over the pool of 120 items, 75.0% \(.*?"Neutral", 25.0%', seen)
    assert '"Pointed" on 25.0%' in seen
    assert ("Label balance" in seen, "Tasks labelled 100 of 120" in seen) == (False, True)


@pytest.mark.parametrize(("column", "has_parts"), [("system", True), ("absent", False)])
def test_with_the_pool_as_its_goal_it_shows_the_margin_and_the_parts(tmp_path, column, has_parts):
    attached = labelled(tmp_path, range(1, 50, 2), goal="pool", margin=5, margin_by=column)
    seen = Dashboard(attached).words("")
    assert "The goal is a margin of 5 points" in seen
    assert ("<b>new 50.0%" in seen, "Tasks sampled 100 They" in seen) == (has_parts, True)
    assert "equal overlap" not in seen.lower()


def test_a_finished_campaign_offers_to_repeat_itself(fresh):
    link = '/repeat">Repeat this campaign'
    assert link not in Dashboard(fresh).page("")
    with fresh.store() as store:
        store.project.finished = "The budget is spent."
    assert link in Dashboard(fresh).page("")


def test_the_page_compares_parts_and_says_what_it_cannot_go_by(tmp_path):
    dashboard = Dashboard(labelled(tmp_path, range(1, 50, 2)))
    assert '<option value="system">' in dashboard.page("prevalence")
    assert "<b>new" not in dashboard.page("prevalence?by=system")
    seen = dashboard.words("prevalence?by=system&label=Pointed")
    assert re.search(r'"Pointed" <b>new 50.0% .* old 0.0% .* old less <b>new clear -50.0', seen)
    seen = dashboard.words("prevalence?by=moon&against=99")
    assert ("nothing called 'moon'" in seen, "Over the pool of 120 items" in seen) == (True, True)


def test_two_projects_are_compared_from_the_earlier_to_the_later(tmp_path):
    march, april = labelled(tmp_path, range(1, 21)), labelled(tmp_path, range(1, 61), project=2)
    for attached, title in ((march, "March"), (april, "April")):
        with attached.store() as store:
            store.project.title = title
    for attached, other in ((march, 2), (april, 1)):
        seen = Dashboard(attached).words(f"prevalence?against={other}")
        assert re.search(r"was 20.0% \S+ to \S+ in March and is 60.0% \S+ to \S+ in April", seen)
        assert "The same people labelled both" in seen
