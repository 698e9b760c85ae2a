"""Answers and hours by person, for pay."""

from datetime import date, datetime, time, timedelta

import pandas as pd

from acal.errors import AcalError
from acal.store.annotators import Status
from acal.store.store import Store

LONGEST_MINUTES = 10
"""Label Studio's clock runs on while a tab lies open, so `capped_hours` counts no more of it."""


def pay_table(store: Store, first: date | None, last: date | None) -> pd.DataFrame:
    """The work from the first day to the last, both included, in this machine's time zone.

    Work counts whatever became of it or of its task. A task counts once for a person, on the day
    of their first answer, so that no two periods pay for it. Attention checks count too.
    """
    if first and last and first > last:
        raise AcalError(f"The first day, {first}, is after the last, {last}. Swap them.")
    checks = store.checks.frame()
    work = pd.concat([store.answers.frame()[checks.columns], checks], ignore_index=True)
    people = {one.id: one.email for one in store.annotators.all() if one.status != Status.IMPORTER}
    work = work.sort_values("created_at", kind="stable")
    first_time = ~work.duplicated(["task_id", "annotator_id", "skipped"])
    seconds = work["lead_time"].astype(float).fillna(0).clip(lower=0)
    work = work.assign(
        answers=first_time & ~work["skipped"],
        skips=first_time & work["skipped"],
        hours=seconds / 3600,
        capped_hours=seconds.clip(upper=LONGEST_MINUTES * 60) / 3600,
    )
    if first:
        work = work[work["created_at"] >= _midnight(first)]
    if last:
        work = work[work["created_at"] < _midnight(last + timedelta(days=1))]
    totals = work.groupby("annotator_id")[["answers", "skips", "hours", "capped_hours"]].sum()
    totals = totals.reindex(list(people), fill_value=0).round(4)
    totals.insert(0, "annotator", list(people.values()))
    platform = {j.annotator.id: j.consent.participant_id for j in store.joining.joiners()}
    if any(platform.values()):
        totals["participant_id"] = [platform.get(annotator) for annotator in people]
    return totals.sort_values("annotator", ignore_index=True)


def read_day(text: str | None) -> date | None:
    if not text:
        return None
    try:
        day = date.fromisoformat(text.strip())
    except ValueError:
        day = date.min
    if not 1970 < day.year < 3000:
        raise AcalError(f"{text!r} is not a day. Write it as year-month-day, such as 2026-03-01.")
    return day


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time()).astimezone()
