"""Opening and closing the join link, and seating those who follow it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256

from acal.campaign.seats import Seats, time_out
from acal.campaign.settings.joining import Terms
from acal.campaign.views.links import gateway_url
from acal.campaign.workspace.project import AttachedProject
from acal.campaign.workspace.workspace import Workspace
from acal.errors import AcalError
from acal.store.annotators import Status
from acal.store.joining import Consent
from acal.store.parts import Part, PartState, Reason
from acal.store.rows import now

_DOUBLE_CLICK = timedelta(minutes=1)


def open_joining(project: AttachedProject, terms: Terms | None, *, new_link: bool = False) -> None:
    """For `link_days` from now, on these terms or on the earlier ones."""
    project.require_attached()
    deployment = project.installation.deployment
    gateway_url(deployment)
    with project.store() as store:
        earlier = store.joining.recruitment()
        if terms is not None:
            stored = terms.model_dump(mode="json")
        elif earlier is not None:
            stored = earlier.terms
        else:
            raise AcalError(
                "The join link needs its terms first: a file with the consent text and the number "
                "of seats. docs/joining.md has an example."
            )
        store.joining.open(stored, deployment.link_days, new_link=new_link)


def close_joining(project: AttachedProject) -> None:
    """Those who have joined carry on."""
    with project.store() as store:
        if recruitment := store.joining.recruitment():
            recruitment.close()


@dataclass(frozen=True)
class Offer:
    """What a join link leads to this moment."""

    project: AttachedProject
    title: str
    is_open: bool
    consent_version: int
    seats: Seats

    @property
    def terms(self) -> Terms:
        return self.seats.terms


@dataclass(frozen=True)
class Applicant:
    ticket: str
    """A random value in their cookie, so that a form sent twice takes one seat."""
    participant_id: str | None = None
    resume_secret: str | None = None
    withdrawn_key: str | None = None
    """Of a part that was withdrawn in their browser."""

    @property
    def email(self) -> str:
        """Label Studio needs one. It tells nothing of them, and no mail can reach it."""
        return f"annotator-{_digest(self.ticket)[:10]}@acal.invalid"

    @property
    def identity(self) -> str:
        return self.participant_id or self.email


def find_offer(workspace: Workspace, token: str) -> Offer | None:
    with workspace.database.gateway() as queries:
        recruitment = queries.recruitment(token)
    if recruitment is None:
        return None
    project = workspace.project(recruitment.project_id)
    with project.store() as store:
        time_out(store)
        seats = Seats.of(store, Terms.model_validate(recruitment.terms))
        is_open = recruitment.is_open and not store.project.finished
        return Offer(project, store.project.title, is_open, recruitment.consent_version, seats)


def find_earlier(offer: Offer, applicant: Applicant) -> tuple[Part, str | None] | None:
    """A part that keeps them from beginning anew, and its session key if they prove to be it."""
    with offer.project.store() as store:
        by_ticket = store.annotators.with_email(applicant.email) if applicant.ticket else None
        part = store.parts.of(by_ticket.id) if by_ticket else None
        part = part or store.parts.with_key(store.parts.key(applicant.identity))
        if part is None and applicant.withdrawn_key and not applicant.participant_id:
            part = store.parts.with_key(applicant.withdrawn_key)
        if part is None or _may_begin_again(part):
            return None
        consent = store.joining.consent_of(part.annotator_id) if part.annotator_id else None
        if consent is None:
            return part, None
        secret, link = applicant.resume_secret, store.links.of(consent.annotator_id)
        is_double_click = by_ticket and now() - consent.given_at < _DOUBLE_CLICK
        proven = is_double_click or (secret and consent.resume_digest == _digest(secret))
        return part, link.session_key if proven and link and link.expires_at > now() else None


def seat(offer: Offer, applicant: Applicant, attributes: Mapping[str, str]) -> str | None:
    """Make them an annotator, and return their session key; None if there is no room.

    It needs no Label Studio. The next pass gives them an account and an inbox there.
    """
    project, secret = offer.project, applicant.resume_secret
    with project.store() as store:
        store.parts.take_turn()
        if (leaving := Seats.of(store, offer.terms).room_for(attributes)) is None:
            return None
        for other in leaving:
            other.move(PartState.TIMED_OUT, Reason.REPLACED)
        annotator = store.annotators.add(applicant.email, None, Status.ACTIVE)
        annotator.quota, annotator.attributes = offer.terms.quota, dict(attributes)
        part = store.parts.begin(store.parts.key(applicant.identity), PartState.JOINED)
        part.annotator_id, part.on_platform = annotator.id, offer.terms.has_platform
        consent = Consent(annotator_id=annotator.id, version=offer.consent_version, given_at=now())
        consent.participant_id = applicant.participant_id
        consent.resume_digest = _digest(secret) if secret else None
        store.joining.add(consent)
        return store.links.issue(
            annotator.id, project.installation.deployment.link_days
        ).session_key


def screen_out(offer: Offer, applicant: Applicant, reason: Reason) -> None:
    """The record names nobody, as they have no consent on file."""
    if not (applicant.participant_id or applicant.ticket):
        return
    with offer.project.store() as store:
        store.parts.take_turn()
        key = store.parts.key(applicant.identity)
        earlier = store.parts.with_key(key)
        if earlier is None or (
            earlier.state == PartState.SCREENED_OUT and earlier.reason != reason
        ):
            part = store.parts.begin(key, PartState.SCREENED_OUT, reason)
            part.on_platform = offer.terms.has_platform


def _may_begin_again(part: Part) -> bool:
    """Nobody who is paid for a submission may try other survey answers, or wipe their slate."""
    if part.state == PartState.SCREENED_OUT:
        return not (part.on_platform and part.reason == Reason.NO_SEAT)
    was_stopped = part.reason in (Reason.CHECKS, Reason.REMOVED, Reason.LEFT_OUT)
    return part.is_erased and not (part.on_platform or was_stopped)


def _digest(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()
