import numpy as np
import pandas as pd
import pytest

from acal.analysis.camps import find_camps
from acal.cli.demo.samples import (
    image_script,
    preference_script,
    sample_script,
    script_of,
    systems_script,
)
from acal.data.results import chosen_values
from acal.formats.reader import read


def test_the_samples_panel_disagrees_by_leaning():
    sample = sample_script()
    labels = pd.DataFrame(
        {n: {i: a["tone"] for i, a in own.items()} for n, own in sample.answers.items()}
    )
    assert len({task["text"] for task in sample.tasks.values()}) == 200
    assert 0.4 < (labels.nunique(axis=1) > 1).mean() < 0.9
    pointed = (labels == "Pointed").mean()
    assert pointed["simulated-wary"] > 2 * pointed["simulated-charitable"]


@pytest.mark.parametrize("seed", range(3))
def test_the_default_sample_has_two_camps_and_two_systems_that_annotators_cannot_see(seed):
    script, rng = systems_script(seed), np.random.default_rng(seed)
    table = pd.DataFrame(
        {"item_id": item, "annotator_id": name, "label": script.answers[name][item]["tone"], **data}
        for item, data in script.tasks.items()
        for name in rng.choice(list(script.answers), 3, replace=False)
    )
    pointed = (table["label"] == "Pointed").groupby(table["system"]).mean()
    assert pointed["old assistant"] > pointed["new assistant"] + 0.1
    camps = find_camps(read(table.drop(columns="system"))).camps
    assert [len({name.split("-")[1] for name in camp.annotators}) for camp in camps] == [1, 1]
    assert "system" not in script.config.shown_data(script.tasks["0"])


def test_a_replay_keeps_each_persons_own_labels_and_any_text_stays_text():
    table = pd.DataFrame(
        {
            "item_id": ["007", "007", "7", "8"],
            "annotator_id": ["A b", "a-b", "A b", "A b"],
            "label": ['<"yes">', "no & never", "no & never", "no & never"],
            "text": ["$one", "$one", "two", "three"],
        }
    )
    script = script_of(read(table), "table", most_tasks=2)
    assert script.tasks == {"007": {"text": "$one"}, "7": {"text": "two"}}
    assert set(script.config.questions()[0].labels) == {'<"yes">', "no & never"}
    assert script.answers == {
        "a-b": {"007": {"label": '<"yes">'}, "7": {"label": "no & never"}},
        "a-b-1": {"007": {"label": "no & never"}},
    }


@pytest.mark.parametrize("make", [preference_script, image_script])
def test_a_samples_tasks_differ_and_its_answers_fit_its_config(make):
    script = make()
    script.config.check()
    assert len(set(map(script.config.appearance, script.tasks.values()))) == 120
    for own in script.answers.values():
        assert own.keys() == script.tasks.keys()
        for answer in own.values():
            assert script.config.answers(chosen_values(script.config.result(answer))) == answer
