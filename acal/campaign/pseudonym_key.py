"""The key that turns a project's emails into pseudonyms, and whether it may be used.

Version 0.1.0 left it readable in the inboxes, so the manager of a campaign from then must take a
new key or keep that one. The choice is part of the stored key, and so outlives a rebuild.
"""

import re
import secrets

from acal.errors import AcalError, Action, Do
from acal.store.projects import Project
from acal.store.store import Store

_UNCHOSEN = re.compile(r"[0-9a-f]{24}")
"""The form of every key up to version 0.2.0. New keys are longer."""
_KEPT = "kept-"
_NOTICE = "pseudonym-key"
"""The topic under which version 0.2.0 stored its advice to take a new key."""


def new_pseudonym_key() -> str:
    return secrets.token_hex(16)


def awaits_choice(project: Project) -> bool:
    return project.key_was_readable and bool(_UNCHOSEN.fullmatch(project.pseudonym_key))


def choose_key(store: Store, *, keep: bool) -> None:
    """Take a new key, or `keep` a readable one. The next pass seals it into the inboxes."""
    project = store.project
    if not keep:
        project.pseudonym_key = new_pseudonym_key()
    elif awaits_choice(project):
        project.pseudonym_key = _KEPT + project.pseudonym_key
    store.recovery.withdraw_notice(_NOTICE)


def usable_key(project: Project) -> str:
    if awaits_choice(project):
        raise AcalError(
            "This campaign began under acal 0.1.0, which let annotators read the key to its "
            "pseudonyms. Whoever saw that key can tell who is who.",
            Do("Take new pseudonyms", Action.NEW_PSEUDONYMS),
            Do("Or keep these", Action.KEEP_PSEUDONYMS),
        )
    return project.pseudonym_key.removeprefix(_KEPT)
