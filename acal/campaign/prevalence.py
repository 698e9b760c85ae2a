"""A live campaign's prevalence, and how far it is from a goal for the pool."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from acal.analysis.prevalence.margins import Margins, measure_margins
from acal.analysis.prevalence.measure import measure_prevalence
from acal.analysis.prevalence.result import FEWEST_ITEMS, Prevalence
from acal.analysis.prevalence.two_campaigns import Compared
from acal.analysis.slices import item_slicing, slicing_columns, spelled
from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign
from acal.campaign.results import campaign_annotations
from acal.errors import AcalError
from acal.routing.pool_goal import with_pool_goal
from acal.routing.snapshot import Snapshot

FEW_PARTS = 6
"""So many can be compared at a glance."""
_LIKELY_COLUMNS = ("system", "model")


def campaign_prevalence(
    campaign: Campaign,
    question: str | None = None,
    *,
    by: Sequence[str] = (),
    against: Campaign | None = None,
    identify: bool = False,
) -> Prevalence:
    """With the project's judges. `against` is an earlier campaign to compare it with."""
    name = campaign_annotations(campaign).question(question).name
    return _measured(campaign, name, tuple(by), against, identify)


@cached_for_latest
def _measured(
    campaign: Campaign, name: str, by: tuple[str, ...], against: Campaign | None, identify: bool
) -> Prevalence:
    earlier = None
    if against:
        names = against.progress.title, campaign.progress.title
        earlier = Compared(
            campaign_annotations(against), against.judges_by_question().get(name), names
        )
    return measure_prevalence(
        campaign_annotations(campaign),
        name,
        by=by,
        judges=campaign.judges_by_question().get(name),
        identify=identify,
        against=earlier,
    )


@cached_for_latest
def leading_column(campaign: Campaign) -> str | None:
    """The data field to compare by when nobody has named one: it has a few parts, of some size."""
    annotations = campaign_annotations(campaign)
    items, shown = annotations.items, (*annotations.text_columns, *annotations.media_columns)
    most = min(FEW_PARTS, len(items) // FEWEST_ITEMS)
    names = [n for n in slicing_columns(items, shown) if len(item_slicing(items[n]).parts) <= most]
    return min(names, key=lambda name: name.casefold() not in _LIKELY_COLUMNS, default=None)


def telling_labels(found: Prevalence) -> list[str]:
    """The one on which the parts differ most, and of two the rarer. On a scale the mean tells."""
    if found.overall.mean:
        return []

    def gap(label: str) -> float:
        gaps = (abs(row.shares[label].value or 0) for row in found.differences)
        return round(max(gaps, default=0), 6)

    return sorted(found.commonest(len(found.question.labels)), key=gap)[-1:]


def aimed(snapshot: Snapshot, campaign: Campaign) -> Snapshot:
    """The snapshot with what the campaign's margin takes."""
    rated = campaign.answers.loc[campaign.rated, ["id", "reading"]].to_numpy(int).tobytes()
    inputs = campaign.pool, campaign.judges, campaign.question(), campaign.policy.margin_by, rated
    return with_pool_goal(snapshot, campaign.policy, *_margins(_Evidence(inputs, campaign)))


@dataclass(frozen=True)
class _Evidence:
    """A pass imagines many campaigns that differ only in their assignments."""

    inputs: tuple[object, ...]
    campaign: Campaign = field(compare=False)


@lru_cache(maxsize=2)
def _margins(evidence: _Evidence) -> tuple[Margins, str | None]:
    campaign, by = evidence.campaign, None
    annotations = campaign_annotations(campaign)
    question = campaign.question()
    if column := spelled(campaign.policy.margin_by or "", annotations.items):
        with suppress(AcalError):
            by = item_slicing(annotations.items[column])
    judges = campaign.judges.on(question)
    found = measure_margins(annotations, question.name, judges, by, campaign.pool.item_ids)
    return found, by.name if by else None
