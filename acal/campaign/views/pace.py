"""How fast answers come. Minutes of work say nothing about a day, so nothing is scaled up."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from acal.campaign.campaign import Campaign
from acal.store.rows import now

_WINDOW = timedelta(days=7)
_FEWEST_ANSWERS = 10
_UNITS = {"day": timedelta(days=1), "hour": timedelta(hours=1), "minute": timedelta(minutes=1)}
_FURTHEST_FORECAST = 3
"""Until a whole day has been seen, with its night, a forecast reaches this many times as far."""
_ACTIVITY_COLUMNS = 14


@dataclass(frozen=True)
class Pace:
    answers: int
    span: timedelta

    @property
    def unit(self) -> str:
        """The longest that has been observed whole."""
        return next((name for name, length in _UNITS.items() if self.span >= length), "minute")

    def per(self, unit: str) -> float:
        return self.answers / max(self.span / _UNITS[unit], 1)

    def finish(self, answers_left: int) -> datetime | None:
        spans = answers_left / self.answers
        if self.unit != "day" and spans > _FURTHEST_FORECAST:
            return None
        return now() + timedelta(days=min(spans * (self.span / _UNITS["day"]), 36_500))

    def __str__(self) -> str:
        rate, article = self.per(self.unit), "an" if self.unit == "hour" else "a"
        return f"{rate:,.{0 if rate >= 10 else 1}f} answers {article} {self.unit}"


def recent_pace(campaign: Campaign) -> Pace | None:
    start = max(now() - _WINDOW, campaign.progress.started_at)
    times = campaign.answers["created_at"][campaign.given]
    recent = times[times >= start]
    return Pace(len(recent), now() - recent.min()) if len(recent) >= _FEWEST_ANSWERS else None


def activity(campaign: Campaign) -> tuple[str, list[tuple[str, int]]]:
    """Answers in each of the last days; or hours, or minutes, while the campaign is that young."""
    times = campaign.answers["created_at"][campaign.given]
    if times.empty:
        return "day", []
    local = now().astimezone()
    fitting = (u for u in ("minute", "hour") if local - times.min() < _ACTIVITY_COLUMNS * _UNITS[u])
    unit = next(fitting, "day")
    step, form = _UNITS[unit], "%d %b" if unit == "day" else "%H:%M"
    starts = pd.date_range(
        end=pd.Timestamp(local).floor(step), periods=_ACTIVITY_COLUMNS, freq=step
    )
    column = ((times - starts[0]) // step).to_numpy(np.int64).clip(max=_ACTIVITY_COLUMNS - 1)
    counts = np.bincount(column[column >= 0], minlength=_ACTIVITY_COLUMNS).tolist()
    return unit, list(zip(starts.strftime(form), counts, strict=True))
