import math

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from acal import numbers
from acal.analysis.coefficients import verdict
from acal.analysis.figure import Figure
from acal.analysis.tables import heat_rows
from acal.web.report.charts import HEIGHT, WIDTH, Series, bins, dots, plot, shade
from acal.web.report.environment import environment


def test_numbers_never_overstate():
    shares = [0, 0.001, 0.5, 0.999, 1, None]
    assert list(map(numbers.percent, shares)) == ["0%", "<1%", "50%", ">99%", "100%", numbers.DASH]
    assert [numbers.decimal(-0.001), numbers.decimal(math.nan)] == ["0.00", numbers.DASH]
    assert [numbers.count(1, "item"), numbers.count(1200, "item")] == ["1 item", "1,200 items"]


def test_the_verdict_owns_up_to_few_items_and_wide_intervals():
    assert verdict(Figure(0.9, (0.85, 0.95), 500)).headline == "Agreement is high"
    assert verdict(Figure(0.9, (0.2, 1), 5)).headline == "Too early to judge agreement"
    assert "from low to high" in verdict(Figure(0.6, (0.3, 0.9), 25)).detail


def luminance(colour):
    channels = np.frombuffer(bytes.fromhex(colour), dtype=np.uint8) / 255
    linear = np.where(channels <= 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


def test_text_on_every_shade_has_enough_contrast():
    for value in np.linspace(-1, 1, 201):
        background, text = (rule.split("#")[1] for rule in shade(value).split(";"))
        darker, lighter = sorted([luminance(background), luminance(text * 2)])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, value


def test_lines_share_round_axes_and_skip_what_is_unknown():
    drawing = plot(
        [
            Series("model", [1, 2, 3], [0.32, None, 0.1]),
            Series("prior", [1, 3], [0.3, 0.3], reference=True),
        ]
    )
    assert [tick.text for tick in drawing.x_ticks] == ["1", "2", "3"]
    assert [drawing.y_ticks[end].text for end in (0, -1)] == ["0.10", "0.35"]
    assert [line.path for line in drawing.lines] == ["0,12 100,100", "0,20 100,20"]


@pytest.mark.parametrize(
    ("y", "shown"), [([0.5], "0.500"), ([0], "0.000"), ([math.nan], "Nothing to draw")]
)
def test_a_line_chart_of_one_point_or_none_still_renders(y, shown):
    page = environment().from_string(
        '{% import "figures.html" as draw %}{{ draw.line_chart(series, "JS", "Version") }}'
    )
    html = page.render(series=[Series("<b>", [1], y)])
    assert shown in html
    assert "<b>" not in html


def test_bins_hold_every_finite_value():
    assert [part.size for part in bins([-3, 0, 0.6, 1, 1.1, math.nan], 0, 1, 2)] == [2, 3]


def test_a_heat_map_of_many_labels_keeps_the_most_used_in_order():
    rows = heat_rows(np.diag(np.arange(30)), [str(label) for label in range(30)])
    assert [row.label for row in rows] == [str(label) for label in range(18, 30)]
    assert rows[0].cells[:2] == [(18, 1), (0, 0)]


def test_people_with_the_same_answers_can_all_be_seen_and_camps_stay_apart():
    x = [-3.0] * 8 + [3.0] * 4
    drawn = dots(pd.DataFrame({"annotator_id": "a", "camp": "A", "answers": 1, "x": x, "y": 0.0}))
    spots = np.array([(dot.left, dot.top) for dot in drawn])
    assert pdist(spots).min() > 15
    assert ((spots > 0) & (spots < (WIDTH, HEIGHT))).all()
    assert spots[:8, 0].max() + 200 < spots[8:, 0].min()
    assert [dot.number for dot in drawn] == list(range(1, 13))
