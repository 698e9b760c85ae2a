"""Choosing the key to a project's pseudonyms. The loop's next pass seals it into the inboxes."""

from acal.campaign import pseudonym_key
from acal.campaign.workspace import AttachedProject

_NOTICE = "pseudonym-key"
"""The topic under which version 0.2.0 stored its advice to take a new key."""


def rekey(project: AttachedProject) -> None:
    with project.locked(), project.store() as store:
        store.project.pseudonym_key = pseudonym_key.new_pseudonym_key()
        store.recovery.withdraw_notice(_NOTICE)


def keep_key(project: AttachedProject) -> None:
    with project.locked(), project.store() as store:
        pseudonym_key.keep(store.project)
        store.recovery.withdraw_notice(_NOTICE)
