"""What the next pass would do, worked out by the code that does it. Nothing is stored."""

from collections import Counter
from dataclasses import dataclass, replace

from acal.campaign.campaign import Campaign
from acal.campaign.loop.routing import Drafted, NewState, decide, deliveries, imagined
from acal.campaign.models import Models
from acal.store.assignments import OPEN, PILOT, Offer, State
from acal.store.projects import PilotState

REPLANNED = NewState(State.WITHDRAWN, "The settings changed before it was delivered.")
_OVER_THE_CAP = "It is over the daily cap, and comes back when there is room."


@dataclass(frozen=True)
class PreviewRow:
    task: int
    annotator: str
    text: str
    random: bool
    decided_by: str
    reason: str


@dataclass(frozen=True)
class TakenBack:
    """Tasks that would leave someone's inbox, for one reason."""

    annotator: str
    tasks: int
    reason: str


@dataclass(frozen=True)
class Preview:
    next_round: list[PreviewRow]
    taken_back: list[TakenBack]
    after: Campaign
    """With the take-backs made."""
    finished: str | None
    """Why the campaign would be over, if it would."""
    follows_pilot: bool
    """The next round comes only once the running pilot is over."""


def undelivered(campaign: Campaign) -> list[int]:
    """The ids of the assignments that a change of settings has planned afresh."""
    rows = campaign.assignments
    return rows["id"][(rows["state"] == State.PLANNED) & ~rows["pinned"]].tolist()


def preview(
    campaign: Campaign, models: Models, drafted: Drafted, *, ahead: bool = False
) -> Preview:
    """As if what is not yet delivered were planned afresh.

    If no round is due, `ahead` gives the one that will be once a pause is lifted, or else once
    a pilot is over and the inboxes have been worked off too.
    """
    campaign = imagined(campaign, dict.fromkeys(undelivered(campaign), REPLANNED))
    routing = decide(campaign, models, drafted)
    after = imagined(campaign, routing.take_backs)
    reasons = {key: change.reason for key, change in routing.take_backs.items()}
    reasons |= dict.fromkeys(deliveries(after, drafted)[1], _OVER_THE_CAP)
    offers = routing.offers
    resumed = replace(after, progress=replace(after.progress, paused=None))
    if ahead and not offers and after.progress.paused:
        offers = decide(resumed, models, drafted).offers
    follows_pilot = ahead and not offers and after.progress.pilot == PilotState.RUNNING
    if ahead and not offers:
        offers = decide(_worked_off(resumed), models, ()).offers
    return Preview(
        _rows(campaign, offers),
        _taken_back(campaign, reasons, routing.offers),
        after,
        routing.finished,
        follows_pilot,
    )


def _worked_off(campaign: Campaign) -> Campaign:
    """With what is in the inboxes answered, and all of a running pilot."""
    rows, progress = campaign.assignments, campaign.progress
    done = rows["state"] == State.DELIVERED
    if progress.pilot == PilotState.RUNNING:
        done |= rows["state"].isin(OPEN) & (rows["strategy"] == PILOT)
        campaign = replace(campaign, progress=replace(progress, pilot=PilotState.DONE))
    return imagined(campaign, dict.fromkeys(rows["id"][done], NewState(State.ANSWERED, "")))


def _rows(campaign: Campaign, offers: list[Offer]) -> list[PreviewRow]:
    pool, emails = campaign.pool, {one.id: one.email for one in campaign.annotators}
    items = pool.positions([offer.task_id for offer in offers])
    return [
        PreviewRow(
            int(pool.item_ids[item]),
            emails[offer.annotator_id],
            " ".join(pool.texts[item]),
            offer.random,
            offer.decided_by,
            offer.reason,
        )
        for item, offer in zip(items, offers, strict=True)
    ]


def _taken_back(
    campaign: Campaign, reasons: dict[int, str], offers: list[Offer]
) -> list[TakenBack]:
    rows, emails = campaign.assignments, {one.id: one.email for one in campaign.annotators}
    rows = rows[(rows["state"] == State.DELIVERED) & rows["id"].isin(reasons)]
    offered_again = {(offer.task_id, offer.annotator_id) for offer in offers}
    counts = Counter(
        (emails[annotator_id], reasons[key])
        for key, task_id, annotator_id in rows[["id", "task_id", "annotator_id"]]
        .to_numpy()
        .tolist()
        if (task_id, annotator_id) not in offered_again
    )
    return [TakenBack(email, tasks, reason) for (email, reason), tasks in sorted(counts.items())]
