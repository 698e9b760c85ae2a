"""How recruitment is going, what a crowd platform needs for pay, and what the data card says."""

from dataclasses import dataclass
from datetime import datetime
from statistics import median

from acal.campaign.seats import Seats
from acal.data.study import Study
from acal.errors import AcalError
from acal.settings.fields import CampaignSettings
from acal.settings.joining import Terms
from acal.store.annotators import Status
from acal.store.checks import Outcome
from acal.store.joining import Joiner
from acal.store.store import Store
from acal.views.earnings import earnings, has_rates, hourly_earnings, paid_work
from acal.views.links import join_link
from acal.workspace.project import AttachedProject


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
    """working, away, done, stopped, paused or removed."""
    answered: int
    checks_passed: int
    checks_failed: int
    earned: float | None
    consent_version: int
    consented_at: datetime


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
            withdrew=recruitment.withdrew,
            annotators=_joiners(store, project.settings, seats),
        )


def approvals(project: AttachedProject) -> str:
    """The platform's id of everyone who is done, one a line, for its bulk approval form."""
    return "".join(f"{joiner.participant_id}\n" for joiner, _ in _done_on_platform(project))


def bonuses(project: AttachedProject) -> str:
    """Lines of `id,amount`: what each has earned beyond the platform's own reward."""
    if not has_rates(project.settings):
        raise AcalError("A bonus needs a rate. Set pay_per_answer or pay_per_hour.")
    due = ((j, (j.earned or 0) - terms.platform_reward) for j, terms in _done_on_platform(project))
    return "".join(f"{j.participant_id},{bonus:.2f}\n" for j, bonus in due if bonus >= 0.005)


def study(store: Store, settings: CampaignSettings) -> Study:
    """What acal knows of how the annotators were found and paid."""
    counted = [a for a in store.annotators.all() if a.status != Status.IMPORTER and not a.left_out]
    done = {annotator.id: paid_work(store, annotator.id) for annotator in counted}
    worked = {annotator: work for annotator, work in done.items() if work.answers}
    timed = (work for work in worked.values() if work.seconds and has_rates(settings))
    hourly = [hourly_earnings(settings, work) for work in timed]
    hourly_pay = round(median(hourly), 2) if hourly else None
    recruitment = store.joining.recruitment()
    if recruitment is None:
        return Study(hourly_pay=hourly_pay, currency=settings.currency)
    terms = Terms.model_validate(recruitment.terms)
    versions = [j.consent.version for j in store.joining.joiners() if j.annotator.id in worked]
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
        withdrew=recruitment.withdrew,
        hourly_pay=hourly_pay,
        currency=settings.currency,
        survey=tuple(question.name for question in terms.survey),
    )


def _joiners(store: Store, settings: CampaignSettings, seats: Seats) -> list[JoinerStatus]:
    stopped, copies = store.checks.stopped(), store.checks.copies()
    holders, finished = {holder.id for holder in seats.holders}, store.project.finished

    def state(joiner: Joiner) -> str:
        annotator = joiner.annotator
        if annotator.status != Status.ACTIVE:
            return "stopped" if annotator.id in stopped else annotator.status
        if finished or (annotator.quota is not None and joiner.answered >= annotator.quota):
            return "done"
        return "working" if annotator.id in holders else "away"

    def checks(joiner: Joiner, outcome: Outcome) -> int:
        return sum(c.annotator_id == joiner.annotator.id and c.outcome == outcome for c in copies)

    return [
        JoinerStatus(
            email=joiner.annotator.email,
            participant_id=joiner.consent.participant_id,
            state=state(joiner),
            answered=joiner.answered,
            checks_passed=checks(joiner, Outcome.PASSED),
            checks_failed=checks(joiner, Outcome.FAILED),
            earned=earnings(settings, paid_work(store, joiner.annotator.id)),
            consent_version=joiner.consent.version,
            consented_at=joiner.consent.given_at,
        )
        for joiner in store.joining.joiners()
        if joiner.annotator.status != Status.ERASING
    ]


def _done_on_platform(project: AttachedProject) -> list[tuple[JoinerStatus, Terms]]:
    with project.store() as store:
        recruitment = store.joining.recruitment()
        terms = Terms.model_validate(recruitment.terms) if recruitment else None
        joiners = _joiners(store, project.settings, Seats.of(store, terms)) if terms else []
    if terms is None or not (terms.id_parameter or any(j.participant_id for j in joiners)):
        raise AcalError(
            "Nobody has come from a crowd platform. Set id_parameter in the terms of the join link."
        )
    return [(j, terms) for j in joiners if j.participant_id and j.state == "done" and j.answered]


def _with_parameters(link: str, terms: Terms) -> str:
    """Prolific fills these in itself."""
    if terms.id_parameter != "PROLIFIC_PID":
        return link
    return link + "?PROLIFIC_PID={{%PROLIFIC_PID%}}&SESSION_ID={{%SESSION_ID%}}"
