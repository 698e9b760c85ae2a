import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

from acal.web.report.camp_map import HEIGHT, WIDTH, dots


def test_people_with_the_same_answers_can_all_be_seen_and_camps_stay_apart():
    x = [-3.0] * 8 + [3.0] * 4
    drawn = dots(pd.DataFrame({"annotator_id": "a", "camp": "A", "answers": 1, "x": x, "y": 0.0}))
    spots = np.array([(dot.left, dot.top) for dot in drawn])
    assert pdist(spots).min() > 15
    assert ((spots > 0) & (spots < (WIDTH, HEIGHT))).all()
    assert spots[:8, 0].max() + 200 < spots[8:, 0].min()
    assert [dot.number for dot in drawn] == list(range(1, 13))
