"""What is called most contested is ranked by the estimate, wherever it is listed."""

import re

from tests.campaign.stored import give
from tests.campaign.stored_campaign import stored_campaign
from tests.web.dashboard.client import Dashboard


def test_a_tie_that_one_contrary_person_made_ranks_below_a_real_split(tmp_path, monkeypatch, acal):
    attached = stored_campaign(tmp_path, 42, 8, {"irr_percent": 0})
    monkeypatch.chdir(tmp_path)
    for task in range(1, 41):
        usual = ("Neutral", "Friendly")[task % 2]
        give(attached, task, {**dict.fromkeys(range(1, 8), usual), 8: "Pointed"})
    give(attached, 41, {1: "Neutral", 8: "Pointed"})
    # Five of the eight would say Neutral here, and seven on task 41.
    give(attached, 42, {person: "Neutral" if person < 6 else "Pointed" for person in range(1, 8)})

    assert re.findall(r">Task (\d+)<", Dashboard(attached).page("tasks"))[0] == "42"
    assert acal("report", "-o", "report.html").status == 0
    listed = (tmp_path / "report.html").read_text().partition("The most contested")[2]
    assert re.search(r"Item (\d+) &middot; estimated: (\w+) (\d+)%", listed).groups() == (
        "42",
        "Neutral",
        "63",
    )
