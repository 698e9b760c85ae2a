import pytest

from acal.campaign.history import remember_project
from tests.campaign.stored_campaign import stored_campaign
from tests.web.dashboard.client import Dashboard

pytestmark = pytest.mark.slow


def test_a_history_is_enough_to_train_now_as_it_is_for_the_command(underway):
    later = stored_campaign(underway.workspace.home, 30, 3, project=2)
    remember_project(later, underway)
    assert "Training will start" in Dashboard(later).post("train").text
    with later.store() as store:
        assert store.project.training_requested_at
