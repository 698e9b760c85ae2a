"""Who is on the team. A change that names an unknown person changes nothing."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from difflib import get_close_matches

from acal.campaign.campaign import Campaign
from acal.errors import AcalError
from acal.routing.assignments import withdraw_open
from acal.routing.inboxes import maintain_inboxes
from acal.store.ledger import Ledger
from acal.store.tables import Member, Status

_EMAIL = re.compile(r"[^@\s,;<>]+@[^@\s,;<>]+")
_ON_ROSTER = (Status.ACTIVE, Status.PAUSED, Status.INVITED)


def add_people(campaign: Campaign, emails: Sequence[str], *, invite: bool = False) -> None:
    """Give each an inbox. With `invite`, those with no account get theirs on signing up."""
    emails = tidy_emails(emails)
    user_ids = {email: user_id for user_id, email in campaign.studio.users.emails().items()}
    for email in emails:
        if not _EMAIL.fullmatch(email):
            raise AcalError(f"{email!r} is not an email address. Give the one they log in with.")
        if email not in user_ids and not invite:
            raise AcalError(
                f"No Label Studio account has the email {email}.{_suggestion(email, user_ids)} "
                "If they have yet to sign up, add them with --invite."
            )
    with campaign.exclusively(), campaign.ledger() as ledger:
        for email in emails:
            user_id = user_ids.get(email)
            member = ledger.first(Member, user_id=user_id) if user_id else None
            member = member or ledger.first(Member, email=email, status=Status.INVITED)
            member = member or ledger.add(Member(status=Status.INVITED))
            _refuse_if_erasing(member)
            member.email, member.user_id = email, user_id
            member.status = Status.ACTIVE if user_id else Status.INVITED
        ledger.commit()
        # They are on the team now. The loop tries their inboxes again, and reports any trouble.
        with suppress(AcalError):
            maintain_inboxes(campaign, ledger)


def invite_link(campaign: Campaign) -> str:
    return campaign.workspace.public_url + campaign.studio.users.invite_path()


def pause_people(campaign: Campaign, emails: Sequence[str]) -> None:
    """Their open work moves on, and their answers stay."""
    _set_status(campaign, emails, Status.PAUSED, (Status.ACTIVE, Status.PAUSED))


def resume_people(campaign: Campaign, emails: Sequence[str]) -> None:
    _set_status(campaign, emails, Status.ACTIVE, (Status.ACTIVE, Status.PAUSED))


def remove_people(campaign: Campaign, emails: Sequence[str]) -> None:
    """Their open work moves on, and their answers stay."""
    _set_status(campaign, emails, Status.REMOVED, (*_ON_ROSTER, Status.REMOVED))


def mark_importers(campaign: Campaign, emails: Sequence[str]) -> None:
    """Say that these accounts are not people. Their labels train the model, but are nobody's."""
    user_ids = {email: user_id for user_id, email in campaign.studio.users.emails().items()}
    with campaign.exclusively(), campaign.ledger() as ledger:
        for email in tidy_emails(emails):
            if email in user_ids and not ledger.first(Member, user_id=user_ids[email]):
                ledger.add(Member(user_id=user_ids[email], email=email, status=Status.GUEST))
            member = find_member(ledger, email)
            member.status = Status.IMPORTER
            withdraw_open(ledger, member_id=member.id)


def find_member(ledger: Ledger, email: str) -> Member:
    email = email.strip().lower()
    if members := ledger.find(Member, email=email):
        _refuse_if_erasing(members[-1])
        return members[-1]
    known = [member.email for member in ledger.find(Member)]
    raise AcalError(
        f"{email} is not in this campaign.{_suggestion(email, known)} "
        "`acal annotators list` shows who is."
    )


def tidy_emails(given: Sequence[str]) -> list[str]:
    """Each address once, from a list as people type or paste one."""
    parts = (part for text in given for part in re.split(r"[,;\n]", text))
    named = (re.findall(r"<([^<>]*)>", part) or part.split() for part in parts)
    return list(dict.fromkeys(email.lower() for emails in named for email in emails))


def _set_status(
    campaign: Campaign, emails: Sequence[str], status: Status, allowed: Collection[Status]
) -> None:
    with campaign.exclusively(), campaign.ledger() as ledger:
        for email in tidy_emails(emails):
            member = find_member(ledger, email)
            if member.status not in allowed:
                fix = "They start once they sign up." if member.user_id is None else ""
                fix = fix or "Add them to the team with `acal annotators add`."
                raise AcalError(f"{email} has the status {member.status}. {fix}")
            if member.user_id is None:
                ledger.remove(Member, id=member.id)
                continue
            member.status = status
            if status != Status.ACTIVE:
                withdraw_open(ledger, member_id=member.id)


def _refuse_if_erasing(member: Member) -> None:
    if member.status == Status.ERASING:
        raise AcalError(f"{member.email} is being erased. Run `acal route` to finish that first.")


def _suggestion(email: str, known: Collection[str]) -> str:
    close = get_close_matches(email, list(known), n=1, cutoff=0.85)
    return f" Did you mean {close[0]}?" if close else ""
