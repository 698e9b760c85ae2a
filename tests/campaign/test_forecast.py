from acal.campaign.forecast import cost_forecast
from tests.campaign.stored_campaign import stored_campaign


def test_a_team_cannot_cost_more_than_everyone_answering_everything(tmp_path):
    attached = stored_campaign(tmp_path, 50, 3, {"pilot_tasks": 30, "pay_per_answer": 0.5})
    outlook = cost_forecast(attached.campaign())
    assert (outlook.answers, outlook.pay) == (150, 75)
