"""How recruitment is going, and what the data card says of it."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from statistics import median

from acal.campaign.seats import Seats
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.settings.joining import Terms
from acal.campaign.views.links import join_link
from acal.campaign.views.pay import earnings, has_rates, hourly_earnings
from acal.campaign.workspace.project import AttachedProject
from acal.data.annotations import Study
from acal.store.annotators import Status
from acal.store.checks import Outcome
from acal.store.joining import Recruitment
from acal.store.parts import UNFINISHED, PartState
from acal.store.store import Store


@dataclass(frozen=True)
class GroupSeats:
    question: str
    option: str
    taken: int
    seats: int


@dataclass(frozen=True)
class JoinerStatus:
    email: str
    participant_id: str | None
    state: str
    reason: str | None
    """Both of their part."""
    status: str
    """As an annotator, such as paused."""
    answered: int
    checks_passed: int
    checks_failed: int
    earned: float | None
    consent_version: int
    consented_at: datetime

    @property
    def in_words(self) -> str:
        if self.status == Status.PAUSED and self.state in UNFINISHED:
            return "paused"
        return ": ".join(filter(None, (self.state, self.reason))).replace("_", " ")


@dataclass(frozen=True)
class JoinStatus:
    link: str
    is_open: bool
    closes_at: datetime
    finished: bool
    """The campaign has no work left, so even an open link takes nobody."""
    seats: int
    taken: int
    groups: list[GroupSeats]
    withdrew: int
    screened_out: dict[str, int]
    """How many were sent away, by the reason."""
    annotators: list[JoinerStatus]


def join_status(project: AttachedProject) -> JoinStatus | None:
    """None if the project has never had a join link."""
    with project.store() as store:
        recruitment = store.joining.recruitment()
        if recruitment is None:
            return None
        terms = Terms.model_validate(recruitment.terms)
        seats = Seats.of(store, terms)
        return JoinStatus(
            link=_with_parameters(join_link(project.installation.deployment, recruitment), terms),
            is_open=recruitment.is_open,
            closes_at=recruitment.closes_at,
            finished=store.project.finished is not None,
            seats=terms.seats,
            taken=len(seats.holders),
            groups=[
                GroupSeats(question.name, option, seats.taken_in(question, option), most)
                for question in terms.survey
                for option, most in question.seats.items()
            ],
            withdrew=_withdrew(store, recruitment),
            screened_out=dict(
                Counter(
                    str(p.reason) for p in store.parts.all() if p.state == PartState.SCREENED_OUT
                )
            ),
            annotators=joiners(store, project.settings),
        )


def study(store: Store, settings: CampaignSettings) -> Study:
    """What acal knows of how the annotators were found and paid."""
    counted = [a for a in store.annotators.all() if a.status != Status.IMPORTER and not a.left_out]
    done = store.work.paid_by_annotator()
    worked = {one.id: done[one.id] for one in counted if done[one.id].answers}
    timed = (work for work in worked.values() if work.seconds and has_rates(settings))
    hourly = [hourly_earnings(settings, work) for work in timed]
    hourly_pay = round(median(hourly), 2) if hourly else None
    recruitment = store.joining.recruitment()
    if recruitment is None:
        return Study(hourly_pay=hourly_pay, currency=settings.currency)
    terms = Terms.model_validate(recruitment.terms)
    versions = [one.version for own, one in store.joining.consents().items() if own in worked]
    texts = [store.joining.consent_text(version).text for version in sorted(set(versions))]
    if len(texts) > 1:
        texts = [
            f"Version {n}: {text}" for n, text in zip(sorted(set(versions)), texts, strict=True)
        ]
    platform = "a link on a crowd platform" if terms.id_parameter else "a shared link"
    return Study(
        recruitment=terms.recruitment or f"Annotators joined by {platform}.",
        consent="\n\n".join(texts),
        consented=len(versions),
        withdrew=_withdrew(store, recruitment),
        hourly_pay=hourly_pay,
        currency=settings.currency,
        survey=tuple(question.name for question in terms.survey),
    )


def joiners(store: Store, settings: CampaignSettings) -> list[JoinerStatus]:
    """Everyone who came by the join link and is not erased, in the order in which they came."""
    parts = {part.annotator_id: part for part in store.parts.all()}
    annotators = {annotator.id: annotator for annotator in store.annotators.all()}
    consents = store.joining.consents()
    work = store.work.paid_by_annotator() if consents else {}
    checks = Counter((copy.annotator_id, copy.outcome) for copy in store.checks.copies())
    return [
        JoinerStatus(
            email=annotators[own].email,
            participant_id=consent.participant_id,
            state=parts[own].state,
            reason=parts[own].reason,
            status=annotators[own].status,
            answered=store.work.answered(own),
            checks_passed=checks[own, Outcome.PASSED],
            checks_failed=checks[own, Outcome.FAILED],
            earned=earnings(settings, work[own]),
            consent_version=consent.version,
            consented_at=consent.given_at,
        )
        for own, consent in consents.items()
        # Somebody may join or be erased between these reads.
        if own in parts and own in annotators
    ]


def _withdrew(store: Store, recruitment: Recruitment) -> int:
    return recruitment.withdrew + sum(part.is_erased for part in store.parts.all())


def _with_parameters(link: str, terms: Terms) -> str:
    """Prolific fills these in itself."""
    if terms.id_parameter != "PROLIFIC_PID":
        return link
    return link + "?PROLIFIC_PID={{%PROLIFIC_PID%}}&SESSION_ID={{%SESSION_ID%}}"
