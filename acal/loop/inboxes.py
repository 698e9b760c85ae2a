"""Gives each person on the roster an inbox that matches the main project."""

from contextlib import suppress

from acal.campaign.config import current_config
from acal.digests import digest
from acal.learning.suggestions import config_with_suggestions
from acal.loop import marks
from acal.loop.listening import Listener
from acal.loop.sealing import seal
from acal.loop.sync.roster import match_inboxes
from acal.settings.fields import CampaignSettings
from acal.store.annotators import Annotator, Status
from acal.store.rows import now
from acal.store.store import Store
from acal.studio.client import Studio
from acal.studio.connection import RefusedError

_TITLE_LENGTH = 50
_WEBHOOKS_A_PASS = 10
_STREAM_SETTINGS = {
    "sampling": "Sequential sampling",
    # With 1, a manager who opens the stream locks a task and hides it from its owner.
    "maximum_annotations": 2,
    "skip_queue": "IGNORE_SKIPPED",
    "show_collab_predictions": False,
}


def maintain_inboxes(studio: Studio, store: Store, settings: CampaignSettings) -> None:
    owners = {inbox.annotator_id for inbox in store.inboxes.all()}
    if lacking := any(one.id not in owners for one in store.annotators.with_status(Status.ACTIVE)):
        # An earlier attempt may have made an inbox and died before storing it.
        match_inboxes(studio, store)
    inboxes = {inbox.annotator_id: inbox for inbox in store.inboxes.all()}
    shared = _shared_settings(store, settings)
    for annotator in store.annotators.all():
        inbox, status = inboxes.get(annotator.id), annotator.status
        wanted = status != Status.ERASING if inbox else status == Status.ACTIVE
        if not wanted or annotator.user_id is None:
            continue
        personal = _personal_settings(studio, store, annotator)
        fields = shared | personal
        if inbox is not None and inbox.settings_digest == digest(fields):
            continue
        with store.transaction():
            if inbox is None:
                inbox = store.inboxes.add(studio.projects.create(**fields), annotator.id)
                inbox.unread, inbox.read_at, inbox.cursor = False, now(), studio.server_time
            else:
                try:
                    studio.projects.update(inbox.id, **fields)
                    inbox.problem = None
                except RefusedError as error:
                    inbox.problem = str(error)
                    # A config that it refuses must not keep an outdated mark in place.
                    with suppress(RefusedError):
                        studio.projects.update(inbox.id, **personal)
            inbox.settings_digest = digest(fields)
    if lacking:
        # Label Studio may have replayed a create. One listing finds the doubles of them all.
        match_inboxes(studio, store, max((inbox.id for inbox in inboxes.values()), default=None))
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
    for inbox in [i for i in store.inboxes.all() if i.watched_by != backend_url][:_WEBHOOKS_A_PASS]:
        with suppress(RefusedError):
            studio.backends.watch(inbox.id, backend_url)
        with store.transaction():
            inbox.watched_by = backend_url
        listener.catch_up(store)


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
