"""Who is on the team. A change that names an unknown person changes nothing."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from acal.analysis import breakdown
from acal.analysis.careless import Screening, screen_annotators
from acal.analysis.evaluation import evaluate_votes
from acal.analysis.tables import records
from acal.caching import cached_for_latest
from acal.campaign.campaign import Campaign
from acal.campaign.learning.embeddings import pool_embeddings
from acal.campaign.learning.scores import Scored, load_scored
from acal.campaign.loop.inboxes import maintain_inboxes
from acal.campaign.models import Models
from acal.campaign.pool import Pool
from acal.campaign.workspace import AttachedProject, Workspace
from acal.data.annotations import Floats, Indices, Mask, Votes
from acal.data.questions import Question
from acal.errors import AcalError
from acal.model.embeddings import Embedder
from acal.store.annotators import Annotator, Status, is_made_up, tidy_emails
from acal.store.rows import now
from acal.store.store import Store

_EMAIL = re.compile(r"[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*@([\w-]+\.)+[\w-]{2,}")
_ON_ROSTER = (Status.ACTIVE, Status.PAUSED, Status.INVITED)


def add_annotators(
    project: AttachedProject, emails: Sequence[str], *, invite: bool = False
) -> list[str]:
    """Give each an inbox and a link to it. Returns those of them who are paused, and stay so.

    For anyone with no account, acal makes one that cannot log in, and a personal link. Only with
    the gateway off, and with `invite`, do they sign up in Label Studio instead.
    """
    project.require_attached()
    deployment = project.workspace.deployment
    has_gateway = deployment.gateway_port is not None
    emails, paused = tidy_emails(emails), []
    accounts = project.studio.users.accounts()
    user_ids = {account.email: user_id for user_id, account in accounts.items()}
    # They can reach Label Studio, and perhaps not a gateway that serves this machine alone.
    direct = {
        a.email for a in accounts.values() if a.has_login and not deployment.gateway_is_set_up
    }
    with project.store() as store:
        invited = {one.email for one in store.annotators.with_status(Status.INVITED)}
    for email in (email for email in emails if email not in user_ids):
        if not _EMAIL.fullmatch(email):
            raise AcalError(
                f"{email!r} is not an email address.{_suggestion(email, user_ids)} "
                "Give the one they log in with, such as name@example.com."
            )
        if not (has_gateway or invite or email in invited):
            raise AcalError(
                f"No Label Studio account has the email {email}.{_suggestion(email, user_ids)}",
                terminal="If they have yet to sign up, add them with --invite.",
                browser="If they have yet to sign up, tick “Invite those who have no account yet”.",
            )
    if has_gateway:
        user_ids |= {e: project.studio.users.create(e) for e in emails if e not in user_ids}
    with project.locked(), project.store() as store:
        for email in emails:
            if email in user_ids:
                annotator = store.annotators.meet_account(user_ids[email], email, Status.ACTIVE)
                _refuse_if_erasing(annotator)
                if annotator.status == Status.IMPORTER:
                    raise AcalError(
                        f"{email} is marked as having only imported labels.",
                        terminal=f"If they are a person, run `acal init --project {project.id} "
                        f"--not-importer {email}`.",
                        browser="If they are a person, say so first.",
                        page="start",
                    )
                annotator.email = email
                if annotator.status == Status.PAUSED:
                    paused.append(email)
                else:
                    store.annotators.set_status(annotator, Status.ACTIVE)
                if has_gateway and email not in direct:
                    store.links.issue(annotator.id, deployment.link_days)
            elif all(one.email != email for one in store.annotators.with_status(Status.INVITED)):
                store.annotators.add(email, None, Status.INVITED)
    # They are on the team now. The loop tries their inboxes again, and reports any trouble.
    with suppress(AcalError), project.locked(), project.store() as store:
        maintain_inboxes(project.studio, store, project.settings)
    return paused


def invite_link(project: AttachedProject) -> str:
    if project.workspace.deployment.gateway_port is not None:
        raise AcalError(
            "It would open all of Label Studio to them. One that you sent earlier still works; "
            "or add those marked invited again, and each gets a personal link."
        )
    return project.workspace.public_url + project.studio.users.invite_path()


def pause_annotators(project: AttachedProject, emails: Sequence[str]) -> None:
    """Their open work moves on, and their answers stay."""
    _set_status(project, emails, Status.PAUSED, (Status.ACTIVE, Status.PAUSED))


def resume_annotators(project: AttachedProject, emails: Sequence[str]) -> None:
    _set_status(project, emails, Status.ACTIVE, (Status.ACTIVE, Status.PAUSED))


def remove_annotators(project: AttachedProject, emails: Sequence[str]) -> None:
    """Their open work moves on, and their answers stay."""
    _set_status(project, emails, Status.REMOVED, (*_ON_ROSTER, Status.REMOVED))


def mark_importers(project: AttachedProject, emails: Sequence[str], *, undo: bool = False) -> None:
    """Say that these accounts are not people. Their labels train the model, but are nobody's."""
    user_ids = {email: user_id for user_id, email in project.studio.users.emails().items()}
    with project.locked(), project.store() as store:
        for email in tidy_emails(emails):
            if email in user_ids:
                store.annotators.meet_account(user_ids[email], email)
            annotator = find_annotator(store, email)
            if not undo:
                store.annotators.set_status(annotator, Status.IMPORTER)
            elif annotator.status == Status.IMPORTER and annotator.user_id:
                store.annotators.set_status(annotator, Status.GUEST)


def find_annotator(store: Store, email: str) -> Annotator:
    email = email.strip().lower()
    if annotator := store.annotators.with_email(email):
        _refuse_if_erasing(annotator)
        return annotator
    known = [annotator.email for annotator in store.annotators.all()]
    raise AcalError(
        f"{email} is not in this campaign.{_suggestion(email, known)}",
        terminal="`acal annotators list` shows who is.",
        browser="See who is.",
        page="annotators",
    )


def _set_status(
    project: AttachedProject, emails: Sequence[str], status: Status, allowed: Collection[Status]
) -> None:
    with project.locked(), project.store() as store:
        for email in tidy_emails(emails):
            annotator = find_annotator(store, email)
            if annotator.status not in allowed and annotator.status == Status.INVITED:
                raise AcalError(f"{email} has the status invited. They start once they sign up.")
            if annotator.status not in allowed:
                raise AcalError(
                    f"{email} has the status {annotator.status}.",
                    terminal="Add them to the team with `acal annotators add`.",
                    browser="Add them to the team first.",
                    page="annotators#add",
                )
            if annotator.status == Status.INVITED:
                store.annotators.delete(annotator)
            else:
                store.annotators.set_status(annotator, status)


def _refuse_if_erasing(annotator: Annotator) -> None:
    if annotator.status == Status.ERASING:
        raise AcalError(
            f"{annotator.email} is being erased.",
            terminal="Run `acal route` to finish that first.",
            browser="Try again when that has finished.",
        )


def _suggestion(email: str, known: Collection[str]) -> str:
    close = get_close_matches(email, list(known), n=1, cutoff=0.85)
    return f" Did you mean {close[0]}?" if close else ""


class EarlierTeam(NamedTuple):
    project: int
    title: str
    emails: list[str]
    """Of those who are not on this campaign's team."""
    answers: int


def team_of(project: AttachedProject) -> list[Annotator]:
    """Those on its roster whose answers count."""
    with project.store() as store:
        everyone = store.annotators.detached()
    on_roster = (Status.ACTIVE, Status.PAUSED, Status.INVITED)
    return [one for one in everyone if one.status in on_roster and not one.left_out]


def _returning(earlier: AttachedProject, project: AttachedProject) -> list[Annotator]:
    """An earlier campaign's team, but for its strangers, who consented to that campaign alone."""
    taken = _not_to_offer(project)
    return [one for one in team_of(earlier) if not (is_made_up(one.email) or one.email in taken)]


def earlier_teams(workspace: Workspace, project: AttachedProject) -> list[EarlierTeam]:
    titles = {row.id: row.title for row in workspace.database.projects()}
    found = []
    for other in (other for other in workspace.all_projects() if other.id != project.id):
        emails = [one.email for one in _returning(other, project)]
        with other.store() as store:
            answers = store.answers.count_judgements()
        if emails or answers:
            found.append(EarlierTeam(other.id, titles.get(other.id, ""), emails, answers))
    return found


def free_accounts(project: AttachedProject) -> list[str]:
    """The emails of the accounts that could join the team."""
    emails = set(project.studio.users.emails().values()) - _not_to_offer(project)
    return sorted(email for email in emails if not is_made_up(email))


def _not_to_offer(project: AttachedProject) -> set[str]:
    """Those on its team, and those of whom the manager has said that they do not count."""
    with project.store() as store:
        everyone = store.annotators.all()
    free = (Status.GUEST, Status.REMOVED)
    return {one.email for one in everyone if one.status not in free or one.left_out}


_PACE_DAYS = 7


@dataclass(frozen=True)
class AnnotatorFigures:
    annotator: Annotator
    per_day: float | None
    """Answers on each of the last seven days on which they gave any."""
    median_seconds: float | None
    counts: list[int]
    agreement: dict[str, Any] | None
    """Their row of `Agreement.by_annotator`."""
    fit: dict[str, Any] | None
    """Their row of `Scores.by_annotator`."""
    screening: Screening | None


def annotator_figures(
    campaign: Campaign, models: Models, question: Question | None
) -> list[AnnotatorFigures]:
    """Those whom the model represents worst come first, and then those who cannot be ranked."""
    mix: Indices = np.zeros((len(campaign.annotators), 0), np.int64)
    agreement, fit = {}, {}
    if question is not None:
        rated = campaign.votes(question, campaign.rated)
        mix = campaign.votes(question, campaign.given).annotator_counts()
        agreement = _by_name(breakdown.by_annotator(rated, rated.item_counts().astype(np.float64)))
        fit = _fit(rated, load_scored(models, campaign.pool, question))
    screened = screenings(campaign, models, question)
    given = campaign.answers[campaign.given]
    seconds = given[given["lead_time"].astype(float) > 0].groupby("annotator")["lead_time"].median()
    recent = given[given["created_at"] > now() - timedelta(days=_PACE_DAYS)]
    days = ((now() - recent["created_at"]).dt.days).groupby(recent["annotator"])
    per_day = days.size() / days.nunique()
    found = [
        AnnotatorFigures(
            annotator,
            per_day.get(position),
            seconds.get(position),
            mix[position].tolist(),
            agreement.get(name),
            fit.get(name),
            screened.get(annotator.email),
        )
        for position, (name, annotator) in enumerate(
            zip(campaign.annotator_ids, campaign.annotators, strict=True)
        )
    ]
    return sorted(found, key=lambda p: -p.fit["js"] if p.fit and p.fit["ranked"] else 1)


def label_counts(campaign: Campaign, question: Question | None) -> list[int]:
    """How often the whole team gave each label."""
    if question is None:
        return []
    votes = campaign.votes(question, campaign.rated)
    return list(map(int, np.bincount(votes.label, minlength=len(question.labels))))


def flagged_annotators(campaign: Campaign, models: Models) -> list[Annotator]:
    """Those who show signs of careless answers, and still count."""
    screened = screenings(campaign, models, next(iter(campaign.questions), None))
    flagged = {email for email, screening in screened.items() if screening.flags}
    return [one for one in campaign.annotators if one.email in flagged and not one.left_out]


def screenings(
    campaign: Campaign, models: Models, question: Question | None
) -> dict[str, Screening]:
    """By email. People who were left out are screened too, so that the evidence stays in view."""
    if question is None:
        return {}
    embedder = models.embedder_of(campaign)
    embedded = int(pool_embeddings(embedder, campaign.pool)[1].sum())
    return _screen((campaign, embedded), embedder, question)


@cached_for_latest
def _screen(
    stamp: tuple[Campaign, int], embedder: Embedder, question: Question
) -> dict[str, Screening]:
    campaign = stamp[0]
    vectors, ready = pool_embeddings(embedder, campaign.pool)
    rows = _by_people(campaign) & (campaign.labels(question) >= 0)
    emails = tuple(annotator.email for annotator in campaign.annotators)
    embeddings = vectors if ready.all() else np.where(ready[:, None], vectors, np.nan)
    found = screen_annotators(
        replace(campaign.votes(question, rows), annotator_ids=emails),
        lead_times=campaign.answers["lead_time"].to_numpy(float)[rows],
        times=np.asarray(campaign.answers["created_at"].rank(), np.float64)[rows],
        words=_word_counts(campaign.pool),
        embeddings=embeddings if ready.any() and vectors.shape[1] else None,
    )
    return {screening.annotator_id: screening for screening in found}


@cached_for_latest
def _word_counts(pool: Pool) -> Indices:
    return np.array([len(" ".join(text).split()) for text in pool.texts], dtype=np.int64)


def _by_people(campaign: Campaign) -> Mask:
    importers = campaign.with_status(Status.IMPORTER)
    return campaign.given & ~importers[campaign.column("annotator")]


def _fit(votes: Votes, scored: Scored | None) -> dict[str, dict[str, Any]]:
    if scored is None:
        return {}
    predicted = _without_own_votes(votes, scored)
    votes = votes.select(~np.isnan(predicted[votes.item, 0]))
    return _by_name(evaluate_votes(votes, predicted).by_annotator) if len(votes) else {}


def _without_own_votes(votes: Votes, scored: Scored) -> Floats:
    """The test set alone gives few people enough answers, so trained items count out of fold."""
    logits = scored.logits.copy()
    trained = pd.Index(scored.head.trained_ids).get_indexer(pd.Index(votes.item_ids))
    logits[trained >= 0] = scored.head.held_out[trained[trained >= 0]]
    return scored.head.team(logits)


def _by_name(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return {row["annotator_id"]: row for row in records(table)}
