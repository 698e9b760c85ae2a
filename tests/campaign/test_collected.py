import pandas as pd

from acal.campaign.collected import current
from acal.campaign.results import project_annotations
from acal.campaign.workspace import Workspace
from acal.store.tables import Answer, Assignment, ConfigVersion, Member, now
from acal.strategies.snapshot import PairState
from benchmarks.stored_campaign import answer_tasks, stored_campaign


def test_loading_only_what_changed_gives_what_loading_everything_does(tmp_path):
    campaign = stored_campaign(tmp_path, 12, 4)

    def change(ledger, step):
        if step == 0:
            ledger.first(Answer).deleted = True
        elif step == 1:
            ledger.first(Assignment).state = PairState.WITHDRAWN
            ledger.flush()
            ledger.find(Answer)[-1].choices = '{"tone": ["Pointed"]}'
        else:
            ledger.remove(Member, id=ledger.first(Member).id)

    for step in range(3):
        answer_tasks(campaign, range(4 * step, 4 * step + 4))
        current(campaign)
        with Workspace(tmp_path).campaign().ledger() as elsewhere:
            change(elsewhere, step)
        warm, cold = current(campaign), current(Workspace(tmp_path).campaign())
        pd.testing.assert_frame_equal(warm.answers, cold.answers)
        pd.testing.assert_frame_equal(warm.assignments, cold.assignments)
        assert warm.readings == cold.readings


def test_an_option_added_later_was_not_declined_by_earlier_answers(tmp_path):
    def config(*options):
        choices = "".join(f'<Choice value="{option}"/>' for option in options)
        control = f'<Choices name="tone" toName="text" choice="multiple">{choices}</Choices>'
        return f'<View><Text name="text" value="$text"/>{control}</View>'

    campaign = stored_campaign(tmp_path, 1, 1)
    answer_tasks(campaign, range(1), each=1)
    with campaign.ledger() as ledger:
        ledger.first(ConfigVersion).label_config = config("Rude")
        later = config("Rude", "Witty")
        ledger.add(ConfigVersion(number=2, label_config=later, instructions="", since=now()))
        ledger.project.config_version = 2
    table = project_annotations(campaign).table
    assert dict(zip(table["question"], table["label"], strict=True)) == {"tone.Rude": "no"}
