"""Gives each person on the roster an inbox that matches the main project."""

from collections.abc import Collection
from contextlib import suppress

from acal.campaign.config import current_config
from acal.campaign.learning.suggestions import config_with_suggestions
from acal.campaign.loop import marks
from acal.campaign.loop.listening import Listener
from acal.campaign.loop.sync.roster import match_inboxes, meet_account
from acal.campaign.settings.fields import CampaignSettings
from acal.digests import digest
from acal.labelstudio.client import Studio
from acal.labelstudio.connection import RefusedError
from acal.labelstudio.kept_texts import seal
from acal.store.annotators import Annotator, Status, is_made_up
from acal.store.rows import now
from acal.store.store import Store

_TITLE_LENGTH = 50
_WEBHOOKS_A_PASS = 10
_STREAM_SETTINGS = {
    "sampling": "Sequential sampling",
    # With 1, a manager who opens the stream locks a task and hides it from its owner.
    "maximum_annotations": 2,
    "skip_queue": "IGNORE_SKIPPED",
    "show_collab_predictions": False,
}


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


def watch_inboxes(studio: Studio, store: Store, listener: Listener) -> None:
    """Add a few webhooks. They only make the loop quicker, so they must not hold it up."""
    backend_url = store.project.backend_url
    if backend_url is None:
        return
    # A stranger works only through the gateway, which wakes the loop itself.
    strangers = {one.id for one in store.annotators.all() if is_made_up(one.email)}
    others = [inbox for inbox in store.inboxes.all() if inbox.annotator_id not in strangers]
    for inbox in [inbox for inbox in others if inbox.watched_by != backend_url][:_WEBHOOKS_A_PASS]:
        with suppress(RefusedError):
            studio.backends.watch(inbox.id, backend_url)
        with store.transaction():
            inbox.watched_by = backend_url
        listener.catch_up(store)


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
        "enable_empty_annotation": all(control.kind == "multiple" for control in config.controls),
    }


def _personal_settings(studio: Studio, store: Store, annotator: Annotator) -> dict[str, object]:
    project = store.project
    assert annotator.user_id is not None
    key = seal(project.pseudonym_key, studio.token, project.uid)
    mark = marks.InboxMark(
        project.uid, annotator.user_id, annotator.status, key, project.first_release
    )
    return {
        # The list of projects cuts titles short and has no search, so the person comes first.
        "title": f"{annotator.email.partition('@')[0]} · {project.title}"[:_TITLE_LENGTH],
        "description": f"The inbox of {annotator.email}. Please do not edit or delete it. {mark}",
    }
