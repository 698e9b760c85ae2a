"""The join link: opening it, seating those who follow it, and how recruitment is going.

seats.py has its terms and who holds a seat, and parts.py what happens once someone has one.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import sha256
from statistics import median

from acal.analysis.tables import Cell, Column, ResultTable, Tone
from acal.campaign.links import gateway_url
from acal.campaign.pay import earnings, has_rates, hourly_earnings
from acal.campaign.seats import Seats, Terms, time_out
from acal.campaign.settings.fields import CampaignSettings
from acal.campaign.workspace import AttachedProject, Workspace
from acal.data.annotations import Study
from acal.errors import AcalError, Action, Do
from acal.numbers import count, decimal
from acal.store.annotators import MADE_UP_DOMAIN, Status
from acal.store.checks import Outcome
from acal.store.joining import UNFINISHED, Consent, Part, PartState, Reason, Recruitment
from acal.store.rows import now
from acal.store.store import Store

_DOUBLE_CLICK = timedelta(minutes=1)
_TONES: dict[str, Tone] = {PartState.DONE: "good", PartState.STOPPED: "caution"}


def open_joining(project: AttachedProject, terms: Terms | None, *, new_link: bool = False) -> None:
    """For `link_days` from now, on these terms or on the earlier ones."""
    project.require_attached()
    deployment = project.workspace.deployment
    gateway_url(deployment)
    with project.store() as store:
        earlier = store.joining.recruitment()
        if terms is not None:
            stored = terms.model_dump(mode="json")
        elif earlier is not None:
            stored = earlier.terms
        else:
            raise AcalError(
                "The join link needs its terms first: the consent text and the number of seats. "
                "docs/joining.md has an example.",
                Do("Give them", Action.OPEN_JOINING),
            )
        store.joining.open(stored, deployment.link_days, new_link=new_link)


def close_joining(project: AttachedProject) -> None:
    """Those who have joined carry on."""
    with project.store() as store:
        if recruitment := store.joining.recruitment():
            recruitment.close()


@dataclass(frozen=True)
class JoinLink:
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
        return f"annotator-{_digest(self.ticket)[:10]}@{MADE_UP_DOMAIN}"

    @property
    def identity(self) -> str:
        return self.participant_id or self.email


def find_join_link(workspace: Workspace, token: str) -> JoinLink | None:
    with workspace.database.gateway() as queries:
        recruitment = queries.recruitment(token)
    if recruitment is None:
        return None
    project = workspace.project(recruitment.project_id)
    with project.store() as store:
        time_out(store)
        seats = Seats.of(store, Terms.of(recruitment))
        is_open = recruitment.is_open and not store.project.finished
        return JoinLink(project, store.project.title, is_open, recruitment.consent_version, seats)


def find_earlier(join_link: JoinLink, applicant: Applicant) -> tuple[Part, str | None] | None:
    """A part that keeps them from beginning anew, and its session key if they prove to be it."""
    with join_link.project.store() as store:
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


def seat(join_link: JoinLink, applicant: Applicant, attributes: Mapping[str, str]) -> str | None:
    """Make them an annotator, and return their session key; None if there is no room.

    It needs no Label Studio. The next pass gives them an account and an inbox there.
    """
    project, terms, secret = join_link.project, join_link.terms, applicant.resume_secret
    with project.store() as store:
        store.parts.lock_project()
        if (leaving := Seats.of(store, terms).room_for(attributes)) is None:
            return None
        for other in leaving:
            other.move(PartState.TIMED_OUT, Reason.REPLACED)
        annotator = store.annotators.add(applicant.email, None, Status.ACTIVE)
        annotator.quota, annotator.attributes = terms.quota, dict(attributes)
        part = store.parts.begin(store.parts.key(applicant.identity), PartState.JOINED)
        part.annotator_id, part.on_platform = annotator.id, terms.has_platform
        consent = Consent(
            annotator_id=annotator.id, version=join_link.consent_version, given_at=now()
        )
        consent.participant_id = applicant.participant_id
        consent.resume_digest = _digest(secret) if secret else None
        store.joining.add(consent)
        return store.links.issue(annotator.id, project.workspace.deployment.link_days).session_key


def screen_out(join_link: JoinLink, applicant: Applicant, reason: Reason) -> None:
    """The record names nobody, as they have no consent on file."""
    if not (applicant.participant_id or applicant.ticket):
        return
    with join_link.project.store() as store:
        store.parts.lock_project()
        key = store.parts.key(applicant.identity)
        earlier = store.parts.with_key(key)
        if earlier is None or (
            earlier.state == PartState.SCREENED_OUT and earlier.reason != reason
        ):
            part = store.parts.begin(key, PartState.SCREENED_OUT, reason)
            part.on_platform = join_link.terms.has_platform


def _may_begin_again(part: Part) -> bool:
    """Nobody who is paid for a submission may try other survey answers, or wipe their slate."""
    was_stopped = part.reason in (Reason.CHECKS, Reason.PRACTICE, Reason.REMOVED, Reason.LEFT_OUT)
    if part.state == PartState.SCREENED_OUT:
        return not (was_stopped or (part.on_platform and part.reason == Reason.NO_SEAT))
    return part.is_erased and not (part.on_platform or was_stopped)


def _digest(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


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

    @property
    def summary(self) -> str:
        """The seats that are taken, and how many people withdrew or were sent away."""
        is_several = len({group.question for group in self.groups}) > 1
        groups = "; ".join(
            f"{f'{one.question}, ' if is_several else ''}{one.option}, {one.taken} of {one.seats}"
            for one in self.groups
        )
        said = f"{self.taken} of {count(self.seats, 'seat')} taken{groups and ': '}{groups}."
        if self.withdrew:
            said += f" {self.withdrew} withdrew."
        if self.screened_out:
            reasons = (f"{why.replace('_', ' ')}, {n}" for why, n in self.screened_out.items())
            said += f" Screened out: {'; '.join(reasons)}."
        return said

    @property
    def table(self) -> ResultTable[JoinerStatus]:
        columns: list[Column[JoinerStatus]] = [
            Column("Annotator", lambda one: one.email),
            Column("Platform's id", lambda one: one.participant_id or "", "words"),
            Column("State", _state_tag, "words"),
            Column("Answered", lambda one: count(one.answered)),
            Column("Checks passed", lambda one: count(one.checks_passed)),
            Column("Failed", lambda one: count(one.checks_failed)),
            Column("Earned", lambda one: decimal(one.earned)),
            Column("Consent", _consent_given, "words"),
        ]
        if not any(one.participant_id for one in self.annotators):
            del columns[1]
        return ResultTable(self.annotators, columns)


def _state_tag(one: JoinerStatus) -> Cell:
    return Cell("", tag=one.in_words, tone=_TONES.get(one.state, "plain"))


def _consent_given(one: JoinerStatus) -> str:
    return f"Version {one.consent_version}, {one.consented_at.astimezone():%Y-%m-%d %H:%M}"


def join_status(project: AttachedProject) -> JoinStatus | None:
    """None if the project has never had a join link."""
    with project.store() as store:
        recruitment = store.joining.recruitment()
        if recruitment is None:
            return None
        terms = Terms.of(recruitment)
        seats = Seats.of(store, terms)
        link = f"{gateway_url(project.workspace.deployment)}/join/{recruitment.token}"
        if terms.id_parameter == "PROLIFIC_PID":
            # Prolific fills these in itself.
            link += "?PROLIFIC_PID={{%PROLIFIC_PID%}}&SESSION_ID={{%SESSION_ID%}}"
        sent_away = (part for part in store.parts.all() if part.state == PartState.SCREENED_OUT)
        return JoinStatus(
            link=link,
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
            screened_out=dict(Counter(str(part.reason) for part in sent_away)),
            annotators=joiners(store, project.settings),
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


def study(store: Store, settings: CampaignSettings) -> Study:
    """What acal knows of how the annotators were found and paid, for the data card."""
    counted = [a for a in store.annotators.all() if a.status != Status.IMPORTER and not a.left_out]
    done = store.work.paid_by_annotator()
    worked = {one.id: done[one.id] for one in counted if store.work.answered(one.id)}
    timed = (work for work in worked.values() if work.seconds and has_rates(settings))
    hourly = [hourly_earnings(settings, work) for work in timed]
    hourly_pay = round(median(hourly), 2) if hourly else None
    recruitment = store.joining.recruitment()
    if recruitment is None:
        return Study(hourly_pay=hourly_pay, currency=settings.currency)
    terms = Terms.of(recruitment)
    versions = [one.version for own, one in store.joining.consents().items() if own in worked]
    texts = {n: store.joining.consent_text(n).text for n in sorted(set(versions))}
    consent = (f"Version {n}: {text}" if len(texts) > 1 else text for n, text in texts.items())
    platform = "a link on a crowd platform" if terms.id_parameter else "a shared link"
    return Study(
        recruitment=terms.recruitment or f"Annotators joined by {platform}.",
        consent="\n\n".join(consent),
        consented=len(versions),
        withdrew=_withdrew(store, recruitment),
        hourly_pay=hourly_pay,
        currency=settings.currency,
        survey=tuple(question.name for question in terms.survey),
    )


def _withdrew(store: Store, recruitment: Recruitment) -> int:
    return recruitment.withdrew + sum(part.is_erased for part in store.parts.all())
