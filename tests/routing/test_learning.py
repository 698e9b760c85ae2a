import numpy as np
import pytest

from acal.campaign.collected import current
from acal.campaign.holdout import holdout
from acal.campaign.snapshot import bare_snapshot
from acal.routing.learning.job import learn
from acal.routing.learning.training import is_due, lesson
from acal.store.tables import Answer, Member, Status, Task
from benchmarks.stored_campaign import add_answer, answer_tasks, stored_campaign


@pytest.fixture
def campaign(tmp_path):
    return stored_campaign(tmp_path, 60, 4, {"irr_percent": 20})


def taught(campaign):
    (votes,) = lesson(campaign, current(campaign)).votes
    return votes


def test_neither_the_model_nor_a_strategy_sees_a_test_task_or_its_twin(campaign):
    answer_tasks(campaign, range(60))
    test_set, pool = current(campaign).test_set, current(campaign).pool
    tested, twin = int(np.argmax(test_set)), int(np.argmin(test_set))
    with campaign.ledger() as ledger:
        ledger.get(Task, pool.task_id(twin)).data = {"text": pool.texts[tested][0]}

    allowed = set(np.flatnonzero(~test_set)) - {twin}
    assert 0 < len(allowed) < 59
    assert set(taught(campaign).item) == allowed
    with campaign.ledger() as ledger:
        assert (
            set(bare_snapshot(ledger, current(campaign), campaign.settings).votes.item) == allowed
        )


def test_an_importers_labels_teach_as_nobodys_and_a_left_out_persons_not_at_all(campaign):
    task = current(campaign).pool.task_id(int(np.argmin(current(campaign).test_set)))
    with campaign.ledger() as ledger:
        importer, left_out, person, _ = ledger.find(Member)
        importer.status, left_out.left_out = Status.IMPORTER, True
        for member, label in ((importer, "Friendly"), (left_out, "Neutral"), (person, "Pointed")):
            add_answer(ledger, task, member.id, label)

    votes = taught(campaign)
    voters = [votes.annotator_ids[annotator] for annotator in votes.annotator]
    assert dict(zip(voters, votes.label, strict=True)) == {"user-3": 2, "imported-0": 0}
    assert lesson(campaign, current(campaign)).team == ["user-3", "user-4"]


def test_a_version_is_trained_when_enough_is_new_or_at_the_end(campaign):
    def due(finished=False):
        return is_due(campaign, lesson(campaign, current(campaign)), finished)

    answer_tasks(campaign, range(4))
    assert (due(), due(finished=True)) == (False, True)
    answer_tasks(campaign, range(4, 40))
    learn(campaign)
    assert (campaign.versions.names(), due(finished=True)) == (["v0001"], False)

    with campaign.ledger() as ledger:
        for answer in ledger.find(Answer, 9):
            answer.choices = '{"tone": ["Pointed"]}'
    assert (due(), due(finished=True)) == (False, True)
    answer_tasks(campaign, range(40, 60))
    assert due()


def test_a_larger_sample_puts_no_trained_task_into_the_evaluation(campaign):
    campaign.workspace.settings_file.change(campaign.id, {"irr_percent": 10})
    answer_tasks(campaign, range(60))
    learn(campaign)
    trained = set(np.array(taught(campaign).item_ids)[taught(campaign).item])
    campaign.workspace.settings_file.change(campaign.id, {"irr_percent": 100})

    collected = current(campaign)
    test_set = set(np.array(collected.pool.item_ids)[collected.test_set])
    assert test_set & trained
    assert set(holdout(campaign).annotations.items.index) == test_set - trained
