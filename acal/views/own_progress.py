"""What the gateway tells an annotator of themselves."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Literal

from acal.settings.fields import CampaignSettings
from acal.settings.joining import Terms
from acal.store.annotators import Status
from acal.store.joining import Consent
from acal.store.links import Standing
from acal.store.rows import now
from acal.store.store import Store
from acal.views.earnings import earnings, has_rates, money, paid_work
from acal.views.links import personal_link
from acal.workspace.project import AttachedProject
from acal.workspace.workspace import Workspace

State = Literal["working", "waiting", "rested", "paused", "stopped", "removed", "done"]

PATIENCE = timedelta(seconds=60)
"""Someone who came by the join link, and has had nothing to do for this long, may finish."""


@dataclass(frozen=True)
class OwnProgress:
    title: str
    instructions: str
    state: State
    answered: int
    quota: int | None
    earned: str | None
    link: str | None
    refresh_seconds: int
    may_finish: bool
    consent: Consent | None
    consent_text: str
    completion_code: str | None
    completion_url: str | None


def own_summary(project: AttachedProject, standing: Standing) -> str:
    """One line, which the stream asks for after every answer."""
    count = f"{standing.answered} of {standing.quota}" if standing.quota else standing.answered
    earned = _earned(project, standing)
    return f"{count} answered" + (f" · {earned}" if earned else "")


def own_progress(workspace: Workspace, standing: Standing, has_work: bool) -> OwnProgress:
    project, own = workspace.project(standing.project_id), standing.annotator_id
    settings, earned = project.settings, _earned(project, standing)
    with project.store() as store:
        state = _state(store, settings, standing, has_work)
        consent, recruitment = store.joining.consent_of(own), store.joining.recruitment()
        terms = Terms.model_validate(recruitment.terms) if consent and recruitment else None
        link = store.links.of(own)
        lately = now() - PATIENCE
        is_new = consent is not None and consent.given_at > lately
        is_idle = not (is_new or store.work.has_open(own) or store.work.seen_since(own, lately))
        is_valid = link is not None and link.expires_at > now()
        return OwnProgress(
            title=store.project.title,
            instructions=store.configs.current().instructions,
            state=state,
            answered=standing.answered,
            quota=standing.quota,
            earned=earned,
            link=personal_link(workspace.deployment, link) if link and is_valid else None,
            refresh_seconds=10 if is_idle else 1,
            may_finish=consent is not None and is_idle and state in ("waiting", "paused"),
            consent=consent,
            consent_text=store.joining.consent_text(consent.version).text if consent else "",
            completion_code=terms.completion_code if terms else None,
            completion_url=terms.completion_url if terms else None,
        )


def _earned(project: AttachedProject, standing: Standing) -> str | None:
    settings = project.settings
    if not has_rates(settings):
        return None
    with project.store() as store:
        work = paid_work(store, standing.annotator_id)
        # The loop may have read the newest answers since the standing was read.
        unread = standing.unread and standing.answered - store.work.answered(standing.annotator_id)
    work = replace(work, answers=work.answers + min(max(unread, 0), standing.unread))
    return money(settings, earnings(settings, work) or 0)


def _state(store: Store, settings: CampaignSettings, standing: Standing, has_work: bool) -> State:
    own = standing.annotator_id
    if standing.status == Status.INVITED:
        return "waiting"  # For their account.
    if standing.status not in (Status.ACTIVE, Status.PAUSED):
        return "removed"
    if standing.status == Status.PAUSED and own in store.checks.stopped():
        return "stopped"
    if standing.status == Status.ACTIVE and has_work:
        return "working"
    if not standing.under_quota:
        return "done"
    if standing.status == Status.PAUSED:
        return "paused"
    annotator = store.annotators.get(own)
    if annotator.left_out:
        return "removed"
    # A campaign that had finished can find work for a newcomer, at the loop's next pass.
    if store.project.finished and standing.inbox_id and not store.work.has_open(own):
        return "done"
    cap = annotator.daily_cap or settings.daily_cap
    if cap and store.work.seen_since(own, now() - timedelta(hours=24)) >= cap:
        return "rested"
    return "paused" if store.project.paused else "waiting"
