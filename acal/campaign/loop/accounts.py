"""Matches the annotators to Label Studio's accounts."""

from collections.abc import Mapping

from acal.labelstudio.client import Studio
from acal.labelstudio.users import StudioAccount
from acal.store.annotators import Annotator, Status, email_digest, is_made_up
from acal.store.recovery import Repair
from acal.store.register import Due
from acal.store.store import Store


def sync_accounts(studio: Studio, store: Store) -> None:
    """Start invited people who have signed up, and remove those whose account is gone."""
    # Someone who joins from here on has an account that the list may lack.
    earlier = {annotator.id for annotator in store.annotators.all()}
    started, accounts = studio.server_time, studio.users.accounts()
    user_ids = {account.email: user_id for user_id, account in accounts.items()}
    with store.transaction():
        _forget_lost_accounts(store, accounts)
    for annotator in store.annotators.all():
        lacks_account = annotator.user_id is None and annotator.status != Status.ERASING
        if lacks_account and (is_made_up(annotator.email) or store.links.of(annotator.id)):
            user_ids[annotator.email] = studio.users.create(annotator.email)
    with store.transaction():
        for annotator in store.annotators.all():
            if annotator.user_id is None:
                if annotator.email in user_ids:
                    meet_account(store, user_ids[annotator.email], annotator.email)
                elif annotator.status == Status.ACTIVE and not is_made_up(annotator.email):
                    store.annotators.set_status(annotator, Status.INVITED)
            elif annotator.user_id in accounts:
                annotator.email = accounts[annotator.user_id].email
            elif annotator.id in earlier:
                if annotator.email in user_ids:
                    # A new account has taken the address, and an email must name one annotator.
                    annotator.email += f" (account {annotator.user_id})"
                if annotator.status in (Status.ACTIVE, Status.PAUSED):
                    store.annotators.set_status(annotator, Status.REMOVED)
        store.recovery.state.accounts_read_at = started
        _find_erased_accounts(store, accounts)


def meet_account(
    store: Store, user_id: int, email: str, status: Status = Status.GUEST
) -> Annotator:
    """The annotator of an account, who may have lost an earlier one to a restore."""
    returning = store.annotators.with_email(email)
    waits = returning and returning.user_id is None and returning.status != Status.INVITED
    if returning and waits and not store.annotators.with_account(user_id):
        returning.user_id = user_id
    return store.annotators.meet_account(user_id, email, status)


def account_email(emails: Mapping[int, str], user_id: int) -> str:
    return emails.get(user_id, f"deleted-account-{user_id}")


def _forget_lost_accounts(store: Store, accounts: Mapping[int, StudioAccount]) -> None:
    """A restored Label Studio gives the ids of the accounts that it lost to the next ones."""
    read_at = store.recovery.state.accounts_read_at
    if read_at is None:
        return
    new = {user for user, account in accounts.items() if account.joined_at >= read_at}
    annotators = [annotator for annotator in store.annotators.all() if annotator.user_id]
    replaced = [a for a in annotators if a.user_id in new and a.email != accounts[a.user_id].email]
    if replaced:
        store.recovery.require(Repair.STUDIO_BEHIND)
    if not store.recovery.is_due(Repair.STUDIO_BEHIND):
        return
    last_kept = max(accounts.keys() - new, default=0)
    absent = [a for a in annotators if a.user_id not in accounts and (a.user_id or 0) > last_kept]
    for annotator in (*replaced, *absent):
        annotator.user_id = None
        if annotator.status == Status.ACTIVE:
            store.annotators.set_status(annotator, Status.INVITED)


def _find_erased_accounts(store: Store, accounts: Mapping[int, StudioAccount]) -> None:
    """A restored Label Studio has them again."""
    register = store.register
    deleted = {one.email: key for key, one in register.erasures().items() if not one.account_stays}
    for email in filter(is_made_up, (one.email for one in accounts.values() if deleted)):
        if (key := deleted.get(email_digest(email))) and not store.annotators.with_email(email):
            register.set_due(key, Due.IN_STUDIO)
