"""Who is on the team, their limits and attributes, and who could join it.

A change that names an unknown person changes nothing.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from acal.campaign.learning.training import retrain
from acal.campaign.loop.inboxes import maintain_inboxes
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError, Action, Do, Use
from acal.formats.containers.opening import Input
from acal.formats.people import read_annotator_info
from acal.numbers import count, listing
from acal.store.annotators import (
    ON_TEAM,
    Annotator,
    Status,
    is_made_up,
    suggested_email,
    tidy_emails,
)
from acal.store.store import Store

_EMAIL = re.compile(r"[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*@([\w-]+\.)+[\w-]{2,}")
_LEAST = {"quota": 0, "daily_cap": 1}
_MOST = 1_000_000_000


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
    unknown = [email for email in emails if email not in user_ids]
    for email in unknown:
        if not _EMAIL.fullmatch(email):
            raise AcalError(
                f"{email!r} is not an email address.{suggested_email(email, user_ids)} "
                "Give the one they log in with, such as name@example.com."
            )
        if not (has_gateway or invite or email in invited):
            raise AcalError(
                f"No Label Studio account has the email {email}.{suggested_email(email, user_ids)}",
                Use("Invite those who have no account yet", invite=True),
            )
    if has_gateway:
        user_ids |= {email: project.studio.users.create(email) for email in unknown}
    with project.locked(), project.store() as store:
        for email in emails:
            if email in user_ids:
                annotator = _admit(store, user_ids[email], email)
                if annotator.status == Status.PAUSED:
                    paused.append(email)
                if has_gateway and email not in direct:
                    store.links.issue(annotator.id, deployment.link_days)
            elif all(one.email != email for one in store.annotators.with_status(Status.INVITED)):
                store.annotators.add(email, None, Status.INVITED)
    # They are on the team now. The loop tries their inboxes again, and reports any trouble.
    with suppress(AcalError), project.locked(), project.store() as store:
        maintain_inboxes(project.studio, store, project.settings)
    return paused


def _admit(store: Store, user_id: int, email: str) -> Annotator:
    annotator = store.annotators.meet_account(user_id, email, Status.ACTIVE)
    annotator.refuse_if_erasing()
    if annotator.status == Status.IMPORTER:
        raise AcalError(
            f"{email} is marked as having only imported labels.",
            Do("If they are a person, say so first", Action.COUNT_AS_PERSON, email),
        )
    annotator.email = email
    if annotator.status != Status.PAUSED:
        store.annotators.set_status(annotator, Status.ACTIVE)
    return annotator


def invite_link(project: AttachedProject) -> str:
    if project.workspace.deployment.gateway_port is not None:
        raise AcalError(
            "It would open all of Label Studio to them. One that you sent earlier still works; "
            "or add those marked invited again, and each gets a personal link."
        )
    return project.workspace.public_url + project.studio.users.invite_path()


def pause_annotators(project: AttachedProject, emails: Sequence[str]) -> None:
    """Their open work moves on, and their answers stay."""
    with project.locked(), project.store() as store:
        for annotator in _named(store, emails, Status.ACTIVE, Status.PAUSED):
            store.annotators.set_status(annotator, Status.PAUSED)


def resume_annotators(project: AttachedProject, emails: Sequence[str]) -> None:
    with project.locked(), project.store() as store:
        for annotator in _named(store, emails, Status.ACTIVE, Status.PAUSED):
            store.annotators.set_status(annotator, Status.ACTIVE)


def remove_annotators(project: AttachedProject, emails: Sequence[str]) -> None:
    """Their open work moves on, and their answers stay."""
    with project.locked(), project.store() as store:
        for annotator in _named(store, emails, *ON_TEAM, Status.REMOVED):
            store.annotators.remove(annotator)


def _named(store: Store, emails: Sequence[str], *allowed: Status) -> list[Annotator]:
    named = store.annotators.all_named(emails)
    for annotator in (one for one in named if one.status not in allowed):
        cause = f"{annotator.email} has the status {annotator.status}."
        if annotator.status == Status.INVITED:
            raise AcalError(f"{cause} They start once they sign up.")
        raise AcalError(cause, Do("Add them to the team first", Action.ADD_ANNOTATORS))
    return named


def mark_importers(project: AttachedProject, emails: Sequence[str], *, undo: bool = False) -> None:
    """Say that these accounts are not people. Their labels train the model, but are nobody's."""
    user_ids = {email: user_id for user_id, email in project.studio.users.emails().items()}
    with project.locked(), project.store() as store:
        for email in tidy_emails(emails):
            if email in user_ids:
                store.annotators.meet_account(user_ids[email], email)
            annotator = store.annotators.named(email)
            if not undo:
                store.annotators.set_status(annotator, Status.IMPORTER)
            elif annotator.status == Status.IMPORTER and annotator.user_id:
                store.annotators.set_status(annotator, Status.GUEST)


def set_limits(project: AttachedProject, emails: Sequence[str], limits: Mapping[str, str]) -> str:
    """`limits` has `quota`, `daily_cap` or both, as typed: a number, or "off"."""
    values = {name: _limit(name, text) for name, text in limits.items()}
    with project.locked(), project.store() as store:
        for annotator in store.annotators.all_named(emails):
            for name, value in values.items():
                setattr(annotator, name, value)
    return "The limits are saved."


def _limit(name: str, text: str) -> int | None:
    text = text.strip().lower()
    if text in ("", "off"):
        return None
    if not (text.isdecimal() and len(text) < 12 and _LEAST[name] <= int(text) <= _MOST):
        raise AcalError(
            f"The {name.replace('_', ' ')} {text!r} is not valid. "
            f'Give a whole number from {_LEAST[name]} up, or "off".'
        )
    return int(text)


def leave_out(project: AttachedProject, emails: Sequence[str], left_out: bool = True) -> str:
    """Keep their answers out of training, figures and exports, or count them again."""
    with project.locked(), project.store() as store:
        for annotator in store.annotators.all_named(emails):
            annotator.left_out = left_out
        retrain(store, project.models)
    if not left_out:
        return "Their answers count again, and they get work again."
    return (
        "Their answers are kept, but left out of training, figures and exports. "
        "They get no more work, and their tasks go to others."
    )


def attach_attributes(project: AttachedProject, source: Input) -> str:
    """From a table with a column of emails. A blank cell clears that attribute."""
    table = read_annotator_info(source)
    if table.columns.empty:
        raise AcalError("The file has only one column. Add one for each attribute: email,team")
    with project.locked(), project.store() as store:
        annotators = {annotator.email: annotator for annotator in store.annotators.all()}
        unknown = [email for email in table.index if email not in annotators]
        if len(unknown) == len(table):
            raise AcalError(
                f"Nobody in the file is in this campaign; its first row is {table.index[0]!r}. "
                "Give it a column `email`, and add the people first."
            )
        replaced = {str(name).casefold() for name in table.columns}
        for email, row in table.drop(index=unknown).iterrows():
            annotator = annotators[str(email)]
            kept = {k: v for k, v in annotator.attributes.items() if k.casefold() not in replaced}
            annotator.attributes = kept | {str(k): str(v) for k, v in row.dropna().items()}
    told = f"Saved {', '.join(table.columns)} for {count(len(table) - len(unknown), 'annotator')}."
    return f"{told} Not in this campaign: {', '.join(unknown[:10])}." if unknown else told


def team_of(project: AttachedProject) -> list[Annotator]:
    """Those on its team whose answers count."""
    with project.store() as store:
        return [one for one in store.annotators.with_status(*ON_TEAM) if not one.left_out]


def free_accounts(project: AttachedProject) -> list[str]:
    """The emails of the accounts that could join the team."""
    emails = set(project.studio.users.emails().values()) - _not_to_offer(project)
    return sorted(email for email in emails if not is_made_up(email))


class EarlierTeam(NamedTuple):
    project: int
    title: str
    emails: list[str]
    """Of those who are not on this campaign's team."""
    answers: int


def other_teams(project: AttachedProject) -> list[EarlierTeam]:
    found = []
    for other in (other for other in project.workspace.all_projects() if other.id != project.id):
        emails = [one.email for one in _candidates(other, project)]
        with other.store() as store:
            title, answers = store.project.title, store.answers.count_judgements()
        if emails or answers:
            found.append(EarlierTeam(other.id, title, emails, answers))
    return found


def copy_team(earlier: AttachedProject, project: AttachedProject) -> str:
    """Add an earlier campaign's team, with their attributes."""
    accounts = set(project.studio.users.emails().values())
    team = {one.email: one for one in _candidates(earlier, project)}
    if not (emails := [email for email in team if email in accounts]):
        raise AcalError("That campaign has nobody with an account who is not on this team already.")
    add_annotators(project, emails)
    with project.locked(), project.store() as store:
        for email in emails:
            annotator = store.annotators.named(email)
            annotator.attributes = team[email].attributes | annotator.attributes
    return f"Added {listing(emails)}. Send each of them their link."


def _candidates(earlier: AttachedProject, project: AttachedProject) -> list[Annotator]:
    """An earlier campaign's team, but for its strangers, who consented to that campaign alone."""
    taken = _not_to_offer(project)
    return [one for one in team_of(earlier) if not (is_made_up(one.email) or one.email in taken)]


def _not_to_offer(project: AttachedProject) -> set[str]:
    """Those on its team, and those of whom the manager has said that they do not count."""
    with project.store() as store:
        everyone = store.annotators.all()
    free = (Status.GUEST, Status.REMOVED)
    return {one.email for one in everyone if one.status not in free or one.left_out}
