"""What is worth a message just now. A topic names one occasion, and so is told once."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from acal.campaign.views.attention import loop_problem
from acal.campaign.views.links import annotator_links
from acal.campaign.views.pilot import short_pilot
from acal.campaign.views.status import CampaignStatus
from acal.campaign.views.team import flagged_annotators
from acal.campaign.workspace.project import AttachedProject
from acal.digests import digest
from acal.store.projects import PilotState

_BRIEF_TROUBLE = timedelta(minutes=2)
_LULL = timedelta(hours=24)


@dataclass(frozen=True)
class Event:
    topic: str
    subject: str
    body: str
    patience: timedelta = timedelta()
    """How long it must have held before it is told."""
    recurs: bool = True
    """Whether it is told again if it passes and comes back."""
    occasion: str = ""
    """A topic is told again once this has changed."""
    to: str | None = None
    """An annotator's email; None is the manager."""


def manager_events(project: AttachedProject, status: CampaignStatus) -> Iterator[Event]:
    campaign, answers = project.campaign(), f"There are {status.annotations:,} answers."
    with project.store() as store:
        problem = loop_problem(store.project, project.installation.deployment.poll_seconds)
    if problem:
        yield Event("connection", "Routing has stopped", problem, _BRIEF_TROUBLE)
    if campaign.progress.pilot == PilotState.REVIEW:
        topic = f"pilot:{campaign.progress.pilot_round}"
        yield Event(topic, "The pilot is complete", f"{status.reason} {answers}")
    if short := short_pilot(campaign):
        topic = f"pilot-short:{campaign.progress.pilot_round}"
        yield Event(topic, "The pilot cannot be completed", short)
    if status.state == "finished":
        is_spent = status.budget.spent >= status.budget.total
        subject = "The budget is spent" if is_spent else "The campaign has finished"
        # It can finish again only after another round, and a pause makes none.
        body = f"{status.reason} {answers}"
        yield Event("finished", subject, body, recurs=False, occasion=str(status.round))
    if status.state in ("running", "pilot") and not problem:
        body = f"Nobody has answered for a day. Assigned and waiting: {status.budget.open:,}."
        # Each answer makes a new topic, whose patience starts again.
        yield Event(f"stalled:{len(campaign.answers)}", "The queue has stalled", body, _LULL)
    for annotator in flagged_annotators(campaign, project.models):
        body = f"{annotator.email} shows signs of careless answers. Their page has the evidence."
        yield Event(f"flagged:{annotator.id}", "An annotator is flagged", body, recurs=False)
    with project.store() as store:
        stopped = [store.annotators.get(one) for one in store.checks.stopped()]
    for annotator in stopped:
        body = f"{annotator.email} was stopped for failing attention checks."
        yield Event(f"stopped:{annotator.id}", "An annotator is flagged", body)


def annotator_events(project: AttachedProject, status: CampaignStatus) -> Iterator[Event]:
    """One when their first work arrives, and a reminder whenever they leave it for a day."""
    if status.state not in ("running", "pilot"):
        return
    with project.store() as store:
        links = annotator_links(project.installation, store)
    annotators = {annotator.email: annotator for annotator in project.campaign().annotators}
    for load in status.annotators:
        annotator = annotators.get(load.email)
        # An account that was made for a stranger has no real address.
        if (
            annotator
            and annotator.id in links
            and load.in_inbox
            and not load.email.endswith(".invalid")
        ):
            done = load.answered + load.skipped
            yield Event(
                f"work:{annotator.id}:{done}",
                "Tasks are waiting for you",
                f"You can label them at {links[annotator.id]}",
                _LULL if done else timedelta(),
                recurs=bool(done),
                occasion=digest(links[annotator.id]),
                to=load.email,
            )
