"""Who is on the team. A change that names an unknown person changes nothing."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from difflib import get_close_matches

from acal.campaign.loop.inboxes import maintain_inboxes
from acal.campaign.workspace import AttachedProject
from acal.errors import AcalError
from acal.store.annotators import Annotator, Status, tidy_emails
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
