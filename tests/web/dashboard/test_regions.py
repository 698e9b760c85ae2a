"""A project that marks HTML and asks about each region."""

import re

import pytest

from tests.formats.test_spans_and_regions import in_html, part
from tests.web.dashboard.client import Dashboard
from tests.web.dashboard.projects import reconfigure, submit
from tests.web.dashboard.test_project_kinds import every_page

CONFIG = """<View><HyperText name="text" value="$text"/>{}
<HyperTextLabels name="ent" toName="text"><Label value="Thing"/></HyperTextLabels>
<Rating name="stars" toName="text" perRegion="true"/></View>"""


@pytest.mark.parametrize("whole", ["", '<Rating name="overall" toName="text"/>'])
def test_spans_in_html_are_overlaid_and_their_ratings_measured(fresh, run, whole):
    reconfigure(fresh, CONFIG.format(whole), lambda _: {"text": "<p>😀</p><p>The  bus</p>"})
    marked = in_html(6, 9, text="bus") | {"id": "a"}
    rated = ([marked, part("stars", "rating", rating=n) | {"id": "a"}] for n in (2, 4))
    submit(fresh, 1, dict(enumerate(rated, 1)))
    pages = every_page(fresh, run)
    assert re.findall(r">([^<>]*)</mark>", Dashboard(fresh).page("tasks/1")) == ["bus"]
    assert "1 region" not in pages["tasks/1"]
    assert "stars, by region" in pages["agreement"]


@pytest.mark.parametrize("whole", ["", '<Rating name="overall" toName="text"/>'])
def test_answers_on_regions_are_divided_by_a_column_of_their_tasks(fresh, run, whole):
    reconfigure(fresh, CONFIG.format(whole), lambda n: {"text": "<p>bus</p>", "shift": f"s{n % 2}"})
    marked = in_html(0, 3, text="bus") | {"id": "a"}
    for task, stars in enumerate([(1, 5), (2, 2), (5, 1), (4, 4)], 1):
        rated = ([marked, part("stars", "rating", rating=n) | {"id": "a"}] for n in stars)
        submit(fresh, task, dict(enumerate(rated, 1)))
    assert "s0 2 few items 1.00" in Dashboard(fresh).words("agreement?by=shift")
    assert re.search(r"stars by shift.*\ns0 +2 +1.000", run("agreement", "--by", "shift"), re.S)
