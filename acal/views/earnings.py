"""What annotators have earned, at the project's rates."""

from acal.settings.fields import CampaignSettings
from acal.store.store import Store
from acal.store.work import PaidWork
from acal.views.pay import LONGEST_MINUTES


def paid_work(store: Store, annotator_id: int) -> PaidWork:
    return store.work.paid(annotator_id, LONGEST_MINUTES * 60)


def has_rates(settings: CampaignSettings) -> bool:
    return settings.pay_per_answer is not None or settings.pay_per_hour is not None


def earnings(settings: CampaignSettings, work: PaidWork) -> float | None:
    """None where no rate is set."""
    if not has_rates(settings):
        return None
    by_the_hour = work.seconds / 3600 * (settings.pay_per_hour or 0)
    return round(work.answers * (settings.pay_per_answer or 0) + by_the_hour, 2)


def hourly_earnings(settings: CampaignSettings, work: PaidWork) -> float:
    answers_an_hour = work.answers / work.seconds * 3600
    return answers_an_hour * (settings.pay_per_answer or 0) + (settings.pay_per_hour or 0)


def money(settings: CampaignSettings, amount: float) -> str:
    return f"{amount:,.2f} {settings.currency}".strip()
