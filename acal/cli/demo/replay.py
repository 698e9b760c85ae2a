"""Annotators who work through their inboxes by themselves, each from their own account."""

from collections.abc import Mapping

import numpy as np

from acal.campaign.loop import marks
from acal.campaign.pool import SOURCE_ID
from acal.campaign.workspace.project import AttachedProject
from acal.cli.demo.accounts import Account
from acal.cli.demo.script import Script

_TYPICAL_SECONDS = 6


class Replay:
    def __init__(
        self, project: AttachedProject, script: Script, accounts: Mapping[str, Account]
    ) -> None:
        self._project, self._script, self._accounts = project, script, accounts
        self._rng = np.random.default_rng(0)

    def step(self) -> int:
        """Everyone with work answers one task. Returns how many did."""
        return sum(self._answer_one(name, account) for name, account in self._accounts.items())

    def _answer_one(self, name: str, account: Account) -> bool:
        with self._project.store() as store:
            annotator = store.annotators.with_account(account.id)
            inbox = annotator and store.inboxes.of(annotator.id)
            if not inbox or all(copy.inbox_id != inbox.id for copy in store.copies.open()):
                return False
            shown = account.next_task(inbox.id)
            key = marks.mark_in(shown["meta"]).get("key", "") if shown else ""
            task = store.tasks.by_key([key]).get(key)
        if not shown or not task:
            return False
        answer = self._script.answers[name].get(task.data.get(SOURCE_ID, ""), {})
        seconds = round(float(_TYPICAL_SECONDS * self._rng.lognormal(0, 0.4)), 1)
        account.submit(shown["id"], self._script.config.result(answer), seconds, skip=not answer)
        return True
