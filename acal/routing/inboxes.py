"""Gives each person on the roster an inbox that matches the main project."""

from contextlib import suppress

from acal.campaign.campaign import Campaign
from acal.routing import marks
from acal.routing.suggestions import config_with_suggestions
from acal.store.ledger import Ledger
from acal.store.tables import Copy, Inbox, Member, Status, now
from acal.studio.connection import RefusedError

_TITLE_LENGTH = 50
_WEBHOOKS_A_PASS = 15
_STREAM_SETTINGS = {
    "sampling": "Sequential sampling",
    # With 1, a manager who opens the stream locks a task and hides it from its owner.
    "maximum_annotations": 2,
    "skip_queue": "IGNORE_SKIPPED",
    "show_collab_predictions": False,
}


def maintain_inboxes(campaign: Campaign, ledger: Ledger) -> None:
    owners = {inbox.member_id for inbox in ledger.find(Inbox)}
    if any(member.id not in owners for member in ledger.find(Member, status=Status.ACTIVE)):
        # An earlier attempt may have made an inbox and died before storing it.
        adopt_inboxes(campaign, ledger)
    inboxes = {inbox.member_id: inbox for inbox in ledger.find(Inbox)}
    shared = _shared_settings(campaign, ledger)
    for member in ledger.find(Member):
        inbox = inboxes.get(member.id)
        if member.status == Status.ERASING or (inbox is None and member.status != Status.ACTIVE):
            continue
        fields = shared | _personal_settings(ledger, member)
        digest = marks.digest(fields)
        if inbox is None:
            inbox = Inbox(id=campaign.studio.projects.create(**fields), member_id=member.id)
            inbox.unread, inbox.read_at = False, now()
            ledger.add(inbox)
        elif inbox.settings_digest == digest:
            continue
        else:
            try:
                campaign.studio.projects.update(inbox.id, **fields)
                inbox.problem = None
            except RefusedError as error:
                inbox.problem = str(error)
        inbox.settings_digest = digest
        ledger.commit()


def watch_inboxes(campaign: Campaign, ledger: Ledger) -> None:
    """Add a few webhooks. They only make the loop quicker, so they must not hold it up."""
    backend_url = ledger.project.backend_url
    if backend_url is None:
        return
    for inbox in [i for i in ledger.find(Inbox) if i.watched_by != backend_url][:_WEBHOOKS_A_PASS]:
        with suppress(RefusedError):
            campaign.studio.backends.watch(inbox.id, backend_url)
        inbox.watched_by = backend_url
        ledger.commit()


def refresh_copies_on_change(campaign: Campaign, ledger: Ledger) -> None:
    """A new config can show other data fields, so the copies must be written again."""
    digest = marks.digest(_shared_settings(campaign, ledger)["label_config"])
    if ledger.project.copies_digest != digest:
        for copy in ledger.find(Copy, open=True):
            copy.outdated = True
        ledger.project.copies_digest = digest
        ledger.commit()


def adopt_inboxes(campaign: Campaign, ledger: Ledger) -> None:
    """Find this campaign's inboxes by their marks, and store those that are not yet known."""
    known = {inbox.member_id for inbox in ledger.find(Inbox)}
    emails = campaign.studio.users.emails()
    for project in campaign.studio.projects.all():
        mark = marks.InboxMark.find(project.description)
        if mark is None or mark.project_uid != campaign.uid:
            continue
        member = ledger.first(Member, user_id=mark.user_id)
        if member is None:
            email = emails.get(mark.user_id, f"deleted-account-{mark.user_id}")
            member = ledger.add(Member(user_id=mark.user_id, email=email, status=mark.status))
            ledger.flush()
        if member.id not in known:
            known.add(member.id)
            ledger.add(Inbox(id=project.id, member_id=member.id))
    ledger.commit()


def _shared_settings(campaign: Campaign, ledger: Ledger) -> dict[str, object]:
    config = campaign.config(ledger)
    return _STREAM_SETTINGS | {
        "label_config": config_with_suggestions(config, campaign.settings),
        "expert_instruction": campaign.config_version(ledger).instructions,
        "show_instruction": ledger.project.show_instructions,
        # Where every question is a multiple choice, ticking nothing is an answer.
        "enable_empty_annotation": all(control.kind == "multiple" for control in config.controls),
    }


def _personal_settings(ledger: Ledger, member: Member) -> dict[str, object]:
    project = ledger.project
    assert member.user_id is not None
    mark = marks.InboxMark(project.uid, member.user_id, member.status, project.pseudonym_key)
    return {
        # The list of projects cuts titles short and has no search, so the person comes first.
        "title": f"{member.email.partition('@')[0]} · {project.title}"[:_TITLE_LENGTH],
        "description": f"The inbox of {member.email}. Please do not edit or delete it. {mark}",
    }
