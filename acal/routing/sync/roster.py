"""Matches the roster to Label Studio's accounts."""

from acal.campaign.campaign import Campaign
from acal.routing.assignments import withdraw_open
from acal.store.ledger import Ledger
from acal.store.tables import Member, Status


def sync_roster(campaign: Campaign, ledger: Ledger) -> None:
    """Start invited people who have signed up, and remove those whose account is gone."""
    emails = campaign.studio.users.emails()
    user_ids = {email: user_id for user_id, email in emails.items()}
    for member in ledger.find(Member):
        if member.status == Status.INVITED and member.email in user_ids:
            member.user_id, member.status = user_ids[member.email], Status.ACTIVE
        elif member.user_id in emails:
            member.email = emails[member.user_id]
        elif member.user_id is not None:
            if member.email in user_ids:
                # A new account has taken the address, and an email must name one annotator.
                member.email += f" (account {member.user_id})"
            if member.status in (Status.ACTIVE, Status.PAUSED):
                member.status = Status.REMOVED
                withdraw_open(ledger, member_id=member.id)
    ledger.commit()
