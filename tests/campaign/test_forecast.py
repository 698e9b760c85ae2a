import pytest

from acal.campaign.forecast import cost_forecast
from acal.campaign.workspace import Workspace
from tests.campaign.stored_campaign import stored_campaign
from tests.release.recording import HALF_DONE, WITH_STRANGERS


def test_a_team_cannot_cost_more_than_everyone_answering_everything(tmp_path):
    attached = stored_campaign(tmp_path, 50, 3, {"pilot_tasks": 30, "pay_per_answer": 0.5})
    forecast = cost_forecast(attached.campaign())
    assert (forecast.answers, forecast.pay) == (150, 75)


@pytest.mark.parametrize(
    ("recording", "rules"), [(HALF_DONE, (0, True)), (WITH_STRANGERS, (25, False))]
)
def test_an_upgraded_campaign_keeps_the_rules_of_its_sample(tmp_path, recording, rules):
    recording.put_home(tmp_path)
    progress = Workspace(tmp_path).project(recording.facts()["project"]).campaign().progress
    assert (progress.fewest_sampled, progress.sample_on_top) == rules


def test_a_projects_rules_decide_its_sample_and_its_automatic_budget(tmp_path):
    attached = stored_campaign(tmp_path, 100, 6)
    cost = cost_forecast(attached.campaign()).cost
    assert (cost.sample_tasks, cost.budget) == (25, 300)
    with attached.store() as store:
        store.project.keep_earliest_rules()
    cost = cost_forecast(campaign := attached.campaign()).cost
    assert campaign.random_sample.sum() == cost.sample_tasks < 20
    assert cost.budget == 300 + 3 * cost.sample_tasks
