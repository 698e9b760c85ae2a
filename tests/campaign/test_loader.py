import pandas as pd
import pytest

from acal.campaign import loader
from acal.campaign.exports import complete_annotations
from acal.campaign.results import campaign_annotations
from acal.campaign.workspace import Workspace
from acal.store.assignments import State
from acal.store.rows import now
from tests.campaign.stored_campaign import add_answer, answer_tasks, stored_campaign


@pytest.mark.parametrize("saving", [False, True])
def test_loading_only_what_changed_gives_what_loading_everything_does(
    tmp_path, monkeypatch, saving
):
    monkeypatch.setattr(loader, "CHANGES_WORTH_SAVING", 1 if saving else 10**6)
    attached = stored_campaign(tmp_path, 12, 4)

    def change(store, step):
        if step == 0:
            store.answers.all()[0].deleted = True
        elif step == 1:
            store.assignments.in_state(State.ANSWERED)[0].state = State.WITHDRAWN
            store.answers.all()[-1].choices = '{"tone": ["Pointed"]}'
        else:
            store.annotators.delete(store.annotators.all()[0])

    for step in range(3):
        answer_tasks(attached, range(4 * step, 4 * step + 4))
        attached.save_tables()
        with Workspace(tmp_path).project().store() as elsewhere:
            change(elsewhere, step)
        warm, cold = attached.campaign(), Workspace(tmp_path).project().campaign()
        with attached.store() as store:
            assert (store.frames.get("answers") is not None) == saving
            store.frames.erase()
        whole = Workspace(tmp_path).project().campaign()
        for loaded in (warm, cold):
            pd.testing.assert_frame_equal(loaded.answers, whole.answers)
            pd.testing.assert_frame_equal(loaded.assignments, whole.assignments)
            assert loaded.readings == whole.readings


def test_answers_with_the_same_label_each_keep_their_own_words_in_an_export(tmp_path):
    attached = stored_campaign(tmp_path, 1, 4)
    with attached.store() as store:
        for annotator, label in enumerate(("Neutral", "Neutral", "Neutral", "Pointed"), 1):
            add_answer(store, 1, annotator, label)
        second = store.answers.all()[1]
        typed = {"from_name": "why", "type": "textarea", "value": {"text": ["It is curt."]}}
        second.result = [*second.result, typed]
    rows = complete_annotations(attached).rows("tone").sort_values("annotator_id")
    assert rows["label"].tolist() == ["Neutral", "Neutral", "Neutral", "Pointed"]
    assert rows["rationale"].tolist() == ["", "It is curt.", "", ""]


def test_an_option_added_later_was_not_declined_by_earlier_answers(tmp_path):
    def config(*options):
        choices = "".join(f'<Choice value="{option}"/>' for option in options)
        control = f'<Choices name="tone" toName="text" choice="multiple">{choices}</Choices>'
        return f'<View><Text name="text" value="$text"/>{control}</View>'

    attached = stored_campaign(tmp_path, 1, 1)
    answer_tasks(attached, range(1), each=1)
    with attached.store() as store:
        store.configs.current().label_config = config("Rude")
        later = config("Rude", "Witty")
        store.configs.add(later, "", now())
    table = campaign_annotations(attached.campaign()).table
    assert dict(zip(table["question"], table["label"], strict=True)) == {"tone.Rude": "no"}
