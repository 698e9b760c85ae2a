"""The register's sealed copy in Label Studio, which outlasts the loss of acal's whole disk.

store/register.py says what the register is.
"""

import json
import logging
import time

from acal.labelstudio.client import Studio
from acal.labelstudio.connection import RefusedError, UnavailableError
from acal.labelstudio.kept_texts import seal_text, unseal_text
from acal.store.recovery import Repair
from acal.store.register import Entry, news
from acal.store.register_copies import REGISTER_FILE, merge
from acal.store.store import Store

_log = logging.getLogger(__name__)

_QUIET_MICROSECONDS = 2_000_000
_REFUSED = "register-refused"


def has_settled(store: Store) -> bool:
    """Whether there are changes to deposit. While people are joining, they can wait."""
    head = store.register.head()
    is_quiet = abs(time.time_ns() // 1000 - head) > _QUIET_MICROSECONDS
    return is_quiet and head != store.recovery.state.deposited


def exchange_register(studio: Studio, store: Store) -> None:
    """Take from the copy what the store lacks, and leave there what the copy lacks."""
    recovery, uid = store.recovery, store.project.uid
    head, name = store.register.head(), f"acal register {uid}"
    try:
        sealed = studio.kept_texts.read(name) or ""
        rows = json.loads(unseal_text(sealed, studio.token, uid) or "[]")
        theirs = {(table, key): Entry(*entry) for table, key, *entry in rows}
        merge(store, theirs)
        own = store.register.entries()
        if sealed and not theirs and recovery.is_due(Repair.STORE_BEHIND, Repair.STORE_LOST):
            recovery.notify(
                "register-locked",
                "The register in Label Studio opens only with the token that acal used before. If "
                f"{REGISTER_FILE} was lost too, so are the latest erasures, links, consents, pay, "
                "quotas, daily caps, attributes and left-out people. To get them back, remove the "
                "database and that file before the loop runs, and start again with that token.",
            )
        elif news(theirs, own):
            text = json.dumps([[*place, *entry] for place, entry in own.items()])
            try:
                studio.kept_texts.write(name, seal_text(text, studio.token, uid))
            except UnavailableError as error:
                # A busy SQLite fails it now and then, and routing must go on.
                _log.warning("%s A later pass tries again.", error)
                return
        recovery.withdraw_notice(_REFUSED)
    except RefusedError as error:
        recovery.notify(
            _REFUSED,
            f"{error}. Until it does, erasures and revoked links outlast a restore only if acal's "
            "folder does. Give acal the token of an account that may edit labels.",
        )
    with store.transaction():
        recovery.state.deposited = head
