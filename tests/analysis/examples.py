"""Small data sets for tests, written as a string per annotator with a dot for no answer."""

import numpy as np
import pandas as pd
from hypothesis import strategies

from acal.data.annotations import Annotations
from acal.data.questions import Question


def from_raters(raters, labels="123", scale="nominal", attributes=None):
    people = [f"annotator-{number + 1}" for number in range(len(raters))]
    rows = [
        (f"item-{item}", person, "label", label)
        for person, answers in zip(people, raters, strict=True)
        for item, label in enumerate(answers)
        if label != "."
    ]
    items = [f"item-{item}" for item in range(len(raters[0]))]
    return Annotations(
        pd.DataFrame(rows, columns=["item_id", "annotator_id", "question", "label"]),
        (Question("label", tuple(labels), scale),),
        pd.DataFrame({"text": [f"The text of {item}" for item in items]}, index=items),
        pd.DataFrame(attributes, index=people),
        text_columns=("text",),
    )


def simulated_raters(seed, people=4, items=30, labels="123", skill=0.6, missing=0.0):
    """Each answer is the item's own label with probability `skill`, and otherwise a guess."""
    rng = np.random.default_rng(seed)
    own = rng.choice(list(labels), items)
    shape = (people, items)
    answers = np.where(rng.random(shape) < skill, own, rng.choice(list(labels), shape))
    return ["".join(row) for row in np.where(rng.random(shape) < missing, ".", answers)]


def as_matrix(raters):
    return np.array([[np.nan if label == "." else int(label) for label in row] for row in raters])


@strategies.composite
def rater_strings(draw, alphabet="1235.", most_people=5):
    items = draw(strategies.integers(1, 12))
    answers = strategies.text(alphabet, min_size=items, max_size=items)
    return draw(strategies.lists(answers, min_size=2, max_size=most_people))


def write_table(annotations, path):
    """Save as the plain table, with texts."""
    table = annotations.table.join(annotations.items, on="item_id")
    table.to_csv(path, index=False)
    return path


def even_predictions(annotations):
    labels = annotations.question().labels
    table = pd.DataFrame(1 / len(labels), index=annotations.items.index, columns=labels)
    return table.rename_axis("item_id").reset_index()
