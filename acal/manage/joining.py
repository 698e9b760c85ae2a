"""Opening and closing the join link, and seating those who follow it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256

from acal.campaign.seats import Seats
from acal.errors import AcalError
from acal.settings.joining import Terms
from acal.store.annotators import Status
from acal.store.joining import Consent
from acal.store.links import Standing
from acal.store.rows import now
from acal.views.links import gateway_url
from acal.workspace.project import AttachedProject
from acal.workspace.workspace import Workspace

_DOUBLE_CLICK = timedelta(minutes=1)


def open_joining(project: AttachedProject, terms: Terms | None, *, new_link: bool = False) -> None:
    """For `link_days` from now, on these terms or on the earlier ones."""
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

    @property
    def email(self) -> str:
        """Label Studio needs one. It tells nothing of them, and no mail can reach it."""
        return f"annotator-{_digest(self.ticket)[:10]}@acal.invalid"


def find_offer(workspace: Workspace, token: str) -> Offer | None:
    with workspace.database.gateway() as queries:
        recruitment = queries.recruitment(token)
    if recruitment is None:
        return None
    project = workspace.project(recruitment.project_id)
    with project.store() as store:
        seats = Seats.of(store, Terms.model_validate(recruitment.terms))
        is_open = recruitment.is_open and not store.project.finished
        return Offer(project, store.project.title, is_open, recruitment.consent_version, seats)


def find_earlier(offer: Offer, applicant: Applicant) -> tuple[int, str | None] | None:
    """The annotator that they have become already, and its session key if they prove to be it."""
    with offer.project.store() as store:
        by_ticket = store.annotators.with_email(applicant.email) if applicant.ticket else None
        if by_ticket:
            consent = store.joining.consent_of(by_ticket.id)
            proven = consent is not None and now() - consent.given_at < _DOUBLE_CLICK
            annotator_id = by_ticket.id
        elif applicant.participant_id and (
            consent := store.joining.of_participant(applicant.participant_id)
        ):
            secret = applicant.resume_secret
            proven = secret is not None and consent.resume_digest == _digest(secret)
            annotator_id = consent.annotator_id
        else:
            return None
        link = store.links.of(annotator_id)
        return (
            annotator_id,
            link.session_key if proven and link and link.expires_at > now() else None,
        )


def seat(offer: Offer, applicant: Applicant, attributes: Mapping[str, str]) -> str:
    """Make them an annotator, and return their session key. The next pass gives them an inbox."""
    project, secret = offer.project, applicant.resume_secret
    user_id = project.studio.users.create(applicant.email)
    with project.store() as store:
        annotator = store.annotators.add(applicant.email, user_id, Status.ACTIVE)
        annotator.quota, annotator.attributes = offer.terms.quota, dict(attributes)
        consent = Consent(annotator_id=annotator.id, version=offer.consent_version, given_at=now())
        consent.participant_id = applicant.participant_id
        consent.resume_digest = _digest(secret) if secret else None
        store.joining.add(consent)
        return store.links.issue(
            annotator.id, project.installation.deployment.link_days
        ).session_key


def finish_early(workspace: Workspace, standing: Standing) -> None:
    """What they have done becomes their quota, so they are done and get nothing more."""
    with workspace.project(standing.project_id).store() as store:
        store.annotators.get(standing.annotator_id).quota = standing.answered


def withdraw(workspace: Workspace, standing: Standing) -> None:
    """The loop's next pass erases their answers."""
    with workspace.project(standing.project_id).store() as store:
        if consent := store.joining.consent_of(standing.annotator_id):
            store.joining.withdraw(consent)
        store.links.revoke(standing.annotator_id)
        store.annotators.set_status(store.annotators.get(standing.annotator_id), Status.ERASING)


def _digest(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()
