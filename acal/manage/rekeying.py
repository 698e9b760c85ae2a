"""The key that turns annotators' emails into the pseudonyms of exports."""

import secrets

from acal.loop.sealing import KEY_SHOWN
from acal.workspace.project import AttachedProject


def new_pseudonym_key() -> str:
    return secrets.token_hex(12)


def rekey(project: AttachedProject) -> None:
    """The loop's next pass seals it into the inboxes."""
    with project.locked(), project.store() as store:
        store.project.pseudonym_key = new_pseudonym_key()
        store.recovery.withdraw_notice(KEY_SHOWN)
