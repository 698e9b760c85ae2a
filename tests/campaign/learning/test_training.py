import numpy as np
import pytest

from acal.campaign.learning.job import learn
from acal.campaign.learning.scores import campaign_estimator
from acal.campaign.learning.training import is_due, training_set
from acal.campaign.learning.versions import score_model
from acal.campaign.snapshot import bare_snapshot
from acal.campaign.workspace import Workspace
from acal.store.annotators import Status
from tests.campaign.stored_campaign import add_answer, answer_tasks, stored_campaign
from tests.release.recording import HALF_DONE


@pytest.fixture
def attached(tmp_path):
    return stored_campaign(tmp_path, 60, 4, {"irr_percent": 20})


def taught(attached):
    (votes,) = training_set(attached.campaign()).votes
    return votes


def test_neither_the_model_nor_a_strategy_sees_a_test_task_or_its_twin(attached):
    answer_tasks(attached, range(60))
    test_set, pool = attached.campaign().test_set, attached.campaign().pool
    tested, twin = int(np.argmax(test_set)), int(np.argmin(test_set))
    with attached.store() as store:
        store.tasks.get(pool.task_id(twin)).data = {"text": pool.texts[tested][0]}

    allowed = set(np.flatnonzero(~test_set)) - {twin}
    assert 0 < len(allowed) < 59
    assert set(taught(attached).item) == allowed
    assert set(bare_snapshot(attached.campaign()).votes.item) == allowed


def test_an_importers_labels_teach_as_nobodys_and_a_left_out_persons_not_at_all(attached):
    task = attached.campaign().pool.task_id(int(np.argmin(attached.campaign().test_set)))
    with attached.store() as store:
        importer, left_out, person, _ = store.annotators.all()
        importer.status, left_out.left_out = Status.IMPORTER, True
        for annotator, label in (
            (importer, "Friendly"),
            (left_out, "Neutral"),
            (person, "Pointed"),
        ):
            add_answer(store, task, annotator.id, label)

    votes = taught(attached)
    voters = [votes.annotator_ids[annotator] for annotator in votes.annotator]
    assert dict(zip(voters, votes.label, strict=True)) == {"user-3": 2, "imported-0": 0}
    assert training_set(attached.campaign()).team == ["user-3", "user-4"]


def test_a_version_is_trained_when_enough_is_new_or_at_the_end(attached):
    def due(finished=False):
        return is_due(attached.models, training_set(attached.campaign()), finished)

    answer_tasks(attached, range(4))
    assert (due(), due(finished=True)) == (False, True)
    answer_tasks(attached, range(4, 40))
    learn(attached)
    assert (attached.models.versions.names(), due(finished=True)) == (["v0001"], False)

    with attached.store() as store:
        for answer in store.answers.all()[:9]:
            answer.choices = '{"tone": ["Pointed"]}'
    assert (due(), due(finished=True)) == (False, True)
    answer_tasks(attached, range(40, 60))
    assert due()


def test_a_larger_sample_puts_no_trained_task_into_the_evaluation(attached):
    attached.workspace.settings_file.change(attached.id, {"irr_percent": 10})
    answer_tasks(attached, range(60))
    learn(attached)
    trained = set(np.array(taught(attached).item_ids)[taught(attached).item])
    attached.workspace.settings_file.change(attached.id, {"irr_percent": 100})

    campaign = attached.campaign()
    test_set = set(np.array(campaign.pool.item_ids)[campaign.test_set])
    assert test_set & trained
    assert score_model(campaign, attached.models).scores.items == len(test_set - trained)


def test_a_version_of_the_first_release_is_replaced_at_once_and_estimates_do_not_wait(tmp_path):
    HALF_DONE.put_home(tmp_path)
    project = Workspace(tmp_path).project()
    campaign, models = project.campaign(), project.models
    assert is_due(models, training_set(campaign), finished=False)
    assert not models.versions.heads("v0003")["tone"].knows_people
    assert campaign_estimator(campaign, models, campaign.question()).trained is None
