"""Matches the annotators to Label Studio's accounts and inboxes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timedelta

from acal.campaign.loop import marks
from acal.campaign.loop.sync.traces import Traces
from acal.labelstudio import kept_texts
from acal.labelstudio.client import Studio
from acal.labelstudio.connection import RefusedError
from acal.labelstudio.projects import Listed
from acal.labelstudio.users import StudioAccount
from acal.store.annotators import Annotator, Status, email_digest, is_made_up
from acal.store.inboxes import Inbox
from acal.store.recovery import Repair
from acal.store.register import MEMBERS, PROJECTS, Due
from acal.store.store import Store

_CLOCK_SLACK = timedelta(seconds=2)
_AT_REST = (Status.PAUSED, Status.REMOVED)


def sync_roster(studio: Studio, store: Store) -> None:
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


def _find_erased_accounts(store: Store, accounts: Mapping[int, StudioAccount]) -> None:
    """A restored Label Studio has them again."""
    register = store.recovery.register
    deleted = {one.email: key for key, one in register.erasures().items() if not one.account_stays}
    for email in filter(is_made_up, (one.email for one in accounts.values() if deleted)):
        if (key := deleted.get(email_digest(email))) and not store.annotators.with_email(email):
            register.set_due(key, Due.IN_STUDIO)


def account_email(emails: Mapping[int, str], user_id: int) -> str:
    return emails.get(user_id, f"deleted-account-{user_id}")


def meet_account(
    store: Store, user_id: int, email: str, status: Status = Status.GUEST
) -> Annotator:
    """The annotator of an account, who may have lost an earlier one to a restore."""
    returning = store.annotators.with_email(email)
    waits = returning and returning.user_id is None and returning.status != Status.INVITED
    if returning and waits and not store.annotators.with_account(user_id):
        returning.user_id = user_id
    return store.annotators.meet_account(user_id, email, status)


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


def marked_inboxes(listed: Sequence[Listed], project_uid: str) -> dict[Listed, marks.InboxMark]:
    found = {project: marks.InboxMark.find(project.description) for project in listed}
    return {p: mark for p, mark in found.items() if mark and mark.project_uid == project_uid}


def match_inboxes(studio: Studio, store: Store, newer_than: int | None = None) -> None:
    """Go by the marks: adopt the inboxes that the store lacks, and remove empty doubles."""
    listed = studio.projects.newer_than(newer_than or store.project.id)
    marked, by_id = marked_inboxes(listed, store.project.uid), {p.id: p for p in listed}
    with store.transaction():
        for inbox in store.inboxes.all():
            if inbox.id in by_id and _is_another_project(store, inbox, by_id[inbox.id], marked):
                store.recovery.require(Repair.STUDIO_BEHIND)
                store.inboxes.delete(inbox)
    known = {inbox.id for inbox in store.inboxes.all()}
    if unknown := {project: mark for project, mark in marked.items() if project.id not in known}:
        _adopt(studio, store, unknown)


def follow_marks(studio: Studio, store: Store) -> None:
    """For a store that is behind: take the pauses, removals and key from before the register."""
    project, register = store.project, store.recovery.register
    for mark in marked_inboxes(studio.projects.newer_than(project.id), project.uid).values():
        owner = store.annotators.with_account(mark.user_id)
        has_stopped = owner and owner.status == Status.ACTIVE and mark.status in _AT_REST
        if owner and has_stopped and register.is_original(MEMBERS, owner.key):
            store.annotators.set_status(owner, Status(mark.status))
        if kept_texts.is_sealed(mark.pseudonym_key) and register.is_original(PROJECTS):
            key = kept_texts.unseal(mark.pseudonym_key, studio.token, project.uid)
            project.pseudonym_key = key or project.pseudonym_key


def _is_another_project(
    store: Store, inbox: Inbox, found: Listed, marked: Mapping[Listed, marks.InboxMark]
) -> bool:
    if found in marked:
        return marked[found].user_id != store.inboxes.owner(inbox.id).user_id
    # Someone may only have edited the description.
    is_newer = inbox.cursor is not None and found.created_at > inbox.cursor + _CLOCK_SLACK
    return is_newer or marks.InboxMark.find(found.description) is not None


def _adopt(studio: Studio, store: Store, unknown: Mapping[Listed, marks.InboxMark]) -> None:
    counts = studio.projects.counts([project.id for project in unknown])
    emails, swept_at = studio.users.emails(), store.project.swept_at
    by_owner: dict[int, list[Listed]] = defaultdict(list)
    traces = Traces(store, lambda: emails)
    with store.transaction():
        erased = {p.id for p, mark in unknown.items() if traces.found(mark.user_id, p.created_at)}
    present = (project for project in unknown if project.id in counts.keys() - erased)
    for project in sorted(present, key=lambda p: (counts[p.id].tasks, p.id), reverse=True):
        by_owner[unknown[project].user_id].append(project)
    for user_id, (best, *doubles) in by_owner.items():
        owner = store.annotators.with_account(user_id)
        # An empty one that a sweep has already passed over was left by someone who was erased.
        is_stray = not (owner or counts[best.id].tasks) and swept_at and best.created_at < swept_at
        if is_stray or (owner and store.inboxes.of(owner.id)):
            doubles.append(best)
        else:
            email = account_email(emails, user_id)
            with store.transaction():
                store.inboxes.add(best.id, _owner(store, unknown[best], email).id)
        studio.projects.delete_empty([double.id for double in doubles])
        for double in (double for double in doubles if counts[double.id].tasks):
            with suppress(RefusedError):
                studio.projects.update(double.id, description="An inbox that is no longer read.")


def _owner(store: Store, mark: marks.InboxMark, email: str) -> Annotator:
    owner = meet_account(store, mark.user_id, email)
    if owner.status != Status.GUEST:
        return owner
    status = Status(mark.status)
    if store.recovery.is_due(Repair.STUDIO_BEHIND):
        status = Status.PAUSED
        store.recovery.notify(
            f"returned-{owner.id}",
            f"The restored Label Studio holds the inbox of {email}, whom acal did not know. They "
            "are paused. Resume them, or erase them if they had asked for that.",
        )
    elif not store.recovery.is_due(Repair.STORE_LOST):
        store.recovery.require(Repair.STORE_BEHIND)
    store.annotators.set_status(owner, Status.ACTIVE)
    store.annotators.set_status(owner, status)
    return owner
