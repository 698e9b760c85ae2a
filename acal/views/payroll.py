"""The table of answers and hours, with what each annotator earned."""

import pandas as pd

from acal.settings.fields import CampaignSettings
from acal.store.work import PaidWork
from acal.views.earnings import earnings


def with_earnings(table: pd.DataFrame, settings: CampaignSettings) -> pd.DataFrame:
    """`table` is a `pay_table`, which stays as it is where no rate is set."""
    work = zip(table["answers"].tolist(), table["capped_hours"].tolist(), strict=True)
    earned = [earnings(settings, PaidWork(answers, hours * 3600)) for answers, hours in work]
    if not earned or None in earned:
        return table
    return table.assign(earned=pd.Series(earned, table.index, float))
