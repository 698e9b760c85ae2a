"""Knows what an erased person left in a Label Studio that has since been restored."""

from collections.abc import Callable, Mapping
from datetime import datetime

from acal.store.annotators import Status
from acal.store.register import Due
from acal.store.store import Store


class Traces:
    def __init__(self, store: Store, emails: Callable[[], Mapping[int, str]]) -> None:
        """`emails` gives those of Label Studio's accounts, and is asked only if need be."""
        self._store, self._emails = store, emails
        self._erasures = store.recovery.register.erasures()

    def found(self, user_id: int | None, made_at: datetime, annotation: int | None = None) -> bool:
        """Whether an erased person made this. If so, the pass deletes all that is theirs."""
        covering = {key: one for key, one in self._erasures.items() if one.covers(made_at)}
        known = self._store.annotators.with_account(user_id) if covering and user_id else None
        if known and (known.status == Status.ERASING or known.key not in covering):
            return False
        for key, erasure in covering.items():
            if user_id is None:
                is_theirs = any(annotation == orphan for *_, orphan in erasure.orphans)
            elif email := self._emails().get(user_id):
                is_theirs = erasure.names(email)
            else:
                is_theirs = user_id == erasure.user_id
            if is_theirs:
                self._store.recovery.register.set_due(key, Due.IN_STUDIO)
                return True
        return False
