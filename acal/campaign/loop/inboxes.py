"""Gives each annotator an inbox that matches the main project, and knows it again by its mark."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import timedelta

from acal.caching import digest
from acal.campaign import marks
from acal.campaign.campaign import current_config
from acal.campaign.erasure import Traces
from acal.campaign.learning.suggestions import config_with_suggestions
from acal.campaign.loop.accounts import account_email, meet_account
from acal.campaign.settings.fields import CampaignSettings
from acal.labelstudio.client import Studio
from acal.labelstudio.connection import RefusedError
from acal.labelstudio.kept_texts import is_sealed, seal, unseal
from acal.labelstudio.projects import ListedProject
from acal.store.annotators import Annotator, Status, is_made_up
from acal.store.inboxes import Inbox
from acal.store.recovery import Repair
from acal.store.register import MEMBERS, PROJECTS
from acal.store.rows import now
from acal.store.store import Store

_TITLE_LENGTH = 50
_STREAM_SETTINGS = {
    "sampling": "Sequential sampling",
    # With 1, a manager who opens the stream locks a task and hides it from its owner.
    "maximum_annotations": 2,
    "skip_queue": "IGNORE_SKIPPED",
    "show_collab_predictions": False,
}
_CLOCK_SLACK = timedelta(seconds=2)
_AT_REST = (Status.PAUSED, Status.REMOVED)


def newcomers(store: Store) -> list[int]:
    """The ids of those who wait for an inbox, in the order that they came."""
    return [one.id for one in store.inboxes.lacking() if one.user_id or is_made_up(one.email)]


def maintain_inboxes(
    studio: Studio,
    store: Store,
    settings: CampaignSettings,
    admitted: Collection[int] | None = None,
) -> None:
    """Only the `admitted` newcomers get a new one, or by default all of them."""
    shared = _shared_settings(store, settings)
    _create(studio, store, shared, newcomers(store) if admitted is None else admitted)
    owners = {annotator.id: annotator for annotator in store.annotators.all()}
    for inbox in store.inboxes.all():
        owner = owners[inbox.annotator_id]
        if owner.status == Status.ERASING or owner.user_id is None:
            continue
        personal = _personal_settings(studio, store, owner)
        if inbox.settings_digest == digest(shared | personal):
            continue
        with store.transaction():
            try:
                studio.projects.update(inbox.id, **shared, **personal)
                inbox.problem = None
            except RefusedError as error:
                inbox.problem = str(error)
                # A config that it refuses must not keep an outdated mark in place.
                with suppress(RefusedError):
                    studio.projects.update(inbox.id, **personal)
            inbox.settings_digest = digest(shared | personal)
    # A new config can show other data fields, so the copies must be written again.
    if store.project.copies_digest != digest(shared["label_config"]):
        with store.transaction():
            store.project.copies_digest = digest(shared["label_config"])
            for copy in store.copies.open():
                copy.outdated = True


def _create(
    studio: Studio, store: Store, shared: dict[str, object], admitted: Collection[int]
) -> None:
    if not admitted:
        return
    newest = max((inbox.id for inbox in store.inboxes.all()), default=None)
    # An earlier attempt may have made an inbox and died before storing it.
    match_inboxes(studio, store, newest)
    for annotator in (one for one in store.inboxes.lacking() if one.id in admitted):
        if annotator.user_id is None:
            with store.transaction():
                meet_account(store, studio.users.create(annotator.email), annotator.email)
        if annotator.user_id is None:
            continue  # A restored Label Studio gave out a known id, which the next sweep mends.
        fields = shared | _personal_settings(studio, store, annotator)
        with store.transaction():
            inbox = store.inboxes.add(studio.projects.create(**fields), annotator.id)
            inbox.unread, inbox.read_at, inbox.cursor = False, now(), studio.server_time
            inbox.settings_digest = digest(fields)
    # Label Studio may have replayed a create. One listing finds the doubles of them all.
    match_inboxes(studio, store, newest)


def _shared_settings(store: Store, settings: CampaignSettings) -> dict[str, object]:
    config = current_config(store)
    return _STREAM_SETTINGS | {
        "label_config": config_with_suggestions(config, settings),
        "expert_instruction": store.configs.current().instructions,
        "show_instruction": store.project.show_instructions,
        # Where every question is a multiple choice, ticking nothing is an answer.
        "enable_empty_annotation": all(control.multiple for control in config.controls),
    }


def _personal_settings(studio: Studio, store: Store, annotator: Annotator) -> dict[str, object]:
    project = store.project
    assert annotator.user_id is not None
    key = seal(project.pseudonym_key, studio.token, project.uid)
    mark = marks.InboxMark(
        project.uid, annotator.user_id, annotator.status, key, project.key_was_readable
    )
    return {
        # The list of projects cuts titles short and has no search, so the person comes first.
        "title": f"{annotator.email.partition('@')[0]} · {project.title}"[:_TITLE_LENGTH],
        "description": f"The inbox of {annotator.email}. Please do not edit or delete it. {mark}",
    }


def match_inboxes(studio: Studio, store: Store, newer_than: int | None = None) -> None:
    """Go by the marks: adopt the inboxes that the store lacks, and remove empty doubles."""
    listed = studio.projects.newer_than(newer_than or store.project.id)
    marked, by_id = marks.marked_inboxes(listed, store.project.uid), {p.id: p for p in listed}
    with store.transaction():
        for inbox in store.inboxes.all():
            if inbox.id in by_id and _is_another_project(store, inbox, by_id[inbox.id], marked):
                store.recovery.require(Repair.STUDIO_BEHIND)
                store.inboxes.delete(inbox)
    known = {inbox.id for inbox in store.inboxes.all()}
    if unknown := {project: mark for project, mark in marked.items() if project.id not in known}:
        _adopt(studio, store, unknown)


def _is_another_project(
    store: Store,
    inbox: Inbox,
    found: ListedProject,
    marked: Mapping[ListedProject, marks.InboxMark],
) -> bool:
    if found in marked:
        return marked[found].user_id != store.inboxes.owner(inbox.id).user_id
    # Someone may only have edited the description.
    is_newer = inbox.cursor is not None and found.created_at > inbox.cursor + _CLOCK_SLACK
    return is_newer or marks.InboxMark.find(found.description) is not None


def _adopt(studio: Studio, store: Store, unknown: Mapping[ListedProject, marks.InboxMark]) -> None:
    counts = studio.projects.counts([project.id for project in unknown])
    emails, swept_at = studio.users.emails(), store.project.swept_at
    by_owner: dict[int, list[ListedProject]] = defaultdict(list)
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


def follow_marks(studio: Studio, store: Store) -> None:
    """For a store that is behind: take the pauses, removals and key from before the register."""
    project, register = store.project, store.register
    for mark in marks.marked_inboxes(studio.projects.newer_than(project.id), project.uid).values():
        owner = store.annotators.with_account(mark.user_id)
        has_stopped = owner and owner.status == Status.ACTIVE and mark.status in _AT_REST
        if owner and has_stopped and register.is_original(MEMBERS, owner.key):
            store.annotators.set_status(owner, Status(mark.status))
        if is_sealed(mark.pseudonym_key) and register.is_original(PROJECTS):
            key = unseal(mark.pseudonym_key, studio.token, project.uid)
            project.pseudonym_key = key or project.pseudonym_key
