"""What is called most contested is ranked by the estimate, wherever it is listed."""

import re

import numpy as np
import pandas as pd
import pytest

from acal.api import read
from acal.web.report.document import render_report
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


@pytest.mark.parametrize(("items", "people"), [(2_500, 2_500), (26_000, 12)])
def test_a_large_file_still_lists_its_most_split_items(items, people):
    rng = np.random.default_rng(0)
    label = np.where(rng.random((items, 4)) < 0.1, 1 - np.arange(items)[:, None] % 2, 0)
    label[1::2], label[:, :3] = 1, np.arange(items)[:, None] % 2
    label[[700, 2_400]] = [0, 1, 0, 1]
    item = np.repeat(np.arange(items), 4)
    who = (item + np.tile(np.arange(4), items)) % people
    rows = {"item_id": item, "annotator_id": who, "label": np.array(["no", "yes"])[label.ravel()]}
    html = render_report(read(pd.DataFrame(rows)), pseudonym_key="key")
    assert set(re.findall(r"Item (\d+) &middot; estimated", html)[:2]) == {"700", "2400"}
